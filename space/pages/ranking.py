"""The table of a board's entries, with the first score's intervals printed and drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sightbench.core.stats import Score
from sightbench.space.leaderboard.boards import Standings
from sightbench.space.leaderboard.tables import people_status
from sightbench.space.pages.links import Links
from sightbench.space.pages.markup import Html, badge, join, number, scrolling_table, tag
from sightbench.space.pages.parts import (
    Axis,
    breakable,
    interval,
    marks,
    name_link,
    value_and_interval,
)
from sightbench.space.pages.query import BoardQuery
from sightbench.space.store import Entry


def ranking_table(
    standings: Standings,
    entries: Sequence[Entry],
    pinned: Sequence[Entry],
    query: BoardQuery,
    links: Links,
) -> Html:
    """People come first, and the `pinned` rows last, under a heading of their own."""
    first, human, ranks = standings.first_score, standings.human(), standings.ranks
    others = [name for name in standings.board.columns if name != first]
    is_ranked = standings.board.ranked_by is not None
    people = human.get(first)
    axis = Axis.over([people, *(e.result.scores.get(first) for e in (*entries, *pinned))])

    def row(rank: int | None, who: Html, scores: Mapping[str, Score], kind: str) -> Html:
        score = scores.get(first)
        drawn = axis.draw(score, kind, people.value if people else None)
        return tag(
            "tr",
            tag("td", str(rank or ""), class_="sb-rank") if is_ranked else None,
            tag("th", who, scope="row"),
            tag("td", value_and_interval(score), class_="sb-score"),
            tag("td", drawn if score else None, class_="sb-drawn"),
            (_other_score(scores.get(name)) for name in others),
            class_=f"sb-row-{kind}" + (" sb-first" if rank == 1 else ""),
        )

    def entry_row(entry: Entry) -> Html:
        who = join(name_link(entry, links), " ", marks(entry))
        return row(ranks.get(entry.digest), who, entry.result.scores, entry.role)

    rows = []
    if human:
        badges = (join(badge(word, "human"), " ") for word in people_status(standings))
        who = join(tag("b", "people"), " ", tag("span", badges, class_="sb-marks"))
        rows.append(row(None, who, human, "human"))
    rows += map(entry_row, entries)
    if pinned:
        heading = tag("td", "Trivial rows, for scale", colspan=is_ranked + 3 + len(others))
        rows += [tag("tr", heading, class_="sb-divider"), *map(entry_row, pinned)]
    head = tag(
        "tr",
        tag("th", "Rank", scope="col", class_="sb-rank") if is_ranked else None,
        tag("th", "Model", scope="col"),
        _score_heading(first, standings, query, links),
        tag("th", "95% interval", axis.ends(), scope="col", class_="sb-drawn"),
        (_score_heading(name, standings, query, links) for name in others),
    )
    return scrolling_table(head, rows, standings.title, "sb-board")


def _other_score(score: Score | None) -> Html:
    if score is None:
        return tag("td", "–", class_="sb-number sb-muted")
    return tag("td", number(score.value), class_="sb-number", title=interval(score) or None)


def _score_heading(name: str, standings: Standings, query: BoardQuery, links: Links) -> Html:
    first = standings.first_score
    is_sorted = name == (query.sort if query.sort in standings.board.columns else first)
    text = breakable(name)
    if links.interactive:
        href = links.board(standings, replace(query, sort="" if name == first else name, page=1))
        text = tag("a", text, href=href, title=f"Sort by {name}", data_stay=True)
    order = "descending" if is_sorted else None
    return tag(
        "th", text, scope="col", aria_sort=order, class_=None if name == first else "sb-number"
    )
