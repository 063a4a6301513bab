"""The submission file: a zip of one JSON manifest and Parquet tables of predictions."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
from pydantic import JsonValue

from sightbench.core import files, limits
from sightbench.core.errors import SightbenchError, listed, placed
from sightbench.core.models import ModelInfo
from sightbench.core.options import Typed, checked
from sightbench.core.outputs import write_output
from sightbench.core.parquet import TableReader, to_arrow, to_parquet
from sightbench.core.text import parse_json, read_file
from sightbench.core.version import VERSION

FORMAT_VERSION = 1

_MANIFEST = "manifest.json"
_PREDICTIONS = "predictions/"
_SMALLER = "Write it again with fewer tasks or samples."

Kind = Literal["text", "integer", "number", "flag", "list"]
_DTYPE_KINDS = {"text": "OUT", "integer": "iu", "number": "iuf", "flag": "b", "list": "O"}


class DatasetInfo(Typed):
    """The data that the predictions are for. `options` holds what it takes to build it again."""

    version: str
    digest: str
    references_digest: str | None = None
    options: dict[str, JsonValue] = {}


class Manifest(Typed):
    """`protocol` is the dump of the track's own typed protocol, which the track checks.

    A `quick` run answered only the track's fixed subset of the data.
    """

    track: str
    config: str
    split: str
    model: ModelInfo
    dataset: DatasetInfo
    protocol: dict[str, JsonValue] = {}
    seed: int | None = None
    quick: bool = False
    package_version: str = VERSION


@dataclass(frozen=True, eq=False)
class Submission:
    """A model's predictions for one split of one config. It holds no scores.

    `source` names the submission in messages. `data_dir` is where this process found the data,
    and is never saved.
    """

    manifest: Manifest
    tables: Mapping[str, pd.DataFrame]
    source: str = "The submission"
    data_dir: Path | None = None

    def __post_init__(self) -> None:
        # Tables take the types that they will have when read back, so saving changes nothing.
        stored = {name: to_arrow(table).to_pandas() for name, table in self.tables.items()}
        object.__setattr__(self, "tables", stored)

    def __repr__(self) -> str:
        manifest = self.manifest
        rows = ", ".join(f"{len(table):,} {name}" for name, table in self.tables.items())
        return f"Submission({manifest.model.name!r} on {manifest.track}/{manifest.config}: {rows})"

    @cached_property
    def digest(self) -> str:
        """Names the content, whichever library versions packed it."""
        tables = {
            name: files.digest(to_arrow(table).to_pydict()) for name, table in self.tables.items()
        }
        # Without the defaults, a field added by a later release leaves older digests as they are.
        manifest = self.manifest.model_dump(
            mode="json", exclude_defaults=True, exclude={"package_version"}
        )
        return files.digest([manifest, tables, {}])  # Stored digests were made with the {}.

    @cached_property
    def ids(self) -> frozenset[str]:
        """The items that it answers."""
        columns = (table["id"] for table in self.tables.values() if "id" in table)
        texts = filter(pd.api.types.is_string_dtype, columns)
        return frozenset().union(*(column.unique().tolist() for column in texts))

    def table(self, name: str, columns: Mapping[str, Kind]) -> pd.DataFrame:
        """A table, checked to have these columns. Only a `number` column may have gaps."""
        again = "Write the submission again with `sightbench run`."
        if name not in self.tables:
            raise SightbenchError(f"{self.source} has no table {name!r}. {again}")
        table = self.tables[name]
        if absent := [column for column in columns if column not in table]:
            raise SightbenchError(f"{self.source}: table {name!r} lacks {listed(absent)}. {again}")
        for column, kind in columns.items() if len(table) else ():
            values = table[column]
            fits = values.dtype.kind in _DTYPE_KINDS[kind]
            if kind == "text":
                fits = pd.api.types.is_string_dtype(values.astype(object))
            if not fits or (kind != "number" and values.isna().any()):
                raise SightbenchError(
                    f"{self.source}: column {column!r} of table {name!r} must hold one {kind} "
                    f"in every row. {again}"
                )
        return table

    def to_bytes(self) -> bytes:
        manifest = {"format_version": FORMAT_VERSION, **self.manifest.model_dump(mode="json")}
        members = {_MANIFEST: json.dumps(manifest, indent=2).encode()}
        for name, table in self.tables.items():
            members[f"{_PREDICTIONS}{name}.parquet"] = to_parquet(table)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, data in members.items():
                # A bare ZipInfo has a fixed date, so equal submissions are equal files.
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return packed.getvalue()

    def save(self, path: files.StrPath, *, overwrite: bool = False) -> None:
        write_output(path, self.to_bytes(), overwrite)


def is_submission(path: Path) -> bool:
    """Tell our own files, damaged ones too, from a user's plain files."""
    if not path.is_file():
        return False
    if path.suffix.lower() == ".sub":
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return False


def read_submission(path: files.StrPath) -> Submission:
    content = read_file(path)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _unpack(archive, str(path))
    except (
        *(zipfile.BadZipFile, zlib.error, pa.ArrowException),
        *(EOFError, KeyError, OSError, RuntimeError, ValueError),
    ) as error:
        raise SightbenchError(
            f"{path} is corrupt, or no sightbench submission ({str(error).strip()[:120]}). "
            "Copy it again, or write it again with `sightbench run`."
        ) from error


def _unpack(archive: zipfile.ZipFile, source: str) -> Submission:
    limits.check_archive(archive, source, _SMALLER)
    manifest = _read_manifest(archive, source)
    reader = TableReader(source, _SMALLER)
    tables = {}
    for member in archive.infolist():
        name = member.filename
        if name.startswith(_PREDICTIONS) and name.endswith(".parquet"):
            table = reader.read(_content(archive, member))
            tables[name.removeprefix(_PREDICTIONS).removesuffix(".parquet")] = table
    return Submission(manifest, tables, source)


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """No more is unpacked than the size that the member declares."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename} is compressed by another method than deflate")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _read_manifest(archive: zipfile.ZipFile, source: str) -> Manifest:
    member, place = archive.getinfo(_MANIFEST), f"The manifest of {source}"
    advice = "Shorten the model's notes and parameters."
    limits.check(member.file_size, limits.MANIFEST_BYTES, f"{place} has", "bytes", advice)
    fields = parse_json(_content(archive, member).decode(), place)
    # NaN and half characters pass as JSON in Python, but could not be stored or shown.
    indented = json.dumps(fields, allow_nan=False, ensure_ascii=False, indent="\t").encode()
    if b"\t" * (limits.MANIFEST_LEVELS + 1) in indented:
        raise ValueError(f"its manifest is nested over {limits.MANIFEST_LEVELS} levels deep")
    version = fields.pop("format_version", None) if isinstance(fields, dict) else None
    if not isinstance(version, int):
        raise ValueError("its manifest has no format_version")
    if version != FORMAT_VERSION:
        raise SightbenchError(
            f"{source} has submission format {version}, and sightbench {VERSION} reads format "
            f"{FORMAT_VERSION}. Upgrade sightbench."
        )
    with placed(source):
        return checked(Manifest, fields, "manifest field")
