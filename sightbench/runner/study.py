"""A study: every combination of models, checkpoints, seeds and layers, on every track."""

from __future__ import annotations

import fnmatch
import glob
import itertools
import os
import re
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sightbench.adapters.repositories import path_name
from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.files import StrPath
from sightbench.core.models import describe, origin_of
from sightbench.core.progress import tell
from sightbench.report.card import ReportCard
from sightbench.runner import loading
from sightbench.runner.evaluation import Entrant, fill_cards, report_failures
from sightbench.runner.identity import default_stem
from sightbench.runner.running import Request
from sightbench.tracks import all_tracks

_SEED = "{seed}"


@dataclass(frozen=True)
class Weights:
    """One combination. `family` is shared by its seeds, and by nothing of another call."""

    model: Any
    parameters: Mapping[str, Any]
    name: str | None
    seed: int | None
    family: str


@dataclass(frozen=True)
class Study:
    """What is done with each set of weights."""

    layers: Any
    request: Request
    controls: bool
    out: Path | None

    def cards_of(self, weights: Weights) -> list[ReportCard]:
        """A report card for each layer."""
        whole = loading.load_model(weights.model, weights.parameters)
        name, targets = weights.name or describe(whole).name, self.request.targets(whole)
        models = {weights.name: whole}
        if self.layers is not None:
            models = {f"{name} ({m.layers[0]})": m for m in _by_layer(whole, self.layers)}
        family = origin_of(whole).source if weights.seed is None else weights.family
        family = name if "name" in weights.parameters else family
        own = [Entrant(m, n, self.controls, weights.seed, family) for n, m in models.items()]
        if self.out:
            for each in own:
                folder = self.out / self._stem(weights, each)
                each.card.assign_paths(list(targets), folder, self.request.overwrite)
        fill_cards(own, targets, self.request)
        return [each.card for each in own]

    def _stem(self, weights: Weights, entrant: Entrant) -> str:
        """Nothing tells two objects of a user's apart, so each gets a folder of its own."""
        request, info = self.request, describe(entrant.model)
        source = weights.model if isinstance(weights.model, str) else ""
        settings = {**request.options, "seed_of_study": weights.seed, "data_dir": request.data_dir}
        settings |= {"config": request.config, "split": request.split}
        if not source:  # A backbone is known by its revision and its choice of read-outs.
            settings["object"] = getattr(entrant.model, "_read_out_flags", weights.family)
        words = ["quick" if request.quick else None]
        return default_stem(source, info, entrant.card.name, words, weights.parameters, settings)

    def failed(self, weights: Weights, error: SightbenchError) -> list[ReportCard]:
        model = weights.model
        name = weights.name or (model if isinstance(model, str) else type(model).__name__)
        return [ReportCard(name, failures=dict.fromkeys(self.request.tracks, error))]


def _by_layer(model: Any, layers: Any) -> list[Any]:
    from sightbench.adapters.read_outs import BackboneModel, layer_names

    if not isinstance(model, BackboneModel):
        raise SightbenchError(
            f"{describe(model).name} is no backbone, so it has no layers to read."
        )
    if layers == "auto":
        layers = model.layers or [each.place for each in model._backbone.network.trace.stages()]
    return [model._varied([layer], None) for layer in layer_names(layers)]


def study(
    models: Any,
    *,
    checkpoints: StrPath | Iterable[StrPath] | None = None,
    layers: str | Iterable[str] | None = None,
    seeds: str | Iterable[int] | None = None,
    parameters: Mapping[str, Any] | None = None,
    track: str | Sequence[str] | None = None,
    config: str | int | None = None,
    split: str = "test",
    data_dir: StrPath | None = None,
    quick: bool = False,
    controls: bool = False,
    resume: bool = False,
    out: StrPath | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    slurm: bool | Mapping[str, Any] = False,
    **options: Any,
) -> list[ReportCard]:
    """Evaluate every combination of models, checkpoints, seeds and layers.

    Args:
        models: Anything that `load_model` takes, or a list of such.
        checkpoints: Files of weights for a torch module, or a pattern such as "run/step-*.pt".
        layers: Each is evaluated alone, and an image is encoded once for all of them. "auto"
            stands for those that `backbone` would choose.
        seeds: Each replaces "{seed}" in the paths of the checkpoints or models. Without such a
            path, each seeds the building of the model. `table` pools them into one row.
        parameters: For `load_model`, such as a module's `mean` and `std`.
        track, config, split, data_dir, options: The data, as for `evaluate`.
        quick, controls, resume, overwrite: As for `evaluate`.
        out: A folder that gets a folder of submissions for each report card.
        jobs: Processes to run at once, with a set of weights each. It needs `out`.
        slurm: True, or submitit's parameters, such as {"partition": "gpu"}. It needs `out`.

    Returns:
        A report card for each combination, for `table` and `plot`.

    Example:
        >>> cards = sb.study(module, checkpoints="run/step-*.pt", quick=True)
        >>> sb.plot(cards, "steps", out="steps.pdf")
    """
    folder = None if out is None else Path(out).expanduser().absolute()
    request = Request(track, config, split, data_dir, quick, options, resume, overwrite)
    layers = layers if layers is None or isinstance(layers, str) else list(layers)
    plan = Study(layers, request, controls, folder)
    work = list(_combinations(models, checkpoints, seeds, parameters or {}))
    if work[1:] or layers:
        for name in (name for each in all_tracks() for name in each.options.OUTPUT_FOLDERS):
            if options.get(name):
                raise SightbenchError(
                    f"The models of a study would replace each other's {name}. Leave out --{name}, "
                    "and give it to a run of one model."
                )
    ended = _here(plan, work)
    if slurm is not False or (jobs or 1) > 1:
        if folder is None:
            raise SightbenchError("Jobs write their results and logs. Name a folder as out.")
        from sightbench.runner.executor import Executor

        executor = Executor(folder / "logs", jobs, slurm)
        ended = executor.each([partial(plan.cards_of, weights) for weights in work])
    done = {}
    for position, outcome in ended:
        has_failed = isinstance(outcome, SightbenchError)
        done[position] = plan.failed(work[position], outcome) if has_failed else outcome
        tell(f"[{len(done)}/{len(work)}] {outcome if has_failed else 'done'}")
    cards = [card for position in sorted(done) for card in done[position]]
    report_failures(cards)
    return cards


def _here(plan: Study, work: Sequence[Weights]) -> Iterator[tuple[int, Any]]:
    """A refusal of the first is likely a mistake in all. That of a later one loses no other."""
    for position, weights in enumerate(work):
        try:
            yield position, plan.cards_of(weights)
        except SightbenchError as error:
            if position == 0:
                raise
            yield position, error


def _combinations(
    models: Any, checkpoints: Any, seeds: Any, parameters: Mapping[str, Any]
) -> Iterator[Weights]:
    models = list(models) if isinstance(models, list | tuple) else [models]
    models = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in models]
    numbers = [None] if seeds is None else _seeds(seeds)
    weights = [None] if checkpoints is None else _files(checkpoints, numbers)
    if not models:
        raise SightbenchError("A study needs a model. Name one.")
    if checkpoints is not None and len(models) > 1:
        raise SightbenchError("Checkpoints are of one network. Name one model with them.")
    folders = [each for each in models if isinstance(each, str) and _is_path(each)]
    names = _distinct_names([each for each in weights if each] or folders)
    if given := parameters.get("name"):
        names = {path: f"{given}/{own}" if len(names) > 1 else given for path, own in names.items()}
    for model, checkpoint in itertools.product(models, weights):
        path, family = checkpoint or (model if isinstance(model, str) else ""), secrets.token_hex(8)
        for seed in numbers:
            own, filled = dict(parameters), path.replace(_SEED, str(seed))
            if _SEED in path and seed is None:
                raise SightbenchError(f"{path} has a place for a seed. Give the seeds too.")
            if seed is not None and _SEED not in path:
                _check_seed_matters(model, checkpoint, own)
                own["seed"] = seed
            if checkpoint:
                if not Path(filled).is_file():
                    raise SightbenchError(f"{filled}: there is no such file. Check the path.")
                own["checkpoint"] = filled
            named = filled if path and not checkpoint else model
            yield Weights(named, own, names.get(path), seed, family)


def _is_path(model: str) -> bool:
    return _SEED in model or (loading.is_repository(model) and Path(model).is_dir())


def _files(checkpoints: Any, seeds: Sequence[int | None]) -> list[Any]:
    found = []
    for each in [checkpoints] if isinstance(checkpoints, str | os.PathLike) else checkpoints:
        path = str(Path(each).expanduser())
        matches = {match for seed in seeds for match in _matches(path, seed)}
        found += sorted(matches, key=files.natural_order) or [path]
    if not found:
        raise SightbenchError("The list of checkpoints is empty. Check the folder and the pattern.")
    return list(dict.fromkeys(found))


def _matches(pattern: str, seed: int | None) -> list[str]:
    """The files of one seed, with its place put back in their paths."""
    if Path(pattern).exists():
        return []
    between = (fnmatch.translate(part)[: -len(r"\Z")] for part in pattern.split(_SEED))
    form = re.compile(str(seed).join(f"({each})" for each in between))
    found = glob.glob(pattern.replace(_SEED, str(seed)))  # noqa: PTH207
    return [_SEED.join(match.groups()) for match in map(form.fullmatch, found) if match]


def _seeds(seeds: Any) -> list[Any]:
    given = seeds.split(",") if isinstance(seeds, str) else seeds
    texts = [str(each).strip() for each in given] if isinstance(given, Iterable) else []
    if not texts or not all(map(str.isdecimal, texts)):
        raise SightbenchError(f"seeds is {seeds!r}. Give a list of whole numbers, such as 0,1,2.")
    return list(dict.fromkeys(map(int, texts)))


def _check_seed_matters(model: Any, checkpoint: str | None, parameters: Mapping[str, Any]) -> None:
    """Copies of one set of weights would pool into a row with a spread of zero."""
    is_trained = isinstance(model, str) and loading.is_repository(model)
    is_built = not isinstance(model, str) and not loading.is_factory(model)
    if checkpoint or is_built or (is_trained and parameters.get("pretrained", True)):
        raise SightbenchError(
            "These weights are fixed, so every seed would give the same result. Put {seed} in the "
            "path of each seed's weights, as in run{seed}/final.pt, or give a function that builds "
            "a new network."
        )


def _distinct_names(paths: Sequence[str]) -> dict[str, str]:
    """Where files of one name lie in different folders, the folders tell them apart."""
    whole = {path: Path(path.replace(_SEED, "*")).absolute() for path in paths}
    names = {path: path_name(own) for path, own in whole.items()}
    for path, own in whole.items():  # In baseline/run{seed}/final.pt, the experiment's folder.
        if _SEED in Path(path).parent.name and (above := Path(path).parent.parent.name):
            names[path] = f"{above}/{own.parent.name}/{own.stem}"
    if max(Counter(names.values()).values(), default=0) > 1:
        shared = os.path.commonpath(list(whole.values()))
        names = {path: own.relative_to(shared).as_posix() for path, own in whole.items()}
    return names
