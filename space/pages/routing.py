"""From the fields of an address to the HTML of its tab. The address is the only state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sightbench.board import Leaderboard
from sightbench.board.models import Model, Placing, model_key, models_of
from sightbench.board.store import Entry
from sightbench.core.errors import SightbenchError
from sightbench.report.boards import (
    BoardTable,
    compared,
    matches,
    pairings,
    progress,
    published_rows,
)
from sightbench.space.pages.explore import ShownEntries, explore
from sightbench.space.pages.figures import draw_figures
from sightbench.space.pages.links import LINKS, Links
from sightbench.space.pages.templates import Page, render
from sightbench.space.pages.try_it import TryIt
from sightbench.tracks import TRACKS, get_track

Fields = Mapping[str, str]
View = tuple[str, dict[str, Any]]
"""A template's name, and its values. `lost` says what a link named in vain."""


class Pages:
    """`uploads` is the folder in which the server keeps visitors' files."""

    def __init__(
        self, leaderboard: Leaderboard, links: Links = LINKS, uploads: Path | None = None
    ) -> None:
        self._leaderboard, self._links = leaderboard, links
        self._gathered: tuple[Sequence[Entry] | None, dict[str, Model]] = None, {}
        entries = ShownEntries(leaderboard)
        try_it = TryIt(entries, uploads)
        self._tabs: dict[str, Callable[[Fields], View]] = {
            "overview": self._overview,
            **{track: partial(self._board, track) for track in TRACKS},
            "models": self._model,
            "compare": self._comparison,
            "explore": lambda fields: ("explore", explore(entries, fields)),
            "try": lambda fields: ("try", try_it.play(fields)),
        }

    def render(self, tab: str, fields: Fields) -> str:
        """The slow parts are made only where the field `figures` asks for them."""
        template, values = self._tabs[tab](fields)
        draw = partial(draw_figures, data=self._leaderboard.data) if fields.get("figures") else None
        shared = {"view": tab, "links": self._links, "leaderboard": self._leaderboard, "lost": ""}
        return render(template, **shared | values, draw=draw)

    def models(self) -> dict[str, Model]:
        entries = self._leaderboard.entries()
        if self._gathered[0] is not entries:
            self._gathered = entries, models_of({t: self._leaderboard.boards(t) for t in TRACKS})
        return self._gathered[1]

    def _overview(self, fields: Fields) -> View:
        main = [boards[0] for track in TRACKS if (boards := self._leaderboard.boards(track))]
        return "overview", {"main_boards": main, "progress": progress(self.models().values(), main)}

    def _board(self, track: str, fields: Fields) -> View:
        boards = self._leaderboard.boards(track)
        if not boards:
            return "view", {}
        found = self._leaderboard.board(fields.get("board") or boards[0].key)
        found = found if found and found.track == track else None
        shown = found or boards[0]
        table = BoardTable(shown, fields)
        values = {"track": get_track(track), "boards": boards, "shown": shown, "table": table}
        values["with_published"] = [each for each in boards if published_rows(each)]
        page = self._page(table.rows, fields)
        return "board", values | {"page": page, "lost": "" if found else "board"}

    def _model(self, fields: Fields) -> View:
        entry = self._leaderboard.entry(fields.get("entry", ""))
        if entry and entry.withdrawal:
            return "withdrawn", {"entry": entry}
        # An entry's name may change, as when a baseline takes it, so its digest counts first.
        if model := self.models().get(model_key(entry) if entry else fields.get("model", "")):
            by_track = filter(None, map(model.on, TRACKS))
            one_each = [next((p for p in own if p.entry is entry), own[0]) for own in by_track]
            detailed = one_each if self._links.interactive else model.placings
            return "model", {"model": model, "chosen": entry or model.first, "detailed": detailed}
        search = fields.get("search", "")
        found = [model for model in self.models().values() if matches(model.first, search)]
        values = {"search": search, "total": len(found), "page": self._page(found, fields)}
        lost = "model" if fields.get("model") or fields.get("entry") else ""
        return "models", values | {"lost": lost, "names": self._names()}

    def _comparison(self, fields: Fields) -> View:
        keys = [fields.get(side, "") for side in "ab"]
        first, second = map(self.models().get, keys)
        sections = [
            self._on_track(track, first.on(track), second.on(track), fields)
            for track in TRACKS
            if first and second and track in first.tracks | second.tracks
        ]
        lost = "model" if (keys[0] and not first) or (keys[1] and not second) else ""
        values: dict[str, Any] = {
            "models": self.models(),
            "names": self._names(),
            "sections": sections,
        }
        has_menu = {each["track"].name for each in sections if len(each["choices"]) > 1}
        values["kept_boards"] = {t: fields.get(t, "") for t in TRACKS if t not in has_menu}
        return "compare", values | {"first": first, "second": second, "lost": lost}

    def _on_track(
        self, track: str, own: list[Placing], other: list[Placing], fields: Fields
    ) -> dict[str, Any]:
        choices = pairings(own, other, self._leaderboard.boards(track))
        # A key has the board and the two entries. They are kept if possible, in that order.
        wanted = fields.get(track, "").split("-")
        key = max(choices, key=lambda k: [*map(str.__eq__, k.split("-"), wanted)], default="")
        section: dict[str, Any] = {"track": get_track(track), "choices": choices, "key": key}
        section["is_elsewhere"] = wanted[0] not in ("", key.partition("-")[0])
        section |= {"alone": None if own and other else (own or other)[0].entry, "error": None}
        try:
            rescore = bool(fields.get("figures"))
            section["pair"] = key and compared(self._leaderboard, *choices[key], rescore)
        except SightbenchError as error:
            section["error"] = str(error)
        return section

    def _names(self) -> Counter[str]:
        return Counter(model.name for model in self.models().values())

    def _page(self, items: Sequence[Any], fields: Fields) -> Page:
        return Page.of(items, fields.get("p", "") if self._links.interactive else None)
