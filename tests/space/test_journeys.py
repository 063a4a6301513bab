"""A reader's journeys through the boards, the models' pages and the comparison."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

# The least WCAG contrast of any visible text, against the backgrounds that lie behind it.
LEAST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((level) => level / 255)
      .map((x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) =>
    e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  const hasText = (e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const texts = [...document.querySelectorAll(".sb *, [role=tab]")];
  return Math.min(...texts.filter((e) => e.offsetParent && hasText(e)).map((e) => {
    const ground = ["white", ...behind(e)];
    const pair = [luminance(ground), luminance([...ground, getComputedStyle(e).color])];
    return Math.max(...pair) / Math.min(...pair);
  }));
}"""


def name_link(view, name):
    return view.get_by_role("link", name=name, exact=True).first


def test_from_the_first_screen_to_a_shared_comparison(page, screenshot, slow_down):
    overview, board = page.locator("#view-overview"), page.locator("#view-brightness")
    expect(overview.get_by_text("best model", exact=True)).to_have_count(3)
    for part in (overview.get_by_text("best model", exact=True), overview.get_by_role("img")):
        for index in range(3):
            expect(part.nth(index)).to_be_in_viewport()
    expect(overview.locator(".sb-progress tbody tr").first).to_be_in_viewport()
    screenshot(page, "overview")
    assert page.evaluate(LEAST_CONTRAST) >= 4.5

    name_link(overview, "Brightness").press("Enter")
    names, hide = board.locator(".sb-board .sb-name"), board.get_by_label("Hide trivial rows")
    expect(hide).to_be_visible()
    every = names.all_inner_texts()
    board.get_by_role("button", name="What rank means").click()
    expect(board.locator(":popover-open")).to_contain_text("reliably higher")
    screenshot(page, "board")
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    page.keyboard.press("Escape")
    slow_down(page)
    board.get_by_role("searchbox").press_sequentially("odog", delay=60)
    hide.press("Space")
    found = [name for name in every if "odog" in name]
    expect(names).to_have_text(found)
    expect(board.locator(".sb-lead")).to_contain_text(f"{found[0]} has the best alignment")
    board.locator("th[aria-sort] a").click()
    expect(names.last).to_have_text(found[0])
    with page.expect_download() as download:
        board.get_by_role("link", name="Download CSV").click()
    assert list(pd.read_csv(download.value.path())["model"][1:]) == names.all_inner_texts()
    page.go_back()
    expect(names).to_have_text(found)
    page.go_back()
    expect(hide).not_to_be_checked()
    expect(board.get_by_role("searchbox")).to_have_value("odog")
    page.go_back()
    expect(board.get_by_role("searchbox")).to_have_value("")
    expect(names).to_have_text(every)

    name_link(board, "Brightness: illusions").click()
    expect(board.locator("th[aria-sort]")).to_have_text("agreement")
    name_link(board, "odog").click()
    model = page.locator("#view-models")
    figure = model.get_by_role("img").first
    expect(figure).to_have_css("filter", "none")
    screenshot(page, "model")
    tall = model.get_by_role("img", name="difference on each stimulus").or_(figure).first
    small = tall.bounding_box()["height"]
    tall.click()
    assert tall.bounding_box()["height"] > small
    page.emulate_media(color_scheme="dark")
    expect(model.locator(".sb-chart").first).to_have_css("filter", re.compile("invert"))
    expect(tall).to_have_css("filter", "none")
    screenshot(page, "model-dark")

    model.get_by_role("link", name="Compare with another").click()
    comparison = page.locator("#view-compare")
    comparison.get_by_label("Second model").select_option(label="pixels · Brightness")
    verdict = comparison.locator(".sb-lead")
    expect(verdict).to_have_text("odog has a reliably higher agreement than pixels.")
    comparison.get_by_label("Brightness board").select_option(label="Brightness: betz2015")
    comparison.get_by_label("First model").select_option(label="domijan · Brightness")
    expect(verdict).to_contain_text("domijan")
    expect(verdict).to_contain_text("masking_r")
    screenshot(page, "comparison")
    comparison.get_by_role("link", name="Copy link").click()
    expect(comparison.get_by_text("Link copied")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(page.evaluate("navigator.clipboard.readText()"))
    expect(comparison.get_by_role("img").first).to_be_visible()
    expect(verdict).to_contain_text("masking_r")
    for table in comparison.locator(".sb-scroll").all():
        assert table.evaluate("(table) => table.scrollWidth <= table.clientWidth")
    screenshot(page, "comparison-phone")


def test_a_shared_model_on_a_dark_phone(
    visit, screenshot, slow_down, cli, server, answers, tmp_path
):
    name = "<img src=x onerror=alert(1)> ${1+1} {{a}} @children **" + "w" * 15
    file = answers(tmp_path / "a.csv", 998)
    sent = cli("submit", file, "--track", "cvr", "--config", 2, "--name", name, "--to", server)
    digest = re.search(r"\b[0-9a-f]{12}\b", sent.stdout)[0]
    page = visit(f"?entry={digest}", phone=True, dark=True)
    model = page.locator("#view-models")
    expect(model.get_by_role("heading", level=2)).to_have_text(name)
    expect(model.get_by_role("img").first).to_be_visible()
    screenshot(page, "phone-model")
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    with page.expect_download() as download:
        model.get_by_role("link", name="Download the submission").click()
    assert download.value.suggested_filename.endswith(f"-cvr-{digest}.sub")

    model.get_by_role("link", name="task_size").click()
    row = page.locator("#view-cvr .sb-board tr", has_text=name)
    expect(row).to_be_visible()
    expect(row).to_contain_text("unverified")
    page.locator("#view-cvr .sb-scroll").first.evaluate("(table) => table.scrollTo(999, 0)")
    assert row.locator(".sb-name").bounding_box()["x"] >= 0
    screenshot(page, "phone-board")
    for tab, view in (("Visual search", "search"), ("Models", "models"), ("Overview", "overview")):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator(f"#view-{view} .sb-name").first).to_be_visible()
        screenshot(page, f"phone-{view}")
        assert page.evaluate(LEAST_CONTRAST) >= 4.5

    slow_down(page)
    page.get_by_role("tab", name="Models").click()
    expect(model.get_by_role("searchbox")).to_be_visible()
    model.get_by_role("searchbox").press_sequentially("odog", delay=600)
    expect(model.get_by_role("searchbox")).to_have_value("odog")
    expect(model.locator(".sb-count")).to_have_text("5 models")
    name_link(model, "odog").click()
    model.get_by_role("link", name="Show this entry below").last.click()
    expect(model.locator(".sb-section h3")).not_to_contain_text("battery")
    expect(model.locator(".sb-section h3")).to_be_in_viewport()

    visit.expected.append("ERR_FAILED|Failed to fetch")
    page.route(re.compile("component_server"), lambda route: route.abort())
    page.get_by_role("tab", name="Reasoning").click()
    expect(page.get_by_text("The server did not answer.")).to_be_visible()


def test_a_view_comes_back_when_gradio_puts_its_placeholder_over_it(visit):
    page = visit("?tab=models")
    page.add_init_script(
        """Object.defineProperty(window, "sightbench", { configurable: true, set(own) {
          const addView = (name, element, props, render) => {
            const placeholder = props.value;
            if (name === "models") window.reset = () => { props.value = placeholder; };
            own.addView(name, element, props, render);
          };
          Object.defineProperty(window, "sightbench", { value: { ...own, addView } });
        }});"""
    )
    page.reload()
    names = page.locator("#view-models .sb-name").first
    expect(names).to_be_visible()
    page.evaluate("async () => { reset(); await new Promise((done) => setTimeout(done)); }")
    expect(names).to_be_visible()
