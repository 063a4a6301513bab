"""The boards as a static site: one flat folder, with no script and no request to another host."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from sightbench.core.version import VERSION
from sightbench.hub.publish.repository import CARD, Content, Repository, card
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.leaderboard.boards import Standings
from sightbench.space.leaderboard.models import Model, model_key, models_of
from sightbench.space.leaderboard.tables import board_file
from sightbench.space.pages.board import board_page
from sightbench.space.pages.figures import figures_html
from sightbench.space.pages.links import Links
from sightbench.space.pages.markup import Html, join, muted, tag
from sightbench.space.pages.model import model_index, model_page
from sightbench.space.pages.overview import TAGLINE, masthead, overview
from sightbench.space.pages.query import BoardQuery
from sightbench.space.pages.style import stylesheet
from sightbench.space.publishing.gradio_space import ABOUT
from sightbench.space.store import Entry
from sightbench.tracks import TRACK_NAMES, get_track

_OVERVIEW, _MODELS = "index.html", "models.html"
_POLICY = "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src data:"
_CREDIT = (
    f"These are stored results, written out by sightbench {VERSION}. The tracks rest on CVR "
    "(Zerroug et al., 2022), BRENCH and ViSioNS (Travi et al., 2022)."
)


class _SiteLinks(Links):
    interactive = False

    def tab(self, name: str) -> str | None:
        return {"overview": _OVERVIEW, "models": _MODELS}.get(name)

    def board(self, standings: Standings, query: BoardQuery | None = None) -> str:
        return self.table(standings, ".html")

    def table(self, standings: Standings, suffix: str) -> str:
        return f"board-{standings.key}{suffix}"

    def model(self, entry: Entry) -> str:
        return f"model-{model_key(entry)}.html"

    def compare(self, entry: Entry, other: Entry | None = None) -> None:
        return None

    def submission(self, entry: Entry) -> None:
        return None


_LINKS = _SiteLinks()


def site_repository(namespace: str, leaderboard: Leaderboard) -> Repository:
    boards = {track: leaderboard.boards(track) for track in TRACK_NAMES}
    models = models_of(boards)
    page = partial(_page, _menu(boards))

    def of_model(model: Model) -> bytes:
        # With no data folder, the figures draw no scene and no one's scanpath.
        figures = {entry.digest: figures_html([entry], {}) for entry, _ in model.placings}
        return page(model.name, "Models", model_page(model, _LINKS, figures))

    files: dict[str, Content] = {
        _OVERVIEW: page("Leaderboard", "Overview", overview(boards, _LINKS)),
        _MODELS: page("Models", "Models", model_index(models, links=_LINKS)),
        "style.css": stylesheet().encode(),
    }
    for name, own in boards.items():
        track = get_track(name)
        for shown in own:
            content = board_page(track, own, shown, links=_LINKS)
            files[_LINKS.board(shown)] = page(shown.title, track.title, content)
            for suffix in (".csv", ".tex"):
                files[_LINKS.table(shown, suffix)] = board_file(shown, suffix).encode()
    files |= {_LINKS.model(model.first): partial(of_model, model) for model in models.values()}
    header = {"title": "sightbench boards", "short_description": ABOUT, "sdk": "static"}
    files[CARD] = card(header | {"tags": ["leaderboard"]}, f"# sightbench\n\n{TAGLINE} {_CREDIT}")
    summary = (
        f"{sum(map(len, boards.values()))} boards, and a page for each of {len(models)} models."
    )
    return Repository(
        f"{namespace}/sightbench-site",
        summary,
        files,
        sdk="static",
        obsolete=("board-*", "model-*"),
    )


def _menu(boards: Mapping[str, Sequence[Standings]]) -> dict[str, str]:
    tracks = {get_track(name).title: _LINKS.board(own[0]) for name, own in boards.items() if own}
    return {"Overview": _OVERVIEW, **tracks, "Models": _MODELS}


def _page(menu: Mapping[str, str], title: str, section: str, content: Html) -> bytes:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", name="description", content=TAGLINE),
        tag("title", f"{title} · sightbench"),
        tag("link", rel="icon", href="data:,"),
        tag("link", rel="stylesheet", href="style.css"),
    )
    links = (
        tag("a", text, href=href, aria_current="page" if text == section else None)
        for text, href in menu.items()
    )
    body = tag(
        "body",
        masthead(),
        tag("nav", links, class_="sb-menu", aria_label="Sections"),
        tag("main", content),
        tag("footer", muted(_CREDIT)),
        class_="sb sb-site",
    )
    return join(Html("<!doctype html>\n"), tag("html", head, body, lang="en")).encode()
