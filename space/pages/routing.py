"""From the fields of an address to the HTML of its tab. The address is the only state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from sightbench.board import Leaderboard
from sightbench.board.models import Model, Placing, model_key, models_of, name_key
from sightbench.board.store import Entry
from sightbench.core.errors import SightbenchError
from sightbench.report.boards import BoardTable, compared, matches, pairings, progress
from sightbench.space.pages.figures import figures_html
from sightbench.space.pages.links import LINKS, Links
from sightbench.space.pages.templates import Page, render
from sightbench.tracks import TRACKS, get_track

Fields = Mapping[str, str]
View = tuple[str, dict[str, Any]]
"""A template's name, and its values. `lost` says what a link named in vain."""


class Pages:
    def __init__(self, leaderboard: Leaderboard, links: Links = LINKS) -> None:
        self._leaderboard, self._links = leaderboard, links
        self._gathered: tuple[Sequence[Entry] | None, dict[str, Model]] = None, {}

    def render(self, tab: str, fields: Fields) -> str:
        """The slow parts are made only where the field `figures` asks for them."""
        views = {"models": self._model, "compare": self._comparison}
        if tab in TRACKS:
            template, values = self._board(tab, fields)
        else:
            template, values = views.get(tab, self._overview)(fields)

        def draw(*entries: Entry) -> str:
            return figures_html(entries, self._leaderboard.data)

        shared = {"view": tab, "links": self._links, "leaderboard": self._leaderboard, "lost": ""}
        return render(template, **shared | values, draw=draw if fields.get("figures") else None)

    def models(self) -> dict[str, Model]:
        entries = self._leaderboard.entries()
        if self._gathered[0] is not entries:
            self._gathered = entries, models_of({t: self._leaderboard.boards(t) for t in TRACKS})
        return self._gathered[1]

    def _overview(self, fields: Fields) -> View:
        return "overview", self._on_main_boards()

    def _on_main_boards(self) -> dict[str, Any]:
        main = [boards[0] for track in TRACKS if (boards := self._leaderboard.boards(track))]
        return {"main_boards": main, "progress": progress(self.models().values(), main)}

    def _board(self, track: str, fields: Fields) -> View:
        boards = self._leaderboard.boards(track)
        if not boards:
            return "empty", {}
        found = self._leaderboard.board(fields.get("board") or boards[0].key)
        found = found if found and found[0].track == track else None
        shown, filters = found or (boards[0], {})
        table = BoardTable(shown, {**filters, **fields})
        values = {"track": get_track(track), "boards": boards, "shown": shown, "table": table}
        page = self._page(table.rows, fields)
        return "board", values | {"page": page, "lost": "" if found else "board"}

    def _model(self, fields: Fields) -> View:
        entry = self._leaderboard.entry(fields.get("entry", ""))
        if entry and entry.withdrawal:
            return "withdrawn", {"entry": entry}
        # An entry's name may change, as when a baseline takes it, so its digest counts first.
        if model := self._find(model_key(entry) if entry else fields.get("model", "")):
            by_track = filter(None, map(model.on, TRACKS))
            one_each = [next((p for p in own if p.entry is entry), own[0]) for own in by_track]
            detailed = one_each if self._links.interactive else model.placings
            return "model", {"model": model, "chosen": entry or model.first, "detailed": detailed}
        search = fields.get("search", "")
        found = [model for model in self.models().values() if matches(model.first, search)]
        values = {"search": search, "total": len(found), "page": self._page(found, fields)}
        lost = "model" if fields.get("model") or fields.get("entry") else ""
        return "models", values | self._on_main_boards() | {"lost": lost, "names": self._names()}

    def _comparison(self, fields: Fields) -> View:
        keys = [fields.get(side, "") for side in "ab"]
        first, second = map(self._find, keys)
        sections = [
            self._on_track(track, first.on(track), second.on(track), fields)
            for track in TRACKS
            if first and second and track in first.tracks | second.tracks
        ]
        lost = "model" if (keys[0] and not first) or (keys[1] and not second) else ""
        values = {"models": self.models(), "names": self._names(), "sections": sections}
        return "compare", values | {"first": first, "second": second, "lost": lost}

    def _on_track(
        self, track: str, own: list[Placing], other: list[Placing], fields: Fields
    ) -> dict[str, Any]:
        choices = pairings(own, other, self._leaderboard.boards(track))
        key = fields[track] if fields.get(track) in choices else next(iter(choices), None)
        section: dict[str, Any] = {"track": get_track(track), "choices": choices, "key": key}
        section |= {"alone": None if own and other else (own or other)[0].entry, "error": None}
        try:
            rescore = bool(fields.get("figures"))
            section["pair"] = key and compared(self._leaderboard, *choices[key], rescore)
        except SightbenchError as error:
            section["error"] = str(error)
        return section

    def _find(self, key: str) -> Model | None:
        """An old link has only a name to go by, and leads to a verified model of it if it can."""
        if not key or key in self.models():
            return self.models().get(key)
        named = [model for model in self.models().values() if name_key(model.first) == key]
        return max(named, key=lambda model: model.first.verified, default=None)

    def _names(self) -> Counter[str]:
        return Counter(model.name for model in self.models().values())

    def _page(self, items: Sequence[Any], fields: Fields) -> Page:
        wanted = fields.get("p") or fields.get("page", "")  # The first release's links say `page`.
        return Page.of(items, wanted if self._links.interactive else None)
