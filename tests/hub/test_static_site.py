"""`sightbench publish site`."""

import csv
import io
from html.parser import HTMLParser

import pytest

import sightbench as sb
from sightbench.board import Leaderboard
from sightbench.board.store import Store
from sightbench.loaders.search import datasets
from sightbench.space.pages import routing

NAME = "<script>../mine!</script>"


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.targets, self.text = set(), set(), ""
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.targets |= {value for name, value in attributes if name in ("href", "src")}

    def handle_data(self, data):
        self.text += data


@pytest.fixture(autouse=True)
def few_figures(monkeypatch):
    """Only one model's are drawn, as they are slow. Its rows are on other people's data."""
    draw, open_data, opened = routing.draw_figures, datasets.open_data, []

    def some(entries, data):
        is_drawn = (entries[0].name, entries[0].result.manifest.config) == ("guided", "interiors")
        return draw(entries, data) if is_drawn else ({}, (), ())

    def watched(config, *rest, **options):
        opened.append(config)
        return open_data(config, *rest, **options)

    monkeypatch.setattr(routing, "draw_figures", some)
    monkeypatch.setattr(datasets, "open_data", watched)
    yield
    assert "interiors" not in opened


@pytest.fixture
def store(tmp_path):
    class Mine:
        name = NAME

        def choose(self, panels, task):
            return [[1, 0, 0, 0]] * len(panels)

    board = Leaderboard(Store(tmp_path / "store"))
    board.submit(sb.run(Mine(), "cvr", "task_size", test_size=4, skip_test_gen=True))
    return board.store


def test_the_folder_is_a_whole_site_with_no_script(hub, cli, store, tmp_path):
    done = cli("publish", "site", "--out", tmp_path / "site", "--store", store.folder)
    assert done.returncode == 0, done.stderr
    assert not hub.requests
    files = {path.name: path.read_bytes() for path in (tmp_path / "site").iterdir()}
    pages = {name: Page(content) for name, content in files.items() if name.endswith(".html")}
    targets = {target for page in pages.values() for target in page.targets}
    assert any(target.startswith("data:image/png") for target in targets)
    assert {each for each in targets if not each.startswith("data:")} == files.keys() - {
        "README.md"
    }
    assert not any({"script", "form"} & page.tags for page in pages.values())
    assert NAME in pages["models.html"].text

    boards = Leaderboard(store).boards()
    assert sum(name.startswith("board-") for name in pages) == len(boards)
    search = next(board for board in boards if board.track == "search")
    rows = csv.DictReader(io.StringIO(files[f"board-{search.key}.csv"].decode("utf-8-sig")))
    best = max(float(row["gain"]) for row in rows if row["rank"])
    assert best == pytest.approx(search.ranked[0].result.scores["gain"].value, abs=1e-3)
    assert f"{best:.3f}" in pages[f"board-{search.key}.html"].text


def test_a_withdrawn_entry_leaves_the_published_site(hub, cli, store, monkeypatch, tmp_path):
    monkeypatch.setattr("sightbench.board.leaderboard.BASELINE_ROWS", tmp_path / "no rows")
    assert cli("publish", "site", "--store", store.folder).returncode == 0
    space = hub.repos["space", "alice/sightbench-site"]
    assert space.sdk == "static" and b"mine!" in space.files["models.html"]
    store.decide(store.digests()[0], "withdraw")
    before = set(space.files)
    assert "updated" in cli("publish", "site", "--store", store.folder).stdout
    assert set(space.files) < before
    assert not [name for name, content in space.files.items() if b"mine!" in content]


def test_a_mistyped_store_is_not_taken_for_an_empty_one(hub, cli, tmp_path):
    done = cli("publish", "site", "--store", tmp_path / "absent")
    assert done.returncode == 2 and "Check the path" in done.stderr and not hub.repos
