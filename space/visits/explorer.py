"""Moving through the galleries, without the page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sightbench.core.errors import SightbenchError
from sightbench.report.exhibits import Exhibit
from sightbench.space.visits.entrants import Entrants
from sightbench.tracks import get_track
from sightbench.tracks.exploring import Entrant, Gallery

ENTRIES_SHOWN = 24


@dataclass(frozen=True)
class Menu:
    """`options` has the label of each value."""

    label: str
    options: Mapping[str, str]
    value: str

    @classmethod
    def at(cls, label: str, options: Mapping[str, str], wanted: str | None, step: int = 0) -> Menu:
        """At the wanted option, or else the first, and then `step` further on."""
        values = list(options) or [""]
        place = values.index(wanted) + step if wanted in values else 0
        return cls(label, options, values[place % len(values)])


@dataclass(frozen=True)
class Place:
    """The `menus` are of datasets, groups and items. `entries` has the label of each digest."""

    menus: Sequence[Menu]
    entries: Mapping[str, str]
    chosen: Sequence[str]
    exhibit: Exhibit


class Explorer:
    def __init__(self, entrants: Entrants) -> None:
        self._entrants = entrants

    def visit(
        self,
        track: str,
        dataset: str | None = None,
        group: str | None = None,
        item: str | None = None,
        chosen: Sequence[str] | None = None,
        step: int = 0,
    ) -> Place:
        """A choice that does not go with those before it gives way to the first that does."""
        entrants = self._entrants.of(track)
        galleries = get_track(track).galleries(
            list(entrants.values()), self._entrants.leaderboard.data
        )
        datasets = Menu.at("Dataset", {each.key: each.title for each in galleries}, dataset)
        gallery = next(each for each in galleries if each.key == datasets.value)
        groups = Menu.at(gallery.group_noun, gallery.groups(), group)
        items = Menu.at(gallery.item_noun, gallery.items(groups.value), item, step)
        able = {
            key: each for key, each in entrants.items() if gallery.answered_by(each, groups.value)
        }
        kept = [digest for digest in chosen or () if digest in able][:ENTRIES_SHOWN]
        shown = [able[digest] for digest in kept or list(able)[:ENTRIES_SHOWN]]
        exhibit = _exhibit(gallery, items.value, shown)
        if not able:
            note = "No entry has answered these yet. Run a model on them, and submit it."
            exhibit = replace(exhibit, notes=[note, *exhibit.notes])
        elif len(able) > len(shown) and not kept:
            note = f"These are {len(shown)} of {len(able):,} entries. Choose others above."
            exhibit = replace(exhibit, notes=[note, *exhibit.notes])
        return Place((datasets, groups, items), _labels(able), kept, exhibit)


def _labels(entrants: Mapping[str, Entrant]) -> dict[str, str]:
    """A model with several entries has each named by its board."""
    names = Counter(each.name for each in entrants.values())
    labels = {}
    for digest, each in entrants.items():
        board = each.result.board.title if names[each.name] > 1 else ""
        remarks = "; ".join(filter(None, [each.tag, board]))
        labels[digest] = f"{each.name} ({remarks})" if remarks else each.name
    return labels


def _exhibit(gallery: Gallery, item: str, entrants: Sequence[Entrant]) -> Exhibit:
    try:
        return gallery.exhibit(item, entrants)
    except SightbenchError as error:
        return Exhibit("This cannot be shown", str(error))
