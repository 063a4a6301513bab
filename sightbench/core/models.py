"""What a submission records about its model, and how that is read off a model object."""

from __future__ import annotations

import dataclasses
import inspect
import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field, JsonValue

from sightbench.core.options import Typed, checked

Role = Literal["model", "trivial", "reference"]

_ORIGIN = "_sightbench_origin"


class ModelInfo(Typed):
    """A `trivial` row shows what a score is worth. A `reference` row takes no rank."""

    name: str = Field(min_length=1, max_length=200)
    revision: str | None = None
    parameters: dict[str, JsonValue] = {}
    role: Role = "model"
    trained_on: str | None = None
    notes: tuple[str, ...] = ()


def record_origin(
    model: object, name: str, parameters: Mapping[str, Any], revision: str | None = None
) -> None:
    """Remember the name and parameters that a model was loaded with."""
    if hasattr(model, "__dict__"):
        vars(model)[_ORIGIN] = {"name": name, "parameters": dict(parameters), "revision": revision}


def describe(model: object) -> ModelInfo:
    """Read the optional attributes `name`, `revision`, `role`, `trained_on` and `notes`.

    The parameters are those it was loaded with, a dataclass's public fields, and a mapping
    called `parameters`, each in turn overriding the one before.
    """
    origin = getattr(model, _ORIGIN, {})
    parameters = dict(origin.get("parameters", {}))
    if dataclasses.is_dataclass(model):
        public = [f.name for f in dataclasses.fields(model) if f.init and f.name[0] != "_"]
        parameters |= {name: getattr(model, name) for name in public}
    if isinstance(declared := getattr(model, "parameters", None), Mapping):
        parameters |= declared
    notes = getattr(model, "notes", ())
    trained_on = getattr(model, "trained_on", None)
    if isinstance(trained_on, list | tuple):
        trained_on = ", ".join(trained_on) or None
    attributes = {
        "name": getattr(model, "name", None) or origin.get("name") or type(model).__name__,
        "revision": getattr(model, "revision", None) or origin.get("revision"),
        "parameters": _plain(parameters),
        "role": getattr(model, "role", "model"),
        "trained_on": trained_on,
        "notes": (notes,) if isinstance(notes, str) else notes,
    }
    return checked(ModelInfo, attributes, "model attribute")


def for_track(model: Any, track: str) -> Any:
    """A backbone's read-out for the track, which is a model of its own. Other models stay as is."""
    read_out = getattr(model, "_read_out_for", None)
    return read_out(track) if read_out else model


def learns_here(model: Any, arguments: int, other_ability: str) -> bool:
    """Whether `fit` is for this track. With two abilities, its number of arguments tells."""
    if hasattr(model, "fit") and hasattr(model, other_ability):
        try:
            inspect.signature(model.fit).bind(*[None] * arguments)
        except TypeError:
            return False
    return hasattr(model, "fit")


def _plain(value: object) -> Any:
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.size <= 64):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    # A repr could hold an address, which would change the digest from one run to the next.
    return str(value) if hasattr(value, "__fspath__") else f"<{type(value).__name__}>"
