"""People's value on a board, and how near to it a model comes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sightbench.board.boards import Standings
from sightbench.board.models import Model
from sightbench.board.store import Entry
from sightbench.core.stats import Score
from sightbench.tracks import get_track


@dataclass(frozen=True)
class HumanValue:
    """What people reach on the score `name`, or its ceiling."""

    name: str
    score: Score
    label: str
    caveat: str


def human_value(standings: Standings) -> HumanValue | None:
    """On the board's first score or, where people have none, on the next that they do have."""
    track, first, human = get_track(standings.track), standings.first_score, standings.human()
    if first not in human and track.human_row:
        for entry in standings.entries:
            if (entry.role, entry.name) == ("reference", track.human_row) and first in entry.scores:
                return HumanValue(first, entry.scores[first], "people", entry.name)
        return None
    for name in (first, *standings.board.columns):
        if name in human:
            label = "ceiling" if name in track.ceilings else "people"
            return HumanValue(name, human[name], label, track.human_caveat)
    return None


class Progress(NamedTuple):
    """An entry's score on a scale from chance, 0, to people, 1. It is not clipped."""

    entry: Entry
    share: Score


def progress(
    models: Iterable[Model], boards: Sequence[Standings]
) -> list[tuple[Model | None, list[Progress]]]:
    """The models with a rank on all of these main boards, each with its best entries.

    Before them, with no model, comes the best verified entry of each board.
    """
    # A track's `chance` holds for its main board alone.
    if any(b.lead.manifest.config != get_track(b.track).default_config for b in boards):
        return []
    values = [human_value(board) for board in boards]

    def best(entries: Sequence[Entry]) -> Iterator[Progress]:
        for board, people in zip(boards, values, strict=True):
            entry = next((each for each in entries if each.digest in board.ranks), None)
            if entry and people and people.name in entry.scores:
                chance = get_track(board.track).chance
                yield Progress(
                    entry, _scaled(entry.scores[people.name], chance, people.score.value)
                )

    verified = [entry for board in boards for entry in board.ranked if entry.verified]
    rows: list[tuple[Model | None, list[Progress]]] = [(None, list(best(verified)))]
    for model in sorted(models, key=lambda model: not model.first.verified):
        rows.append((model, list(best([entry for entry, _ in model.placings]))))
    return [(model, own) for model, own in rows if len(own) == len(boards) > 1]


def _scaled(score: Score, zero: float, one: float) -> Score:
    def share(value: float) -> float:
        return (value - zero) / (one - zero)

    low, high = (None if end is None else share(end) for end in (score.low, score.high))
    return replace(score, value=share(score.value), low=low, high=high, draws=None)
