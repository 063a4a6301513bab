"""A model is exported to, run where sightbench cannot be imported, and scored."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import sightbench as sb

WITHOUT_SIGHTBENCH = """
import runpy, sys
sys.modules["sightbench"] = None
main = runpy.run_path(sys.argv[1])["main"]
for track, config in zip(sys.argv[2::2], sys.argv[3::2]):
    main(track, track, config, f"{track}.csv")
try:
    import sightbench
except ImportError:
    print("not importable;", *(name for name in sys.modules if name.startswith("sightbench")))
"""


class SameModel:
    def choose(self, panels, task):
        ink = (panels < 255).any(axis=-1).sum(axis=(2, 3))
        return np.abs(ink - ink.mean(axis=1, keepdims=True))

    def predict(self, image, ppd):
        return image - gaussian_filter(image, 0.5 * ppd)


def test_plain_files_score_as_the_runner_does(
    cli, python, root, search_folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    cvr = {"track": "cvr", "config": "task_size", "test_size": 20}
    brightness = {"track": "brightness", "config": "domijan2015"}
    for words in (
        ["cvr", "--config", "task_size", "--split", "test", "--test-size", 20],
        ["brightness", "--config", "domijan2015"],
        ["search", "--data-dir", search_folder],
    ):
        done = cli("export", *words, "--out", words[0])
        assert done.returncode == 0, done.stderr
    example = root / "examples" / "without_sightbench.py"
    configs = ["cvr", "task_size", "brightness", "domijan2015", "search", "rooms"]
    printed = python(WITHOUT_SIGHTBENCH, example, *configs)
    assert printed.splitlines()[-1] == "not importable; sightbench"
    for asked, score, extra in (
        (cvr, "accuracy", {"skip_test_gen": True}),
        (brightness, "agreement", {}),
    ):
        plain = sb.score(f"{asked['track']}.csv", **asked)
        own = sb.score(sb.run(SameModel(), **asked, **extra))
        assert plain.coverage.missing == 0
        assert plain.scores[score].value == pytest.approx(own.scores[score].value)
    # Each target is the scene's one white square, so the first saccade of seven finds it.
    found = sb.score("search.csv", data_dir=search_folder).scores["AUCperf"]
    assert (found.value, found.n) == (pytest.approx(6.5 / 7), 4)
