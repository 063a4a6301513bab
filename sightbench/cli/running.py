"""What `sightbench run` and `sightbench study` print."""

from __future__ import annotations

import sys
import traceback

from sightbench.core.errors import SightbenchError
from sightbench.core.result import aligned
from sightbench.report.card import ReportCard
from sightbench.report.tables import wrapped


def print_card(card: ReportCard) -> None:
    """A run on one board shows every score, and one on several the leading scores."""
    for error in card.failures.values():
        if not isinstance(error, SightbenchError):
            traceback.print_exception(error, file=sys.stderr)
    if len(card.paths) == 1:
        (board,) = card
        cells, notes = card.section(board)
        print(card[board], "", aligned(cells), *map(wrapped, notes), _where(card, board), sep="\n")
    else:
        blocks = (f"{card.text(board)}\n{wrapped(_where(card, board))}" for board in card.paths)
        print(card.heading, *blocks, sep="\n\n")


def _where(card: ReportCard, board: str) -> str:
    if board in card.failures:
        flags = f"--track {board}".replace("/", " --config ")
        return f"To run this alone, add: {flags} --out {card.paths[board]}"
    written = (each.paths[board] for each in (card, card.untrained) if each and board in each)
    return f"Wrote {' and '.join(map(str, written))}"


def exit_status(*cards: ReportCard) -> int:
    """2 where only a user's mistakes made tracks fail, and 1 for any other error."""
    every = [each for card in cards for each in (card, card.untrained) if each is not None]
    errors = [error for card in every for error in card.failures.values()]
    return min((2 if isinstance(error, SightbenchError) else 1 for error in errors), default=0)
