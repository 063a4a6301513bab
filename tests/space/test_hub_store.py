import shutil

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

import sightbench as sb
from sightbench.board import Leaderboard, score_for_store
from sightbench.board.store import Store, UploadRecord
from sightbench.hub.client import server_at
from sightbench.space.pages.routing import Pages
from sightbench.space.server import download_routes
from tests.hub.loopback import Refusal, hub  # noqa: F401

pytestmark = pytest.mark.usefixtures("hub")
ID = "alice/store"


@pytest.fixture
def repo(request):
    return request.getfixturevalue("hub").create("dataset", ID, files={"README.md": b"A store"})


@pytest.fixture
def add(answers, tmp_path):
    def to_store(store, name, submitter=None):
        file = answers(tmp_path / f"{name}.csv", 700)
        scored = score_for_store(sb.load_submission(file, "cvr", "task_size"), {})
        store.add(scored, UploadRecord(submitter=submitter))
        return scored.digest

    return to_store


def restarted(store):
    shutil.rmtree(store.folder, ignore_errors=True)
    return Store.on_hub(ID)


def test_an_entry_is_one_commit_and_outlives_the_machine(repo, add):
    store = Store.on_hub(ID)
    before = len(repo.commits)
    digest = add(store, "net", "bob")
    add(store, "net", "alice")
    assert len(repo.commits) == before + 1
    store = restarted(store)
    assert not (store.folder / "submissions").exists()
    assert [(e.digest, e.submitter) for e in store.contents().entries] == [(digest, "bob")]
    assert store.submission(digest).manifest.model.name == "net"


def test_what_the_hub_refuses_is_not_acknowledged_or_shown(request, repo, add):
    def refuse_commits(asked):
        if "/commit/" in asked.path:
            raise Refusal(403, "read only")

    store = Store.on_hub(ID)
    request.getfixturevalue("hub").before = refuse_commits
    with pytest.raises(sb.SightbenchError, match=r"alice/store cannot be written \(status 403\)"):
        add(store, "net")
    assert not store.contents().entries and "store.json" not in repo.files


def test_a_models_page_needs_no_answer_from_the_hub(request, repo, add):
    def refuse(asked):
        raise Refusal(403, "not now")

    digest = add(Store.on_hub(ID), "net")
    board = Leaderboard(restarted(Store.on_hub(ID)))
    hub_server, address = request.getfixturevalue("hub"), f"download/submission/{digest}.sub"
    hub_server.before = refuse
    assert address in Pages(board).render("models", {"entry": digest})
    client = TestClient(Starlette(routes=download_routes(board)))
    assert client.get(address).status_code == 503
    hub_server.before = lambda asked: None
    assert client.get(address).content == repo.files[f"submissions/{digest}.sub"]


def test_a_rival_who_commits_first_keeps_the_entry(request, repo, add, tmp_path):
    rival = Store(tmp_path / "rival")
    add(rival, "net", "bob")
    theirs = {
        p.relative_to(rival.folder).as_posix(): p.read_bytes() for p in rival.folder.rglob("*.*")
    }

    def overtake(asked):
        if "/commit/" in asked.path and "store.json" not in repo.files:
            repo.commit(theirs)

    store = Store.on_hub(ID)
    request.getfixturevalue("hub").before = overtake
    add(store, "net", "alice")
    assert [entry.submitter for entry in restarted(store).contents().entries] == ["bob"]


def test_maintainers_commands_reach_a_running_store(repo, add, cli, tmp_path, monkeypatch):
    running = Store.on_hub(ID)
    kept, gone = add(running, "kept"), add(running, "gone")
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path / "the maintainer's machine"))
    assert cli("verify", ID, kept[:8]).returncode == cli("withdraw", ID, gone[:8]).returncode == 0
    with pytest.raises(sb.SightbenchError, match="withdrew"):
        add(running, "gone")
    repo.commit({f"results/{kept}.json": b"{"})
    assert cli("rescore", ID).stdout == "Rebuilt 1 of 1 results.\n"
    running.pull()
    states = {entry.name: entry.state for entry in running.contents().entries}
    assert states == {"kept": "verified", "gone": "withdrawn"}
    repo.commit(dict.fromkeys([name for name in repo.files if kept in name]))
    running.pull()
    assert [entry.name for entry in running.contents().entries] == ["gone"]


def test_submit_tells_a_hub_id_from_a_folder(repo, cli, answers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = [
        "submit",
        answers(tmp_path / "a.csv", 700),
        "--track",
        "cvr",
        "--config",
        "task_size",
    ]
    assert cli(*command, "--to", ID).stdout.startswith("Added") and "store.json" in repo.files
    assert "write ./out/store" in cli(*command, "--to", "out/store").stderr
    assert cli(*command, "--to", "./out/store").stdout.startswith("Added")
    assert cli(*command, "--to", "out/store").stdout.startswith("Already there")
    (tmp_path / "alice").mkdir()
    assert cli(*command, "--to", f"hf://datasets/{ID}").stdout.startswith("Already there")


@pytest.mark.parametrize(
    ("url", "is_space"),
    [
        ("https://alice-sightbench.hf.space/", True),
        ("http://alice-sightbench.hf.space", False),
        ("https://alice.hf.space.example.org", False),
        ("https://alice.hf.space@example.org", False),
        ("https://example.org/alice.hf.space", False),
    ],
)
def test_only_a_spaces_own_address_counts_as_one(url, is_space):
    assert server_at(url).is_space == is_space
