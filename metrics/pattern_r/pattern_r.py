"""Whether a model finds hard the conditions that people find hard."""

from typing import Any

import datasets
import evaluate
import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.metrics.search.pattern import pattern_scores
from sightbench.metrics.wrapping import (
    CheckedInputs,
    as_outputs,
    finite_numbers,
    per_item,
    whole_numbers,
)


class PatternR(CheckedInputs, evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        answers = dict.fromkeys(("predictions", "references"), datasets.Value("int64"))
        return evaluate.MetricInfo(
            description=__doc__,
            citation="The score is sightbench's own.",
            inputs_description="predictions, references: answers. conditions: each item's name for "
            "its condition. human: people's accuracy in each item's condition.",
            features=datasets.Features(answers),
        )

    def checked(self, columns: dict[str, Any]) -> dict[str, Any]:
        return {name: whole_numbers(column, name, 0) for name, column in columns.items()}

    def _compute(
        self, predictions: Any, references: Any, conditions: Any = None, human: Any = None
    ) -> dict[str, Any]:
        correct = np.equal(predictions, references).astype(float)
        names = np.array(per_item(conditions, "conditions", len(correct)), str)
        people = finite_numbers(per_item(human, "human", len(correct)), "human")
        groups = [names == name for name in dict.fromkeys(names)]
        if any(np.ptp(people[own]) for own in groups):
            raise SightbenchError("human differs within a condition. Give the condition's mean.")
        means = [people[own][0] for own in groups]
        return as_outputs(pattern_scores([correct[own] for own in groups], means))
