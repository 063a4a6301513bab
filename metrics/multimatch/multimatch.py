"""MultiMatch similarity of a model's scanpaths to people's, with ViSioNS's AvgMM and Corr."""

from typing import Any

import datasets
import evaluate
import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.metrics.search import multimatch as search_multimatch
from sightbench.metrics.search.scanpaths import as_fixations
from sightbench.metrics.wrapping import (
    CheckedInputs,
    as_outputs,
    checked_scanpaths,
    checked_size,
    item_names,
)

INPUTS = """
predictions: for each image, the model's scanpath as a list of [x, y].
references: for each image, a list of people's scanpaths in the same units. A dataset row's
    `scanpaths` is such a list.
image_size: [height, width] of the frame, whose diagonal scales the distances.
"""


class MultiMatch(CheckedInputs, evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        scanpath = datasets.List(datasets.List(datasets.Value("float64")))
        features = {"predictions": scanpath, "references": datasets.List(scanpath)}
        return evaluate.MetricInfo(
            description=__doc__,
            citation="Travi, Ruarte, Bujia and Kamienkowski (2022), after multimatch-gaze",
            inputs_description=INPUTS,
            features=datasets.Features(features),
        )

    def checked(self, columns: dict[str, Any]) -> dict[str, Any]:
        def lists(values: Any, name: str) -> list[Any]:
            return [path.tolist() for path in checked_scanpaths(values, name)]

        people = [
            lists([each] if _is_one_scanpath(each) else each, f"references[{n}]")
            for n, each in enumerate(columns["references"])
        ]
        return {"predictions": lists(columns["predictions"], "predictions"), "references": people}

    def _compute(
        self, predictions: list[Any], references: list[Any], image_size: Any = None
    ) -> dict[str, Any]:
        frame = checked_size(image_size, "image_size")
        fewest = search_multimatch.FEWEST_FIXATIONS
        usable = [
            (as_fixations(own), [as_fixations(path) for path in people if len(path) >= fewest])
            for own, people in zip(predictions, references, strict=True)
            if len(own) >= fewest
        ]
        needed = 2 if any(len(people) > 1 for _, people in usable) else 1
        kept = [(own, people) for own, people in usable if len(people) >= needed]
        if not kept:
            raise SightbenchError(
                "No pair has three fixations on both sides, the fewest that MultiMatch compares."
            )
        to_people = np.array(
            [search_multimatch.between([own], people, frame).mean(axis=0) for own, people in kept]
        )
        counts = {"images": len(kept), "left_out": len(predictions) - len(kept)}
        if needed == 1:
            return as_outputs(search_multimatch.mean_scores(to_people)) | counts
        among = np.array([search_multimatch.within(each, frame).mean(axis=0) for _, each in kept])
        pairs = sum(len(people) for _, people in kept)
        names = item_names(len(kept))
        compared = search_multimatch.Similarity(names, to_people, among, pairs)
        return as_outputs(compared.scores(), compared.human()) | counts


def _is_one_scanpath(values: Any) -> bool:
    try:
        return isinstance(values, dict) or (np.ndim(values) == 2 and np.shape(values)[1] == 2)
    except ValueError:  # Several scanpaths of unequal length.
        return False
