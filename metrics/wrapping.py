"""What the `evaluate` modules share. This module itself does not import `evaluate`."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.stats import Score
from sightbench.metrics.search.scanpaths import Fixations, Size, as_fixations


class CheckedInputs:
    """Mix in before `evaluate.Metric`, to see the inputs before Arrow truncates or rounds them.

    A subclass's `checked(columns)` gets equally long, non-empty columns, and returns them ready
    for Arrow or raises a SightbenchError.
    """

    features: Any

    def checked(self, columns: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    # `evaluate` appends to the docstrings of these three methods, so each must have one.
    def add(self, *, prediction: Any = None, reference: Any = None, **others: Any) -> None:
        """Add one item."""
        single = {"predictions": prediction, "references": reference, **others}
        self.add_batch(**{name: [value] for name, value in single.items() if value is not None})

    def add_batch(self, **given: Any) -> None:
        """Add several items."""
        columns = {name: given.get(name) for name in self.features}
        if extra := [name for name in given if name not in columns and given[name] is not None]:
            raise SightbenchError(f"Unknown input {extra[0]!r}. Give {', '.join(columns)}.")
        for name, column in columns.items():
            if not isinstance(column, Sized) or isinstance(column, str) or not len(column):
                raise SightbenchError(f"{name} must be a list with one entry an item.")
        lengths = {name: len(column) for name, column in columns.items()}  # type: ignore[arg-type]
        if len(set(lengths.values())) > 1:
            counts = ", ".join(f"{length} {name}" for name, length in lengths.items())
            raise SightbenchError(f"There are {counts}. Give equally many of each.")
        super().add_batch(**self.checked(columns))  # type: ignore[misc]

    def compute(self, **given: Any) -> Any:
        """Score the items given here and those added before."""
        known = inspect.signature(self._compute).parameters  # type: ignore[attr-defined]
        for name in given.keys() - known.keys():
            raise unknown_name("input", name, known)
        # `evaluate` reports absent inputs in several ways, none of which names the input.
        if any(given.get(name) is not None for name in self.features):
            self.add_batch(**{name: given.pop(name, None) for name in self.features})
        elif self.writer is None:  # type: ignore[attr-defined]
            raise SightbenchError(f"There is nothing to score. Give {', '.join(self.features)}.")
        return super().compute(**given)  # type: ignore[misc]


def finite_numbers(values: Any, name: str) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise SightbenchError(f"{name} must hold numbers, in rows of equal length.") from None
    if not np.isfinite(numbers).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(numbers)))[0].tolist()
        raise SightbenchError(f"{name}{place} is not a finite number. Replace or remove it.")
    return numbers


def whole_numbers(values: Any, name: str, low: int, high: int | None = None) -> NDArray[np.int64]:
    """A flat list of whole numbers from `low` to `high`, both included."""
    numbers = finite_numbers(values, name)
    if numbers.ndim != 1:
        raise SightbenchError(f"{name} must be a flat list, with one number an item.")
    wrong = (numbers != np.rint(numbers)) | (numbers < low)
    wrong |= numbers > (2**53 if high is None else high)
    for index in np.flatnonzero(wrong):
        span = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise SightbenchError(f"{name}[{index}] is {numbers[index]:g}. Give a whole number {span}.")
    return numbers.astype(np.int64)


def per_item(values: Any, name: str, count: int) -> list[Any]:
    if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != count:
        raise SightbenchError(f"{name} must be a list with one entry for each of {count} items.")
    return list(values)


def item_labels(given: Any, name: str, default: list[str], count: int) -> list[str]:
    """An optional input with a label for each item, as text."""
    return default if given is None else [str(label) for label in per_item(given, name, count)]


def as_outputs(scores: Mapping[str, Score], human: Mapping[str, Score] | None = None) -> dict:
    """Each value under its name, then `intervals`, and `human` where there are such values."""
    outputs: dict[str, Any] = {name: score.value for name, score in scores.items()}
    outputs["intervals"] = {name: [score.low, score.high] for name, score in scores.items()}
    if human:
        outputs["human"] = {name: score.value for name, score in human.items()}
    return outputs


def checked_fixations(values: Any, name: str) -> Fixations:
    """From a list of [x, y], or from a scanpath of a dataset's row, which has `x` and `y`."""
    if isinstance(values, Mapping):
        x, y = (finite_numbers(values.get(axis), f"{name}[{axis!r}]") for axis in "xy")
        if x.ndim != 1 or x.shape != y.shape:
            raise SightbenchError(f"{name} must have the lists x and y, of one length.")
        values = np.column_stack([x, y])
    points = finite_numbers(values, name)
    if points.shape != (0,) and points.shape[1:] != (2,):
        raise SightbenchError(f"{name} must be a list of [x, y] fixations.")
    return as_fixations(points)


def checked_scanpaths(values: Any, name: str) -> list[Fixations]:
    if not isinstance(values, list | tuple | np.ndarray):
        raise SightbenchError(f"{name} must be a list of scanpaths.")
    return [checked_fixations(path, f"{name}[{index}]") for index, path in enumerate(values)]


def checked_size(value: Any, name: str) -> Size:
    """[height, width], or one number for both."""
    if value is None or np.size(value) not in (1, 2):
        raise SightbenchError(f"Give {name} as [height, width].")
    sides = whole_numbers(np.ravel(value), name, 1)
    return int(sides[0]), int(sides[-1])


def item_names(count: int) -> list[str]:
    """Names that sort as the items stand."""
    return [f"{index:09}" for index in range(count)]
