import csv
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

import sightbench as sb
from sightbench.loaders.cvr.human import HUMAN_ACCURACY
from sightbench.loaders.cvr.problems import make_problem
from sightbench.loaders.cvr.registry import TASK_NAMES

SMALL = ["--train_size", 3, "--val_size", 2, "--test_size", 120, "--test_gen_size", 1]


def pixels(row):
    return np.stack(row["panels"])


def tree(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_label_points_at_the_odd_panel():
    data = sb.load_dataset("cvr", "task_size", split="val", val_size=20)
    assert data.column_names == ["id", "task", "index", "panels", "label"]
    for row in data:
        drawn = make_problem("task_size", "validation", row["index"]).render()
        assert [(panel.mode, panel.size) for panel in row["panels"]] == [("RGB", (128, 128))] * 4
        assert (pixels(row)[row["label"]] == drawn[3]).all()
    assert np.bincount(data["label"]).tolist() == [5] * 4


def test_size_workers_and_streaming_change_nothing():
    large = sb.load_dataset("cvr", 6, split="train", train_size=260, seed=3, workers=2)
    small = sb.load_dataset("cvr", "task_count", split="train", train_size=255, seed=3, workers=1)
    stream = sb.load_dataset("cvr", "6", split="train", seed=3, streaming=True)
    for one, two, three in zip(large, small, stream, strict=False):
        assert (
            (one["id"], one["label"]) == (two["id"], two["label"]) == (three["id"], three["label"])
        )
        assert (pixels(one) == pixels(two)).all() and (pixels(one) == pixels(three)).all()
    assert one["index"] == 254


@pytest.mark.parametrize(("part", "rows"), [(":3", [0, 1, 2]), ("-10%:", [18, 19]), ("4:5", [4])])
def test_a_split_can_be_sliced(part, rows):
    assert list(sb.load_dataset("cvr", 2, split=f"val[{part}]", val_size=20)["index"]) == rows


def test_small_panels_are_shrunk_with_a_warning(cli, tmp_path):
    done = cli("generate", "--data_dir", tmp_path, *SMALL, "--image_size", 64, "--workers", 1)
    assert (done.returncode, done.stderr.count("gaps between them may close")) == (0, 1)
    small = pixels(sb.load_dataset("cvr", 0, "val", data_dir=tmp_path)[0])
    full = pixels(sb.load_dataset("cvr", 0, "val", val_size=2)[0])
    assert np.abs(small - full.reshape(4, 64, 2, 64, 2, 3).mean(axis=(2, 4))).max() <= 1


def test_a_stream_can_be_sent_to_another_process():
    stream = sb.load_dataset("cvr", "elementary", split="test", streaming=True)
    sent = pickle.loads(pickle.dumps(stream))
    assert (pixels(next(iter(sent))) == pixels(next(iter(stream)))).all()


def test_groups_and_dictionaries():
    sizes = {"train_size": 1, "val_size": 1, "test_size": 2, "test_gen_size": 1, "workers": 1}
    splits = sb.load_dataset("cvr", "elementary", **sizes)
    assert list(splits) == ["train", "validation", "test", "test_gen"]
    assert list(splits["test"]["task"]) == [name for name in TASK_NAMES[:9] for _ in range(2)]
    stream = sb.load_dataset("cvr", "all", split="test", test_size=1, streaming=True)
    assert [row["task"] for row in stream] == list(TASK_NAMES)


def test_only_the_split_asked_for_is_built_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path))
    stamps = []
    for _ in range(2):
        sb.load_dataset("cvr", 0, split="test", test_size=2)
        stamps.append([path.stat().st_mtime_ns for path in tmp_path.rglob("*.arrow")])
    assert stamps[0] == stamps[1] and len(stamps[0]) == 1


def test_human_accuracy_is_as_published(reference):
    with (reference / "cvr" / "human-accuracy.csv").open() as file:
        published = {row["task_name"]: float(row["mean_accuracy"]) for row in csv.DictReader(file)}
    assert {task: human.accuracy for task, human in HUMAN_ACCURACY.items()} == published
    assert round(np.mean(list(published.values())), 3) == 0.787


def test_generate_writes_the_originals_layout_and_reads_back(cli, tmp_path):
    assert cli("generate", "--data_dir", tmp_path, "--task_idx", 7, *SMALL).returncode == 0
    counts = {p.name: len(list(p.iterdir())) for p in (tmp_path / "task_inside").glob("*/")}
    assert counts == {"train": 3, "val": 2, "test": 120, "test_gen": 1}
    strip = np.asarray(Image.open(tmp_path / "task_inside" / "val" / "00001.png"))
    assert strip.shape == (136, 544, 3)
    assert (strip[4:132, 412:540] == make_problem(7, "validation", 1).render()[3]).all()
    stored = sb.load_dataset("cvr", 7, split="train", data_dir=tmp_path)
    generated = sb.load_dataset("cvr", 7, split="train", train_size=3)
    assert all((pixels(a) == pixels(b)).all() for a, b in zip(stored, generated, strict=True))


def test_shards_resuming_and_export_give_the_same_files(cli, python, tmp_path):
    def generate(name, *more):
        done = cli("generate", "--data_dir", tmp_path / name, *SMALL, "--workers", 1, *more)
        assert done.returncode == 0, done.stderr
        return done.stdout

    # In a process of its own, without torch, the workers are forked as they are for most users.
    main = "import sys; from sightbench.cli import main; main(sys.argv[1:])"
    python(main, "generate", "--data_dir", tmp_path / "whole", *SMALL, "--workers", 2)
    generate("parts", "--shard", "1/2")
    assert 1 < len(tree(tmp_path / "parts")) < len(tree(tmp_path / "whole"))
    generate("parts", "--shard", "2/2")
    assert tree(tmp_path / "parts") == tree(tmp_path / "whole")
    (tmp_path / "parts/task_shape/test/00003.png").unlink()
    (tmp_path / "parts/task_shape/test/00004.png").write_bytes(b"")
    assert "Wrote 2 problems" in generate("parts")
    cli("export", "cvr", "--config", 0, "--format", "original", "--out", tmp_path / "out", *SMALL)
    assert tree(tmp_path / "parts") == tree(tmp_path / "out") == tree(tmp_path / "whole")


def test_generate_does_not_mix_datasets(cli, tmp_path):
    cli("generate", "--data_dir", tmp_path, *SMALL, "--image_size", 160, "--workers", 1)
    assert sb.load_dataset("cvr", 0, "val", data_dir=tmp_path)[0]["panels"][0].size == (160, 160)
    before = tree(tmp_path)
    done = cli("generate", "--data_dir", tmp_path, *SMALL)
    assert done.returncode == 2 and "image_size 160, not 128" in done.stderr
    assert tree(tmp_path) == before


@pytest.fixture
def original(reference, tmp_path):
    source = reference / "cvr" / "original-layout"
    for path in source.rglob("*.png"):
        copy = tmp_path / "cvr" / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return tmp_path / "cvr"


def test_the_originals_folders_are_shuffled_reproducibly(original):
    data = sb.load_dataset("cvr", "all", split="val", data_dir=original, workers=1)
    assert set(data["task"]) == {"task_shape", "task_inside", "task_pos_shape_1"}
    for row in data:
        strip = np.asarray(Image.open(original / row["task"] / "val" / f"{row['index']:05d}.png"))
        assert (pixels(row)[row["label"]] == strip[4:132, 412:540]).all()
    again = sb.load_dataset("cvr", "all", split="val", data_dir=original, streaming=True)
    assert [row["label"] for row in again] == list(data["label"]) != [3] * 9


def test_the_originals_folders_have_boards_of_their_own(original, tmp_path):
    settings = {"samples": 3, "test_size": 3, "workers": 1}
    submission = sb.run("cues", "cvr", "task_shape", data_dir=original, **settings)
    ours = sb.score(sb.run("cues", "cvr", "task_shape", test_gen_size=3, **settings))
    assert sb.score(submission).board.family != ours.board.family
    submission.save(tmp_path / "a.sub")
    with pytest.raises(sb.SightbenchError, match="--data-dir"):
        sb.score(tmp_path / "a.sub")


@pytest.mark.parametrize("damage", ["cut off", "100 × 40", "missing"])
def test_a_bad_picture_is_named(original, damage):
    path = original / "task_shape" / "test" / "00001.png"
    if damage == "cut off":
        path.write_bytes(path.read_bytes()[:900])
    elif damage == "missing":
        path.unlink()
    else:
        Image.new("RGB", (100, 40)).save(path)
    with pytest.raises(sb.SightbenchError, match=rf"task_shape/test/00001\.png is {damage}"):
        sb.load_dataset("cvr", "task_shape", split="test", data_dir=original)


def test_generate_leaves_the_originals_files_alone(cli, original):
    done = cli("generate", "--data_dir", original, *SMALL)
    assert done.returncode == 2 and "another generator" in done.stderr
