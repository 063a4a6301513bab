"""A board as a table of plain values, and as the files that a reader downloads."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import pandas as pd

from sightbench.core.stats import Score
from sightbench.report.tables import to_csv, to_latex
from sightbench.space.leaderboard.boards import Standings
from sightbench.space.store import Entry
from sightbench.tracks import get_track

Cells = dict[str, object]


def status(entry: Entry) -> list[str]:
    result, role = entry.result, entry.role
    words = {
        role: role != "model",
        "verified": entry.verified and role == "model",
        "unverified": not entry.verified,
        "unranked": bool(result.unranked and result.board.ranked_by) and role != "reference",
        str(result.coverage): bool(result.coverage.missing or result.coverage.invalid),
    }
    return [word for word, holds in words.items() if holds]


def people_status(standings: Standings) -> list[str]:
    return ["human", *filter(None, [get_track(standings.track).human_caveat])]


def board_table(standings: Standings) -> pd.DataFrame:
    """The board's own columns, rounded for print."""

    def cells(scores: Mapping[str, Score]) -> Cells:
        row: Cells = {}
        for name in standings.board.columns:
            score = scores.get(name)
            row[name] = round(score.value, 3) + 0.0 if score else None
            if name == standings.first_score:
                row["95% interval"] = _interval(score)
        return row

    return _table(standings, cells).drop(columns="digest")


def full_table(standings: Standings) -> pd.DataFrame:
    """Every score with its interval, unrounded, and each entry's digest."""
    scored = (name for entry in standings.entries for name in entry.result.scores)
    names = dict.fromkeys([*standings.board.columns, *scored])

    def cells(scores: Mapping[str, Score]) -> Cells:
        return {
            name + suffix: getattr(scores.get(name), part, None)
            for name in names
            for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high"))
        }

    table = _table(standings, cells)
    if "rank" in table:  # Beside an empty cell, a whole number would be written as 1.0.
        table["rank"] = [str(rank or "") for rank in table["rank"]]
    return table


def board_file(standings: Standings, suffix: str) -> str:
    """The whole board as `.csv` or `.tex`."""
    if suffix == ".csv":
        # Without a byte-order mark, Excel garbles every name that is not ASCII.
        return "\ufeff" + to_csv(full_table(standings)).removeprefix("\ufeff")
    table = board_table(standings)
    kinds = {"rank": "Int64"} | dict.fromkeys(standings.board.columns, "float")
    return to_latex(table.astype({name: kinds[name] for name in table if name in kinds}))


def _table(standings: Standings, cells: Callable[[Mapping[str, Score]], Cells]) -> pd.DataFrame:
    """People's row, where they have a value, and then the entries. No column is empty."""
    rows = [
        {
            "rank": standings.ranks.get(entry.digest),
            "model": entry.name,
            "submitter": entry.submitter,
            **cells(entry.result.scores),
            "status": ", ".join(status(entry)),
            "digest": entry.digest,
        }
        for entry in standings.entries
    ]
    if standings.human():
        people = {"model": "people", "status": ", ".join(people_status(standings))}
        rows.insert(0, dict.fromkeys(rows[0]) | people | cells(standings.lead.human))
    return pd.DataFrame(rows, dtype=object).dropna(axis="columns", how="all")


def _interval(score: Score | None) -> str | None:
    return None if score is None or score.low is None else f"{score.low:z.3f} to {score.high:z.3f}"
