import re

import numpy as np
import pytest
from PIL import Image

import sightbench as sb
from sightbench.core.files import home
from sightbench.report.exhibits import exhibit_html
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.store import Store
from sightbench.space.visits.entrants import Entrants
from sightbench.space.visits.host import Host, Visit
from sightbench.tracks import get_track
from sightbench.tracks.playing import UPLOAD, Click, Dial, Turn


def host_of(track, leaderboard=None):
    return Host(track, get_track(track).playground(), Entrants(leaderboard or Leaderboard()))


def said(exhibit):
    return {answer.who: answer for answer in exhibit.answers}


def test_the_quiz_hides_its_answer_and_scores_entries_on_the_same_problems(
    answers, tmp_path, monkeypatch
):
    monkeypatch.setattr("sightbench.tracks.cvr.playground.RIVALS_SHOWN", 1000)
    board, track = Leaderboard(Store(tmp_path / "store")), get_track("cvr")
    file = answers(tmp_path / "a.csv", right=1000)
    board.submit(track.read_plain(file, "sizes only", track.select("task_size")))
    choices = next(
        board.submission(entry.digest).tables["choices"].query("train_size == 1000")
        for entry in board.entries()
        if (entry.name, entry.result.manifest.config) == ("cues", "elementary")
    )
    host, visit, tasks, own, of_cues, before = host_of("cvr", board), Visit(), [], 0, 0, set()
    for _ in range(9):
        asked, visit = host.play(visit, "elementary", pressed=True)
        panels = re.search('class="stage.*</figure>', exhibit_html(asked))[0]
        before.add(re.sub(r'(id|href)="[^"]*"', "", panels))
        assert "task_" not in exhibit_html(asked)
        shown, visit = host.play(visit, "elementary", click=Click(1, 0, 0))
        number, task = re.search(r"problem (\d+) of (\w+)", shown.notes[0]).groups()
        label = "ABCD".index(shown.title[-2])
        choice = choices[choices["id"].str.endswith(f"/{task}/test/{int(number):05}")]["choice"]
        tasks.append(task)
        own, of_cues = own + (label == 1), of_cues + (choice.item() == label)
        if task == "task_size":
            row = sb.load_dataset("cvr", task, split="test")[int(number)]
            assert label == row["label"]
            assert shown.lead.endswith("The object has the same size.")
    assert len(before) == 1
    assert len(set(tasks)) == 9
    again, visit = host.play(visit, "elementary", click=Click(label, 0, 0))
    scores = said(again)
    assert scores["You"].text == f"{own} of 9 right"
    assert scores["cues"].text == f"{of_cues} of 9 right"
    assert scores["sizes only"].text == "1 of 1 right"
    assert "of the 1 that it answered" in scores["sizes only"].detail
    assert not host.play(Visit(), "elementary")[0].answers


def test_an_illusion_gives_the_difference_that_the_track_scores():
    name = "f06_h05_i03"
    run = sb.run(sb.load_model("odog"), "brightness", "white_sweep", stimuli=[name], workers=1)
    first, second = run.tables["targets"]["mean"]
    host = host_of("brightness")
    settings = dict(zip(host.playground.dials, (0.6, 0.5, 0.3), strict=False))
    answers = said(host.play(Visit(), "white", "odog", settings)[0])
    assert answers["odog"].detail.endswith(f"1 − 2 = {first - second:.3g}")
    assert answers["The pixels"].text == "no difference"


class Surround:
    """The mean of a pixel's surroundings, up and down as well as sideways."""

    def predict(self, image, ppd):
        return sum(np.roll(image, shift, axis) for shift in (-32, 32) for axis in (0, 1))


@pytest.mark.parametrize(
    ("subject", "lighter"), [("white", 1), ("contrast", 2), ("checkerboard", 1)]
)
def test_target_one_is_the_one_that_people_are_said_to_choose(subject, lighter):
    """On the dark bar, on the dark ground, and among white checks."""
    playground = get_track("brightness").playground()
    dials = {dial.name: dial.default for dial in playground.dials if dial.subject == subject}
    for changed in ({"rows": 5}, {"rows": 7}) if "rows" in dials else ({},):
        exhibit, _ = playground.play(Turn(subject, dials | changed, Surround()))
        assert said(exhibit)["Surround"].text == f"{lighter} is brighter"


def test_every_dial_works_at_both_ends():
    playground = get_track("brightness").playground()
    for subject in ("white", "contrast", "checkerboard"):
        for end in ("low", "high"):
            dials = {d.name: getattr(d, end) for d in playground.dials if d.subject == subject}
            exhibit, _ = playground.play(Turn(subject, dials, Surround()))
            assert said(exhibit)["The pixels"].text == "no difference"
            assert not re.search(r"\bnan\b", " ".join(each.marks for each in exhibit.drawings))


def test_two_clicks_compare_two_places_of_a_picture(tmp_path):
    Image.fromarray(np.uint8([[51, 204]])).save(tmp_path / "tiny.png")
    (tmp_path / "broken.png").write_text("no picture")
    host, arguments = host_of("brightness"), (UPLOAD, "highpass")
    assert host.play(Visit(), *arguments)[0].title == "Choose a picture"
    _, visit = host.play(Visit(), *arguments, upload=tmp_path / "tiny.png")
    for x in (0.01, 0):  # The second would overlap the first, so it starts again.
        exhibit, visit = host.play(visit, *arguments, click=Click(0, x, 0))
        assert not exhibit.answers
    refusal, visit = host.play(visit, *arguments, upload=tmp_path / "broken.png")
    assert "PNG or JPEG" in refusal.lead
    exhibit, visit = host.play(visit, *arguments, click=Click(0, 1, 1))
    assert said(exhibit)["The pixels"].detail == "target 1 has 0.2 and target 2 0.8; 1 − 2 = −0.6"


def test_a_searcher_ends_on_what_was_clicked_and_leaves_no_file(tmp_path):
    pixels = np.full((600, 400, 3), 120, np.uint8)
    pixels[440:460, 90:110] = (255, 0, 0)
    Image.fromarray(pixels).save(tmp_path / "upright.png")
    host, kept = host_of("search"), {*home().rglob("likeness/*")}
    waiting, visit = host.play(Visit(), UPLOAD, "greedy", upload=tmp_path / "upright.png")
    assert waiting.title == "Choose a target"
    exhibit, _ = host.play(visit, UPLOAD, "greedy", click=Click(0, 0.25, 0.75))
    assert exhibit.title == f"greedy: found at fixation {len(exhibit.answers) + 1}"
    (scene,) = exhibit.drawings
    last = np.float64(re.findall(r'cx="([\d.]+)" cy="([\d.]+)"', scene.marks)[-1])
    assert np.abs(last / scene.size[::-1] - (0.25, 0.75)).max() < 0.08
    assert {*home().rglob("likeness/*")} == kept
    flat, _ = host.play(visit, UPLOAD, "blind", click=Click(0, 0.5, 0.5))
    assert "one flat colour" in flat.notes[0]
    assert flat.answers  # The eyes did not start on it.


def test_only_the_listed_models_are_loaded(tmp_path):
    (tmp_path / "mine.py").write_text("raise AssertionError('it was run')")
    for name in (f"{tmp_path}/mine.py:Model", "ivsn", None):
        assert "Unknown model" in host_of("search").play(Visit(), "shelves", name)[0].lead


def test_the_quick_models_need_no_torch(python):
    code = """
import sys
sys.modules["torch"] = None
from sightbench.baselines.catalog import load_model
from sightbench.tracks import all_tracks
print(len([load_model(name, {}) for t in all_tracks() for name in t.playground().models]))
"""
    assert int(python(code)) == 11


def test_typed_values_and_clicks_are_brought_into_range():
    dial = Dial("board", "rows", "Rows", 1, 15, 2, 7)
    assert [dial.nearest(v) for v in (None, float("nan"), -5, 4.5, 1e9)] == [7, 7, 1, 5, 15]
    assert Click.checked(2, -3.0, 7) == Click(2, 0, 1)
    assert Click.checked("0", 0.5, 0.5) is None
