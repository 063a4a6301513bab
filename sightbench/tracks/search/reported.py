"""ViSioNS's published figures, by dataset and release."""

from __future__ import annotations

import json
from importlib.resources import files
from statistics import fmean

from sightbench.core.result import ReportedRow
from sightbench.loaders.search import burden
from sightbench.metrics.search.pattern import correlation

SOURCES = {
    "2022": "Travi, Ruarte, Bujia and Kamienkowski (2022), NeuroLIAA/visions; all subjects",
    "2025": "NeuroLIAA/ruarte-hs-2024 (January 2025); all subjects",
    "2025, scored here": "the scanpaths in NeuroLIAA/ruarte-hs-2024, scored by sightbench",
}
_BURDEN = "Burden et al. (2025); computed from their models' answers on their own displays"
_GIVEN_THE_BOX = {"nnIBS", "elm_base", "elm_final"}
_ON_EVERY_BOARD = {"Humans", "gold_standard", "center_bias", "uniform"}


def reported_rows(config: str, variant: str) -> list[ReportedRow]:
    """The published rows that belong beside a board's entries."""
    if config == "burden2025":
        return [] if variant == "given the box" else _burden_rows()
    releases = json.loads((files(__package__) / "reported.json").read_text()).get(config, {})
    return [
        ReportedRow(f"{name} ({release})", scores, SOURCES[release])
        for release, rows in releases.items()
        for name, scores in rows.items()
        if (
            "AUCperf" in scores
            if variant == "no maps"
            else name in _ON_EVERY_BOARD or (name in _GIVEN_THE_BOX) == (variant == "given the box")
        )
    ]


def _burden_rows() -> list[ReportedRow]:
    cells = list(burden.cells().values())
    people = [cell.human for cell in cells]
    rows = []
    for model in cells[0].reported:
        accuracy = [cell.reported[model] for cell in cells]
        scores = {"pattern_r": float(correlation(accuracy, people)), "accuracy": fmean(accuracy)}
        rows.append(ReportedRow(model, {n: round(v, 3) for n, v in scores.items()}, _BURDEN))
    return sorted(rows, key=lambda row: -row.scores["pattern_r"])
