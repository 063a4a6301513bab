"""What the scoring of each test adds to a result."""

from __future__ import annotations

from dataclasses import dataclass, field

import pandas as pd

from sightbench.core.stats import Score

NO_SIZES = "a judgement has no size."


@dataclass
class Report:
    """The first five fields are the result's.

    `parts` has, under the name of a test's score, a row for each of its stimuli or conditions: the
    ids that it `covers`, its own `value` of the score, the `weight` of that in the mean, and its
    value for the test's `zero`. `zeros` has the test's own zero.
    """

    scores: dict[str, Score] = field(default_factory=dict)
    human: dict[str, Score] = field(default_factory=dict)
    unsupported: dict[str, str] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    parts: dict[str, pd.DataFrame] = field(default_factory=dict)
    zeros: dict[str, Score] = field(default_factory=dict)


def exactly(value: float, n: int = 1, unit: str = "stimuli") -> Score:
    return Score(value, None, None, n, unit)
