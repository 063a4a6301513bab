"""How well priority maps predict people's next fixations: AUChsp, NSShsp, IGhsp, LLhsp and gain."""

from typing import Any

import datasets
import evaluate
import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.stats import mean_score
from sightbench.metrics.search import maps as search_maps
from sightbench.metrics.search.densities import held_out_blind
from sightbench.metrics.search.scanpaths import GRID, cells
from sightbench.metrics.wrapping import (
    CheckedInputs,
    as_outputs,
    checked_fixations,
    item_labels,
    item_names,
    per_item,
)

INPUTS = """
predictions: for each human fixation, the map that was to predict it, top row first.
references: that fixation as [x, y], in the map's own columns and rows.
images, subjects (optional): each fixation's image and person, which set the order of averaging.
center_bias (optional): a map of the same shape, for IGhsp.
previous (optional): the fixation before each one, as [x, y], for gain.
"""


class ScanpathPrediction(CheckedInputs, evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        numbers = datasets.List(datasets.Value("float64"))
        features = {"predictions": datasets.List(numbers), "references": numbers}
        return evaluate.MetricInfo(
            description=__doc__,
            citation="Travi, Ruarte, Bujia and Kamienkowski (2022); Kümmerer and Bethge (2021)",
            inputs_description=INPUTS,
            features=datasets.Features(features),
        )

    def checked(self, columns: dict[str, Any]) -> dict[str, Any]:
        maps = _maps(columns["predictions"])
        return {
            "predictions": [list(each.values.reshape(each.shape)) for each in maps],
            "references": checked_fixations(columns["references"], "references").tolist(),
        }

    def _compute(
        self,
        predictions: list[Any],
        references: list[Any],
        images: Any = None,
        subjects: Any = None,
        center_bias: Any = None,
        previous: Any = None,
    ) -> dict[str, Any]:
        count = len(references)
        names = item_labels(images, "images", item_names(count), count)
        people = item_labels(subjects, "subjects", [""] * count, count)
        maps, points = _maps(predictions), np.array(references)
        where = [cells(p[None], m.shape, m.shape) for m, p in zip(maps, points, strict=True)]
        readings = np.hstack([each.at(cell) for each, cell in zip(maps, where, strict=True)])
        center = None
        if center_bias is not None:
            baseline = search_maps.PriorityMap(center_bias, "center_bias")
            if any(each.shape != baseline.shape for each in maps):
                raise SightbenchError("center_bias must have the shape of every map. Resize it.")
            center = baseline.values[np.concatenate(where)] / baseline.total
        entries = [each.values.size for each in maps]
        scores = search_maps.fixation_scores(readings[0], readings[1], readings[2], entries, center)
        if previous is not None:
            before = per_item(previous, "previous", count)
            saccades = np.stack([checked_fixations(before, "previous"), points], axis=1)
            scores["gain"] = _gain(maps, saccades, names)
        by_image = search_maps.image_means(names, people, scores)
        return as_outputs({name: mean_score(by_image[name], "images") for name in scores})


def _maps(values: Any) -> list[search_maps.PriorityMap]:
    return [search_maps.PriorityMap(each, f"predictions[{n}]") for n, each in enumerate(values)]


def _gain(maps: list[search_maps.PriorityMap], saccades: np.ndarray, names: list[str]) -> Any:
    visited = np.array([cells(s, m.shape, GRID) for s, m in zip(saccades, maps, strict=True)])
    on_grid = np.stack(np.divmod(visited, GRID[1])[::-1], axis=-1).astype(np.float64)
    by_image: dict[str, list[np.ndarray]] = {}
    for name, saccade in zip(names, on_grid, strict=True):
        by_image.setdefault(name, []).append(saccade)
    blind = {name: iter(values) for name, values in held_out_blind(by_image).items()}
    given = [each.on_grid[cell] for each, cell in zip(maps, visited[:, 1], strict=True)]
    return search_maps.gain(np.array(given), np.concatenate([next(blind[name]) for name in names]))
