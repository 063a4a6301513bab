"""Labs' tables of fixations, which `import` and `score` read alike."""

import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sightbench as sb
from sightbench.loaders.search.coordinates import Layout
from sightbench.loaders.search.data import Item
from sightbench.loaders.search.fixation_table import HEADINGS, read_fixations
from sightbench.loaders.search.folder import read_folder
from sightbench.loaders.search.import_table import import_table
from sightbench.metrics.search.scanpaths import hits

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
    "on-a-larger-screen.csv": "With --screen 1280x1024",
    "percentages.csv": "With --frame 100x100.*--coordinates percent",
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
PIXELS = Layout(coordinates="pixels")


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
        (X * 0.8, Y * 0.8, {"frame": "640x480"}, "With --frame 640x480"),
        (X + 112, Y + 84, {"screen": "1024x768"}, "With --screen 1024x768"),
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
            "degrees",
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
    with pytest.raises(sb.SightbenchError, match="--origin bottom-left"):
        read(ROWS.assign(x=X / 2, y=300 - Y / 2), frame="400x300")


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


@pytest.mark.parametrize(("heading", "step"), [("step", 1), ("onset", 0.25)])
def test_an_order_against_that_of_the_rows_is_asked_about(heading, step):
    rows = ROWS.assign(**{heading: ROWS.index % 4 * step})
    assert_as_clean(rows)
    mixed = rows.iloc[ROWS.index ^ 1]
    with pytest.raises(sb.SightbenchError, match=f"--column index={heading}"):
        read(mixed)
    assert_as_clean(mixed, column={"index": heading})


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
            "Recording name": "Recording " + fixations["subject"],
            "Presented Stimulus name": fixations["image"].str[:-4],
            "Eye movement event duration [ms]": 250,
            "Validity left": np.where(fixations.index % 7, "Valid", "Invalid"),
        }
    )
    samples = export.loc[export.index.repeat(3)]
    samples.iloc[2::3, 2] = "Saccade"
    count, points = read(samples)
    assert count == 61
    assert read_fixations(samples, ITEMS, (), Layout())[0].durations.tolist() == [250] * 4
    assert points == pytest.approx(fixations[["x", "y"]].to_numpy())


def test_a_photograph_with_two_tasks_is_found_by_its_task(tmp_path):
    names = {"000000394517.jpg": "bottle", "100000394517.jpg": "potted plant", "0.png": "cup"}
    items = {n: replace(ITEMS["0.png"], id=n, category=task) for n, task in names.items()}
    scanpath = {"name": "000000394517.jpg", "X": [400, 9], "Y": [300, 9], "T": [250, 90]}
    listed = [scanpath | {"task": task} for task in ("potted plant", "bottle", "bottle")]
    (tmp_path / "a.json").write_text(json.dumps(listed))
    recordings = read_fixations(tmp_path / "a.json", items, (), PIXELS)
    assert [each.image[0] for each in recordings] == ["1", "0", "0"]
    assert recordings[0].durations.tolist() == [250, 90]
    with pytest.raises(sb.SightbenchError, match="the task is 'cup'"):
        read_fixations(pd.DataFrame([scanpath | {"task": "cup"}]), items, (), PIXELS)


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
            read_fixations(table, items, (), PIXELS)
    else:
        assert [each.image[0] for each in read_fixations(table, items, (), PIXELS)] == trials


def test_the_manual_lists_every_usual_heading(root):
    manual = (root / "docs/files.md").read_text()
    usual = ", ".join([*HEADINGS, *HEADINGS.values()]).split(", ")
    assert [heading for heading in usual if f"`{heading}`" not in manual] == []


def test_column_names_the_trial_lists_columns_too(tmp_path):
    (tmp_path / "f.csv").write_text("vp;bild;x;y\n1;a.png;40;30\n1;a.png;10;10\n")
    (tmp_path / "t.csv").write_text(
        "bild;oben;left;height;width;image_height;image_width\na.png;5;5;9;9;60;80"
    )
    layout = Layout(column=["subject=vp,image=bild", "top=oben"], coordinates="pixels")
    with warnings.catch_warnings(action="error"):
        data = import_table(
            tmp_path / "f.csv", tmp_path / "t.csv", "Lab", layout=layout, boxes="pixels"
        )
    assert data.people["a.png"][0].found


def test_rival_headings_are_refused_unless_they_agree_or_one_fits():
    same = {"participant": ROWS.subject.str.upper() + "_1", "fix_x": X, "t": ROWS.index}
    assert_as_clean(ROWS.assign(id=ROWS.index + 100, filename="run.edf", **same))
    with pytest.raises(sb.SightbenchError, match="both 'x' and 'fix_x'"):
        read(ROWS.assign(fix_x=X + 9))
    with pytest.raises(sb.SightbenchError, match="both 'image' and 'name'"):
        read(ROWS.assign(name=ROWS.image[::-1].to_numpy()))
    assert_as_clean(ROWS.assign(fix_x=X + 9), column="x=x")


def tracker_samples():
    """Four samples of each fixation, after two from the saccade to it, as Gazepoint writes them."""
    rows = ROWS.loc[ROWS.index.repeat(6)].reset_index(names="FPOGID")
    rows["FPOGV"] = [0, 0, 1, 1, 1, 1] * len(ROWS)
    offsets = np.tile([90, 45, -1, 1, -0.5, 0.5], len(ROWS))
    return rows.assign(x=(rows.x + offsets) / 800, y=(rows.y + offsets) / 600).rename(
        columns={"x": "FPOGX", "y": "FPOGY", "image": "MEDIA_NAME"}
    )


def test_a_trackers_samples_become_its_fixations():
    assert_as_clean(tracker_samples(), coordinates="fractions")
    renamed = tracker_samples().rename(columns={"FPOGV": "gaze_valid"})
    with pytest.raises(sb.SightbenchError, match="--column valid=gaze_valid"):
        read(renamed, coordinates="fractions")
    assert_as_clean(renamed, coordinates="fractions", column="valid=gaze_valid")
    ignoring = Layout(coordinates="fractions", column=["ignore=FPOGID", "ignore=FPOGV"])
    with pytest.raises(sb.SightbenchError, match="a tracker's samples"):
        read_fixations(tracker_samples(), ITEMS, (), ignoring, of_people=True)


def trial_list(scale=1, shift=0):
    boxes = np.array([item.box for item in ITEMS.values()]) * np.tile(scale, 2) + shift
    sides = pd.DataFrame(boxes, columns=["top", "left", "bottom", "right"])
    return sides.assign(id=range(30), image=[*ITEMS], image_height=600, image_width=800)


def imported_from(folder, rows, trials, boxes=None, repeats=None, **options):
    rows.to_csv(folder / "f.csv", index=False)
    trials.to_csv(folder / "t.csv", index=False)
    files = folder / "f.csv", folder / "t.csv"
    return import_table(*files, "Lab", layout=Layout(**options), boxes=boxes, repeats=repeats)


@pytest.mark.parametrize(
    ("scale", "shift", "unit", "options"),
    [
        ((1 / 6, 1 / 8), 0, "percent", {}),
        ((1 / 600, 1 / 800), 0, "fractions", {}),
        ((1, 1), 40, "as-fixations", {"screen": "880x680"}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*beyond")
def test_boxes_in_other_units_are_refused_until_they_are_stated(
    tmp_path, scale, shift, unit, options
):
    rows, trials = ROWS.assign(x=X + shift, y=Y + shift), trial_list(scale, shift)
    for stated in (options, {}):
        with pytest.raises(sb.SightbenchError, match="--boxes"):
            imported_from(tmp_path, rows, trials, **stated)
    trials[["start_y", "start_x"]] = np.multiply((300, 400), scale) + shift
    data = imported_from(tmp_path, rows, trials, unit, **options)
    assert {item.start for item in data.trials.values()} == {(400, 300)}
    assert [item.box for item in data.trials.values()] == [item.box for item in ITEMS.values()]
    assert all(path.found for paths in data.people.values() for path in paths)


@pytest.mark.parametrize(("repeats", "length"), [("first", 4), ("last", 2)])
def test_showings_are_in_the_order_of_their_trials(tmp_path, repeats, length):
    later = ROWS[ROWS.index % 4 % 3 == 0].assign(trial=10)
    rows = pd.concat([later, ROWS.assign(trial=2)])
    with pytest.warns(sb.SightbenchWarning, match=f"kept the {repeats}"):
        data = imported_from(tmp_path, rows, trial_list((1, 1)), repeats=repeats)
    assert len(data.people["0.png"][0]) == length


def test_what_was_understood_is_said(capsys):
    read(ROWS.rename(columns={"subject": "participant"}).assign(pupil=RNG.random(240)))
    assert capsys.readouterr().err == (
        "The DataFrame: 240 rows give 240 fixations in 60 scanpaths, of 2 subjects on 30 images. "
        "Read the columns image, x, y, participant as subject, and ignored pupil. "
        "x and y are the scene's pixels, as the scanpaths show.\n"
    )


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    images=st.integers(1, 30),
    scale=st.sampled_from([0.03, 0.28, 0.625, 0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.25, 2]),
    stretch=st.sampled_from([1, 1, 0.75, 4 / 3]),
    margin=st.sampled_from([0, 0, 0, 30, 112]),
    origin=st.sampled_from(["top-left", "top-left", "bottom-left", "centre"]),
    has_starts=st.booleans(),
    skill=st.sampled_from([1, 1, 0.6]),
)
def test_any_frame_gives_the_clean_finds_or_a_refusal(
    seed, images, scale, stretch, margin, origin, has_starts, skill
):
    rng, clean = np.random.default_rng(seed), []
    for item in rng.choice([*ITEMS.values()], images, replace=False):
        ends = [np.add(item.box[1::-1], 15)] * (rng.random() < skill)
        points = [item.start] * has_starts + [*rng.uniform(0, (800, 600), (2, 2)), *ends]
        clean += [(item.id, x, y) for x, y in points]
    clean = pd.DataFrame(clean, columns=["image", "x", "y"])
    frame = np.rint(np.multiply((800, 600 * stretch), scale))
    screen = frame + 2 * margin
    x, y = (clean[["x", "y"]].to_numpy() * frame / (800, 600) + margin).T
    x, y = {
        "top-left": (x, y),
        "bottom-left": (x, screen[1] - y),
        "centre": (x - screen[0] / 2, screen[1] / 2 - y),
    }[origin]
    written = clean.assign(x=x, y=y)

    def finds(rows, layout):
        recordings = read_fixations(rows, ITEMS, (), layout)
        return [hits(each.fixations, ITEMS[each.image].box, (24, 24)).any() for each in recordings]

    expected = finds(clean, Layout(coordinates="pixels", origin="top-left"))
    sizes = {"frame": "{:.0f}x{:.0f}".format(*frame), "screen": "{:.0f}x{:.0f}".format(*screen)}
    assert finds(written, Layout(origin=origin, **sizes)) == expected
    try:
        assert finds(written, Layout()) == expected
    except sb.SightbenchError as error:
        assert "--coordinates pixels" in str(error)
        assert not (np.allclose(written[["x", "y"]], clean[["x", "y"]]) and sum(expected) >= 4)
