"""`sightbench run` on several tracks, its report card, and quick runs."""

import re
from dataclasses import replace

import numpy as np
import pytest

import sightbench as sb
from sightbench.board import Leaderboard
from sightbench.board.store import Store
from sightbench.core.result import with_model
from sightbench.loaders.brightness.configs import items_of
from sightbench.loaders.search.folder import read_folder
from sightbench.report import sources
from sightbench.tracks.search import jobs
from sightbench.tracks.search.scoring import score

MODEL = """
import numpy as np

class Three:
    controls = ("highpass", "absent")
    notes = ("A note of its own.",)

    def __init__(self, broken=False):
        self.broken = broken

    def choose(self, panels, task):
        if self.broken:
            raise ValueError("a bug")
        scores = np.zeros((len(panels), 4))
        scores[::10] = -np.inf
        return scores

    def judge(self, image, ppd, first, second):
        return None if ppd == 10 else 1

    def start(self, trial):
        pass

    def priority(self, fixations):
        return np.ones((3, 4))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "three.py").write_text(MODEL)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def shipped(name, config):
    board = Leaderboard()
    entries = (e for e in board.entries() if (e.name, e.result.manifest.config) == (name, config))
    return board.submission(next(entries).digest)


def card_of(submission):
    card = sb.ReportCard(submission.manifest.model.name)
    card.add(submission.manifest.track, submission)
    return card


def cut(submission, ids):
    tables = {n: t[t["id"].isin(ids)] if "id" in t else t for n, t in submission.tables.items()}
    return replace(submission, tables=tables)


def test_a_quick_card_of_three_tracks(cli, folder, search_folder):
    words = [
        "--quick",
        "--out",
        "Three-quick",
        "--config",
        "elementary",
        "--data-dir",
        search_folder,
    ]
    done = cli("run", "three.py:Three", *words)
    assert done.returncode == 0, done.stderr
    heading, cvr, brightness, search = done.stdout.split("\n\n")
    assert heading == "Report card for Three (quick run)"
    assert "(360 of 9,000 answers, 36 invalid)" in cvr and "counts as wrong" in cvr
    assert "the first 40 problems of each task" in cvr and "A note of its own." in cvr
    assert "people" in cvr and "cues" not in cvr  # It has learned from examples, and Three has not.
    assert re.search(r"30 of 84 images, \d+ invalid", brightness)
    assert "highpass [control]" in brightness and "the control absent" in brightness
    assert "search/rooms" in search and "No shipped row is for this data" in search
    board = Leaderboard(Store(folder / "store"), {"rooms": search_folder})
    for track in ("cvr", "brightness", "search"):
        submission = sb.load_submission(folder / "Three-quick" / f"{track}.sub")
        receipt = board.submit(submission).to_dict()
        assert submission.manifest.quick and receipt["rank"] is None
        assert "quick run" in receipt["result"]["unranked"]
    answered = set(sb.load_submission("Three-quick/brightness.sub").tables["judgements"]["id"])
    kept = [item for item in items_of("illusions") if item.id in answered]
    assert {item.finding.stratum for item in kept} == {"assimilation", "contrast", "neutral"}
    assert len({item.stimulus for item in kept}) * 2 == len(kept)


def test_a_failed_track_loses_no_other(cli, folder):
    small = ["--config", "task_size", "--test-size", 2, "--skip-test-gen", "--out", "Three"]
    small += ["--stimuli", "domijan2015-white"]
    done = cli("run", "three.py:Three", *small, "--param", "broken=True")
    assert done.returncode == 1 and "Traceback" in done.stderr
    assert "Reasoning: failed\n   ValueError: a bug" in done.stdout
    assert [path.name for path in (folder / "Three").iterdir()] == ["brightness.sub"]
    done = cli("run", "three.py:Three", *small)
    search = " ".join(done.stdout.split("\n\n")[-1].split())
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "--data-dir" in search and "--track search" in search
    assert (folder / "Three" / "cvr.sub").exists()


def test_the_folder_of_all_datasets_is_told_from_one(cli, folder, search_folder):
    done = cli("run", "three.py:Three", "--data-dir", search_folder.parent)
    assert done.returncode == 2 and f"such as {search_folder}" in done.stderr


def test_shipped_rows_are_scored_on_the_models_own_items():
    ids = ["domijan2015-white", "domijan2015-white-turned", "domijan2015-sbc"]
    part = cut(shipped("odog", "illusions"), ids)
    cells, _ = card_of(part).section("brightness")
    shown = {row[1].split(" [")[0]: row[2] for row in cells[1:] if row[3]}
    assert len(shown) >= 5
    for name, printed in shown.items():
        whole = shipped(name.removesuffix(" (shipped)"), "illusions")
        assert printed == str(sb.score(cut(whole, ids)).scores["agreement"])


def test_a_learner_without_the_six_regimes_stands_beside_accuracies():
    submission = shipped("cues", "elementary")
    table = submission.tables["choices"]
    smallest = replace(submission, tables={"choices": table[table["train_size"] == 20]})
    printed = card_of(smallest).text("cvr")
    assert "accuracy [95%]" in printed and "cues (shipped) [trivial]" in printed


def test_an_entry_with_more_people_is_scored_on_those_in_common(
    search_folder, tmp_path, monkeypatch
):
    more = sb.run("uniform", "search", data_dir=search_folder)
    person = search_folder / "human_scanpaths" / "subj10_scanpaths.json"
    content = person.read_bytes()
    person.unlink()
    fewer = sb.run("uniform", "search", data_dir=search_folder)
    expected = score(fewer, read_folder(search_folder))
    person.write_bytes(content)
    # A shipped row may have more people than the user's entry, or fewer.
    for shipped_one, own in ((more, fewer), (fewer, more)):
        board = Leaderboard(Store(tmp_path / str(own is more)), {"rooms": search_folder})
        board.submit(with_model(shipped_one, name="shipped"), baseline=True)
        monkeypatch.setattr(sources, "shipped", lambda board=board: board)
        cells, _ = card_of(own).section("search")
        gains = {row[1].split(" [")[0]: row[2] for row in cells[1:]}
        assert gains["shipped"] == gains["uniform"] == str(expected.scores["gain"])


def test_a_card_on_some_subjects_has_the_trivial_row_and_chance(
    search_folder, tmp_path, monkeypatch
):
    board = Leaderboard(Store(tmp_path / "store"), {"rooms": search_folder})
    for name in ("blind", "uniform"):
        run = sb.run(name, "search", data_dir=search_folder)
        board.submit(with_model(run, name=name.replace("blind", "habit")), baseline=True)
    monkeypatch.setattr(sources, "shipped", lambda: board)
    own = sb.run("uniform", "search", data_dir=search_folder, subjects=[1])
    cells, notes = card_of(with_model(own, name="mine")).section("search")
    gains = {row[1].split(" [")[0]: row[2] for row in cells[1:]}
    assert gains["uniform"] == gains["mine"] == str(sb.score(own).scores["gain"])
    assert "habit" in gains and "same subset" in notes[0]
    assert sb.table(own).columns.unique("track").tolist() == ["search/rooms (partial)"]


def test_a_quick_searcher_sees_only_its_subset_and_is_held_out(search_folder, monkeypatch):
    monkeypatch.setattr(jobs, "QUICK_TRIALS", 2)

    class Learner:
        def fit(self, trials):
            self.taught = [each.trial.id for each in trials]

        def start(self, trial):
            self.notes = [f"{trial.id} after {self.taught}"]

        def priority(self, fixations):
            return np.ones((3, 4))

    notes = sb.run(Learner(), "search", data_dir=search_folder, quick=True).manifest.model.notes
    assert {*notes} >= {"room0.png after ['room2.png']", "room2.png after ['room0.png']"}


def test_a_quick_run_on_a_folder_answers_its_first_problems(cli, tmp_path):
    words = ["--config", "task_size", "--split", "test", "--test-size", 45, "--format", "original"]
    assert cli("export", "cvr", *words, "--out", tmp_path / "cvr").returncode == 0

    class First:
        def choose(self, panels, task):
            return np.zeros((len(panels), 4))

    result = sb.score(sb.run(First(), "cvr", "task_size", data_dir=tmp_path / "cvr", quick=True))
    assert str(result.coverage) == "40 of 45 answers"
