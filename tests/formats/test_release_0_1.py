"""Files that release 0.1 wrote. The samples are never rewritten."""

import shutil
from pathlib import Path

import datasets
import numpy as np
import pytest

import sightbench as sb
from sightbench.board import rescored
from sightbench.board.store import Store

HERE = Path(__file__).parent


def test_a_version_1_store_opens_with_its_receipts_and_reviews():
    contents = Store(HERE / "store-1").contents()
    assert not contents.damaged
    assert {
        e.name: (e.state, e.submitter, e.baseline, e.review_note) for e in contents.entries
    } == {
        "cues": ("verified", None, True, ""),
        "checked": ("verified", "first-sender", False, "Ran again."),
        "copied": ("withdrawn", "second-sender", False, "A copy."),
    }
    assert {entry.received.tzname() for entry in contents.entries} == {"UTC"}
    assert sb.load_submission(HERE / "cvr-1.sub").digest in Store(HERE / "store-1").digests()


def test_a_version_1_store_rescores_to_what_it_holds(tmp_path):
    store = Store(shutil.copytree(HERE / "store-1", tmp_path / "store"))
    stored = {entry.digest: entry.result for entry in store.contents().entries}
    again = dict(rescored(store, stored, {}))
    for digest, result in stored.items():
        assert again[digest].board.family == result.board.family
        for name, old in result.scores.items():  # Its intervals had no width, and now have.
            new = again[digest].scores[name]
            assert (new.value, new.n) == (pytest.approx(old.value), old.n)
            assert new.low <= old.low <= old.high <= new.high + 1e-9


def test_a_version_1_export_and_folder_hold_the_same_problems_as_today(tmp_path):
    exported = datasets.load_dataset(str(HERE / "export-1"), split="test", cache_dir=tmp_path)
    stored = sb.load_dataset("cvr", "task_size", "test", data_dir=HERE / "cvr-folder-1")
    today = sb.load_dataset("cvr", "task_size", "test", test_size=2)
    assert list(exported["id"]) == list(today["id"])
    for old in (exported, stored):
        assert list(old["label"]) == list(today["label"])
        assert np.array_equal(old[1]["panels"], today[1]["panels"])
