"""What a submission records about its model, and how that is read off a model object."""

from __future__ import annotations

import dataclasses
import inspect
import math
import sys
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, JsonValue

from sightbench.core.errors import SightbenchError
from sightbench.core.options import Names, Typed, checked
from sightbench.core.redaction import without_secrets

Role = Literal["model", "trivial", "reference"]

_ORIGIN = "_sightbench_origin"
_NEAR_NAME = 0.85


class ModelInfo(Typed):
    """A `trivial` row shows what a score is worth. A `reference` row takes no rank."""

    name: str = Field(min_length=1, max_length=200)
    revision: str | None = None
    parameters: dict[str, JsonValue] = {}
    role: Role = "model"
    trained_on: str | None = None
    tuned_on: str | None = None
    """The test data that it was fitted or tuned on, which a board shows beside its name."""
    notes: tuple[str, ...] = ()
    unranked: str | None = None
    """Why this run of the model should take no rank, as the end of a sentence."""
    seed_group: str | None = None
    """The same for the seeds of one model, which a table pools, and for no other."""


@dataclasses.dataclass(frozen=True)
class Origin:
    """What a model was loaded with. `module` is that of the user's file, if it came from one.

    `source` is all that the user named it by, and `built_in` says that we made it from our code.
    """

    name: str | None = None
    parameters: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    revision: str | None = None
    module: str | None = None
    source: str | None = None
    built_in: bool = False


def record_origin(model: object, **facts: Any) -> None:
    if hasattr(model, "__dict__"):
        vars(model)[_ORIGIN] = dataclasses.replace(origin_of(model), **facts)


def origin_of(model: object) -> Origin:
    return getattr(model, "__dict__", {}).get(_ORIGIN, Origin())


def is_module(model: object) -> bool:
    """torch is not imported to find out: where it is not loaded yet, no module exists."""
    return isinstance(model, getattr(sys.modules.get("torch.nn"), "Module", ()))


class ModelDeclarations(Typed):
    """The attributes that a model may set on itself. A track's subclass adds its own."""

    controls: Names = ()
    """Shipped rows that its report card shows."""
    parallel: bool = False
    """It may be copied into a process a core."""
    pretrained: bool = False
    keeps_replies: bool = False
    """It stores its own answers, so it stays in one process and is put every question."""

    @classmethod
    def of(cls, model: object) -> Self:
        """A flag's name that holds no truth value, as in `reference = "cat.png"`, is unrelated."""
        values = {name: getattr(model, name) for name in cls.model_fields if hasattr(model, name)}
        values = {name: value for name, value in values.items() if cls._is_meant(name, value)}
        unset = [name for name in cls.model_fields if name not in values and name != "controls"]
        for name in dir(model):
            near = get_close_matches(name.lower(), unset, n=1, cutoff=_NEAR_NAME)
            if near and name[0] != "_" and name not in cls.model_fields:
                value = inspect.getattr_static(model, name, None)
                is_flag = cls.model_fields[near[0]].annotation is bool
                if value is True if is_flag else isinstance(value, tuple) and len(value) == 2:
                    raise SightbenchError(
                        f"{describe(model).name} sets {name} = {value!r:.40}, which has no effect. "
                        f"Did you mean {near[0]}? If not, also set {near[0]} = "
                        f"{cls.model_fields[near[0]].default}."
                    )
        return checked(cls, values, "model attribute")

    @classmethod
    def _is_meant(cls, name: str, value: object) -> bool:
        if cls.model_fields[name].annotation is bool:
            return isinstance(value, bool | np.bool_ | int) and value in (0, 1)
        return not callable(value)


def parameters_of(model: object) -> dict[str, Any]:
    """Those it was loaded with, a dataclass's public fields, and a mapping called `parameters`.

    Each in turn overrides the one before. They may hold secrets, so they are only for digests.
    """
    parameters = dict(origin_of(model).parameters)
    if dataclasses.is_dataclass(model):
        public = [f.name for f in dataclasses.fields(model) if f.init and f.name[0] != "_"]
        parameters |= {name: getattr(model, name) for name in public}
    if isinstance(declared := getattr(model, "parameters", None), Mapping):
        parameters |= declared
    return _plain(parameters)


def describe(model: object) -> ModelInfo:
    """Read the optional attributes that have the names of `ModelInfo`'s fields, less any secret."""
    origin = origin_of(model)
    notes = getattr(model, "notes", ())
    trained_on = getattr(model, "trained_on", None)
    if isinstance(trained_on, list | tuple):
        trained_on = ", ".join(trained_on) or None
    name = getattr(model, "name", None) or origin.name or type(model).__name__
    identity = {"name": name, "revision": getattr(model, "revision", None) or origin.revision}
    attributes = {
        "parameters": parameters_of(model),
        "role": getattr(model, "role", "model"),
        "trained_on": trained_on,
        "unranked": getattr(model, "unranked", None),
        "tuned_on": getattr(model, "tuned_on", None),
        "notes": (notes,) if isinstance(notes, str) else notes,
    }
    return checked(ModelInfo, identity | without_secrets(attributes, model), "model attribute")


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
