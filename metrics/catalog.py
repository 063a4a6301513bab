"""The `evaluate` modules: each is a folder here, with a script of the same name and a card."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from sightbench.core.errors import unknown_name


def folders() -> dict[str, Path]:
    here = Path(__file__).parent
    return {p.name: p for p in sorted(here.iterdir()) if (p / f"{p.name}.py").is_file()}


def summary(name: str) -> str:
    """The `description` in the header of the metric's card."""
    header = (folders()[name] / "README.md").read_text(encoding="utf-8").split("---")[1]
    return " ".join(yaml.safe_load(header)["description"].split())


def load(name: str) -> Any:
    known = folders()
    if name not in known:
        raise unknown_name("metric", name, known)
    import evaluate

    return evaluate.load(str(known[name]), keep_in_memory=True)
