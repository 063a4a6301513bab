import csv
import hashlib
import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr import audit, png, registry
from sightbench.loaders.cvr.cues import cue_scores
from sightbench.loaders.cvr.problems import make_problem, odd_positions, panel_order


def opened(file):
    image = Image.open(io.BytesIO(file))
    assert image.mode == "RGB"
    return np.asarray(image)


def saved(image, **options):
    image.save(file := io.BytesIO(), "PNG", **options)
    return file.getvalue()


def test_the_names_are_the_originals(reference):
    with (reference / "cvr" / "reference-stats.csv").open() as file:
        names = {int(row["task_idx"]): row["task_name"] for row in csv.DictReader(file)}
    assert dict(enumerate(registry.TASK_NAMES)) == names


def test_tasks_are_found_by_name_or_number():
    assert registry.get_task(7) is registry.get_task("7") is registry.get_task("task_inside")
    for wrong, advice in ((103, "0 to 102"), (-1, "0 to 102"), ("task_shap", "'task_shape'")):
        with pytest.raises(SightbenchError, match=advice):
            registry.get_task(wrong)


def test_a_user_registers_a_task_under_a_free_name(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    mine = registry.register_task(replace(registry.get_task(0), name="mine", index=None))
    assert make_problem("mine", "test", 0).task is mine
    with pytest.raises(SightbenchError, match="taken"):
        registry.register_task(registry.get_task(0))


def test_the_problems_are_those_of_this_version():
    """If this fails, published problems have changed: raise the task's revision or the version."""
    digest = hashlib.sha256()
    for task in range(103):
        for split in ("train", "test_gen"):
            digest.update(make_problem(task, split, 3, seed=5).render().tobytes())
    assert digest.hexdigest()[:16] == "538c92afb97dec47"


def test_threads_do_not_disturb_each_other():
    def make(index):
        return make_problem(index % 11, "train", index).strip_png()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(make, range(60))) == list(map(make, range(60)))


@pytest.mark.parametrize("size", [64, 128, 131, 256, 1024])
def test_pillow_reads_the_panels_and_the_strip(size):
    problem = make_problem("task_count", "test_gen", size)
    pixels, files = problem.render(size), problem.panel_pngs(size)
    assert np.array_equal([opened(file) for file in files], pixels)
    assert np.array_equal(png.decode_panels(files), pixels)
    framed = np.pad(pixels, ((0, 0), (4, 4), (4, 4), (0, 0)))
    assert np.array_equal(opened(problem.strip_png(size)), np.hstack(list(framed)))


@pytest.mark.parametrize("wrong", [{"split": "tset"}, {"index": -1}, {"seed": 0.5}])
def test_bad_arguments_are_refused(wrong):
    with pytest.raises(SightbenchError):
        make_problem(**{"task": 0, "split": "test", "index": 0, **wrong})


def test_too_small_a_size_is_refused():
    with pytest.raises(SightbenchError, match="48 to 2048"):
        make_problem(0, "test", 0).render(32)


def test_any_canvas_survives_both_decoders(monkeypatch):
    monkeypatch.setattr(png, "_decode_any", None)
    rng = np.random.default_rng(0)
    for width in (1, 2, 86, 87, 88, 173, 400):
        for density in (0, 0.02, 1):
            palette = rng.choice(np.array([0, 7, 255, *range(100, 200)], np.uint8), (256, 3))
            palette[:3] = [[255] * 3, [9] * 3, [255, 255, 0]]
            canvas = (
                rng.integers(256, size=(1, 90, width)) * (rng.random(width) < density)
            ).astype("u1")
            canvas[0, :2] = [[1], [2]]
            file = png.encode_pixels(palette[canvas[0]])
            assert np.array_equal(opened(file), palette[canvas[0]])
            assert np.array_equal(png.decode_panels([file]), palette[canvas])


def test_a_picture_always_has_the_same_bytes():
    """A folder's ids are a digest of its files, so a change here needs a line in the changelog."""
    diagonal = np.dstack([255 - 255 * np.eye(128, dtype=np.uint8)] * 3)
    assert hashlib.sha256(png.encode_pixels(diagonal)).hexdigest()[:16] == "97dcd1d873c41514"


def test_foreign_files_are_decoded_and_damaged_ones_refused():
    problem = make_problem(3, "test", 0)
    own, pixels = problem.panel_pngs()[0], problem.render()[0]
    image = Image.fromarray(pixels)
    clear = Image.fromarray(np.dstack([pixels, 255 * (pixels.min(axis=2) < 255)]).astype("u1"))
    files = [
        saved(image.quantize()),
        own,
        saved(image),
        saved(image, compress_level=0),
        saved(clear),
    ]
    assert (png.decode_panels(files) == pixels).all()
    for damaged in (own[:200], b"", b"not an image", saved(image.resize((64, 64)))):
        with pytest.raises(SightbenchError, match="Panel 1"):
            png.decode_panels([own, damaged])


def test_answers_are_balanced_stable_and_agree_with_the_panel_order():
    positions = odd_positions("task_shape", "test", 0, 1000)
    assert np.bincount(positions).tolist() == [250] * 4
    assert np.array_equal(odd_positions("task_shape", "test", 0, 33), positions[:33])
    assert len(odd_positions("task_shape", "test", 0, 0)) == 0
    orders = [panel_order("task_shape", "test", 0, index) for index in range(1000)]
    assert [order.index(3) for order in orders] == positions.tolist()
    assert len(Counter(orders)) == 24
    assert min(Counter(orders).values()) > 20
    for other in (("task_pos", "test", 0), ("task_shape", "train", 0), ("task_shape", "test", 1)):
        assert np.mean(odd_positions(*other, 1000) == positions) < 0.3


def test_cues_match_numpy_and_scipy():
    def measures(pixels):
        ink = pixels.min(axis=2) < 255
        centroid, colour = np.argwhere(ink).mean(axis=0) / 128, pixels[ink].mean(axis=0) / 255
        return [ink.mean()], centroid, colour, [ndimage.label(ink, np.ones((3, 3)))[1]]

    batch = np.stack([make_problem(task, "test_gen", 0).render() for task in range(11)])
    for panels, scores in zip(batch, cue_scores(batch), strict=True):
        for cue, values in enumerate(map(np.array, zip(*map(measures, panels), strict=True))):
            expected = np.linalg.norm(values - (values.sum(axis=0) - values) / 3, axis=1)
            assert scores[cue] == pytest.approx(expected, abs=1e-9)
    assert not cue_scores(np.full((1, 4, 8, 8, 3), 255, np.uint8)).any()


def test_the_audit_finds_a_shortcut_unless_it_is_exempt():
    task = registry.get_task("task_size")
    accuracies = audit.cue_accuracies(task, "test", 50)
    assert (accuracies["ink"], accuracies["colour"]) == (1, 0.25)
    assert audit.shortcuts(task, accuracies) == []
    assert audit.shortcuts(replace(task, exempt={}), accuracies) == ["ink"]
