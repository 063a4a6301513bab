import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def radio(page, name):
    page.get_by_role("radio", name=name).click()


def choose(page, menu, option):
    page.get_by_label(menu, exact=True).locator("visible=true").click()
    page.get_by_role("option", name=option).first.click()


def click_at(view, x, y):
    picture = view.locator("[data-pick]")
    box = picture.bounding_box()
    picture.click(position={"x": x * box["width"], "y": y * box["height"]})


def upload(page, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a picture").click()
    chooser.value.set_files(path)


def test_exploring_problems_illusions_and_trials(visit, screenshot):
    page = visit("?tab=explore", phone=True, dark=True)
    view = page.locator("#explore")
    title = view.locator("h3")
    expect(title).to_have_text("task_shape, test problem 0")
    choose(page, "Task", "6: task_count")
    expect(view).to_contain_text("There are equally many objects.")
    page.get_by_role("button", name="Next", exact=True).click()
    expect(title).to_have_text("task_count, test problem 1")
    expect(view.locator(".people")).to_contain_text("reported")
    screenshot(page, "explore-cvr")

    radio(page, "Brightness")
    expect(title).to_have_text("rhs2007-WE_thick")
    screenshot(page, "explore-brightness")
    choose(page, "Only these models", "highpass")
    expect(view.locator(".who")).to_have_text(["People", "highpass"])

    radio(page, "Visual search")
    expect(title).to_have_text(re.compile(r"\.(png|jpg)$"))
    choose(page, "Dataset", "interiors")
    expect(view).to_contain_text("sightbench serve --data interiors=FOLDER")
    expect(view.locator(".cards svg").first).to_be_visible()
    screenshot(page, "explore-search")


def test_trying_each_track_while_another_visitor_keeps_their_own_score(visit, screenshot, tmp_path):
    page, other = visit("?tab=try"), visit("?tab=try", phone=True, dark=True)
    quiz = page.locator("#try-cvr")
    expect(quiz.locator("h3")).to_contain_text("Problem 1")
    assert "task_" not in quiz.inner_html()
    quiz.get_by_role("button", name="Panel B").click()
    expect(quiz.locator(".lead")).to_contain_text("The rule")
    expect(quiz.locator("figcaption").nth(1)).to_contain_text("your choice")
    page.get_by_role("button", name="Next problem").click()
    expect(quiz.locator("h3")).to_contain_text("Problem 2")
    quiz.get_by_role("button", name="Panel D").press("Enter")
    expect(quiz.locator("li", has_text="cues").first).to_contain_text("of 2 right")
    screenshot(page, "try-cvr")
    other.get_by_role("button", name="Panel A").click()
    expect(other.locator("#try-cvr .people").first).to_contain_text("of 1 right")
    screenshot(other, "try-cvr-phone")
    radio(other, "Brightness")
    expect(other.locator("#try-brightness h3")).to_have_text("White's illusion")
    screenshot(other, "try-brightness-phone")

    radio(page, "Brightness")
    view = page.locator("#try-brightness")
    expect(view.locator("li").first).to_contain_text("1 is brighter")
    radio(page, "Simultaneous contrast")
    expect(view.locator("h3")).to_have_text("Simultaneous contrast")
    # White's illusion has a slider of the same name, which may outlast its heading.
    expect(page.get_by_role("spinbutton", name="Target side")).to_be_visible()
    expect(page.get_by_role("spinbutton", name="Target height")).to_be_hidden()
    page.get_by_role("spinbutton", name="Target intensity").fill("0")
    expect(view).to_contain_text("target 1 has 0.1 and target 2 0.1")
    screenshot(page, "try-brightness")
    radio(page, "Your picture")
    Image.new("1", (6000, 6000)).save(tmp_path / "large.png")
    upload(page, tmp_path / "large.png")
    expect(view).to_contain_text("over 25,000,000 pixels")
    Image.fromarray(np.uint8([[51, 102], [153, 204], [0, 255]])).save(tmp_path / "six.png")
    upload(page, tmp_path / "six.png")
    expect(view).to_contain_text("Click two places")
    click_at(view, 0.9, 0.1)
    expect(view).to_contain_text("second place")
    click_at(view, 0.1, 0.5)
    expect(view).to_contain_text("target 1 has 0.4 and target 2 0.6")
    screenshot(page, "try-upload")

    radio(page, "Visual search")
    view = page.locator("#try-search")
    expect(view.locator("h3")).to_contain_text("guided: ")
    choose(page, "Model", "greedy")
    expect(view.locator("h3")).to_contain_text("greedy: ")
    click_at(view, 0.32, 0.43)
    expect(view.locator("h3")).to_contain_text("greedy: found")
    expect(view.locator(".step").last).to_have_css("opacity", "1")
    screenshot(page, "try-search")
    view.evaluate("""(view) => view.addEventListener("animationstart", (event) => {
        if (event.target.matches(".step")) view.dataset.replayed = "yes";
    })""")
    page.get_by_role("button", name="Search again").click()
    expect(view).to_have_attribute("data-replayed", "yes")
