import re
import shutil
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

from sightbench.board.store import Store
from tests.space.serving import serving

pytestmark = pytest.mark.browser


def press(page, name):
    page.get_by_role("button", name=name).click()


def slow_down(page):
    """As on a poor mobile connection."""
    conditions = {"latency": 400, "downloadThroughput": 200_000, "uploadThroughput": 90_000}
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", {"offline": False, **conditions})


@pytest.fixture(params=["desktop", "slow-phone"])
def submitting(request, visit, screenshot):
    """The Submit tab, its form and its outcome, and a function that takes a screenshot."""
    page = visit("?tab=submit", phone=request.param != "desktop")
    expect(page.locator("#submit-form")).to_be_visible()
    if request.param != "desktop":
        slow_down(page)

    def look(name):
        screenshot(page, f"submit-{name}-{request.param}")

    return page, page.locator("#submit-form"), page.locator("#outcome"), look


def test_submit_edit_replace_back_and_withdraw(submitting, answers, tmp_path):
    page, form, outcome, look = submitting
    name = f"<img src=x onerror=alert(1)> **{page.viewport_size['width']}**"
    file = answers(tmp_path / "mine.csv", 1000)
    press(page, "Check and preview")
    expect(outcome).to_contain_text("Choose a file first.")
    form.locator("[name=file]").set_input_files(file)
    press(page, "Check and preview")
    expect(outcome).to_contain_text("Fill in “Model name”.")
    expect(form.get_by_label("Model name")).to_be_focused()
    form.get_by_label("Model name").fill("a first thought")
    press(page, "Check and preview")
    expect(outcome).to_contain_text("Preview. a first thought would be rank 1")
    form.get_by_label("Model name").fill(name)
    expect(outcome).to_be_empty()
    form.get_by_label("Authors").fill(name)
    form.get_by_label("Description").fill("First text")
    press(page, "Check and preview")
    expect(outcome.get_by_role("row", name="accuracy").first).to_contain_text("1.000")
    expect(outcome.locator(".sb-facts")).to_contain_text("First text")
    look("preview")
    press(page, "Confirm and submit")
    expect(outcome).to_contain_text(f"Added. {name} is rank 1")
    expect(outcome.locator(".sb-secret")).to_be_in_viewport(ratio=1)
    secret = outcome.locator(".sb-secret").inner_text()
    look("added")

    form.get_by_label("Description").fill("Second text")
    press(page, "Check and preview")
    expect(outcome).to_contain_text("would change to those below")
    press(page, "Confirm and submit")
    expect(outcome).to_contain_text("Corrected.")

    outcome.get_by_role("link", name="See the model's page").click()
    model = page.locator("#view-models")
    model.get_by_text("Is this entry yours?").click()
    expect(model.get_by_label("Description")).to_have_value("Second text")
    model.get_by_label("Description").fill("Third text")
    model.get_by_label("Link to the code").fill("javascript:alert(1)")
    expect(model.get_by_role("img").first).to_be_visible()  # The figures leave the panel open.
    press(model, "Save changes")
    expect(model.get_by_label("Secret")).to_be_focused()
    model.get_by_label("Secret").fill(secret)
    press(model, "Save changes")
    expect(model).to_contain_text("begins with https://")
    expect(model.get_by_label("Link to the code")).to_be_focused()
    model.get_by_label("Link to the code").fill("https://example.org/code")
    press(model, "Save changes")
    expect(model.get_by_text("Saved.")).to_be_visible()
    expect(model.get_by_role("link", name="https://example.org/code")).to_be_visible()
    look("edited")

    first = page.url
    model.get_by_role("link", name="Replace with another file").click()
    expect(form).to_contain_text(f"(entry {first[-12:]})")
    expect(form.get_by_label("Description")).to_have_value("Third text")
    form.get_by_label("Authors").fill("")
    page.go_back()
    expect(model.get_by_role("heading", level=2)).to_be_visible()
    page.go_forward()
    expect(form).to_contain_text("Your file will replace")
    expect(form.get_by_label("Authors")).to_be_enabled()
    expect(form.get_by_label("Authors")).to_have_value("")
    form.locator("[name=file]").set_input_files(answers(tmp_path / "better.csv", 999))
    press(page, "Check and preview")
    expect(outcome.locator(".sb-facts")).to_contain_text("Third text")
    look("replacing")
    press(page, "Confirm and submit")
    expect(outcome).to_contain_text(f"It replaces the entry {first[-12:]}")
    expect(form.locator("#replacing")).to_be_hidden()
    assert "replaces" not in page.url

    page.go_back()
    model.get_by_role("link", name="See the new entry").click()
    expect(model.locator(".sb-lines").last).to_have_text("Third text")
    expect(model.locator("dt", has_text="Authors")).to_have_count(0)
    second = page.url
    page.evaluate("(to) => sightbench.setAddress(to)", {"tab": "submit", "replaces": first[-12:]})
    page.evaluate("sightbench.show()")
    expect(form).to_contain_text(f"was already replaced by {second[-12:]}")
    page.go_back()
    model.get_by_text("Is this entry yours?").click()
    model.get_by_label("Secret").fill(secret)
    press(model, "Withdraw")
    press(model, "Yes, take it off")
    expect(model.get_by_text("Its sender withdrew the entry")).to_be_in_viewport()
    assert page.locator("img[src=x]").count() == 0


def test_a_refusal_gives_the_files_fault_first_and_shows_its_control(submitting, answers, tmp_path):
    page, form, outcome, look = submitting
    file = answers(tmp_path / "unclear.csv", 1000)
    pd.read_csv(file).assign(choice=2).to_csv(file, index=False)
    form.locator("[name=file]").set_input_files(file)
    press(page, "Check and preview")
    expect(outcome).to_contain_text("“First choice”")
    for shown in (outcome, form.get_by_label("First choice")):
        expect(shown).to_be_in_viewport()
    look("refused")
    form.get_by_label("First choice").select_option("1")
    form.get_by_label("Model name").fill("always the second")
    press(page, "Check and preview")
    expect(outcome).to_contain_text("Preview.")


def test_a_zip_of_a_run_and_an_action_on_a_part_of_its_battery(submitting, root, tmp_path):
    page, form, outcome, look = submitting
    (battery,) = (root / "tests/formats/store-2/submissions").glob("8731ac91be6d*")
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.write(battery, "run/brightness.sub")
        archive.write(root / "tests/formats/cvr-1.sub", "run/cvr.sub")
    name = f"zipped {page.viewport_size['width']}"
    form.locator("[name=file]").set_input_files(tmp_path / "run.zip")
    form.get_by_label("Model name").fill(name)
    press(page, "Check and preview")
    expect(outcome.get_by_text("What will be public")).to_have_count(2)
    press(page, "Confirm and submit")
    expect(outcome.get_by_text("Added.")).to_have_count(2)
    secret = outcome.locator(".sb-secret").inner_text()

    outcome.get_by_role("link", name="See the board").first.click()
    board, model = page.locator("#view-brightness"), page.locator("#view-models")
    board.get_by_role("link", name="illusions").first.click()
    expect(board.locator("[aria-current]").first).to_contain_text("illusions")
    board.get_by_role("link", name=name).first.click()
    panel = model.locator("details", has_text="This row is a part of")
    panel.get_by_text("Is this entry yours?").click()
    panel.get_by_label("Secret").fill(secret)
    look("part")
    press(panel, "Withdraw")
    press(panel, "Yes, take it off")
    expect(model).to_contain_text("Its sender withdrew the entry")
    page.go_back()
    expect(board.locator(".sb-name").first).to_be_visible()
    expect(board.get_by_role("link", name=name)).to_have_count(0)
    board.get_by_role("link", name="battery").first.click()
    expect(board.locator("[aria-current]").first).to_contain_text("battery")
    expect(board.get_by_role("link", name=name)).to_have_count(0)


def test_a_kit_and_then_a_restart_and_a_cut_at_confirm(visit, screenshot, tmp_path):
    visit.expected.append("net::ERR_|Failed to fetch|network error")
    serve = ("-m", "sightbench", "serve", "--store", "store")
    with serving(*serve, cwd=tmp_path) as first:
        page = visit("?tab=submit", at=first.url)
        outcome, downloads = page.locator("#outcome"), []
        page.on("download", lambda download: downloads.append(download))
        page.context.on("page", lambda tab: tab.on("download", lambda own: downloads.append(own)))
        page.get_by_role("link", name="Brightness: illusions").click()
        for _ in range(1200):
            if not downloads:
                page.wait_for_timeout(100)
        with zipfile.ZipFile(downloads[0].path()) as kit:
            kit.extractall(tmp_path / "kit")
        template = tmp_path / "kit/brightness-illusions/template.csv"
        pd.read_csv(template).eval("value = target").to_csv(template, index=False)
        filled = shutil.make_archive(tmp_path / "filled", "zip", tmp_path / "kit")
        page.locator("[name=file]").set_input_files(filled)
        page.get_by_label("Model name").fill("always the second")
        press(page, "Check and preview")
        expect(outcome.get_by_role("row", name="agreement").first).to_contain_text("0.500")
    press(page, "Confirm and submit")
    expect(outcome).to_contain_text("The connection was lost.")
    with serving(*serve, cwd=tmp_path, port=first.port):
        expect(outcome).to_contain_text("The entry was not stored.")
        screenshot(page, "submit-after-restart")
        page.route(re.compile(r"/call/form/"), lambda route: route.abort(), times=1)
        press(page, "Confirm and submit")
        expect(outcome).to_contain_text("The entry was stored.")
        expect(outcome).to_contain_text("always the second is rank")
        expect(outcome.locator(".sb-secret")).to_be_visible()
        expect(page.get_by_label("Model name")).to_have_value("always the second")
    assert len(Store(tmp_path / "store").contents().entries) == 1
