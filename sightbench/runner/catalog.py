"""Models by name: ours, those that other packages register, and those in a user's file."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Any

from sightbench.baselines.entry import ModelEntry
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.models import Origin, record_origin
from sightbench.runner.model_files import run_file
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
    record_origin(model, Origin(name, arguments))
    return model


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


def from_file(name: str) -> tuple[Any, Origin]:
    """What FILE.py:NAME stands for: a model, or a class or function that builds one."""
    if name.endswith(".py"):
        raise SightbenchError(f"Name the model inside the file, as in {name}:MyModel.")
    location, _, attribute = name.rpartition(":")
    module, revision = run_file(location)
    if not hasattr(module, attribute):
        own = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
        ]
        raise unknown_name(f"model in {location}:", attribute, own)
    return getattr(module, attribute), Origin(attribute, {}, revision, module.__name__)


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
