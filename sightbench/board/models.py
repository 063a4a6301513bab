"""Entries gathered into models. A name alone is not enough, or a stranger could add to a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sightbench.board.boards import Standings
from sightbench.board.store import Entry
from sightbench.core import files
from sightbench.tracks import get_track


class Placing(NamedTuple):
    """An entry on its own board."""

    entry: Entry
    standings: Standings


@dataclass(frozen=True)
class Model:
    """`placings` are in the order of the tracks, of their boards, and of the ranks."""

    key: str
    placings: list[Placing]

    @property
    def first(self) -> Entry:
        return self.placings[0].entry

    @property
    def name(self) -> str:
        return self.first.name

    def on(self, track: str) -> list[Placing]:
        return [placing for placing in self.placings if placing.entry.track == track]

    @property
    def tracks(self) -> set[str]:
        return {placing.entry.track for placing in self.placings}


def model_key(entry: Entry) -> str:
    """Without a login, entries are one model's only if they were sent with the same secret."""
    if entry.submitter or entry.baseline:
        return files.digest([entry.name, entry.submitter, entry.baseline])[:12]
    return files.digest([entry.name, entry.secret_hash or entry.digest])[:12]


def reveals_people(entry: Entry) -> bool:
    """Predictions on third parties' data may give away where their subjects looked."""
    return not get_track(entry.track).is_built_in(entry.result.manifest.config)


def models_of(boards_by_track: Mapping[str, Sequence[Standings]]) -> dict[str, Model]:
    """Every model by its key, those on most tracks first, and then by name."""
    models: dict[str, Model] = {}
    for boards in boards_by_track.values():
        for standings in boards:
            guests = {entry.digest for entry in standings.guests}
            for entry in standings.entries:
                if entry.digest not in guests:
                    key = model_key(entry)
                    model = models.setdefault(key, Model(key, []))
                    model.placings.append(Placing(entry, standings))
    in_order = sorted(models.values(), key=lambda m: (-len(m.tracks), m.name.casefold(), m.key))
    return {model.key: model for model in in_order}
