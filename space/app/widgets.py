"""Gradio components that show our own HTML."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gradio as gr


def html_view(value: str = "", elem_id: str | None = None, **options: Any) -> gr.HTML:
    """Give it only what a template made: it runs whatever it is given."""
    options.setdefault("js_on_load", None)
    return gr.HTML(str(value), elem_id=elem_id, apply_default_css=False, **options)


def addressed_view(name: str, html_for: Callable[[dict[str, str]], str]) -> None:
    """navigation.js fills it from the address. Its calls pass the queue by, and so never wait."""

    def render(fields: dict[str, Any]) -> str:
        return str(html_for({key: str(value) for key, value in fields.items()}))

    html_view(
        '<div class="sb"><p class="sb-muted">Loading…</p></div>',
        f"view-{name}",
        server_functions=[render],
        js_on_load=f"sightbench.addView('{name}', element, props, server.render);",
        min_height=480,
    )
