import dataclasses

import pytest

import sightbench as sb
from sightbench.board import Leaderboard
from sightbench.board.store import BASELINE_ROWS, Store
from tools.row_commands import COMMANDS, ON_ORIGINAL
from tools.rows import place, regenerate


def test_there_is_a_command_for_each_shipped_row():
    entries = Store(BASELINE_ROWS).contents().entries
    assert len({place(entry) for entry in entries}) == len(entries)
    # A battery's three parts have its command.
    batteries = [entry for entry in entries if entry.result.manifest.config == "battery"]
    made = len(entries) - 3 * len(batteries)
    assert made == len(set(COMMANDS)) + len(ON_ORIGINAL)


def test_a_command_gives_the_shipped_row_and_replaces_an_outdated_one(tmp_path):
    store = Store(tmp_path)
    outdated = sb.run("border_assimilation", "brightness", "illusions")
    model = outdated.manifest.model.model_copy(update={"name": "border_contrast"})
    manifest = outdated.manifest.model_copy(update={"model": model})
    Leaderboard(store).submit(dataclasses.replace(outdated, manifest=manifest))
    regenerate(["run border_contrast --track brightness --config illusions"], store, {})
    (ours,) = store.contents().entries
    (shipped,) = (each for each in Leaderboard().entries() if each.name == "border_contrast")
    assert store.digests() == [ours.digest]
    for name, score in shipped.result.scores.items():
        assert ours.result.scores[name].value == pytest.approx(score.value)
