"""The Gradio page: its tabs, and its look."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import gradio as gr

from sightbench.space.app import explore_tab, submit_tab, try_tab
from sightbench.space.app.widgets import html_view
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.pages.markup import block, muted
from sightbench.space.pages.overview import masthead
from sightbench.space.pages.routing import Pages
from sightbench.space.pages.style import stylesheet
from sightbench.space.visits.entrants import Entrants
from sightbench.tracks import all_tracks

_HERE = Path(__file__).parent
_NAVIGATION = (_HERE / "navigation.js").read_text(encoding="utf-8")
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
    "head": f"<style>{stylesheet()}</style><script>{_NAVIGATION}</script>",
    "favicon_path": str(_HERE / "icon.svg"),
    "footer_links": ["api"],
}


def build_page(leaderboard: Leaderboard) -> gr.Blocks:
    pages, entrants = Pages(leaderboard), Entrants(leaderboard)
    tracks = {track.name: track.title for track in all_tracks()}
    titles = {"overview": "Overview", **tracks, "models": "Models", "compare": "Compare"}
    with gr.Blocks(
        title="sightbench", analytics_enabled=False, delete_cache=(3600, 3600), fill_width=True
    ) as page:
        html_view(masthead())
        with gr.Tabs(overflow_behavior="wrap", elem_id="sections"):
            for name, title in titles.items():
                with _tab(name, title, render_children=True):
                    _addressed_view(name, pages)
            with _tab("explore", "Explore") as tab:
                explore_tab.build(entrants, tab)
            with _tab("try", "Try it") as tab:
                try_tab.build(entrants, tab)
            with _tab("submit", "Submit"):
                submit_tab.build(leaderboard)
    return page


def _tab(name: str, title: str, render_children: bool = False) -> gr.Tab:
    return gr.Tab(title, id=name, elem_id=f"tab-{name}", render_children=render_children)


def _addressed_view(name: str, pages: Pages) -> None:
    """navigation.js fills it from the address. Its calls pass the queue by, and so never wait."""

    def render(fields: dict[str, Any]) -> str:
        return pages.render(name, {key: str(value) for key, value in fields.items()})

    html_view(
        block(muted("Loading…")),
        f"view-{name}",
        server_functions=[render],
        js_on_load=f"sightbenchView('{name}', element, props, server.render);",
        min_height=480,
    )
