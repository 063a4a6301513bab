"""The check that the models' numeric parameters share."""

from __future__ import annotations

from math import isfinite
from numbers import Real

from sightbench.core.errors import SightbenchError


def require_positive(model: object, *names: str, whole: bool = False) -> None:
    """Refuse parameters of a frozen dataclass that are not above zero, and settle their type."""
    for name in names:
        value = getattr(model, name)
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else 0.0
        if not (isfinite(number) and number > 0) or (whole and not number.is_integer()):
            kind = "whole number" if whole else "number"
            raise SightbenchError(f"{name} is {value!r}. Give a {kind} above zero.")
        object.__setattr__(model, name, int(number) if whole else number)
