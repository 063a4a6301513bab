"""The scores on `quadrilaterals`: whether a model finds hard the pairs that people find hard."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError
from sightbench.core.result import PARTS, Board, Coverage, Result, parts_table
from sightbench.core.stats import Score
from sightbench.core.submission import Submission
from sightbench.loaders.cvr.quadrilaterals import PAIR_NAMES, PAIRS, PEOPLE, PEOPLES_ACCURACY
from sightbench.metrics.search import pattern

_BOARD_NOTE = (
    "pattern_r rewards finding hard the pairs of shapes that people find hard, so a model that is "
    "always right scores 0: read it beside accuracy, where chance is 0.25. People (Sablé-Meyer et "
    "al., 2026) chose among nine shapes, not four. Their pattern_r is the noise ceiling of their "
    "mean accuracies."
)


def result(
    submission: Submission, answers: pd.DataFrame, coverage: Coverage, family: str, title: str
) -> Result:
    """`answers` are marked, and `family` and `title` are those of the test set."""
    if answers["train_size"].nunique() > 1:
        raise SightbenchError(
            f"{submission.source} has several values of train_size, and quadrilaterals has no "
            "training problems. Keep one answer to each problem."
        )
    answers = answers.sort_values("index")
    by_pair = answers.groupby(answers["index"] % len(PAIRS))
    accuracy = by_pair["correct"].mean()
    people = PEOPLES_ACCURACY[accuracy.index]
    errors = np.sqrt(people * (1 - people) / PEOPLE)
    scores = pattern.pattern_scores([own.to_numpy(float) for _, own in by_pair["correct"]], people)
    human = {"accuracy": float(people.mean())}
    if "pattern_r" in scores:
        human = {"pattern_r": pattern.noise_ceiling(people, errors), **human}
    pairs = pd.DataFrame([PAIRS[at] for at in accuracy.index], columns=["reference", "intruder"])
    covers = by_pair["index"].agg(list).rename(PAIR_NAMES.__getitem__).to_dict()
    too_few = f"it needs answers on {pattern.FEWEST_CELLS} pairs or more."
    missing = f"{coverage.missing:,} answers are missing, and the scores are over the rest."
    return Result(
        manifest=submission.manifest,
        board=Board(
            family=family,
            variant="no training",
            title=title,
            ranked_by="pattern_r",
            columns=("pattern_r", "accuracy"),
            note=_BOARD_NOTE,
        ),
        coverage=coverage,
        scores={name: replace(score, unit="problems") for name, score in scores.items()},
        human={name: Score(value, None, None, PEOPLE, "people") for name, value in human.items()},
        unsupported={} if "pattern_r" in scores else {"pattern_r": too_few},
        unranked=missing if coverage.missing else None,
        notes=("An invalid answer counts as wrong.",) * bool(coverage.invalid),
        tables={
            "pairs": pairs.assign(accuracy=accuracy.round(6).to_numpy(), human=people.round(6)),
            PARTS: parts_table(covers, {"accuracy": accuracy.rename(PAIR_NAMES.__getitem__)}),
        },
        items=pd.DataFrame({"id": answers["id"], "value": answers["correct"].astype(float)}),
    )
