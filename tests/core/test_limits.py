"""Past a limit, a user's file is refused with the limit's name; up to it, the file is read."""

import io
import pickle
import struct
import zlib

import numpy as np
import openpyxl
import pandas as pd
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from sightbench import SightbenchError
from sightbench.core import limits
from sightbench.core.text import parse_json
from sightbench.loaders.search.data import pixels
from sightbench.readers.images import read_array, read_map_values
from sightbench.readers.tables import read_table

TABLE = pd.DataFrame({"id": ["x" * 30] * 20, "value": range(20), "a": 0, "b": 0})
TABLE_WRITERS = {
    "csv": lambda path: TABLE.to_csv(path, index=False),
    "xlsx": lambda path: TABLE.to_excel(path, index=False),
    "jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "json": lambda path: TABLE.to_json(path, orient="records"),
    "parquet": TABLE.to_parquet,
    "mat": lambda path: savemat(path, TABLE.to_dict("list"), do_compression=True),
}
TABLE_LIMITS = {
    "FILE_BYTES": (100, "100 bytes"),
    "ROWS": (19, "19 rows"),
    "COLUMNS": (3, "3 columns"),
    "CELLS": (50, "50 cells"),
    "CELL_CHARACTERS": (29, "29 characters"),
}
PACKED_LIMITS = {
    "xlsx": {"UNPACKED_BYTES": (100, "100 bytes"), "ARCHIVE_MEMBERS": (2, "2 parts")},
    "parquet": {"UNPACKED_BYTES": (100, "100 bytes")},
}


@pytest.mark.parametrize("kind", TABLE_WRITERS)
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, kind):
    path = tmp_path / f"table.{kind}"
    TABLE_WRITERS[kind](path)
    assert len(read_table(path, ["id", "value"])) == 20
    for name, (limit, words) in (TABLE_LIMITS | PACKED_LIMITS.get(kind, {})).items():
        with monkeypatch.context() as patch:
            patch.setattr(limits, name, limit)
            with pytest.raises(SightbenchError, match=rf"table\.{kind}.* over {words}.*the limit"):
                read_table(path, ["id", "value"])


def test_a_sheet_formatted_to_its_last_column_is_read(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "value"], ["a", 1]):
        book.active.append(row)
    book.active["XFD1"].number_format = "0.0"
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.csv").write_text("id,value" + "," * 16382 + "\na,1\n")
    for name in ("t.xlsx", "t.csv"):
        assert read_table(tmp_path / name, ["id", "value"]).texts("id") == ["a"]


def test_parquet_passes_over_nested_columns(tmp_path):
    pd.DataFrame({"panels": [[b"x"]], "id": ["a"], "value": [2]}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", ["id", "value"]).integers("value").tolist() == [2]


def test_one_far_cell_does_not_exhaust_the_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ALL1000000"] = "id", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(SightbenchError, match=r"t\.xlsx .*Cell limit exceeded"):
        read_table(tmp_path / "t.xlsx", ["id"])


def test_endless_nesting_is_refused():
    with pytest.raises(SightbenchError, match=r"a\.json is nested too deeply"):
        parse_json("[" * 100_000, "a.json")


PLANE = np.arange(20, dtype=np.uint8).reshape(4, 5)
PLANE_FORMATS = {
    "a.npy": (lambda path: np.save(path, PLANE), read_array),
    "a.mat": (lambda path: savemat(path, {"map": PLANE}, do_compression=True), read_array),
    "a.tif": (lambda path: tifffile.imwrite(path, PLANE.astype(float)), read_array),
    "a.png": (Image.fromarray(PLANE).save, read_array),
    "scene.png": (Image.fromarray(PLANE).save, pixels),
    "a.csv": (lambda path: pd.DataFrame(PLANE).to_csv(path, index=False), read_map_values),
}


@pytest.mark.parametrize("name", PLANE_FORMATS)
def test_a_picture_or_map_past_the_area_is_refused(tmp_path, monkeypatch, name):
    write, read = PLANE_FORMATS[name]
    write(tmp_path / name)
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 20)
    assert read(tmp_path / name).tolist() == PLANE.tolist()
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 19)
    with pytest.raises(SightbenchError, match=f"{name} has over 19 pixels, the limit"):
        read(tmp_path / name)


@pytest.mark.parametrize("side", [10_000, 100_000])
def test_the_area_is_taken_from_the_header(tmp_path, side):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (side, side)}
        np.lib.format.write_array_header_1_0(file, header)
    small = io.BytesIO()
    Image.fromarray(PLANE).save(small, "PNG")
    png = small.getvalue()
    chunk = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "a.png").write_bytes(png[:12] + chunk + zlib.crc32(chunk).to_bytes(4) + png[33:])
    for name in ("a.npy", "a.png"):
        with pytest.raises(SightbenchError, match="over 50,000,000 pixels"):
            read_array(tmp_path / name)


class MakesAFolder:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return self.folder.mkdir, ()


def test_nothing_is_unpickled(tmp_path):
    marker = MakesAFolder(tmp_path / "unpickled")
    np.save(tmp_path / "objects.npy", np.array([[marker]]))
    with pytest.raises(SightbenchError, match="pickled Python objects, which are never loaded"):
        read_array(tmp_path / "objects.npy")
    for name in ("a.npy", "a.mat", "a.tif"):
        (tmp_path / name).write_bytes(pickle.dumps(marker))
        with pytest.raises(SightbenchError, match=name):
            read_array(tmp_path / name)
    assert not marker.folder.exists()
