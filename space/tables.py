"""A board as the tables that the page shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pandas as pd

from sightbench.core.result import ReportedRow
from sightbench.core.stats import Score
from sightbench.space.boards import Standings
from sightbench.space.store import Entry

_DECIMALS = 3


def board_table(standings: Standings) -> pd.DataFrame:
    """People's row, where they have a value, and then the entries."""
    rows = [
        {
            "rank": standings.ranks.get(entry.digest),
            "model": entry.result.manifest.model.name,
            **_score_cells(entry.result.scores, standings),
            "status": _status(entry),
        }
        for entry in standings.entries
    ]
    if human := standings.human():
        people = {"model": "people", **_score_cells(human, standings), "status": "human"}
        rows.insert(0, {"rank": None, **people})
    table = pd.DataFrame(rows, dtype=object)
    return table.loc[:, (table.notna() & (table != "")).any()]


def remarks_table(standings: Standings) -> pd.DataFrame:
    rows = [(entry.result.manifest.model.name, _remarks(entry)) for entry in standings.entries]
    return pd.DataFrame([row for row in rows if row[1]], columns=["model", "remarks"])


def reported_table(rows: Sequence[ReportedRow], columns: Sequence[str]) -> pd.DataFrame:
    shown = [name for name in columns if any(name in row.scores for row in rows)]
    cells = [[row.name, *(_rounded(row.scores.get(name)) for name in shown)] for row in rows]
    return pd.DataFrame(cells, columns=["model, as reported", *shown], dtype=object)


def _score_cells(scores: Mapping[str, Score], standings: Standings) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name in standings.board.columns:
        score = scores.get(name)
        cells[name] = _rounded(score.value) if score else None
        if name == standings.first_score:
            cells["95% interval"] = _interval(score)
    return cells


def _interval(score: Score | None) -> str:
    return "" if score is None or score.low is None else f"{score.low:z.3f} to {score.high:z.3f}"


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, _DECIMALS) + 0.0


def _status(entry: Entry) -> str:
    result = entry.result
    role = result.manifest.model.role
    words = {
        role: role != "model",
        "verified": entry.verified and role == "model",
        "unverified": not entry.verified,
        "unranked": bool(result.unranked and result.board.ranked_by) and role != "reference",
        str(result.coverage): bool(result.coverage.missing or result.coverage.invalid),
    }
    return ", ".join(word for word, holds in words.items() if holds)


def _remarks(entry: Entry) -> str:
    result = entry.result
    remarks = [f"Unranked: {result.unranked}"] if result.unranked and result.board.ranked_by else []
    return " ".join([*remarks, *result.manifest.model.notes])
