"""Which tokens reach a Space."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sightbench.hub import client


def fine_grained(everywhere=(), scoped=(), kind="user", name="alice"):
    scopes = [{"entity": {"type": kind, "name": name}, "permissions": list(scoped)}]
    return {"role": "fineGrained", "fineGrained": {"global": list(everywhere), "scoped": scopes}}


class Listener(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.heard.append(str(self.headers))
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def heard(hub, cli, root, monkeypatch):
    """Submit as alice to a private Space. Gives the error, and the headers that the Space saw."""
    monkeypatch.setattr(client, "_ACCOUNTS", client.Accounts())

    def submit(space, grant, tags="sightbench"):
        hub.grants["alice"] = grant
        card = {"README.md": f"---\ntags: [{tags}]\n---\n".encode()}
        hub.create(
            "space", space, card, private=True, host=f"http://127.0.0.1:{listener.server_port}"
        )
        done = cli("submit", root / "tests" / "formats" / "brightness-1.sub", "--to", space)
        return done.stderr, "".join(listener.heard)

    with HTTPServer(("127.0.0.1", 0), Listener) as listener:
        listener.heard = []
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield submit
        listener.shutdown()


@pytest.mark.parametrize(
    "grant",
    [
        {"role": "write"},
        {"role": "admin"},
        {"role": "read"},
        fine_grained(scoped=["repo.content.read"]),
        fine_grained(scoped=["repo.content.read"], kind="space", name="alice/private"),
        fine_grained(scoped=["repo.content.read"], kind="model", name="lab/board"),
        fine_grained(scoped=["repo.write"], kind="space", name="lab/board"),
        {},  # A login through the browser has no role.
        {"role": "fineGrained"},
        fine_grained(everywhere=["discussion.write"]),
        fine_grained(scoped=["repo.content.read", "repo.write"]),
    ],
)
def test_a_token_that_opens_anything_else_never_reaches_anothers_space(heard, grant):
    error, headers = heard("lab/board", grant)
    assert "could keep it" in error and "Nothing was sent" in error and not headers


@pytest.mark.parametrize(
    ("space", "grant"),
    [
        ("lab/board", fine_grained()),
        ("lab/board", fine_grained(scoped=["repo.content.read"], kind="space", name="lab/board")),
        ("alice/board", {"role": "write"}),
    ],
)
def test_a_token_that_opens_nothing_else_goes_to_any_space_and_any_token_to_ones_own(
    heard, hub, space, grant
):
    assert hub.tokens["alice"] in heard(space, grant)[1]


def test_a_mistyped_folder_is_not_taken_for_a_space_of_that_name(heard):
    error, headers = heard("lab/results", fine_grained(), tags="chatbot")
    assert "./lab/results" in error and not headers


def test_a_hosts_name_does_not_make_a_space_ones_own(hub, monkeypatch):
    monkeypatch.setattr(client, "_ACCOUNTS", client.Accounts())
    monkeypatch.setattr(client, "Client", lambda *_, **__: pytest.fail("It connected."))
    with pytest.raises(client.SightbenchError, match="name it as OWNER/NAME"):
        client.server_at("https://alice-board.hf.space").call("/submit")


def test_the_hub_is_asked_about_a_token_once_in_five_minutes(hub, monkeypatch):
    known, now = client.Accounts(), client.time.monotonic()
    names = [known.of(hub.tokens[user]).name for user in ("alice", "bob", "alice")]
    assert (names, len(hub.requests)) == (["alice", "bob", "alice"], 2)
    monkeypatch.setattr(client.time, "monotonic", lambda: now + 400)
    assert known.of(hub.tokens["alice"]).name == "alice" and len(hub.requests) == 3
    assert hub.tokens["alice"] not in repr(vars(known))
