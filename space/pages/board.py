"""A board as HTML: its ranked table, what stands apart from it, and how to read it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sightbench.space.leaderboard.boards import Standings
from sightbench.space.pages.headline import headline
from sightbench.space.pages.links import LINKS, Links
from sightbench.space.pages.markup import (
    Html,
    block,
    facts,
    folded,
    join,
    link,
    muted,
    notice,
    table,
    tag,
)
from sightbench.space.pages.parts import (
    actions,
    button,
    controls,
    counted,
    grouped,
    name_link,
    pager,
    search_box,
)
from sightbench.space.pages.query import EVERYTHING, FILTERS, BoardQuery, page_of
from sightbench.space.pages.ranking import ranking_table
from sightbench.space.store import Entry
from sightbench.tracks.base import Track

STORED_ONLY = (
    "These are the stored results. They were not recomputed here, because the human data is absent."
)
TERMS = {
    "rank": "A tier: 1 plus the number of entries that beat this one in a paired bootstrap at 95%. "
    "Two intervals can overlap and one entry still beat the other, as both saw the same items.",
    "trivial": "A simple rule that shows what a score is worth. A model has to beat these.",
    "reference": "A yardstick, such as a control or a row that has seen the answers. It takes no "
    "rank.",
    "verified": "A maintainer ran the model. The test answers are public, so an upload is "
    "unverified until then.",
}
_BOARDS_SHOWN = 6
_REMARK_LENGTH = 500


def board_page(
    track: Track[Any],
    boards: Sequence[Standings],
    shown: Standings,
    query: BoardQuery = EVERYTHING,
    links: Links = LINKS,
    stored_only: bool = False,
) -> Html:
    page = page_of(query.rows(shown), query.page if links.interactive else None)
    # A score means little without the trivial rows, so every page has them.
    on_page = {entry.digest for entry in page.items}
    yardsticks = replace(query, search="").rows(shown) if page.total else ()
    pinned = [e for e in yardsticks if e.role == "trivial" and e.digest not in on_page]
    count = counted(len(shown.entries), "entry", "entries")
    if page.total < len(shown.entries):
        count = f"{page.total:,} of {count}"
    return block(
        tag("h2", track.question),
        _board_choice(boards, shown, links),
        tag("p", headline(shown, links), class_="sb-lead"),
        _controls(shown, query) if links.interactive else None,
        ranking_table(shown, page.items, pinned, query, links)
        if page.total
        else notice("No entry matches. ", link("Show them all", links.board(shown)), "."),
        actions(
            tag("span", count, class_="sb-muted sb-count", role="status"),
            pager(page, lambda to: links.board(shown, replace(query, page=to))),
            button("Download CSV", links.table(shown, ".csv"), download=True),
            button("Download LaTeX", links.table(shown, ".tex"), download=True),
        ),
        notice(shown.board.note) if shown.board.note else None,
        _guests(shown),
        muted(STORED_ONLY) if stored_only else None,
        _further_scores(track, shown, page.items, links),
        _reported(track, shown),
        _remarks(shown, page.items, links),
        folded("How to read this board", _legend(track, shown), is_open=True),
    )


def _board_choice(boards: Sequence[Standings], shown: Standings, links: Links) -> Html:
    def chip(each: Standings) -> Html:
        current = "page" if each.key == shown.key else None
        return tag("a", each.title, href=links.board(each), aria_current=current, data_stay=True)

    akin = [each for each in boards if each.board.family == shown.board.family]
    first = list(boards) if len(boards) <= _BOARDS_SHOWN else akin[:_BOARDS_SHOWN]
    first += [] if shown in first else [shown]
    rest = [each for each in boards if each not in first]
    more = folded(counted(len(rest), "more board"), map(chip, rest)) if rest else None
    return tag("nav", map(chip, first), more, class_="sb-chips", aria_label="Boards")


def _controls(shown: Standings, query: BoardQuery) -> Html:
    boxes = (
        tag("label", tag("input", type="checkbox", name=name, checked=name in query.filters), text)
        for name, text in FILTERS.items()
    )
    fixed = {"tab": shown.track, "board": shown.key, "sort": query.sort}
    return controls(fixed, search_box(query.search), boxes)


def _guests(shown: Standings) -> Html:
    """Their protocol is not this board's: a trivial row may have trained where no model has."""
    names: dict[str, list[str]] = {}
    for entry in sorted(shown.guests, key=lambda guest: guest.name):
        names.setdefault(entry.result.board.title, []).append(entry.name)
    return join(
        muted(f"Here for scale, from the board “{title}”: {', '.join(own)}.")
        for title, own in names.items()
    )


def _further_scores(
    track: Track[Any], shown: Standings, entries: Sequence[Entry], links: Links
) -> Html:
    scored = dict.fromkeys(name for entry in entries for name in entry.result.scores)
    further = [name for name in scored if name not in shown.board.columns]
    holders = [(join("people"), shown.lead.human)]
    holders += [(name_link(entry, links), entry.result.scores) for entry in entries]
    sections = []
    for title, names in grouped(track, further).items():
        rows = [
            [who, *(scores[name].value if name in scores else None for name in names)]
            for who, scores in holders
            if any(name in scores for name in names)
        ]
        terms = facts((name, track.glossary.get(name)) for name in names)
        sections.append(folded(title, table(["Model", *names], rows, title), terms))
    return join(sections)


def _reported(track: Track[Any], shown: Standings) -> Html | None:
    reported = track.reported(shown.lead.manifest, shown.board)
    if not reported:
        return None
    names = [n for n in shown.board.columns if any(n in row.scores for row in reported)]
    rows = ([row.name, *map(row.scores.get, names)] for row in reported)
    title = "Published results, as reported"
    return folded(
        title,
        muted("We did not run these. They stand apart and take no rank."),
        map(muted, dict.fromkeys(row.source for row in reported)),
        table(["Model, as reported", *names], rows, title),
    )


def _remarks(shown: Standings, entries: Sequence[Entry], links: Links) -> Html | None:
    rows = [(name_link(entry, links), text) for entry in entries if (text := _remark(entry, shown))]
    title = "Remarks on entries"
    return folded(title, table(["Model", "Remarks"], rows, title)) if rows else None


def _remark(entry: Entry, shown: Standings) -> str:
    result, model = entry.result, entry.result.manifest.model
    remarks = [f"Unranked: {result.unranked}"] if result.unranked and result.board.ranked_by else []
    remarks += [f"Trained on: {model.trained_on}."] if model.trained_on else []
    remarks += [note for note in result.notes if note not in shown.board.note]
    text = " ".join([*remarks, *model.notes])
    return text if len(text) <= _REMARK_LENGTH else f"{text[:_REMARK_LENGTH]}…"


def _legend(track: Track[Any], shown: Standings) -> Html:
    terms = {name: track.glossary.get(name) for name in shown.board.columns}
    terms["interval"] = "The middle 95% of seeded bootstrap resamples, printed and drawn."
    if shown.first_score in shown.human():
        terms["dashed line"] = "People's value."
    absent = {"trivial", "reference"} - {entry.role for entry in shown.entries}
    absent |= set() if shown.board.ranked_by else {"rank"}
    return facts((terms | {n: text for n, text in TERMS.items() if n not in absent}).items())
