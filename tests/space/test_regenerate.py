import dataclasses

import pytest

import sightbench as sb
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.regenerate import COMMANDS, regenerate
from sightbench.space.store import BASELINE_ROWS, Store


def test_there_is_a_command_for_each_shipped_row():
    entries = Store(BASELINE_ROWS).contents().entries
    assert len({(entry.board_key, entry.name) for entry in entries}) == len(set(COMMANDS))
    assert len(entries) == len(COMMANDS)


def test_a_command_gives_the_shipped_row_and_replaces_an_outdated_one(tmp_path):
    store = Store(tmp_path)
    outdated = sb.run("border_assimilation", "brightness")
    model = outdated.manifest.model.model_copy(update={"name": "border_contrast"})
    manifest = outdated.manifest.model_copy(update={"model": model})
    Leaderboard(store).submit(dataclasses.replace(outdated, manifest=manifest))
    regenerate(["run border_contrast --track brightness"], store, None)
    (ours,) = store.contents().entries
    (shipped,) = (each for each in Leaderboard().entries() if each.name == "border_contrast")
    assert store.digests() == [ours.digest]
    for name, score in shipped.result.scores.items():
        assert ours.result.scores[name].value == pytest.approx(score.value)
