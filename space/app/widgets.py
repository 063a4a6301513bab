"""Gradio components that show our own HTML."""

from __future__ import annotations

from typing import Any

import gradio as gr

from sightbench.report.exhibits import STYLE, Exhibit, exhibit_html

_LOADING = Exhibit("Loading…", "The first visit since the server started may take some seconds.")
_EXHIBIT_SCRIPT = """
element.addEventListener("click", (event) => {
  const picked = event.target.closest("[data-pick]");
  if (!picked) return;
  const { left, top, width, height } = picked.getBoundingClientRect();
  const x = (event.clientX - left) / width, y = (event.clientY - top) / height;
  trigger("click", { drawing: Number(picked.dataset.pick), x, y });
});
// Gradio patches the elements in place, which would not start their animation again.
watch("value", () => {
  element.querySelectorAll(".step").forEach((step) => step.replaceWith(step.cloneNode(true)));
});
"""


def html_view(value: str = "", elem_id: str | None = None, **options: Any) -> gr.HTML:
    """Give it only what `markup` built: it runs whatever it is given."""
    options.setdefault("js_on_load", None)
    return gr.HTML(value, elem_id=elem_id, apply_default_css=False, **options)


def exhibit_view(element_id: str) -> gr.HTML:
    """Its click event has the `drawing`, `x` and `y` that were picked."""
    return html_view(
        exhibit_html(_LOADING),
        element_id,
        html_template=f"<style>{STYLE}</style>${{value}}",
        js_on_load=_EXHIBIT_SCRIPT,
        min_height=120,
    )
