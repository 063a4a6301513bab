import io
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import pearsonr

import sightbench as sb
from sightbench.board import Leaderboard
from sightbench.board.store import Store
from sightbench.loaders.cvr import quadrilaterals as shapes
from sightbench.views import galleries_of, starter_kits
from sightbench.views.gallery import ShownEntry

SOURCE = shapes.Quadrilaterals("quadrilaterals", "test", 4400, 0, 128)
AUTHORS_NAMES = {
    "isoTrapezoid": "isosceles_trapezoid",
    "losange": "rhombus",
    "rightKite": "right_kite",
    "rustedHinge": "rusted_hinge",
    "random": "irregular",
}


def scored(choices):
    return sb.score(pd.DataFrame({"id": SOURCE.ids(), "choice": choices}), first_choice=0)


@pytest.fixture(scope="module")
def by_ink():
    return sb.run("ink_overlap", "cvr", "quadrilaterals", quick=True)


def test_the_shapes_and_people_s_accuracy_are_the_authors(reference):
    folder = reference / "cvr" / "quadrilaterals"
    corners = pd.read_csv(folder / "vertices.csv", index_col=0).rename(AUTHORS_NAMES)
    for shape, row in corners.iterrows():
        assert np.allclose([0, *shapes.CORNERS[shape]], row.to_numpy(float).view(complex))
    trials = pd.read_csv(folder / "trials.csv").replace(AUTHORS_NAMES)
    accuracy = trials.groupby(["reference", "intruder"])["correct"].mean()
    assert np.allclose(accuracy[list(shapes.PAIRS)], shapes.PEOPLES_ACCURACY)


@pytest.mark.parametrize("shape", shapes.CORNERS)
def test_a_panel_has_the_area_and_the_centroid_of_its_polygon(shape):
    corners = np.array([0, *shapes.CORNERS[shape]])
    corners -= corners.mean()
    following = np.roll(corners, -1)
    crosses = (corners.conj() * following).imag
    centroid = ((corners + following) * crosses).sum() / (3 * crosses.sum())
    for pose, degrees, scale in ((0, -25, 0.85 + 0.3 / 9), (19, 25, 0.95)):
        ink = 1 - shapes.panel(shape, pose)[..., 0] / 255
        assert ink.sum() == pytest.approx(crosses.sum() / 2 * (36 * scale) ** 2, rel=0.003)
        rows, columns = np.indices(ink.shape) - 63.5
        wanted = centroid * 36 * scale * np.exp(1j * np.radians(degrees))
        assert abs((ink * (columns - 1j * rows)).sum() / ink.sum() - wanted) < 0.05


def test_a_problem_has_four_poses_and_the_intruder_at_its_label():
    rows = sb.load_dataset("cvr", "quadrilaterals", "test", test_size=220)
    known = {
        shapes.panel(shape, pose).tobytes(): (shape, pose)
        for shape in shapes.CORNERS
        for pose in range(shapes.POSES)
    }
    assert len(known) == 220
    for row in rows:
        drawn, poses = zip(*(known[np.array(p).tobytes()] for p in row["panels"]), strict=True)
        intruder, reference = row["pair"].split(" among ")
        assert drawn == tuple(intruder if at == row["label"] else reference for at in range(4))
        assert len(set(poses)) == 4
    assert set(Counter(rows["pair"]).values()) == {2}
    assert np.mean(rows["human_accuracy"]) == pytest.approx(0.890, abs=5e-4)


def test_neither_a_perfect_solver_nor_a_fixed_answer_has_a_pattern():
    for choices, accuracy in ((SOURCE.labels(), 1), (2, 0.25)):
        result = scored(choices)
        assert (result.scores["pattern_r"].value, result.scores["accuracy"].value) == (0, accuracy)
    assert result.human["pattern_r"].value == pytest.approx(0.99, abs=0.005)
    assert result.board.ranked_by == "pattern_r"


def test_pattern_r_is_pearson_s_over_the_pairs():
    is_right = np.random.default_rng(0).random((40, 110)) < shapes.PEOPLES_ACCURACY**2
    result = scored((SOURCE.labels() + ~is_right.ravel()) % 4)
    wanted = pearsonr(is_right.mean(axis=0), shapes.PEOPLES_ACCURACY).statistic
    score = result.scores["pattern_r"]
    assert score.low < score.value == pytest.approx(wanted) and result.unranked is None


def test_a_model_that_learns_is_not_fitted():
    class Learner:
        def fit(self, train, validation):
            raise AssertionError

        def choose(self, panels, task):
            return np.zeros((len(panels), 4))

    submission = sb.run(Learner(), "cvr", "quadrilaterals", test_size=110)
    assert submission.manifest.protocol["training"] == "none"


@pytest.mark.parametrize("given", [{"split": "train"}, {"image_size": 64}])
def test_what_it_lacks_is_refused(given):
    with pytest.raises(sb.SightbenchError, match=r"split|--image-size"):
        sb.load_dataset("cvr", "quadrilaterals", **{"split": "test"} | given)


def test_moments_without_noise_solve_it():
    result = sb.score(
        sb.run(sb.load_model("moments", noise=0), "cvr", "quadrilaterals", quick=True)
    )
    assert result.scores["accuracy"].value > 0.99


def test_the_figure_has_people_s_errors_and_the_model_s(by_ink):
    result = sb.score(by_ink)
    people, model = (axes.images[0].get_array() for axes in sb.plot(result, "pairs").axes[:2])
    assert np.allclose(people.compressed(), 1 - shapes.PEOPLES_ACCURACY, atol=1e-6)
    assert model.mean() == pytest.approx(1 - result.scores["accuracy"].value)


def test_a_figure_of_both_boards_draws_the_one_that_it_is_for(by_ink):
    both = [sb.score(by_ink), sb.score("scl", "cvr", "few_shot")]
    assert sb.plot(both, "pairs").axes[1].get_title().startswith(by_ink.manifest.model.name)
    labels = [text.get_text() for text in sb.plot(both, "relations").legends[0].texts]
    assert labels[0] == "scl" and labels[1].endswith("(trivial)")


def test_explore_lists_a_pair_s_mistakes(by_ink):
    entry, pair = ShownEntry(sb.score(by_ink), lambda: by_ink), "kite among hinge"
    (gallery,) = (each for each in galleries_of("cvr", [], {}) if each.answered_by(entry, "all"))
    outcomes = gallery.outcomes(entry, pair)
    right = np.mean([not each.wrong for each in outcomes.values()])
    item = next(iter(outcomes))
    assert len(outcomes) == 8 and gallery.group_of(item) == pair
    assert gallery.view(item, [entry]).answers[1].detail == f"{right:.1%} on the pair"


def test_an_entry_is_read_back_from_a_store(by_ink, tmp_path):
    Leaderboard(Store(tmp_path)).submit(by_ink)
    (entry,) = Store(tmp_path).contents().entries
    assert entry.result.board.ranked_by == "pattern_r"


def test_the_starter_kit_shows_the_problems_of_the_dataset():
    files = starter_kits("cvr")["quadrilaterals"]("quadrilaterals")
    (_, readme), (name, picture) = next(files), next(files)
    assert b"train.csv" not in readme and name == "test/quadrilaterals/00000.png"
    panels = [np.array(Image.open(io.BytesIO(png))) for png in SOURCE.shuffled(0)[0]]
    assert np.array_equal(Image.open(io.BytesIO(picture)), np.hstack(panels))
