"""The list of models, and a page for each."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sightbench.core.stats import Score, sample_size
from sightbench.space.leaderboard.models import Model, Placing, reveals_people
from sightbench.space.pages.links import LINKS, Links, address
from sightbench.space.pages.markup import (
    Child,
    Html,
    block,
    facts,
    folded,
    join,
    link,
    muted,
    notice,
    number,
    table,
    tag,
)
from sightbench.space.pages.parts import (
    Axis,
    actions,
    button,
    controls,
    counted,
    drawing_soon,
    grouped,
    interval,
    marks,
    name_link,
    owner,
    pager,
    search_box,
    share_button,
    value_and_interval,
)
from sightbench.space.pages.query import EVERYTHING, BoardQuery, page_of
from sightbench.space.store import Entry
from sightbench.tracks import all_tracks, get_track
from sightbench.tracks.base import Track


def model_index(
    models: Mapping[str, Model],
    query: BoardQuery = EVERYTHING,
    links: Links = LINKS,
) -> Html:
    found = [model for model in models.values() if query.found([model.first])]
    page = page_of(found, query.page if links.interactive else None)
    tracks = all_tracks()
    rows = (
        [
            join(name_link(model.first, links), " ", marks(model.first, of_model=True)),
            *(_in_brief(model.on(track.name)) for track in tracks),
        ]
        for model in page.items
    )
    return block(
        tag("h2", "Models"),
        muted("By name, since there is no single score. A rank holds on its own board only."),
        controls({"tab": "models"}, search_box(query.search)) if links.interactive else None,
        table(["Model", *(track.title for track in tracks)], rows, "Models")
        if found
        else notice("No model matches."),
        actions(
            tag("span", counted(page.total, "model"), class_="sb-muted sb-count", role="status"),
            pager(page, lambda to: address(tab="models", **replace(query, page=to).to_address())),
        ),
    )


def in_detail(model: Model, chosen: Entry | None) -> list[Placing]:
    """One entry a track: the chosen one, or else that on the most prominent board."""
    by_track = [model.on(track.name) for track in all_tracks()]
    return [next((p for p in own if p.entry is chosen), own[0]) for own in by_track if own]


def model_page(
    model: Model,
    links: Links = LINKS,
    figures: Mapping[str, Html] | None = None,
    chosen: Entry | None = None,
) -> Html:
    """`figures` are by digest. Without them the page says that they are on their way."""
    detailed = in_detail(model, chosen) if links.interactive else model.placings
    first = chosen or model.first
    return block(
        tag("h2", tag("bdi", model.name), class_="sb-title"),
        actions(
            tag("span", owner(model.first), class_="sb-muted sb-count"),
            share_button(links.model(first)) if links.interactive else None,
            button("Compare with another", links.compare(first)),
            button("All models", links.tab("models")),
        ),
        tag("div", (_card(t, model, detailed, links) for t in all_tracks()), class_="sb-cards"),
        (_details(placing, links, figures) for placing in detailed),
    )


def withdrawn_page(entry: Entry) -> Html:
    reason = f" The reason given: {entry.review_note}" if entry.review_note else ""
    return block(
        notice(f"A maintainer withdrew the entry {entry.digest[:12]}.{reason}", kind="warn")
    )


def _place(placing: Placing) -> str:
    ranks = placing.standings.ranks
    rank = ranks.get(placing.entry.digest)
    return f"rank {rank} of {len(ranks):,}" if rank else "no rank"


def _in_brief(placings: list[Placing]) -> Html:
    if not placings:
        return tag("span", "–", class_="sb-muted")
    entry, standings = placings[0]
    score = entry.result.scores.get(standings.first_score)
    more = f" (and {len(placings) - 1} more)" if len(placings) > 1 else ""
    return tag(
        "div",
        (f"{standings.first_score} ", tag("b", number(score.value)), ", ") if score else None,
        _place(placings[0]),
        "" if entry.verified else ", unverified",
        tag("small", standings.title, more),
        class_="sb-brief",
    )


def _card(track: Track[Any], model: Model, detailed: list[Placing], links: Links) -> Html:
    results = [_result(placing, placing in detailed, links) for placing in model.on(track.name)]
    body = results or muted("No entry on this track.")
    return tag("section", tag("h3", track.title), body, class_="sb-card")


def _result(placing: Placing, is_detailed: bool, links: Links) -> Html:
    entry, standings = placing
    name = standings.first_score
    score, people = entry.result.scores.get(name), entry.result.human.get(name)
    trivial = next((e for e in standings.entries if e.role == "trivial" and e is not entry), None)
    caveat = get_track(entry.track).human_caveat
    rows: list[tuple[str, Score | None, str]] = [("this entry", score, entry.role)]
    if people:
        rows.append((f"people ({caveat})" if caveat else "people", people, "human"))
    if trivial:
        rows.append((f"{trivial.name} (trivial)", trivial.result.scores.get(name), "trivial"))
    axis = Axis.over(each for _, each, _ in rows)
    lines = (
        tag(
            "tr",
            tag("th", who, scope="row"),
            tag("td", axis.draw(each, kind), class_="sb-drawn"),
            tag("td", number(each.value if each else None), class_="sb-number"),
        )
        for who, each, kind in rows
    )
    return tag(
        "div",
        tag("p", f"{name} ", value_and_interval(score), class_="sb-figure") if score else None,
        tag(
            "p",
            f"{_place(placing).capitalize()} on ",
            link(standings.title, links.board(standings)),
        ),
        marks(entry),
        tag("table", tag("tbody", lines), class_="sb-leaders") if score and len(rows) > 1 else None,
        None if is_detailed else tag("p", link("Show this entry below", links.model(entry))),
        class_="sb-result",
    )


def _details(placing: Placing, links: Links, figures: Mapping[str, Html] | None) -> Html:
    entry, standings = placing
    track, result = get_track(entry.track), entry.result
    columns = [name for name in standings.board.columns if name in result.scores]
    further = grouped(track, (name for name in result.scores if name not in columns))
    reasons: dict[str, list[str]] = {}
    for name, reason in result.unsupported.items():
        reasons.setdefault(reason, []).append(name)
    return tag(
        "section",
        tag("h3", track.title, " ", tag("small", standings.title.removeprefix(f"{track.title}: "))),
        notice(f"Unranked: {result.unranked}", kind="warn") if result.unranked else None,
        _scores(track, entry, columns, f"{track.title} scores"),
        map(muted, result.notes),
        (muted(f"No {', '.join(names)}: {reason}") for reason, names in reasons.items()),
        (folded(title, _scores(track, entry, names, title)) for title, names in further.items()),
        drawing_soon() if figures is None else figures.get(entry.digest),
        tag("h4", "Provenance"),
        _provenance(entry),
        muted("The submission is not offered: it could give away a third party's human data.")
        if reveals_people(entry)
        else actions(button("Download the submission", links.submission(entry), download=True)),
        class_="sb-section",
    )


def _scores(track: Track[Any], entry: Entry, names: list[str], label: str) -> Html:
    scores, human = entry.result.scores, entry.result.human
    rows = (
        [
            join(tag("b", name), tag("small", track.glossary.get(name), class_="sb-gloss")),
            scores[name].value,
            tag("span", interval(scores[name]), class_="sb-whole"),
            human[name].value if name in human else None,
            tag("span", sample_size(scores[name]), class_="sb-whole"),
        ]
        for name in names
    )
    people = join("People", tag("small", track.human_caveat))
    return table(["Score", "Value", "95% interval", people, "Resampled"], rows, label)


def _provenance(entry: Entry) -> Html:
    manifest = entry.result.manifest
    model, dataset = manifest.model, manifest.dataset
    checked = "Verified: a maintainer ran it." if entry.verified else "Unverified."
    return facts(
        [
            ("Origin", f"{owner(entry)}. {checked} {entry.review_note}"),
            ("Received", f"{entry.received:%Y-%m-%d %H:%M} UTC" if entry.received else None),
            ("Revision", model.revision or "not stated"),
            ("Parameters", _settings(model.parameters)),
            ("Trained on", model.trained_on),
            ("Notes", [tag("p", note) for note in model.notes]),
            ("Protocol", _settings(manifest.protocol)),
            ("Seed", None if manifest.seed is None else str(manifest.seed)),
            ("Answered", str(entry.result.coverage)),
            ("Data", f"{manifest.config}, split {manifest.split}, version {dataset.version}"),
            ("Data options", _settings(dataset.options)),
            ("Data digest", _code(dataset.digest)),
            ("References digest", _code(dataset.references_digest)),
            ("Written by", f"sightbench {manifest.package_version}"),
            ("Submission digest", _code(entry.digest)),
        ]
    )


def _settings(values: Mapping[str, Any]) -> Child:
    pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
    return [join(_code(pair), " ") for pair in pairs]


def _code(text: str | None) -> Html | None:
    return tag("code", text) if text else None
