"""What belongs in one of our repositories, and bringing its copy on the Hub up to date."""

from __future__ import annotations

import logging
import re
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import CardData, HfApi, RepoCard

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.hub_errors import hub_errors
from sightbench.core.progress import progress
from sightbench.core.version import VERSION

CARD = "README.md"
TAG = "sightbench"
"""Every card has it. It tells our repositories from others of the same name."""

Content = bytes | Callable[[], bytes]


@dataclass(frozen=True)
class Repository:
    """`files` are built in order, and those that take long are functions.

    A repository with an `sdk` is a Space, and one without is a dataset. On the Hub, files that
    match `obsolete` and are not among `files` are deleted. `check` gets the paths that are there
    already, and may refuse. With `adds_only`, none of those is changed. `variables` are set where
    the Space lacks them. `next_step` tells the owner what is left to do.
    """

    id: str
    summary: str
    files: Mapping[str, Content]
    sdk: Literal["gradio", "static"] | None = None
    private: bool = False
    obsolete: tuple[str, ...] = ()
    check: Callable[[Collection[str]], None] | None = None
    adds_only: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    next_step: str = ""

    @property
    def kind(self) -> str:
        return "space" if self.sdk else "dataset"

    def write(self, folder: Path) -> None:
        with files.whole_folder(folder) as draft:
            for path, content in progress(self.files.items(), f"Building {self.id}", unit="file"):
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                (draft / path).write_bytes(content() if callable(content) else content)


def card(header: Mapping[str, Any], body: str) -> bytes:
    tags = list(dict.fromkeys([*header.get("tags", ()), TAG]))
    data = CardData(**{**header, "tags": tags})
    return str(RepoCard(f"---\n{data}\n---\n\n{body.strip()}\n")).encode()


_IN_A_NEW_REPOSITORY = {".gitattributes", CARD, "index.html", "style.css"}
_LOG_IN = "Log in with a token that may write: run `hf auth login`, or set HF_TOKEN."
_AGAIN = "Run the same command again: what has arrived is not sent twice."
_FIXES = {
    401: f"{_LOG_IN} --dry-run needs none.",
    402: "A Gradio Space needs a paid plan. A static one is free: sightbench publish site",
    403: f"Check --namespace. {_LOG_IN}",
}


# The client says this of each unchanged part of an upload, even where another part has changed.
logging.getLogger("huggingface_hub.hf_api").addFilter(
    lambda record: not record.getMessage().startswith("No files have been modified")
)


def check_namespace(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*", name):
        raise SightbenchError(
            f"{name!r} is not the name of a Hugging Face user or organisation. Give --namespace "
            "what stands before the slash in a repository's id."
        )


def logged_in_user(api: HfApi) -> str:
    with hub_errors("Nothing was published", _FIXES):
        return str(api.whoami()["name"])


def upload(api: HfApi, repository: Repository) -> bool:
    """Whether anything had to change. Only what differs is sent, so a broken run resumes."""
    name, kind = repository.id, repository.kind
    files.home().mkdir(parents=True, exist_ok=True)  # A dataset may not fit in the system's /tmp.
    with (
        hub_errors(f"{name} cannot be published", _FIXES, _AGAIN),
        tempfile.TemporaryDirectory(dir=files.home()) as folder,
    ):
        present = _open(api, repository)
        before = api.repo_info(name, repo_type=kind).sha
        repository.write(Path(folder))
        send = partial(
            api.upload_folder,
            repo_id=name,
            repo_type=kind,
            folder_path=folder,
            commit_message=f"Publish from sightbench {VERSION}",
        )
        kept = sorted(present) if repository.adds_only else []
        if repository.files.keys() - {CARD, *kept}:
            send(ignore_patterns=[CARD, *kept], delete_patterns=list(repository.obsolete) or None)
        if CARD not in kept:  # Last, so that it never names a file that has not arrived.
            send(allow_patterns=[CARD])
        if repository.variables:
            for key in repository.variables.keys() - api.get_space_variables(name).keys():
                api.add_space_variable(name, key, repository.variables[key])
        return api.repo_info(name, repo_type=kind).sha != before


def _open(api: HfApi, repository: Repository) -> set[str]:
    """Create the repository if need be, and give its files' paths."""
    name, kind = repository.id, repository.kind
    api.create_repo(
        name, repo_type=kind, space_sdk=repository.sdk, private=repository.private, exist_ok=True
    )
    present = set(api.list_repo_files(name, repo_type=kind))
    if repository.adds_only:
        return present
    if repository.private and not api.repo_info(name, repo_type=kind).private:
        raise SightbenchError(
            f"The {kind} {name} exists and is public. Make it private in its settings, or leave "
            "out --private."
        )
    if CARD in present and present - _IN_A_NEW_REPOSITORY:
        card = RepoCard.load(api.hf_hub_download(name, CARD, repo_type=kind))
        if TAG not in (card.data.get("tags") or ()):
            raise SightbenchError(
                f"The {kind} {name} exists and holds something else: its card lacks the tag "
                f"{TAG}. Rename it on the Hub, or choose another --namespace."
            )
    if repository.check:
        repository.check(present)
    return present
