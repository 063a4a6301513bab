"""Matching a table of answers to the problems that it claims to answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError
from sightbench.core.submission import Manifest, Submission
from sightbench.loaders.cvr.order import DATASET_VERSION
from sightbench.loaders.cvr.quadrilaterals import PAIR_NAMES
from sightbench.loaders.cvr.sources import PANEL_SIZE, Generated, Source
from sightbench.tracks.base import Track
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.curricula import COMPONENTS
from sightbench.tracks.cvr.options import QUADRILATERALS, SIZE_OPTIONS, CvrOptions
from sightbench.tracks.cvr.submissions import COLUMNS, FOLDER_VERSION, INVALID, TABLE
from sightbench.tracks.own_people import AnswerKey

ID = re.compile(
    r"(?P<edition>[^/]+)/seed(?P<seed>\d{1,10})/(?P<task>[^/]+)/(?P<split>[^/]+)/(?P<index>\d+)"
)


def marked(
    table: pd.DataFrame, sources: Sequence[Source], place: Callable[[int], str]
) -> pd.DataFrame:
    """The answers with their `task`, `split`, `index` and whether each is `correct`.

    `place` says where a row stands in the user's file.
    """
    key = pd.concat(
        pd.DataFrame(
            {"task": s.task, "split": s.split, "index": np.arange(s.size), "label": s.labels()},
            index=s.ids(),
        )
        for s in sources
    )
    found = key.index.get_indexer(table["id"])
    for row in np.flatnonzero(found < 0):
        text = table["id"].iloc[row]
        raise SightbenchError(f"{place(row)}: unknown id {text[:120]!r}. {_advice(text, sources)}")
    for row in np.flatnonzero(table.duplicated(["id", "train_size"])):
        text, size = table["id"].iloc[row], table["train_size"].iloc[row]
        raise SightbenchError(
            f"{place(row)}: the id {text!r} is repeated"
            + (f" for train_size {size}. Keep one answer." if size else ". Keep one answer, or ")
            + ("" if size else "tell the regimes apart with a column train_size.")
            + " People's answers go with a model's: sightbench score MODEL --people FILE"
        )
    for row in np.flatnonzero(~table["choice"].between(INVALID, 3)):
        raise SightbenchError(
            f"{place(row)}: choice is {table['choice'].iloc[row]}. Panels are numbered 0 to 3."
        )
    answers = key.iloc[found].reset_index(drop=True)
    for column in ("id", "train_size", "choice"):
        answers[column] = table[column].to_numpy()
    return answers.assign(correct=answers["choice"] == answers["label"])


def marked_by_composition(
    submission: Submission,
    compositions: Sequence[str],
    sources: Sequence[Source],
    place: Callable[[int], str],
) -> pd.DataFrame:
    """In the individual reverse curriculum, each composition's network answers its components."""
    table = submission.table(TABLE, {**COLUMNS, "composition": "text"}).reset_index(drop=True)
    parts = []
    for composition, rows in table.groupby("composition", sort=False):
        if composition not in compositions:
            raise SightbenchError(
                f"{place(rows.index[0])}: {composition!r:.80} is not among this config's "
                "compositions. Write the submission again with `sightbench train`."
            )
        own = [source for source in sources if source.task in COMPONENTS[composition]]

        def place_in_part(row: int, rows: pd.DataFrame = rows) -> str:
            return place(rows.index[row])

        parts.append(marked(rows, own, place_in_part).assign(composition=composition))
    return pd.concat(parts, ignore_index=True) if parts else marked(table, sources, place)


def for_people(track: Track[CvrOptions], manifest: Manifest, data_dir: Path | None) -> AnswerKey:
    folder = data_dir if manifest.dataset.version == FOLDER_VERSION else None
    selection = track.select(manifest.config, manifest.split, folder, manifest.dataset.options)
    tables = (
        pd.DataFrame({"group": source.task, "answer": source.labels()}, source.ids())
        for source in data.sources(selection)
    )
    items = pd.concat(tables)
    if manifest.config == QUADRILATERALS:
        items["group"] = np.resize(PAIR_NAMES, len(items))
    return AnswerKey(
        items, "pairs" if manifest.config == QUADRILATERALS else "tasks", "choice", range(4)
    )


def _advice(text: str, sources: Sequence[Source]) -> str:
    parts = ID.fullmatch(text)
    if parts is None:
        return f"Copy the dataset's id column; an id looks like {sources[0].ids()[0]!r}."
    of_task = [source for source in sources if source.task == parts["task"]]
    if not of_task:
        return "Its task is not in this config. Name the right one with --config."
    source = next((source for source in of_task if source.split == parts["split"]), None)
    if source is None:
        return f"It is from the split {parts['split']}. Name that with --split."
    if int(parts["seed"]) != source.seed:
        return f"It is for another seed than {source.seed}. Name its seed with --seed."
    if parts["edition"] != source.edition:
        return (
            f"It is for the data {parts['edition']}, and this is {source.edition}. Give the "
            "--data-dir or --image-size of that data, or predict again on this."
        )
    flag = SIZE_OPTIONS[source.split].replace("_", "-")
    return (
        f"The split has {source.size:,} problems a task. For a larger one, give --{flag} or "
        "another --config."
    )


@dataclass(frozen=True)
class Earlier(Source):
    """An earlier edition of a task. Labels depend on no picture, so its answers still score."""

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
