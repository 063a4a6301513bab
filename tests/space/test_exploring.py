import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

import sightbench as sb
from sightbench.loaders.search.named import open_data
from sightbench.report.exhibits import exhibit_html
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.store import Store
from sightbench.space.visits.entrants import Entrants
from sightbench.space.visits.explorer import Explorer
from sightbench.tracks import get_track
from sightbench.tracks.exploring import Entrant


@pytest.fixture(scope="module")
def shipped():
    return Explorer(Entrants(Leaderboard()))


@pytest.fixture(autouse=True)
def every_entry_is_shown(monkeypatch):
    monkeypatch.setattr("sightbench.space.visits.explorer.ENTRIES_SHOWN", 1000)


def said(exhibit):
    return {answer.who: answer for answer in exhibit.answers}


def dots(drawing):
    centres = re.findall(r'cx="([\d.]+)" cy="([\d.]+)"', drawing.marks)
    return [(float(x), float(y)) for x, y in dict.fromkeys(centres)]


class Diagonal:
    name = "<b>${diagonal}</b>"
    frame = (24, 32)

    def scanpaths(self, trial):
        return [[trial.start, (1, 1), (2, 2)]]


def test_a_problem_is_the_datasets_own_with_the_submitted_choice(answers, tmp_path):
    board = Leaderboard(Store(tmp_path / "store"))
    track = get_track("cvr")
    selection = track.select("task_size")
    entrants = []
    for right in (3, 5):
        submission = track.read_plain(answers(tmp_path / "a.csv", right), f"m{right}", selection)
        entrants.append(Entrant(board.submit(submission).result, lambda own=submission: own))
    explorer, rows = Explorer(Entrants(board)), sb.load_dataset("cvr", "task_size", split="test")
    for index, verdict in ((2, "right"), (3, "wrong")):
        row = rows[index]
        exhibit = explorer.visit("cvr", group="task_size", item=row["id"]).exhibit
        for drawing, panel in zip(exhibit.drawings, row["panels"], strict=True):
            shown = Image.open(io.BytesIO(base64.b64decode(drawing.backdrop.uri.split(",")[1])))
            assert np.array_equal(shown, panel.convert("RGB"))
        assert [bool(each.marks) for each in exhibit.drawings].index(True) == row["label"]
        own = said(exhibit)["m3"]
        assert (own.text, own.verdict) == ("ABCD"[(row["label"] + (index == 3)) % 4], verdict)
        assert (own.tag, own.detail) == ("unverified", "0.3% on the task; no training")
    assert "m3" not in said(explorer.visit("cvr", group="task_shape").exhibit)
    assert track.gallery(entrants[0], None).example("task_size", entrants) == rows[3]["id"]


def test_a_models_entries_are_told_apart_by_their_boards(answers, tmp_path):
    board = Leaderboard(Store(tmp_path / "store"))
    for config in ("task_size", "elementary"):
        board.submit(sb.load_submission(answers(tmp_path / "net.csv", 3), "cvr", config))
    labels = Explorer(Entrants(board)).visit("cvr", group="task_size").entries.values()
    assert {label for label in labels if label.startswith("net")} == {
        f"net (unverified; {config}: no training)" for config in ("task_size", "elementary")
    }


def test_peoples_accuracy_is_marked_as_reported_for_other_stimuli(shipped):
    people = said(shipped.visit("cvr", group="task_shape").exhibit)["People"]
    assert (people.text, people.tag) == ("96.7% on the task", "reported")
    assert "original generator's stimuli" in people.detail
    untested = shipped.visit("cvr", group="task_sym_rot").exhibit
    assert said(untested)["People"].text == "no data"


def test_stepping_wraps_round_and_stale_choices_give_way(shipped, monkeypatch):
    first = shipped.visit("cvr").menus[2].value
    assert shipped.visit("cvr", item=first, step=-1).menus[2].value.endswith("/00099")
    moved = shipped.visit("cvr", "gone", "task_pos", first, ["gone"])
    assert moved.menus[2].value.endswith("/task_pos/test/00000")
    last = list(moved.entries)[-1]
    assert len(shipped.visit("cvr", chosen=[last]).exhibit.answers) == 2
    monkeypatch.setattr("sightbench.space.visits.explorer.ENTRIES_SHOWN", 2)
    assert shipped.visit("cvr").exhibit.notes[0].startswith("These are 2 of")


@pytest.mark.parametrize(
    ("item", "target", "votes"),
    [
        ("domijan2015-white", 1, "15 chose target 1, 0 target 2 and 1 neither"),
        ("domijan2015-white-turned", 2, "0 chose target 1, 15 target 2 and 1 neither"),
    ],
)
def test_an_illusion_has_peoples_votes_for_the_targets_as_shown(shipped, item, target, votes):
    answers = said(shipped.visit("brightness", item=item).exhibit)
    assert answers["People"].text == f"{target} is brighter"
    assert votes in answers["People"].detail
    follows, opposes = answers["border_assimilation"], answers["border_contrast"]
    assert (follows.text, follows.verdict) == (f"{target} is brighter", "right")
    assert (opposes.text, opposes.verdict) == (f"{3 - target} is brighter", "wrong")


def test_without_the_data_search_has_paths_and_the_way_to_add_it(shipped):
    datasets = shipped.visit("search").menus[0].options
    by_title = {title: key for key, title in datasets.items()}
    place = shipped.visit("search", by_title["interiors, without its scenes"])
    assert len(place.menus[2].options) == 134
    assert "serve --data interiors=FOLDER" in place.exhibit.lead
    assert len(dots(said(place.exhibit)["jump_to_box"].drawing)) == 2
    assert "<image" not in exhibit_html(place.exhibit)
    arrays = shipped.visit("search", by_title["arrays"], "conjunction")
    assert len(arrays.menus[2].options) == 24
    assert said(arrays.exhibit)["People"].text == "no data"


def test_a_withheld_submission_leaves_the_paths_that_its_result_keeps():
    def withheld():
        raise sb.SightbenchError("withheld")

    entry = next(
        each
        for each in Leaderboard().entries()
        if (each.name, each.result.manifest.config) == ("walk_to_box", "interiors")
    )
    entrant = Entrant(entry.result, withheld)
    gallery = get_track("search").gallery(entrant, None)
    example = entry.result.tables["examples"].iloc[0]
    assert example["id"] in gallery.items("all")
    (answer,) = gallery.exhibit(example["id"], [entrant]).answers
    assert dots(answer.drawing) == list(zip(example["x"], example["y"], strict=True))


def test_with_a_folder_a_trial_has_its_scene_and_everyones_paths(search_folder, tmp_path):
    board = Leaderboard(Store(tmp_path / "store"), {"rooms": search_folder})
    board.submit(sb.run(Diagonal(), "search", data_dir=search_folder))
    explorer = Explorer(Entrants(board))
    key = next(
        k for k, title in explorer.visit("search").menus[0].options.items() if title == "rooms"
    )
    exhibit = explorer.visit("search", key, "lamp").exhibit
    assert exhibit.title == "room1.png"
    recorded = open_data("rooms", search_folder).people["room1.png"]
    assert {*dots(exhibit.drawings[0])} == {(x, y) for p in recorded for x, y in p.fixations}
    people, model = exhibit.answers
    assert people.text == "3 of 3 found it"
    assert dots(model.drawing) == [(10, 50), (6, 6), (10, 10)]  # The centres of cells of 4 pixels.
    assert model.text == "not found in 3 fixations"
    html = exhibit_html(exhibit)
    assert html.count("data:image/jpeg") == 1
    assert "diagonal" in html
    assert "<b>" not in html
    assert "${" not in html
