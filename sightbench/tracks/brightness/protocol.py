"""What a brightness model gets and what it returns.

BRENCH's model functions, `function(params, image) -> {"image": map}`, are wrapped as such models.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.models import record_origin


@runtime_checkable
class MapModel(Protocol):
    """With `parallel = True`, a model is run in a process a core, and keeps no state."""

    def predict(self, image: np.ndarray, ppd: float) -> np.ndarray:
        """Brightness, in any units, at each pixel of a float32 image in [0, 1]."""


@runtime_checkable
class JudgingModel(Protocol):
    """For a model that makes no map. One that has both methods is asked for its map."""

    def judge(
        self, image: np.ndarray, ppd: float, first_mask: np.ndarray, second_mask: np.ndarray
    ) -> float | None:
        """Above 0 if the first target is brighter, below if the second, None for no answer."""


class FunctionModel:
    """A function that has a parameter `ppd` is also given the image's pixels per degree."""

    def __init__(self, function: Callable[..., Any], params: Any, name: str | None) -> None:
        self.function, self.params = function, params
        self.name = name or getattr(function, "__name__", type(function).__name__)
        self.parameters = dict(params) if isinstance(params, Mapping) else {}

    def predict(self, image: Any, ppd: float | None = None) -> Any:
        return self.output(image, ppd)["image"]

    def output(self, image: Any, ppd: float | None) -> Mapping[str, Any]:
        resolution = {"ppd": ppd} if self.needs_ppd else {}
        params = copy(self.params) if isinstance(self.params, dict) else self.params
        output = self.function(params, image, **resolution)
        if not isinstance(output, Mapping) or "image" not in output:
            raise SightbenchError(
                f"Model {self.name!r} returned no 'image'. Return a dictionary, as in "
                "{'image': brightness_map}."
            )
        return output

    @property
    def needs_ppd(self) -> bool:
        return "ppd" in list(_arguments(self.function))[2:]


def as_model(given: Any, params: Mapping[str, Any] | None = None) -> Any:
    """A model for a BRENCH function or its dictionary. Anything else is given back as it is."""
    if isinstance(given, Mapping) and "model_func" in given:
        own = {} if given.get("params") is None else given["params"]
        return model_of(
            given["model_func"], {**own, **params} if params else own, given.get("name")
        )
    names = _function_arguments(given)
    is_function = len(names) >= 2 and names[1] != "ppd"
    return model_of(given, dict(params or {})) if is_function else given


def is_model_function(given: Any) -> bool:
    """Tell a BRENCH function from one that builds a model, by the name of either argument."""
    names = _function_arguments(given)
    return len(names) >= 2 and (names[0] == "params" or names[1] in ("image", "img", "stimulus"))


def model_of(function: Any, params: Any, name: str | None = None) -> Any:
    """`function` may also be a model, a class of models, or one of `brench.adapters`."""
    is_model = hasattr(function, "predict")
    if hasattr(function, "_build_model") or (is_model and inspect.isclass(function)):
        model = function(**params) if is_model else function._build_model(params)
        record_origin(model, name=name, parameters=params, built_in=not is_model)
        return model
    if is_model and params:
        raise SightbenchError(
            f"Model {name!r} is already built, so it takes no params. Give its class, or leave "
            "them out."
        )
    if not is_model and not callable(function):
        raise SightbenchError(
            f"The model_func of {name!r} must be a function of (params, image), or a model with "
            "predict(image, ppd)."
        )
    return function if is_model else FunctionModel(function, params, name)


def _function_arguments(given: Any) -> list[str]:
    is_function = inspect.isroutine(given) or isinstance(given, partial)
    return list(_arguments(given)) if is_function or hasattr(given, "_build_model") else []


def _arguments(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # Compiled functions may have no signature.
        return {}
