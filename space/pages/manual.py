"""The manual as pages of the server. It lies beside this package in a clone and in a Space."""

from __future__ import annotations

import re
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

FOLDER = Path(__file__).resolve().parents[2] / "docs"


def manual_files() -> dict[str, Path]:
    """The pages and their pictures, by their paths in the folder."""
    paths = (path for kind in ("md", "png") for path in FOLDER.rglob(f"*.{kind}"))
    return {path.relative_to(FOLDER).as_posix(): path for path in sorted(paths)}


def manual_html(path: Path) -> Markup:
    """Headings get the anchors that GitHub gives them, which the manual's own links use."""
    markdown = MarkdownIt("commonmark").enable("table")
    tokens = markdown.parse(path.read_text(encoding="utf-8").replace("(../README.md", "(../"))
    for opening, title in pairwise(tokens):
        if opening.type == "heading_open":
            opening.attrSet("id", re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-"))
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))
