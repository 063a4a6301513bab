"""A result: the scores of one submission, and the board on which they stand."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field

from sightbench.core import files
from sightbench.core.options import Typed
from sightbench.core.stats import RESAMPLES, Score, sample_size
from sightbench.core.submission import Manifest, Submission

FORMAT_VERSION = 1
PARTS = "parts"
OWN_PEOPLE = "own_people"
STORED_DECIMALS = 6


def parts_table(covers: Mapping[str, Any], scores: Mapping[str, pd.Series]) -> pd.DataFrame:
    """`covers` has plain data on what was answered of each part. The series are by part."""
    digests = pd.Series({part: files.digest(what)[:8] for part, what in covers.items()}, dtype=str)
    table = pd.DataFrame({"covers": digests, **scores}).sort_index()
    return table.round(STORED_DECIMALS).rename_axis("id").reset_index()


class Board(Typed):
    """Entries are compared only where `family` and `variant` are both equal.

    `family` is a digest of the data and its references, and `variant` names the protocol.
    `columns` are the scores shown. Without `ranked_by`, the board is a table that ranks nobody.
    `train_size` is the most labelled examples that an entry may learn from, on a track whose boards
    differ in that.
    """

    family: str
    variant: str
    title: str
    ranked_by: str | None
    columns: tuple[str, ...] = Field(min_length=1)
    note: str = ""
    train_size: int = 0

    def admits(self, other: Board) -> bool:
        """Whether the trivial and reference rows of the other board may be shown on this one."""
        return other.family == self.family and other.train_size <= self.train_size


class Coverage(Typed):
    """Of the `expected` items, those with no prediction and those with an unusable one."""

    expected: int
    unit: str
    missing: int = 0
    invalid: int = 0

    def __str__(self) -> str:
        text = f"{self.expected - self.missing:,} of {self.expected:,} {self.unit}"
        return f"{text}, {self.invalid:,} invalid" if self.invalid else text


@dataclass(frozen=True)
class ReportedRow:
    """Published figures. They stand apart on a board and take no rank."""

    name: str
    scores: Mapping[str, float]
    source: str
    training: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The scores of a submission. It prints as a table.

    `human` has people's value under the name of the score. `unsupported` says why a score is
    absent, and `unranked` why the entry takes no rank. `tables` are small breakdowns, from which
    the figures are drawn. `items` has a row for each scored item, with its `id` and its `value`
    of the board's first score, and `ids` names all that the submission answered. Neither is stored.
    """

    manifest: Manifest
    board: Board
    coverage: Coverage
    scores: Mapping[str, Score]
    human: Mapping[str, Score] = field(default_factory=dict)
    unsupported: Mapping[str, str] = field(default_factory=dict)
    unranked: str | None = None
    notes: tuple[str, ...] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    items: pd.DataFrame | None = None
    ids: frozenset[str] = frozenset()

    @property
    def first_score(self) -> str:
        """The name of the score that leads, or nothing where it has none."""
        return next(iter(self.scores), "")

    def to_pandas(self) -> pd.DataFrame:
        """One row a score, with its interval, its count and the human value."""
        rows = [
            {**_figures(score), "human": self.human[name].value if name in self.human else np.nan}
            for name, score in self.scores.items()
        ]
        return pd.DataFrame(rows, index=pd.Index(list(self.scores), name="score"))

    def to_dict(self) -> dict[str, Any]:
        """What `sightbench score --json` prints."""
        manifest = self.manifest
        return {
            "track": manifest.track,
            "config": manifest.config,
            "split": manifest.split,
            "protocol": manifest.protocol,
            "model": manifest.model.name,
            "quick": manifest.quick,
            "scores": {name: _figures(score) for name, score in self.scores.items()},
            "human": {name: _figures(score) for name, score in self.human.items()},
            "coverage": self.coverage.model_dump(),
            "unsupported": dict(self.unsupported),
            "unranked": self.unranked,
            "notes": [*manifest.model.notes, *self.notes],
        }

    def __repr__(self) -> str:
        manifest = self.manifest
        rows = [["score", "value [95% interval]", "n", "human"]]
        for name, score in self.scores.items():
            human = str(self.human.get(name, ""))
            rows.append([name, str(score), sample_size(score), human])
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.unsupported.items():
            by_reason.setdefault(reason, []).append(name)
        extent = f"quick run, {self.coverage}" if manifest.quick else self.coverage
        lines = [f"{manifest.model.name} on {manifest.track}/{manifest.config} ({extent})"]
        lines.append(aligned(rows if self.human else [row[:-1] for row in rows]))
        if OWN_PEOPLE in self.tables:
            lines.append(self.tables[OWN_PEOPLE].round(3).to_string(index=False, na_rep=""))
        lines += [f"No {', '.join(names)}: {reason}" for reason, names in by_reason.items()]
        lines += [f"Unranked: {self.unranked}"] if self.unranked else []
        return "\n".join([*lines, *manifest.model.notes, *self.notes])


Holder = TypeVar("Holder", Result, Submission)


def with_model(holder: Holder, **changes: object) -> Holder:
    """A copy in which these fields of the model are changed."""
    model = holder.manifest.model.model_copy(update=changes)
    return replace(holder, manifest=holder.manifest.model_copy(update={"model": model}))


def aligned(rows: list[list[str]]) -> str:
    """Rows of cells as columns of plain text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def result_to_json(result: Result) -> str:
    """The stored form. It keeps the bootstrap draws that ranks and comparisons need."""
    is_guest = result.manifest.model.role == "trivial" and result.unranked is None
    paired = {result.board.ranked_by or result.board.columns[0], *result.tables.get("parts", ())}
    paired |= {*list(result.scores)[:1], *(result.board.columns if is_guest else ())}
    scores = {name: _figures(score) for name, score in result.scores.items()}
    for name, score in result.scores.items():
        if score.draws is not None and name in paired:
            scores[name]["draws"] = [x if np.isfinite(x) else None for x in score.draws.round(6)]
    record = {
        "format_version": FORMAT_VERSION,
        "manifest": result.manifest.model_dump(mode="json"),
        "board": result.board.model_dump(mode="json"),
        "coverage": result.coverage.model_dump(),
        "scores": scores,
        "human": {name: _figures(score) for name, score in result.human.items()},
        "unsupported": dict(result.unsupported),
        "unranked": result.unranked,
        "notes": result.notes,
        "tables": {
            name: json.loads(table.to_json(orient="split", index=False))
            for name, table in result.tables.items()
        },
    }
    return json.dumps(record, separators=(",", ":"), allow_nan=False)


def result_from_json(text: str | bytes) -> Result:
    """Raises ValueError where the text is not a stored result."""
    try:
        record = json.loads(text)
        if record["format_version"] != FORMAT_VERSION:
            raise ValueError(f"it has result format {record['format_version']}")
        return Result(
            manifest=Manifest.model_validate(record["manifest"]),
            board=Board.model_validate(record["board"]),
            coverage=Coverage.model_validate(record["coverage"]),
            scores={name: _score(figures) for name, figures in record["scores"].items()},
            human={name: _score(figures) for name, figures in record["human"].items()},
            unsupported={name: str(reason) for name, reason in record["unsupported"].items()},
            unranked=None if record["unranked"] is None else str(record["unranked"]),
            notes=tuple(map(str, record["notes"])),
            tables={name: pd.DataFrame(**table) for name, table in record["tables"].items()},
        )
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"a field is missing or of the wrong kind: {error}") from error


def _figures(score: Score) -> dict[str, Any]:
    return {name: getattr(score, name) for name in ("value", "low", "high", "n", "unit")}


def _score(figures: dict[str, Any]) -> Score:
    low, high = (None if figures[end] is None else float(figures[end]) for end in ("low", "high"))
    draws = (
        np.array(figures["draws"], np.float64).reshape(RESAMPLES) if "draws" in figures else None
    )
    return Score(float(figures["value"]), low, high, int(figures["n"]), str(figures["unit"]), draws)
