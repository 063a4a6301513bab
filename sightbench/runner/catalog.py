"""Models by name: ours, those that other packages register, and those in a user's file."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from numbers import Number
from os import PathLike
from typing import Any

from sightbench.baselines import ModelEntry
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.models import record_origin
from sightbench.tracks import TRACKS

ENTRY_POINT_GROUP = "sightbench.models"


def built_in(track: str) -> tuple[ModelEntry, ...]:
    package = f"sightbench.baselines.{track}"
    return tuple(import_module(package).MODELS) if find_spec(package) else ()


def registered() -> list[ModelEntry]:
    """The models of other installed packages."""
    return [
        ModelEntry(
            point.name, point.value, f"from {point.dist.name if point.dist else point.value}"
        )
        for point in entry_points(group=ENTRY_POINT_GROUP)
    ]


def load(name: str, parameters: Mapping[str, Any]) -> Any:
    entry = _entry(name)
    arguments = {**entry.preset, **parameters}
    model = build(pkgutil.resolve_name(entry.factory), name, arguments)
    # A parameter that is no plain data, such as a function, brings a user's code along.
    is_ours = entry not in registered() and all(map(_is_plain, parameters.values()))
    record_origin(model, name=name, parameters=arguments, built_in=is_ours)
    return model


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | Number | PathLike)


def is_file(name: str) -> bool:
    return name.endswith(".py") or name.rpartition(":")[0].endswith(".py")


def is_python_model(name: str) -> bool:
    """Whether the name stands for a listed model or one in a user's file."""
    return is_file(name) or any(entry.name == name for entry in _entries())


def _entries() -> list[ModelEntry]:
    return [*(entry for track in TRACKS for entry in built_in(track)), *registered()]


def _entry(name: str) -> ModelEntry:
    entries = _entries()
    matches = {entry.factory: entry for entry in entries if entry.name == name}
    if not matches:
        hint = (
            "`sightbench list models` lists them. Name a Hugging Face model by its whole id, such "
            "as timm/resnet18.a1_in1k, and your own as FILE.py:ClassName."
        )
        raise unknown_name("model", name, [entry.name for entry in entries], hint)
    if len(matches) > 1:
        raise SightbenchError(
            f"The name {name!r} is taken by both {' and '.join(matches)}. "
            "Rename the entry point, or uninstall its package."
        )
    return next(iter(matches.values()))


def build(factory: Callable[..., Any], name: str, arguments: Mapping[str, Any]) -> Any:
    signature = inspect.signature(factory)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        for key in arguments:
            if key not in signature.parameters and not takes_any:
                raise unknown_name(f"{name} parameter", key, signature.parameters) from None
        raise SightbenchError(f"{name}: {error}. Give it with --param NAME=VALUE.") from None
    return factory(**arguments)
