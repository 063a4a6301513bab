"""The command that puts the datasets, the metrics and the leaderboard on a Hugging Face Hub."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.tracks import TRACKS, get_track

if TYPE_CHECKING:
    from sightbench.hub.repository import Repository

commands = typer.Typer()

_DEFAULT_PARTS = ("metrics", "datasets", "space")
_NOBODY = "YOUR-NAME"
_UNTESTED = "Publishing is tested against a stand-in for the Hub. The real Hub is untested."
_EPILOG = "After one track, its own options may follow: sightbench publish cvr --train-size 1000"
_FILES_LISTED = 16


@commands.command(**{**arguments.WITH_TRACK_OPTIONS, "epilog": _EPILOG})
def publish(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PART",
            help="datasets (or cvr, brightness, search), metrics, space or site. "
            "By default, all but site.",
        ),
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A user or an organisation. By default, your login."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go. It needs no login.")
    ] = False,
    private: Annotated[
        bool, typer.Option("--private", help="Make new repositories private; not for space.")
    ] = False,
    config: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For one track: only this config. Repeatable."),
    ] = None,
    store: Annotated[
        str | None,
        typer.Option(metavar="FOLDER|HUB_ID", help="For site: entries beside the baseline rows."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="For site: write it here, and upload nothing."),
    ] = None,
) -> None:
    """Upload the datasets, metrics and leaderboard to Hugging Face, or write a static site.

    Other people's scenes and scanpaths are never uploaded. Only what has changed is sent, so run it
    again to resume or to update. It is tested against a stand-in: the real Hub is untested.
    """
    named = list(takewhile(lambda word: not word.startswith("-"), words or ()))
    options = arguments.track_options((words or [])[len(named) :])
    parts = _parts(named or _DEFAULT_PARTS)
    _check_flags(parts, config, options, private, store, out)

    from huggingface_hub import HfApi

    from sightbench.hub.repository import check_namespace, logged_in_user

    api = HfApi()
    check_namespace(namespace or _NOBODY)
    user = _NOBODY if dry_run or out else logged_in_user(api)
    planned = _repositories(parts, namespace or user, api.endpoint, config or [], options, store)
    repositories = [replace(each, private=each.private or private) for each in planned]
    if dry_run:
        print(f"Would write to {out}:" if out else f"Would upload to {api.endpoint}:")
        print(*map(_described, repositories), sep="\n")
        print(f"\nNothing was {'written' if out else 'uploaded'}. {_UNTESTED}")
    elif out:
        repositories[0].write(out)
        print(f"Wrote {out}. Open {out / 'index.html'}, or put the folder on any web server.")
    else:
        _upload(api, repositories)


def _parts(named: Sequence[str]) -> list[str]:
    known = ["metrics", *TRACKS, "site", "space"]  # The one that may need a paid plan is last.
    for name in named:
        if name not in (*known, "datasets"):
            raise unknown_name("part", name, ["datasets", *known])
    return [part for part in known if part in named or (part in TRACKS and "datasets" in named)]


def _check_flags(
    parts: Sequence[str],
    config: Sequence[str] | None,
    options: Mapping[str, Any],
    private: bool,
    store: str | None,
    out: Path | None,
) -> None:
    if options.keys() & {"data_dir", "data", "priors"}:
        raise SightbenchError(
            "publish takes no folder of data: it uploads only what sightbench makes itself, and "
            "never other people's scenes or scanpaths. For a copy on disk, use `sightbench export`."
        )
    flags = [*(["config"] if config else []), *sorted(options.keys() - {"workers"})]
    if flags and sum(part in TRACKS for part in parts) != 1:
        raise SightbenchError(
            f"--{flags[0].replace('_', '-')} is not an option of publish, or it belongs to one "
            "track. Name that track, as in: sightbench publish cvr --config elementary"
        )
    if out and list(parts) != ["site"]:
        raise SightbenchError(
            "--out is for the static site alone: sightbench publish site --out FOLDER. "
            "To write a dataset to a folder, use `sightbench export`."
        )
    if store and "site" not in parts:
        raise SightbenchError("--store is for the static site. Add the part: site")
    if private and "space" in parts:
        raise SightbenchError(
            "The Space cannot be private, since it installs sightbench from its own public "
            "address. Name the other parts: sightbench publish datasets metrics site --private"
        )


def _repositories(
    parts: Sequence[str],
    namespace: str,
    endpoint: str,
    configs: Sequence[str],
    options: Mapping[str, Any],
    store: str | None,
) -> Iterator[Repository]:
    from sightbench.hub.datasets import dataset_repository
    from sightbench.hub.metrics import metric_repositories
    from sightbench.space.publishing import space_repositories

    for part in parts:
        if part == "metrics":
            yield from metric_repositories(namespace)
        elif part == "space":
            yield from space_repositories(namespace, endpoint)
        elif part == "site":
            yield _site(namespace, store)
        else:
            yield dataset_repository(get_track(part), namespace, configs, options)


def _site(namespace: str, address: str | None) -> Repository:
    from sightbench.board import Leaderboard
    from sightbench.board.addresses import open_store
    from sightbench.space.publishing import site_repository

    store = open_store(address) if address else None
    if store and not store.mirror and not store.digests():
        raise SightbenchError(f"{address} holds no entries. Check the path, or leave out --store.")
    leaderboard = Leaderboard(store)
    for name, reason in leaderboard.damaged().items():
        print(f"Warning: {name} is left out: {reason}", file=sys.stderr)
    return site_repository(namespace, leaderboard)


def _upload(api: Any, repositories: Sequence[Repository]) -> None:
    from sightbench.hub.repository import upload

    print(_UNTESTED, file=sys.stderr)
    for repository in repositories:
        done = "updated" if upload(api, repository) else "up to date"
        print(f"{api.endpoint}/{repository.kind}s/{repository.id}: {done}", flush=True)
    for repository in repositories:
        if repository.next_step:
            print(f"\n{repository.next_step}")


def _described(repository: Repository) -> str:
    """A line a file, or where they are many, a line a kind of file."""
    from tqdm import tqdm

    kind = {"gradio": "Gradio Space", "static": "static Space", None: "dataset"}[repository.sdk]
    lines = [f"\n{repository.id} ({'private' if repository.private else 'public'} {kind})"]
    lines.append(f"  {repository.summary}")
    groups = defaultdict(list)
    for path, content in repository.files.items():
        grouped = len(repository.files) > _FILES_LISTED and path != "README.md"
        groups[Path(path).suffix if grouped else path].append((path, content))
    for suffix, members in groups.items():
        name = members[0][0] if len(members) == 1 else f"{len(members)} {suffix} files"
        sizes = [len(content) for _, content in members if isinstance(content, bytes)]
        is_built = len(sizes) == len(members)
        size = tqdm.format_sizeof(sum(sizes), "B") if is_built else "not built yet"
        lines.append(f"    {name:<40}{size:>14}")
    return "\n".join(lines)
