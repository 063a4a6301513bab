"""A leaderboard as the page shows it: a board's rows and their files, and models side by side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from math import inf
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import pandas as pd

from sightbench.board.boards import Standings
from sightbench.board.leaderboard import Leaderboard
from sightbench.board.models import Model, Placing
from sightbench.board.store import Entry
from sightbench.core.stats import Score
from sightbench.core.version import VERSION
from sightbench.report import columns
from sightbench.report.pairs import Pair, compare_pair
from sightbench.report.rows import Row as ModelRow
from sightbench.report.rows import name_rows
from sightbench.report.sources import LoadedResult
from sightbench.report.tables import to_csv, to_latex
from sightbench.tracks import get_track

FILTERS = {"verified": "Verified only", "ranked": "Ranked only", "models": "Hide trivial rows"}
_ENTRIES_TRIED = 20
_APART = (
    "",
    "Unranked models. Each one's page gives the reason.",
    "Reference rows: controls, and models that knew this board's data or tasks. They take no rank.",
)


@dataclass(frozen=True, eq=False)
class OtherRow:
    """People's values or a published result, with those attributes of an entry that tables read."""

    name: str
    role: Literal["human", "reported"]
    scores: Mapping[str, Score]
    training: Mapping[str, str] = field(default_factory=dict)
    source: str = ""
    digest: None = None
    submitter: None = None
    verified: bool = False


Row = Entry | OtherRow
_AllRows = tuple[list[Row], dict[str, list[str]], set[object]]
_known_rows: WeakKeyDictionary[Standings, _AllRows] = WeakKeyDictionary()


def status(row: Row) -> list[tuple[str, str]]:
    """The marks beside a row's name, each with the term that explains it."""
    if isinstance(row, OtherRow):
        return [("reported, not comparable" if row.source else row.role, row.role)]
    result, is_model = row.result, row.role == "model"
    tuned_on, coverage = result.manifest.model.tuned_on, result.coverage
    marks = [
        (row.role, row.role, not is_model),
        ("verified", "verified", row.verified and is_model),
        ("unverified", "unverified", not row.verified),
        ("unranked", "unranked", is_model and result.unranked and result.board.ranked_by),
        (f"tuned on {tuned_on}", "tuned", tuned_on),
        ("engineered", "engineered", "engineered" in row.training.values()),
        (str(coverage), "coverage", coverage.missing or coverage.invalid),
    ]
    return [(text, term) for text, term, holds in marks if holds]


def matches(row: Row, search: str) -> bool:
    """Whether each word of the search is in its name, its submitter's or its digest."""
    text = f"{row.name} {row.submitter or ''} #{row.digest or ''}".casefold()
    return all(
        word in text if word.startswith("#") else word in text.rpartition(" #")[0]
        for word in search.casefold().split()
    )


class BoardTable:
    """A board under a `query`: `search`, the `FILTERS`, its `training` titles, `sort`, `reverse`.

    `for_scale` has the trivial rows. A score means little without them, so they are shown even
    where a search leaves them out of `rows`.
    """

    def __init__(self, standings: Standings, query: Mapping[str, str] | None = None) -> None:
        track, human = get_track(standings.track), standings.human()
        self.standings = standings
        if standings not in _known_rows:
            _known_rows[standings] = _all_rows(standings)
        self.every_row, self.training, self.repeated = _known_rows[standings]
        known = ("search", *FILTERS, *self.training, "sort", "reverse")
        self.query = {name: query[name] for name in known if query and query.get(name)}
        sort = self.query.get("sort", "")
        self.sort = sort if sort in standings.board.columns else standings.first_score
        label = "ceiling" if standings.first_score in {*track.ceilings} & {*human} else "people"
        value = human_value(standings)
        scores = {**standings.lead.human, **({value.name: value.score} if value else {})}
        self.people = OtherRow(label, "human", scores) if human else None
        self.human_caveat = value.caveat if value else track.human_caveat
        rows = self._filtered(self.every_row)
        self.for_scale = [row for row in rows if row.role == "trivial"]
        if search := self.query.get("search"):
            rows = [row for row in rows if matches(row, search)]
        for title in self.training.keys() & self.query.keys():
            rows = [row for row in rows if row.training.get(title) == self.query[title]]
        self.rows = self._sorted(rows)
        self.ranked = [row for row in rows if row.digest in standings.ranks]

    def file(self, suffix: str) -> str:
        """`.csv` has every score unrounded, and `.tex` the board's own columns for print."""
        if suffix == ".csv":
            scored = (name for row in self.every_row for name in row.scores)
            names = dict.fromkeys([*self.standings.board.columns, *scored])
            table = self._frame(lambda scores: _in_full(names, scores))
            if "rank" in table:  # Beside an empty cell, a whole number would be written as 1.0.
                table["rank"] = [str(rank or "") for rank in table["rank"]]
            # Without a byte-order mark, Excel garbles every name that is not ASCII.
            return "\ufeff" + to_csv(table).removeprefix("\ufeff")
        table = self._frame(self._for_print).drop(columns=["digest", "source"], errors="ignore")
        reasons = table.pop("apart").dropna().drop_duplicates() if "apart" in table else pd.Series()
        board, first = self.standings.board, self.standings.first_score
        kinds = {"rank": "Int64"} | dict.fromkeys(board.columns, "float")
        # Where the table is set in parts, the first has what a reader needs most.
        leading = ["rank", "model", "entry", first, "95% interval", "status", *board.columns]
        table = table[[name for name in dict.fromkeys([*leading, *table]) if name in table]]
        table = table.astype({name: kinds[name] for name in table if name in kinds})
        table.attrs["title"] = f"{get_track(self.standings.track).title}: {self.standings.title}"
        table.attrs["rules"] = list(reasons.index)
        chosen = ", ".join(f"{name} {value}" for name, value in self.query.items())
        notes = [
            board.note,
            chosen and f"The rows were chosen by: {chosen}.",
            *(f"From {table['model'][at]} down: {reason}" for at, reason in reasons.items()),
            f"From the leaderboard of sightbench {VERSION}.",
            "A rank is 1 plus the number of entries that are reliably above." * ("rank" in table),
        ]
        table.attrs["notes"] = list(filter(None, notes))
        return to_latex(table)

    def _filtered(self, rows: Sequence[Row]) -> Sequence[Row]:
        if "verified" in self.query:
            rows = [row for row in rows if row.verified]
        if "ranked" in self.query:
            rows = [row for row in rows if row.digest in self.standings.ranks]
        if "models" in self.query:
            rows = [row for row in rows if row.role in ("model", "reported")]
        return rows

    def _sorted(self, rows: Sequence[Row]) -> Sequence[Row]:
        """Within each of the parts that stand `apart`. Rows without the score come last."""
        if self.sort == self.standings.first_score and "reverse" not in self.query:
            return rows
        sign = 1 if "reverse" in self.query else -1

        def order(row: Row) -> tuple[int, float]:
            value = sign * row.scores[self.sort].value if self.sort in row.scores else inf
            return _part(row, self.standings), value

        return sorted(rows, key=order)

    def apart(self, row: Row) -> str:
        """Why the row stands below the ranking, if it does."""
        if isinstance(row, OtherRow):
            return (
                f"Published results, not comparable with the rows above. {row.source}"
                if row.source
                else ""
            )
        return _APART[_part(row, self.standings)]

    def _for_print(self, scores: Mapping[str, Score]) -> dict[str, object]:
        cells: dict[str, object] = {}
        for name in self.standings.board.columns:
            score = scores.get(name)
            cells[name] = round(score.value, 3) + 0.0 if score else None
            if name == self.standings.first_score:
                has_ends = score and score.low is not None
                ends = f"{score.low:z.3f} to {score.high:z.3f}" if score and has_ends else None
                cells["95% interval"] = ends
        return cells

    def _frame(self, cells: Callable[[Mapping[str, Score]], dict[str, object]]) -> pd.DataFrame:
        """The rows as the page has them, with all of its pages in one. No column is empty."""
        records = []
        rows = dict.fromkeys([*self.rows, *self.for_scale])
        in_order = sorted(rows, key=lambda row: _part(row, self.standings))
        for row in filter(None, [self.people, *in_order]):
            marks = [text for text, _ in status(row)] + [self.human_caveat] * (row is self.people)
            is_repeated = isinstance(row, Entry) and row.label in self.repeated
            records.append(
                {
                    "rank": self.standings.ranks.get(row.digest or ""),
                    "model": row.name,
                    "entry": row.digest[:6] if row.digest and is_repeated else None,
                    "submitter": row.submitter,
                    **{title: row.training.get(title) for title in self.training},
                    **cells(row.scores),
                    "status": ", ".join(filter(None, marks)),
                    "digest": row.digest,
                    "source": getattr(row, "source", None) or None,
                    "apart": self.apart(row) or None,
                }
            )
        table = pd.DataFrame(records, dtype=object).dropna(axis="columns", how="all")
        return table if records else pd.DataFrame(columns=["model"])


def _all_rows(standings: Standings) -> _AllRows:
    """The rows, each training column's values, and the labels that several entries have."""
    rows: list[Row] = [*standings.entries, *published_rows(standings)]
    rows.sort(key=lambda row: _part(row, standings))
    training: dict[str, list[str]] = {}
    for title, value in dict.fromkeys(pair for row in rows for pair in row.training.items()):
        training.setdefault(title, []).append(value)
    labels = Counter(entry.label for entry in standings.entries)
    return rows, training, {label for label, count in labels.items() if count > 1}


def published_rows(standings: Standings) -> list[OtherRow]:
    """Those of one source are together, the best first."""
    first, rows = standings.first_score, []
    reported = get_track(standings.track).reported(standings.lead.manifest, standings.board)
    for each in sorted(reported, key=lambda each: (each.source, -each.scores.get(first, -inf))):
        scores = {name: Score(value, None, None, 0, "") for name, value in each.scores.items()}
        if scores.keys() & set(standings.board.columns):
            rows.append(OtherRow(each.name, "reported", scores, each.training, each.source))
    return rows


def _part(row: Row, standings: Standings) -> int:
    """Its place in `_APART`. Published rows come after those."""
    if row.role == "model":
        return int(bool(standings.board.ranked_by) and row.digest not in standings.ranks)
    return {"trivial": 0, "reference": 2}.get(row.role, len(_APART))


def _in_full(names: Mapping[str, None], scores: Mapping[str, Score]) -> dict[str, object]:
    return {
        name + suffix: getattr(scores.get(name), part, None)
        for name in names
        for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high"))
    }


def human_value(standings: Standings) -> columns.HumanValue | None:
    return columns.human_value(standings.lead, (entry.result for entry in standings.entries))


class Progress(NamedTuple):
    """An entry's score on a scale from `zero_of`, 0, to people, 1. It is not clipped."""

    entry: Entry
    share: Score


def zero_of(standings: Standings) -> float | None:
    """What a model that sees nothing gets, on the score that people have."""
    people = human_value(standings)
    shipped = {entry.name: entry.result for entry in standings.entries if entry.baseline}
    level = people and columns.chance_level(standings.track, people.name, shipped.get)
    return level[1] if level else None


def progress(
    models: Iterable[Model], boards: Sequence[Standings]
) -> list[tuple[Model, list[Progress]]]:
    """The models with a rank on all of these main boards, each with its best entries."""
    scales = [(board, zero_of(board), human_value(board)) for board in boards]

    def best(entries: Sequence[Entry]) -> Iterator[Progress]:
        for board, zero, people in scales:
            entry = next((each for each in entries if each.digest in board.ranks), None)
            if entry and people and zero is not None and people.name in entry.scores:
                yield Progress(entry, _scaled(entry.scores[people.name], zero, people.score.value))

    verified_first = sorted(models, key=lambda model: not model.first.verified)
    rows = [
        (model, list(best([each.entry for each in model.placings]))) for model in verified_first
    ]
    return [(model, own) for model, own in rows if len(own) == len(boards) > 1]


def _scaled(score: Score, zero: float, one: float) -> Score:
    def share(value: float) -> float:
        return (value - zero) / (one - zero)

    low, high = (None if end is None else share(end) for end in (score.low, score.high))
    return replace(score, value=share(score.value), low=low, high=high, draws=None)


def pairings(
    own: Sequence[Placing], other: Sequence[Placing], boards: Sequence[Standings]
) -> dict[str, tuple[Placing, Placing]]:
    """Those on the same data, by a key. The data of the first of the `boards` comes first."""
    families = [each.board.family for each in boards]
    own, other = own[:_ENTRIES_TRIED], other[:_ENTRIES_TRIED]
    candidates = combinations(own, 2) if own == other else product(own, other)
    alike = [(a, b) for a, b in candidates if a.standings.board.family == b.standings.board.family]

    def order(pair: tuple[Placing, Placing]) -> tuple[int, bool, bool]:
        a, b = (placing.standings for placing in pair)
        place = families.index(a.board.family) if a.board.family in families else len(families)
        return place, a is not b, a.first_score != b.first_score

    return {
        f"{a.standings.key}-{a.entry.digest[:8]}-{b.entry.digest[:8]}": (a, b)
        for a, b in sorted(alike, key=order)
    }


def compared(leaderboard: Leaderboard, a: Placing, b: Placing, rescore: bool) -> Pair:
    """A stored result keeps few resamples. `rescore` gets the rest, if the data is here."""
    entries = a.entry, b.entry
    rows = [ModelRow([LoadedResult(e.result, side)]) for e, side in zip(entries, "AB", strict=True)]
    name_rows([rows])
    pair = rows[0].against(rows[1])
    if rescore and any(each.low is None for each in pair.differences.values()):
        first, second = map(leaderboard.full_result, entries)
        return compare_pair(first, second, pair.names)
    return pair
