import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import quote, urlsplit

import httpx
import psutil
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

import sightbench as sb
from sightbench.board.store import Store
from sightbench.core import limits
from sightbench.space.guards import Guard, RateLimit, address_of
from sightbench.space.uploads import Scorer, Upload, score_upload
from tests.space.serving import connected, send, serving

SERVE = ("-m", "sightbench", "serve", "--store", "store")
SECRET = "not for visitors"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def first_life(folder, answers):
    """Ten clients send five files each. They go on sending, and the server is killed."""
    files = [answers(folder / f"{number}.csv", 300 + number) for number in range(50)]
    late, enough = [], threading.Event()

    def sender(number):
        with connected(process.url) as client:
            receipts = [send(client, file) for file in files[number::10]]
            together.wait()
            with suppress(Exception):
                for turn in range(100):
                    late.append(send(client, files[number], f"late {number} {turn}"))
                    if len(late) >= 5:
                        enough.set()
            return receipts

    with serving(*SERVE, cwd=folder) as process, ThreadPoolExecutor(10) as pool:
        together = threading.Barrier(10, timeout=300)
        jobs = [pool.submit(sender, number) for number in range(10)]
        enough.wait(timeout=300)
        process.kill()
        return [receipt for job in jobs for receipt in job.result()], late


@pytest.fixture(scope="module")
def restarted(folder, first_life):
    with serving(*SERVE, cwd=folder) as process:
        yield process


@pytest.fixture(scope="module")
def client(restarted):
    with connected(restarted.url) as client:
        yield client


@pytest.fixture(scope="module")
def web(restarted):
    with httpx.Client(base_url=restarted.url, timeout=60) as web:
        yield web


def test_fifty_submissions_from_ten_clients_all_arrive(first_life, folder):
    receipts, _ = first_life
    stored = {entry.digest: entry for entry in Store(folder / "store").contents().entries}
    assert all(receipt["new"] and not receipt["verified"] for receipt in receipts)
    accuracies = [stored[each["digest"]].result.scores["accuracy"].value for each in receipts]
    assert sorted(accuracies) == [right / 1000 for right in range(300, 350)]


def test_a_killed_server_restarts_with_every_acknowledged_entry(first_life, web, folder):
    receipts, late = first_life
    store = Store(folder / "store")
    key = next(e.board_key for e in store.contents().entries if e.digest == late[0]["digest"])
    board = web.get(f"download/board/{key}.csv").text
    assert len(late) >= 5 and not store.contents().damaged
    for receipt in receipts + late:
        name = store.submission(receipt["digest"]).manifest.model.name
        assert f",{name}," in board


def test_the_command_and_gradio_client_submit_in_one_call(
    cli, restarted, client, answers, tmp_path
):
    submission = sb.load_submission(answers(tmp_path / "a.csv", 640), "cvr", "task_size")
    submission.save(tmp_path / "a.sub")
    receipt = client.predict(handle_file(tmp_path / "a.sub"), api_name="/submit")
    assert (receipt["digest"], receipt["new"], receipt["rank"]) == (submission.digest, True, 1)
    assert receipt["result"]["scores"]["accuracy"]["value"] == 0.64
    plain = [tmp_path / "a.csv", "--track", "cvr", "--config", "task_size"]
    said = cli("submit", *plain, "--to", restarted.url).stdout
    assert said.startswith("Already there: rank 1")
    assert said.endswith(f"{restarted.url}?entry={submission.digest[:12]}\n")


def test_readers_are_answered_while_an_upload_is_scored(
    restarted, client, web, answers, tmp_path, folder
):
    send(client, answers(tmp_path / "early.csv", 200))
    key = Store(folder / "store").contents().entries[0].board_key
    children = psutil.Process(restarted.pid).children()
    (scorer,) = [child for child in children if "spawn_main" in str(child.cmdline())]
    scorer.suspend()
    try:
        file = handle_file(answers(tmp_path / "slow.csv", 201))
        job = client.submit(file, "", "cvr", "task_size", api_name="/submit")
        while job.status().code.name != "PROCESSING":
            assert not job.done()
            web.get("gradio_api/app_id")
        board = web.get(f"download/board/{key}.csv").text
        assert ",early," in board and not job.done()
    finally:
        scorer.resume()
    assert job.result()["new"]


def test_a_servers_refusal_reaches_the_user(cli, restarted, answers, tmp_path):
    submission = sb.load_submission(answers(tmp_path / "a.csv", 300), "cvr", "task_size")
    submission.tables["choices"].loc[4, "id"] = "<b>"
    submission.save(tmp_path / "a.sub")
    done = cli("submit", tmp_path / "a.sub", "--to", restarted.url)
    assert done.returncode == 2 and "refused it. a.sub, row 5: unknown id '<b>'" in done.stderr


def test_a_server_without_the_human_data_says_so(client, root):
    with pytest.raises(AppError, match=r"cannot score rooms entries.*Nothing was stored"):
        send(client, root / "tests" / "formats" / "search-1.sub", config="", track="")


@pytest.mark.parametrize(
    "fields", [{"track": "search"}, {"config": "task_pos"}, {"options": "--first-choice 1"}]
)
def test_what_conflicts_with_a_submission_is_refused(client, root, fields):
    file = handle_file(root / "tests" / "formats" / "cvr-1.sub")
    with pytest.raises(AppError, match="Leave out"):
        client.predict(file, **fields, api_name="/submit")


def test_a_program_describes_edits_and_withdraws_its_entry(
    client, restarted, cli, answers, tmp_path, folder
):
    file = handle_file(answers(tmp_path / "Predictions.csv", 123))
    with pytest.raises(AppError, match="Give the model's name"):
        client.predict(file, api_name="/submit")
    sent = client.predict(file, "net", authors="A", code="https://a.org", api_name="/submit")
    entry, secret = sent["digest"], sent["secret"]
    with pytest.raises(AppError, match="Only its sender"):
        client.predict(entry, api_name="/withdraw")
    edited = client.predict(entry, secret, description="D", code="", api_name="/edit")
    assert [edited[name] for name in ("description", "authors", "code")] == ["D", "A", ""]
    assert cli("withdraw", restarted.url, entry[:12], "--secret", secret).returncode == 0
    assert entry not in Store(folder / "store").standing_digests()


def test_a_board_s_second_page_and_only_listed_routes_answer(web):
    for query in ("?tab=cvr&page=2", "?tab=cvr&p=2", "?deep_link=a"):
        assert web.get(f"/{query}").status_code == 200
    for route in (
        "monitoring",
        "gradio_api/user",
        "gradio_api/vibe-code",
        "gradio_api/runs",
        "new",
    ):
        assert web.get(route).text == "This server does not offer that."


def test_an_absent_server_is_named(cli, answers, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        file = answers(tmp_path / "a.csv", 300)
        done = cli("submit", file, "--track", "cvr", "--config", 2, "--to", url)
    assert done.returncode == 2 and f"No leaderboard answers at {url}" in done.stderr


def test_the_file_routes_serve_nothing_but_uploads(web, folder):
    """The folder is the server's working directory, and its temporary one too."""
    (own,) = web.post("gradio_api/upload", files={"files": ("a.txt", b"mine")}).json()
    assert web.get(f"gradio_api/file={own}").text == "mine"
    for name in ("notes.txt", "gradio/other_app.txt", ".gradio/cached_examples/a.txt"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(SECRET)
        for path in (name, folder / name, f"{own}/../../../{name}"):
            for route in (
                "gradio_api/file=",
                "gradio_api/file/",
                "static/",
                "download/submission/",
            ):
                answer = web.get(route + quote(str(path), safe=""))
                assert answer.is_client_error and SECRET not in answer.text


def test_no_argument_opens_a_url_or_a_local_file(restarted, folder, answers):
    url = f"{restarted.url}gradio_api/"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        elsewhere = f"http://127.0.0.1:{listener.getsockname()[1]}/a.csv"
        for path in (elsewhere, str(answers(folder / "local.csv", 999)), "local.csv"):
            file = {"path": path, "meta": {"_type": "gradio.FileData"}}
            answer = httpx.post(f"{url}call/submit", json={"data": [file, "", "cvr", "2", ""]})
            assert (answer.status_code, answer.text[:16]) == (403, "Upload the file.")
        for route in ("file=", "file/", "proxy="):
            assert httpx.get(url + route + elsewhere).text == "This server does not offer that."
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_too_large_a_request_is_refused_before_it_is_read(restarted):
    address = urlsplit(restarted.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        size = 2 * limits.UPLOAD_BYTES
        head = f"POST /gradio_api/upload HTTP/1.1\r\nHost: here\r\nContent-Length: {size}\r\n\r\n"
        connection.sendall(head.encode())
        assert b" 413 " in connection.recv(100)
    undeclared = iter([b" " * limits.REQUEST_BYTES, b"{}"])
    answer = httpx.post(f"{restarted.url}gradio_api/queue/join", content=undeclared)
    assert (answer.status_code, answer.text) == (
        413,
        "The request has over 4 MiB, the limit. Send less.",
    )


def test_a_flood_of_uploads_is_refused_and_holds_nobody_else_up(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UPLOADS_A_MINUTE", 2)
    guarded = Guard(PlainTextResponse("passed"), tmp_path)
    flood, other = (TestClient(guarded, client=(name, 1)) for name in ("flood", "other"))
    assert [flood.post("/gradio_api/upload").status_code for _ in range(3)] == [200, 200, 429]
    assert flood.get("/").text == other.post("/gradio_api/upload").text == "passed"


def test_the_rate_is_counted_by_sender_and_by_minute(monkeypatch):
    clock = [1000.0]
    monkeypatch.setattr("time.time", lambda: clock[0])
    rate = RateLimit()
    for _ in range(limits.UPLOADS_A_MINUTE):
        rate.count("alice")
    clock[0] += 50.5
    with pytest.raises(sb.SightbenchError, match="again in 10 seconds"):
        rate.count("alice")
    rate.count("bob")
    clock[0] += 10
    rate.count("alice")


def test_a_sender_cannot_choose_their_address(monkeypatch):
    forwarded = [(b"x-forwarded-for", b"1.1.1.1"), (b"x-forwarded-for", b"x, 2.2.2.2, 10.0.0.7")]
    request = HTTPConnection({"type": "http", "headers": forwarded, "client": ("10.0.0.8", 1)})
    assert address_of(request) == "10.0.0.8"
    monkeypatch.setenv("SPACE_ID", "alice/board")
    assert address_of(request) == "2.2.2.2"


@pytest.mark.parametrize("option", ["priors", "maps", "workers", "data_dir"])
def test_an_uploads_options_name_no_place_on_the_server(answers, tmp_path, option):
    upload = Upload(path=answers(tmp_path / "a.csv", 1), track="search", options=[(option, "2")])
    with pytest.raises(sb.SightbenchError, match="Unknown option of an upload"):
        score_upload(upload, {})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
def test_scoring_cannot_take_more_than_its_memory():
    pool = Scorer({})._pool
    assert pool.schedule(bytes, [1000]).result() == bytes(1000)
    with pytest.raises(MemoryError):
        pool.schedule(bytes, [limits.SCORING_BYTES]).result()


def test_scoring_that_takes_too_long_is_ended(answers, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SCORING_SECONDS", 0.001)
    upload = Upload(path=answers(tmp_path / "a.csv", 1), track="cvr", config="task_size")
    with pytest.raises(sb.SightbenchError, match=r"a\.csv takes over 0.001 seconds to score"):
        Scorer({}).score(upload)
