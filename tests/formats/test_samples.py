"""Files as each format version wrote them. The samples beside this file are never rewritten."""

import shutil
from pathlib import Path

import datasets
import numpy as np

import sightbench as sb
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.store import Store

HERE = Path(__file__).parent


def test_a_version_1_store_opens_and_rescores_to_what_it_holds(tmp_path):
    store = Store(shutil.copytree(HERE / "store-1", tmp_path / "store"))
    (entry,) = store.contents().entries
    assert entry.digest == sb.load_submission(HERE / "cvr-1.sub").digest
    assert (entry.result.manifest.model.name, entry.result.scores["SES"].n) == ("cues", 20)
    ((_, again),) = Leaderboard(store).rescore()
    assert (again.scores, again.board.family) == (entry.result.scores, entry.result.board.family)


def test_a_version_1_export_and_folder_hold_the_same_problems_as_today(tmp_path):
    exported = datasets.load_dataset(str(HERE / "export-1"), split="test", cache_dir=tmp_path)
    stored = sb.load_dataset("cvr", "task_size", "test", data_dir=HERE / "cvr-folder-1")
    today = sb.load_dataset("cvr", "task_size", "test", test_size=2)
    assert list(exported["id"]) == list(today["id"])
    for old in (exported, stored):
        assert list(old["label"]) == list(today["label"])
        assert np.array_equal(old[1]["panels"], today[1]["panels"])
