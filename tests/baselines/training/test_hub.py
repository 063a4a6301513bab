"""Checkpoints by Hub id, from a Hub on the loopback interface."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.constants
import pytest

import sightbench as sb

COMMIT = "a" * 40


@pytest.fixture
def hub(root, tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            repository, _, rest = self.path.partition("/resolve/")
            revision, _, name = rest.partition("/")
            path = root / "tests" / "formats" / "checkpoint-1" / name
            found = repository == "/lab/tiny" and revision in ("main", "v1", COMMIT)
            content = path.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            if not found:
                missing = "EntryNotFound" if repository == "/lab/other" else "RepoNotFound"
                self.send_header("X-Error-Code", missing)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        server.shutdown()


def test_a_checkpoint_loads_by_its_hub_id_and_then_offline(hub, root, tiny, monkeypatch):
    local = sb.load_model(root / "tests" / "formats" / "checkpoint-1", architecture=tiny)
    for name in ("lab/tiny", "lab/tiny@v1"):
        assert sb.load_model(name, architecture=tiny).revision == local.revision
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert sb.load_model("lab/tiny", architecture=tiny).revision == local.revision
    with pytest.raises(sb.SightbenchError, match="cannot be fetched"):
        sb.load_model("lab/uncached")


@pytest.mark.parametrize("name", ["lab/other", "lab/absent"])
def test_another_model_or_none_is_no_checkpoint(hub, name):
    with pytest.raises(sb.SightbenchError, match="is no sightbench checkpoint"):
        sb.load_model(name)
