import re

import pytest
from gradio_client import Client, handle_file
from playwright.sync_api import expect

import sightbench as sb


def test_submit_reaches_a_running_server(cli, server, answers, tmp_path):
    file = answers(tmp_path / "by_command.csv", 640)
    command = ["submit", file, "--track", "cvr", "--config", "task_size", "--to", server]
    assert cli(*command).stdout.startswith("Added: rank ")
    again = cli(*command).stdout
    assert again.startswith("Already there") and "0.640" in again


def test_gradio_client_submits_in_one_call(server, answers, tmp_path):
    submission = sb.load_submission(answers(tmp_path / "a.csv", 300), "cvr", "task_size")
    submission.save(tmp_path / "a.sub")
    client = Client(server, verbose=False, analytics_enabled=False)
    receipt = client.predict(handle_file(tmp_path / "a.sub"), api_name="/submit")
    client.close()
    assert receipt["digest"] == submission.digest
    assert receipt["result"]["scores"]["accuracy"]["value"] == 0.3


def test_a_servers_refusal_reaches_the_user(cli, server, answers, tmp_path):
    submission = sb.load_submission(answers(tmp_path / "a.csv", 300), "cvr", "task_size")
    submission.tables["choices"].loc[4, "id"] = "<b>"
    submission.save(tmp_path / "a.sub")
    done = cli("submit", tmp_path / "a.sub", "--to", server)
    assert done.returncode == 2 and "refused it. a.sub, row 5: unknown id '<b>'" in done.stderr


def test_an_absent_server_is_named(cli, answers, tmp_path):
    file = answers(tmp_path / "a.csv", 300)
    done = cli("submit", file, "--track", "cvr", "--config", 2, "--to", "http://127.0.0.1:9")
    assert done.returncode == 2 and "No leaderboard answers at http://127.0.0.1:9" in done.stderr


@pytest.mark.browser
def test_every_track_has_a_filled_board(page):
    for tab, track, model in (
        ("Reasoning", "cvr", "cues"),
        ("Brightness", "brightness", "flodog"),
        ("Visual search", "search", "guided"),
    ):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator(f"#board-{track}")).to_contain_text(model)
    page.get_by_text("given the target's box").first.click()
    expect(page.locator("#board-search")).to_contain_text("greedy")


@pytest.mark.browser
def test_the_form_scores_an_upload_and_ranks_it(page, answers, tmp_path):
    name = "<img src=x onerror=alert(1)> **mine**"
    outcome = page.locator("#outcome textarea")
    page.get_by_role("tab", name="Submit").click()
    page.locator("#upload input[type=file]").set_input_files(answers(tmp_path / "mine.csv", 1000))
    expect(page.get_by_label("mine.csv").first).to_be_visible()
    page.get_by_label("Model name").fill(name)
    page.get_by_role("button", name="Score and submit").click()
    expect(outcome).to_have_value("mine.csv does not say which track it is for. Choose the track.")
    page.get_by_label("Track").click()
    page.get_by_role("option", name="Reasoning").click()
    page.get_by_label("Config").fill("task_size")
    page.get_by_role("button", name="Score and submit").click()
    expect(outcome).to_have_value(re.compile("Added: rank 1 of"))
    page.get_by_role("tab", name="Reasoning").click()
    expect(page.locator("#board-cvr")).to_contain_text(name)
    expect(page.get_by_text(f"{name} has the best accuracy")).to_be_visible()
    assert page.locator("img[src=x]").count() == 0
