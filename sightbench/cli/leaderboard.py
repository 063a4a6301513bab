"""Commands for the leaderboard."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError

if TYPE_CHECKING:
    from sightbench.hub.client import Server
    from sightbench.space.store import Action, Store

commands = typer.Typer()

LOOPBACK = "127.0.0.1"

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
StoreAddress = Annotated[
    str, typer.Argument(metavar="STORE", help="A store's folder, or its Hub dataset as OWNER/NAME.")
]
Digest = Annotated[
    str, typer.Argument(metavar="ENTRY", help="The entry's digest, or its first eight digits.")
]
Note = Annotated[str, typer.Option(metavar="TEXT", help="What to tell the entry's readers.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take the decision back.")]


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def submit(
    context: typer.Context,
    file: arguments.Predictions,
    to: Annotated[
        str,
        typer.Option(
            metavar="FOLDER|URL|HUB_ID",
            help="A store, a running server, or a Space as OWNER/NAME. A Space is shown your "
            "Hugging Face token.",
        ),
    ],
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    name: arguments.ModelName = None,
) -> None:
    """Put a submission, a plain file or a run's folder of submissions on a leaderboard."""
    import tempfile

    from sightbench.core.files import readable_stem
    from sightbench.core.submission import is_submission
    from sightbench.space.addresses import open_store
    from sightbench.space.leaderboard import Leaderboard
    from sightbench.tracks import get_track
    from sightbench.tracks.scoring import default_name, open_submission

    options = arguments.track_options(context.args)
    paths = sorted(file.glob("[!.]*.sub")) or [file]
    submissions = (open_submission(p, track, config, split, data_dir, name, options) for p in paths)
    server = _server(to)
    if server is None:
        leaderboard = Leaderboard(open_store(to))
        for submission in submissions:
            print(leaderboard.submit(submission).message(), flush=True)
        print(f"\nTo see the boards: sightbench serve --store {shlex.quote(to)}")
        return

    from sightbench.hub.client import send

    def tell(receipt: dict[str, Any]) -> None:
        page = f"{server.url.rstrip('/')}/?entry={receipt['digest'][:12]}"
        print(f"{receipt['message']}\n\nIts page: {page}", flush=True)

    is_plain = file.is_file() and not is_submission(file)
    if is_plain and track and not (data_dir or options or split):
        chosen = get_track(track)
        if not chosen.is_built_in(config or chosen.default_config):  # The server has the data.
            tell(send(file, server, name or default_name(file), track, config or ""))
            return
    with tempfile.TemporaryDirectory() as folder:
        for path, submission in zip(paths, submissions, strict=True):
            packed = Path(folder) / f"{readable_stem(path.stem)}.sub"
            submission.save(packed)
            tell(send(packed, server))


@commands.command()
def serve(
    store: Annotated[
        str,
        typer.Option(metavar="FOLDER", help="Where submissions are kept; or a Hub dataset's id."),
    ] = "sightbench-store",
    port: Port = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = LOOPBACK,
    data: Data = None,
) -> None:
    """Serve the leaderboard: the baseline rows, and whatever is submitted."""
    from sightbench.space.addresses import data_folders, open_store
    from sightbench.space.leaderboard import Leaderboard

    leaderboard = Leaderboard(open_store(store), data_folders(data))
    from sightbench.space import server

    server.serve(leaderboard, host, port)


@commands.command()
def entries(store: StoreAddress) -> None:
    """List a store's entries, the newest last, with their digests and states."""
    from sightbench.core.result import aligned
    from sightbench.space.leaderboard.names import printable

    contents = _existing_store(store).contents()
    rows = [
        [
            f"{entry.received:%Y-%m-%d %H:%M}" if entry.received else "",
            entry.digest[:12],
            entry.state,
            entry.submitter or "",
            f"{entry.track}/{entry.result.manifest.config}",
            printable(entry.name) + ("" if entry.role == "model" else f" [{entry.role}]"),
        ]
        for entry in contents.entries
    ]
    print(
        aligned([["received (UTC)", "entry", "state", "submitter", "data", "model"], *sorted(rows)])
    )
    for name, reason in contents.damaged.items():
        print(f"Warning: {name} cannot be read: {reason}", file=sys.stderr)


@commands.command()
def verify(store: StoreAddress, entry: Digest, note: Note = "", undo: Undo = False) -> None:
    """Mark an entry as verified, once you have run its model again."""
    _decide(store, entry, "unverify" if undo else "verify", note)


@commands.command()
def withdraw(store: StoreAddress, entry: Digest, note: Note = "", undo: Undo = False) -> None:
    """Take an entry off the boards. Sending it again does not bring it back."""
    _decide(store, entry, "restore" if undo else "withdraw", note)


@commands.command()
def rescore(
    store: StoreAddress,
    data: Data = None,
    json: Annotated[bool, typer.Option("--json", help="Print the results as a list.")] = False,
) -> None:
    """Rebuild every result in a store from its predictions."""
    from json import dumps

    from sightbench.core.progress import progress
    from sightbench.space.addresses import data_folders
    from sightbench.space.leaderboard import rescored

    opened = _existing_store(store)
    digests = opened.standing_digests()
    results = []
    outcomes = rescored(opened, digests, data_folders(data))
    for digest, outcome in progress(outcomes, "Scoring", len(digests)):
        if isinstance(outcome, SightbenchError):
            print(f"Warning: {digest[:12]} was not recomputed. {outcome}", file=sys.stderr)
        else:
            results.append({"digest": digest, **outcome.to_dict()})
    if not results:
        why = (
            "See the warnings above." if digests else "It has no submission that is not withdrawn."
        )
        raise SightbenchError(f"No result in {store} was rebuilt. {why}")
    print(dumps(results) if json else f"Rebuilt {len(results):,} of {len(digests):,} results.")


@commands.command()
def demo(
    serve: Annotated[bool, typer.Option(help="Open the leaderboard afterwards.")] = True,
    data: Data = None,
    port: Port = None,
) -> None:
    """Run quick baselines on every track, print their scores and open the leaderboard."""
    from sightbench.cli.demo import run_demo
    from sightbench.space.addresses import data_folders

    leaderboard = run_demo(data_folders(data))
    if serve:
        from sightbench.space import server

        server.serve(leaderboard, LOOPBACK, port, open_browser=_has_screen())
    else:
        print(f"To see the boards: sightbench serve --store {leaderboard.store}")


def _server(address: str) -> "Server | None":
    """None where the address names a store."""
    from sightbench.space.addresses import is_hub_id, is_url

    if not (is_url(address) or is_hub_id(address)):
        return None
    from sightbench.hub.client import find_space, server_at

    return server_at(address) if is_url(address) else find_space(address)


def _existing_store(address: str) -> "Store":
    from sightbench.space.addresses import open_store

    store = open_store(address)
    if not (store.digests() or store.contents().entries):
        raise SightbenchError(f"{address} holds no submissions. Name the folder of a store.")
    return store


def _decide(address: str, start: str, action: "Action", note: str) -> None:
    from sightbench.space.leaderboard.names import printable

    store = _existing_store(address)
    digest = store.find(start)
    store.decide(digest, action, note)
    entry = next((each for each in store.contents().entries if each.digest == digest), None)
    if entry:
        print(f"{digest[:12]} ({printable(entry.name)}) is now {entry.state}.")
    else:
        print(f"The decision on {digest[:12]} is stored. Its result is not: run rescore.")


def _has_screen() -> bool:
    """Without one, Python's webbrowser would start a text browser in this terminal."""
    from os import environ

    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & environ.keys())
