"""The page's HTML and files, without a browser."""

import csv
import io
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

import sightbench as sb
from sightbench.space.leaderboard import Leaderboard, score_for_store
from sightbench.space.leaderboard.boards import standings
from sightbench.space.leaderboard.models import model_key
from sightbench.space.leaderboard.names import with_model
from sightbench.space.pages.board import board_page
from sightbench.space.pages.figures import figures_html
from sightbench.space.pages.headline import headline
from sightbench.space.pages.links import LINKS
from sightbench.space.pages.query import BoardQuery
from sightbench.space.pages.routing import Pages
from sightbench.space.server.downloads import download_routes
from sightbench.space.store import Store
from sightbench.tracks import get_track

AWKWARD = "=1+1\"'><img src=x onerror=alert(1)> \\input{a} 5% $x^$ é"


class Page(HTMLParser):
    """The text, the elements, and the rows of each table by its label."""

    def __init__(self, markup):
        super().__init__()
        self.text, self.elements, self.tables = "", [], {}
        self._rows, self._in_cell = [], False
        self.feed(markup)

    def handle_starttag(self, name, attributes):
        attributes = dict(attributes)
        self.elements.append((name, attributes))
        if name in ("div", "table") and "aria-label" in attributes:
            self._rows = self.tables[attributes["aria-label"]] = []
        elif name == "tr":
            self._rows.append([])
        elif name in ("td", "th"):
            self._rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, name):
        self._in_cell &= name not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self._rows[-1][-1] += data

    def values(self, attribute):
        return [own[attribute] for _, own in self.elements if attribute in own]


def board_of(leaderboard, entry):
    return next(each for each in leaderboard.boards() if each.key == entry.board_key)


def named(entries, name, config=None):
    own = (entry for entry in entries if entry.name == name)
    return next(entry for entry in own if config in (None, entry.result.manifest.config))


@pytest.fixture(scope="module")
def leaderboard(tmp_path_factory, answers):
    """Alice and Bob have each sent a model of the same awkward name."""
    folder = tmp_path_factory.mktemp("pages")
    board = Leaderboard(Store(folder / "store"))
    for submitter, right in (("alice", 900), ("alice", 700), ("bob", 500)):
        plain = sb.load_submission(answers(folder / "a.csv", right), "cvr", "task_size")
        texts = dict.fromkeys(("name", "revision", "trained_on"), AWKWARD)
        sent = with_model(plain, **texts, notes=(AWKWARD,), parameters={AWKWARD: AWKWARD})
        board.add(score_for_store(sent, {}), submitter)
    return board


@pytest.fixture(scope="module")
def uploads(leaderboard):
    """Best first."""
    return board_of(leaderboard, named(leaderboard.entries(), AWKWARD)).entries


@pytest.fixture(scope="module")
def view(leaderboard):
    pages = Pages(leaderboard)
    return lambda tab, **fields: Page(pages.render(tab, fields))


@pytest.fixture(scope="module")
def client(leaderboard):
    return TestClient(Starlette(routes=download_routes(leaderboard)))


@pytest.fixture(scope="module")
def illusions(leaderboard):
    return board_of(leaderboard, named(leaderboard.entries(), "odog"))


def test_a_board_has_people_tiers_and_intervals(view, illusions):
    page = view("brightness", board=illusions.key)
    head, people, *rows = page.tables[illusions.title]
    assert {"assimilation", "contrast", "neutral", "share_correct"} <= set(head)
    assert people[:3] == ["", "people human ", "0.864 0.829 to 0.903"]
    by_name = {row[1].strip(): row for row in rows}
    assert by_name["odog verified"][2] == "0.687 0.594 to 0.773"
    assert by_name["border_contrast trivial"][2].startswith("0.500")
    assert [int(row[0]) for row in rows] == [illusions.ranks[e.digest] for e in illusions.entries]
    assert "family_white" in page.tables["By family of illusion (model-labelled)"][0]


def test_an_interval_is_drawn_where_its_numbers_say(illusions):
    board = standings([named(illusions.entries, "odog")])[0]
    page = Page(board_page(get_track("brightness"), [board], board))
    assert page.tables[board.title][0][3] == "95% interval0.51"  # The axis runs from 0.5 to 1.
    drawn = {own.get("class"): own.get("style") for _, own in page.elements}
    left, right, dot = map(float, re.findall(r"[\d.]+", drawn["sb-range"] + drawn["sb-dot"]))
    values = [0.5 + share / 200 for share in (left, 100 - right, dot)]
    assert values == pytest.approx([0.594, 0.773, 0.687], abs=0.001)


def test_boards_state_their_caveats_and_keep_reported_rows_apart(view, leaderboard):
    trained = board_of(leaderboard, named(leaderboard.entries(), "wren"))
    page = view("cvr", board=trained.key)
    assert "nothing about training seeds" in page.text and "500 a task" in page.text
    assert "reported, on other stimuli" in page.tables[trained.title][1][1]
    assert len(page.tables["Published results, as reported"]) == 1 + 14
    assert "from the board “elementary: individual, scratch”: chance, cues." in page.text
    assert "ResNet-50" not in str(page.tables[trained.title])
    assert "crops of their scenes" in view("search").text
    remarks = dict(view("search").tables["Remarks on entries"])
    assert "Fitted on this dataset's scanpaths" in remarks["guided"]
    assert "not recomputed" in view("search").text and "not recomputed" not in page.text


def test_an_unranked_table_has_no_ranks(view, leaderboard):
    board = board_of(leaderboard, named(leaderboard.entries(), "jump_to_box"))
    page = view("search", board=board.key)
    assert "ranks nobody" in page.text and page.tables[board.title][0][:2] == ["Model", "AUCperf"]


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (("odog", "border_contrast"), "odog has the best agreement, 0.687."),
        (("flodog", "flodog_paper"), "It shares the first tier with 1 other entry."),
        (("highpass", "border_contrast"), "The trivial row border_contrast is in the first tier"),
        (("border_contrast",), "a trivial row, has the best agreement, 0.500. No model is ranked"),
    ],
)
def test_the_headline_claims_no_more_than_the_ranks(illusions, names, words):
    board = standings([named(illusions.entries, name) for name in names])[0]
    assert words in Page(headline(board, LINKS)).text


def test_the_headline_owns_up_to_a_trivial_or_unverified_leader(illusions):
    odog = named(illusions.entries, "odog")
    trivial = replace(odog, result=with_model(odog.result, role="trivial"))
    text = Page(headline(standings([trivial, named(illusions.entries, "highpass")])[0], LINKS)).text
    assert text.startswith("odog, a trivial row,") and "No model here beats it" in text
    upload = replace(named(illusions.entries, "flodog"), verified=False)
    text = Page(headline(standings([upload, odog])[0], LINKS)).text
    assert "unverified; the best verified model is odog, 0.687" in text


def test_pages_hold_every_entry_once_and_the_trivial_rows_always(illusions):
    odog = named(illusions.entries, "odog")
    copies = [
        replace(odog, digest=f"{n:064x}", result=with_model(odog.result, name=f"m{n:03}"))
        for n in range(120)
    ]
    board = standings([*copies, named(illusions.entries, "border_contrast")])[0]

    def names(**fields):
        page = board_page(get_track("brightness"), [board], board, BoardQuery.from_address(fields))
        return [row[1].split()[0] for row in Page(page).tables[board.title][2:] if len(row) > 1]

    pages = [names(page=number) for number in "123"]
    assert [name for page in pages for name in page[:-1]] == [entry.name for entry in copies]
    assert [(len(page), page[-1]) for page in pages] == [
        (n, "border_contrast") for n in (51, 51, 21)
    ]
    assert names(page="99") == pages[2] and names(page="²") == pages[0]
    assert names(search="M11 9", models="on") == ["m119"]


def test_search_filters_and_order(view, leaderboard, uploads):
    board = board_of(leaderboard, uploads[0])
    assert len(view("cvr", board=board.key, search="BOB").tables[board.title]) == 3
    assert "No entry matches" in view("cvr", board=board.key, verified="on").text
    board = board_of(leaderboard, named(leaderboard.entries(), "gold_standard"))
    for fields, is_shown in (({}, True), ({"ranked": "on"}, False)):
        rows = view("search", board=board.key, **fields).tables[board.title]
        assert ("gold_standard" in str(rows)) == is_shown
    head, _, *rows = view("search", board=board.key, sort="NSShsp").tables[board.title]
    values = [float(row[head.index("NSShsp")]) for row in rows]
    assert values == sorted(values, reverse=True)


def test_a_strangers_text_stays_text_everywhere(view, leaderboard, uploads):
    alice, bob = model_key(uploads[0]), model_key(uploads[2])
    pages = [
        view("cvr", board=uploads[0].board_key, search=AWKWARD, sort=AWKWARD),
        view("models", search=AWKWARD),
        view("models", model=alice, figures="on"),
        view("compare", a=alice, b=bob),
    ]
    for page in pages:
        assert AWKWARD in page.text and not page.values("onerror")
        assert all(source.startswith("data:image/png") for source in page.values("src"))
    assert len(pages[2].values("src")) == 2 and all(AWKWARD in a for a in pages[2].values("alt"))


def test_a_stranger_cannot_add_to_anothers_page(view, uploads):
    best, second, bobs = uploads
    page = view("models", entry=second.digest[:12])
    assert "Submitted by alice" in page.text and "bob" not in page.text
    assert "accuracy 0.900" in page.text and "accuracy 0.700" in page.text
    assert second.digest in page.text and best.digest not in page.text
    assert "0.900" not in view("models", model=model_key(bobs)).text


def test_a_comparison_is_paired(view, uploads):
    page = view("compare", a=model_key(uploads[0]), b=model_key(uploads[0]))
    _, first, second, difference, interval = page.tables["Differences"][1]
    assert (first, second, difference) == ("0.900", "0.700", "0.200")
    # They differ on 200 problems of 1,000, all one way. Unpaired, the margin would be 0.034.
    margin = 1.96 * (0.2 * 0.8 / 1000) ** 0.5
    low, high = map(float, interval.split(" to "))
    assert (low, high) == pytest.approx((0.2 - margin, 0.2 + margin), abs=0.003)


def test_models_on_other_data_are_not_paired(view, leaderboard, uploads):
    wren, odog = (model_key(named(leaderboard.entries(), name)) for name in ("wren", "odog"))
    assert "different data" in view("compare", a=model_key(uploads[0]), b=wren).text
    assert "Only odog is on this track" in view("compare", a=odog, b=wren).text


def test_without_the_human_data_figures_are_drawn_or_explained(leaderboard):
    page = Page(figures_html([named(leaderboard.entries(), "guided", "interiors")], {}))
    assert len(page.values("src")) == 3
    assert "scanpaths and maps are left out" in page.text


def test_a_stale_link_says_so(view):
    for tab, field in (
        ("cvr", "board"),
        ("models", "model"),
        ("models", "entry"),
        ("compare", "a"),
    ):
        assert "not on this leaderboard" in view(tab, **{field: "0" * 12}).text


def test_a_withdrawn_entry_shows_its_reason_and_is_not_offered(tmp_path, leaderboard, uploads):
    board = Leaderboard(Store(tmp_path))
    digest = board.submit(leaderboard.submission(uploads[0].digest)).digest
    board.store.decide(digest, "withdraw", "It read the answers.")
    text = Page(Pages(board).render("models", {"entry": digest})).text
    assert "It read the answers." in text and "Provenance" not in text
    client = TestClient(Starlette(routes=download_routes(board)))
    assert client.get(f"/download/submission/{digest}.sub").status_code == 404


def test_tables_download_with_names_as_text(client, leaderboard, uploads):
    board = board_of(leaderboard, uploads[0])
    text = client.get(LINKS.table(board, ".csv")).content.decode()
    assert text.startswith("\ufeff")
    _, best, *_ = csv.DictReader(io.StringIO(text[1:]))
    assert (best["rank"], best["model"], best["submitter"]) == ("1", f"'{AWKWARD}", "alice")
    assert float(best["accuracy_low"]) < float(best["accuracy"]) == 0.9
    assert (best["status"], best["digest"]) == ("unverified", uploads[0].digest)
    latex = client.get(LINKS.table(board, ".tex")).text
    assert r"\textbackslash{}input\{a\} 5\% \$x\textasciicircum{}\$" in latex
    assert re.search(r"^1 & .* & \$0\.900\$ & ", latex, re.MULTILINE)


def test_a_submission_downloads_whole_under_a_plain_name(client, uploads, tmp_path):
    answer = client.get(LINKS.submission(uploads[0]))
    assert re.fullmatch(
        r'attachment; filename="[\w-]+\.sub"', answer.headers["content-disposition"]
    )
    (tmp_path / "a.sub").write_bytes(answer.content)
    assert sb.load_submission(tmp_path / "a.sub").digest == uploads[0].digest


def test_a_visitors_submission_on_others_search_data_does_not_download(search_folder, tmp_path):
    board = Leaderboard(Store(tmp_path / "store"), {"rooms": search_folder})
    entry = board.submit(sb.run("uniform", "search", data_dir=search_folder)).entry
    client = TestClient(Starlette(routes=download_routes(board)))
    assert board.store.has_submission(entry.digest)
    assert client.get(LINKS.submission(entry)).status_code == 404
    page = Page(Pages(board).render("models", {"entry": entry.digest}))
    assert "is not offered" in page.text and LINKS.submission(entry) not in page.values("href")


def test_nothing_else_downloads(client, view, leaderboard, illusions):
    guided = named(leaderboard.entries(), "guided", "interiors")
    assert "The submission is not offered" in view("models", entry=guided.digest).text
    others = ["download/submission/store.sub", "download/board/none.csv"]
    for address in (LINKS.submission(guided), LINKS.table(illusions, ".json"), *others):
        assert client.get(address).status_code == 404
