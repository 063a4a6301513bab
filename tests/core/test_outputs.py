import io
import zipfile
from pathlib import Path

import matplotlib.image
import pandas as pd
import pytest
from PIL import Image

import sightbench as sb
from sightbench.core.outputs import write_output
from sightbench.views.style import new_figure, save_figure

SAMPLE = Path(__file__).parents[1] / "formats" / "cvr-1.sub"
TABLE = pd.DataFrame({"score": ["accuracy"], "value": [0.5]})


def save(path, **options):
    if path.suffix in (".png", ".svg", ".pdf"):
        save_figure(new_figure(1, 1), path, **options)
    elif path.suffix in (".csv", ".md", ".tex"):
        sb.save_table(TABLE, path, **options)
    else:
        write_output(path, "{}\n", **options)


@pytest.mark.parametrize(
    "suffix", ["png", "svg", "pdf", "csv", "md", "tex", "html", "yaml", "json"]
)
def test_only_an_unchanged_file_of_ours_is_replaced_unasked(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    save(path)
    save(path)
    ours = path.read_bytes()
    for theirs in (b"my usb-c paper", b"my paper " + ours, ours + b"my note", ours[1:]):
        path.write_bytes(theirs)
        with pytest.raises(sb.SightbenchError, match=r"would be lost.*--overwrite"):
            save(path)
        assert path.read_bytes() == theirs
    save(path, overwrite=True)
    assert path.read_bytes() != theirs


def test_a_figure_that_the_user_saved_is_theirs_and_ours_is_a_sound_png(tmp_path):
    new_figure(1, 1).savefig(tmp_path / "theirs.png")
    with pytest.raises(sb.SightbenchError, match="would be lost"):
        save(tmp_path / "theirs.png")
    save(tmp_path / "ours.png")
    Image.open(tmp_path / "ours.png").verify()
    pictures = [matplotlib.image.imread(tmp_path / name) for name in ("ours.png", "theirs.png")]
    assert (pictures[0] == pictures[1]).all()


def test_a_submission_replaces_one_that_was_cut_short_and_no_other_zip(tmp_path):
    submission, path = sb.load_submission(SAMPLE), tmp_path / "a.sub"
    path.write_bytes(submission.to_bytes()[:400])
    submission.save(path)
    assert path.read_bytes() == submission.to_bytes()
    with zipfile.ZipFile(theirs := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", '{"name": "my browser extension"}')
    path.write_bytes(theirs.getvalue())
    with pytest.raises(sb.SightbenchError, match="would be lost"):
        submission.save(path)
