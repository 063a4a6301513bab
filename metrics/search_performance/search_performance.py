"""How soon and how directly scanpaths reach their targets: AUCperf, TFP-AUC and scanpath ratio."""

from typing import Any

import datasets
import evaluate

from sightbench.core.errors import SightbenchError
from sightbench.metrics.search import efficiency as search_efficiency
from sightbench.metrics.search.scanpaths import Scanpath, as_fixations, crop
from sightbench.metrics.wrapping import (
    CheckedInputs,
    as_outputs,
    checked_fixations,
    checked_scanpaths,
    checked_size,
    finite_numbers,
    item_names,
    per_item,
    whole_numbers,
)

INPUTS = """
predictions: for each trial, a scanpath as a list of [x, y], the starting fixation included.
references: the target's box as [top, left, bottom, right], in the same units.
max_fixations (16): the length of the curve.
receptive_size (1): the window of the hit test, as [height, width] or one number.
found (optional): each trial's outcome, to be taken in place of the hit test.
categories (optional): each target's category, over which TFP-AUC is averaged.
human (optional): for each trial, a dict from subject to that person's scanpath.
"""
# Scanpaths and boxes share their units, so the frame's size plays no part.
_ANY_FRAME = (1, 1)


class SearchPerformance(CheckedInputs, evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        numbers = datasets.List(datasets.Value("float64"))
        features = {"predictions": datasets.List(numbers), "references": numbers}
        return evaluate.MetricInfo(
            description=__doc__,
            citation="Travi, Ruarte, Bujia and Kamienkowski (2022); Yang and others (2020)",
            inputs_description=INPUTS,
            features=datasets.Features(features),
        )

    def checked(self, columns: dict[str, Any]) -> dict[str, Any]:
        paths = checked_scanpaths(columns["predictions"], "predictions")
        boxes = finite_numbers(columns["references"], "references")
        if boxes.shape[1:] != (4,) or (boxes[:, 2:] < boxes[:, :2]).any():
            raise SightbenchError("references must hold boxes as [top, left, bottom, right].")
        return {"predictions": [path.tolist() for path in paths], "references": boxes.tolist()}

    def _compute(
        self,
        predictions: list[Any],
        references: list[Any],
        max_fixations: int = 16,
        receptive_size: Any = 1,
        found: Any = None,
        categories: Any = None,
        human: Any = None,
    ) -> dict[str, Any]:
        count = len(references)
        limit = int(whole_numbers([max_fixations], "max_fixations", 2, 100_000)[0])
        window = checked_size(receptive_size, "receptive_size")
        kinds = [""] * count if categories is None else categories
        targets = {
            name: search_efficiency.Target(tuple(box), _ANY_FRAME, str(kind))
            for name, box, kind in zip(
                item_names(count),
                references,
                per_item(kinds, "categories", count),
                strict=True,
            )
        }

        def scanpath(name: str, points: Any, subject: str = "", outcome: Any = None) -> Scanpath:
            box, whole = targets[name].box, as_fixations(points)
            kept, hit = crop(whole, box, window) if outcome is None else (whole, bool(outcome))
            return Scanpath(subject, kept, hit and len(kept) > 0, _ANY_FRAME, window, box, limit)

        outcomes: Any = [None] * count
        if found is not None:
            outcomes = whole_numbers(per_item(found, "found", count), "found", 0, 1)
        model = {
            name: [scanpath(name, points[:limit] if outcome is None else points, outcome=outcome)]
            for name, points, outcome in zip(targets, predictions, outcomes, strict=True)
        }
        people = {
            name: [scanpath(name, points, subject) for subject, points in trial.items()]
            for name, trial in zip(targets, _people(human, count), strict=False)
            if trial
        }
        outputs = as_outputs(
            search_efficiency.all_scores(model, targets, limit),
            search_efficiency.all_scores(people, targets, limit) if people else None,
        )
        return outputs | {"curve": search_efficiency.cumulative_performance(model, limit).tolist()}


def _people(human: Any, count: int) -> list[dict[str, Any]]:
    trials = [] if human is None else per_item(human, "human", count)
    if not all(isinstance(trial, dict) for trial in trials):
        raise SightbenchError("human must hold, for each trial, a dict from subject to scanpath.")
    return [
        {str(who): checked_fixations(p, f"human[{n}][{who!r}]") for who, p in trial.items()}
        for n, trial in enumerate(trials)
    ]
