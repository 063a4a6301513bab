"""What belongs in one repository. Describing it builds nothing and needs no Hub."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import CardData, RepoCard

from sightbench.core import files
from sightbench.core.progress import progress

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
