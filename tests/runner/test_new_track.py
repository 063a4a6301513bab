"""A fourth track edits nothing but the registry."""

import pytest

import sightbench as sb
from sightbench.board import Leaderboard
from sightbench.board.store import Store
from sightbench.tracks import TRACKS

MODELS = """
class Ink:
    def larger(self, image):
        return image[:, 16:].sum() > image[:, :16].sum()

class Biased:
    def fit(self, images, labels, ids):
        self.side = labels.mean() > 0.5

    def larger(self, image):
        return self.side
"""


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path, root):
    monkeypatch.syspath_prepend(root)
    monkeypatch.setitem(TRACKS, "larger", "tests.runner.larger")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models.py").write_text(MODELS)


def test_it_runs_scores_is_submitted_and_stands_on_a_board(cli):
    from sightbench.space.pages.routing import Pages

    for name in ("Ink", "Biased"):
        done = cli("run", f"models.py:{name}", "--track", "larger", "--out", f"{name}.sub")
        assert done.returncode == 0, done.stderr
        assert cli("submit", f"{name}.sub", "--to", "store").returncode == 0
    assert sb.score("Ink.sub").scores["accuracy"].value == 1
    leaderboard = Leaderboard(Store("store"))
    [board] = leaderboard.boards("larger")
    assert [entry.name for entry in board.entries] == ["Ink", "Biased"]
    page = Pages(leaderboard).render("larger", {})
    assert page.index("Ink") < page.index("Biased")
    assert cli("compare", "Ink.sub", "Biased.sub", "--out", "report.html").returncode == 0


def test_its_data_loads_and_a_quick_run_takes_no_rank():
    assert len(sb.load_dataset("larger", split="train")) == 40
    assert "quick" in sb.score(sb.run("models.py:Ink", quick=True)).unranked


def test_what_it_lacks_is_said(cli):
    done = cli("show", "larger")
    assert done.returncode == 2 and "has no pictures" in done.stderr
