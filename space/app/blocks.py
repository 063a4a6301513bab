"""The Gradio page: its tabs, and its look."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from sightbench.board import Leaderboard
from sightbench.space.app import submit_tab
from sightbench.space.app.widgets import addressed_view, html_view
from sightbench.space.pages.routing import Pages
from sightbench.space.pages.templates import STYLESHEET, render
from sightbench.space.sessions.controller import Controller
from sightbench.space.sessions.entries import ShownEntries
from sightbench.space.sessions.explorer import explore
from sightbench.tracks import all_tracks
from sightbench.views.item_view import STYLE

_ViewOf = Callable[[dict[str, str]], dict[str, Any]]

_HERE = Path(__file__).parent
_SCRIPT = "".join(
    (_HERE / f"{name}.js").read_text("utf-8") for name in ("navigation", "sending", "demos")
)
_DEMO_STYLE = (_HERE / "demos.css").read_text("utf-8")
_THEME = gr.themes.Default(
    primary_hue="blue",
    neutral_hue="slate",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
).set(
    button_primary_background_fill="*primary_600",
    button_primary_background_fill_hover="*primary_700",
    body_text_color_subdued="*neutral_600",
    body_text_color_subdued_dark="*neutral_400",
)

LAUNCH_STYLE: dict[str, Any] = {
    "theme": _THEME,
    # As `css`, Gradio would rewrite the selectors, and so change which of them wins.
    "head": f"<style>{STYLESHEET}{STYLE}{_DEMO_STYLE}</style><script>{_SCRIPT}</script>",
    "favicon_path": str(_HERE / "icon.svg"),
    "footer_links": ["api"],
}


def build_page(leaderboard: Leaderboard, uploads: Path) -> gr.Blocks:
    pages, entries = Pages(leaderboard), ShownEntries(leaderboard)
    tracks = {track.name: track.title for track in all_tracks()}
    titles = {"overview": "Overview", **tracks, "models": "Models", "compare": "Compare"}
    demos: dict[str, tuple[str, _ViewOf]] = {
        "explore": ("Explore", partial(explore, entries)),
        "try": ("Try it", Controller(entries, uploads).play),
    }
    with gr.Blocks(
        title="sightbench", analytics_enabled=False, delete_cache=(3600, 3600), fill_width=True
    ) as page:
        html_view(render("masthead"))
        with gr.Tabs(overflow_behavior="wrap", elem_id="sections"):
            for name, title in titles.items():
                with _tab(name, title, render_children=True):
                    addressed_view(name, partial(pages.render, name))
            for name, (title, view_of) in demos.items():
                with _tab(name, title, render_children=True):
                    addressed_view(name, partial(_demo, name, view_of))
            with _tab("submit", "Submit", render_children=True):
                submit_tab.build(leaderboard)
    return page


def _demo(name: str, view_of: _ViewOf, fields: dict[str, str]) -> str:
    return render(name, **view_of(fields))


def _tab(name: str, title: str, render_children: bool = False) -> gr.Tab:
    return gr.Tab(title, id=name, elem_id=f"tab-{name}", render_children=render_children)
