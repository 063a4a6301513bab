"""Labs' tables of fixations, which `import` and `score` read alike."""

import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sightbench as sb
from sightbench.loaders.search import import_table
from sightbench.loaders.search.coordinates import Layout
from sightbench.loaders.search.data import Item
from sightbench.loaders.search.fixation_table import ALIASES, read_fixations
from sightbench.loaders.search.folder import read_folder

AS_CLEAN = {
    "participant-id.csv": {},
    "eyelink-report.txt": {},
    "eyelink-report.xls": {},
    "tobii-export.tsv": {},
    "records.json": {},
    "unknown-person-column.csv": {"column": "subject=vp"},
    "on-a-larger-screen.csv": {"screen": "1280x1024"},
    "percentages.csv": {"coordinates": "percent"},
}
REFUSED = {
    "unknown-person-column.csv": "--column subject=vp",
    "on-a-larger-screen.csv": "1280x1024.*--screen",
    "percentages.csv": "--coordinates percent",
}


@pytest.fixture
def imported(reference, tmp_path, cli):
    def run(name, **options):
        flags = [f"--{key}={value}" for key, value in options.items()]
        files = reference / "inputs" / name, "--trials", reference / "inputs/trials.csv"
        return cli("import", "table", *files, "--out", tmp_path / name, *flags)

    assert "3 people, 6 scanpaths" in run("clean.csv").stdout
    return run


@pytest.mark.parametrize("name", AS_CLEAN)
@pytest.mark.filterwarnings("ignore:.*scenes are absent")
def test_a_labs_file_gives_what_the_clean_one_does(reference, tmp_path, imported, name):
    done = imported(name, **AS_CLEAN[name])
    assert ("1 trial without fixations" in done.stderr) == name.endswith(".xls")
    clean, read = (
        [path for paths in read_folder(tmp_path / each).people.values() for path in paths]
        for each in ("clean.csv", name)
    )
    assert sum(path.found for path in read) == 4
    for ours, right in zip(read, clean, strict=True):
        assert ours.subject == right.subject
        assert ours.fixations == pytest.approx(right.fixations, abs=0.06)
    scored, expected = (
        sb.load_submission(reference / "inputs" / each, data_dir=tmp_path / "clean.csv", **options)
        for each, options in ((name, AS_CLEAN[name]), ("clean.csv", {}))
    )
    for column in ("x", "y", "found"):
        ours, right = (np.hstack(each.tables["scanpaths"][column]) for each in (scored, expected))
        assert ours == pytest.approx(right, abs=0.06)


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubtful_file_is_refused_with_its_option(reference, tmp_path, imported, name):
    assert imported(name).returncode == 2
    with pytest.raises(sb.SightbenchError, match=REFUSED[name]):
        sb.score(reference / "inputs" / name, data_dir=tmp_path / "clean.csv")


def test_an_image_shown_twice(reference, tmp_path, imported):
    assert "(trial 2) is a second scanpath" in imported("shown-twice.csv").stderr
    imported("shown-twice.csv", repeats="last")
    (kept,) = read_folder(tmp_path / "shown-twice.csv").people["desk.jpg"]
    assert kept.fixations.tolist() == [[512, 384], [130, 130]]
    both = sb.load_submission(reference / "inputs/shown-twice.csv", data_dir=tmp_path / "clean.csv")
    assert both.tables["scanpaths"]["found"].tolist() == [False, True]


def test_real_scanpaths_pass_in_pixels_and_in_no_other_frame(reference):
    data = read_folder(reference / "search/data/Interiors")
    rows = pd.DataFrame(
        (path.subject, image, x, y)
        for image, paths in data.people.items()
        for path in paths
        for x, y in path.fixations
    ).set_axis(["subject", "image", "x", "y"], axis=1)
    for _, own in rows.groupby("subject"):
        assert len(read_fixations(own, data.trials, (), Layout())) == own["image"].nunique()
    for wrong in (
        *(own.assign(x=own.x * w / 1024, y=own.y * h / 768) for w, h in ((224, 224), (800, 600))),
        own.assign(x=own.x + 128, y=own.y + 128),
        own.assign(y=768 - own.y),
    ):
        with pytest.raises(sb.SightbenchError, match=r"--frame|--origin bottom-left"):
            read_fixations(wrong, data.trials, (), Layout())


RNG = np.random.default_rng(0)
ITEMS = {
    f"{n}.png": Item(f"{n}.png", (600, 800), (top, left, top + 30, left + 30), (400, 300), None)
    for n, (top, left) in enumerate(RNG.integers(0, (570, 770), (30, 2)).tolist())
}
ROWS = pd.DataFrame(
    [
        (subject, image, x, y)
        for subject in ("ann", "bo")
        for image, item in ITEMS.items()
        for x, y in (item.start, *RNG.uniform(0, (800, 600), (2, 2)), np.add(item.box[1::-1], 15))
    ],
    columns=["subject", "image", "x", "y"],
)
X, Y = ROWS["x"], ROWS["y"]


def read(rows, **options):
    recordings = read_fixations(rows, ITEMS, (), Layout(**options))
    return len(recordings), np.vstack([each.fixations for each in recordings])


def assert_as_clean(rows, **options):
    count, points = read(rows, **options)
    assert count == 60
    assert points == pytest.approx(ROWS[["x", "y"]].to_numpy())


@pytest.mark.parametrize(
    ("x", "y", "options", "hint"),
    [
        (X * 224 / 800, Y * 224 / 600, {"frame": "224x224"}, "--frame"),
        (X * 0.8, Y * 0.8, {"frame": "640x480"}, "640x480.*--frame"),
        (X + 112, Y + 84, {"screen": "1024x768"}, "1024x768.*--screen"),
        (X * 1.8 + 240, Y * 1.8, {"screen": "1920x1080", "frame": "fit"}, "--screen"),
        (X - 400, 300 - Y, {"origin": "center"}, "--origin centre"),
        (X - 400, Y - 300, {"origin": "centre-down"}, "--origin centre"),
        (X, 600 - Y, {"origin": "bottom-left"}, "--origin bottom-left"),
        (X / 8, Y / 6, {"coordinates": "percent"}, "--coordinates percent"),
        (
            (X + 100) / 1000,
            Y / 600,
            {"coordinates": "fractions", "screen": "1000x600"},
            "fractions",
        ),
        (
            X / 40 - 10,
            7.5 - Y / 40,
            {"coordinates": "degrees", "ppd": 40, "origin": "centre"},
            "unit",
        ),
    ],
)
def test_other_coordinates_are_refused_until_they_are_stated(x, y, options, hint):
    with pytest.raises(sb.SightbenchError, match=hint):
        read(ROWS.assign(x=x, y=y))
    assert_as_clean(ROWS.assign(x=x, y=y), **options)


def test_a_centre_with_y_the_other_way_is_noticed():
    with pytest.raises(sb.SightbenchError, match="--origin centre-down"):
        read(ROWS.assign(x=X - 400, y=Y - 300), origin="centre")


def test_a_grids_cell_stands_for_its_centre_and_a_pair_is_no_size():
    cells = pd.DataFrame({"image": "0.png", "x": [16, 31], "y": [12, 0]})
    assert read(cells, frame="32x24")[1].tolist() == [[412.5, 312.5], [787.5, 12.5]]
    with pytest.raises(sb.SightbenchError, match="WIDTHxHEIGHT"):
        sb.score(cells, "search", "arrays", frame=(24, 32))


def test_columns_may_be_exchanged_and_a_table_may_state_its_frame():
    assert_as_clean(ROWS.assign(x=Y, y=X), column={"x": "y", "y": "x"})
    assert_as_clean(ROWS.assign(x=X / 4, y=Y / 2, image_width=200, image_height=300))


UNNAMED = ROWS.rename(columns={"subject": "vp"})


@pytest.mark.parametrize(
    "rows",
    [
        UNNAMED,
        UNNAMED.sort_values("image", kind="stable"),
        UNNAMED.sort_values("image", kind="stable").reset_index(drop=True).reset_index(),
        UNNAMED.assign(index=[1, 2, 3, 4] * 60, trial=UNNAMED["image"]),
        UNNAMED.assign(subject="one").sort_values("image", kind="stable"),
        UNNAMED.assign(vp=UNNAMED["vp"].where(UNNAMED.index % 4 == 0)),
    ],
    ids=["by person", "by image", "row numbers", "index", "sessions", "merged cells"],
)
def test_a_column_that_may_tell_scanpaths_apart_is_named(rows):
    with pytest.raises(sb.SightbenchError, match="--column subject=vp"):
        read(rows)


def test_rows_that_begin_again_are_not_joined():
    for rows in (ROWS.drop(columns="subject"), ROWS.assign(subject="ann").reset_index()):
        with pytest.raises(sb.SightbenchError, match=r"row 120: the rows of 0\.png begin again"):
            read(rows)


def test_measurements_of_a_fixation_are_no_cause_to_stop():
    rows = ROWS.assign(pupil=RNG.integers(900, 1200, 240), on_target=[0, 0, 0, 1] * 60, eye="L")
    assert_as_clean(rows)
    assert_as_clean(rows.assign(side=["l", "l", "r", "r"] * 60), column="ignore=side")


def test_a_sheet_for_each_person_is_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "lab.xlsx") as book:
        for subject, own in ROWS.groupby("subject"):
            own.drop(columns="subject").to_excel(book, sheet_name=subject, index=False)
    with pytest.raises(sb.SightbenchError, match="--column subject=sheet"):
        read(tmp_path / "lab.xlsx")
    assert_as_clean(tmp_path / "lab.xlsx", column="subject=sheet")


def test_an_import_does_not_take_several_people_for_one():
    rows = UNNAMED.iloc[[*range(60), *range(180, 240)]]
    with pytest.raises(sb.SightbenchError, match="--column subject=vp"):
        read_fixations(rows, ITEMS, (), Layout(), of_people=True)


def test_a_tobii_export_places_its_media_and_separates_showings():
    fixations = pd.concat([ROWS, ROWS[:4].assign(subject="bo")], ignore_index=True)
    export = pd.DataFrame(
        {
            "Participant name": fixations["subject"],
            "Presented Media name": fixations["image"],
            "Eye movement type": "Fixation",
            "Eye movement type index": fixations.index + 1,
            "Fixation point X [DACS px]": fixations["x"] * 1.5 + 360,
            "Fixation point Y [DACS px]": fixations["y"] * 1.5 + 90,
            "Presented Media position X [DACS px]": 360,
            "Presented Media position Y [DACS px]": 90,
            "Presented Media width [px]": 1200,
            "Presented Media height [px]": 900,
        }
    )
    samples = export.loc[export.index.repeat(3)]
    samples.iloc[2::3, 2] = "Saccade"
    count, points = read(samples)
    assert count == 61
    assert points == pytest.approx(fixations[["x", "y"]].to_numpy())


def test_a_photograph_with_two_tasks_is_found_by_its_task(tmp_path):
    names = {"000000394517.jpg": "bottle", "100000394517.jpg": "potted plant", "0.png": "cup"}
    items = {n: replace(ITEMS["0.png"], id=n, category=task) for n, task in names.items()}
    scanpath = {"name": "000000394517.jpg", "X": [400, 9], "Y": [300, 9], "T": [250, 90]}
    listed = [scanpath | {"task": task} for task in ("potted plant", "bottle", "bottle")]
    (tmp_path / "a.json").write_text(json.dumps(listed))
    recordings = read_fixations(tmp_path / "a.json", items, (), Layout())
    assert [each.image[0] for each in recordings] == ["1", "0", "0"]
    assert recordings[0].durations.tolist() == [250, 90]
    with pytest.raises(sb.SightbenchError, match="the task is 'cup'"):
        read_fixations(pd.DataFrame([scanpath | {"task": "cup"}]), items, (), Layout())


@pytest.mark.parametrize(
    ("names", "trials"),
    [
        (["images/potted plant/000000394517.jpg", "bottle\\000000394517.jpg"], ["1", "0"]),
        (["100000394517.jpg", "000000394517.jpg"], ["1", "0"]),
        (["000000394517.jpg"], "has more than one target"),
        (["cup/000000394517.jpg"], "the task is 'cup'"),
    ],
)
def test_a_photograph_with_two_tasks_is_found_by_its_folder_or_refused(names, trials):
    tasks = {"000000394517.jpg": "bottle", "100000394517.jpg": "potted plant", "0.png": "cup"}
    items = {n: replace(ITEMS["0.png"], id=n, category=task) for n, task in tasks.items()}
    table = pd.DataFrame({"image": names, "x": 400, "y": 300})
    if isinstance(trials, str):
        with pytest.raises(sb.SightbenchError, match=trials):
            read_fixations(table, items, (), Layout())
    else:
        assert [each.image[0] for each in read_fixations(table, items, (), Layout())] == trials


def test_the_manual_lists_every_usual_heading(root):
    manual = (root / "docs/files.md").read_text()
    assert [heading for (heading,) in ALIASES if f"`{heading}`" not in manual] == []


def test_column_names_the_trial_lists_columns_too(tmp_path):
    (tmp_path / "f.csv").write_text("vp;bild;x;y\n1;a.png;40;30\n1;a.png;10;10\n")
    (tmp_path / "t.csv").write_text(
        "bild;oben;left;height;width;image_height;image_width\na.png;5;5;9;9;60;80"
    )
    layout = Layout(column=["subject=vp,image=bild", "top=oben"])
    with warnings.catch_warnings(action="error"):
        data = import_table.import_table(
            tmp_path / "f.csv", tmp_path / "t.csv", "Lab", layout=layout
        )
    assert data.people["a.png"][0].found
