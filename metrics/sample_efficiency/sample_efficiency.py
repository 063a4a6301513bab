"""SES and AUC, as an `evaluate` module."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np

from sightbench.core.errors import SightbenchError, listed
from sightbench.metrics.cvr import REGIMES, learning_curve
from sightbench.metrics.wrapping import CheckedInputs, as_outputs, item_labels, whole_numbers

_INPUTS = """
Args:
    predictions: the chosen panel, 0 to 3, for each problem at each training size.
    references: the odd panel, 0 to 3.
    n_samples: the number of training problems a task that the answering model had seen.
    tasks (optional): each entry's task. Tasks then count equally, and are resampled apart.
    regimes (optional): the training sizes, if they are not the published six.
Returns:
    SES and AUC; `accuracy` by training size; and 95% `intervals`.
"""

_CITATION = """@article{zerroug2022benchmark,
  title={A Benchmark for Compositional Visual Reasoning},
  author={Zerroug, Aimen and Vaishnav, Mohit and Colin, Julien and Musslick, Sebastian and
          Serre, Thomas},
  journal={arXiv preprint arXiv:2206.05379},
  year={2022}
}"""


class SampleEfficiency(CheckedInputs, evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        names = ("predictions", "references", "n_samples")
        return evaluate.MetricInfo(
            description="How well a model picks the odd panel after few training problems.",
            citation=_CITATION,
            inputs_description=_INPUTS,
            features=datasets.Features({name: datasets.Value("int64") for name in names}),
        )

    def checked(self, columns: dict[str, Any]) -> dict[str, Any]:
        return {
            "predictions": whole_numbers(columns["predictions"], "predictions", 0, 3),
            "references": whole_numbers(columns["references"], "references", 0, 3),
            "n_samples": whole_numbers(columns["n_samples"], "n_samples", 1),
        }

    def _compute(
        self,
        predictions: Sequence[int],
        references: Sequence[int],
        n_samples: Sequence[int],
        tasks: Sequence[str] | None = None,
        regimes: Sequence[int] = REGIMES,
    ) -> dict[str, Any]:
        sizes = list(n_samples)
        names = item_labels(tasks, "tasks", [""] * len(sizes), len(sizes))
        seen: Counter[tuple[str, int]] = Counter()
        problems = []
        for group in zip(names, sizes, strict=True):
            problems.append(seen[group])
            seen[group] += 1
        correct = np.equal(list(predictions), list(references))
        curve = learning_curve(correct, sizes, names, problems)
        given = tuple(curve.train_sizes.tolist())
        if {*given} != {*regimes}:
            raise SightbenchError(
                f"n_samples holds {listed(given)}, but SES and AUC are over {listed(regimes)}. For "
                f"values that cannot be compared with published ones, give regimes={list(given)}."
            )
        outputs = as_outputs({"SES": curve.ses(), "AUC": curve.auc()})
        return {**outputs, "accuracy": {size: curve.accuracy(size).value for size in given}}
