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


def test_check_confirm_edit_replace_and_withdraw(visit, screenshot, answers, tmp_path):
    name = "<img src=x onerror=alert(1)> **mine**"
    file = answers(tmp_path / "from_one.csv", 1000)
    pd.read_csv(file).eval("choice = choice + 1").to_csv(file, index=False)
    page = visit("?tab=submit")
    form, outcome = page.locator("#submit-form"), page.locator("#outcome")
    press(page, "Check and preview")
    expect(outcome).to_contain_text("Choose a file first.")
    form.locator("[name=file]").set_input_files(file)
    press(page, "Check and preview")
    expect(outcome).to_contain_text("Fill in the model name.")
    form.get_by_label("Model name").fill("a first thought")
    form.locator("[name=track]").select_option("cvr")
    form.get_by_label("First choice").select_option("0")
    press(page, "Check and preview")
    expect(outcome).to_contain_text("choice is 4")
    form.get_by_label("First choice").select_option("1")
    press(page, "Check and preview")
    expect(outcome).to_contain_text("Preview. a first thought would be rank 1")
    form.get_by_label("Model name").fill(name)
    expect(outcome).to_be_empty()
    form.get_by_label("Authors").fill(name)
    press(page, "Check and preview")
    expect(outcome.get_by_role("row", name="accuracy").first).to_contain_text("1.000")
    screenshot(page, "submit-preview")
    press(page, "Confirm and submit")
    expect(outcome).to_contain_text(f"Added. {name} is rank 1")
    secret = outcome.locator(".sb-secret").inner_text()
    page.set_viewport_size({"width": 390, "height": 844})
    page.emulate_media(color_scheme="dark")
    screenshot(page, "submit-added-phone")

    outcome.get_by_role("link", name="See the model's page").click()
    model = page.locator("#view-models")
    expect(model.get_by_role("img").first).to_be_visible()
    model.get_by_text("Is this entry yours?").click()
    model.get_by_label("Link to the code").fill("javascript:alert(1)")
    model.get_by_label("Secret").fill(secret)
    press(model, "Save changes")
    expect(model).to_contain_text("begins with https://")
    screenshot(page, "edit-phone")
    model.get_by_label("Link to the code").fill("https://example.org/code")
    press(model, "Save changes")
    expect(model.get_by_role("link", name="https://example.org/code")).to_be_visible()

    first = page.url
    page.evaluate("document.querySelector('#view-models a[href*=replaces]').click()")
    expect(form.get_by_label("Entry to replace")).to_have_value(first[-12:])
    form.locator("[name=file]").set_input_files(answers(tmp_path / "better.csv", 999))
    form.get_by_label("First choice").select_option("")
    press(page, "Check and preview")
    press(page, "Confirm and submit")
    expect(outcome).to_contain_text(f"It replaces the entry {first[-12:]}")
    page.goto(first)
    model.get_by_role("link", name="See the new entry").click()
    expect(model.get_by_role("img").first).to_be_visible()
    expect(model.get_by_role("link", name="https://example.org/code")).to_be_visible()
    model.get_by_text("Is this entry yours?").click()
    model.get_by_label("Secret").fill(secret)
    press(model, "Withdraw")
    press(model, "Yes, take it off")
    expect(model).to_contain_text("Its sender withdrew the entry")
    assert page.locator("img[src=x]").count() == 0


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
        with zipfile.ZipFile(shutil.copy(downloads[0].path(), tmp_path / "kit.zip")) as kit:
            table = pd.read_csv(kit.open("brightness-illusions/template.csv"))
        table.assign(value=table["target"]).to_excel(tmp_path / "template.xlsx", index=False)
        page.locator("[name=file]").set_input_files(tmp_path / "template.xlsx")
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
        expect(outcome).to_contain_text("The entry was stored. always the second is rank")
        expect(outcome.locator(".sb-secret")).to_be_visible()
        expect(page.get_by_label("Model name")).to_have_value("always the second")
    assert len(Store(tmp_path / "store").contents().entries) == 1
