import json
import shutil

import numpy as np

import sightbench as sb

READ_WITHOUT_SIGHTBENCH = """
import json, sys
sys.modules["sightbench"] = None
import datasets, numpy as np
found = []
for folder, config, split, column in json.loads(sys.argv[1]):
    for streaming in (False, True):
        rows = list(datasets.load_dataset(folder, config, split=split, streaming=streaming))
        found.append([[row["id"] for row in rows], float(np.array(rows[-1][column]).sum())])
print(json.dumps(found))
"""


def test_plain_datasets_reads_every_tracks_export(cli, python, tmp_path):
    exports = [
        ("cvr", "task_count", "test_gen", "panels", {"test_gen_size": 5}),
        ("brightness", "murray2020", "test", "image", {}),
        ("search", "arrays", "test", "image", {}),
    ]
    requests, expected = [], []
    for track, config, split, column, options in exports:
        flags = [f"--{name}={value}" for name, value in options.items()]
        done = cli(
            "export", track, "--config", config, "--split", split, "--out", tmp_path / track, *flags
        )
        assert done.returncode == 0, done.stderr
        data = sb.load_dataset(track, config, split, **options)
        requests.append([str(tmp_path / track), config, split, column])
        expected += [[list(data["id"]), float(np.array(data[-1][column]).sum())]] * 2
    assert json.loads(python(READ_WITHOUT_SIGHTBENCH, json.dumps(requests))) == expected


def test_a_new_export_in_an_old_place_is_not_read_from_the_cache(cli, tmp_path):
    import datasets

    for size in (2, 3):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        cli(
            "export",
            "cvr",
            "--config",
            1,
            "--split",
            "test",
            "--test-size",
            size,
            "--out",
            tmp_path / "out",
        )
        data = datasets.load_dataset(
            str(tmp_path / "out"), split="test", cache_dir=tmp_path / "cache"
        )
        assert len(data) == size
