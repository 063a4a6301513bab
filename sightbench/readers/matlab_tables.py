"""Tables in MATLAB files: a `table`, a struct, a cell array with a header, or a vector a column."""

from __future__ import annotations

import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import matio
import numpy as np
import pandas as pd

from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.readers.sheets import Sheet, from_frame

_HEADER_BYTES = 128
_COMPRESSED = 15


def from_matlab(path: Path, content: bytes, source: str) -> list[Sheet]:
    """A sheet for each variable that is a table, and one for all plain vectors together."""
    if content.startswith(b"MATLAB 7.3"):
        raise SightbenchError(f"{source} is in MATLAB's format 7.3. Save it with '-v7'.")
    try:
        _check_unpacked(content, source)
        loaded = matio.load_from_mat(path)
        variables = {name: _plain(value) for name, value in loaded.items() if name[0] != "_"}
        frames = {name: _as_frame(value) for name, value in variables.items()}
        frames[""] = _as_frame({name: variables[name] for name in frames if frames[name] is None})
    except SightbenchError:
        raise
    except Exception as error:  # The readers let through whatever they meet.
        raise SightbenchError(f"{source} is a corrupt MATLAB file. Save it with '-v7'.") from error
    return [
        replace(from_frame(frame, source, range(1, len(frame) + 1)), name=name)
        for name, frame in frames.items()
        if frame is not None
    ]


def _check_unpacked(content: bytes, source: str) -> None:
    """A compressed variable begins with its own unpacked size."""
    tag = struct.Struct("<II" if content[126:_HEADER_BYTES] == b"IM" else ">II")
    at, unpacked = _HEADER_BYTES, 0
    while at + tag.size <= len(content):
        kind, size = tag.unpack_from(content, at)
        at += tag.size
        if kind == _COMPRESSED:
            unpacked += tag.unpack(zlib.decompressobj().decompress(content[at : at + 999], 8))[1]
        at += size
    limits.check(unpacked, limits.UNPACKED_BYTES, f"{source} unpacks to", "bytes", "Save less.")


def _plain(value: Any) -> Any:
    """MATLAB's arrays as lists, dicts and single values. A matrix of numbers is no column."""
    if isinstance(value, pd.DataFrame):
        return value.map(_plain)
    if not isinstance(value, np.ndarray):
        return value
    if names := value.dtype.names:
        records = [{name: _plain(each[name]) for name in names} for each in value.ravel()]
        return records[0] if len(records) == 1 else records
    if value.size <= 1:
        return _plain(value.item()) if value.size else None
    if value.dtype == object:
        return [_plain(each) for each in value.squeeze()]
    return value.ravel().tolist() if value.squeeze().ndim == 1 else None


def _as_frame(value: Any) -> pd.DataFrame | None:
    if isinstance(value, dict):
        rows = max((len(each) for each in value.values() if isinstance(each, list)), default=1)
        columns = {k: v if isinstance(v, list) else [v] * rows for k, v in value.items()}
        return pd.DataFrame({name: pd.Series(each, dtype=object) for name, each in columns.items()})
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        return pd.DataFrame(value, dtype=object)
    if isinstance(value, list) and isinstance(value[0], list) and isinstance(value[0][0], str):
        return pd.DataFrame(value[1:], columns=value[0], dtype=object)
    return value if isinstance(value, pd.DataFrame) else None
