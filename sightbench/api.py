"""The functions of the public interface."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.files import StrPath
from sightbench.tracks import all_tracks, get_track

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sightbench.core.result import Result
    from sightbench.core.submission import Submission
    from sightbench.tracks.comparing import Comparison

_SLICED_SPLIT = re.compile(r"(\w+)\[(-?\d+%?)?:(-?\d+%?)?\]")


def load_dataset(
    track: str,
    config: str | int | None = None,
    split: str | None = None,
    *,
    streaming: bool = False,
    data_dir: StrPath | None = None,
    **options: Any,
) -> Any:
    """One split of a track's data, as a `datasets.Dataset` that is built once and then cached.

    With `streaming` it is an `IterableDataset`, made as it is read. Without `split`, every split
    comes in a dictionary, as from `datasets.load_dataset`. `sightbench list options` shows each
    track's `options`.
    """
    chosen = get_track(track)
    if split is not None:
        sliced = None if streaming else _SLICED_SPLIT.fullmatch(str(split))
        selection = chosen.select(config, sliced[1] if sliced else split, data_dir, options)
        dataset = chosen.load_dataset(selection, streaming)
        if sliced:
            bounds = (_row_number(text, len(dataset)) for text in sliced.groups()[1:])
            return dataset.select(range(len(dataset))[slice(*bounds)])
        return dataset
    import datasets

    dictionary = datasets.IterableDatasetDict if streaming else datasets.DatasetDict
    selections = [chosen.select(config, name, data_dir, options) for name in chosen.splits]
    return dictionary({part.split: chosen.load_dataset(part, streaming) for part in selections})


def _row_number(text: str | None, length: int) -> int | None:
    if text is None:
        return None
    return round(int(text[:-1]) * length / 100) if text.endswith("%") else int(text)


def load_metric(name: str) -> Any:
    """One of our `evaluate` modules. An instance is not safe to share between threads."""
    from sightbench.metrics.catalog import load

    return load(name)


def load_model(name: StrPath, /, **parameters: Any) -> Any:
    """A model by its name, or your own as "my_file.py:MyModel", built with `parameters`.

    A vision backbone, a vision-language model or a checkpoint from `sightbench train` loads by its
    Hub id or its folder.
    """
    from sightbench.baselines import catalog

    return catalog.load_model(str(name), parameters)


def run(
    model: Any,
    track: str | None = None,
    config: str | int | None = None,
    split: str = "test",
    *,
    data_dir: StrPath | None = None,
    quick: bool = False,
    **options: Any,
) -> Submission:
    """A model's predictions on a dataset. `model` is an object, or a name for `load_model`.

    `track` may be left out where the model has one ability only. With `quick` it answers a
    small, fixed subset, and the submission is marked as such and takes no rank.
    """
    from sightbench.core.models import for_track

    if isinstance(model, str | Path):
        model = load_model(model)
    if isinstance(model, type):
        raise SightbenchError(f"{model.__name__} is a class. Pass an instance: {model.__name__}().")
    able = tracks_for(model, track)
    if len(able) > 1:
        raise SightbenchError(f"This model can run on {listed(able)}. Name the track.")
    chosen = get_track(able[0])
    selection = dataclasses.replace(chosen.select(config, split, data_dir, options), quick=quick)
    submission = chosen.run(for_track(model, chosen.name), selection)
    manifest = submission.manifest.model_copy(update={"quick": bool(quick)})
    return dataclasses.replace(submission, manifest=manifest, data_dir=selection.data_dir)


def tracks_for(model: object, track: str | None) -> list[str]:
    """The tracks that a model can run on, among all or only `track`. Never empty."""
    from sightbench.core.models import describe, for_track

    candidates = all_tracks() if track is None else [get_track(track)]
    able = [each.name for each in candidates if each.can_run(for_track(model, each.name))]
    if not able:
        needs = " ".join(f"A {each.name} model needs {each.model_needs}." for each in candidates)
        where = f"the {track} track" if track else "any track"
        raise SightbenchError(f"{describe(model).name} cannot run on {where}. {needs}")
    return able


def load_submission(
    path: StrPath,
    track: str | None = None,
    config: str | int | None = None,
    split: str | None = None,
    *,
    data_dir: StrPath | None = None,
    name: str | None = None,
    **options: Any,
) -> Submission:
    """Read a submission, or make one for the model `name` from a track's plain file or folder."""
    from sightbench.tracks.scoring import open_submission

    return open_submission(path, track, config, split, data_dir, name, options)


def score(
    submission: Submission | StrPath,
    track: str | None = None,
    config: str | int | None = None,
    split: str | None = None,
    *,
    data_dir: StrPath | None = None,
    name: str | None = None,
    **options: Any,
) -> Result:
    """Score a submission, or any file that `load_submission` reads with the same arguments."""
    from sightbench.tracks.scoring import open_submission, score_submission

    return score_submission(
        open_submission(submission, track, config, split, data_dir, name, options)
    )


def compare(
    *models: Result | Submission | StrPath,
    track: str | None = None,
    config: str | int | None = None,
    split: str | None = None,
    data_dir: StrPath | None = None,
    **options: Any,
) -> Comparison:
    """Paired differences between the first model and each of the others, on the same items.

    Each is a result, anything that `score` takes, or a folder that `sightbench run` wrote.
    """
    from sightbench.tracks.comparing import compare_sources

    return compare_sources(models, track, config, split, data_dir, options)


def plot(
    results: Result | Sequence[Result],
    kind: str | None = None,
    *,
    out: StrPath | None = None,
    data_dir: StrPath | None = None,
) -> Figure:
    """A matplotlib figure of one result, or of several from one track.

    `sightbench list figures` shows each track's kinds. `out` saves it as PNG, SVG or PDF.
    """
    from sightbench.core.result import Result
    from sightbench.report.figures import save_figure
    from sightbench.tracks.base import existing_folder

    shown = list(results) if isinstance(results, list | tuple) else [results]
    scored = [result for result in shown if isinstance(result, Result)]
    if not scored or len(scored) < len(shown):
        raise SightbenchError("plot takes what score returns: one result, or a list of them.")
    tracks = sorted({result.manifest.track for result in scored})
    if len(tracks) > 1:
        raise SightbenchError(f"These results are from {listed(tracks)}. Plot one track at a time.")
    kinds = get_track(tracks[0]).figures()
    if kind is not None and kind not in kinds:
        raise unknown_name(f"{tracks[0]} figure", kind, kinds)
    folder = None if data_dir is None else existing_folder(data_dir)
    figure = kinds[kind or next(iter(kinds))](scored, folder)
    if out is not None:
        save_figure(figure, out)
    return figure
