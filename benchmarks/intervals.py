"""How often each ranked score's 95% interval holds the truth, in simulated repeats of a board.

A repeat draws new items, and new observers where a result knows them. The truth is the mean score
over the repeats. Each score is tried with weak and strong models, and the lowest coverage is shown.
Exits with 1 if an interval that is given covers less than 92% of the time.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from scipy.special import expit, logit

from sightbench.core import stats
from sightbench.core.stats import Score
from sightbench.loaders.brightness.configs import GAME, MASKING, items_of
from sightbench.loaders.cvr.quadrilaterals import PEOPLES_ACCURACY
from sightbench.loaders.search.datasets import open_data
from sightbench.metrics import brightness
from sightbench.metrics.cvr import REGIMES, LearningCurve, learning_curve
from sightbench.metrics.search.pattern import pattern_scores

TARGET = 0.92
_BATCH = 50
BURDEN = np.array([cell.human for cell in open_data("burden2025", None).cells.values()])
random = np.random.default_rng(0)
normal = random.standard_normal
Repeats = list[Score]

# The resamples are the same in every repeat, so they are drawn once.
_draw_counts = stats._count_chunks
stats._count_chunks = cache(lambda n, stratum: list(_draw_counts(n, stratum)))


def reasoning(repeats: int, tasks: int, problems: int, sizes: int = 1) -> Iterator[Repeats]:
    """Accuracy, or with six sizes SES. A problem that is hard is hard at every size."""
    # A batch of repeats goes through one learning curve, as if they were further training sizes.
    task, problem, column = np.indices((tasks, problems, _BATCH * sizes)).reshape(3, -1)
    for usual, spread in ((0.25, 0), (0.57, 1.5), (0.8, 0.5), (0.93, 1), (0.997, 1)):
        chances = expit(logit(usual) + spread * normal((tasks, 1, 1, 1)) + np.arange(sizes) / 5)
        scores = []
        for _ in range(repeats // _BATCH):
            correct = random.random((tasks, problems, _BATCH, 1)) < chances
            batch = learning_curve(correct.ravel(), column, task, problem)
            for own in np.arange(_BATCH * sizes).reshape(_BATCH, sizes):
                parts = batch.by_task[:, own], batch.noise_by_task[..., own], batch.counts
                curve = LearningCurve(np.array(REGIMES[:sizes]), *parts)
                scores.append(curve.ses() if sizes > 1 else curve.accuracy(20))
        yield scores


def directions(repeats: int, counts: tuple[int, ...], observers: int = 0) -> Iterator[Repeats]:
    """With observers, their majority sets each direction, and each has a bias in each stratum."""
    codes = np.repeat(range(3), counts)
    strata = np.take(brightness.STRATA, codes)
    for chances in ((0.5, 0.5, 0.5), (0.9, 0.15, 0.5), (1, 0.25, 1), (0.7, 0.8, 0.6), (0.95,) * 3):
        is_right = random.random((repeats, len(codes), 2)) < np.take(chances, codes)[:, None]
        scores = np.where(
            random.random(is_right.shape[:2]) < 0.1, is_right.mean(2), is_right[..., 0]
        )
        if not observers:
            yield [brightness.agreement(own, strata) for own in scores]
            continue
        biases = normal((repeats, 3, observers))[:, codes]
        votes = np.sign(0.8 + 0.7 * biases + normal(biases.shape))
        by_observer = 0.5 + (scores[..., None] - 0.5) * votes
        scores = 0.5 + (scores - 0.5) * np.sign(votes.sum(axis=2))
        yield [brightness.agreement(a, strata, b) for a, b in zip(scores, by_observer, strict=True)]


def matches(repeats: int, masks: int, conditions: int = 0) -> Iterator[Repeats]:
    """Observers vary as those of betz2015 do. `conditions` are drawn anew from its 21."""
    seen = np.array(
        list({i.matches.condition: i.matches.effects for i in items_of(MASKING)}.values())
    )
    means, covariance = seen.mean(axis=1), np.cov(seen)
    for error, mask_noise in ((3, 0.3), (1, 1), (1, 0), (0.3, 0.3), (0, 0)):
        model = (means / means.std() + error * normal(21))[:, None]
        effects = model + mask_noise * model.std() * normal((repeats, 21, masks))
        people = random.multivariate_normal(means, covariance, (repeats, 11)).swapaxes(1, 2)
        shown = random.integers(21, size=(repeats, conditions)) if conditions else [...] * repeats
        yield [
            brightness.masking_r(list(own[rows]), theirs[rows])
            for own, theirs, rows in zip(effects, people, shown, strict=True)
        ]


def choices(repeats: int, images: int, bias: float = 0) -> Iterator[Repeats]:
    """Nine observers choose about as in illusion_game. With a `bias` each, they are named."""
    shares = [(i.choices.first + 0.5) / (i.choices.total + 1) for i in items_of(GAME)]
    for error in (8, 2, 0.5):
        leads = logit(random.choice(shares, (repeats, images, 1)))
        own_leads = leads * np.exp(bias * normal((repeats, 1, 9))) + bias * normal((repeats, 1, 9))
        chosen = random.random(own_leads.shape) < expit(own_leads)
        model = leads[..., 0] + error * normal((repeats, images))
        yield [
            brightness.choice_bits(d, own.sum(axis=1), np.full(images, 9), own if bias else None)
            for d, own in zip(model, chosen, strict=True)
        ]


def battery(
    repeats: int, strata: tuple[int, ...], masks: int, conditions: int, images: int
) -> Iterator[Repeats]:
    tests = (
        directions(repeats, strata),
        matches(repeats, masks, conditions),
        choices(repeats, images),
    )
    scales = [
        brightness.Scale(Score(zero, None, None, 1, ""), ceiling)
        for zero, ceiling in ((0.5, 1), (0, 0.95), (0.218, 0.411))
    ]
    for model in zip(*tests, strict=False):
        yield [
            brightness.alignment(list(zip(scores, scales, strict=True)), images)
            for scores in zip(*model, strict=True)
        ]


def gain(repeats: int, images: int, people: int = 57) -> Iterator[Repeats]:
    """Bits vary by image and by person, and most from trial to trial, with a long lower tail."""
    for by_image, by_person in ((0.1, 0.05), (0.3, 0.1), (0.1, 0.3)):
        bits = by_person * (people > 1) * normal((repeats, 1, people))
        bits = bits - by_image * random.gamma(4, 0.5, (repeats, images, 1))
        bits = bits - random.gamma(2, 0.6, bits.shape)
        yield [
            stats.mean_score(own.mean(axis=1), "", stats.observer_noise(own).mean(axis=1))
            for own in bits
        ]


def pattern(repeats: int, displays: int, human: np.ndarray = BURDEN) -> Iterator[Repeats]:
    """People's accuracies, one for each kind of display or pair of shapes, are taken as given."""
    cells = len(human)
    like_people = (human - human.mean()) / human.std()
    for usual, likeness, error in (
        (0.25, 0, 0),
        (0.4, 0.3, 0.5),
        (0.7, 1, 1),
        (0.75, 1.5, 0.3),
        (0.97, 0.5, 0.5),
    ):
        chances = expit(logit(usual) + likeness * like_people + error * normal(cells))
        answers = random.random((repeats, cells, displays)) < chances[:, None]
        yield [pattern_scores(list(own), human)["pattern_r"] for own in answers]


CASES: dict[str, Callable[[int], Iterator[Repeats]]] = {
    "accuracy, full": lambda n: reasoning(n, 103, 100),
    "accuracy, quick": lambda n: reasoning(n, 35, 10),
    "accuracy, ten problems of a task": lambda n: reasoning(n, 1, 10),
    "accuracy, ten tasks of one problem": lambda n: reasoning(n, 10, 1),
    "SES, nine tasks": lambda n: reasoning(n, 9, 1000, 6),
    "SES, quick": lambda n: reasoning(n, 9, 40, 6),
    "SES, ten": lambda n: reasoning(n, 1, 10, 6),
    "agreement, full": lambda n: directions(n, (29, 9, 4)),
    "agreement, quick": lambda n: directions(n, (10, 3, 2)),
    "agreement, ten": lambda n: directions(n, (7, 3, 0)),
    "agreement, ten, named observers": lambda n: directions(n, (7, 3, 0), 7),
    "agreement, 100, named observers": lambda n: directions(n, (50, 50, 0), 7),
    "masking_r, full": lambda n: matches(n, 8),
    "masking_r, quick": lambda n: matches(n, 1),
    "masking_r, ten": lambda n: matches(n, 1, 10),
    "choice_bits, full": lambda n: choices(n, 240),
    "choice_bits, quick": lambda n: choices(n, 27),
    "choice_bits, ten": lambda n: choices(n, 10),
    "choice_bits, ten, named observers": lambda n: choices(n, 10, 0.5),
    "choice_bits, 100, named observers": lambda n: choices(n, 100, 0.5),
    "alignment, full": lambda n: battery(n, (29, 9, 4), 8, 0, 240),
    "alignment, quick": lambda n: battery(n, (10, 3, 2), 1, 0, 27),
    "alignment, ten of each test": lambda n: battery(n, (7, 3, 0), 1, 10, 10),
    "gain, full": lambda n: gain(n, 134),
    "gain, quick": lambda n: gain(n, 32),
    "gain, ten": lambda n: gain(n, 10),
    "gain, ten, one person": lambda n: gain(n, 10, 1),
    "pattern_r, full": lambda n: pattern(n, 20),
    "pattern_r, quick": lambda n: pattern(n, 4),
    "pattern_r, quadrilaterals, full": lambda n: pattern(n, 40, PEOPLES_ACCURACY),
    "pattern_r, quadrilaterals, quick": lambda n: pattern(n, 8, PEOPLES_ACCURACY),
    "pattern_r, ten": lambda n: pattern(n, 2, BURDEN[::11]),
}


def coverage(scores: Repeats) -> float:
    """Among the repeats that give an interval. NaN if under a tenth do."""
    values, low, high = np.array([(s.value, s.low, s.high) for s in scores], float).T
    is_given, truth = np.isfinite(low), values.mean()
    return (
        np.mean(((low <= truth) & (truth <= high))[is_given]) if is_given.mean() > 0.1 else np.nan
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases with one of these in the name")
    parser.add_argument("--repeats", type=int, default=1000)
    args, is_met = parser.parse_args(), True
    for name, simulate in CASES.items():
        if not args.words or any(word in name for word in args.words):
            by_model = np.array([coverage(scores) for scores in simulate(args.repeats)])
            lowest = "no interval" if np.isnan(by_model).all() else f"{np.nanmin(by_model):.1%}"
            print(f"{name:36}{lowest:>12}   by model: {by_model.round(3)}", flush=True)
            is_met &= not (by_model < TARGET).any()
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
