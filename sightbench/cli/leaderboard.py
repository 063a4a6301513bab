"""Commands for the leaderboard."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError

commands = typer.Typer()

Data = Annotated[
    list[str] | None,
    typer.Option(
        "--data",
        metavar="NAME=PATH",
        help="A config's folder, as in interiors=Datasets/Interiors; repeatable. "
        "A ViSioNS folder names itself, so PATH is enough.",
    ),
]
Port = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=65535, help="By default, the first free from 7860."),
]
LOOPBACK = "127.0.0.1"


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def submit(
    context: typer.Context,
    file: arguments.Predictions,
    to: Annotated[str, typer.Option(metavar="FOLDER|URL", help="A store, or a running server.")],
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    name: arguments.ModelName = None,
) -> None:
    """Put a submission or a plain file on a leaderboard."""
    import tempfile

    from sightbench.space.leaderboard import Leaderboard
    from sightbench.space.store import Store
    from sightbench.tracks import get_track
    from sightbench.tracks.scoring import default_name, open_submission

    options = arguments.track_options(context.args)
    if not to.startswith(("http://", "https://")):
        if "://" in to or to.startswith((f"{LOOPBACK}:", "localhost:")):
            raise SightbenchError(f"{to} is no folder. A server's address begins with http://.")
        submission = open_submission(file, track, config, split, data_dir, name, options)
        print(Leaderboard(Store(to)).submit(submission).message())
        return

    from sightbench.core.submission import is_submission
    from sightbench.hub.client import send

    is_plain = file.is_file() and not is_submission(file)
    if is_plain and track and not (data_dir or options or split):
        chosen = get_track(track)
        if not chosen.is_built_in(config or chosen.default_config):  # The server has the data.
            print(send(file, to, name or default_name(file), track, config or "")["message"])
            return
    with tempfile.TemporaryDirectory() as folder:
        packed = Path(folder) / f"{file.stem or 'submission'}.sub"
        open_submission(file, track, config, split, data_dir, name, options).save(packed)
        print(send(packed, to)["message"])


@commands.command()
def serve(
    store: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where submissions are kept.")
    ] = Path("sightbench-store"),
    port: Port = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = LOOPBACK,
    data: Data = None,
) -> None:
    """Serve the leaderboard: the baseline rows, and whatever is submitted."""
    from sightbench.space.leaderboard import Leaderboard
    from sightbench.space.store import Store

    leaderboard = Leaderboard(Store(store), _data_folders(data))
    from sightbench.space import app

    app.serve(leaderboard, host, port, open_browser=False)


@commands.command()
def rescore(
    store: Annotated[Path, typer.Argument(metavar="STORE", help="A store's folder.")],
    data: Data = None,
    json: Annotated[bool, typer.Option("--json", help="Print the results as a list.")] = False,
) -> None:
    """Rebuild every result in a store from its predictions."""
    from json import dumps

    from sightbench.core.progress import progress
    from sightbench.space.leaderboard import Leaderboard
    from sightbench.space.store import Store

    leaderboard = Leaderboard(Store(store), _data_folders(data))
    count = len(leaderboard.store.digests())
    if not count:
        raise SightbenchError(f"{store} holds no submissions. Name the folder of a store.")
    results = []
    for digest, outcome in progress(leaderboard.rescore(), "Scoring", count):
        if isinstance(outcome, SightbenchError):
            print(f"Warning: {digest[:12]} was not recomputed. {outcome}", file=sys.stderr)
        else:
            results.append({"digest": digest, **outcome.to_dict()})
    print(dumps(results) if json else f"Rebuilt {len(results):,} of {count:,} results.")


@commands.command()
def demo(
    serve: Annotated[bool, typer.Option(help="Open the leaderboard afterwards.")] = True,
    data: Data = None,
    port: Port = None,
) -> None:
    """Run quick baselines on every track, print their scores and open the leaderboard."""
    from sightbench.cli.demo import run_demo

    leaderboard = run_demo(_data_folders(data))
    if serve:
        from sightbench.space import app

        app.serve(leaderboard, LOOPBACK, port, open_browser=_has_screen())
    else:
        print(f"To see the boards: sightbench serve --store {leaderboard.store.folder}")


def _has_screen() -> bool:
    """Without one, Python's webbrowser would start a text browser in this terminal."""
    from os import environ

    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & environ.keys())


def _data_folders(words: list[str] | None) -> dict[str, Path]:
    from sightbench.tracks import all_tracks
    from sightbench.tracks.base import existing_folder

    folders = {}
    for word in words or ():
        name, _, path = (
            ("", "", word) if "=" not in word or Path(word).is_dir() else word.partition("=")
        )
        folder = existing_folder(path).absolute()
        track = next((track for track in all_tracks() if track.reads_folder(folder)), None)
        if track is None:
            raise SightbenchError(
                f"{path} is not a dataset. Name a ViSioNS folder, which holds dataset_info.json "
                "and trials_properties.json, or a folder of CVR tasks."
            )
        folders[track.resolve_config(name or None, folder)] = folder
    return folders
