"""The built-in models."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ModelEntry:
    """`factory` is "module:callable", imported only when the model is loaded.

    It is called with `preset`, which the user's parameters override. `demo` marks the models that
    `sightbench demo` runs.
    """

    name: str
    factory: str
    summary: str
    preset: Mapping[str, Any] = field(default_factory=dict)
    demo: bool = False
