"""Several models' results as one table: a row a model, and a column for each set of test items."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from sightbench.core.errors import listed
from sightbench.core.result import Result
from sightbench.core.stats import Score
from sightbench.report.comparison import first_score, human_scores, same_items
from sightbench.report.seeds import pooled, seed_groups, spread
from sightbench.tracks import TRACKS, get_track

PEOPLE = "people"


@dataclass(frozen=True, eq=False)
class Cell:
    """A model's result, pooled over its `seeds`."""

    result: Result
    seeds: Sequence[Result]


@dataclass(eq=False)
class Column:
    """Results that lead with one score, of the same items. `cells` are by the name of their row."""

    first: Result
    people: Mapping[str, Score]
    title: str = ""
    cells: dict[str, Cell] = field(default_factory=dict)

    @property
    def scores(self) -> list[str]:
        """The leading score, and where people have no value of that, one of which they have."""
        leading = first_score(self.first)
        others = [name for name in human_scores(self.first) if name in self.first.scores]
        has_people = leading in self.people or get_track(self.first.manifest.track).human_row
        return [leading] if has_people else [leading, *others[:1]]

    @property
    def notes_on_people(self) -> list[str]:
        track, leading = get_track(self.first.manifest.track), self.scores[0]
        stated = any(score in self.first.human for score in self.scores)
        holds = {
            track.human_caveat: stated and track.human_caveat,
            "the ceiling that their data allow": stated and leading in track.ceilings,
            f"that of the row {track.human_row}": leading in self.people and not stated,
        }
        return [f"people's value is {what}" for what, is_so in holds.items() if is_so]


@dataclass(frozen=True)
class Summary:
    rows: Sequence[str]
    columns: Sequence[Column]
    remarks: Sequence[str]


def summarise(
    results: Sequence[Result], human_row: Callable[[Result], Result | None], remarks: Sequence[str]
) -> Summary:
    """`human_row` gives the row that stands for people beside a result without a human value."""
    cells = [Cell(pooled(group), group) for group in seed_groups([r for r in results if r.scores])]
    columns: list[Column] = []
    homes = []
    for cell in cells:
        home = next((each for each in columns if same_items(each.first, cell.result)), None)
        if home is None:
            columns.append(home := Column(cell.result, _people(cell.seeds[0], human_row)))
        homes.append(home)
    names = _row_names(cells, homes)
    for name, cell, home in zip(names, cells, homes, strict=True):
        home.cells[name] = cell
    columns.sort(key=lambda column: list(TRACKS).index(column.first.manifest.track))
    for column, title in zip(columns, _numbered([_title(c.first) for c in columns]), strict=True):
        column.title = title
    return Summary(list(dict.fromkeys(names)), columns, remarks)


def _people(result: Result, human_row: Callable[[Result], Result | None]) -> Mapping[str, Score]:
    leading = first_score(result)
    is_needed = leading not in result.human and get_track(result.manifest.track).human_row
    row = human_row(result) if is_needed else None
    return (
        {**result.human, leading: row.scores[leading]}
        if row and same_items(result, row)
        else result.human
    )


def _title(result: Result) -> str:
    """The track's name alone stands for all of its main config."""
    manifest = result.manifest
    is_main = manifest.config == get_track(manifest.track).default_config
    marks = [manifest.split] if manifest.split != "test" else []
    marks += ["quick"] if manifest.quick else ["partial"] if result.coverage.missing else []
    title = manifest.track if is_main else f"{manifest.track}/{manifest.config}"
    return f"{title} ({', '.join(marks)})" if marks else title


def _numbered(names: Sequence[str], places: Sequence[object] | None = None) -> list[str]:
    """A name that occurs several times in one place gets a number."""
    keys = list(zip(names, places or [None] * len(names), strict=True))
    counts = Counter(keys)
    return [
        f"{key[0]} #{keys[: at + 1].count(key)}" if counts[key] > 1 else key[0]
        for at, key in enumerate(keys)
    ]


def _row_names(cells: Sequence[Cell], homes: Sequence[Column]) -> list[str]:
    """Models of one name are told apart by what differs between them."""
    names = [cell.result.manifest.model.name for cell in cells]
    names = [f"{name} (model)" if name == PEOPLE else name for name in names]
    facts = [_facts(cell) for cell in cells]
    telling: dict[str, dict[str, None]] = {name: {} for name in names}
    for name, home in dict.fromkeys(zip(names, homes, strict=True)):
        rivals = [f for f, n, h in zip(facts, names, homes, strict=True) if (n, h) == (name, home)]
        told: list[tuple[str | None, ...]] = [()] * len(rivals)
        for key in dict.fromkeys([*telling[name], *(key for own in rivals for key in own)]):
            finer = [(*before, own.get(key)) for before, own in zip(told, rivals, strict=True)]
            if len(set(finer)) > len(set(told)):
                told, telling[name][key] = finer, None
    for name, keys in telling.items():  # Two networks must not share a row, a column each.
        own = [each for each, called in zip(facts, names, strict=True) if called == name]
        labels = {(*map(each.get, keys), each.get("architecture")) for each in own}
        if len({label for label in labels if label[-1]}) > len({label[:-1] for label in labels}):
            keys["architecture"] = None
    marked = [
        f"{name} ({marks})" if marks else name
        for name, own in zip(names, facts, strict=True)
        for marks in [", ".join(f"{key} {own[key]}" for key in telling[name] if key in own)]
    ]
    return _numbered(marked, homes)


def _facts(cell: Cell) -> dict[str, str]:
    manifest = cell.result.manifest
    training = get_track(manifest.track).training(manifest)
    facts = {key.lower(): value for key, value in training.items()}
    for key, value in manifest.model.parameters.items():
        facts[key] = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    facts.pop("depth", None)  # The place of a layer, for figures, and not the network's depth.
    revision = (manifest.model.revision or "").removeprefix("sha256:")[:8]
    return facts | {"revision": revision, "board": cell.result.board.variant}


def to_frame(summary: Summary) -> pd.DataFrame:
    values: dict[tuple[str, str], dict[str, float | None]] = {}
    for column in summary.columns:
        leading, *others = column.scores
        rows = {PEOPLE: column.people} | {n: c.result.scores for n, c in column.cells.items()}
        shown: dict[str, Score] = {n: own[leading] for n, own in rows.items() if leading in own}
        own: dict[str, dict[str, float | None]] = {
            leading: {name: score.value for name, score in shown.items()}
        }
        own |= {
            end: {name: getattr(s, end) for name, s in shown.items()} for end in ("low", "high")
        }
        if many := {name: cell.seeds for name, cell in column.cells.items() if cell.seeds[1:]}:
            own["sd"] = {name: spread(seeds, leading) for name, seeds in many.items()}
            own["seeds"] = {name: len(cell.seeds) for name, cell in column.cells.items()}
        for other in others:
            own[other] = {name: each[other].value for name, each in rows.items() if other in each}
        values |= {(column.title, name): by_row for name, by_row in own.items()}
    has_people = any(PEOPLE in by_row for by_row in values.values())
    index = pd.Index([PEOPLE] * has_people + list(summary.rows), name="model")
    table = pd.DataFrame(values, index, dtype=float).rename_axis(columns=["track", "score"])
    table.attrs["notes"] = [
        *_legend(table),
        *(n for c in summary.columns for n in _notes(c)),
        *summary.remarks,
    ]
    return table


def _legend(table: pd.DataFrame) -> list[str]:
    has_seeds = "sd" in table.columns.get_level_values("score")
    seeds = " ± is the standard deviation over seeds." * has_seeds
    return [f"Brackets are 95% intervals over the test items.{seeds}"]


def _notes(column: Column) -> list[str]:
    """What a reader must know to set the rows of a column side by side."""
    first = column.first
    notes = [first.board.title] if "#" in column.title else []
    if first.coverage.missing:
        notes.append(f"{first.coverage}, so not comparable with full runs")
    notes += column.notes_on_people
    rows_by_remark: dict[str, list[str]] = {}
    boards_differ = len({cell.result.board.variant for cell in column.cells.values()}) > 1
    for name, cell in column.cells.items():
        for remark in _remarks(cell.result, boards_differ):
            rows_by_remark.setdefault(remark, []).append(name)
    notes += [f"{listed(names, 4)}: {remark}" for remark, names in rows_by_remark.items()]
    return [f"{column.title}: {'; '.join(notes)}."] if notes else []


def _remarks(result: Result, boards_differ: bool) -> list[str]:
    manifest, model = result.manifest, result.manifest.model
    training = [f"{k.lower()} {v}" for k, v in get_track(manifest.track).training(manifest).items()]
    remarks = {
        f"a {model.role} row": model.role != "model",
        ", ".join(training): training and model.role == "model",
        result.board.variant: boards_differ and not training,
        f"tuned on {model.tuned_on}": model.tuned_on,
        f"{result.coverage.invalid:,} invalid answers": result.coverage.invalid,
        f"unranked, as {model.unranked}".rstrip("."): model.unranked,
    }
    return [remark for remark, holds in remarks.items() if holds]
