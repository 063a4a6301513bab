"""The Space's entry point, with a Hub and an OAuth provider on the loopback interface."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError

from tests.hub.loopback import running_hub
from tests.space.serving import connected, send, serving


class SignsInCarol(BaseHTTPRequestHandler):
    def do_GET(self):
        here = f"http://127.0.0.1:{self.server.server_port}"
        self.answer({"issuer": here, "authorization_endpoint": here, "token_endpoint": here})

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        person = dict.fromkeys(("name", "preferred_username", "profile", "picture"), "carol")
        self.answer(
            {"access_token": "hf_carol", "scope": "", "expires_in": 900, "userinfo": person}
        )

    def answer(self, fields):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """It starts before its dataset exists, as a Space does before it is given its secret."""
    folder = tmp_path_factory.mktemp("space")
    with running_hub(folder) as hub, HTTPServer(("127.0.0.1", 0), SignsInCarol) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        settings = hub.environment("alice") | {
            **{"SYSTEM": "spaces", "SPACE_ID": "alice/board", "GRADIO_SERVER_NAME": "127.0.0.1"},
            **{"OAUTH_CLIENT_ID": "id", "OAUTH_CLIENT_SECRET": "secret", "OAUTH_SCOPES": "profile"},
            "OPENID_PROVIDER_URL": f"http://127.0.0.1:{provider.server_port}",
            "SIGHTBENCH_STORE": "alice/store",
            "SIGHTBENCH_DATA": "",
            "SIGHTBENCH_HOME": str(folder / "home"),
        }
        code = "from sightbench.space.server import serve_space; serve_space()"
        with serving("-c", code, cwd=folder, **settings) as process:
            process.hub, process.folder = hub, folder
            process.store = hub.create("dataset", "alice/store", private=True)
            card = {"README.md": b"---\ntags: [sightbench]\n---\n"}
            hub.create("space", "alice/board", card, host=process.url)
            yield process
        provider.shutdown()


def submitters(space):
    receipts = (text for name, text in space.store.files.items() if name.startswith("receipts/"))
    return {json.loads(text).get("submitter") for text in receipts}


@pytest.mark.parametrize("token", [None, " ", "hf_nobody"])
def test_nothing_is_taken_without_a_login(space, answers, tmp_path, token):
    before = space.store.head
    with (
        connected(space.url, oauth_token=token) as client,
        pytest.raises(AppError, match=r"[Ll]og ?in"),
    ):
        send(client, answers(tmp_path / "a.csv", 500))
    assert space.store.head == before


def test_the_command_logs_in_to_the_chosen_space_alone(space, cli, answers, tmp_path, monkeypatch):
    token = space.hub.tokens["bob"]
    space.hub.grants["bob"] = {"role": "fineGrained", "fineGrained": {"scoped": []}}
    monkeypatch.setenv("HF_TOKEN", token)
    command = [
        "submit",
        answers(tmp_path / "b.csv", 600),
        "--track",
        "cvr",
        "--config",
        "task_size",
    ]
    assert "needs a Hugging Face login" in cli(*command, "--to", space.url).stderr
    said = cli(*command, "--to", "alice/board").stdout
    assert said.startswith("Added: rank") and "secret" not in said
    assert cli("edit", "alice/board", said.split("=")[-1].strip(), "--authors", "B").returncode == 0
    assert "bob" in submitters(space)
    on_disk = [path.read_bytes() for path in space.folder.rglob("*") if path.is_file()]
    assert not any(token.encode() in text for text in [*on_disk, *space.store.files.values()])


def test_the_page_takes_an_entry_from_whoever_signed_in(space, answers, tmp_path):
    asked = httpx.get(f"{space.url}login/huggingface")
    state = parse_qs(urlsplit(asked.headers["location"]).query)["state"][0]
    cookie = {"cookie": f"session={asked.cookies['session']}"}
    back = httpx.get(f"{space.url}login/callback?code=1&state={state}", headers=cookie)
    signed_in = {"cookie": f"session={back.cookies['session']}"}

    def press(action, headers):
        fields = {"action": action, "name": "net", "track": "cvr", "config": "task_size"}
        request, url = {"data": [handle_file(path), fields]}, f"{space.url}gradio_api/call/form"
        event = httpx.post(url, json=request, headers=headers).json()["event_id"]
        return httpx.get(f"{url}/{event}", timeout=120).text

    content = answers(tmp_path / "c.csv", 700).read_bytes()
    (path,) = httpx.post(
        f"{space.url}gradio_api/upload", files={"files": ("c.csv", content)}
    ).json()
    assert "Preview" in press("check", signed_in)
    for headers in ({}, signed_in | {"sec-fetch-site": "cross-site"}):
        assert "needs a Hugging Face login" in press("confirm", headers)
    assert "carol" not in submitters(space)
    added = press("confirm", signed_in)
    assert "Added" in added and "Keep this secret" not in added and "carol" in submitters(space)
