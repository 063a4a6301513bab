"""The examples in the README, the manual and the metric cards run, and links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("metrics/*/README.md")])
EXAMPLE = re.compile(
    r"(?<!<!-- not run -->\n)^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S
)


def pages(pattern):
    chosen = [page for page in PAGES if pattern.search(page.read_text())]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


@pages(EXAMPLE)
def test_examples_run_and_print_what_they_show(page, tmp_path, monkeypatch, capsys):
    examples = EXAMPLE.findall(page.read_text())
    script = tmp_path / "example.py"
    script.write_text("\n".join(code for code, _ in examples))
    (tmp_path / "metrics").symlink_to(ROOT / "metrics")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="example")
    printed = capsys.readouterr().out
    for _, shown in examples:
        assert shown in printed


LINK = re.compile(r"\]\((?!https?:)([^)#]+)")


@pages(LINK)
def test_links_lead_to_files(page):
    assert [
        link for link in LINK.findall(page.read_text()) if not (page.parent / link).exists()
    ] == []


def test_the_task_catalogue_follows_from_the_registry():
    generator = runpy.run_path(str(ROOT / "docs" / "generate.py"))
    assert generator["catalogue"]() == (ROOT / "docs" / "cvr-tasks.md").read_text()
    for name, picture in generator["task_pictures"]().items():
        assert (ROOT / "docs" / name).read_bytes() == picture, name
