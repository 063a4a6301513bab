import json

import numpy as np
import pytest

import sightbench as sb
from sightbench.loaders.search.folder import read_folder
from sightbench.loaders.search.import_table import read_trial_list

TRIALS = """image,top,left,height,width,category
room0.png,8,104,12,12,lamp
room1.png,28,104,12,12,lamp
room2.png,,,,,
"""
FIXATIONS = """subject,image,index,x,y,duration
ann,room0.png,2,12,10,50
ann,room0.png,1,10,10,100
ann,room0.png,3,110.5,14,200
ann,room0.png,4,20,20,300
ann,room2.png,1,5,5,100
B/7,ROOM1,1,-4,200,100
"""


def load(path):
    return json.loads(path.read_text())


def test_interiors_recordings_give_the_official_records(reference, tmp_path, cli):
    data, out = reference / "search/data", tmp_path / "Interiors"
    done = cli("import", "interiors", data / "raw/Interiors", "--out", out)
    assert "134 trials, 3 people, 338 scanpaths" in done.stdout
    assert "set aside 12 of 350" in done.stderr
    for name in (
        "trials_properties.json",
        *(f"human_scanpaths/subj{n}_scanpaths.json" for n in ("05", "09", "29")),
    ):
        assert load(out / name) == load(data / "Interiors" / name)


@pytest.mark.parametrize("scale", [1, 512 / 1680])
def test_coco_records_give_the_official_ones(reference, tmp_path, cli, scale):
    data = reference / "search/data"
    native = load(next((data / "raw/COCOSearch18").iterdir()))
    for record in native:
        record |= {field: [v * scale for v in record[field]] for field in ("X", "Y", "bbox")}
    native += [native[0] | {"condition": "absent"}, native[0] | {"task": "cup"}]
    (tmp_path / "native.json").write_text(json.dumps(native))
    done = cli("import", "cocosearch18", tmp_path / "native.json", "--out", tmp_path / "out")
    assert "set aside 1 target-absent trial" in done.stderr
    assert "COCOSearch18-images-TP.zip" in done.stderr
    ours = load(tmp_path / "out/human_scanpaths/subj02_scanpaths.json")
    official = load(data / "COCOSearch18/human_scanpaths/subj02_scanpaths.json")
    assert ours.pop("100000394517.jpg")["target_object"] == "cup"
    assert len(ours) == 11
    for image, record in ours.items():
        for field in ("X", "Y", "T", "target_bbox", "target_found", "max_fixations"):
            assert record[field] == pytest.approx(official[image][field])


@pytest.fixture
def import_table(search_folder, tmp_path, cli):
    def run(fixations=FIXATIONS, trials=TRIALS, *options):
        (tmp_path / "fixations.csv").write_text(fixations)
        (tmp_path / "trials.csv").write_text(trials)
        return cli(
            *("import", "table", tmp_path / "fixations.csv", "--trials", tmp_path / "trials.csv"),
            *("--scenes", search_folder / "images", "--out", tmp_path / "Lab", *options),
        )

    return run


def test_a_labs_table_is_ordered_merged_and_cropped(import_table, tmp_path):
    done = import_table(FIXATIONS, TRIALS, "--coordinates", "pixels", "--boxes", "pixels")
    assert "set aside 1 target-absent trial" in done.stderr
    assert "1 fixation lies on or beyond" in done.stderr
    with pytest.warns(sb.SightbenchWarning):
        data = read_folder(tmp_path / "Lab")
    (ann,), (other,) = data.people["room0.png"], data.people["room1.png"]
    assert ann.fixations.tolist() == [[11, 10], [110.5, 14]]
    assert (ann.durations, ann.found) == ((150, 200), True)
    assert (other.subject, other.fixations.tolist(), other.found) == ("B/7", [[-4, 200]], False)
    assert (data.target(data.trials["room0.png"]) == 255).all()


@pytest.mark.parametrize(
    ("fixations", "trials", "message"),
    [
        (FIXATIONS + "ann,hall.png,1,5,5,1\n", TRIALS, "line 8: Unknown image 'hall.png'"),
        (FIXATIONS + "ann,room0.png,1,5,5,1\n", TRIALS, "line 8: index 1 is repeated"),
        (FIXATIONS + "ann,room1.png,1,NaN,5,1\n", TRIALS, "line 8: x is 'NaN'"),
        (FIXATIONS + "Ann,room1.png,1,5,5,1\n", TRIALS, "line 8: the subjects 'Ann' and 'ann'"),
        (FIXATIONS + "#N/A,room1.png,1,5,5,1\n", TRIALS, "line 8: the subject '#N/A' looks"),
        ("trial,image,x,y\n1,room0,64,48\n,room0,9,9\n", TRIALS, "line 3: trial is empty"),
        ("image,x,y\nroom0.png,0.5,0.25\n", TRIALS, "percent, fractions or degrees"),
        (FIXATIONS, TRIALS + "room3.png,5,5,,4,\n", "line 5: the box is incomplete"),
        (FIXATIONS, TRIALS + "hall.png,5,5,4,4,\n", "image_height and image_width"),
    ],
)
def test_a_bad_table_is_named_and_nothing_is_written(
    import_table, tmp_path, fixations, trials, message
):
    done = import_table(fixations, trials)
    assert done.returncode == 2
    assert message in done.stderr
    assert not (tmp_path / "Lab").exists()


def test_fractions_are_scaled_by_the_scene(import_table, tmp_path):
    import_table(
        "image,x,y\nroom0.png,0.5,0.25\n", TRIALS, "--coordinates=fractions", "--boxes=pixels"
    )
    assert read_folder(tmp_path / "Lab").people["room0.png"][0].fixations.tolist() == [[64, 24]]


def test_mcs_tables_leave_their_displays_for_one_frame(tmp_path, cli):
    common = "searcharray,TRIAL_INDEX,CURRENT_FIX_INDEX,CURRENT_FIX_X,CURRENT_FIX_Y"
    tables = {
        "train.csv": f"{common},subjectnum,catcue,condition,im_h,im_w\n"
        "a.jpg,1,1,640,400,3,clock,present,400,600\na.jpg,1,2,400,240,3,clock,present,400,600\n"
        "b.jpg,2,1,640,400,3,clock,absent,400,600\n",
        "test.csv": f"{common},RECORDING_SESSION_LABEL,target_present\n"
        "a.jpg,1,1,840,525,s10c,1\na.jpg,1,2,210,105,s10c,1\na.jpg,9,1,840,525,s10c,1\n",
        "trials.csv": "image,category,top,left,height,width,image_height,image_width\n"
        "a.jpg,clock,20,30,40,60,400,600\na.jpg,microwave,200,300,40,60,400,600\n",
    }
    for name, text in tables.items():
        (tmp_path / name).write_text(text)
    done = cli(
        *("import", "mcs", tmp_path / "train.csv", tmp_path / "test.csv"),
        *("--trials", tmp_path / "trials.csv", "--out", tmp_path / "MCS"),
    )
    assert "set aside 1 target-absent trial" in done.stderr
    assert "kept the first showing of each image, and set aside 1." in done.stderr
    data = read_folder(tmp_path / "MCS")
    assert (data.key, list(data.trials)) == ("mcs", ["ca.jpg", "ma.jpg"])
    assert data.trials["ca.jpg"].box == (25, 28, 76, 84)
    assert [path.subject for path in data.people["ca.jpg"]] == ["03", "10"]
    for path in data.people["ca.jpg"]:
        assert path.fixations == pytest.approx(np.array([[282, 254], [56.4, 50.8]]))
        assert path.found


@pytest.mark.parametrize(
    ("conditions", "kept"), [(("easy", "hard"), 2), ((0, 1), 2), (("present", "Absent"), 1)]
)
def test_a_labs_own_conditions_set_no_trial_aside(tmp_path, conditions, kept):
    rows = [f"{n}.png,{condition},5,5,9,9,60,80" for n, condition in enumerate(conditions)]
    header = "image,condition,top,left,height,width,image_height,image_width"
    (tmp_path / "trials.csv").write_text("\n".join([header, *rows]))
    assert len(read_trial_list(tmp_path / "trials.csv", None, None)[0]) == kept
