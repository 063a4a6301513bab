import base64
import io
from urllib.parse import parse_qsl

import numpy as np
import pytest
from markupsafe import escape
from PIL import Image

import sightbench as sb
from sightbench.board import Leaderboard
from sightbench.board.store import Store
from sightbench.loaders.search.datasets import open_data
from sightbench.space.pages.explore import ShownEntries, explore
from sightbench.space.pages.templates import render
from sightbench.views import gallery_of
from sightbench.views.drawings import Dot
from sightbench.views.gallery import ShownEntry


@pytest.fixture(scope="module")
def shipped():
    return ShownEntries(Leaderboard())


def view_of(entries, track, *names, **fields):
    """With the entries of these names chosen."""
    if names:
        labels = explore(entries, {"track": track, **fields, "models": "none"})["labels"]
        keys = (next(k for k, text in labels.items() if text.split(" (")[0] == n) for n in names)
        fields["models"] = ",".join(keys)
    return explore(entries, {"track": track, **fields})


def filtered(entries, view, only):
    return explore(entries, dict(parse_qsl(view["link"](only=only, item="")[1:])))


def said(view):
    return {answer.who: answer for answer in view["views"][-1].answers}


def dots(drawing):
    return [(mark.x, mark.y) for mark in drawing.marks if isinstance(mark, Dot)]


def dataset(entries, title):
    options = explore(entries, {"track": "search"})["dataset"].options
    return next(key for key in options if options[key] == title)


class Diagonal:
    name = "<b>${diagonal}</b>"
    frame = (24, 32)

    def scanpaths(self, trial):
        return [[trial.start, (1, 1), (2, 2)]]


@pytest.fixture(scope="module")
def two_models(answers, tmp_path_factory):
    """They get the first 3 and the first 998 problems of task_size right."""
    folder = tmp_path_factory.mktemp("explore")
    board = Leaderboard(Store(folder / "store"))
    for right in (3, 998):
        file = answers(folder / f"m{right}.csv", right)
        board.submit(sb.load_submission(file, "cvr", "task_size", name=f"m{right}"))
    return ShownEntries(board)


def test_any_problem_opens_by_its_id_with_the_submitted_choice(two_models):
    rows = sb.load_dataset("cvr", "task_size", split="test")
    for index, verdict in ((2, "right"), (999, "wrong")):
        row = rows[index]
        view = view_of(two_models, "cvr", "m3", item=row["id"])
        (item_view,) = view["views"]
        for drawing, panel in zip(item_view.drawings, row["panels"], strict=True):
            shown = Image.open(io.BytesIO(base64.b64decode(drawing.backdrop.uri.split(",")[1])))
            assert np.array_equal(shown, panel.convert("RGB"))
        assert [bool(each.marks) for each in item_view.drawings].index(True) == row["label"]
        own = said(view)["m3"]
        assert (own.text, own.verdict) == ("ABCD"[(row["label"] + (index > 2)) % 4], verdict)
        assert (own.tag, own.detail) == ("unverified", "0.3% on the task; no training")
        assert explore(two_models, dict(parse_qsl(view["link"]()[1:])))["html"] == view["html"]
    pair = [each for each in two_models.of("cvr").values() if each.name in ("m3", "m998")]
    assert gallery_of(pair[0], None).example("task_size", pair) == rows[3]["id"]


def test_filters_list_a_models_mistakes_and_where_two_differ(two_models):
    view = view_of(two_models, "cvr", "m3", "m998", group="task_size")

    def listed(only):
        return list(map(int, filtered(two_models, view, only)["item"].options.values()))

    assert listed(view["chosen"][0]) == list(range(3, 1000))
    assert listed(view["chosen"][1]) == [998, 999]
    assert listed("differ") == list(range(3, 998))  # On the last two they are wrong alike.
    html = render("explore", **filtered(two_models, view, view["chosen"][1]))
    assert "<b>2</b> of the 1,000 answered" in html


def test_mistakes_are_listed_over_all_tasks(shipped):
    view = view_of(shipped, "cvr", "objects", group="all")
    (chosen,) = view["chosen"]
    listed = filtered(shipped, view, chosen)
    accuracy = shipped.of("cvr")[chosen].result.scores["accuracy"].value
    assert listed["total"] == 103 * 100
    assert 1 - len(listed["item"].options) / listed["total"] == pytest.approx(accuracy)
    assert render("explore", **view).count("<option") < 2500


def test_only_entries_that_answered_are_offered(two_models):
    def offered(**fields):
        labels = view_of(two_models, "cvr", models="none", **fields)["labels"]
        return "m3 (unverified)" in labels.values()

    assert offered(group="task_size") and offered(group="all")
    assert not offered(group="task_pos") and not offered(group="task_size", dataset="test_gen")


def test_an_item_that_the_filter_hides_is_not_swapped_in_silence(two_models):
    view = view_of(two_models, "cvr", "m998", group="task_size")
    fields = dict(parse_qsl(view["link"](only=view["chosen"][0])[1:]))
    assert not view["swaps"]
    (notice,) = explore(two_models, fields)["swaps"]
    assert notice == "Your choice under Problem is not offered here, so “998” is shown."


def test_a_models_entries_are_told_apart(answers, tmp_path):
    board = Leaderboard(Store(tmp_path / "store"))
    for config, right in (("task_size", 3), ("elementary", 3), ("elementary", 4)):
        file = answers(tmp_path / "net.csv", right)
        board.submit(sb.load_submission(file, "cvr", config, name="net"))
    labels = view_of(ShownEntries(board), "cvr", group="task_size", models="none")["labels"]
    own = {label for label in labels.values() if label.startswith("net")}
    assert len(own) == 3
    assert sum("elementary" in label for label in own) == 2


def test_peoples_accuracy_is_marked_as_reported_for_other_stimuli(shipped):
    people = said(view_of(shipped, "cvr", "chance", group="task_shape"))["People"]
    assert (people.text, people.tag) == ("96.7% on the task", "reported")
    assert "original generator's stimuli" in people.detail
    assert said(view_of(shipped, "cvr", "chance", group="task_sym_rot"))["People"].text == "no data"


def test_the_rule_that_objects_learned_is_shown(shipped):
    view = view_of(shipped, "cvr", "objects", group="task_count")
    rules = shipped.leaderboard.submission(*view["chosen"]).tables["rules"].set_index("task")
    assert f"The rule that it learned: {escape(rules['rule']['task_count'])}" in view["html"]


def test_a_searchers_mistakes_on_the_displays_are_those_that_were_scored(shipped):
    key = dataset(shipped, "burden2025")
    view = view_of(shipped, "search", "random_items", dataset=key)
    (chosen,) = view["chosen"]
    missed = len(filtered(shipped, view, chosen)["item"].options)
    accuracy = shipped.of("search")[chosen].result.scores["accuracy"].value
    assert 1 - missed / view["total"] == pytest.approx(accuracy)


def test_a_stale_link_says_so_and_shows_something_else(two_models):
    view = view_of(two_models, "cvr", group="task_pos", item="gone", models="gone", only="gone")
    assert view["item"].value.endswith("/task_pos/test/00000")
    html = render("explore", **view)
    assert "Your choice under Problem is not offered here, so “0” is shown." in html
    assert "Your choice under Show is not offered here" in html
    assert "<bdi>#gone</bdi>" in html
    assert "/task_pos/test/00999" in html.split(">Previous<")[0].rsplit("href", 1)[1]


@pytest.mark.parametrize(
    ("item", "target", "votes"),
    [
        ("domijan2015-white", 1, "15 chose target 1, 0 target 2 and 1 neither"),
        ("domijan2015-white-turned", 2, "0 chose target 1, 15 target 2 and 1 neither"),
    ],
)
def test_an_illusion_has_peoples_votes_for_the_targets_as_shown(shipped, item, target, votes):
    view = view_of(shipped, "brightness", "border_assimilation", "border_contrast", item=item)
    people, follows, opposes = said(view).values()
    assert people.text == f"{target} is brighter"
    assert votes in people.detail
    assert (follows.text, follows.verdict) == (f"{target} is brighter", "right")
    assert (opposes.text, opposes.verdict) == (f"{3 - target} is brighter", "wrong")
    filters = [*view["chosen"], "differ"]
    listed = [item in filtered(shipped, view, only)["item"].options for only in filters]
    assert listed == [False, True, True]


def test_every_gallery_opens_and_can_be_filtered(shipped):
    opened = []
    for track in ("cvr", "brightness", "search"):
        for key, title in view_of(shipped, track)["dataset"].options.items():
            keys = list(view_of(shipped, track, dataset=key)["labels"])[:2]
            view = view_of(shipped, track, dataset=key, models=",".join(keys))
            assert view["views"][0].title != "This cannot be shown"
            for only in view["only"].options:
                assert "Copy link" in render("explore", **filtered(shipped, view, only))
            opened.append(title)
    assert {"illusions", "betz2015", "illusion_game", "arrays", "burden2025"} <= {*opened}


def test_without_the_data_search_has_paths_and_the_way_to_add_it(shipped):
    key = dataset(shipped, "interiors, without its scenes")
    view = view_of(shipped, "search", "jump_to_box", dataset=key)
    assert len(view["item"].options) == 134
    assert "serve --data interiors=FOLDER" in view["html"]
    assert len(dots(said(view)["jump_to_box"].drawing)) == 2
    assert "<image" not in view["html"]
    assert not filtered(shipped, view, view["chosen"][0])["item"].options
    arrays = view_of(shipped, "search", dataset=dataset(shipped, "arrays"), group="conjunction")
    assert len(arrays["item"].options) == 24
    assert said(arrays)["People"].text == "no data"


def test_a_withheld_submission_leaves_the_paths_that_its_result_keeps():
    def withheld():
        raise sb.SightbenchError("withheld")

    entry = next(
        each
        for each in Leaderboard().entries()
        if (each.name, each.result.manifest.config) == ("walk_to_box", "interiors")
    )
    shown = ShownEntry(entry.result, withheld)
    gallery = gallery_of(shown, None)
    example = entry.result.tables["examples"].iloc[0]
    assert example["id"] in gallery.items("all")
    (answer,) = gallery.view(example["id"], [shown]).answers
    assert dots(answer.drawing) == list(zip(example["x"], example["y"], strict=True))


def test_with_a_folder_a_trial_has_its_scene_and_everyones_paths(search_folder, tmp_path):
    board = Leaderboard(Store(tmp_path / "store"), {"rooms": search_folder})
    board.submit(sb.run(Diagonal(), "search", data_dir=search_folder))
    entries = ShownEntries(board)
    fields = {"dataset": dataset(entries, "rooms"), "group": "lamp"}
    recorded = open_data("rooms", search_folder).people["room1.png"]
    view = view_of(entries, "search", **fields, person=recorded[1].subject)
    replay, item_view = view["views"]
    assert item_view.title == "room1.png"
    assert {*dots(item_view.drawings[0])} == {(x, y) for p in recorded for x, y in p.fixations[1:]}
    people, model = item_view.answers
    assert people.text == "3 of 3 found it"
    assert dots(model.drawing) == [(10, 50), (6, 6), (10, 10)]  # The centres of cells of 4 pixels.
    assert model.text == "not found in 3 fixations"
    assert list(view["person"].options) == [path.subject for path in recorded]
    person, searcher = map(dots, replay.drawings)
    assert person == [(x, y) for x, y in recorded[1].fixations]
    assert searcher == dots(model.drawing)
    html = render("explore", **view)
    assert html.count("data:image/jpeg") == 1
    assert "diagonal" in html
    assert "<b>$" not in html
