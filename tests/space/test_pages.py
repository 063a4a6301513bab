"""The page's HTML and files, without a browser."""

import csv
import io
import re
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser
from urllib.parse import parse_qsl

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

import sightbench as sb
from sightbench.board import Leaderboard, Sender, score_for_store
from sightbench.board.models import model_key
from sightbench.board.store import Contents, Entry, Store
from sightbench.core import files
from sightbench.core.result import ReportedRow, with_model
from sightbench.space.pages.figures import draw_figures
from sightbench.space.pages.links import LINKS
from sightbench.space.pages.routing import Pages
from sightbench.space.server import download_routes
from sightbench.tracks import all_tracks, get_track

AWKWARD = "=1+1\"'><img src=x onerror=alert(1)> \\input{a} 5% $x^$ é"


class Page(HTMLParser):
    """The text, the elements, and the rows of each table by its label."""

    def __init__(self, markup):
        super().__init__()
        self.text, self.elements, self.tables = "", [], {}
        self._rows, self._in_cell = [], False
        self.markup = str(markup)
        self.feed(self.markup)
        self.text = " ".join(self.text.split())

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
        if name in ("td", "th"):
            self._rows[-1][-1], self._in_cell = " ".join(self._rows[-1][-1].split()), False

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self._rows[-1][-1] += data

    def values(self, attribute):
        return [own[attribute] for _, own in self.elements if attribute in own]

    def link(self, text):
        """The address of the first link with this text."""
        return unescape(re.search(rf'<a [^>]*href="([^"]*)"[^>]*>{text}</a>', self.markup)[1])


def fields_of(address):
    return dict(parse_qsl(address.partition("?")[2]))


def board_of(leaderboard, entry):
    return next(each for each in leaderboard.boards() if each.key == entry.board_key)


def changed(entry, name, verified=True, **model):
    result = with_model(entry.result, name=name, **model)
    digest = files.digest([entry.digest, name, model])
    return Entry(digest, result, verified, baseline=verified)


@pytest.fixture
def holding(monkeypatch, tmp_path):
    """A leaderboard of these entries alone."""
    monkeypatch.setattr("sightbench.board.leaderboard.BASELINE_ROWS", tmp_path / "none")

    def make(*entries):
        store, contents = Store(tmp_path / "store"), Contents(entries, {})
        store.contents = lambda: contents
        return Leaderboard(store)

    return make


def shown(board, tab="cvr", /, **fields):
    return Page(Pages(board).render(tab, fields))


def names(page):
    """Of the rows of the page's first table, without their marks."""
    head, *rows = next(rows for label, rows in page.tables.items() if rows)
    return [row[head.index("Model")].split()[0] for row in rows if len(row) > 1]


@pytest.fixture(scope="module")
def leaderboard(tmp_path_factory, answers):
    """Alice and Bob have each sent a model of the same awkward name."""
    folder = tmp_path_factory.mktemp("pages")
    board = Leaderboard(Store(folder / "store"))
    for submitter, right in (("alice", 900), ("alice", 700), ("bob", 500)):
        plain = sb.load_submission(answers(folder / "a.csv", right), "cvr", "task_size")
        texts = dict.fromkeys(("name", "revision", "trained_on"), AWKWARD) | {"tuned_on": "battery"}
        sent = with_model(plain, **texts, notes=(AWKWARD,), parameters={AWKWARD: AWKWARD})
        link = 'https://example.org/"><img/src=x/onerror=alert(1)>'
        details = {"description": AWKWARD, "authors": AWKWARD, "paper": link}
        board.add(score_for_store(sent, {}), Sender(submitter), details)
    return board


@pytest.fixture(scope="module")
def uploads(leaderboard):
    """With an accuracy of 0.9, 0.7 and 0.5."""
    return board_of(leaderboard, next(e for e in leaderboard.entries() if e.submitter)).entries


@pytest.fixture(scope="module")
def plain(uploads):
    return [changed(entry, "plain", tuned_on=None) for entry in uploads]


@pytest.fixture(scope="module")
def view(leaderboard):
    pages = Pages(leaderboard)
    return lambda tab, **fields: Page(pages.render(tab, fields))


@pytest.fixture(scope="module")
def client(leaderboard):
    return TestClient(Starlette(routes=download_routes(leaderboard)))


def test_every_term_on_every_board_is_explained_where_it_stands(view, leaderboard):
    for board in leaderboard.boards():
        page = view(board.track, board=board.key)
        targets = set(page.values("popovertarget"))
        assert targets <= set(page.values("id"))
        terms = {*board.board.columns, *(t for entry in board.entries for t in entry.training)}
        assert {f"{board.track}-term-{term}" for term in terms} <= targets, board.title


def on_main_board(entry, track, name, scores, human, **model):
    """A made-up entry. It is ranked by the first of its scores."""
    result, template = entry.result, entry.scores["accuracy"]
    scores, human = (
        {key: replace(template, value=value) for key, value in own.items()}
        for own in (scores, human)
    )
    place = {"track": track, "config": get_track(track).default_config}
    board = {"family": track, "ranked_by": next(iter(scores)), "columns": tuple(scores)}
    manifest, board = (
        result.manifest.model_copy(update=place),
        result.board.model_copy(update=board),
    )
    result = replace(result, manifest=manifest, board=board, scores=scores, human=human)
    return changed(Entry(track, result), name, **model)


def test_the_search_board_opens_with_the_gain_that_stands_for_peoples():
    rows = next(rows for rows in shown(Leaderboard(), "search").tables.values() if rows)
    people, *others = (row for row in rows if "other_people" in str(row[1:2]))
    assert people is rows[1] and people[1].startswith("people")
    assert [row[2] for row in others] == [people[2]]


def test_people_stand_beside_models_on_every_track_and_in_one_picture(holding, plain):
    reasoning = {"accuracy": 0.5, "accuracy_human_tasks": 0.875}, {"accuracy_human_tasks": 0.75}
    entries = [
        on_main_board(plain[0], "cvr", "alone", *reasoning),
        on_main_board(plain[0], "cvr", "zed", *reasoning),
        on_main_board(plain[0], "brightness", "zed", {"alignment": -0.1}, {"alignment": 1.0}),
        on_main_board(plain[0], "search", "zed", {"gain": 0.4}, {}),
        on_main_board(plain[0], "search", "habit", {"gain": 0.3}, {}, role="trivial"),
        on_main_board(plain[0], "search", "other_people", {"gain": 0.8}, {}, role="reference"),
    ]
    board = holding(*entries)
    for page in (shown(board, "overview"), shown(board, "models", entry=entries[1].digest)):
        titles = ("Reasoning", "Brightness", "Visual search")
        firsts = [page.tables[f"{title}, beside people"][0] for title in titles]
        people = [(row[0].split()[0], row[2]) for row in firsts]
        assert people == [("people", "0.750"), ("ceiling", "1.000"), ("people", "0.800")]
    rows = shown(board, "overview").tables["How far models are from people"]
    # A model that sees nothing scores 0.25 by guessing, 0, and 0.3 by habit.
    assert rows[1:] == [["zed", "125%", "−10%", "20%"]]
    assert shown(board, "models").tables["Models"][1][0] == "zed"


def test_a_board_has_people_ranks_marks_and_drawn_intervals(holding, plain):
    board = holding(changed(plain[0], "a", tuned_on="task_size"), changed(plain[1], "b"))
    page = shown(board)
    _, people, first, second = page.tables[board.boards()[0].title]
    assert people[1].startswith("people human reported, on other stimuli")
    assert first[0] == "1" and first[1].startswith("a verified tuned on task_size")
    value, low, _, high = second[2].split()
    # The binomial interval of 700 right in 1,000.
    assert [value, float(low), float(high)] == pytest.approx(["0.700", 0.672, 0.728], abs=0.004)
    start, end = map(float, re.findall(r"<span>([\d.]+)</span>", page.markup))
    drawn = {own.get("class"): own.get("style") for _, own in page.elements}
    left, right, dot = map(float, re.findall(r"[\d.]+", drawn["sb-range"] + drawn["sb-dot"]))
    values = [start + (end - start) * share / 100 for share in (left, 100 - right, dot)]
    assert values == pytest.approx([float(low), float(high), 0.7], abs=0.001)


def test_the_headline_claims_no_more_than_the_ranks(holding, plain):
    best, middle, _ = plain
    model, trivial = changed(middle, "net"), changed(best, "rule", role="trivial")
    for entries, words in (
        ([changed(best, "top"), model], "top has the best accuracy of the models, 0.900."),
        ([model, changed(middle, "twin")], "It shares rank 1 with 1 other."),
        ([model, trivial], "That is below the trivial row rule, 0.900."),
        ([changed(best, "top"), trivial], "not reliably above the trivial row rule, 0.900."),
        ([trivial], "No model is ranked here yet."),
        ([changed(best, "new", False), model], "unverified; the best verified model is net, 0.700"),
    ):
        assert words in shown(holding(*entries)).text


def test_the_headline_follows_the_filter(holding, plain):
    board = holding(changed(plain[0], "top", False), changed(plain[1], "net"))
    for fields in ({"verified": "on"}, {"search": "net"}):
        text = shown(board, **fields).text
        assert "net has the best accuracy of the models shown, 0.700. It has rank 2" in text
    assert "None of the rows shown has a rank." in shown(board, search="nobody").text


def test_rounding_does_not_lift_an_upload_above_a_verified_row(holding, plain):
    score = plain[0].scores["accuracy"]
    lifted = replace(score, value=score.value + 2e-5, draws=score.draws + 2e-5)
    result = replace(plain[0].result, scores={"accuracy": lifted})
    upload, verified = changed(Entry("a", result), "again", False), changed(plain[0], "ours")
    (board,) = holding(upload, verified).boards()
    assert board.ranked == [verified, upload] and set(board.ranks.values()) == {1}


def test_pages_hold_every_entry_once_and_the_trivial_rows_always(holding, plain):
    copies = [changed(plain[0], f"m{n:03}") for n in range(120)]
    board = holding(*copies, changed(plain[2], "rule", role="trivial"))
    pages = [names(shown(board, p=number))[1:] for number in "123"]
    assert [name for page in pages for name in page[:-1]] == [entry.name for entry in copies]
    assert [(len(page), page[-1]) for page in pages] == [(n, "rule") for n in (51, 51, 21)]
    assert fields_of(shown(board).link("Next"))["p"] == "2"
    for fields, page in (({"p": "99"}, 2), ({"p": "²"}, 0)):
        assert names(shown(board, **fields))[1:] == pages[page]
    assert names(shown(board, search="M11 9", models="on")) == ["people", "m119"]


def test_published_rows_filters_and_order_reach_the_table_and_its_files(
    holding, plain, monkeypatch
):
    def training(self, manifest):
        return {"Weights": "scratch" if manifest.model.name == "mid" else "pretrained"}

    published = [ReportedRow("paper", {"accuracy": 0.8}, "A et al.", {"Weights": "scratch"})]
    monkeypatch.setattr(type(get_track("cvr")), "training", training)
    monkeypatch.setattr(type(get_track("cvr")), "reported", lambda *_: published)
    rule = changed(plain[2], "rule", role="trivial")
    board = holding(changed(plain[0], "top", False), changed(plain[1], "mid"), rule)
    web = TestClient(Starlette(routes=download_routes(board)))
    reverse = fields_of(shown(board).link("accuracy"))
    assert "reverse" not in fields_of(shown(board, **reverse).link("accuracy"))
    for fields, expected in (
        ({}, "top mid rule paper"),
        (reverse, "rule mid top paper"),
        ({"search": "P", "models": "on"}, "top paper"),
        ({"Weights": "scratch", "models": "on"}, "mid paper"),
        ({"Weights": "scratch", "verified": "on"}, "mid rule"),
        ({"verified": "on"}, "mid rule"),
        ({"ranked": "on"} | reverse, "mid top"),
        ({"search": "TOP"}, "top rule"),
    ):
        page, rows = shown(board, **fields), ["people", *expected.split()]
        assert names(page) == rows
        table = web.get(page.link("Download CSV")).content.decode("utf-8-sig")
        assert [row["model"] for row in csv.DictReader(io.StringIO(table))] == rows
        first_part = web.get(page.link("Download LaTeX")).text.partition("bottomrule")[0]
        assert re.findall(rf"\b({'|'.join(rows)})\b", first_part) == rows
    *_, reason, paper = shown(board).tables[board.boards()[0].title]
    assert reason == ["Published results, not comparable with the rows above. A et al."]
    assert paper[:2] == ["", "paper reported, not comparable weights: scratch"]
    assert "No entry matches" in shown(board, search="nobody").text


def test_entries_of_one_name_are_told_apart(view, uploads):
    page = view("cvr", board=uploads[0].board_key)
    assert all(f"#{entry.digest[:6]}" in page.text for entry in uploads)
    found = view("cvr", board=uploads[0].board_key, search=f"#{uploads[1].digest[:6]}")
    assert "0.700" in found.text and "1 of 3 rows" in found.text


def test_a_strangers_text_stays_text_everywhere(view, holding, uploads):
    alice, bob = model_key(uploads[0]), model_key(uploads[2])
    pages = [
        view("cvr", board=uploads[0].board_key, search=AWKWARD, sort=AWKWARD),
        view("models", search=AWKWARD),
        view("models", model=alice, figures="on"),
        view("compare", a=alice, b=bob),
        shown(holding(changed(uploads[0], "tuned", tuned_on=AWKWARD))),
    ]
    for page in pages:
        assert AWKWARD in page.text and not page.values("onerror")
        assert all(source.startswith("data:image/png") for source in page.values("src"))
    assert pages[2].values("src") and all(AWKWARD in a for a in pages[2].values("alt"))
    assert uploads[0].details.paper in pages[2].values("href")


def test_a_stranger_cannot_add_to_anothers_page(view, uploads):
    best, second, bobs = uploads
    page = view("models", entry=second.digest[:12])
    assert "Submitted by alice" in page.text and "bob" not in page.text
    assert "accuracy 0.900" in page.text and "accuracy 0.700" in page.text
    assert second.digest in page.text and best.digest not in page.text
    assert "0.900" not in view("models", model=model_key(bobs)).text


@pytest.mark.parametrize("description", ["It is small.", "It is small. " + 400 * "x"])
def test_a_model_s_description_stands_whole_and_once(holding, uploads, description):
    details = uploads[0].details.model_copy(update={"description": description})
    entry = replace(uploads[0], details=details, submitter=None, secret_hash=None)  # So no form.
    page = Page(Pages(holding(entry)).render("models", {"model": model_key(entry)}))
    assert page.text.count(description) == 1


def test_a_comparison_is_paired(view, uploads):
    page = view("compare", a=model_key(uploads[0]), b=model_key(uploads[0]))
    assert page.text.index("is unverified") < page.text.index("Paired 95% interval")
    _, first, second, difference, _ = page.tables["Differences"][1]
    value, low, _, high = difference.split()
    assert (first, second, value) == ("0.900", "0.700", "0.200")
    # They differ on 200 problems of 1,000, all one way. Unpaired, the margin would be 0.034.
    margin = 1.96 * (0.2 * 0.8 / 1000) ** 0.5
    assert (float(low), float(high)) == pytest.approx((0.2 - margin, 0.2 + margin), abs=0.003)


def test_a_comparison_gives_the_commands_verdict_without_stored_resamples(
    leaderboard, uploads, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "sightbench.space.pages.routing.draw_figures", lambda *_, **__: ({}, (), ())
    )
    store, submissions = Store(tmp_path), [leaderboard.submission(e.digest) for e in uploads[::2]]
    for submission in submissions:
        scored = score_for_store(submission, {})
        bare = {name: replace(score, draws=None) for name, score in scored.result.scores.items()}
        store.add(replace(scored, result=replace(scored.result, scores=bare)))
    a, b = (model_key(Leaderboard(store).entry(each.digest)) for each in submissions)
    page = shown(Leaderboard(store), "compare", a=a, b=b, figures="on")
    gap = sb.compare(*submissions).to_dict()["pairs"][0]["scores"]["accuracy"]
    assert "(A) has a reliably higher accuracy" in page.text
    assert page.tables["Differences"][1][3] == f"0.400 {gap['low']:.3f} to {gap['high']:.3f}"


def test_a_comparison_prefers_the_main_data_and_offers_the_rest(holding, plain):
    """On the main data they stand on different boards, and on the other data on one."""

    def on(entry, name, family, variant, n):
        board = entry.result.board.model_copy(update={"family": family, "variant": variant})
        score = replace(entry.scores["accuracy"], n=n)
        result = replace(entry.result, board=board, scores={"accuracy": score})
        return changed(Entry(family, result), name)

    a, b = on(plain[0], "a", "main", "x", 2000), on(plain[1], "b", "main", "y", 2000)
    board = holding(a, b, on(plain[2], "a", "small", "x", 9), on(plain[0], "b", "small", "x", 9))
    fields = {"a": model_key(a), "b": model_key(b)}
    page = shown(board, "compare", **fields)
    assert "a has a reliably higher" in page.text
    other = [value for value in page.values("value") if "-" in value][1]
    assert "b has a reliably higher" in shown(board, "compare", **fields, cvr=other).text
    small = next(each for each in board.boards() if each.board.family == "small")
    came_from = fields_of(shown(board, board=small.key).link("Compare two models"))
    assert small.key in shown(board, "compare", **came_from).values("value")
    page = shown(board, "compare", **came_from, **fields)
    assert "b has a reliably higher" in page.text and "not both on the board" not in page.text
    assert "not both on the board" in shown(board, "compare", **fields, cvr="0" * 12).text


def test_models_on_other_data_are_not_paired(view, leaderboard, uploads):
    own, shipped = model_key(uploads[0]), model_key(leaderboard.boards("cvr")[0].entries[0])
    assert "different data" in view("compare", a=own, b=shipped).text
    odog = next(entry for entry in leaderboard.entries() if entry.name == "odog")
    assert "Only odog is on this track" in view("compare", a=own, b=model_key(odog)).text


def test_pages_need_no_figures_and_no_emblem(holding, plain, monkeypatch, tmp_path):
    monkeypatch.setattr("sightbench.views._FOLDER", tmp_path)
    board = holding(plain[0])
    assert "0.900" in shown(board, "overview").text and "No entries" in shown(board, "search").text
    page = shown(board, "models", entry=plain[0].digest, figures="on")
    assert "0.900" in page.text and not page.values("src")


def test_without_the_human_data_figures_are_drawn_or_explained(leaderboard):
    page = shown(
        leaderboard, "models", entry=leaderboard.boards("search")[0].entries[0].digest, figures="on"
    )
    assert page.values("src") and "are left out: they need the scenes" in page.text


def test_a_dark_page_may_invert_charts_but_no_image(leaderboard):
    odog = next(e for e in leaderboard.boards("brightness")[0].entries if e.name == "odog")
    captions = draw_figures([odog], {}).captions
    is_chart = {caption.split()[0]: picture.is_chart for picture, caption in captions.items()}
    assert is_chart == {"A": True, "Each": False, "Agreement": True}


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
    text = shown(board, "models", entry=digest).text
    assert "It read the answers." in text and "0.900" not in text
    client = TestClient(Starlette(routes=download_routes(board)))
    assert client.get(f"/download/submission/{digest}.sub").status_code == 404


def test_tables_download_with_names_as_text(client, leaderboard, uploads):
    board = board_of(leaderboard, uploads[0])
    text = client.get(LINKS.table(board, ".csv")).content.decode()
    assert text.startswith("\ufeff")
    _, best, *_ = csv.DictReader(io.StringIO(text[1:]))
    assert (best["rank"], best["model"], best["submitter"]) == ("1", f"'{AWKWARD}", "alice")
    assert float(best["accuracy_low"]) < float(best["accuracy"]) == 0.9
    assert best["status"].startswith("unverified, tuned on") and best["digest"] == uploads[0].digest
    latex = client.get(LINKS.table(board, ".tex")).text
    assert r"\textbackslash input\{a\} 5\% \$x\textasciicircum \$" in latex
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


def test_nothing_else_downloads(client, view, leaderboard):
    main = leaderboard.boards("search")[0]
    assert "The submission is not offered" in view("models", entry=main.entries[0].digest).text
    others = ["submission/store.sub", "board/none.csv", "kit/search/interiors.zip", "kit/a/b.zip"]
    for address in (LINKS.submission(main.entries[0]), LINKS.table(main, ".json")):
        assert client.get(address).status_code == 404
    assert {client.get(f"download/{each}").status_code for each in others} == {404}


def shipped_page(view, leaderboard, title):
    board = next(each for each in leaderboard.boards() if each.title.startswith(title))
    page = view(board.track, board=board.key)
    return page, page.tables[board.title]


def test_boards_state_their_caveats_and_keep_other_rows_apart(view, leaderboard):
    page, (_, people, *rows) = shipped_page(view, leaderboard, "elementary: six regimes")
    assert "nothing about training seeds" in page.text and "500 a task" in page.text
    assert "reported, on other stimuli" in people[1] and "not recomputed" not in page.text
    *ours, (reason,) = rows[:-14]
    assert "not comparable" in reason and "all 103 tasks" in reason
    assert all("reported" in row[1] for row in rows[-14:]) and "reported" not in str(ours)
    assert "all: six regimes" in view("cvr").text.partition("Published results are on")[2]

    page, rows = shipped_page(view, leaderboard, "Interiors")
    assert "crops of their scenes" in page.text and "not recomputed" in page.text
    assert "itted on" in dict(page.tables["Remarks on entries"])["guided"]
    divider = next(at for at, row in enumerate(rows) if row[0].startswith("Reference rows"))
    assert "reference" not in str(rows[2:divider]) and "reference" in rows[divider + 1][1]
    page, _ = shipped_page(view, leaderboard, "Interiors, 57 people: given")
    assert "Here for scale, from the board “Interiors, 57 people”" in page.text
    assert "family_white" in view("brightness").tables["By family of illusion (model-labelled)"][0]


def test_an_unranked_table_has_no_ranks(view, leaderboard):
    page, rows = shipped_page(view, leaderboard, "Interiors, 57 people: scanpaths")
    assert "ranks nobody" in page.text and rows[0][:2] == ["Model", "AUCperf"]


def test_the_first_screen_has_each_leader_between_trivial_and_people(view, leaderboard):
    page = view("overview")
    for track in all_tracks():
        main = leaderboard.boards(track.name)[0]
        people, *others = (row[0] for row in page.tables[f"{track.title}, beside people"])
        assert people.startswith(("people", "ceiling"))
        best, trivial = sorted(others, key=lambda text: "trivial" in text)
        assert best.startswith(f"{main.ranked[0].name} best model") and "trivial" in trivial
        assert not [name for name in main.board.columns if "_" in name and name in page.text]
    assert "other_people" not in page.text and "Other boards" not in page.text
    pictured = [row[0] for row in page.tables["How far models are from people"]]
    assert {"timm/resnet18.a1_in1k", "facebook/dinov2-small"} <= set(pictured)


def test_a_models_page_says_what_it_is_and_links_to_the_manual(view, leaderboard, client):
    for name, words in (
        ("odog", "Built in: oriented filters"),
        ("cues", "Built in: the panel that stands out"),
        ("habit", "Built in: "),
        ("timm/resnet50.a1_in1k", "The pretrained network timm/resnet50.a1_in1k"),
        ("timm/resnet18.a1_in1k (untrained)", "with random weights"),
    ):
        page = view("models", entry=next(e.digest for e in leaderboard.entries() if e.name == name))
        assert words in page.text
        manual = Page(client.get(page.link("The manual on [a-z ]+")).text)
        assert [name for name, _ in manual.elements].count("h1") == 1
    assert client.get("manual/pictures/tracks.png").content.startswith(b"\x89PNG")
    assert client.get("manual/generate.py").status_code == 404
