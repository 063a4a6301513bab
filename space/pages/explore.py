"""Explore: from an address to one item of a gallery, and to the values of explore.jinja."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from sightbench.board import Leaderboard
from sightbench.board.store import Entry
from sightbench.core.errors import SightbenchError
from sightbench.tracks import TRACKS, get_track
from sightbench.views import galleries_of
from sightbench.views.gallery import Gallery, ShownEntry
from sightbench.views.item_view import ItemView, address, item_html

ENTRIES_SHOWN = 24
_DIFFER = "differ"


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
    """`options` has the label of each value. It `is_lost` if a link wanted one that is gone."""

    label: str
    options: Mapping[str, str]
    wanted: str = ""

    @property
    def value(self) -> str:
        return self.wanted if self.wanted in self.options else next(iter(self.options), "")

    @property
    def is_lost(self) -> bool:
        return bool(self.wanted) and self.wanted != self.value


def explore(entries: ShownEntries, fields: Mapping[str, str]) -> dict[str, Any]:
    """A choice that does not go with those before it gives way to the first that does."""
    track = Menu("Track", {name: get_track(name).title for name in TRACKS}, fields.get("track", ""))
    shown = entries.of(track.value)
    found = galleries_of(track.value, list(shown.values()), entries.leaderboard.data)
    galleries = {each.key: each for each in found}
    dataset = Menu("Dataset", {each.key: each.title for each in found}, fields.get("dataset", ""))
    if not galleries:
        return {"track": track, "gallery": None}
    gallery, wanted = galleries[dataset.value], fields.get("item", "")
    group = Menu(gallery.group_noun, gallery.groups(), fields.get("group", ""))
    if wanted and not group.wanted:  # An id from a dataset is address enough.
        group = replace(group, wanted=gallery.group_of(wanted))
    able = {key: each for key, each in shown.items() if gallery.answered_by(each, group.value)}
    keys = list(filter(None, fields.get("models", "").split(",")))[:ENTRIES_SHOWN]
    chosen, labels = {key: able[key] for key in keys if key in able}, _labels(able)
    only = Menu("Show", _filters(gallery, chosen, labels), fields.get("only", ""))
    every = Menu(gallery.item_noun, gallery.items(group.value), wanted)
    passes = _passes(gallery, group.value, every.options, chosen, only.value)
    item = replace(every, options={key: every.options[key] for key in passes if passes[key]})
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
    lost = [menu.label.lower() for menu in (track, dataset, group, every) if menu.is_lost]
    return menus | {
        "gallery": gallery,
        "person": person,
        "link": link,
        "labels": labels,
        "chosen": list(chosen),
        "most": ENTRIES_SHOWN,
        "total": len(passes),
        "lost": next(iter(lost), ""),
        "dropped": len({*keys} - {*chosen}),
        "views": views,
        "html": item_html(*views),
    }


def _filters(
    gallery: Gallery, chosen: Mapping[str, ShownEntry], labels: Mapping[str, str]
) -> dict[str, str]:
    options = {"": "Everything" if chosen else "Everything (add a model to filter)"}
    if len(chosen) > 1:
        options[_DIFFER] = "Those on which these models differ"
    names = Counter(entry.name for entry in chosen.values())
    for key, entry in chosen.items():
        name = labels[key] if names[entry.name] > 1 else entry.name
        options[key] = f"Those that {name} {gallery.mistake}"
    return options


def _passes(
    gallery: Gallery, group: str, items: Iterable[str], chosen: Mapping[str, ShownEntry], only: str
) -> dict[str, bool]:
    """Whether each item passes the filter. Those with too few answers to tell are left out."""
    if not only:
        return dict.fromkeys(items, True)
    asked = chosen.values() if only == _DIFFER else [chosen[only]]
    outcomes = [gallery.outcomes(entry, group) for entry in asked]
    given = {item: [own[item] for own in outcomes if item in own] for item in items}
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
