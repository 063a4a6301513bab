"""BRENCH's target differences, and their agreement with what people see."""

from typing import Any

import datasets
import evaluate
import numpy as np

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.stats import Score, mean_score
from sightbench.metrics import brightness
from sightbench.metrics.wrapping import (
    CheckedInputs,
    as_outputs,
    finite_numbers,
    item_labels,
    whole_numbers,
)

INPUTS = """
predictions: for each comparison, the model's values for its two targets.
references: 1 where people see the first target as brighter, and -1 where the second.
strata (optional): "assimilation", "contrast" or "neutral" for each comparison.
stimuli (optional): a name for each comparison. Those of one name are resampled together.
normalise_by (optional): the name in `stimuli` whose difference divides the others.
human (optional): for each comparison, the share of observers who saw that direction.
"""


class TargetDifference(CheckedInputs, evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        pair, sign = datasets.List(datasets.Value("float64")), datasets.Value("int64")
        return evaluate.MetricInfo(
            description=__doc__,
            citation="The differences follow BRENCH. The agreement score is sightbench's own.",
            inputs_description=INPUTS,
            features=datasets.Features({"predictions": pair, "references": sign}),
        )

    def checked(self, columns: dict[str, Any]) -> dict[str, Any]:
        values = finite_numbers(columns["predictions"], "predictions")
        if values.ndim != 2 or values.shape[1] != 2:
            raise SightbenchError("predictions must hold two target values for each comparison.")
        signs = whole_numbers(columns["references"], "references", -1, 1)
        for index in np.flatnonzero(signs == 0):
            raise SightbenchError(
                f"references[{index}] is 0. Give 1 or -1, and leave out stimuli with no effect."
            )
        return {"predictions": values.tolist(), "references": signs.tolist()}

    def _compute(
        self,
        predictions: list[list[float]],
        references: list[int],
        strata: Any = None,
        stimuli: Any = None,
        normalise_by: str | None = None,
        human: Any = None,
    ) -> dict[str, Any]:
        count = len(references)
        names: list[Any] = item_labels(stimuli, "stimuli", [], count) or list(range(count))
        labels = item_labels(strata, "strata", [], count)
        _check_strata(labels, names)
        differences = brightness.difference(*np.transpose(predictions))
        scores = _scores(brightness.direction_scores(differences, references), names, labels)
        people = None if human is None else _scores(_shares(human, count), names, labels)
        outputs = as_outputs(scores, people) | {"differences": differences.tolist()}
        if normalise_by is not None:
            normalise_by = str(normalise_by)
            if stimuli is None or normalise_by not in names:
                known = () if stimuli is None else names
                raise unknown_name("stimulus", normalise_by, known, "It must be in `stimuli`.")
            divisor = differences[names.index(normalise_by)]
            relative = brightness.normalised(differences, divisor, normalise_by)
            outputs["normalised_differences"] = relative.tolist()
        return outputs


def _scores(values: np.ndarray, names: list[Any], labels: list[str]) -> dict[str, Score]:
    means, first = brightness.per_stimulus(values, names)
    scores = {"share_correct": mean_score(means, brightness.UNIT)}
    if not labels:
        return scores
    strata = np.array(labels)[first]
    for stratum in sorted(set(labels)):
        scores[stratum] = mean_score(means[strata == stratum], brightness.UNIT)
    return {"agreement": brightness.agreement(means, strata), **scores}


def _check_strata(labels: list[str], names: list[Any]) -> None:
    seen: dict[Any, str] = {}
    for label, name in zip(labels, names, strict=False):
        if label not in brightness.STRATA:
            raise unknown_name("stratum", label, brightness.STRATA)
        if seen.setdefault(name, label) != label:
            raise SightbenchError(f"The stimulus {name!r} is in two strata. Give it one.")


def _shares(human: Any, count: int) -> np.ndarray:
    shares = finite_numbers(human, "human")
    if shares.shape != (count,) or shares.min() < 0 or shares.max() > 1:
        raise SightbenchError(f"human must hold {count} shares from 0 to 1.")
    return shares
