"""Every model on every stimulus, and the outputs that are saved."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sightbench.brench.stimuli import Stimulus, resolve
from sightbench.core import files, user_code
from sightbench.core.arrays import to_numpy
from sightbench.core.errors import SightbenchError, warn
from sightbench.core.models import describe, origin_of, parameters_of
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress
from sightbench.core.version import VERSION
from sightbench.loaders.brightness.checks import checked_map, checked_ppd
from sightbench.readers.images import UNREADABLE
from sightbench.tracks.brightness.protocol import FunctionModel, as_model, model_of

_CACHE_FORMAT = 1
STIMULI_KEY = "input_stimuli"
# Below this many pixels in all, starting workers takes longer than the work.
PARALLEL_FROM_PIXELS = 500_000

Output = dict[str, Any]


@dataclass(frozen=True)
class _Model:
    """`given_ppd` is the resolution in its params, which overrides the stimulus's."""

    name: str
    model: Any
    given_ppd: Any = None

    @cached_property
    def is_ours(self) -> bool:
        """Whether it is one of our classical models, which its fields describe in full."""
        return is_dataclass(self.model) and origin_of(self.model).built_in

    def ppd(self, name: str, stimulus: Stimulus) -> float | None:
        """The resolution, for the models that read one."""
        if not getattr(self.model, "needs_ppd", True):
            return None
        what = f"Stimulus {name!r}, for model {self.name!r},"
        return checked_ppd(stimulus.ppd if self.given_ppd is None else self.given_ppd, what)

    def key(self, first: Output | None) -> str:
        """A user's model may read anything, so it is known by its fresh output for one image."""
        if first is None:
            return files.digest([VERSION, type(self.model).__name__, asdict(self.model)])
        code, parameters = user_code.code_digest(self.model), parameters_of(self.model)
        return files.digest([self.name, code, parameters, _digest_of(first["image"])])

    def output(self, name: str, stimulus: Stimulus) -> Output:
        image, ppd = stimulus.img.copy(), self.ppd(name, stimulus)
        if isinstance(self.model, FunctionModel):
            output = self.model.output(image, ppd)
        else:
            output = {"image": self.model.predict(image, ppd=ppd)}
        what = f"The output of model {self.name!r} for stimulus {name!r}"
        return {**output, "image": checked_map(to_numpy(output["image"]), image.shape, what)}


def _digest_of(image: np.ndarray) -> str:
    return files.digest([str(image.dtype), image.shape, files.digest(image.tobytes())])


def run(
    models: Iterable[Any] | Mapping[str, Any],
    stimuli: Mapping[str, Any],
    evaluate_each: Callable[[str, str, Output, Any, Path], object] | None = None,
    evaluate_all: Callable[[Path], object] | None = None,
    outputs_dir: files.StrPath | None = None,
    load: bool = False,
    save: bool | None = None,
    *,
    ppd: float | None = None,
    input_range: tuple[float, float] | None = None,
    workers: int | None = None,
) -> dict[str, dict[str, Any]]:
    """Run each model on each stimulus.

    Args:
        models: Each is `{"name": ..., "model_func": ..., "params": ...}`, an object with
            `predict(image, ppd)`, or a name that `sightbench.load_model` takes.
        stimuli: By name, a `Stimulus`, a stimupy dictionary, an array or an image file.
        evaluate_each: Called after each output, with `(model_name, stimulus_name, model_output,
            stim, outputs_dir)`.
        evaluate_all: Called at the end, with `(outputs_dir)`.
        outputs_dir: Where outputs are saved.
        load: Reuse saved outputs where neither the model nor the image has changed. Your own
            models still run on the first stimulus, which shows whether they have.
        save: Whether to save outputs. By default, if `outputs_dir` is given.
        ppd: Pixels per degree, for the stimuli that have none.
        input_range: `(black, white)`, for the stimuli that have none.
        workers: Processes for our classical models. Your own run in this process.

    Returns:
        `{"input_stimuli": {name: stimulus}, model_name: {name: output}, ...}`

    Example:
        >>> outputs = run(["odog"], stimuli_of("domijan2015", ["white"]))
        >>> outputs["odog"]["white"]["image"].shape
        (100, 100)
    """
    configured = _configured(models)
    if not isinstance(stimuli, Mapping):
        raise SightbenchError("stimuli must be a dictionary, as in {'my_stimulus': stimulus}.")
    given, ready = {}, {}
    for name, stimulus in stimuli.items():
        given[name], ready[name] = resolve(name, stimulus, ppd, input_range)
    resolutions = {
        (model.name, name): model.ppd(name, ready[name]) for model in configured for name in ready
    }
    save = outputs_dir is not None if save is None else save
    folder = files.home() / "brench" if outputs_dir is None else Path(outputs_dir)
    if save or evaluate_each or evaluate_all:
        files.check_writable(folder / "cache" / "entry")
        folder.mkdir(parents=True, exist_ok=True)
    cache = folder / "cache"
    keys = {model.name: model.key(None) for model in configured if model.is_ours}

    def outputs_for(name: str, ours: bool) -> dict[str, tuple[Output, bool]]:
        """Each model's output, and whether it is a saved one."""
        outputs = {}
        for model in (model for model in configured if model.is_ours == ours):
            fresh = None
            if model.name not in keys:
                fresh = model.output(name, ready[name])
                keys[model.name] = model.key(fresh) if load or save else ""
            shown = [_digest_of(ready[name].img), resolutions[model.name, name]]
            path = cache / f"{files.digest([keys[model.name], *shown])}.npz"
            saved = load_output(path) if load and not fresh else None
            output = fresh or saved or model.output(name, ready[name])
            if save and not saved:
                _save_output(path, output, model.name)
            outputs[model.name] = output, bool(saved)
        return outputs

    our_count = sum(model.is_ours for model in configured)
    if our_count * sum(stimulus.img.size for stimulus in ready.values()) < PARALLEL_FROM_PIXELS:
        workers = 1
    computed = parallel_map(lambda name: outputs_for(name, ours=True), list(ready), workers)
    results: dict[str, dict[str, Any]] = {STIMULI_KEY: given} | {m.name: {} for m in configured}
    reused: Counter[str] = Counter()
    for name, ours in zip(progress(ready, "Running models", unit="image"), computed, strict=True):
        outputs = ours | outputs_for(name, ours=False)
        for model_name in (model.name for model in configured):
            results[model_name][name], is_saved = outputs[model_name]
            reused[model_name] += is_saved
            if evaluate_each:
                evaluate_each(model_name, name, results[model_name][name], given[name], folder)
    for model_name, count in (+reused).items():
        message = f"Reused {count} of {len(ready)} outputs of {model_name}, saved in {cache}."
        print(message, "To compute them again, leave out load=True.", file=sys.stderr)
    if evaluate_all:
        evaluate_all(folder)
    return results


def _configured(models: Any) -> list[_Model]:
    if isinstance(models, Mapping) and "model_func" not in models:
        models = [
            {"name": name, **(entry if isinstance(entry, Mapping) else {"model_func": entry})}
            for name, entry in models.items()
        ]
    elif isinstance(models, Mapping | str) or not isinstance(models, Iterable):
        models = [models]
    configured: dict[str, _Model] = {}
    for number, entry in enumerate(models, 1):
        if isinstance(entry, Mapping):
            name, function = entry.get("name"), entry.get("model_func")
            if not isinstance(name, str) or function is None:
                raise SightbenchError(
                    f"Model {number} needs a name and a model_func, as in "
                    "{'name': 'odog', 'model_func': adapters.odog, 'params': {}}."
                )
            params = {} if entry.get("params") is None else entry["params"]
            is_named = isinstance(function, str)
            model = (
                loaded(function, params) if is_named else model_of(loaded(function), params, name)
            )
        else:
            model, params = model_of(as_model(loaded(entry)), {}, f"model {number}"), {}
            name = describe(model).name
        if name in configured or name == STIMULI_KEY:
            raise SightbenchError(f"Model {number}: the name {name!r} is taken. Choose another.")
        configured[name] = _Model(
            name, model, params.get("ppd") if isinstance(params, Mapping) else None
        )
    return list(configured.values())


def loaded(model: Any, params: Mapping[str, Any] | None = None) -> Any:
    """A model that was given by its name, and for a backbone its brightness read-out."""
    from sightbench.runner import loading, running

    built = loading.load_model(model, params or {}) if isinstance(model, str) else model
    return running.for_track(built, "brightness")


def load_output(path: Path) -> Output | None:
    """None where the file is absent, damaged or of another format."""
    with suppress(*UNREADABLE), path.open("rb") as file, np.load(file) as arrays:
        record = json.loads(str(arrays["record"]))
        if record["format_version"] == _CACHE_FORMAT:
            return _decoded(record["output"], arrays)
    return None


def _save_output(path: Path, output: Output, model_name: str) -> None:
    """As arrays and JSON, so that loading it runs no code."""
    arrays: dict[str, Any] = {}
    try:
        record = {"format_version": _CACHE_FORMAT, "output": _encoded(output, arrays)}
    except TypeError as error:
        warn(f"The output of {model_name!r} is not saved: {error}")
        return
    with files.whole_file(path) as draft:
        np.savez(draft, record=json.dumps(record), **arrays)


def _encoded(value: Any, arrays: dict[str, Any]) -> list[Any]:
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return ["array" if isinstance(value, np.ndarray) else "scalar", name]
    if value is None or isinstance(value, str | int | float):
        return ["plain", value]
    if isinstance(value, dict):
        return ["dict", [_encoded(pair, arrays) for pair in value.items()]]
    if isinstance(value, list | tuple):
        kind = "list" if isinstance(value, list) else "tuple"
        return [kind, [_encoded(entry, arrays) for entry in value]]
    raise TypeError(
        f"it holds a {type(value).__name__}. Return arrays, numbers, text, lists and dictionaries."
    )


def _decoded(encoded: list[Any], arrays: Any) -> Any:
    kind, content = encoded
    if kind == "plain":
        return content
    if kind in ("array", "scalar"):
        return arrays[content] if kind == "array" else arrays[content][()]
    return {"dict": dict, "list": list, "tuple": tuple}[kind](
        [_decoded(entry, arrays) for entry in content]
    )
