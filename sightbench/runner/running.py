"""From a model and what the user asked for to a submission, on any track."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from sightbench.core.errors import SightbenchError, listed, refusing_exit, unknown_name
from sightbench.core.files import StrPath
from sightbench.core.models import describe, is_module, origin_of
from sightbench.core.options import Selection
from sightbench.core.parallel import core_count, holds_gpu
from sightbench.core.submission import Submission
from sightbench.runner import identity
from sightbench.runner.answering import Run
from sightbench.runner.model_files import use_helpers_of
from sightbench.runner.resuming import Journal, journal
from sightbench.tracks import TRACKS, all_tracks, get_track
from sightbench.tracks.base import Track, existing_folder
from sightbench.tracks.jobs import LoadedModel
from sightbench.views import save_map_figure

Target = tuple[Track[Any], Selection[Any]]


def run(
    model: Any, track: Track[Any], selection: Selection[Any], resume: bool = False
) -> Submission:
    """The track plans the jobs, a `Run` answers them, and the track collects the answers."""
    loaded = inspect_model(model, track, selection.config)
    save_figure = partial(save_map_figure, track.name, selection.overwrite)
    loaded = dataclasses.replace(loaded, save_figure=save_figure)
    plan = track.plan(loaded, selection)
    if before_run := getattr(loaded.model, "before_run", None):
        before_run(plan.questions or sum(len(job.shards) for job in plan.jobs.values()))
    is_parallel = loaded.declared.parallel and not holds_gpu()
    workers = selection.options.workers or (core_count() if is_parallel else 1)
    keeping: AbstractContextManager[Journal]
    if loaded.declared.keeps_replies:
        workers, keeping = 1, nullcontext(Journal())
    else:
        key = identity.run_key(loaded, selection, [track.name, plan.data_key])
        keeping = journal(key, loaded.info.name, resume, identity.is_pinned(model))
    with refusing_exit(loaded.info.name), keeping as kept:
        answers = Run(loaded, plan, kept).answers(workers)
        by_job = {n: {shard: answers[n, shard] for shard in j.shards} for n, j in plan.jobs.items()}
        group = identity.seed_group(origin_of(model).source, describe(model).parameters)
        info = describe(loaded.model).model_copy(update={"seed_group": group})
        submission = plan.collect(info, by_job)
    manifest = submission.manifest.model_copy(update={"quick": selection.quick})
    return dataclasses.replace(submission, manifest=manifest, data_dir=selection.data_dir)


def for_track(model: Any, track: str, config: str | None = None) -> Any:
    """A backbone's read-out for the track, which is a model of its own. Other models stay as is."""
    read_out = getattr(model, "_read_out_for", None)
    return read_out(track, config) if read_out else model


def tracks_for(model: object, track: str | None) -> list[str]:
    """The tracks that a model can run on, among all or only `track`. Never empty."""
    candidates = all_tracks() if track is None else [get_track(track)]
    able = [each.name for each in candidates if each.can_run(for_track(model, each.name))]
    if not able:
        needs = " ".join(f"A {each.name} model needs {each.model_needs}." for each in candidates)
        where = f"the {track} track" if track else "any track"
        raise SightbenchError(f"{describe(model).name} cannot run on {where}. {needs}")
    return able


def inspect_model(model: Any, track: Track[Any], config: str | None = None) -> LoadedModel:
    """Read all that a run needs to know of a model, once. A read-out is ours, on any network."""
    use_helpers_of(origin_of(model).module)
    built_in = origin_of(model).built_in or hasattr(type(model), "_read_out_for")
    model = for_track(model, track.name, config)
    learns = _learns(model, track)
    if is_module(model) and not learns and any(part.training for part in model.modules()):
        from sightbench.adapters.backbones.from_module import verified_copy

        model = verified_copy(model, describe(model).name).eval()  # Its fit is for another track.
    return LoadedModel(model, describe(model), track.declarations.of(model), learns, built_in)


def _learns(model: Any, track: Track[Any]) -> bool:
    """A model of several tracks has one `fit`, whose arguments tell which track it is for."""
    if not track.fit_arguments or not callable(getattr(model, "fit", None)):
        return False
    able = [each for each in all_tracks() if each.can_run(model) and _takes(model.fit, each)]
    if not able:
        raise SightbenchError(
            f"The {track.name} track calls fit({', '.join(track.fit_arguments)}), and the fit of "
            f"{describe(model).name} takes other arguments. Change it, or give it another name."
        )
    if track not in able:
        print(f"The model is not fitted: its fit is for {able[0].name}.", file=sys.stderr)
    return track in able


def _takes(fit: Callable[..., Any], track: Track[Any]) -> bool:
    try:
        inspect.signature(fit).bind(*track.fit_arguments)
    except TypeError:
        return False
    return bool(track.fit_arguments)


@dataclasses.dataclass(frozen=True)
class Request:
    """The config, the data folder and each option go to the tracks that they belong to."""

    track: str | Sequence[str] | None
    config: str | int | None
    split: str | None
    data_dir: StrPath | None
    quick: bool
    options: Mapping[str, Any]
    resume: bool = False
    overwrite: bool = False

    @property
    def tracks(self) -> list[str]:
        return [self.track] if isinstance(self.track, str) else list(self.track or TRACKS)

    def targets(self, model: object, main_only: bool = False) -> dict[str, Target]:
        """By board. All are checked now, so that no mistake waits for the first to end."""
        asked = self.tracks if self.track else [None]
        names = [name for each in asked for name in tracks_for(model, each)]
        tracks, alone = [get_track(name) for name in names], len(names) == 1
        known = {option for track in tracks for option in track.options.model_fields}
        for option in () if alone else self.options.keys() - known:
            raise unknown_name("option", option, sorted(known))
        folder = None if self.data_dir is None else existing_folder(self.data_dir)
        reader = names[0] if alone or folder is None else _reader_of(folder, names)
        owners = [track for track in tracks if alone or self._has_config(track, folder)]
        if self.config is not None and not owners:
            raise unknown_name("config", self.config, [c for t in tracks for c in t.configs()])
        targets = {}
        for track in tracks:
            fields = track.options.model_fields
            options = {name: v for name, v in self.options.items() if alone or name in fields}
            own = folder if track.name == reader else None
            config = self.config if track in owners else None
            further: Sequence[str] = ()
            if config is None and own is None:
                config, *further = track.configs_for(for_track(model, track.name))
            main = track.select(config, self.split, own, options)
            main = dataclasses.replace(main, quick=bool(self.quick), overwrite=self.overwrite)
            targets[track.name] = track, main
            # The user's options are for the main board. A further one keeps its standard settings.
            for name in () if main_only else further:
                if main.split in track.splits_of(name):
                    other = track.select(name, main.split, None, {"workers": main.options.workers})
                    other = dataclasses.replace(other, quick=bool(self.quick))
                    targets[f"{track.name}/{name}"] = track, other
        return targets

    def _has_config(self, track: Track[Any], folder: Path | None) -> bool:
        """A config may also be a task's index, or the name of the dataset in the folder."""
        own = folder if folder and track.reads_folder(folder) else None
        try:
            return self.config is not None and bool(track.resolve_config(str(self.config), own))
        except SightbenchError:
            return False


def _reader_of(folder: Path, names: list[str]) -> str:
    for track in all_tracks():
        if track.reads_folder(folder):
            if track.name not in names:
                raise SightbenchError(
                    f"{folder} holds data for {track.name}, and this run is on {listed(names)}. "
                    "Leave the folder out."
                )
            return track.name
    inside = [
        child
        for child in sorted(folder.iterdir())
        if child.is_dir() and any(track.reads_folder(child) for track in all_tracks())
    ]
    advice = f"Name one dataset, such as {inside[0]}." if inside else "Check the folder."
    raise SightbenchError(f"{folder} holds no data for {listed(names)}. {advice}")
