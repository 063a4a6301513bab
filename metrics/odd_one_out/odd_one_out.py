"""How often a model picks the odd one of four panels."""

from typing import Any

import datasets
import evaluate
import numpy as np

from sightbench.metrics.cvr import learning_curve
from sightbench.metrics.wrapping import CheckedInputs, as_outputs, item_labels, whole_numbers


class OddOneOut(CheckedInputs, evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        choices = dict.fromkeys(("predictions", "references"), datasets.Value("int64"))
        return evaluate.MetricInfo(
            description=__doc__,
            citation="Zerroug, Vaishnav, Colin, Musslick and Serre (2022), arXiv:2206.05379",
            inputs_description="predictions, references: panels, 0 to 3. tasks (optional): names.",
            features=datasets.Features(choices),
        )

    def checked(self, columns: dict[str, Any]) -> dict[str, Any]:
        return {name: whole_numbers(column, name, 0, 3) for name, column in columns.items()}

    def _compute(self, predictions: Any, references: Any, tasks: Any = None) -> dict[str, Any]:
        count = len(references)
        correct, names = np.equal(predictions, references), item_labels(tasks, "tasks", [], count)
        curve = learning_curve(correct, [0] * count, names or [""] * count, range(count))
        return as_outputs({"accuracy": curve.accuracy(0)})
