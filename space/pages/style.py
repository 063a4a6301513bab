"""The stylesheet, which serves the Gradio page and the static site alike."""

from __future__ import annotations

from pathlib import Path


def stylesheet() -> str:
    sheets = sorted(Path(__file__).parent.glob("*.css"))
    return "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
