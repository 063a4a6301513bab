"""Gradio components that show our own HTML."""

from __future__ import annotations

from typing import Any

import gradio as gr


def html_view(value: str = "", elem_id: str | None = None, **options: Any) -> gr.HTML:
    """Give it only what `markup` built: it runs whatever it is given."""
    options.setdefault("js_on_load", None)
    return gr.HTML(value, elem_id=elem_id, apply_default_css=False, **options)
