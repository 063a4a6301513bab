"""Results side by side: the one structure behind cards, tables, comparisons and figures.

A `Table` has a `Column` for each set of test items, and a column has a `Row` for each model.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from sightbench.board.store import Entry
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.result import OWN_PEOPLE, Result
from sightbench.core.stats import Score
from sightbench.report.pairs import same_items
from sightbench.report.rows import PEOPLE, Row, grouped, name_rows, numbered, pooled
from sightbench.report.sources import (
    Query,
    is_partial,
    load,
    on_items_of,
    peers,
    shipped,
    subjects_of,
)
from sightbench.tracks import TRACKS, get_track
from sightbench.tracks.own_people import ACCURACY

CHANCE = "chance"


class HumanValue(NamedTuple):
    """What people reach on the score `name`, or its ceiling."""

    name: str
    score: Score
    label: str
    caveat: str


def human_value(result: Result, others: Iterable[Result]) -> HumanValue | None:
    """On the leading score or, where people have none, on the board's next that they do have.

    Of the `others`, which are of the same items, the track's `human_row` may stand for people.
    """
    track, first = get_track(result.manifest.track), result.first_score
    for row in () if first in result.human else others:
        model = row.manifest.model
        if (model.role, model.name) == ("reference", track.human_row) and first in row.scores:
            return HumanValue(first, row.scores[first], PEOPLE, model.name)
    for name in (first, *result.board.columns):
        if name in result.human:
            label = "ceiling" if name in track.ceilings else PEOPLE
            return HumanValue(name, result.human[name], label, track.human_caveat)
    return None


def chance_level(
    track: str, score: str, shipped_row: Callable[[str], Result | None]
) -> tuple[str, float] | None:
    """What a model that sees nothing gets: "chance", or the name of the row that shows it."""
    level = get_track(track).chance_levels.get(score)
    if not isinstance(level, str):
        return None if level is None else (CHANCE, level)
    row = shipped_row(level)
    return (level, row.scores[score].value) if row and score in row.scores else None


def is_beside_people(result: Result) -> bool:
    """Whether it is the one that `people=` adds."""
    return OWN_PEOPLE in result.tables and ACCURACY in result.board.columns


def other_data(result: Result) -> list[str]:
    """How its test data differs from that which its config stands for."""
    if is_beside_people(result):
        return []
    manifest, family = result.manifest, result.board.family
    if departures := get_track(manifest.track).departures(result):
        return list(departures)
    leads = (board.lead for board in shipped().boards() if board.track == manifest.track)
    families = [lead.board.family for lead in leads if lead.manifest.config == manifest.config]
    return ["other data"] if families and family not in families else []


@dataclass(eq=False)
class Column:
    """Rows of the same items. `data_dir` is for scoring shipped rows on those."""

    rows: Sequence[Row]
    title: str = ""
    data_dir: StrPath | None = None

    @property
    def first(self) -> Result:
        return self.rows[0].result

    @property
    def scores(self) -> list[str]:
        """The leading score, and the one that people have if it is another."""
        if is_beside_people(self.first):
            return list(self.first.scores)
        names = [self.first.first_score, *([self.people.name] if self.people else [])]
        return [name for name in dict.fromkeys(names) if name in self.first.scores]

    @cached_property
    def people(self) -> HumanValue | None:
        row = self._named(get_track(self.first.manifest.track).human_row)
        return human_value(self.first, [row] if row else [])

    @cached_property
    def trivial(self) -> Result | None:
        """The board's best trivial row."""
        return self._shipped_row(lambda entry: entry.role == "trivial")

    @property
    def for_scale(self) -> list[Result]:
        """The best trivial row, and the one that sees nothing where that stands for chance."""
        level = get_track(self.first.manifest.track).chance_levels.get(self.first.first_score)
        rows = filter(None, [self.trivial, self._named(level)])
        return list({row.manifest.model.name: row for row in rows}.values())

    def human(self, score: str) -> Score | None:
        is_own = self.people and self.people.name == score
        return self.people.score if self.people and is_own else self.first.human.get(score)

    def chance(self, score: str) -> tuple[str, float] | None:
        return chance_level(self.first.manifest.track, score, self._named)

    def values(self) -> dict[str, dict[str, float | None]]:
        """By heading and by row: each score, and after the first its interval and its seeds."""
        values: dict[str, dict[str, float | None]] = {}
        for name in self.scores:
            every = {row.name: row.result.scores.get(name) for row in self.rows}
            every[PEOPLE] = self.human(name)
            scores = {row: score for row, score in every.items() if score}
            values[name] = {row: score.value for row, score in scores.items()}
            if name == self.first.first_score:
                values["low"] = {row: score.low for row, score in scores.items()}
                values["high"] = {row: score.high for row, score in scores.items()}
                if any(row.seeds[1:] for row in self.rows):
                    values["sd"] = {row.name: row.sd(name) for row in self.rows}
                    values["seeds"] = {row.name: len(row.seeds) for row in self.rows}
        return values

    def cells(self, scores: Sequence[str], own: Row | None = None) -> list[list[str]]:
        """For print, with people first and chance last. Each row is set against `own`, if given."""
        first, *others = scores

        def line(label: str, get: Callable[[str], Score | None], gap: object = "") -> list[str]:
            rest = (f"{score.value:z.3f}" if (score := get(name)) else "" for name in others)
            return [label, str(get(first) or ""), str(gap), *rest]

        for_people = self.people and self.people.caveat
        is_paired = own is not None and len(self.rows) > 1
        lines = [["", "", f"{first} [95%]", "this model - row, paired" * is_paired, *others]]
        if any(map(self.human, scores)) and all(row.name != for_people for row in self.rows):
            lines.append(["", *line(PEOPLE, self.human)])
        scored = [row for row in self.rows if first in row.result.scores]
        scored.sort(key=lambda row: -row.result.scores[first].value)
        for row in dict.fromkeys([*scored, *self.rows]):
            role = PEOPLE if row.name == for_people else row.role or row.result.manifest.model.role
            label = row.name if role == "model" else f"{row.name} [{role}]"
            gap = own.against(row).differences[first] if own and row is not own else ""
            lines.append([">" * (row is own), *line(label, row.result.scores.get, gap)])
        if (chance := self.chance(first)) and chance[0] not in [row.name for row in self.rows]:
            lines.append(["", chance[0], f"{chance[1]:z.3f}", "", *[""] * len(others)])
        return lines

    def _named(self, name: object) -> Result | None:
        return self._shipped_row(lambda entry: entry.name == name)

    def _shipped_row(self, is_wanted: Callable[[Entry], bool]) -> Result | None:
        """On these items. The column may hold it already."""
        for entry in filter(is_wanted, peers(self.first)):
            own = [row.result for row in self.rows if row.seeds[0].origin == "shipped"]
            if row := next((r for r in own if r.manifest.model.name == entry.name), None):
                return row
            with suppress(SightbenchError):
                row = on_items_of(entry, self.rows[0].seeds[0], self.data_dir).result
                return row if same_items(self.first, row) else None
        return None

    @property
    def notes_on_people(self) -> list[str]:
        if is_beside_people(self.first):
            return ["people are your participants, and their error_consistency is its ceiling"]
        if self.people is None:
            return []
        caveat, track = self.people.caveat, get_track(self.first.manifest.track)
        what = [f"that of the row {caveat}" if caveat == track.human_row else caveat] * bool(caveat)
        what += ["the ceiling that their data allow"] * (self.people.label == "ceiling")
        return [f"people's value is {each}" for each in what]

    @property
    def notes(self) -> list[str]:
        """What a reader must know to set the rows side by side."""
        first = self.first
        notes = [f"on “{first.board.title}”"] if "#" in self.title or other_data(first) else []
        if first.coverage.missing:
            notes.append(f"{first.coverage}, so not comparable with full runs")
        if subjects := subjects_of(first):
            notes.append(f"on the subjects {listed(subjects)} alone")
        boards_differ = len({row.result.board.variant for row in self.rows}) > 1
        rows_by_remark: dict[str, list[str]] = {}
        for row in self.rows:
            for remark in _remarks(row.result, boards_differ):
                rows_by_remark.setdefault(remark, []).append(row.name)
        remarks = [f"{listed(names, 4)}: {remark}" for remark, names in rows_by_remark.items()]
        return [*notes, *self.notes_on_people, *remarks]


def _remarks(result: Result, boards_differ: bool) -> list[str]:
    manifest, model = result.manifest, result.manifest.model
    training = [f"{k.lower()} {v}" for k, v in get_track(manifest.track).training(manifest).items()]
    remarks = {
        f"a {model.role} row": model.role != "model",
        ", ".join(training): training and model.role != "trivial",
        result.board.variant: boards_differ and not training,
        f"tuned on {model.tuned_on}": model.tuned_on,
        f"{result.coverage.invalid:,} invalid answers": result.coverage.invalid,
        f"unranked, as {result.unranked}".rstrip("."): result.unranked and model.role == "model",
    }
    return [remark for remark, holds in remarks.items() if holds]


def column_of(rows: Sequence[Row]) -> Column:
    name_rows([rows])
    return Column(rows, _title(rows))


def _title(rows: Sequence[Row]) -> str:
    """The track's name alone stands for all of its main config."""
    result = rows[0].result
    manifest = result.manifest
    is_main = manifest.config == get_track(manifest.track).default_config
    title = manifest.track if is_main else f"{manifest.track}/{manifest.config}"
    if is_beside_people(result):
        return f"{title} (own people)"
    marks = [manifest.split] if manifest.split != "test" else []
    marks += other_data(result) if is_main else []
    marks += ["quick"] if manifest.quick else ["partial"] if is_partial(result) else []
    is_unranked = all(row.result.unranked and row.seeds[0].origin != "shipped" for row in rows)
    if is_main and is_unranked and not marks:
        marks = ["unranked"]
    return f"{title} ({', '.join(dict.fromkeys(marks))})" if marks else title


@dataclass(frozen=True, eq=False)
class Table:
    """`names` are those of the rows, in the order in which they were given."""

    columns: Sequence[Column]
    names: Sequence[str]
    remarks: Sequence[str]

    def to_frame(self) -> pd.DataFrame:
        values = {(c.title, name): own for c in self.columns for name, own in c.values().items()}
        has_people = any(PEOPLE in by_row for by_row in values.values())
        index = pd.Index([PEOPLE] * has_people + list(self.names), name="model")
        frame = pd.DataFrame(values, index, dtype=float).rename_axis(columns=["track", "score"])
        seeds = " ± is the standard deviation over seeds." * any(s == "sd" for _, s in values)
        frame.attrs["notes"] = [
            f"Brackets are 95% intervals over the test items.{seeds}",
            *(f"{c.title}: {'; '.join(c.notes)}." for c in self.columns if c.notes),
            *self.remarks,
        ]
        return frame


def table_of(sources: Sequence[Any], query: Query) -> Table:
    rows = pooled(each for model in load(sources, query) for each in model if each.result.scores)
    if not rows:
        raise SightbenchError("None of these results has a score.")
    groups = grouped(rows, lambda a, b: same_items(a.result, b.result))
    groups.sort(key=lambda own: list(TRACKS).index(own[0].result.manifest.track))
    name_rows(groups)
    titles = numbered(list(map(_title, groups)))
    columns = [
        Column(own, title, query.data_dir) for own, title in zip(groups, titles, strict=True)
    ]
    return Table(columns, list(dict.fromkeys(row.name for row in rows)), list(_failures(sources)))


def _failures(source: Any) -> Iterable[str]:
    if isinstance(source, list | tuple):
        for each in source:
            yield from _failures(each)
    elif isinstance(source, Mapping) and (failures := getattr(source, "failures", None)):
        yield f"{getattr(source, 'name', '')} failed on {listed(failures)}."
