"""What `sightbench run` and `sightbench study` print."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Mapping
from pathlib import Path

from sightbench.core.errors import SightbenchError
from sightbench.report.card import card_table, wrapped
from sightbench.studies.evaluation import ReportCard


def print_track(card: ReportCard, track: str, path: Path) -> None:
    """Every score, and the model beside the baselines."""
    if track in card.failures:
        raise card.failures[track]
    section = card.section(track)
    beside = [card_table(section)] if section.pairs else []
    print(section.result, "", *beside, *map(wrapped, section.notes), f"Wrote {path}", sep="\n")


def print_card(card: ReportCard, paths: Mapping[str, Path]) -> None:
    def block(track: str, path: Path) -> str:
        again = f"To run this track alone, add: --track {track} --out {path}"
        return f"{card.text(track)}\n{wrapped(f'Wrote {path}' if track in card else again)}"

    print(card.heading, *(block(*each) for each in paths.items()), sep="\n\n")


def print_failure(error: Exception) -> None:
    is_mistake = isinstance(error, SightbenchError)
    text = f"Error: {error}" if is_mistake else "".join(traceback.format_exception(error))
    print(text, file=sys.stderr)


def exit_status(*cards: ReportCard) -> int:
    """2 where only a user's mistakes made tracks fail, and 1 for any other error."""
    errors = [error for card in cards for error in card.failures.values()]
    return min((2 if isinstance(error, SightbenchError) else 1 for error in errors), default=0)
