"""Models by name: ours, those that other packages register, and those in a user's file."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import cloudpickle

from sightbench.baselines import repositories
from sightbench.baselines.entry import ModelEntry
from sightbench.baselines.training import locating
from sightbench.core import files
from sightbench.core.errors import SightbenchError, missing_package, unknown_name
from sightbench.core.models import record_origin
from sightbench.tracks import TRACK_NAMES

ENTRY_POINT_GROUP = "sightbench.models"


def built_in(track: str) -> tuple[ModelEntry, ...]:
    return tuple(importlib.import_module(f"sightbench.baselines.{track}").MODELS)


def registered() -> list[ModelEntry]:
    """The models of other installed packages."""
    return [
        ModelEntry(
            point.name, point.value, f"from {point.dist.name if point.dist else point.value}"
        )
        for point in entry_points(group=ENTRY_POINT_GROUP)
    ]


def load_model(name: str, parameters: Mapping[str, Any]) -> Any:
    try:
        if _is_file(name):
            return _from_file(name, parameters)
        if "server" in parameters and not is_python_model(name):
            from sightbench.baselines.vlm.served import ServedVlm

            return _build(partial(ServedVlm, name), name, parameters)
        if is_repository(name):
            return _from_repository(name, parameters)
        entry = _entry(name)
        arguments = {**entry.preset, **parameters}
        model = _build(pkgutil.resolve_name(entry.factory), name, arguments)
    except ModuleNotFoundError as error:
        raise missing_package(f"The model {name}", error) from error
    record_origin(model, name, arguments)
    return model


def _is_file(name: str) -> bool:
    return name.endswith(".py") or name.rpartition(":")[0].endswith(".py")


def is_python_model(name: str) -> bool:
    """Whether the name stands for a listed model or one in a user's file."""
    return _is_file(name) or any(entry.name == name for entry in _entries())


def is_repository(name: str) -> bool:
    """Whether the name stands for a folder or a Hub id."""
    return ("/" in name or Path(name).exists()) and not is_python_model(name)


def _entries() -> list[ModelEntry]:
    return [*(entry for track in TRACK_NAMES for entry in built_in(track)), *registered()]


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


def _from_repository(name: str, parameters: Mapping[str, Any]) -> Any:
    """A backbone, a vision-language model, or a checkpoint of ours."""
    from sightbench.baselines.read_outs import BackboneModel
    from sightbench.baselines.vlm.local import LocalVlm, is_vision_language

    is_timm = name.startswith("timm/") and repositories.hub_id(name)
    try:
        config = {} if is_timm else repositories.locate(name).config
    except SightbenchError:
        if (folder := locating.find_checkpoint(name)) is None:
            raise
        from sightbench.baselines.training.checkpoints import load_checkpoint

        return load_checkpoint(folder, parameters)
    kind = LocalVlm if is_vision_language(config) else BackboneModel
    return _build(partial(kind, name), name, parameters)


def _from_file(name: str, parameters: Mapping[str, Any]) -> Any:
    if name.endswith(".py"):
        raise SightbenchError(f"Name the model inside the file, as in {name}:MyModel.")
    location, _, attribute = name.rpartition(":")
    path = Path(location).expanduser().absolute()
    source = files.read_bytes(Path(location).expanduser())
    revision = files.digest(source)[:12]
    module = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(f"_sightbench_model_{revision}", None, origin=str(path))
    )
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    cloudpickle.register_pickle_by_value(module)  # A worker could not import it by that name.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # Last, so the user's files shadow no library.
    try:
        code = compile(source, str(path), "exec", dont_inherit=True)
    except SyntaxError as error:
        raise SightbenchError(f"{location}, line {error.lineno}: {error.msg}.") from error
    exec(code, vars(module))
    if not hasattr(module, attribute):
        own = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
        ]
        raise unknown_name(f"model in {location}:", attribute, own)
    found = getattr(module, attribute)
    is_factory = inspect.isclass(found) or inspect.isroutine(found)
    if parameters and not is_factory:
        raise SightbenchError(f"{name} is a finished model and takes no parameters. Name a class.")
    model = _build(found, name, parameters) if is_factory else found
    record_origin(model, attribute, parameters, revision)
    return model


def _build(factory: Callable[..., Any], name: str, arguments: Mapping[str, Any]) -> Any:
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
