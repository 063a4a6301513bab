import io
import json

import matio
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from sightbench import SightbenchError
from sightbench.readers.tables import read_table

SAME_TABLE = {
    "plain": b"id,value\na,1.5\nb,2\n",
    "semicolons": b"id;value\r\na;1,5\r\nb;2,0\r\n",
    "tabs": b"value\tid\n1.5\ta\n2\tb",
    "old mac": b"id,value\ra,1.5\rb,2\r",
    "bom": b"\xef\xbb\xbfID , Value \n a , 1.5\n\n,\nb,2.0\n",
    "utf-16": "id\tvalue\na\t1,5\nb\t2\n".encode("utf-16"),
    "utf-16 without a mark": "id,value\na,1.5\nb,2\n".encode("utf-16-be"),
    "title": b"My results, 2026\n\nid,note,value\na,caf\xe9,1.5\nb,,2\n",
    "separator line": b"sep=;\nid;value\na;1,5\nb;2\n",
    "quoted comma": b'"id","value"\n"a","1,5"\n"b","2"\n',
    "joined files": b"id,value\na,1.5\nid,value\nb,2\n",
    "pandas index": b",id,value\n0,a,15e-1\n1,b,+2\n",
    "json lines": b'{"id": "a", "value": 1.5}\n\n{"Value": "2", "id": "b"}\n',
    "json lines, remark": b'// run 3\n{"id": "a", "value": 1.5}\n{"id": "b", "value": 2}',
    "json lines, fence": b'```json\n{"id": "a", "value": 1.5}\n{"id": "b", "value": 2}\n```',
    "fence": b"```csv\nid,value\na,1.5\nb,2\n```\n",
    "aligned": b"id   value\na    1.5\nb    2\n",
    "from R": b'"id" "value"\n"a" 1,5\n"b" 2\n',
    "prose title": b"My results for the new model\nMade 2026; by Ann\n\nid|value\na|1.5\nb|2\n",
    "json list, fence": b'```json\n[{"id": "a", "value": 1.5}, {"id": "b", "value": 2}]\n```',
    "heading of two lines": b'id,value,"my\nnote"\na,1.5,x\nb,2,y\n',
    "a long list in a cell": b'id,value,mouse.x\na,1.5,"[' + b"0, " * 2000 + b']"\nb,2,\n',
    "json list": b'[{"id": "a", "value": 1.5}, {"id": "b", "value": 2}]',
}


def read(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content)
    return read_table(path, ["id", "value"])


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    table = read(tmp_path, SAME_TABLE[form])
    assert table.texts("id") == ["a", "b"]
    assert table.numbers("value").tolist() == [1.5, 2]


def test_workbooks_and_parquet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on another sheet"])
    sheet = book.create_sheet("data")
    for row in (["A title"], [], ["Value", "ID"], [1.5, "a"], [None, None], ["2", 7.0]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    pd.DataFrame({"id": ["a", "7"], "value": [1.5, 2]}).to_parquet(tmp_path / "t.parquet")
    for name, place in (("t.xlsx", "sheet 'data', row 6"), ("t.parquet", "row 2")):
        table = read_table(tmp_path / name, ["id", "value"])
        assert (table.texts("id"), table.numbers("value").tolist()) == (["a", "7"], [1.5, 2])
        assert table.place(1).endswith(place)


@given(
    values=st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=6),
    names=st.text(st.sampled_from('ab,;"\t é漢=#'), max_size=6),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_whatever_pandas_writes_reads_back(
    tmp_path_factory, values, names, dialect, encoding, line_end
):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    frame = pd.DataFrame({"value": values, "id": f"x{names}x"})
    frame.to_csv(
        path, sep=dialect[0], decimal=dialect[1], encoding=encoding, lineterminator=line_end
    )
    table = read_table(path, ["id", "value"])
    assert table.numbers("value").tolist() == values
    assert table.texts("id") == frame["id"].tolist()


@given(
    names=st.lists(st.sampled_from(["Zoë", "Größe €", "“q”", "ÅÄÖ", "ann"]), min_size=1),
    beyond=st.sampled_from(["Zoe\u0308", "漢é=#", "a−1", "Иван"]),
    encoding=st.sampled_from(["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
)
def test_names_survive_each_encoding(tmp_path_factory, names, beyond, encoding):
    names = names + [beyond] * (encoding != "cp1252")
    text = "id,value\n" + "".join(f"{name},1\n" for name in names)
    assert read(tmp_path_factory.getbasetemp(), text.encode(encoding)).texts("id") == names


def test_every_sheet_of_rows_is_read(tmp_path):
    book = openpyxl.Workbook()
    for name, rows in {"a": [["id", "value"], ["a", 1]], "b": [["Value", "ID"], [2, "b"]]}.items():
        [*map(book.create_sheet(name).append, rows)]
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["id", "value"])
    assert (table.texts("id"), table.integers("value").tolist()) == (["a", "b"], [1, 2])
    assert table.place(1).endswith("sheet 'b', row 2")
    book.create_sheet("more").append(["c", 3])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(SightbenchError, match="sheet 'more' looks like more rows"):
        read_table(tmp_path / "t.xlsx", ["id", "value"])


COLUMNS = {"id": np.array(["a", "bb"], object), "value": [1.5, 2]}
MATLAB_FORMS = {
    "vectors": COLUMNS | {"id": ["a", "bb"], "note": "mine", "weights": np.eye(3)},
    "struct": {"results": COLUMNS},
    "struct array": {"s": np.array([("a", 1.5), ("bb", 2)], [("id", "O"), ("value", "O")])},
    "cells": {"c": np.array([["id", "value"], ["a", 1.5], ["bb", 2]], object)},
}


@pytest.mark.parametrize("form", [*MATLAB_FORMS, "table"])
def test_a_table_in_a_matlab_file(tmp_path, form):
    if form == "table":
        frame = pd.DataFrame({"id": ["a", "bb"], "value": [1.5, 2]})
        matio.save_to_mat(str(tmp_path / "t.mat"), {"T": frame}, version="v7")
    else:
        savemat(tmp_path / "t.mat", MATLAB_FORMS[form], do_compression=True)
    table = read_table(tmp_path / "t.mat", ["id", "value"])
    assert (table.texts("id"), table.numbers("value").tolist()) == (["a", "bb"], [1.5, 2])


def test_a_dataframe_is_read_with_its_named_index():
    frame = pd.DataFrame({"ID": ["a", None], "value": np.float32([1.5, 2])}).set_index("ID")
    table = read_table(frame, ["id", "value"])
    assert table.numbers("value").tolist() == [1.5, 2]
    with pytest.raises(SightbenchError, match="The DataFrame, row 1: id is empty"):
        table.texts("id")


def test_grouped_thousands(tmp_path):
    assert read(tmp_path, b'id,value\na,20\nb,"1,000"\n').integers("value").tolist() == [20, 1000]
    assert read(tmp_path, b"id;value\na;20\nb;1.000\n").integers("value").tolist() == [20, 1000]
    proven = read(tmp_path, b"id;value\na;0.5\nb;1.234\n")
    assert proven.numbers("value").tolist() == [0.5, 1.234]


def test_blanks_only_where_allowed(tmp_path):
    table = read(tmp_path, b"id,value\na,NA\nb,\nc,3\n")
    np.testing.assert_equal(table.numbers("value", allow_blank=True), [np.nan, np.nan, 3])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"id,value\n", "no rows"),
        (b"id,score\na,1\n", "its columns are id, score"),
        (b"id,value,Value\na,1,2\n", "both 'value' and 'Value' could be the column value"),
        (b"id,value\na,1\nb,nan\n", "line 3: value is 'nan'"),
        (b"id,value\na,1e999\n", "line 2: value is '1e999'"),
        (b"id,value\n\na,\n", "line 3: value is empty"),
        (b'id,value,note\na,1,"two\nlines"\nb,x,\n', "line 4: value is 'x'"),
        (b'id,value\n"a,1\nb,2\n', "open quotation mark"),
        (b"id,value\na,1,5\n", "line 2 has 3 cells"),
        (b"id;value\na;1.234\n", "decimal mark or group thousands"),
        (b'{"id": "a", "value": NaN}', "line 1: value is empty"),
        (b'{"id": "a", "value": true}', "line 1: value is 'True'"),
        (b'{"id": "a", "value": 1}\n{"id": "b", "val', "line 2, column 13"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x81", "not a text file"),
        (b"PK\x03\x04 cut off", "corrupt workbook"),
        (json.dumps([{"id": "a", "value": 1}, 3]).encode(), "entry 2 is no object"),
    ],
)
def test_bad_input_is_named(tmp_path, content, message):
    with pytest.raises(SightbenchError, match=r"table\.csv") as raised:
        read(tmp_path, content).numbers("value")
    assert message in str(raised.value)


def test_a_fraction_is_no_whole_number(tmp_path):
    with pytest.raises(SightbenchError, match=r"line 3: value is '1\.7'"):
        read(tmp_path, b"id,value\na,2.0\nb,1.7\n").integers("value")


def test_three_zeros_are_decimals_only_where_the_column_agrees(tmp_path):
    for column in (b"1.000\nb,2.000", b"1.000\nb,2.0"):
        assert read(tmp_path, b"id,value\na," + column).integers("value").tolist() == [1, 2]
    with pytest.raises(SightbenchError, match=r"line 3: value is '1\.000'.*group thousands"):
        read(tmp_path, b"id,value\na,20\nb,1.000\n").integers("value")


def test_a_key_in_two_spellings_is_refused(tmp_path):
    with pytest.raises(SightbenchError, match="entry 1 has one key in two spellings"):
        read(tmp_path, b'{"id": "a", "value": 1, "Value": 2}')


@pytest.fixture(scope="module")
def whole_files():
    frame = pd.DataFrame({"id": ["a", "b"], "value": [1.5, 2]})
    workbook = io.BytesIO()
    frame.to_excel(workbook)
    return [workbook.getvalue(), frame.to_parquet(), *SAME_TABLE.values()]


@settings(max_examples=300)
@given(which=st.integers(0, 1) | st.integers(2, len(SAME_TABLE) + 1), data=st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, whole_files, which, data):
    whole = whole_files[which]
    at = data.draw(st.integers(0, len(whole)))
    content = (
        whole[:at] + data.draw(st.binary(max_size=3)) + whole[at + data.draw(st.integers(0, 3)) :]
    )
    try:
        values = read(tmp_path_factory.getbasetemp(), content).numbers("value")
    except SightbenchError as error:
        assert "table.csv" in str(error)
    else:
        assert np.isfinite(values).all()
