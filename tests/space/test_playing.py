import re
from urllib.parse import parse_qsl

import numpy as np
import pytest
from PIL import Image

import sightbench as sb
from sightbench.board import Leaderboard
from sightbench.board.store import Store
from sightbench.core.files import home
from sightbench.loaders.cvr.human import HUMAN_ACCURACY
from sightbench.runner import catalog
from sightbench.space.pages.explore import ShownEntries
from sightbench.space.pages.templates import render
from sightbench.space.pages.try_it import TryIt
from sightbench.views import playground_of
from sightbench.views.playground import PlayRequest, Slider

BRIGHTNESS = playground_of("brightness")
PICTURE = "0" * 64


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    return ShownEntries(Leaderboard(Store(tmp_path_factory.mktemp("play") / "store")))


@pytest.fixture
def play(entries, tmp_path):
    """The views at an address, from a new instance each time, as after a restart."""

    def at(link="", **fields):
        view = TryIt(entries, tmp_path).play(dict(parse_qsl(link[1:])) | fields)
        at.html = render("try", **view)
        return view["views"]

    at.board = entries.leaderboard
    return at


@pytest.fixture
def upload(tmp_path):
    def save(pixels):
        (tmp_path / PICTURE).mkdir()
        Image.fromarray(pixels).save(tmp_path / PICTURE / "picture", "png")
        return {"subject": "upload", "picture": PICTURE}

    return save


def said(item_view):
    return {answer.who: answer for answer in item_view.answers}


def test_a_round_ends_in_a_summary_beside_people_and_models(play, answers, tmp_path, monkeypatch):
    monkeypatch.setattr("sightbench.views.cvr.playground.RIVALS_SHOWN", 1000)
    file = answers(tmp_path / "a.csv", right=1000)
    play.board.submit(sb.load_submission(file, "cvr", "task_size", name="sizes only"))
    link, tasks, own, questions = "?round=7", [], 0, set()
    for place in range(1, 10):
        (asked,) = play(link)
        assert asked.title.startswith(f"Problem {place} of 9")
        assert "task_" not in play.html
        panels = re.search('(?s)class="stage.*</figure>', play.html)[0]
        questions.add(re.sub(r'(id|href)="[^"]*"', "", panels))
        (shown,) = play(asked.drawings[1].link)
        for before, after in zip(asked.drawings, shown.drawings, strict=True):
            assert before.backdrop.uri == after.backdrop.uri
        assert not any(each.link for each in shown.drawings)
        number, task = re.search(r"problem (\d+) of (\w+)", shown.notes[0]).groups()
        label = "ABCD".index(shown.title[-2])
        if task == "task_size":
            assert label == sb.load_dataset("cvr", task, split="test")[int(number)]["label"]
            assert shown.lead.endswith("The object has the same size.")
        tasks.append(task)
        own += label == 1
        link = next(iter(shown.buttons.values()))
    assert len(questions) == 1  # Only the pixels tell one question from another.
    assert len(set(tasks)) == 9
    summary, problems = play(link)
    scores = said(summary)
    assert summary.title == f"You got {own} of 9 right"
    expected = sum(HUMAN_ACCURACY[task].accuracy for task in tasks)
    assert scores["People"].text == f"{expected:.1f} of 9 right"
    assert scores["sizes only"].text == "1 of 1 right"
    assert len({(each.who, each.detail) for each in summary.answers}) == len(summary.answers)
    assert "of the 1 that it answered" in scores["sizes only"].detail
    assert [answer.verdict for answer in problems.answers].count("right") == own
    (fresh,) = play(summary.buttons["Play another round"])
    assert fresh.title.startswith("Problem 1 of 9")


def test_a_short_table_of_rivals_has_the_best_and_counts_the_rest(play, monkeypatch):
    def rivals(most):
        monkeypatch.setattr("sightbench.views.cvr.playground.RIVALS_SHOWN", most)
        return play(round="3", answers="A" * 9, next="1")[0].answers[2:]

    every, (*best, rest) = rivals(1000), rivals(3)
    rights = [int(each.text[0]) for each in every]
    assert rights == sorted(rights, reverse=True) and best == every[:3]
    assert (rest.who, rest.text) == (f"and {len(every) - 3} more", f"at best {every[3].text}")


def test_the_harder_round_has_only_tasks_that_people_did(play):
    _, problems = play(subject="compositions", round="3", answers="ABCD" * 5, next="1")
    tasks = {answer.who.split()[1] for answer in problems.answers}
    assert len(tasks) == 9
    assert tasks <= {*list(HUMAN_ACCURACY)[9:]}


def test_an_illusion_gives_the_difference_that_the_track_scores(play):
    name = "f06_h05_i03"
    run = sb.run(sb.load_model("odog"), "brightness", "white_sweep", stimuli=[name], workers=1)
    first, second = run.tables["targets"]["mean"]
    sliders = {"frequency_cpd": "0.6", "target_height": "0.5", "target_intensity": "0.3"}
    answers = said(*play(track="brightness", **sliders))
    assert answers["odog"].detail.endswith(f"1 − 2 = {first - second:.3g}")
    assert answers["The pixels"].text == "no difference"


@pytest.mark.parametrize(
    ("model", "side", "intensity"), [("odog", "2", "0.3"), ("lodog_paper", "0.25", "0.9")]
)
def test_equal_squares_on_a_flat_ground_get_no_verdict(play, model, side, intensity):
    fields = {"track": "brightness", "subject": "contrast", "shown": model, "target_deg": side}
    flat = said(*play(**fields, contrast="0", target_intensity=intensity))
    faint = said(*play(**fields, contrast="0.05", target_intensity=intensity))
    assert (flat[model].text, faint[model].text) == ("no difference", "1 is brighter")
    assert "People" not in flat


class Surround:
    """The mean of a pixel's surroundings, up and down as well as sideways."""

    def predict(self, image, ppd):
        return sum(np.roll(image, shift, axis) for shift in (-32, 32) for axis in (0, 1))


@pytest.mark.parametrize(
    ("subject", "lighter"), [("white", 1), ("contrast", 2), ("checkerboard", 1)]
)
def test_target_one_is_the_one_that_people_are_said_to_choose(subject, lighter):
    """On the dark bar, on the dark ground, and among white checks."""
    for changed in ({"rows": 5}, {"rows": 7}) if subject == "checkerboard" else ({},):
        assert said(with_surround(subject, **changed))["odog"].text == f"{lighter} is brighter"


def with_surround(subject, setting="default", **changed):
    sliders = {s.name: getattr(s, setting) for s in BRIGHTNESS.sliders if s.subject == subject}
    request = PlayRequest(
        subject, "odog", lambda name: Surround(), sliders | changed, complete=False
    )
    return BRIGHTNESS.play(request)[0]


@pytest.mark.parametrize("subject", ["white", "contrast", "checkerboard"])
@pytest.mark.parametrize("end", ["low", "high"])
def test_every_slider_works_at_both_ends(subject, end):
    item_view = with_surround(subject, end)
    assert said(item_view)["The pixels"].text == "no difference"
    assert all(np.isfinite(line.points).all() for line in item_view.drawings[3].marks)


def test_all_models_give_a_verdict_and_each_runs_once(play, monkeypatch):
    loaded = []
    monkeypatch.setattr(catalog, "load", lambda name, _: loaded.append(name) or Surround())
    fields = {"track": "brightness", "frequency_cpd": "1.95"}
    (quick,) = play(**fields)
    assert quick.pending
    assert loaded == ["odog"]
    (whole,) = play(**fields, figures="on")
    assert list(said(whole)) == ["People", "The pixels", *BRIGHTNESS.models]
    (other,) = play(said(whole)["domijan"].link)
    assert said(other)["domijan"].tag == "map shown"
    assert loaded == list(BRIGHTNESS.models)


def test_two_clicks_compare_two_places_of_a_picture(play, upload):
    (item_view,) = play(track="brightness", shown="highpass", **upload(np.uint8([[51, 204]])))
    for point in ("0.01,0", "0,0"):  # The second would overlap the first, so it starts again.
        (item_view,) = play(item_view.point_link, at=point)
        assert not item_view.answers
    (item_view,) = play(item_view.point_link, at="1,1")
    assert said(item_view)["The pixels"].detail == "target 1 has 0.2 and target 2 0.8; 1 − 2 = −0.6"
    assert play(item_view.point_link, at="0.5,0.5")[0].lead == "Now click a second place."


def test_a_picture_that_is_missing_or_corrupt_is_explained(play, tmp_path):
    fields = {"track": "search", "subject": "upload"}
    assert play(**fields)[0].title == "Choose a picture"
    assert 'type="file"' in play.html
    (tmp_path / "picture").write_text("not an upload")
    for name in (PICTURE, ".", str(tmp_path)):
        assert "no longer here" in play(**fields, picture=name)[0].title
    (tmp_path / PICTURE).mkdir()
    (tmp_path / PICTURE / "picture").write_text("no picture")
    assert "PNG or JPEG" in play(**fields, picture=PICTURE)[0].lead


def test_a_searcher_ends_on_what_was_clicked_and_leaves_no_file(play, upload):
    pixels = np.full((600, 400, 3), 120, np.uint8)
    pixels[440:460, 90:110] = (255, 0, 0)
    kept = {*home().rglob("*.np[yz]")}
    (waiting,) = play(track="search", shown="greedy", **upload(pixels))
    assert waiting.title == "Choose a target"
    (item_view,) = play(waiting.point_link, at="0.25,0.75")
    assert item_view.title == f"greedy: found at fixation {len(item_view.answers) + 1}"
    (scene,) = item_view.drawings
    last = scene.marks[-1]
    assert np.abs(np.divide((last.x, last.y), scene.size[::-1]) - (0.25, 0.75)).max() < 0.08
    assert {*home().rglob("*.np[yz]")} == kept
    (flat,) = play(waiting.point_link, shown="blind", at="0.5,0.5")
    assert "one flat colour" in flat.notes[0]
    assert flat.answers  # The eyes did not start on it.


def test_only_the_listed_models_are_loaded(play, tmp_path):
    (tmp_path / "mine.py").write_text("raise AssertionError('it was run')")
    assert play(track="search", shown=f"{tmp_path}/mine.py:Model")[0].title.startswith("guided: ")
    assert "Your choice under Model is not offered here, so “guided” is shown." in play.html


def test_the_quick_models_need_no_torch(python):
    code = """
import sys
sys.modules["torch"] = None
from sightbench.runner.loading import load_model
from sightbench.tracks.scoring import open_submission
from sightbench.tracks import all_tracks
from sightbench.views import playground_of
print(len([load_model(name, {}) for t in all_tracks() for name in playground_of(t.name).models]))
"""
    assert int(python(code)) == len(BRIGHTNESS.models) + 4


def test_values_in_an_address_are_brought_into_range():
    slider = Slider("board", "rows", "Rows", 1, 15, 2, 7)
    assert [slider.nearest(text) for text in ("", "nan", "-5", "4.5", "1e9")] == [7, 7, 1, 5, 15]
    fields = {"a": "-3,7", "b": "inf,0", "c": "nan,0", "d": "1"}
    request = PlayRequest("", "", print, fields=fields)
    assert [request.point(name, (10, 20)) for name in fields] == [(0, 9), None, None, None]
