"""Model outputs on disk, as arrays and JSON, keyed on the model, its parameters and the pixels."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sightbench.core.errors import SightbenchWarning
from sightbench.core.files import whole_file
from sightbench.readers.images import UNREADABLE

FORMAT_VERSION = 1


@dataclass(frozen=True)
class OutputCache:
    folder: Path

    def load(self, key: str) -> dict[str, Any] | None:
        """None where the entry is absent, damaged or of another format."""
        try:
            with self._path(key).open("rb") as file, np.load(file) as arrays:
                record = json.loads(str(arrays["record"]))
                known = record["format_version"] == FORMAT_VERSION
                return _decoded(record["output"], arrays) if known else None
        except UNREADABLE:
            return None

    def save(self, key: str, output: dict[str, Any], model_name: str) -> None:
        arrays: dict[str, Any] = {}
        try:
            record = {"format_version": FORMAT_VERSION, "output": _encoded(output, arrays)}
        except TypeError as error:
            message = f"The output of {model_name!r} is not saved: {error}"
            warnings.warn(message, SightbenchWarning, stacklevel=2)
            return
        with whole_file(self._path(key)) as draft:
            np.savez(draft, record=json.dumps(record), **arrays)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.npz"


def _encoded(value: Any, arrays: dict[str, Any]) -> list[Any]:
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return ["array" if isinstance(value, np.ndarray) else "scalar", name]
    if value is None or isinstance(value, str | int | float):
        return ["plain", value]
    if isinstance(value, dict):
        return ["dict", [_encoded(pair, arrays) for pair in value.items()]]
    if isinstance(value, list | tuple):
        kind = "list" if isinstance(value, list) else "tuple"
        return [kind, [_encoded(entry, arrays) for entry in value]]
    raise TypeError(
        f"it holds a {type(value).__name__}. Return arrays, numbers, text, lists and dictionaries."
    )


def _decoded(encoded: list[Any], arrays: Any) -> Any:
    kind, content = encoded
    if kind == "plain":
        return content
    if kind in ("array", "scalar"):
        return arrays[content] if kind == "array" else arrays[content][()]
    return {"dict": dict, "list": list, "tuple": tuple}[kind](
        [_decoded(entry, arrays) for entry in content]
    )
