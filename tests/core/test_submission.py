import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from sightbench import SightbenchError, Submission
from sightbench.core.models import ModelInfo
from sightbench.core.submission import DatasetInfo, Manifest, read_submission


def example(value=0.5):
    dataset = DatasetInfo(version="1", digest="d")
    model = ModelInfo(name="名前 <b>", parameters={"size": [1, 2.5]})
    manifest = Manifest(track="cvr", config="c", split="test", model=model, dataset=dataset)
    table = pd.DataFrame({"id": ["a", "b"], "value": np.float32([value, np.nan]), "n": [1, 2]})
    return Submission(manifest, {"rows": table}, {"maps/a.npy": b"123"})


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
    assert (loaded.manifest, loaded.attachments) == (saved.manifest, saved.attachments)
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
