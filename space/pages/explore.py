"""Explore: from an address to one item of a gallery, and to the values of explore.jinja."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from sightbench.board import Leaderboard
from sightbench.board.store import Entry
from sightbench.core.errors import SightbenchError
from sightbench.tracks import TRACKS, get_track
from sightbench.views import galleries_of
from sightbench.views.gallery import Gallery, Outcome, ShownEntry
from sightbench.views.item_view import ItemView, address, item_html

ENTRIES_SHOWN = 24
_DIFFER = "differ"

Outcomes = Mapping[str, Mapping[str, Outcome]]
"""By entry and by item, for the chosen entries that answered any."""


class ShownEntries:
    """An entry's answers are read once, and kept for as long as it stands."""

    def __init__(self, leaderboard: Leaderboard) -> None:
        self.leaderboard = leaderboard
        self._known: WeakKeyDictionary[Entry, ShownEntry] = WeakKeyDictionary()

    def of(self, track: str) -> dict[str, ShownEntry]:
        """By the start of their digests, in the order of the boards, the verified ones first."""
        entries = [entry for board in self.leaderboard.boards(track) for entry in board.entries]
        entries.sort(key=lambda entry: not entry.verified)
        return {entry.digest[:12]: self._shown(entry) for entry in entries}

    def _shown(self, entry: Entry) -> ShownEntry:
        if entry not in self._known:
            remarks = [
                entry.submitter and f"by {entry.submitter}",
                "" if entry.verified else "unverified",
            ]
            read = partial(self.leaderboard.submission, entry.digest)
            self._known[entry] = ShownEntry(
                entry.result, read, remark=", ".join(filter(None, remarks))
            )
        return self._known[entry]


@dataclass(frozen=True)
class Menu:
    """`options` has the label of each value. If none is `wanted`, the default or first stands."""

    label: str
    options: Mapping[str, str]
    wanted: str = ""
    default: str = ""

    @property
    def value(self) -> str:
        for value in (self.wanted, self.default):
            if value in self.options:
                return value
        return next(iter(self.options), "")


def swaps(*menus: Menu) -> list[str]:
    """A sentence for each menu that does not offer what the address asks for."""
    return [
        f"Your choice under {menu.label} is not offered here"
        + (f", so “{menu.options[menu.value]}” is shown." if menu.options else ".")
        for menu in menus
        if menu.wanted and menu.wanted != menu.value
    ]


def explore(entries: ShownEntries, fields: Mapping[str, str]) -> dict[str, Any]:
    """A choice that does not go with those before it gives way to one that does, and says so."""
    track = Menu("Track", {name: get_track(name).title for name in TRACKS}, fields.get("track", ""))
    shown = entries.of(track.value)
    found = galleries_of(track.value, list(shown.values()), entries.leaderboard.data)
    galleries = {each.key: each for each in found}
    dataset = Menu("Dataset", {each.key: each.title for each in found}, fields.get("dataset", ""))
    if not galleries:
        return {"track": track, "gallery": None, "swaps": swaps(track)}
    gallery, wanted = galleries[dataset.value], fields.get("item", "")
    # An id from a dataset is address enough.
    group = Menu(
        gallery.group_noun, gallery.groups(), fields.get("group", ""), gallery.group_of(wanted)
    )
    able = {key: each for key, each in shown.items() if gallery.answered_by(each, group.value)}
    keys = dict.fromkeys(filter(None, fields.get("models", "").split(",")))
    chosen, labels = {key: able[key] for key in keys if key in able}, _labels(able)
    chosen = dict(islice(chosen.items(), ENTRIES_SHOWN))
    outcomes = {key: own for key in chosen if (own := gallery.outcomes(able[key], group.value))}
    only = Menu("Show", _filters(gallery, outcomes, _labels(chosen)), fields.get("only", ""))
    every = gallery.items(group.value)
    passes = _passes(every, outcomes, only.value)
    item = Menu(gallery.item_noun, {key: every[key] for key in passes if passes[key]}, wanted)
    person = Menu("Person", gallery.observers(item.value), fields.get("person", ""))
    menus = {"track": track, "dataset": dataset, "group": group, "only": only, "item": item}
    state = {name: menu.value for name, menu in menus.items()}
    state |= {"models": ",".join(chosen), "person": person.wanted}
    link = partial(address, {"tab": "explore", **state})
    seen = list((chosen or able).values())[:ENTRIES_SHOWN]
    try:
        views = [gallery.view(item.value, seen)] if item.options else []
        if person.options:
            replay = gallery.replay(item.value, person.value, next(iter(seen), None))
            views.insert(0, replace(replay, buttons={"Play again": link()}))
    except SightbenchError as error:
        views = [ItemView("This cannot be shown", str(error))]
    return menus | {
        "gallery": gallery,
        "person": person,
        "link": link,
        "labels": labels,
        "chosen": list(chosen),
        "most": ENTRIES_SHOWN,
        "total": len(passes),
        "swaps": swaps(*menus.values(), person),
        "left_out": [
            shown[key].name if key in shown else f"#{key[:6]}" for key in keys if key not in chosen
        ],
        "views": views,
        "html": item_html(*views),
    }


def _filters(gallery: Gallery, outcomes: Outcomes, labels: Mapping[str, str]) -> dict[str, str]:
    options = {"": "Everything" if outcomes else "Everything (add a model to filter)"}
    if len(outcomes) > 1:
        options[_DIFFER] = "Those on which these models differ"
    return options | {key: f"Those that {labels[key]} {gallery.mistake}" for key in outcomes}


def _passes(items: Iterable[str], outcomes: Outcomes, only: str) -> dict[str, bool]:
    """Whether each item passes the filter. Those with too few answers to tell are left out."""
    if not only:
        return dict.fromkeys(items, True)
    asked = outcomes.values() if only == _DIFFER else [outcomes[only]]
    given = {item: [own[item] for own in asked if item in own] for item in items}
    if only == _DIFFER:
        return {i: len({each.answer for each in own}) > 1 for i, own in given.items() if own[1:]}
    return {item: own[0].wrong for item, own in given.items() if own}


def _labels(entries: Mapping[str, ShownEntry]) -> dict[str, str]:
    """Entries of one name are told apart by board and training, and failing that by digest."""
    names = Counter(each.name for each in entries.values())
    labels = {}
    for key, each in entries.items():
        training = get_track(each.manifest.track).training(each.manifest).values()
        remarks = [each.tag, *([each.result.board.title, *training] * (names[each.name] > 1))]
        text = ", ".join(filter(None, remarks))
        labels[key] = f"{each.name} ({text})" if text else each.name
    counts = Counter(labels.values())
    return {key: text + f" #{key[:6]}" * (counts[text] > 1) for key, text in labels.items()}
