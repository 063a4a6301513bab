"""Entries gathered into models. A name alone is not enough, or a stranger could add to a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sightbench.core import files
from sightbench.space.leaderboard.boards import Standings
from sightbench.space.store import Entry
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


def model_key(entry: Entry) -> str:
    return files.digest([entry.name, entry.submitter, entry.baseline])[:12]


def reveals_people(entry: Entry) -> bool:
    """Predictions on third parties' data may give away where their subjects looked."""
    return not get_track(entry.track).is_built_in(entry.result.manifest.config)


def models_of(boards_by_track: Mapping[str, Sequence[Standings]]) -> dict[str, Model]:
    """Every model by its key, in the order of their names."""
    models: dict[str, Model] = {}
    for boards in boards_by_track.values():
        for standings in boards:
            guests = {entry.digest for entry in standings.guests}
            for entry in standings.entries:
                if entry.digest not in guests:
                    key = model_key(entry)
                    model = models.setdefault(key, Model(key, []))
                    model.placings.append(Placing(entry, standings))
    return dict(sorted(models.items(), key=lambda item: (item[1].name.casefold(), item[0])))
