"""ViSioNS's published figures, by dataset and release."""

from __future__ import annotations

import json
from importlib.resources import files

from sightbench.core.result import ReportedRow

SOURCES = {
    "2022": "Travi, Ruarte, Bujia and Kamienkowski (2022), NeuroLIAA/visions; all subjects",
    "2025": "NeuroLIAA/ruarte-hs-2024 (January 2025); all subjects",
}
_GIVEN_THE_BOX = {"nnIBS", "elm_base", "elm_final"}
_ON_EVERY_BOARD = {"Humans", "gold_standard", "center_bias", "uniform"}


def reported_rows(config: str, variant: str) -> list[ReportedRow]:
    """The published rows that belong beside a board's entries."""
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
