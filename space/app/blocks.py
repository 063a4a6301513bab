"""The Gradio page: its tabs, and its look."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import gradio as gr

from sightbench.board import Leaderboard
from sightbench.space.app import submit_tab
from sightbench.space.pages.routing import Pages
from sightbench.space.pages.templates import MASTHEAD, STYLESHEET
from sightbench.tracks import all_tracks
from sightbench.views.item_view import STYLE

_HERE = Path(__file__).parent
_SCRIPT = "".join(
    (_HERE / f"{name}.js").read_text("utf-8") for name in ("navigation", "sending", "demos")
)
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
    "head": f"<style>{STYLESHEET}{STYLE}</style><script>{_SCRIPT}</script>",
    "favicon_path": str(_HERE / "icon.svg"),
    "footer_links": ["api"],
}


def build_page(leaderboard: Leaderboard, uploads: Path) -> gr.Blocks:
    pages = Pages(leaderboard, uploads=uploads)
    titles = {
        "overview": "Overview",
        **{track.name: track.title for track in all_tracks()},
        "models": "Models",
        "compare": "Compare",
        "explore": "Explore",
        "try": "Try it",
        "submit": "Submit",
    }
    with gr.Blocks(
        title="sightbench", analytics_enabled=False, delete_cache=(3600, 3600), fill_width=True
    ) as page:
        gr.HTML(str(MASTHEAD), apply_default_css=False, js_on_load=None)
        with gr.Tabs(overflow_behavior="wrap", elem_id="sections"):
            for name, title in titles.items():
                with gr.Tab(title, id=name, elem_id=f"tab-{name}", render_children=True):
                    if name == "submit":
                        submit_tab.build(leaderboard)
                    else:
                        _addressed_view(name, pages)
    return page


def _addressed_view(tab: str, pages: Pages) -> None:
    """navigation.js fills it from the address. Its calls pass the queue by, and so never wait."""

    def render(fields: dict[str, Any]) -> str:
        return str(pages.render(tab, {key: str(value) for key, value in fields.items()}))

    gr.HTML(
        '<div class="sb" data-placeholder><p class="sb-muted">Loading…</p></div>',
        elem_id=f"view-{tab}",
        apply_default_css=False,
        server_functions=[render],
        js_on_load=f"sightbench.addView('{tab}', element, props, server.render);",
        min_height=480,
    )
