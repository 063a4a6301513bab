"""The classic displays: their design, the answers of each kind of model, and pattern_r."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import sightbench as sb
from sightbench.loaders.search.burden import cells, layout, make_burden
from sightbench.loaders.search.data import target_quadrant
from sightbench.metrics.search.pattern import pattern_scores
from sightbench.tracks.search.track import TRACK
from sightbench.views import figures_of, galleries_of

DATA = make_burden()
PEOPLE = [cell.human for cell in cells().values()]


def from_table(tmp_path, answers):
    path = tmp_path / "answers.csv"
    pd.DataFrame(answers.items(), columns=["image", "quadrant"]).to_csv(path, index=False)
    return sb.score(path, "search", "burden2025")


def test_peoples_accuracy_is_the_published(reference):
    published = pd.read_csv(reference / "search/displays/cells.csv")
    own = sorted((*cell.distractors, cell.human) for cell in cells().values())
    theirs = published[["bin_low", "bin_high", "mean"]].sort_values(["bin_low", "bin_high", "mean"])
    assert np.array(own) == pytest.approx(theirs.to_numpy(), abs=1e-4)


def test_every_cell_has_five_targets_in_each_quadrant_away_from_the_midlines():
    counts = Counter((item.cell, target_quadrant(item)) for item in DATA.trials.values())
    assert (len(counts), set(counts.values())) == (54 * 4, {5})
    for item in DATA.trials.values():
        fewest, most = cells()[item.cell].distractors
        _, x, y, _ = next(layout(item.cell, int(item.id[-6:-4])))
        assert fewest < item.set_size <= most + 1
        assert min(abs(x - 200), abs(y - 200)) >= 30


@pytest.mark.parametrize(
    ("cell", "kinds"),
    [("digit_popout_65-99", 1), ("digit_conjunction_65-99", 3), ("disc_small_45-49", 1)],
)
def test_the_target_is_unique_and_items_keep_apart(cell, kinds):
    target, *others = items = list(layout(cell, 7))
    looks = {item.look for item in others}
    assert (len(looks), target.look in looks) == (kinds, False)
    assert len(items) == DATA.trials[f"{cell}_07.png"].set_size
    for a, b in combinations(items, 2):
        assert max(abs(a.x - b.x), abs(a.y - b.y)) >= 0.55 * (a.look.size + b.look.size)


class LargestBlob:
    def name_quadrant(self, image, target):
        if target != "the largest circle":
            return None
        ink = 255 - image.min(axis=2)
        labels, count = ndimage.label(ink > 128)
        largest = 1 + ndimage.sum(ink, labels, range(1, count + 1)).argmax()
        y, x = ndimage.center_of_mass(labels == largest)
        return 1 + (x > 200) + 2 * (y > 200)


def test_a_model_that_names_quadrants_sees_the_target_where_it_is_scored():
    model = LargestBlob()
    assert TRACK.configs_for(model) == ["burden2025"]
    result = sb.score(sb.run(model, "search", "burden2025", images=54))
    accuracy = result.tables["cells"].groupby("condition")["model"].mean()
    assert accuracy.tolist() == [0, 0, 0, 1, 1, 1]
    assert (result.coverage.invalid, result.scores["pattern_r"].low) == (18, None)
    assert "54 of 1,080" in result.unranked
    with pytest.raises(sb.SightbenchError, match="--config burden2025"):
        sb.run(model, "search", "arrays")
    model.name_quadrant = lambda image, target: 0
    with pytest.raises(sb.SightbenchError, match="1 top left"):
        sb.run(model, "search", "burden2025", images=1)
    model.name_quadrants = lambda images, targets: None
    with pytest.raises(sb.SightbenchError, match="gave 0 answers for 1 displays"):
        sb.run(model, "search", "burden2025", images=1)


@pytest.mark.parametrize(("answer", "accuracy"), [(target_quadrant, 1), (lambda item: 2, 0.25)])
def test_a_perfect_or_constant_answer_has_no_pattern(tmp_path, answer, accuracy):
    result = from_table(tmp_path, {name: answer(item) for name, item in DATA.trials.items()})
    assert (result.scores["pattern_r"].value, result.scores["accuracy"].value) == (0, accuracy)
    assert (result.unranked, result.board.ranked_by) == (None, "pattern_r")
    reported = {row.name: row.scores for row in TRACK.reported(result.manifest, result.board)}
    published = {"gpt-4o": 0.92, "claude-sonnet": 0.63, "Qwen7B": -0.23}
    assert {m: reported[m]["pattern_r"] for m in published} == pytest.approx(published, abs=0.006)
    assert len(reported) == 8


def test_quadrants_counted_from_zero_are_refused(tmp_path):
    with pytest.raises(sb.SightbenchError, match="quadrant is '0'"):
        from_table(tmp_path, {name: target_quadrant(i) - 1 for name, i in DATA.trials.items()})


def test_a_search_answers_with_a_hit_in_three_saccades_or_its_last_fixation(tmp_path):
    rows = []
    for number, misses in enumerate((2, 3, 3)):
        item = DATA.trials[f"disc_large_01-04_0{number}.png"]
        x, y = item.box[1] + 5, item.box[0] + 5
        elsewhere = (400 - x, y) if number < 2 else (199 + 2 * (x > 200), 199 + 2 * (y > 200))
        rows += [(item.id, *point) for point in [(200, 200), *[elsewhere] * misses, (x, y)]]
    pd.DataFrame(rows, columns=["image", "x", "y"]).to_csv(tmp_path / "paths.csv", index=False)
    result = sb.score(tmp_path / "paths.csv", "search", "burden2025", coordinates="pixels")
    assert result.items["value"].tolist() == [1, 0, 1]


@pytest.mark.parametrize("declared", [{"frame": (2, 2)}, {"receptive_size": (200, 200)}])
def test_a_coarse_frame_or_a_wide_window_does_not_give_the_quadrant_away(declared):
    class Corners:
        def start(self, trial):
            self.far = trial.frame[0] - 1

        def priority(self, fixations):
            return np.ones((2, 2))

        def next_fixation(self, fixations, rng):
            return [(0, 0), (self.far, 0), (0, self.far)][len(fixations) - 1]

    submission = sb.run(type("Corners", (Corners,), declared)(), "search", "burden2025", quick=True)
    assert sb.score(submission).scores["accuracy"].value < 0.35


ANSWERS = pd.DataFrame({"image": [*DATA.trials][:20]})
TRUTH = [target_quadrant(DATA.trials[image]) for image in ANSWERS["image"]]


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (ANSWERS.assign(quadrant=TRUTH, pred=2), {"quadrant": "pred"}),
        (ANSWERS.assign(quadrant=2, x=100, y=100), {"quadrant": "quadrant"}),
        (ANSWERS.assign(Answer="Top-right").rename(columns={"image": "id"}), None),
        (ANSWERS.assign(image=lambda t: "kit/" + t["image"].str[:-4], quadrant=2), None),
    ],
)
def test_tables_of_answers_are_read_as_people_save_them(table, column):
    result = sb.score(table, "search", "burden2025", column=column, given_box=True)
    assert result.items["value"].tolist() == [quadrant == 2 for quadrant in TRUTH]
    assert result.board.variant == "given the box"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (ANSWERS.assign(quadrant=TRUTH, pred=2), {}, "both 'quadrant' and 'pred'"),
        (ANSWERS.assign(quadrant=2, x=100, y=100), {}, "both quadrants and fixations"),
        (ANSWERS.assign(quadrant="north"), {}, "quadrant is 'north'. Give 1 top left"),
        (ANSWERS.assign(said=2), {}, "--column quadrant=HEADING"),
        (ANSWERS.assign(quadrant=2), {"frame": "10x10"}, "frame is for fixations"),
    ],
)
def test_a_doubtful_table_of_answers_is_refused(table, options, message):
    with pytest.raises(sb.SightbenchError, match=message):
        sb.score(table, "search", "burden2025", **options)


def test_the_interval_of_accuracy_stays_within_one():
    assert pattern_scores([[1] * 19 + [0]], PEOPLE[:1])["accuracy"].high == 1


def test_pattern_r_is_pearsons_and_its_interval_has_the_right_width():
    rng = np.random.default_rng(0)
    samples = rng.random((300, 54, 20)) < np.array(PEOPLE)[:, None]
    values = [np.corrcoef(sample.mean(axis=1), PEOPLE)[0, 1] for sample in samples]
    score = pattern_scores(samples[0], PEOPLE)["pattern_r"]
    assert score.value == pytest.approx(values[0])
    assert score.low < score.value < score.high
    assert score.high - score.low == pytest.approx(3.92 * np.std(values), rel=0.35)
    assert np.mean(values) == pytest.approx(0.92, abs=0.01)


@pytest.mark.parametrize("share_of_people", [0, 0.3, 0.7])
def test_the_interval_of_pattern_r_covers_the_truth_for_models_near_chance_too(share_of_people):
    rng = np.random.default_rng(0)
    truth = 0.25 + share_of_people * (np.array(PEOPLE) - 0.25)
    accuracies = rng.binomial(20, truth, (2000, 54)) / 20
    expected = np.mean([np.corrcoef(each, PEOPLE)[0, 1] for each in accuracies])
    samples = rng.random((100, 54, 20)) < truth[:, None]
    scores = [pattern_scores(sample, PEOPLE)["pattern_r"] for sample in samples]
    assert np.mean([score.low <= expected <= score.high for score in scores]) >= 0.91


def test_a_model_with_one_accuracy_in_every_cell_scores_zero():
    right = pattern_scores(np.ones((54, 20)), PEOPLE)["pattern_r"]
    one_quadrant = pattern_scores(np.tile([1, 0, 0, 0], (54, 5)), PEOPLE)["pattern_r"]
    assert (right.value, right.low, right.high) == (0, None, None) and not right.draws.any()
    assert one_quadrant.value == 0
    assert one_quadrant.high == pytest.approx(1.96 / np.sqrt(54), rel=0.15)


def test_a_searcher_gets_a_result_figures_and_a_gallery():
    submission = sb.run("random_items", "search", "burden2025", images=12)
    result = sb.score(submission)
    assert submission.tables["scanpaths"]["x"].map(len).max() == 4
    titles = [axes.get_title() for axes in figures_of("search")["set_size"]([result], None).axes]
    assert "disc 50% larger" in titles
    (gallery,) = (each for each in galleries_of("search", [], {}) if each.title == "burden2025")
    item_view = gallery.view(gallery.example("disc_large_01-04", []), [])
    assert item_view.answers[0].text == "98% right"
