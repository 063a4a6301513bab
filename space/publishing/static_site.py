"""The boards as a static site: one flat folder, with no script and no request to another host."""

from __future__ import annotations

from functools import partial

from sightbench.board import Leaderboard
from sightbench.board.boards import Standings
from sightbench.board.models import model_key
from sightbench.board.store import Entry
from sightbench.core.version import VERSION
from sightbench.hub.publish.repository import CARD, Content, Repository, card
from sightbench.report.boards import BoardTable
from sightbench.space.pages.links import Fields, Links
from sightbench.space.pages.routing import Pages
from sightbench.space.pages.templates import STYLESHEET, TAGLINE, render
from sightbench.space.publishing.gradio_space import ABOUT
from sightbench.tracks import all_tracks

_OVERVIEW, _MODELS = "index.html", "models.html"
_CREDIT = (
    f"These are stored results, written out by sightbench {VERSION}. The tracks rest on CVR "
    "(Zerroug et al., 2022), BRENCH and ViSioNS (Travi et al., 2022)."
)


class _SiteLinks(Links):
    interactive = False

    def tab(self, name: str, fields: Fields | None = None) -> str | None:
        return {"overview": _OVERVIEW, "models": _MODELS}.get(name)

    def board(self, standings: Standings, fields: Fields | None = None) -> str:
        return self.table(standings, ".html")

    def table(self, standings: Standings, suffix: str, fields: Fields | None = None) -> str:
        return f"board-{standings.key}{suffix}"

    def model(self, entry: Entry) -> str:
        return f"model-{model_key(entry)}.html"

    def submission(self, entry: Entry) -> None:
        return None


_LINKS = _SiteLinks()


def site_repository(namespace: str, leaderboard: Leaderboard) -> Repository:
    # With no data folder, the figures draw no scene and no one's scanpath.
    leaderboard = Leaderboard(leaderboard.store)
    pages, boards = Pages(leaderboard, _LINKS), leaderboard.boards()
    models, menu = pages.models(), {"overview": ("Overview", _OVERVIEW)}
    for track in all_tracks():
        for main in leaderboard.boards(track.name)[:1]:
            menu[track.name] = track.title, _LINKS.board(main)
    menu["models"] = "Models", _MODELS

    def page(title: str, tab: str, **fields: str) -> bytes:
        values = {"title": title, "tab": tab, "menu": menu, "credit": _CREDIT}
        return render("site", **values, content=pages.render(tab, fields)).encode()

    files: dict[str, Content] = {
        _OVERVIEW: page("Leaderboard", "overview"),
        _MODELS: page("Models", "models"),
        "style.css": STYLESHEET.encode(),
    }
    for shown in boards:
        files[_LINKS.board(shown)] = page(shown.title, shown.track, board=shown.key)
        for suffix in (".csv", ".tex"):
            files[_LINKS.table(shown, suffix)] = BoardTable(shown).file(suffix).encode()
    for key, model in models.items():
        own = partial(page, model.name, "models", model=key, figures="on")
        files[_LINKS.model(model.first)] = own
    header = {"title": "sightbench boards", "short_description": ABOUT, "sdk": "static"}
    files[CARD] = card(header | {"tags": ["leaderboard"]}, f"# sightbench\n\n{TAGLINE} {_CREDIT}")
    summary = f"{len(boards)} boards, and a page for each of {len(models)} models."
    return Repository(
        f"{namespace}/sightbench-site",
        summary,
        files,
        sdk="static",
        obsolete=("board-*", "model-*"),
    )
