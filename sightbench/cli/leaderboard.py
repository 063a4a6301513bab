"""Commands for the leaderboard."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError

if TYPE_CHECKING:
    from sightbench.board.store import Action, Store
    from sightbench.hub.client import Server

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
Place = Annotated[
    str,
    typer.Argument(metavar="STORE|URL|HUB_ID", help="A store, a running server, or a Space."),
]
Secret = Annotated[
    str,
    typer.Option(
        metavar="TEXT",
        help="The secret from an earlier receipt. A Space knows you by your login instead.",
    ),
]
Description = Annotated[str | None, typer.Option(metavar="TEXT", help="What the model is.")]
Authors = Annotated[str | None, typer.Option(metavar="TEXT", help="Who made the model.")]
Paper = Annotated[str | None, typer.Option(metavar="URL", help="A link to its paper.")]
Code = Annotated[str | None, typer.Option(metavar="URL", help="A link to its code.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take the decision back.")]


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def submit(
    context: typer.Context,
    file: arguments.Predictions,
    to: Annotated[
        str,
        typer.Option(
            metavar="FOLDER|URL|HUB_ID",
            help="A store, a running server, or a Space as OWNER/NAME. A Space needs a Hugging "
            "Face token with no permissions.",
        ),
    ],
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    name: arguments.ModelName = None,
    description: Description = None,
    authors: Authors = None,
    paper: Paper = None,
    code: Code = None,
    secret: Secret = "",
    replaces: Annotated[
        str,
        typer.Option(metavar="ENTRY", help="An entry of yours that this one takes the place of."),
    ] = "",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before it is sent.")] = False,
) -> None:
    """Put a submission, a plain file, or a run's folder or zip of submissions on a leaderboard."""
    import tempfile

    from sightbench.api import load_submission
    from sightbench.board import Details, Leaderboard, Sender, score_for_store
    from sightbench.board.addresses import open_store
    from sightbench.board.names import name_from
    from sightbench.board.receipts import public_fields
    from sightbench.board.scoring import files_sent
    from sightbench.board.senders import secret_for
    from sightbench.core.files import readable_stem
    from sightbench.core.submission import is_submission
    from sightbench.tracks import get_track
    from sightbench.tracks.scoring import open_submission

    options = arguments.track_options(context.args)
    details = _given(description=description, authors=authors, paper=paper, code=code)
    Details().changed(details)
    scratch = Path(context.with_resource(tempfile.TemporaryDirectory()))
    if file.suffix == ".eval":  # A log of Inspect, which holds every picture too.
        load_submission(file, data_dir=data_dir).save(file := scratch / "log.sub")
    paths = files_sent(file, scratch)
    if replaces and paths[1:]:
        raise SightbenchError(f"--replaces is for one file, and {file} has several. Name one.")
    is_plain = paths[0].exists() and not is_submission(paths[0])
    name = name or (name_from(paths[0]) if is_plain else None)
    server = _server(to)

    def post(server: "Server", path: Path, model: str, **fields: str) -> None:
        address = server.url.rstrip("/")
        own = secret or ("" if server.is_space else secret_for(address, model))
        receipt = server.send(path, secret=own, replaces=replaces, **details, **fields)
        print(f"{receipt['message']}\n\nIts page: {address}/?entry={receipt['digest'][:12]}")

    if server and is_plain and file.is_file() and name and track:
        chosen = get_track(track)
        if not (
            data_dir or options or split or chosen.is_built_in(config or chosen.default_config)
        ):
            fields = {"name": name, "track": track, "config": config or ""}
            _show_public([details | fields], to, ask=not yes)
            post(server, paths[0], name, **fields)  # The server has the data to read it with.
            return
    submissions = [open_submission(p, track, config, split, data_dir, name, options) for p in paths]
    public = [public_fields(each.manifest, details) for each in submissions]
    if server:
        _show_public(public, to, ask=not yes)
        for path, submission in zip(paths, submissions, strict=True):
            packed = scratch / f"{readable_stem(path.stem)}.sub"
            packed.write_bytes(submission.to_bytes())
            post(server, packed, submission.manifest.model.name)
        return
    leaderboard = Leaderboard(store := open_store(to))
    _show_public(public, to, ask=bool(store.mirror) and not yes)
    place = str(store) if store.mirror else str(store.folder.resolve())
    for submission in submissions:
        scored = score_for_store(submission, {})
        sender = Sender(secret=secret or secret_for(place, submission.manifest.model.name))
        print(leaderboard.add(scored, sender, details, replaces).message(), flush=True)
    print(f"\nTo see the boards: sightbench serve --store {shlex.quote(to)}")


def _show_public(entries: list[dict[str, str]], place: str, ask: bool) -> None:
    from sightbench.board.senders import printable

    print(f"Readers of {place} will see the model's answers and scores, and this:", file=sys.stderr)
    for fields in entries:
        lines = (f"  {name}: {printable(text)}\n" for name, text in fields.items())
        print("".join(lines), file=sys.stderr)
    if ask and sys.stdin.isatty() and not typer.confirm("Send it?", err=True):
        raise SightbenchError("Nothing was sent.")


@commands.command()
def edit(
    place: Place,
    entry: Digest,
    description: Description = None,
    authors: Authors = None,
    paper: Paper = None,
    code: Code = None,
    secret: Secret = "",
) -> None:
    """Change the description, authors or links of your entry. An empty text clears one."""
    from sightbench.board import Leaderboard, Sender

    details = _given(description=description, authors=authors, paper=paper, code=code)
    if not details:
        raise SightbenchError("Say what to change: --description, --authors, --paper or --code.")
    if server := _server(place):
        digest = server.call("/edit", entry=entry, secret=secret, **details)["digest"]
    elif secret:
        digest = (
            Leaderboard(_existing_store(place)).edit(entry, Sender(secret=secret), details).digest
        )
    else:  # Whoever may write to a store is its maintainer.
        store = _existing_store(place)
        store.edit(digest := store.find(entry), details)
    print(f"{digest[:12]} is edited.")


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
    from sightbench.board import Leaderboard
    from sightbench.board.addresses import data_folders, open_store

    leaderboard = Leaderboard(open_store(store), data_folders(data))
    from sightbench.space import server

    server.serve(leaderboard, host, port)


@commands.command()
def entries(store: StoreAddress) -> None:
    """List a store's entries, the newest last, with their digests and states."""
    from sightbench.board.senders import printable
    from sightbench.core.result import aligned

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
        if not entry.part_of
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
def withdraw(
    place: Place, entry: Digest, note: Note = "", undo: Undo = False, secret: Secret = ""
) -> None:
    """Take an entry off the boards: your own, or as a store's maintainer any."""
    server = _server(place)
    if not (server or secret):
        _decide(place, entry, "restore" if undo else "withdraw", note)
        return
    if undo:
        raise SightbenchError("--undo is for maintainers. To restore your entry, submit it again.")
    if server:
        digest = server.call("/withdraw", entry=entry, secret=secret, note=note)["digest"]
    else:
        from sightbench.board import Leaderboard, Sender

        leaderboard = Leaderboard(_existing_store(place))
        digest = leaderboard.withdraw(entry, Sender(secret=secret), note).digest
    print(f"{digest[:12]} is now withdrawn.")


@commands.command()
def rescore(
    store: StoreAddress,
    data: Data = None,
    json: Annotated[bool, typer.Option("--json", help="Print the results as a list.")] = False,
) -> None:
    """Rebuild every result in a store from its predictions."""
    from json import dumps

    from sightbench.board import rescored
    from sightbench.board.addresses import data_folders
    from sightbench.core.progress import progress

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
    from sightbench.board.addresses import data_folders
    from sightbench.cli.demo import run_demo

    leaderboard = run_demo(data_folders(data))
    if serve:
        from sightbench.space import server

        server.serve(leaderboard, LOOPBACK, port, open_browser=_has_screen())
    else:
        print(f"To see the boards: sightbench serve --store {leaderboard.store}")


def _given(**texts: str | None) -> dict[str, str]:
    return {name: text for name, text in texts.items() if text is not None}


def _server(address: str) -> "Server | None":
    """None where the address names a store."""
    from sightbench.board.addresses import is_hub_id, is_url

    if not (is_url(address) or is_hub_id(address)):
        return None
    from sightbench.hub.client import find_space, server_at

    return server_at(address) if is_url(address) else find_space(address)


def _existing_store(address: str) -> "Store":
    from sightbench.board.addresses import open_store

    store = open_store(address)
    if not (store.digests() or store.contents().entries):
        raise SightbenchError(f"{address} holds no submissions. Name the folder of a store.")
    return store


def _decide(address: str, start: str, action: "Action", note: str) -> None:
    from sightbench.board.senders import printable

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
