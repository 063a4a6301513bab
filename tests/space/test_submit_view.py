import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_check_preview_confirm(visit, screenshot, answers, tmp_path):
    name = "<img src=x onerror=alert(1)> **mine**"
    file = answers(tmp_path / "from_one.csv", 1000)
    pd.read_csv(file).eval("choice = choice + 1").to_csv(file, index=False)
    page = visit("?tab=submit")
    outcome = page.locator("#outcome")
    check = page.get_by_role("button", name="Check and preview")
    confirm = page.get_by_role("button", name="Confirm and submit")
    check.click()
    expect(outcome).to_contain_text("Choose a file first.")
    page.locator("#upload input[type=file]").set_input_files(file)
    expect(outcome).not_to_contain_text("Choose a file first.")
    page.get_by_label("Model name").fill("a first thought")
    page.get_by_label("Config").fill("task_size")
    page.get_by_role("combobox", name="Track").click()
    page.get_by_role("option", name="Reasoning").click()
    check.click()
    expect(outcome).to_contain_text("--first-choice 1")
    screenshot(page, "submit-refused")
    page.get_by_label("Options").fill("--first-choice 1")
    check.click()
    expect(outcome).to_contain_text("Preview. a first thought would be rank 1")
    page.get_by_label("Model name").fill(name)
    expect(confirm).to_be_hidden()
    check.click()
    expect(outcome).to_contain_text(f"Preview. {name} would be rank 1")
    expect(outcome.get_by_role("row", name="accuracy")).to_contain_text("1.000")
    screenshot(page, "submit-preview")
    size = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 844})
    screenshot(page, "submit-preview-phone")
    page.emulate_media(color_scheme="dark")
    screenshot(page, "submit-preview-phone-dark")
    page.set_viewport_size(size)
    confirm.click()
    expect(outcome).to_contain_text(f"Added. {name} is rank 1")
    expect(confirm).to_be_hidden()
    screenshot(page, "submit-added")
    outcome.get_by_role("link", name="See the board").click()
    row = page.get_by_role("row").filter(has_text=name)
    expect(row).to_contain_text("unverified")
    expect(page.get_by_role("row").filter(has_text="a first thought")).to_have_count(0)
    assert page.locator("img[src=x]").count() == 0
