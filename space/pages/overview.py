"""The first screen: what each track measures, and who leads it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sightbench.core.stats import Score
from sightbench.space.leaderboard.boards import Standings
from sightbench.space.pages.board import TERMS
from sightbench.space.pages.headline import headline, ranked
from sightbench.space.pages.links import LINKS, Links
from sightbench.space.pages.markup import (
    Child,
    Html,
    badge,
    block,
    facts,
    join,
    link,
    muted,
    number,
    tag,
)
from sightbench.space.pages.parts import Axis, actions, button, name_link
from sightbench.space.store import Entry
from sightbench.tracks import get_track
from sightbench.tracks.base import Track

TAGLINE = "Where does a vision model see as people do, and where not?"
_LEADERS = 3
_OTHER_BOARDS = 4


def masthead() -> Html:
    return block(tag("header", tag("h1", "sightbench"), tag("p", TAGLINE), class_="sb-masthead"))


def overview(boards_by_track: Mapping[str, Sequence[Standings]], links: Links = LINKS) -> Html:
    cards = (_card(get_track(name), boards, links) for name, boards in boards_by_track.items())
    terms = {name: TERMS[name] for name in ("rank", "trivial", "verified")}
    terms["overall"] = "There is no single score. A model's page has its results side by side."
    return block(
        tag("div", cards, class_="sb-cards"),
        actions(
            button("Try the tasks yourself", links.tab("try")),
            button("See the models' answers", links.tab("explore")),
            button("Submit your model", links.tab("submit")),
        ),
        facts(terms.items()),
    )


def _card(track: Track[Any], boards: Sequence[Standings], links: Links) -> Html:
    title = link(track.title, links.board(boards[0]) if boards else None)
    return tag(
        "section",
        tag("div", Html(track.emblem()), class_="sb-emblem"),
        tag("h2", title),
        tag("p", track.question, class_="sb-question"),
        _standing(track, boards, links) if boards else muted("No entries yet."),
        class_="sb-card sb-track",
    )


def _standing(track: Track[Any], boards: Sequence[Standings], links: Links) -> Html:
    main, score = boards[0], boards[0].first_score
    others = [e for e in boards[1:] if e.board.family == main.board.family and _has_model(e)]
    lines = [
        tag("li", link(each.title, links.board(each)), _best_model(each, links)) for each in others
    ]
    meaning = f": {track.glossary[score]}" if score in track.glossary else None
    return join(
        tag("p", link(main.title, links.board(main)), class_="sb-muted sb-which"),
        tag("p", headline(main, links)),
        _leaders(track, main, links),
        muted(tag("b", score), meaning),
        tag("div", tag("h3", "Other boards"), tag("ul", lines[:_OTHER_BOARDS])) if lines else None,
    )


def _leaders(track: Track[Any], standings: Standings, links: Links) -> Html:
    """People, the first few entries, and always the best model and the best trivial row."""
    entries, name = ranked(standings), standings.first_score
    shown = {entry.digest: entry for entry in entries[:_LEADERS]}
    for role in ("model", "trivial"):
        if best := next((entry for entry in entries if entry.role == role), None):
            shown.setdefault(best.digest, best)
    rows: list[tuple[Child, Score, str]] = [
        (join(name_link(entry, links), _caveat(entry)), entry.result.scores[name], entry.role)
        for entry in sorted(shown.values(), key=lambda entry: -entry.result.scores[name].value)
    ]
    if people := standings.human().get(name):
        caveat = join(" ", badge(track.human_caveat, "human")) if track.human_caveat else None
        rows.insert(0, (join(tag("b", "people"), caveat), people, "human"))
    axis = Axis.over(score for _, score, _ in rows)
    rule = people.value if people else None
    cells = (
        tag(
            "tr",
            tag("th", who, scope="row"),
            tag("td", axis.draw(score, kind, rule), class_="sb-drawn"),
            tag("td", number(score.value), class_="sb-number"),
        )
        for who, score, kind in rows
    )
    return tag("table", tag("tbody", cells), class_="sb-leaders", aria_label=f"Leaders by {name}")


def _caveat(entry: Entry) -> Html | None:
    if entry.role == "trivial":
        return join(" ", badge("trivial"))
    return None if entry.verified else join(" ", badge("unverified", "warn"))


def _has_model(standings: Standings) -> bool:
    return any(entry.role == "model" for entry in ranked(standings))


def _best_model(standings: Standings, links: Links) -> Html:
    best = next(entry for entry in ranked(standings) if entry.role == "model")
    score = f"{standings.first_score} {number(best.result.scores[standings.first_score].value)}"
    return join(" (best model: ", name_link(best, links), _caveat(best), f", {score})")
