"""Commands that run and score models."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError, listed, unknown_name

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
    trust_remote_code: Annotated[
        bool, typer.Option("--trust-remote-code", help="Let the model's repository run its code.")
    ] = False,
    server: Annotated[
        str | None,
        typer.Option(metavar="URL", help="An OpenAI-compatible server that has MODEL."),
    ] = None,
) -> None:
    """Run a model, write its submission and print its scores."""
    from sightbench import api
    from sightbench.core import files
    from sightbench.core.models import describe
    from sightbench.tracks.scoring import open_submission, score_submission

    options = arguments.track_options(context.args)
    parameters = arguments.model_parameters(param)
    parameters |= {"trust_remote_code": True} if trust_remote_code else {}
    parameters |= {} if server is None else {"server": server}
    loaded = api.load_model(model, **parameters)
    requests = _requests(api.tracks_for(loaded, track), config, split, data_dir, options)
    stem = files.readable_stem(name or describe(loaded).name)
    paths = _output_paths(list(requests), out or Path(f"{stem}.sub" if track else stem), track)
    for path in paths.values():
        files.check_writable(path)
    for each, request in requests.items():
        submission = open_submission(api.run(loaded, each, **request), name=name)
        submission.save(paths[each])
        print(f"{score_submission(submission)}\nWrote {paths[each]}\n")


def _requests(
    names: list[str],
    config: str | None,
    split: str | None,
    data_dir: Path | None,
    options: dict[str, Any],
) -> dict[str, dict[str, Any]]:
    """Checked arguments of `api.run` by track. Of several, each track gets what it understands."""
    from sightbench.tracks import get_track
    from sightbench.tracks.base import existing_folder

    tracks = [get_track(name) for name in names]
    alone = len(tracks) == 1
    known = {option for track in tracks for option in track.options.model_fields}
    for option in options.keys() - known:
        raise unknown_name("option", _flag(option), map(_flag, sorted(known)))
    readers = [
        t for t in tracks if alone or (data_dir and t.reads_folder(existing_folder(data_dir)))
    ]
    if data_dir and not readers:
        raise SightbenchError(f"{data_dir} holds no data for {listed(names)}. Check the folder.")
    owners = [track for track in tracks if alone or config in track.configs()]
    if config and not owners:
        raise unknown_name("config", config, [name for t in tracks for name in t.configs()])
    requests = {}
    for track in tracks:
        own = {name: value for name, value in options.items() if name in track.options.model_fields}
        folder = data_dir if track in readers else None
        chosen = track.select(config if track in owners else None, split, folder, own)
        requests[track.name] = dict(
            config=chosen.config, split=chosen.split, data_dir=folder, **own
        )
    return requests


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _output_paths(tracks: list[str], out: Path, named_track: str | None) -> dict[str, Path]:
    names_a_file = (named_track is not None or out.suffix == ".sub") and not out.is_dir()
    if names_a_file and len(tracks) > 1:
        raise SightbenchError(
            f"This model runs on {listed(tracks)}, and {out} can hold only one. "
            "Give --track, or a folder as --out."
        )
    return {track: out if names_a_file else out / f"{track}.sub" for track in tracks}


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def score(
    context: typer.Context,
    file: arguments.Predictions,
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    name: arguments.ModelName = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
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
