import csv
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

import sightbench as sb
from sightbench.loaders.downloads import RemoteFile, fetch
from sightbench.loaders.search import datasets

CONTENT = bytes(range(256)) * 400


def remote(name, content):
    return RemoteFile(
        name, f"lab/data/0abc/{name}", len(content), hashlib.sha256(content).hexdigest()
    )


FILE = remote("set/a b.bin", CONTENT)


class Mirror(BaseHTTPRequestHandler):
    """Serves `server.content`, after one request for each entry of `server.faults`."""

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        fault = server.faults.pop(0) if server.faults else None
        body = server.content.get(unquote(self.path[1:]))
        if isinstance(fault, tuple):
            self.send_response(429)
            self.send_header("Retry-After", str(fault[0]))
            self.end_headers()
            return
        if isinstance(fault, int) or body is None:
            self.send_error(fault or 404)
            return
        body = {"wrong": body[::-1], "short": b"<html>", "long": body * 2}.get(fault, body)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:10_000] if fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.content, server.faults, server.requests = {FILE.address: CONTENT}, [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SIGHTBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path / "home"))
        server.waits = []
        clock = SimpleNamespace(sleep=server.waits.append)
        monkeypatch.setattr("huggingface_hub.utils._http.time", clock)
        yield server
        server.shutdown()


@pytest.mark.parametrize("faults", [[], [503, 429], ["cut"] * 4])
def test_a_file_arrives_whole_through_faults_and_only_once(mirror, tmp_path, faults):
    mirror.faults += faults
    fetch([FILE], tmp_path, "the set")
    fetch([FILE], tmp_path, "the set")
    assert (tmp_path / FILE.name).read_bytes() == CONTENT
    assert len(mirror.requests) == len(faults) + 1


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        *(([fault], "pinned SHA-256") for fault in ("wrong", "short", "long")),
        ([404], "404"),
        ([500] * 9, "500"),
    ],
)
def test_a_failure_leaves_no_bad_bytes(mirror, tmp_path, faults, message):
    mirror.faults += faults
    with pytest.raises(sb.SightbenchError, match=message):
        fetch([FILE], tmp_path, "the set")
    assert not (tmp_path / FILE.name).exists()
    assert not any(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())


def test_it_waits_as_long_as_the_host_asks(mirror, tmp_path):
    mirror.faults += [(600,)] * 3
    fetch([FILE], tmp_path, "the set")
    assert mirror.waits == pytest.approx([600] * 3, abs=1)


def test_a_later_call_fetches_only_what_is_absent_or_damaged(mirror, tmp_path):
    other = remote("other.bin", b"other")
    fetch([FILE], tmp_path, "the set")
    mirror.content = {other.address: b"other"}
    fetch([FILE, other], tmp_path, "the set")
    mirror.content = {FILE.address: CONTENT}
    (tmp_path / FILE.name).write_bytes(CONTENT[::-1])
    fetch([FILE], tmp_path, "the set")
    assert (tmp_path / FILE.name).read_bytes() == CONTENT


def test_a_named_dataset_downloads_on_first_use(mirror, search_folder, monkeypatch, cli, tmp_path):
    paths = [path for path in search_folder.rglob("*") if path.is_file()]
    pinned = [remote(f"People/{p.relative_to(search_folder)}", p.read_bytes()) for p in paths]
    mirror.content = {file.address: p.read_bytes() for file, p in zip(pinned, paths, strict=True)}
    monkeypatch.setattr(datasets, "pinned_files", lambda: pinned)
    (tmp_path / "mine.csv").write_text("image,x,y\nroom0.png,10,48\nroom0.png,110,14\n")
    assert sb.score(tmp_path / "mine.csv", "search", "people").scores["AUCperf"].value > 0.9
    assert not list(datasets.download_folder().rglob("*.png"))
    assert cli("download", "people").stdout.strip() == str(datasets.download_folder() / "People")
    assert sb.load_dataset("search", "people", "test")[0]["image"].size == (128, 96)
    assert len(mirror.requests) == len(pinned)


def test_the_real_pins_accept_the_real_files(mirror, reference):
    with (reference / "search/downloads.csv").open() as listing:
        rows = list(csv.DictReader(listing))
    with (reference / "search/category-targets.csv").open() as listing:
        rows += [
            r | {"same_bytes_in_data": "0", "file": r["path"].removeprefix("Datasets/")}
            for r in csv.DictReader(listing)
        ]
    assert set(datasets.pinned_files()) == {
        RemoteFile(
            r["file"], f"{r['repository']}/{r['commit']}/{r['path']}", int(r["bytes"]), r["sha256"]
        )
        for r in rows
    }
    same = {row["file"] for row in rows if row["same_bytes_in_data"] == "1"}
    wanted = [file for file in datasets.pinned_files() if file.name in same][::10]
    mirror.content = {f.address: (reference / "search/data" / f.name).read_bytes() for f in wanted}
    fetch(wanted, datasets.download_folder(), "some")
    assert all(file.matches(datasets.download_folder() / file.name) for file in wanted)


def test_what_cannot_be_downloaded_says_where_to_get_it(cli):
    assert "sites.google.com/view/mcs-dataset" in cli("download", "mcs").stderr
    assert "Did you mean 'interiors'" in cli("download", "interior").stderr
    assert "SIGHTBENCH_MIRROR=off forbids" in cli("download", "interiors").stderr
