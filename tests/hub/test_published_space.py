"""The Space, started from the published files alone."""

import os
import subprocess
import sys
import sysconfig
import zipfile
from urllib.request import urlopen

import pytest

from sightbench.board import Leaderboard
from sightbench.cli import main
from sightbench.hub.wheel import WHEEL_NAME, package_files, package_folders
from sightbench.report.boards import BoardTable
from sightbench.space.pages.links import LINKS
from tests.hub.elsewhere import without
from tests.hub.loopback import running_hub

# Python starts with -S, so the libraries are found but not the editable install of this clone.
AS_THE_SPACE = f"""{without()}
import runpy
sys.path += sys.argv[1:]
import sightbench.cli
assert sightbench.cli.__file__.startswith(sys.argv[1]), sightbench.cli.__file__
try:
    sightbench.cli.main(["publish", "space", "--namespace", "lab"])
except SystemExit as ended:
    assert not ended.code
runpy.run_path("app.py", run_name="__main__")
"""


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """The Hub, the Space's folder, and the running Space's address."""
    work = tmp_path_factory.mktemp("space")
    with running_hub(work / "hub") as hub:
        with pytest.raises(SystemExit):
            main(["publish", "space"])
        space = hub.repos["space", "alice/sightbench"]
        folder = space.check_out(work / "files")
        wheel, *_ = (folder / "requirements.txt").read_text().splitlines()
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
        pip += ["--no-cache-dir", "--disable-pip-version-check", "--target", work / "site", wheel]
        subprocess.run(pip, check=True, capture_output=True)
        with subprocess.Popen(
            [
                sys.executable,
                "-S",
                "-c",
                AS_THE_SPACE,
                work / "site",
                sysconfig.get_path("purelib"),
            ],
            cwd=folder,
            env=os.environ
            | space.variables
            | {"SIGHTBENCH_HOME": str(work / "home"), "PYTHONPATH": ""},
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                lines = (line for line in server.stdout if line.startswith("The leaderboard is at"))
                yield hub, folder, next(lines).split()[4]
            finally:
                server.terminate()


def test_the_space_shows_every_board_and_reads_its_store(started):
    hub, _, address = started
    for board in Leaderboard().boards():
        with urlopen(address + LINKS.table(board, ".csv")) as answer:
            assert answer.read().decode().endswith(BoardTable(board).file(".csv"))
    assert "/api/datasets/alice/sightbench-store" in {each.path for each in hub.requests}


def test_an_installed_package_publishes_the_same_wheel_as_a_clone(started):
    hub, folder, _ = started
    again = hub.repos["space", "lab/sightbench"].check_out(folder.parent / "again")
    first, second = (zipfile.ZipFile(each / WHEEL_NAME) for each in (folder, again))
    assert {m.filename: m.CRC for m in first.filelist} == {
        m.filename: m.CRC for m in second.filelist
    }


def test_the_wheel_has_every_file_of_the_package():
    wanted = {
        f"{prefix}/{path.relative_to(folder).as_posix()}"
        for prefix, folder in package_folders().items()
        for path in folder.rglob("*.*")
        if path.is_file() and not {"__pycache__", "rows"} & set(path.relative_to(folder).parts)
    }
    assert wanted - package_files().keys() == set(), "name new data files in hub/wheel.py"


def test_data_kept_inside_a_clone_stays_out_of_the_wheel(search_folder, monkeypatch):
    (search_folder / "module.py").write_text("")
    folders = {"sightbench/loaders": search_folder.parent}
    monkeypatch.setattr("sightbench.hub.wheel.package_folders", lambda: folders)
    assert list(package_files()) == ["sightbench/loaders/Rooms/module.py"]
