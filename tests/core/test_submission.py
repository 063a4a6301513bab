import io
import json
import pickle
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sightbench import SightbenchError, Submission
from sightbench.core import limits
from sightbench.core.models import ModelInfo
from sightbench.core.submission import DatasetInfo, Manifest, read_submission


def example(value=0.5):
    dataset = DatasetInfo(version="1", digest="d")
    model = ModelInfo(name="名前 <b>", parameters={"size": [1, 2.5]})
    manifest = Manifest(track="cvr", config="c", split="test", model=model, dataset=dataset)
    table = pd.DataFrame({"id": ["a", "b"], "value": np.float32([value, np.nan]), "n": [1, 2]})
    return Submission(manifest, {"rows": table})


def with_manifest(submission, **changes):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(submission.to_bytes())) as old,
        zipfile.ZipFile(packed, "w") as new,
    ):
        for name in old.namelist():
            content = old.read(name)
            if name == "manifest.json":
                content = json.dumps(json.loads(content) | changes)
            new.writestr(name, content)
    return packed.getvalue()


def test_a_submission_comes_back_whole_with_its_digest(tmp_path):
    saved = example()
    saved.save(tmp_path / "a.sub")
    loaded = read_submission(tmp_path / "a.sub")
    assert loaded.manifest == saved.manifest
    pd.testing.assert_frame_equal(loaded.tables["rows"], saved.tables["rows"])
    assert loaded.digest == saved.digest != example(0.25).digest
    assert loaded.to_bytes() == saved.to_bytes()


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    whole = example().to_bytes()
    path = tmp_path / "a.sub"
    refused = 0
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert read_submission(path).manifest == example().manifest
        except SightbenchError as error:
            refused += "a.sub" in str(error)
    assert refused > len(whole) / 14


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "Upgrade sightbench"),
        ({"format_version": None}, "no format_version"),
        ({"scores": {"SES": 1}}, "Unknown manifest field 'scores'"),
        ({"model": {"name": ""}}, "'model.name'"),
        ({"model": {"name": "a", "role": "human"}}, "'model.role'"),
        ({"verified": True}, "Unknown manifest field 'verified'"),
        ({"model": {"name": "a", "notes": ["\ud800"]}}, r"a\.sub"),
        ({"protocol": {"a": float("nan")}}, r"a\.sub"),
        ({"protocol": {"a": json.loads("[" * 40 + "]" * 40)}}, "32"),
    ],
)
def test_a_wrong_manifest_is_named(tmp_path, changes, message):
    (tmp_path / "a.sub").write_bytes(with_manifest(example(), **changes))
    with pytest.raises(SightbenchError, match=message):
        read_submission(tmp_path / "a.sub")


@pytest.mark.parametrize("columns", [{"absent": "text"}, {"n": "text"}, {"value": "integer"}])
def test_columns_are_checked(columns):
    with pytest.raises(SightbenchError, match=next(iter(columns))):
        example().table("rows", columns)


def with_table(path, table, **options):
    packed = io.BytesIO()
    pq.write_table(table, packed, **options)
    path.write_bytes(example().to_bytes())
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("predictions/more.parquet", packed.getvalue())
    return path


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(np.zeros(times, np.int8), [text])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda: pa.nulls(limits.ROWS, pa.int8()), "over 5,000,000 rows"),
        (lambda: repeated("x" * 100_000, 1_000_000), "unpacks to over 1,024 MiB"),
        (lambda: pa.array(["x" * 100_001]), "over 100,000 characters"),
        (lambda: pa.array([pickle.dumps(print)]), "unknown kind"),
        (lambda: pa.array([[[1]]]), "unknown kind"),
        (lambda: pa.array([["x"]]), "unknown kind"),
    ],
)
def test_a_small_file_cannot_unpack_to_a_huge_or_strange_table(tmp_path, column, message):
    path = with_table(tmp_path / "a.sub", pa.table({"a": column()}), store_schema=False)
    assert path.stat().st_size < 20_000
    with pytest.raises(SightbenchError, match=message):
        read_submission(path)


def test_text_that_grows_from_shared_prefixes_is_refused(tmp_path):
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    with pytest.raises(SightbenchError, match="is corrupt"):
        read_submission(with_table(tmp_path / "a.sub", pa.table({"a": ["x", "xx"]}), **options))


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("FILE_BYTES", 500, "over 500 bytes"),
        ("UNPACKED_BYTES", 500, "unpacks to over 500 bytes"),
        ("MANIFEST_BYTES", 100, "manifest of .* over 100 bytes"),
        ("ARCHIVE_MEMBERS", 1, "over 1 parts"),
        ("COLUMNS", 2, "over 2 columns"),
        ("CELLS", 50, "over 50 cells"),
    ],
)
def test_each_limit_holds(tmp_path, monkeypatch, limit, value, message):
    path = with_table(tmp_path / "a.sub", pa.table({"one long list": [list(range(50))]}))
    read_submission(path)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(SightbenchError, match=message):
        read_submission(path)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_member_that_understates_its_size_is_not_unpacked(tmp_path, method):
    example().save(tmp_path / "a.sub")
    with zipfile.ZipFile(tmp_path / "a.sub", "a", method) as archive:
        archive.writestr("predictions/big.parquet", bytes(20_000_000))
        archive.getinfo("predictions/big.parquet").file_size = 10
    tracemalloc.start()
    try:
        with pytest.raises(SightbenchError, match="is corrupt"):
            read_submission(tmp_path / "a.sub")
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_repeated_ids_take_little_room():
    ids = [f"cvr-1-0-task_size-test-{number:05}" for number in range(20_000)]
    table = pd.DataFrame({"id": ids * 6, "kind": pd.Categorical(["a", "b"] * 60_000)})
    assert len(Submission(example().manifest, {"rows": table}).to_bytes()) < len(table) / 4
