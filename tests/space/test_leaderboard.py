import json

import pytest

import sightbench as sb
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.store import BASELINE_ROWS, Store
from sightbench.space.tables import board_table


@pytest.fixture
def submit(tmp_path, answers):
    def to_store(name, right, rows=1000):
        file = answers(tmp_path / f"{name}.csv", right, rows)
        submission = sb.load_submission(file, "cvr", "task_size")
        return Leaderboard(Store(tmp_path / "store")).submit(submission)

    return to_store


def test_ranks_are_tiers_and_a_partial_entry_has_none(submit):
    for name, right in (("good", 900), ("close", 899), ("poor", 500)):
        submit(name, right)
    table = board_table(submit("partial", 1000, rows=10).board)
    assert list(table["model"]) == ["people", "good", "close", "poor", "partial"]
    assert list(table["rank"]) == [None, 1, 1, 3, None]
    assert list(table["accuracy"]) == [1, 0.9, 0.899, 0.5, 1]
    assert table["status"].iloc[-1] == "unverified, unranked, 10 of 1,000 answers"


def test_trivial_rows_stand_on_every_board_of_their_data(submit, tmp_path):
    leaderboard = Leaderboard(Store(tmp_path / "store"))
    leaderboard.submit(sb.run("chance", "cvr", "task_size", skip_test_gen=True))
    leaderboard.submit(sb.run("chance", "cvr", "task_size", test_size=20, skip_test_gen=True))
    table = board_table(submit("untrained", 800).board)
    assert list(zip(table["rank"], table["model"], strict=True))[1:] == [
        (1, "untrained"),
        (2, "chance"),
    ]


def test_sending_twice_adds_nothing(submit, tmp_path):
    assert [submit("same", 700).is_new for _ in range(2)] == [True, False]
    assert len(list((tmp_path / "store").rglob("*.sub"))) == 1


def test_a_damaged_result_is_set_aside_and_rescore_mends_it(submit, tmp_path, cli):
    submit("whole", 700)
    damaged = submit("damaged", 600).digest
    store = Store(tmp_path / "store")
    (store.folder / "results" / f"{damaged}.json").write_text('{"format_version": 1, "sco')
    assert (len(store.contents().entries), list(store.contents().unreadable)) == (
        1,
        [f"{damaged}.json"],
    )
    rebuilt = json.loads(cli("rescore", store.folder, "--json").stdout)
    assert {r["model"]: r["scores"]["accuracy"]["value"] for r in rebuilt} == {
        "whole": 0.7,
        "damaged": 0.6,
    }
    assert len(store.contents().entries) == 2


def test_a_refused_file_leaves_no_store(cli, tmp_path):
    (tmp_path / "bad.csv").write_text("id,choice\nnope,1\n")
    done = cli("submit", tmp_path / "bad.csv", "--track", "cvr", "--to", tmp_path / "store")
    assert done.returncode == 2 and "bad.csv, line 2" in done.stderr
    assert not (tmp_path / "store").exists()


def test_a_newer_store_is_refused(tmp_path):
    (tmp_path / "store.json").write_text('{"format_version": 2}')
    with pytest.raises(sb.SightbenchError, match="Upgrade"):
        Store(tmp_path)


def test_the_shipped_results_follow_from_their_predictions(reference):
    store = Store(BASELINE_ROWS)
    entries = store.contents().entries
    assert {entry.result.manifest.track for entry in entries} == {"cvr", "brightness", "search"}
    assert [entry.digest for entry in entries] == store.digests()
    for entry in entries:
        is_interiors = entry.result.manifest.config == "interiors"
        folder = reference / "search" / "data" / "Interiors" if is_interiors else None
        again = sb.score(store.submission_path(entry.digest), data_dir=folder)
        assert (again.board, again.unranked) == (entry.result.board, entry.result.unranked)
        stored = {name: score.value for name, score in entry.result.scores.items()}
        assert {name: score.value for name, score in again.scores.items()} == pytest.approx(stored)
