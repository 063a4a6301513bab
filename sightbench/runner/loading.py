"""From whatever a user gives as a model: a listed name, a file, a folder, a Hub id or an object."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from sightbench.adapters import repositories
from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed, needing_packages, refusing_exit
from sightbench.core.models import is_module, record_origin
from sightbench.runner import catalog
from sightbench.runner.model_files import from_file
from sightbench.tracks import all_tracks

_WEIGHTS = ("checkpoint", "weights_key")
_SAYS_LITTLE = re.compile(
    r"(_|build|make|create|get|load|new|my|main|from|pretrained|config|model|module|net|network"
    r"|backbone|<lambda>)*"
)


def load_model(model: Any, parameters: Mapping[str, Any]) -> Any:
    """A torch module becomes a backbone, unless it has a track's methods of its own."""
    is_named = isinstance(model, str | PathLike)
    own_name = getattr(getattr(model, "func", model), "__name__", type(model).__name__)
    name, source = (str(model), [_absolute(model)]) if is_named else (own_name, [])
    with needing_packages(f"The model {name}"), refusing_exit(name):
        if not is_named:
            loaded = _from_python(model, name, parameters, name=name if is_factory(model) else None)
        elif catalog.is_file(name):
            path, _, attribute = name.rpartition(":")
            found, module, revision = from_file(name)
            source = [_absolute(path), attribute, revision]
            facts = {"name": attribute, "revision": revision, "module": module}
            loaded = _from_python(found, name, parameters, **facts)
        else:
            loaded = _from_name(name, parameters)
    if isinstance(checkpoint := parameters.get("checkpoint"), str | PathLike):
        source.append(_absolute(checkpoint))
    if stated := parameters.get("name") or ":".join(source):
        record_origin(loaded, source=str(stated))
    return loaded


def _absolute(name: Any) -> str:
    path = Path(str(name)).expanduser()
    return str(path.absolute() if path.exists() else name)


def _from_name(name: str, parameters: Mapping[str, Any]) -> Any:
    if catalog.is_python_model(name):
        return catalog.load(name, parameters)
    if "checkpoint" in parameters:
        raise SightbenchError(
            f"{name} brings its own weights. To load a checkpoint, write a function that "
            "builds the network, and name that, as in: net.py:build --checkpoint FILE"
        )
    if "server" in parameters:
        from sightbench.adapters.vlm.served import ServedVlm

        return catalog.build(partial(ServedVlm, name), name, parameters)
    return (_from_repository if is_repository(name) else catalog.load)(name, parameters)


def is_repository(name: str) -> bool:
    """Whether the name stands for a folder or a Hub id."""
    return not catalog.is_python_model(name) and ("/" in name or Path(name).exists())


def is_factory(model: object) -> bool:
    return inspect.isclass(model) or inspect.isroutine(model) or isinstance(model, partial)


def _from_python(found: Any, name: str, given: Mapping[str, Any], /, **origin: Any) -> Any:
    """`found` is a model, or a class or function that builds one. That gets what it names."""
    model, own, rest = found, {}, dict(given)
    if adapted := [m for track in all_tracks() if (m := track.adapt(found, given)) is not None]:
        model, own, rest = adapted[0], rest, {}
    elif is_factory(found):
        takes = inspect.signature(found).parameters
        is_plain_class = inspect.isclass(found) and not hasattr(found, "state_dict")
        own = {k: v for k, v in given.items() if is_plain_class or k in takes or not _is_ours(k)}
        rest = {key: value for key, value in given.items() if key not in own}
        with _seeded(given.get("seed")):
            model = catalog.build(found, name, own)
    if is_module(model) and not any(track.can_run(model) for track in all_tracks()):
        from sightbench.adapters.read_outs import from_module

        wrap = partial(from_module, model, _module_name(found, name, own), own)
        return catalog.build(wrap, name, rest)
    path, key = (rest.pop(each, None) for each in _WEIGHTS) if is_module(model) else (None, None)
    if is_module(model) and "seed" in rest and (path or is_factory(found)):
        own["seed"] = rest.pop("seed")
    if rest and is_factory(found) and not path:
        model, own = catalog.build(found, name, given), dict(given)
    elif rest:
        raise SightbenchError(
            f"{name} is a finished model and takes no parameters, such as {listed(rest)}. "
            "Give the torch module itself, or a class or function that builds the model."
        )
    if is_module(model):
        from sightbench.adapters.backbones.from_module import verified_copy

        model = verified_copy(model, name, path, key)
    if path:
        path = Path(path).expanduser()
        content = [origin.get("revision"), files.digest(path.read_bytes()), key]
        origin |= {"name": repositories.path_name(path), "revision": files.digest(content)[:12]}
    if origin["name"]:
        record_origin(model, **origin, parameters=own, built_in=False)
    return model


def _is_ours(parameter: str) -> bool:
    """Whether `backbone` takes it, so that a module's own builder need not."""
    from sightbench.adapters.read_outs import from_module

    return parameter in inspect.signature(partial(from_module, None, None, {})).parameters


def _module_name(found: Any, name: str, parameters: Mapping[str, Any]) -> str | None:
    """A function's own name, unless that says as little as "build": then its file's, if any."""
    if isinstance(parameters.get("checkpoint"), str | PathLike):
        return repositories.path_name(Path(parameters["checkpoint"]))
    file, _, function = name.rpartition(":")
    is_function = is_factory(found) and not inspect.isclass(getattr(found, "func", found))
    if is_function and not _SAYS_LITTLE.fullmatch(function):
        return function
    return Path(file).stem if catalog.is_file(name) and not inspect.isclass(found) else None


def _seeded(seed: object) -> AbstractContextManager[None]:
    if not isinstance(seed, int) or "torch" not in sys.modules:
        return nullcontext()
    from sightbench.adapters.devices import seeded

    return seeded(seed)


def _from_repository(name: str, parameters: Mapping[str, Any]) -> Any:
    """A backbone, a vision-language model, or a checkpoint of ours."""
    is_timm = name.startswith("timm/") and repositories.hub_id(name)
    try:
        config = {} if is_timm else repositories.locate(name).config
    except SightbenchError:
        if (folder := repositories.find_checkpoint(name)) is None:
            raise
        from sightbench.adapters.learners import load_checkpoint

        trained = load_checkpoint(folder, parameters, load_model)
        record_origin(trained, built_in="architecture" not in parameters)
        return trained
    if repositories.is_vision_language(config):
        from sightbench.adapters.vlm.local import LocalVlm

        return catalog.build(partial(LocalVlm, name), name, parameters)
    from sightbench.adapters.read_outs import from_repository

    return catalog.build(partial(from_repository, name), name, parameters)
