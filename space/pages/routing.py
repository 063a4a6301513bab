"""From the fields of an address to the HTML of its tab. The address is the only state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sightbench.space.leaderboard import Leaderboard
from sightbench.space.leaderboard.boards import Standings
from sightbench.space.leaderboard.models import Model, model_key, models_of
from sightbench.space.pages.board import board_page
from sightbench.space.pages.comparison import compare_page
from sightbench.space.pages.figures import figures_html
from sightbench.space.pages.links import Links
from sightbench.space.pages.markup import Html, block, join, link, notice
from sightbench.space.pages.model import in_detail, model_index, model_page, withdrawn_page
from sightbench.space.pages.overview import overview
from sightbench.space.pages.parts import counted
from sightbench.space.pages.query import BoardQuery
from sightbench.space.store import Entry
from sightbench.tracks import TRACK_NAMES, get_track

Fields = Mapping[str, str]


class Pages:
    def __init__(self, leaderboard: Leaderboard) -> None:
        self._leaderboard = leaderboard
        self._links = _ServedLinks(leaderboard)
        self._gathered: tuple[Sequence[Entry] | None, dict[str, Model]] = None, {}

    def render(self, tab: str, fields: Fields) -> Html:
        """Figures are slow, so they are drawn only where the field `figures` asks for them."""
        if tab in TRACK_NAMES:
            return join(self._board(tab, fields), self._damage())
        if tab == "models":
            return self._model(fields)
        if tab == "compare":
            return self._comparison(fields)
        return join(overview(self._boards(), self._links), self._damage())

    def _board(self, name: str, fields: Fields) -> Html:
        track, boards = get_track(name), self._leaderboard.boards(name)
        if not boards:
            return block(notice("No entries yet. ", link("Add one.", self._links.tab("submit"))))
        key = fields.get("board") or boards[0].key
        shown = next((each for each in boards if each.key == key), boards[0])
        config = shown.lead.manifest.config
        stored_only = not track.is_built_in(config) and config not in self._leaderboard.data
        query = BoardQuery.from_address(fields)
        page = board_page(track, boards, shown, query, self._links, stored_only)
        return join(None if shown.key == key else _gone("board"), page)

    def _model(self, fields: Fields) -> Html:
        entry = self._leaderboard.entry(fields.get("entry", ""))
        if entry and entry.withdrawn:
            model = self._models().get(model_key(entry))
            return join(withdrawn_page(entry), self._page_of(model, None, fields))
        # An entry's name may change, as when a baseline takes it, so its digest counts first.
        model = self._models().get(model_key(entry) if entry else fields.get("model", ""))
        is_lost = not model and (fields.get("model") or fields.get("entry"))
        return join(_gone("model") if is_lost else None, self._page_of(model, entry, fields))

    def _page_of(self, model: Model | None, chosen: Entry | None, fields: Fields) -> Html:
        if model is None:
            return model_index(self._models(), BoardQuery.from_address(fields), self._links)
        figures = None
        if fields.get("figures"):
            figures = {each.digest: self._draw([each]) for each, _ in in_detail(model, chosen)}
        return model_page(model, self._links, figures, chosen)

    def _comparison(self, fields: Fields) -> Html:
        models, keys = self._models(), [fields.get(side, "") for side in "ab"]
        first, second = map(models.get, keys)
        draw = self._draw if fields.get("figures") else None
        is_lost = any(key and key not in models for key in keys)
        page = compare_page(models, first, second, self._links, draw)
        return join(_gone("model") if is_lost else None, page)

    def _draw(self, entries: Sequence[Entry]) -> Html:
        return figures_html(entries, self._leaderboard.data)

    def _boards(self) -> dict[str, Sequence[Standings]]:
        return {track: self._leaderboard.boards(track) for track in TRACK_NAMES}

    def _models(self) -> dict[str, Model]:
        entries = self._leaderboard.entries()
        if self._gathered[0] is not entries:
            self._gathered = entries, models_of(self._boards())
        return self._gathered[1]

    def _damage(self) -> Html | None:
        if not (damaged := self._leaderboard.damaged()):
            return None
        text = f"{counted(len(damaged), 'stored file')} cannot be read, so entries may be missing."
        return block(notice(text, " The command sightbench entries names them.", kind="warn"))


class _ServedLinks(Links):
    def __init__(self, leaderboard: Leaderboard) -> None:
        self._leaderboard = leaderboard

    def submission(self, entry: Entry) -> str | None:
        return super().submission(entry) if self._leaderboard.offers(entry) else None


def _gone(what: str) -> Html:
    return block(notice(f"This link names a {what} that is not on this leaderboard.", kind="warn"))
