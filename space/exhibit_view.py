"""The component that shows an exhibit."""

from __future__ import annotations

import gradio as gr

from sightbench.report.exhibits import STYLE
from sightbench.space.widgets import html_view

_SCRIPT = """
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


def exhibit_view(element_id: str) -> gr.HTML:
    """Its click event has the `drawing`, `x` and `y` that were picked."""
    template = f"<style>{STYLE}</style>${{value}}"
    return html_view("", element_id, html_template=template, js_on_load=_SCRIPT, min_height=120)
