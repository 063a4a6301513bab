"""Submissions for earlier editions of a task. Labels depend on no picture, so they still score."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr.order import DATASET_VERSION
from sightbench.loaders.cvr.sources import PANEL_SIZE, Generated, Source
from sightbench.tracks.cvr.answer_key import ID


@dataclass(frozen=True)
class Earlier(Source):
    """Ids and labels of problems that can no longer be drawn."""

    earlier_edition: str

    @property
    def edition(self) -> str:
        return self.earlier_edition

    def odd_last(self, index: int) -> list[bytes]:
        raise SightbenchError(f"Edition {self.edition} of {self.task} can no longer be drawn.")


def answered_editions(ids: pd.Series) -> dict[str, str]:
    """The edition that the ids name, by task."""
    prefixes = {text.rpartition("/")[0] for text in ids.unique()}
    problems = (ID.fullmatch(f"{prefix}/0") for prefix in sorted(prefixes))
    return {each["task"]: each["edition"] for each in problems if each}


def as_answered(sources: Sequence[Source], editions: Mapping[str, str]) -> list[Source]:
    """The sources, each in the earlier edition that was answered, if there is one."""
    return [
        Earlier(each.task, each.split, each.size, each.seed, each.image_size, editions[each.task])
        if isinstance(each, Generated) and _is_earlier(editions.get(each.task, ""), each)
        else each
        for each in sources
    ]


def _is_earlier(edition: str, source: Generated) -> bool:
    """Release 1 named a user's task by a digest of PNG files that another encoder wrote."""
    task = source.declaration
    digest = "-[0-9a-f]{8}" if task.index is None else ""
    size = "" if source.image_size == PANEL_SIZE else f"-{source.image_size}px"
    found = re.fullmatch(rf"v{re.escape(DATASET_VERSION)}r([1-9]\d?){digest}{size}", edition)
    last = task.revision if task.index is None else task.revision - 1
    return found is not None and int(found[1]) <= last and edition != source.edition
