"""Which entries share a board, today's and those that the first release stored."""

import dataclasses
import json

import numpy as np
import pytest

import sightbench as sb
from sightbench.board.boards import standings
from sightbench.board.store import Entry, Store, read_result
from sightbench.core.models import ModelInfo
from sightbench.loaders.cvr import registry
from sightbench.metrics.cvr import REGIMES
from sightbench.tracks import get_track
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.answer_key import Earlier
from sightbench.tracks.cvr.declarations import CvrProtocol
from sightbench.tracks.cvr.submissions import answers, make_submission

TRACK = get_track("cvr")


def entry(name, right=20, role="model", config="task_size", val_size=None, **protocol):
    selection = TRACK.select(config, options={"test_size": 40, "val_size": val_size})
    protocol = CvrProtocol(**{"training": "individual", **protocol})
    sizes = [0] if protocol.training == "none" else [20] if config == "few_shot" else REGIMES
    rows = [
        answers(source, size, (source.labels() + (np.arange(40) >= right)) % 4)
        for source in data.sources(selection)
        for size in sizes
    ]
    submission = make_submission(ModelInfo(name=name, role=role), selection, protocol, rows)
    return Entry(name, sb.score(submission), verified=True)


def names(entries):
    return [each.name for each in entries]


def test_ways_of_training_share_a_board_and_budgets_do_not():
    entries = [
        entry("joint", 40, training="joint", weights="pretrained"),
        entry("cues", 30, "trivial"),
        entry("quick", 20, preset="quick"),
        entry("custom", 40, preset="custom"),
        entry("zero-shot", training="none"),
        entry("guess", 10, "trivial", training="none"),
        entry("little validation", val_size=10),
    ]
    boards = {each.board.variant: each for each in standings(entries)}
    assert {variant: names(each.entries) for variant, each in boards.items()} == {
        "six regimes": ["joint", "cues", "quick", "custom"],
        "six regimes, 10 validation problems": ["cues", "little validation"],
        "no training": ["zero-shot", "guess"],
    }
    merged = boards["six regimes"]
    assert merged.ranks == {"joint": 1, "quick": 2} and names(merged.ranked) == ["joint", "quick"]
    assert [names(merged.unbeaten_trivial(each)) for each in merged.ranked] == [[], ["cues"]]


def test_the_main_board_comes_first_though_another_is_fuller():
    entries = [entry(name, config="all", training="none") for name in "ab"]
    entries += [entry("cues", role="trivial", config="few_shot")]
    main, untrained = standings(entries)
    assert (names(main.entries), names(untrained.entries)) == (["cues"], ["a", "b"])


def test_a_version_1_result_lands_where_its_submission_does_today(root):
    store = Store(root / "tests" / "formats" / "store-1")
    for path in store.folder.glob("results/*.json"):
        assert json.loads(path.read_text())["board"]["variant"] == "individual, scratch"
        old, new = read_result(path.read_bytes()), sb.score(store.submission(path.stem))
        assert (old.board, old.human) == (new.board, new.human)


def test_a_partial_entry_does_not_speak_for_the_board():
    whole = entry("whole", config="elementary", training="none")
    one_task = dataclasses.replace(
        entry("one", config="task_color", training="none").result,
        board=whole.result.board,
        coverage=whole.result.coverage.model_copy(update={"missing": 320}),
    )
    (board,) = standings([Entry("one", one_task), whole])
    assert round(board.human()["accuracy"].value, 3) == 0.976


def test_a_submission_for_an_earlier_revision_scores_on_a_board_of_its_own(root, monkeypatch):
    path = root / "tests" / "formats" / "cvr-1.sub"
    before = sb.score(path)
    revised = dataclasses.replace(registry.get_task("task_size"), revision=9)
    monkeypatch.setitem(registry._built_in, "task_size", revised)
    after = sb.score(path)
    assert (after.scores, after.board.family) == (before.scores, before.board.family)
    assert "earlier edition" in after.board.title


@pytest.mark.parametrize("fingerprint", ["1a2b3c4d", "p1a2b3c4d"])
def test_a_users_task_scores_under_release_1s_name_but_not_after_an_edit(monkeypatch, fingerprint):
    mine = dataclasses.replace(registry.get_task("task_size"), name="mine", index=None, revision=1)
    monkeypatch.setitem(registry._registered, "mine", mine)
    source = Earlier("mine", "test", 20, 0, 128, f"v1.0.0r1-{fingerprint}")
    with monkeypatch.context() as patch:
        patch.setattr(data, "source", lambda *_: source)
        selection = TRACK.select("mine", options={"test_size": 20})
        rows = [answers(source, 0, source.labels())]
        stored = make_submission(ModelInfo(name="m"), selection, CvrProtocol(training="none"), rows)
    if fingerprint.startswith("p"):
        with pytest.raises(sb.SightbenchError, match="other problems"):
            sb.score(stored)
    else:
        assert sb.score(stored).scores["accuracy"].value == 1
