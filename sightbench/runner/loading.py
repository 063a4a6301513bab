"""From whatever a user gives as a model: a listed name, a file, a folder, a Hub id or an object."""

from __future__ import annotations

import dataclasses
import inspect
import re
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sightbench.adapters import repositories
from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed, needing_packages
from sightbench.core.models import Origin, record_origin
from sightbench.runner import catalog
from sightbench.tracks import all_tracks
from sightbench.tracks.brightness import protocol as functions

if TYPE_CHECKING:
    from sightbench.baselines.training.learner import NetworkLearner

_HEAD_PARAMETERS = ("learning_rate", "weight_decay")
_WEIGHTS = {"checkpoint", "weights_key"}
_SAYS_LITTLE = re.compile(
    r"(_|build|make|create|get|load|new|my|main|from|pretrained|config|model|module|net|network"
    r"|backbone|<lambda>)*"
)
_FOR_A_MODULE = {
    "layers",
    "name",
    "mean",
    "std",
    "size",
    "seed",
    "trained_on",
    "likeness_alone",
    *_WEIGHTS,
}


def load_model(model: Any, parameters: Mapping[str, Any]) -> Any:
    """A torch module becomes a backbone, unless it has a track's methods of its own."""
    if not isinstance(model, str | PathLike):
        name = getattr(getattr(model, "func", model), "__name__", type(model).__name__)
        return _from_python(model, name, Origin(name) if is_factory(model) else None, parameters)
    name = str(model)
    with needing_packages(f"The model {name}"):
        if catalog.is_file(name):
            found, origin = catalog.from_file(name)
            return _from_python(found, name, origin, parameters)
        if "checkpoint" in parameters and not catalog.is_python_model(name):
            raise SightbenchError(
                f"{name} brings its own weights. To load a checkpoint, write a function that "
                "builds the network, and name that, as in: net.py:build --checkpoint FILE"
            )
        if "server" in parameters and not catalog.is_python_model(name):
            from sightbench.adapters.vlm.served import ServedVlm

            return catalog.build(partial(ServedVlm, name), name, parameters)
        if is_repository(name):
            return _from_repository(name, parameters)
        return catalog.load(name, parameters)


def is_repository(name: str) -> bool:
    """Whether the name stands for a folder or a Hub id."""
    return not catalog.is_python_model(name) and ("/" in name or Path(name).exists())


def is_factory(model: object) -> bool:
    return inspect.isclass(model) or inspect.isroutine(model) or isinstance(model, partial)


def _has_abilities(model: object) -> bool:
    return any(track.can_run(model) for track in all_tracks())


def _from_python(found: Any, name: str, origin: Origin | None, given: Mapping[str, Any]) -> Any:
    """`found` is a model, or a class or function that builds one. That gets what it names."""
    model, own, rest = found, {}, dict(given)
    is_function = functions.is_model_function(found) or not is_factory(found)
    if is_function and (wrapped := functions.as_model(found, given)) is not found:
        model, own, rest = wrapped, rest, {}
    elif is_factory(found):
        takes = inspect.signature(found).parameters
        is_plain_class = inspect.isclass(found) and not hasattr(found, "state_dict")
        own = {
            k: v for k, v in given.items() if is_plain_class or k in takes or k not in _FOR_A_MODULE
        }
        rest = {key: value for key, value in given.items() if key not in own}
        with _seeded(given.get("seed")):
            model = catalog.build(found, name, own)
    if "torch" in sys.modules and not _has_abilities(model):
        from sightbench.adapters import read_outs

        if read_outs.is_module(model):
            wrap = partial(read_outs.from_module, model, _module_name(found, name, own), own)
            return catalog.build(wrap, name, rest)
    if "checkpoint" in rest and hasattr(model, "load_state_dict"):
        model, origin = _with_weights(model, name, origin, rest)
        own |= {key: rest.pop(key) for key in rest.keys() & {"seed"}}
        rest = {key: value for key, value in rest.items() if key not in _WEIGHTS}
    if rest and is_factory(found):
        model, own = catalog.build(found, name, given), dict(given)
    elif rest:
        raise SightbenchError(
            f"{name} is a finished model and takes no parameters, such as {listed(rest)}. "
            "Give the torch module itself, or a class or function that builds the model."
        )
    if hasattr(model, "named_modules") and ("checkpoint" not in given or "checkpoint" in own):
        from sightbench.adapters.backbones.from_module import verified_copy

        model = verified_copy(model, name)
    if origin:
        record_origin(model, dataclasses.replace(origin, parameters=own))
    return model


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


def _with_weights(
    module: Any, name: str, origin: Origin | None, parameters: Mapping[str, Any]
) -> tuple[Any, Origin]:
    """A copy of a module that has a track's methods, with a checkpoint's weights."""
    from sightbench.adapters.backbones.from_module import verified_copy

    path, origin = Path(str(parameters["checkpoint"])).expanduser(), origin or Origin()
    module = verified_copy(module, name, path, parameters.get("weights_key"))
    content = [origin.revision, files.digest(path.read_bytes()), parameters.get("weights_key")]
    called, revision = repositories.path_name(path), files.digest(content)[:12]
    return module, dataclasses.replace(origin, name=called, revision=revision)


def _from_repository(name: str, parameters: Mapping[str, Any]) -> Any:
    """A backbone, a vision-language model, or a checkpoint of ours."""
    from sightbench.adapters.read_outs import from_repository
    from sightbench.adapters.vlm.local import LocalVlm, is_vision_language

    is_timm = name.startswith("timm/") and repositories.hub_id(name)
    try:
        config = {} if is_timm else repositories.locate(name).config
    except SightbenchError:
        if (folder := repositories.find_checkpoint(name)) is None:
            raise
        from sightbench.runner.learners import load_checkpoint

        return load_checkpoint(folder, parameters, load_model)
    kind = LocalVlm if is_vision_language(config) else from_repository
    return catalog.build(partial(kind, name), name, parameters)


def load_learner(name: str, parameters: Mapping[str, Any]) -> NetworkLearner:
    """What `sightbench train` trains. A backbone stands for a head on it."""
    from sightbench.runner.learners import as_learner

    own = _HEAD_PARAMETERS if is_repository(name) or "checkpoint" in parameters else ()
    rates = {key: value for key, value in parameters.items() if key in own}
    others = {key: value for key, value in parameters.items() if key not in own}
    return as_learner(load_model(name, others), name, rates)
