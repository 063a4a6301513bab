"""Every model on every stimulus."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sightbench.brench.cache import OutputCache
from sightbench.brench.fingerprint import fingerprint
from sightbench.brench.stimuli import Stimulus, resolve
from sightbench.brench.utils.adapters import Adapter
from sightbench.core import files
from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress
from sightbench.core.version import VERSION
from sightbench.loaders.brightness.checks import checked_map, checked_ppd

STIMULI_KEY = "input_stimuli"
# Below this many pixels in all, starting workers takes longer than the work.
PARALLEL_FROM_PIXELS = 500_000

Output = dict[str, Any]


@dataclass(frozen=True)
class _Model:
    """`built` is our own model behind an adapter, and None for a user's function."""

    name: str
    function: Callable[[Any, Any], Any]
    params: Any
    built: Any

    def ppd(self, name: str, stimulus: Stimulus) -> float | None:
        """The resolution, for those of our models that read one."""
        if self.built is None or not self.built.needs_ppd:
            return None
        what = f"Stimulus {name!r}, for model {self.name!r},"
        return checked_ppd(self.params.get("ppd", stimulus.ppd), what)

    def key(self) -> str | None:
        if self.built is not None:
            return files.digest([VERSION, type(self.built).__name__, asdict(self.built)])
        try:
            return fingerprint([self.name, self.function, self.params])
        except (TypeError, ValueError, RecursionError) as error:
            message = f"Model {self.name!r} is not cached: {error}."
            warnings.warn(message, SightbenchWarning, stacklevel=2)
            return None

    def output(self, name: str, stimulus: Stimulus, shared: dict[Any, Any]) -> Output:
        if hasattr(self.built, "predict_sharing"):
            ppd = self.ppd(name, stimulus)
            return {"image": self.built.predict_sharing(stimulus.img, ppd, shared)}
        if self.built is not None:
            return {"image": self.built.predict(stimulus.img, self.ppd(name, stimulus))}
        params = dict(self.params) if isinstance(self.params, dict) else self.params
        output = self.function(params, stimulus.img.copy())
        if not isinstance(output, Mapping) or "image" not in output:
            raise SightbenchError(
                f"Model {self.name!r} returned no 'image' for stimulus {name!r}. "
                "Return a dictionary, as in {'image': brightness_map}."
            )
        what = f"The output of model {self.name!r} for stimulus {name!r}"
        return {**output, "image": checked_map(output["image"], stimulus.img.shape, what)}


def run(
    models: Iterable[Mapping[str, Any]] | Mapping[str, Any],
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
    """Return `{"input_stimuli": {name: stimulus}, model_name: {name: output}, ...}`.

    A model is `{"name": ..., "model_func": ..., "params": ...}`. `evaluate_each(model_name,
    stimulus_name, model_output, stim, outputs_dir)` follows each output, and
    `evaluate_all(outputs_dir)` the last. Outputs are saved where `outputs_dir` is given, unless
    `save` is false, and `load` takes up saved ones. `ppd` and `input_range` serve the stimuli that
    have none. Our models run on `workers` cores, and your own functions in this process.
    """
    configured = _configured(models)
    given, ready = _resolved(stimuli, ppd, input_range)
    resolutions = {
        (model.name, name): model.ppd(name, ready[name]) for model in configured for name in ready
    }
    save = outputs_dir is not None if save is None else save
    folder = files.home() / "brench" if outputs_dir is None else Path(outputs_dir)
    if save or evaluate_each or evaluate_all:
        files.check_writable(folder / "cache" / "entry")
        folder.mkdir(parents=True, exist_ok=True)
    cache = OutputCache(folder / "cache")
    keys = {model.name: model.key() if load or save else None for model in configured}

    def outputs_for(name: str, ours: bool) -> dict[str, Output]:
        shared: dict[Any, Any] = {}
        pixels = fingerprint(ready[name].img) if load or save else None
        outputs = {}
        for model in (model for model in configured if (model.built is not None) == ours):
            key = keys[model.name]
            key = key and files.digest([key, pixels, resolutions[model.name, name]])
            output = cache.load(key) if key and load else None
            if output is None:
                output = model.output(name, ready[name], shared)
                if key and save:
                    cache.save(key, output, model.name)
            outputs[model.name] = output
        return outputs

    our_count = sum(model.built is not None for model in configured)
    if our_count * sum(stimulus.img.size for stimulus in ready.values()) < PARALLEL_FROM_PIXELS:
        workers = 1
    computed = parallel_map(lambda name: outputs_for(name, ours=True), list(ready), workers)
    results: dict[str, dict[str, Any]] = {STIMULI_KEY: given} | {name: {} for name in keys}
    for name, ours in zip(progress(ready, "Running models", unit="image"), computed, strict=True):
        outputs = ours | outputs_for(name, ours=False)
        for model_name in keys:
            results[model_name][name] = outputs[model_name]
            if evaluate_each:
                evaluate_each(model_name, name, outputs[model_name], given[name], folder)
    if evaluate_all:
        evaluate_all(folder)
    return results


def _resolved(
    stimuli: Mapping[str, Any], ppd: float | None, input_range: Any
) -> tuple[dict[str, Any], dict[str, Stimulus]]:
    if not isinstance(stimuli, Mapping):
        raise SightbenchError("stimuli must be a dictionary, as in {'my_stimulus': stimulus}.")
    given, ready = {}, {}
    for name, stimulus in stimuli.items():
        given[name], ready[name] = resolve(name, stimulus, ppd, input_range)
    return given, ready


def _configured(models: Any) -> list[_Model]:
    if isinstance(models, Mapping):
        by_name = all(isinstance(entry, Mapping) for entry in models.values())
        models = [{"name": key, **entry} for key, entry in models.items()] if by_name else [models]
    configured: dict[str, _Model] = {}
    for number, entry in enumerate(models, 1):
        entry = entry if isinstance(entry, Mapping) else {}
        name, function = entry.get("name"), entry.get("model_func")
        if not isinstance(name, str) or not callable(function):
            raise SightbenchError(
                f"Model {number} needs a name and a model_func, as in "
                "{'name': 'odog', 'model_func': adapters.odog, 'params': {}}."
            )
        if name in configured or name == STIMULI_KEY:
            raise SightbenchError(f"Model {number}: the name {name!r} is taken. Choose another.")
        params = {} if entry.get("params") is None else entry["params"]
        built = function.model(params) if isinstance(function, Adapter) else None
        configured[name] = _Model(name, function, params, built)
    return list(configured.values())
