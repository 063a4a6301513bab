"""BRENCH's target differences, and their agreement with what people see."""

from collections.abc import Sized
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
    per_item,
    whole_numbers,
)

INPUTS = """
predictions: for each comparison, the model's values for its two targets.
references: 1 where people see the first target as brighter, and -1 where the second.
    0, or left out, for comparisons that have only matches or choices.
strata (optional): "assimilation", "contrast" or "neutral" for each comparison.
stimuli (optional): a name for each comparison. Those of one name are resampled together.
normalise_by (optional): the name in `stimuli` whose difference divides the others.
human (optional): for each comparison, the share of observers who saw that direction.
matches (optional): for each comparison, each observer's matched effect, or None. Gives masking_r.
choices (optional): for each comparison, how often people chose its first target and its second, or
    None. Gives choice_bits.
pixels (optional): for each comparison, its two targets' own intensities. alignment needs them for
    the zero of choice_bits.
ceilings (optional): by score, a ceiling for alignment in place of the one that is estimated.
"""


class TargetDifference(CheckedInputs, evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        pair, sign = datasets.List(datasets.Value("float64")), datasets.Value("int64")
        return evaluate.MetricInfo(
            description=__doc__,
            citation="The differences follow BRENCH. The scores are sightbench's own.",
            inputs_description=INPUTS,
            features=datasets.Features({"predictions": pair, "references": sign}),
        )

    def checked(self, columns: dict[str, Any]) -> dict[str, Any]:
        values = finite_numbers(columns["predictions"], "predictions")
        if values.ndim != 2 or values.shape[1] != 2:
            raise SightbenchError("predictions must hold two target values for each comparison.")
        signs = whole_numbers(columns["references"], "references", -1, 1)
        return {"predictions": values.tolist(), "references": signs.tolist()}

    def compute(self, **given: Any) -> Any:
        """Score the items given here and those added before."""
        has_sizes = given.get("matches") is not None or given.get("choices") is not None
        if (
            has_sizes
            and given.get("references") is None
            and isinstance(given.get("predictions"), Sized)
        ):
            given["references"] = [0] * len(given["predictions"])
        return super().compute(**given)

    def _compute(
        self,
        predictions: list[list[float]],
        references: list[int],
        strata: Any = None,
        stimuli: Any = None,
        normalise_by: str | None = None,
        human: Any = None,
        matches: Any = None,
        choices: Any = None,
        pixels: Any = None,
        ceilings: Any = None,
    ) -> dict[str, Any]:
        count = len(references)
        names: list[Any] = item_labels(stimuli, "stimuli", [], count) or list(range(count))
        differences = brightness.difference(*np.transpose(predictions))
        matched, chosen = _grouped(matches, "matches", names), _grouped(choices, "choices", names)
        for index in (n for n, sign in enumerate(references) if not sign):
            if names[index] not in matched and names[index] not in chosen:
                raise SightbenchError(
                    f"references[{index}] is 0. Give 1 or -1, and leave out stimuli with no effect."
                )
        tests = _Tests()
        if any(references):
            tests.add_directions(differences, references, names, strata, human)
        if matched:
            tests.add_matches(differences, matched)
        if chosen:
            tests.add_choices(differences, chosen, pixels)
        if matched or chosen:
            tests.add_alignment(ceilings or {}, len(set(names)))
        outputs = as_outputs(tests.scores, tests.people or None)
        outputs["differences"] = differences.tolist()
        if normalise_by is not None:
            normalise_by = str(normalise_by)
            if stimuli is None or normalise_by not in names:
                known = () if stimuli is None else names
                raise unknown_name("stimulus", normalise_by, known, "It must be in `stimuli`.")
            divisor = differences[names.index(normalise_by)]
            relative = brightness.normalised(differences, divisor, normalise_by)
            outputs["normalised_differences"] = relative.tolist()
        return outputs


_Groups = dict[Any, tuple[list[int], np.ndarray]]
"""By stimulus, the comparisons that are its copies or noise masks, and people's data on it."""


class _Tests:
    def __init__(self) -> None:
        self.scores: dict[str, Score] = {}
        self.people: dict[str, Score] = {}
        self.scales: dict[str, tuple[Score | None, float | None]] = {}

    def add_directions(
        self, differences: np.ndarray, signs: list[int], names: list[Any], strata: Any, human: Any
    ) -> None:
        rows = np.flatnonzero(signs)
        own = [names[row] for row in rows]
        labels = [] if strata is None else per_item(strata, "strata", len(signs))
        labels = labels and [str(labels[row]) for row in rows]
        _check_strata(labels, own)
        self.scores |= _scores(brightness.direction_scores(differences, signs)[rows], own, labels)
        self.scales["agreement"] = (Score(0.5, None, None, 1, "") if labels else None), 1.0
        if human is not None:
            shares = per_item(human, "human", len(signs))
            self.people |= _scores(_shares([shares[row] for row in rows], len(rows)), own, labels)

    def add_matches(self, differences: np.ndarray, groups: _Groups) -> None:
        people = [effects for _, effects in groups.values()]
        is_whole = all(np.isfinite(own).any() and not np.isinf(own).any() for own in people)
        if (
            len(people) < brightness.FEWEST_CONDITIONS
            or len({*map(len, people)}) > 1
            or not is_whole
        ):
            raise SightbenchError(
                "matches must hold at least three conditions, each with one effect for every "
                "observer, in the same order. Write NaN where an observer has none."
            )
        effects = [differences[rows] for rows, _ in groups.values()]
        self.scores["masking_r"] = brightness.masking_r(effects, people)
        self.scales["masking_r"] = (
            Score(0, None, None, 1, ""),
            brightness.matching_ceiling(people),
        )

    def add_choices(self, differences: np.ndarray, groups: _Groups, pixels: Any) -> None:
        counts = [whole_numbers(own, "choices", 0) for _, own in groups.values()]
        if any(len(own) != 2 or not own.any() for own in counts):
            raise SightbenchError(
                "choices must hold two counts for each comparison, not both 0: how often its first "
                "target was chosen, and its second."
            )
        first, total = np.array(counts)[:, 0], np.sum(counts, axis=1)

        def bits(values: np.ndarray) -> Score:
            means = [values[rows].mean() for rows, _ in groups.values()]
            return brightness.choice_bits(means, first, total)

        self.scores["choice_bits"], zero = bits(differences), None
        if pixels is not None:
            intensities = finite_numbers(pixels, "pixels")
            if intensities.shape != (len(differences), 2):
                raise SightbenchError("pixels must hold two intensities for each comparison.")
            zero = bits(brightness.difference(*intensities.T))
        self.scales["choice_bits"] = zero, brightness.choice_ceiling(first, total)

    def add_alignment(self, ceilings: Any, stimuli: int) -> None:
        if not isinstance(ceilings, dict):
            raise SightbenchError("ceilings must be a dictionary, as in {'masking_r': 0.95}.")
        for name in ceilings.keys() - self.scales.keys():
            raise unknown_name("score with a ceiling:", name, self.scales)
        tests = []
        for name, (zero, estimate) in self.scales.items():
            ceiling = float(finite_numbers(ceilings[name], name)) if name in ceilings else estimate
            if ceiling is not None and name != "agreement":
                self.people[name] = Score(ceiling, None, None, 1, "")
            if zero is not None and ceiling is not None and ceiling > zero.value:
                tests.append((self.scores[name], brightness.Scale(zero, ceiling)))
        if len(tests) == len(self.scales):
            self.scores = {"alignment": brightness.alignment(tests, stimuli), **self.scores}


def _grouped(values: Any, what: str, names: list[Any]) -> _Groups:
    groups: _Groups = {}
    for row, given in enumerate(() if values is None else per_item(values, what, len(names))):
        if given is not None:
            try:
                numbers = np.array(given, dtype=np.float64).ravel()
            except (TypeError, ValueError):
                raise SightbenchError(f"{what}[{row}] must hold numbers, or be None.") from None
            rows, first = groups.setdefault(names[row], ([], numbers))
            if not np.array_equal(first, numbers, equal_nan=True):
                raise SightbenchError(
                    f"{what} differ between the copies of {names[row]!r}. Give the same."
                )
            rows.append(row)
    return groups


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
