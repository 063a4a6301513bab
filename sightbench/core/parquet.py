"""A submission's tables as Parquet: small when written, and within the limits when read."""

from __future__ import annotations

import io
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sightbench.core import limits

_MOST_TABLES = 100


def to_arrow(table: pd.DataFrame) -> pa.Table:
    return _plain(pa.Table.from_pandas(table, preserve_index=False, nthreads=1))


def to_parquet(table: pd.DataFrame) -> bytes:
    """Each column takes its smallest encoding. None of them loses a bit."""
    arrow = to_arrow(table)
    return _write(
        arrow, {name: _best_encoding(arrow.select([name])) for name in arrow.column_names}
    )


def _best_encoding(column: pa.Table) -> str:
    (field,) = column.schema
    encodings = ["PLAIN", "DICTIONARY"]
    if pa.types.is_floating(field.type):
        encodings.append("BYTE_STREAM_SPLIT")
    return min(encodings, key=lambda encoding: len(_write(column, {field.name: encoding})))


def _write(table: pa.Table, encodings: dict[str, str]) -> bytes:
    sink = io.BytesIO()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        compression_level=9,
        use_dictionary=[name for name, own in encodings.items() if own == "DICTIONARY"],
        use_byte_stream_split=[name for name, own in encodings.items() if own[0] == "B"],
        write_statistics=False,
        # One page lets the compression see that each training size repeats the same ids.
        data_page_size=64 * limits.MIB,
        max_rows_per_page=1_000_000,
    )
    return sink.getvalue()


@dataclass
class TableReader:
    """Reads one file's tables, which count together toward the limits.

    Sizes are checked before the values are unpacked. It raises ValueError for a table that holds
    anything but text, numbers, flags and lists of numbers, unless `skips_other_kinds`.
    """

    source: str
    advice: str
    skips_other_kinds: bool = False
    _tables: int = 0
    _rows: int = 0
    _cells: int = 0
    _bytes: int = 0

    def read(self, content: bytes) -> pd.DataFrame:
        file = pq.ParquetFile(pa.BufferReader(content))
        self._count(file.metadata)
        schema = file.schema_arrow
        fields = [field for field in schema if _is_plain(field.type) or not self.skips_other_kinds]
        for field in fields:
            if not _is_plain(field.type) or schema.names.count(field.name) > 1:
                raise ValueError(f"its column {field.name!r:.40} is repeated or of an unknown kind")
        # Read as a dictionary, a long text that many rows repeat takes its room only once.
        texts = [field.name for field in schema if _is_text(field.type)]
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=texts)
        table = file.read([field.name for field in fields], use_threads=False)
        table.validate(full=True)
        for name in texts:
            for chunk in table[name].chunks:
                lengths = pc.binary_length(chunk.dictionary)
                longest = pc.max(lengths).as_py() or 0
                self._check(longest, limits.CELL_CHARACTERS, "has a cell of", "characters")
                self._unpack(pc.sum(lengths.take(chunk.indices)).as_py() or 0)
        return _plain(table).to_pandas()

    def _count(self, metadata: pq.FileMetaData) -> None:
        self._tables += 1
        self._check(self._tables, _MOST_TABLES, "has", "tables")
        self._check(metadata.num_columns, limits.COLUMNS, "has a table of", "columns")
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            self._rows += abs(group.num_rows)
            self._check(self._rows, limits.ROWS, "has", "rows")
            for column in map(group.column, range(group.num_columns)):
                self._cells += abs(column.num_values)
                self._check(self._cells, limits.CELLS, "has", "cells")
                self._unpack(abs(column.total_uncompressed_size))

    def _unpack(self, size: int) -> None:
        self._bytes += size
        self._check(self._bytes, limits.UNPACKED_BYTES, "unpacks to", "bytes")

    def _check(self, count: int, limit: int, verb: str, unit: str) -> None:
        limits.check(count, limit, f"{self.source} {verb}", unit, self.advice)


def _plain(table: pa.Table) -> pa.Table:
    """Without pandas' notes, and with each dictionary written out."""
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names)


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _is_plain(kind: pa.DataType) -> bool:
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return _is_scalar(kind.value_type)
    return _is_scalar(kind) or _is_text(kind)


def _is_scalar(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return any(test(kind) for test in tests)
