"""The functions of the public interface."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sightbench.core import outputs
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.tracks import all_tracks, get_track
from sightbench.views import figures_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from sightbench.core.result import Result
    from sightbench.core.submission import Submission
    from sightbench.report.columns import Table
    from sightbench.report.comparison import Comparison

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
    """A track's data, which is built once and then cached.

    Args:
        track: "cvr", "brightness" or "search".
        config: One of those in `sightbench list datasets`. By default, the track's main one.
        split: Such as "test" or "test[:10]". Without it, every split comes in a dictionary.
        streaming: Make the rows as they are read, and cache nothing.
        data_dir: A folder of your own data, or a copy of a download.
        options: The track's own, from `sightbench list options`.

    Returns:
        A `datasets.Dataset`, or with `streaming` an `IterableDataset`.

    Example:
        >>> problems = sb.load_dataset("cvr", "task_shape", split="test")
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
    splits = chosen.splits_of(chosen.select(config, None, data_dir, options).config)
    selections = [chosen.select(config, name, data_dir, options) for name in splits]
    return dictionary({part.split: chosen.load_dataset(part, streaming) for part in selections})


def _row_number(text: str | None, length: int) -> int | None:
    if text is None:
        return None
    return round(int(text[:-1]) * length / 100) if text.endswith("%") else int(text)


def load_metric(name: str) -> Any:
    """One of our `evaluate` modules. An instance is not safe to share between threads.

    Args:
        name: One of those in `sightbench list metrics`.

    Returns:
        The `evaluate` module, whose `compute` gives the scores.

    Example:
        >>> metric = sb.load_metric("multimatch")
    """
    from sightbench.metrics.catalog import load

    return load(name)


def load_model(name: Any, /, **parameters: Any) -> Any:
    """A model that is ready to run.

    Args:
        name: One from `sightbench list models`; the Hub id or the folder of a vision backbone, a
            vision-language model or a checkpoint from `sightbench train`; "my_file.py:MyModel"; a
            torch module; or a class or function that builds a model or a module.
        parameters: The model's own. A torch module also takes those of `backbone`.

    Returns:
        The model, for `run` and `evaluate`.

    Example:
        >>> model = sb.load_model("net.py:build", checkpoint="step-1000.safetensors")
    """
    from sightbench.runner import loading

    return loading.load_model(name, parameters)


def backbone(
    module: Any,
    *,
    layers: str | Sequence[str] | None = None,
    name: str | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    size: int | None = None,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **parameters: Any,
) -> Any:
    """Give a torch module a read-out for each track. It is copied, so yours stays as it is.

    Args:
        module: Any `nn.Module` that takes images as (n, 3, height, width), or a Hub id.
        layers: The submodules to read, as `named_modules` calls them. By default up to four are
            chosen, and printing the model shows which.
        name: Its name in results. By default, the checkpoint's or the class's.
        mean, std: Its normalisation, of pixel values from 0 to 1. By default, what timm or
            transformers records for it, and otherwise ImageNet's.
        size: The side of the images that it was made for. By default it is found by trying.
        checkpoint: A file of weights to load into the copy.
        seed: The seed that it was trained with. `table` pools the seeds of one name.
        parameters: `weights_key`, `trained_on` and `likeness_alone`: see the manual.

    Returns:
        A model for `evaluate` and `run`. Its `layers` are those that are read, and its `revision`
        is a digest of its weights and code.

    Example:
        >>> model = sb.backbone(torchvision.models.resnet18(), layers=["layer2", "layer4"])
    """
    from sightbench.adapters import read_outs
    from sightbench.core.models import is_module, record_origin
    from sightbench.runner import catalog

    given = {"layers": layers, "name": name, "mean": mean, "std": std, "size": size}
    given |= {"checkpoint": checkpoint, "seed": seed, **parameters}  # type: ignore[dict-item]
    parameters = {key: value for key, value in given.items() if value is not None}
    if is_module(module):
        wrap = partial(read_outs.from_module, module, None, {})
        record_origin(wrapped := catalog.build(wrap, "backbone", parameters), source=name)
        return wrapped
    model = load_model(module, **parameters) if isinstance(module, str | Path) else None
    if not isinstance(model, read_outs.BackboneModel):
        raise SightbenchError(
            f"backbone takes an instance of torch's nn.Module, or a vision model's Hub id, and not "
            f"{module!r:.60}."
        )
    return model


def run(
    model: Any,
    track: str | None = None,
    config: str | int | None = None,
    split: str = "test",
    *,
    data_dir: StrPath | None = None,
    quick: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Submission:
    """A model's predictions on one dataset. `evaluate` runs and scores all tracks.

    Args:
        model: An object with a track's methods, a torch module, or a name for `load_model`.
        track: It may be left out where the model can do only one.
        config, split, data_dir, options: The data, as for `load_dataset`.
        quick: Answer a small, fixed subset. The submission is marked, and takes no rank.
        resume: Let a model of your own go on from an interrupted run, as built-in ones always do.
        overwrite: Replace the files in the folder of the option `figures` or `maps`.

    Returns:
        A submission, for `score` and `Submission.save`.

    Example:
        >>> submission = sb.run("odog", "brightness", "illusions")
    """
    from sightbench.runner import running

    if isinstance(model, type):
        raise SightbenchError(f"{model.__name__} is a class. Pass an instance: {model.__name__}().")
    model = load_model(model)
    if len(able := running.tracks_for(model, track)) > 1:
        raise SightbenchError(
            f"This model can run on {listed(able)}. Name the track, or run them all with evaluate."
        )
    request = running.Request(track, config, split, data_dir, quick, options, overwrite=overwrite)
    return running.run(model, *request.targets(model, main_only=True)[able[0]], resume)


def load_submission(
    path: Submission | StrPath | pd.DataFrame,
    track: str | None = None,
    config: str | int | None = None,
    split: str | None = None,
    *,
    data_dir: StrPath | None = None,
    name: str | None = None,
    **options: Any,
) -> Submission:
    """Read a submission, or make one for the model `name` from a plain file or a DataFrame.

    Args:
        path: A submission, a log of Inspect, or plain predictions: a file, folder or DataFrame.
        track, config, split: What a plain file answers, where its columns and ids do not tell.
        data_dir: The folder of the data, if it is your own or a copy of a download.
        name: The model's name. By default, that in the submission, or the file's.
        options: How to read a plain file, from `sightbench list options`.

    Returns:
        The `Submission`, which holds predictions and no scores.

    Example:
        >>> sb.load_submission("choices.csv", name="mine").save("mine.sub")
    """
    from sightbench.tracks.scoring import open_submission

    return open_submission(
        _logs_read(path, data_dir), track, config, split, data_dir, name, options
    )


def _logs_read(sources: Any, data_dir: StrPath | None) -> Any:
    """The same sources, with its submission in the place of each log of Inspect."""
    if isinstance(sources, list | tuple):
        return [_logs_read(each, data_dir) for each in sources]
    if isinstance(sources, dict):
        return {name: _logs_read(each, data_dir) for name, each in sources.items()}
    if isinstance(sources, str | Path) and Path(sources).suffix == ".eval":
        from sightbench.inspect_logs import read_log

        return read_log(sources, data_dir)
    return sources


def side_by_side(sources: Any, **query: Any) -> Table:
    """What `table`, `methods` and `plot` are made from. `query` has the fields of a `Query`."""
    from sightbench.report.columns import table_of
    from sightbench.report.sources import Query

    return table_of(_logs_read([sources], query.get("data_dir")), Query(**query))


def score(
    submission: Submission | StrPath | pd.DataFrame,
    track: str | None = None,
    config: str | int | None = None,
    split: str | None = None,
    *,
    data_dir: StrPath | None = None,
    name: str | None = None,
    people: Any = None,
    **options: Any,
) -> Result:
    """Score a model's predictions.

    Args:
        submission: What `run` returns, what `load_submission` reads, or a shipped row's name.
        track, config, split: What a plain file answers, where its columns and ids do not tell.
        data_dir: The folder of the data, if it is your own or a copy of a download.
        name: The model's name. By default, that in the submission, or the file's.
        people: Your own participants' answers: a table, a folder or a list of files.
        options: How to read a plain file, from `sightbench list options`. With `people`, `keys`
            and `column` are for their files.

    Returns:
        A `Result`, with an interval for each score, and people's values.

    Example:
        >>> print(sb.score("mine.sub"))
    """
    from sightbench.tracks.scoring import score_submission

    if people is not None:
        from sightbench.report import sources
        from sightbench.tracks.own_people import with_people

        reading, options = sources.people_options(options)
        result = score(submission, track, config, split, data_dir=data_dir, name=name, **options)
        query = sources.Query(data_dir=data_dir, options=reading, people=people)
        ((_, beside),) = sources.with_own_people([[sources.LoadedResult(result)]], query)
        return with_people(result, beside.result)
    if isinstance(submission, str) and not Path(submission).expanduser().exists():
        from sightbench.report.sources import Query, shipped_result

        return shipped_result(submission, Query(track, config, split, data_dir, options))
    return score_submission(
        load_submission(submission, track, config, split, data_dir=data_dir, name=name, **options)
    )


def compare(
    *models: Any,
    track: str | None = None,
    config: str | int | None = None,
    split: str | None = None,
    data_dir: StrPath | None = None,
    people: Any = None,
    **options: Any,
) -> Comparison:
    """Paired differences between the first model and each of the others, on the same items.

    Args:
        models: Each is a report card, a result, anything that `score` takes, a folder that
            `sightbench run` wrote, or the name of a shipped row.
        track, config, split, data_dir, people, options: As for `score`.

    Returns:
        A `Comparison`, which prints as tables and saves as an HTML report.

    Example:
        >>> print(sb.compare("mine.sub", "odog"))
    """
    from sightbench.report import comparison
    from sightbench.report.sources import Query

    query = Query(track, config, split, data_dir, options, people)
    return comparison.compare(_logs_read(models, data_dir), query)


def table(
    models: Any,
    *more: Any,
    track: str | None = None,
    config: str | int | None = None,
    data_dir: StrPath | None = None,
    layout: str = "tracks",
    people: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """A row for people and for each model, and a column for each track. Seeds pool into one row.

    Args:
        models, more: What `compare` takes, lists of such, and folders that a study wrote. Shipped
            rows are scored on the same items as the others. `{"name": [a, b]}` pools a and b.
        track, config: Only this track, and the config of shipped rows that stand alone.
        data_dir: The folder of a dataset that files are to be scored on.
        layout: "paper" sets trained CVR models as the CVR paper does, above its reported figures.
        people, options: As for `score`. They add a column.

    Returns:
        A DataFrame whose columns are by track and score, as in `table["cvr", "accuracy"]`. Beside
        a score are `low` and `high`, its 95% interval, and for pooled seeds `sd` and `seeds`.
        `attrs["notes"]` has the footnotes. `save_table` writes it for print.

    Example:
        >>> sb.save_table(sb.table([card, "flodog_paper"]), "table.tex")
    """
    from sightbench.report.paper import laid_out

    query = {"track": track, "config": config, "data_dir": data_dir, "people": people}
    return laid_out(side_by_side([models, *more], options=options, **query), layout)


def methods(results: Any, *, track: str | None = None, data_dir: StrPath | None = None) -> str:
    """A methods paragraph for each model, and the BibTeX of the data, models and scores used.

    Args:
        results: Anything that `table` takes.
        track, data_dir: As for `table`.

    Returns:
        The text. Its brackets cite the entries by their keys.

    Example:
        >>> print(sb.methods(card))
    """
    from sightbench.report import paper

    return paper.methods(side_by_side(results, track=track, data_dir=data_dir))


def plot(
    results: Any,
    kind: str | None = None,
    *,
    out: StrPath | None = None,
    data_dir: StrPath | None = None,
    overwrite: bool = False,
    people: Any = None,
    **options: Any,
) -> Figure:
    """A matplotlib figure of one model's results, or of several models'.

    Args:
        results: Anything that `table` takes.
        kind: "steps", "layers" or "profile", which show all tracks, or one of a track's own, from
            `sightbench list figures`. By default, whichever fits the results.
        out: Also save it, as PNG, SVG or PDF.
        data_dir: The folder of the scenes, for the figures that show them.
        overwrite: Replace a file even if sightbench did not write it.
        people, options: As for `score`. They give the figure "trials".

    Returns:
        The matplotlib figure.

    Example:
        >>> sb.plot([card, "flodog_paper"], "profile", out="profile.pdf")
    """
    from sightbench.report.figures import draw
    from sightbench.views.style import save_figure

    if out is not None:
        outputs.check_output(out, overwrite, outputs.FIGURE)
    owners = [track.name for track in all_tracks() if kind in figures_of(track.name)]
    track = owners[0] if len(owners) == 1 else None
    found = side_by_side(results, track=track, data_dir=data_dir, options=options, people=people)
    figure = draw(found, kind)
    if out is not None:
        save_figure(figure, out, overwrite)
    return figure


def save_eval_results(
    results: Any,
    folder: StrPath,
    namespace: str,
    *,
    data_dir: StrPath | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write one model's ranked scores as the Hub's `.eval_results` files. Nothing is uploaded.

    Args:
        results: A report card, a result, a submission, or the file or folder of a run.
        folder: The model's repository, which gets the folder `.eval_results`.
        namespace: The Hub account that has published the datasets, as NAMESPACE/sightbench-cvr.
        data_dir: The folder of a dataset that a file is to be scored on.
        overwrite: Replace a file even if sightbench did not write it.

    Returns:
        The files, one for each track.

    Example:
        >>> sb.save_eval_results(card, "my-model", "my-lab")
    """
    from sightbench.hub.eval_results import write_eval_results
    from sightbench.report.columns import other_data
    from sightbench.report.sources import Query, load

    models = load(_logs_read(results, data_dir), Query(data_dir=data_dir))
    found = [each.result for model in models for each in model]
    for result in found:
        if not result.unranked and (departures := other_data(result)):
            raise SightbenchError(
                f"The result on {result.manifest.config} is not of its standard test data "
                f"({', '.join(departures)}), and the Hub would show it beside those that are. "
                "Run the model with the default options."
            )
    return write_eval_results(found, Path(folder).expanduser(), namespace, overwrite)
