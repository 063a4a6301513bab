"""Every track's plain files, as people and spreadsheets save them."""

import csv
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sightbench as sb
from sightbench.core import limits
from sightbench.loaders.cvr.registry import TASK_NAMES
from sightbench.tracks.scoring import identify

CVR = {"track": "cvr", "config": "task_shape", "test_size": 20, "test_gen_size": 20}
STIMULI = ["domijan2015-dungeon", "domijan2015-white"]
IDS = [f"v1.0.0r1/seed0/task_shape/test/{index:05d}" for index in range(4)]
shares_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

habits = st.fixed_dictionaries(
    {
        "format": st.sampled_from([",", ";", "\t", "xlsx", "jsonl"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "order": st.permutations(range(4)),
        **dict.fromkeys(("spaces", "empty_rows", "title", "point_zero"), st.booleans()),
    }
)


def save(folder, columns, habit):
    """Write the columns as someone with these habits would."""
    names = [[*columns][at] for at in habit["order"] if at < len(columns)]

    def cell(value):
        value = float(value) if habit["point_zero"] and isinstance(value, int) else value
        if not isinstance(value, str) and habit["format"] in ("xlsx", "jsonl"):
            return value
        text = str(value)
        if habit["format"] == ";" and not isinstance(value, str):
            text = text.replace(".", ",")
        return f" {text}  " if habit["spaces"] else text

    header = [cell(habit["case"](name)) for name in names]
    body = [[*map(cell, row)] for row in zip(*(columns[name] for name in names), strict=True)]
    rows = [["Résultats, run 2"], []] * habit["title"] + [header]
    for row in body:
        rows += [row, *[[""] * len(row), []] * habit["empty_rows"]]
    path = folder / f"mine.{habit['format'] if len(habit['format']) > 1 else 'csv'}"
    if habit["format"] == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
        return path
    text = io.StringIO()
    if habit["format"] == "jsonl":
        end = habit["line_end"] * (1 + habit["empty_rows"])
        text.writelines(json.dumps(dict(zip(header, row, strict=True))) + end for row in body)
    else:
        csv.writer(text, delimiter=habit["format"], lineterminator=habit["line_end"]).writerows(
            rows
        )
    path.write_bytes(text.getvalue().encode(habit["encoding"]))
    return path


def table_of(submission, *columns):
    (table,) = (each for each in submission.tables.values() if set(columns) <= set(each))
    return [table[column].tolist() for column in columns]


@shares_fixtures
@given(habits, st.lists(st.integers(0, 3), min_size=4, max_size=4), st.integers(0, 1))
def test_choices_survive_any_habit(tmp_path, habit, choices, first):
    columns = {"id": IDS, "choice": [each + first for each in choices], "train_size": [1000] * 4}
    submission = sb.load_submission(save(tmp_path, columns, habit), **CVR, first_choice=first)
    assert table_of(submission, "id", "choice", "train_size") == [IDS, choices, [1000] * 4]


@shares_fixtures
@given(habits, st.lists(st.floats(-1e6, 1e6), min_size=4, max_size=4))
def test_target_values_survive_any_habit(tmp_path, habit, values):
    columns = {"stimulus": sorted(STIMULI * 2), "target": [1, 2, 1, 2], "value": values}
    submission = sb.load_submission(save(tmp_path, columns, habit), "brightness", "domijan2015")
    ids, targets, means = table_of(submission, "id", "target", "mean")
    assert (ids, targets) == (columns["stimulus"], columns["target"])
    assert means == pytest.approx(values, rel=1e-15, abs=0)  # A workbook keeps 16 digits.


@shares_fixtures
@given(habits, st.lists(st.integers(200, 760).map(lambda n: n / 8), min_size=3, max_size=3))
def test_fixations_survive_any_habit(tmp_path, search_folder, habit, places):
    columns = {"image": ["room1.png"] * 3, "index": [3, 1, 2], "x": places, "y": places[::-1]}
    path = save(tmp_path, columns, habit)
    submission = sb.load_submission(path, data_dir=search_folder, coordinates="pixels")
    (x,), (y,) = table_of(submission, "x", "y")
    assert ([*x], [*y]) == ([places[n] for n in (1, 2, 0)], [places[n] for n in (1, 0, 2)])


def choices_file(folder, choices):
    pd.DataFrame({"id": IDS, "choice": choices}).to_csv(folder / "mine.csv", index=False)
    return folder / "mine.csv"


def test_choices_from_one_are_refused_until_the_option_settles_it(cli, tmp_path):
    flags = ["--track", "cvr", "--config", "task_shape", "--test-size", 20, "--json"]
    refused = cli("score", choices_file(tmp_path, [1, 2, 3, 4]), *flags)
    assert refused.returncode == 2 and "line 5" in refused.stderr
    assert "--first-choice 1" in refused.stderr
    settled = cli("score", tmp_path / "mine.csv", *flags, "--first-choice", 1)
    assert settled.stdout == cli("score", choices_file(tmp_path, [0, 1, 2, 3]), *flags).stdout != ""


def test_choices_that_fit_both_numberings_are_refused(tmp_path):
    with pytest.raises(sb.SightbenchError, match="--first-choice 0 or --first-choice 1"):
        sb.load_submission(choices_file(tmp_path, [1, 2, 3, 3]), **CVR)
    for first in (0, 1):
        read = sb.load_submission(tmp_path / "mine.csv", **CVR, first_choice=first)
        assert table_of(read, "choice") == [[n - first for n in (1, 2, 3, 3)]]


def test_the_reference_choices_from_one_to_three(reference):
    path = reference / "inputs/choices-1-to-3.csv"
    with pytest.raises(sb.SightbenchError, match="--first-choice"):
        sb.score(path, test_size=40)
    assert sb.score(path, test_size=40, first_choice=1).scores["accuracy"].value == 0.75


def test_a_train_size_of_a_thousand_is_never_one():
    frame = pd.DataFrame({"id": IDS, "choice": [0, 1, 2, 3], "train_size": "1.000"})
    with pytest.raises(sb.SightbenchError, match=r"train_size is '1\.000'.*group thousands"):
        sb.load_submission(frame)
    assert table_of(sb.load_submission(frame.assign(train_size="1,000")), "train_size") == [
        [1000] * 4
    ]


@pytest.mark.parametrize(
    ("tasks", "index", "size", "config"),
    [
        ([3], 0, 20, TASK_NAMES[3]),
        ([0, 8], 0, 20, "elementary"),
        ([9, 102], 0, 20, "compositions"),
        ([0, 102], 99, 20, "few_shot"),
        ([0, 102], 100, 20, "all"),
        ([0, 102], 99, 50, "all"),
    ],
)
def test_the_config_follows_from_the_ids(tmp_path, tasks, index, size, config):
    ids = [f"v1.0.0r1/seed0/{TASK_NAMES[task]}/test/{index:05d}" for task in tasks]
    pd.DataFrame({"id": ids, "choice": 0, "train_size": size}).to_csv(tmp_path / "a.csv")
    assert identify(tmp_path / "a.csv") == ("cvr", config)


@pytest.mark.parametrize(
    ("text", "config"),
    [
        ("image,x,y\ngrayscale_1_oliva.jpg,5,5", "interiors"),
        ('{\n"000000394517.jpg": {"X": [5], "Y": [5]}\n}', "cocosearch18"),
        ('[{"name": "000000394517.jpg", "X": [5], "Y": [5]}]', "cocosearch18"),
    ],
)
def test_scanpaths_name_their_track_and_dataset(tmp_path, text, config):
    (tmp_path / "a.txt").write_text(text)
    assert identify(tmp_path / "a.txt") == ("search", config)
    with pytest.raises(sb.SightbenchError, match="for the search track, not for cvr"):
        sb.score(tmp_path / "a.txt", "cvr")


def test_a_zipped_table_is_read_and_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        archive.write(choices_file(tmp_path, [0, 1, 2, 7]), "results/mine.csv")
    with pytest.raises(sb.SightbenchError, match=r"mine\.zip, line 5: choice is 7"):
        sb.score(tmp_path / "mine.zip")


@pytest.fixture
def read_search(tmp_path, search_folder):
    """The target of room1.png lies at rows 28 to 40 and columns 104 to 116 of 96 × 128."""

    def read(content, **options):
        path = tmp_path / "mine.txt"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return sb.load_submission(path, data_dir=search_folder, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "image,x,y\nroom1.png,0.25,0.5\nroom1.png,0.875,0.375\n",
        {"room1.png": {"X": [0.25, 0.875], "Y": [0.5, 0.375]}},
    ],
)
def test_fractions_are_refused_until_the_option_settles_it(read_search, content):
    with pytest.raises(sb.SightbenchError, match=r"nothing shows.*--coordinates pixels"):
        read_search(content)
    (x,), (y,), found = table_of(read_search(content, coordinates="fractions"), "x", "y", "found")
    assert ([*x], [*y], found) == ([32, 112], [48, 36], [True])
    assert [*table_of(read_search(content, coordinates="pixels"), "x")[0][0]] == [0.25, 0.875]


def test_pixels_do_not_pass_for_fractions_nor_cells_for_pixels(read_search):
    with pytest.raises(sb.SightbenchError, match="100% of x and y lie outside"):
        read_search("image,x,y\nroom1.png,112,36\n", coordinates="fractions")
    with pytest.raises(sb.SightbenchError, match=r"nothing shows.*--frame"):
        read_search("image,x,y\nroom1.png,14,4\nroom2.png,3,9\n")


def test_records_are_read_in_any_letter_case(read_search):
    record = {"x": ["3", 28.0], " y ": [12, 8], "Image_Height": 24.0, "IMAGE_WIDTH": "32"}
    read = table_of(read_search({" scenes/ROOM1 ": record}), "id", "frame_width", "found")
    assert read == [["room1.png"], [32], [True]]
    with pytest.raises(sb.SightbenchError, match=r"a second one for room1\.png"):
        read_search({"room1.png": record, "Room1.png": record})


def test_a_records_own_box_hides_no_find_in_another_frame(read_search):
    record = {"X": [5, 55], "Y": [24, 17], "target_bbox": [14, 52, 20, 58]}
    assert table_of(read_search({"room1.png": record}, frame="64x48"), "found") == [[True]]


def test_one_records_frame_does_not_vouch_for_the_others(read_search):
    record, frame = {"X": [5, 55], "Y": [24, 17]}, {"image_height": 48, "image_width": 64}
    with pytest.raises(sb.SightbenchError, match="nothing shows"):
        read_search({"room1.png": record | frame, "room2.png": record, "room3.png": record})


def test_half_a_frame_is_refused(read_search):
    record = {"X": [3, 28], "Y": [12, 8], "image_height": None, "image_width": 32}
    with pytest.raises(sb.SightbenchError, match="has no image_height"):
        read_search({"room1.png": record})


def test_a_subject_is_one_however_its_accent_is_written(read_search):
    rows = "image,subject,x,y\nroom1.png,Zo\u00eb,30,30\nroom1.png,Zoe\u0308,60,60\n"
    assert table_of(read_search(rows, coordinates="pixels"), "sample") == [[0]]


@pytest.mark.parametrize(
    "claim",
    [
        {"target_found": True},
        {"target_found": True, "X": [10, 34], "Y": [48, 110]},
        {"target_bbox": [0, 0, 96, 128]},
        {"receptive_height": 500, "receptive_width": 500},
        {"image_height": 1, "image_width": 1, "X": [0, 0], "Y": [0, 0]},
    ],
    ids=["a flag", "x and y exchanged", "its own box", "a huge window", "a frame of one cell"],
)
def test_a_file_cannot_claim_a_find(read_search, claim):
    content = {"room1.png": {"X": [10, 60], "Y": [48, 60], **claim}}
    with pytest.raises(sb.SightbenchError, match=r"target \(room1\.png\).*--recount-finds"):
        read_search(content, coordinates="pixels")
    with pytest.warns(sb.SightbenchWarning):
        submission = read_search(content, coordinates="pixels", recount_finds=True)
    assert table_of(submission, "found") == [[False]]


def test_a_submission_cannot_claim_a_find(read_search):
    submission = read_search({"room1.png": {"X": [10, 60], "Y": [48, 60]}}, coordinates="pixels")
    submission.tables["scanpaths"]["found"] = True
    with pytest.warns(sb.SightbenchWarning, match="count as failed"):
        assert sb.score(submission).scores["AUCperf"].value == 0


def test_a_find_within_the_models_own_window_stands(read_search):
    record = {"X": [10, 98], "Y": [48, 34], "target_found": True}
    window = {"receptive_height": 12, "receptive_width": 12}
    assert table_of(read_search({"room1.png": record | window}, coordinates="pixels"), "found") == [
        [True]
    ]


def test_every_published_find_stands(reference):
    data = reference / "search" / "data"
    for path in [*data.glob("Results/Interiors_dataset/*/*.json"), *data.glob("Results/ex*/*")]:
        written = json.loads(path.read_text())
        submission = sb.load_submission(path, data_dir=data / "Interiors")
        read = dict(zip(*table_of(submission, "id", "found"), strict=True))
        assert read == {image: record["target_found"] for image, record in written.items()}


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("SCANPATH_FIXATIONS", "image,x,y\n" + "room1.png,50,50\n" * 3, "2 fixations"),
        ("SCANPATH_FIXATIONS", {"room1.png": {"X": [50] * 3, "Y": [50] * 3}}, "2 fixations"),
        (
            "SCANPATHS_A_TRIAL",
            "image,subject,x,y\n" + "".join(f"room1.png,{n},50,50\n" for n in range(1, 4)),
            "2 scanpaths",
        ),
    ],
)
def test_scanpaths_are_limited(read_search, search_folder, monkeypatch, limit, content, message):
    for person in search_folder.glob("human_scanpaths/*"):
        person.unlink()
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(sb.SightbenchError, match=rf"mine\.txt.* over {message}, the limit"):
        read_search(content, coordinates="pixels")
