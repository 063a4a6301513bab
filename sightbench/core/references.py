"""What to cite, from references.bib."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from pathlib import Path

_ENTRY = re.compile(r"^% (.+)\n(@\w+\{(\w+),[^@]+?^\})", re.MULTILINE)


def references(*used: str) -> dict[str, str]:
    """BibTeX entries by key. Each of `used` is "track/config", a built-in model or a score."""
    text = Path(__file__).with_suffix(".bib").read_text(encoding="utf-8")
    return {
        key: entry
        for patterns, entry, key in _ENTRY.findall(text)
        if any(fnmatchcase(name, pattern) for name in used for pattern in patterns.split())
    }


def bibtex(*used: str) -> str:
    return "\n\n".join(references(*used).values())
