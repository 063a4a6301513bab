import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightbench import SightbenchError
from sightbench.core import files


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(SightbenchError, match="No space left"), files.whole_file(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_a_folder_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(KeyboardInterrupt), files.whole_folder(tmp_path / "out") as draft:
        (draft / "a").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with files.whole_folder(tmp_path / "out") as draft:
        (draft / "a").touch()
    with (
        pytest.raises(SightbenchError, match="already holds"),
        files.whole_folder(tmp_path / "out"),
    ):
        pass
    assert (tmp_path / "out" / "a").exists()


@given(st.text(), st.text())
def test_file_stems_are_safe_and_distinct(first, second):
    stem = files.file_stem(first)
    assert stem.replace("-", "").replace("_", "").isalnum() and stem.isascii() and len(stem) <= 80
    assert (stem.lower() == files.file_stem(second).lower()) == (first == second)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_never_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(SightbenchError, match="a device or a pipe"):
        files.write_text(tmp_path / "pipe", "text")
    assert (tmp_path / "pipe").is_fifo()
