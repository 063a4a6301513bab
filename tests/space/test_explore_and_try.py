import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def follow(view, name):
    view.get_by_role("link", name=name, exact=True).click()


def choose(view, menu, start):
    select = view.get_by_label(menu, exact=True)
    option = select.locator("option", has_text=re.compile(f"^{start}")).first
    select.select_option(option.get_attribute("value"))


def click_at(view, x, y):
    picture = view.locator("[data-point]")
    box = picture.bounding_box()
    picture.click(position={"x": x * box["width"], "y": y * box["height"]})


def comes_first(picture, controls):
    """On a phone: on the first screen, above the controls, and at full width."""
    box = picture.bounding_box()
    return box["y"] < min(500, controls.bounding_box()["y"]) and box["width"] > 340


def test_exploring_on_a_phone_with_a_slow_connection(visit, screenshot, slow_down):
    page = visit("?tab=explore", phone=True, dark=True)
    view = page.locator("#view-explore")
    title = view.locator("h3")
    expect(title).to_have_text("task_shape, test problem 0")
    assert comes_first(view.locator(".stage"), view.locator("form"))
    slow_down(page)
    choose(view, "Task", "6: task_count")
    expect(view).to_contain_text("There are equally many objects.")
    expect(view.locator(".sb-warn")).to_have_count(0)
    follow(view, "Previous")
    expect(title).to_have_text("task_count, test problem 999")
    expect(view.get_by_label("Problem", exact=True)).to_have_value(re.compile("00999$"))
    for button in ("Next", "Next", "Next", "Copy link"):  # Each before the last has loaded.
        view.get_by_role("link", name=button, exact=True).dispatch_event("click")
    expect(title).to_have_text("task_count, test problem 2")
    assert page.evaluate("navigator.clipboard.readText()").endswith("/00002")
    choose(view, "Models", "chance")
    choose(view, "Task", "All tasks")
    expect(view.locator(".who bdi")).to_have_text(["People", "chance"])
    choose(view, "Show", "Those that chance")
    expect(view.locator(".sb-matches a").first).to_be_visible()
    follow(view, "Next")
    expect(view.locator(".sb-count")).to_contain_text("2 of")
    shown = title.inner_text()
    for tab in ("Models", "Explore"):
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tab", name=tab)).to_have_attribute("aria-selected", "true")
    expect(title).to_have_text(shown)
    expect(view.locator(".rows .wrong")).to_contain_text("chance")
    screenshot(page, "explore-cvr")

    follow(view, "Brightness")
    expect(title).to_have_text("rhs2007-WE_thick")
    choose(view, "Models", "highpass")
    expect(view.locator(".who")).to_have_text(["People", "highpass"])
    choose(view, "Models", "odog")
    expect(view.locator(".who")).to_have_text(["People", "highpass", "odog"])
    assert comes_first(view.locator("figure").first, view.locator("form"))
    screenshot(page, "explore-brightness")
    page.go_back()
    expect(view.locator(".who")).to_have_text(["People", "highpass"])

    follow(view, "Visual search")
    choose(view, "Dataset", "interiors")
    expect(view).to_contain_text("sightbench serve --data interiors=FOLDER")
    expect(view.locator(".cards svg").first).to_be_visible()
    screenshot(page, "explore-search")


def test_a_quiz_survives_a_reload_other_tabs_and_clicks_during_loading(visit, screenshot):
    page = visit("?tab=try&round=1", phone=True)
    view = page.locator("#view-try")
    title = view.locator("h3").first
    expect(title).to_contain_text("Problem 1 of 9")
    held = []
    page.route("**/component_server*", lambda route: held.append(route))
    page.route("**/component_server/*", lambda route: held.append(route))
    for panel in ("Panel A", "Panel A", "Panel B"):
        follow(view, panel)
    assert held
    for route in held:
        route.continue_()
    page.unroute_all()
    expect(view.locator("figcaption").first).to_contain_text("your choice")
    expect(view.locator(".people").first).to_contain_text("of 1 right")
    screenshot(page, "try-cvr-answered")
    follow(view, "Next problem")
    expect(title).to_contain_text("Problem 2 of 9")
    view.get_by_role("link", name="Panel A").hover()
    page.mouse.down(click_count=2)  # The second half of a double click.
    page.mouse.up(click_count=2)
    page.reload()
    expect(title).to_contain_text("Problem 2 of 9")
    follow(view, "Visual search")
    expect(title).to_contain_text("guided: ")
    assert comes_first(view.locator("[data-point]"), view.locator("form"))
    screenshot(page, "try-search-phone")
    follow(view, "Reasoning")
    expect(title).to_contain_text("Problem 2 of 9")
    page.get_by_role("tab", name="Overview").click()
    expect(title).to_be_hidden()
    page.get_by_role("tab", name="Try it").click()
    expect(title).to_be_visible()
    expect(title).to_contain_text("Problem 2 of 9")
    for place in range(2, 10):
        expect(title).to_contain_text(f"Problem {place} of 9")
        expect(view.locator("[aria-busy=true]")).to_have_count(0)  # Or the answer would not count.
        view.get_by_role("link", name="Panel D").press("Enter")
        follow(view, "Next problem" if place < 9 else "See your result")
    expect(title).to_have_text(re.compile(r"You got \d of 9 right"))
    expect(view.locator("li", has_text="cues").first).to_contain_text("of 9 right")
    screenshot(page, "try-cvr-summary")
    follow(view, "Play another round")
    expect(title).to_contain_text("Problem 1 of 9")


def test_trying_illusions_and_searches_on_ones_own_picture(visit, screenshot, slow_down, tmp_path):
    page = visit("?tab=try&track=brightness&subject=upload", dark=True)
    view = page.locator("#view-try")
    title, upload = view.locator("h3"), view.get_by_label("Upload a picture")
    Image.new("1", (6000, 6000)).save(tmp_path / "large.png")
    upload.set_input_files(tmp_path / "large.png")
    expect(view).to_contain_text("over 25,000,000 pixels")
    pixels = np.uint8([[51, 102, 0, 0, 0, 0, 0, 0, 0, 255]])
    Image.fromarray(pixels).save(tmp_path / "strip.png")
    upload.set_input_files(tmp_path / "strip.png")
    expect(view).to_contain_text("Click two places")
    slow_down(page)
    click_at(view, 0.15, 0.5)
    click_at(view, 0.05, 0.5)
    expect(view).to_contain_text("target 1 has 0.4 and target 2 0.2")
    expect(view.locator(".who", has_text="highpass")).to_be_visible()
    screenshot(page, "try-upload")

    choose(view, "Stimulus", "Simultaneous contrast")
    expect(title).to_have_text("Simultaneous contrast")
    view.get_by_role("slider", name="Target intensity").fill("0.1")
    expect(view).to_contain_text("target 1 has 0.1 and target 2 0.1")

    follow(view, "Visual search")
    expect(title).to_contain_text("guided: ")
    choose(view, "Model", "greedy")
    expect(title).to_contain_text("greedy: ")
    click_at(view, 0.32, 0.43)
    expect(page).to_have_url(re.compile("at=0.3"))
    expect(view.locator("[aria-busy=true]")).to_have_count(0)
    expect(title).to_contain_text("greedy: found")
    expect(view.locator(".step").last).to_have_css("opacity", "1")
    screenshot(page, "try-search")
    view.evaluate("""(view) => view.addEventListener("animationstart", (event) => {
        if (event.target.matches(".step")) view.dataset.replayed = "yes";
    })""")
    follow(view, "Search again")
    expect(view).to_have_attribute("data-replayed", "yes")
    choose(view, "Scene", "Your picture")
    upload.set_input_files(tmp_path / "strip.png")
    expect(title).to_have_text("Choose a target")
