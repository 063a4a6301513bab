"""Commands that run, score and compare models."""

from pathlib import Path
from typing import Annotated

import typer

from sightbench.cli import arguments

commands = typer.Typer()


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def run(
    context: typer.Context,
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="A Hugging Face model by its Hub id or folder, a name from `sightbench list "
            "models`, or FILE.py:ClassName.",
        ),
    ],
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    param: arguments.Parameters = None,
    name: arguments.ModelName = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="The submission to write. Without --track, a folder for TRACK.sub files. "
            "By default it is named after the model.",
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Answer a small, fixed subset. It takes no rank.")
    ] = False,
    trust_remote_code: arguments.TrustRemoteCode = False,
    server: Annotated[
        str | None,
        typer.Option(metavar="URL", help="An OpenAI-compatible server that has MODEL."),
    ] = None,
) -> None:
    """Run a model on each track that it can do, write submissions and print its report card."""
    from sightbench import api
    from sightbench.cli import running
    from sightbench.core import files
    from sightbench.core.models import ModelInfo, describe
    from sightbench.core.options import checked

    options = arguments.track_options(context.args)
    parameters = arguments.model_parameters(param)
    parameters |= arguments.loading_parameters(model, trust_remote_code, server)
    if name is not None:
        checked(ModelInfo, {"name": name}, "model's")
    loaded = api.load_model(model, **parameters)
    tracks = api.tracks_for(loaded, track)
    requests = running.requests_by_track(tracks, config, split, data_dir, options)
    requests = {each: request | {"quick": quick} for each, request in requests.items()}
    stem = files.readable_stem(name or describe(loaded).name) + ("-quick" if quick else "")
    paths = running.output_paths(tracks, out or Path(f"{stem}.sub" if track else stem), track)
    for path in paths.values():
        files.check_writable(path)
    if len(tracks) == 1:
        running.run_one(loaded, tracks[0], requests[tracks[0]], name, paths[tracks[0]])
    else:
        raise typer.Exit(running.run_several(loaded, requests, name, paths))


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def score(
    context: typer.Context,
    file: arguments.Predictions,
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    name: arguments.ModelName = None,
    json: arguments.Json = False,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw it, as .png, .svg or .pdf.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save the scores, as .csv or .tex.")
    ] = None,
) -> None:
    """Score a submission or a plain file of predictions."""
    from json import dumps

    from sightbench import api
    from sightbench.report.tables import save_table
    from sightbench.tracks.scoring import open_submission, score_submission

    options = arguments.track_options(context.args)
    result = score_submission(open_submission(file, track, config, split, data_dir, name, options))
    if figure:
        api.plot(result, out=figure, data_dir=data_dir)
    if table:
        save_table(result.to_pandas(), table)
    print(dumps(result.to_dict(), allow_nan=False) if json else result)


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def compare(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="A B...",
            help="Submissions, plain files, or folders that `run` wrote. The first is compared "
            "with each of the others.",
        ),
    ],
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    json: arguments.Json = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a report, as one .html file.")
    ] = None,
) -> None:
    """Compare models: paired differences, and the items on which they differ most."""
    from json import dumps

    from sightbench.tracks.comparing import check_report_path, compare_sources

    sources, flags = arguments.split_at_options(words)
    options = arguments.track_options(flags)
    if out:
        check_report_path(out)
    comparison = compare_sources(sources, track, config, split, data_dir, options)
    if out:
        comparison.save(out)
    print(dumps(comparison.to_dict(), allow_nan=False) if json else comparison)
    if out and not json:
        print(f"\nWrote {out}")
