"""Two models side by side, with paired differences wherever they answered the same items."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations, product
from typing import Any

from sightbench.core.errors import SightbenchError
from sightbench.report.comparison import Pair, compare_pair
from sightbench.space.leaderboard.models import Model, Placing
from sightbench.space.pages.figures import short_names
from sightbench.space.pages.links import Links
from sightbench.space.pages.markup import Html, block, facts, join, link, muted, notice, table, tag
from sightbench.space.pages.parts import (
    Axis,
    actions,
    controls,
    drawing_soon,
    interval,
    marks,
    name_link,
    share_button,
)
from sightbench.space.store import Entry
from sightbench.tracks import all_tracks
from sightbench.tracks.base import Track

Draw = Callable[[Sequence[Entry]], Html]

_ENTRIES_TRIED = 20
_PAIRS_A_TRACK = 3
_PARTS_SHOWN = 8


def compare_page(
    models: Mapping[str, Model],
    first: Model | None,
    second: Model | None,
    links: Links,
    draw: Draw | None = None,
) -> Html:
    """Without `draw`, the page says that its figures are on their way."""
    menus = _menu("a", "First model", models, first), _menu("b", "Second model", models, second)
    if first and second:
        sections = [_on_track(track, first, second, links, draw) for track in all_tracks()]
        body = join(actions(share_button(links.compare(first.first, second.first))), sections)
    else:
        body = muted("Choose two models, or one twice to compare its own entries.")
    return block(tag("h2", "Compare two models"), controls({"tab": "compare"}, menus), body)


def _menu(name: str, label: str, models: Mapping[str, Model], chosen: Model | None) -> Html:
    options = (
        tag("option", _label(model), value=key, selected=model is chosen)
        for key, model in models.items()
    )
    menu = tag("select", tag("option", "Choose…", value=""), options, name=name, aria_label=label)
    return tag("label", label, menu, class_="sb-menu-field")


def _label(model: Model) -> str:
    tracks = ", ".join(track.title for track in all_tracks() if model.on(track.name))
    sender = f", by {model.first.submitter}" if model.first.submitter else ""
    return f"{model.name}{sender} · {tracks}"


def _on_track(
    track: Track[Any], first: Model, second: Model, links: Links, draw: Draw | None
) -> Html | None:
    own, other = first.on(track.name), second.on(track.name)
    if not own and not other:
        return None
    if pairs := _pairs(own[:_ENTRIES_TRIED], other[:_ENTRIES_TRIED]):
        body = join(_pair(a, b, links, draw) for a, b in pairs)
    elif not own or not other:
        body = muted("Only ", name_link((own or other)[0].entry, links), " is on this track.")
    elif first is second:
        body = muted("It has no two entries on the same data.")
    else:
        body = muted("They were scored on different data, so no difference is paired.")
    return tag("section", tag("h3", track.title), body, class_="sb-section")


def _pairs(own: list[Placing], other: list[Placing]) -> list[tuple[Placing, Placing]]:
    """Entries that share a board or, failing that, the two most alike on the same data."""
    candidates = combinations(own, 2) if own == other else product(own, other)
    alike = [(a, b) for a, b in candidates if a.standings.board.family == b.standings.board.family]
    on_one_board = [(a, b) for a, b in alike if a.standings is b.standings]
    alike.sort(key=lambda pair: pair[0].standings.first_score != pair[1].standings.first_score)
    return on_one_board[:_PAIRS_A_TRACK] or alike[:1]


def _pair(a: Placing, b: Placing, links: Links, draw: Draw | None) -> Html:
    entries = [a.entry, b.entry]
    names = [entry.name for entry in entries]
    if names[0] == names[1]:
        names = [f"{entry.name} ({entry.digest[:6]})" for entry in entries]
    sides = facts(
        (
            side,
            join(
                name_link(entry, links), " ", marks(entry), " on ", link(on.title, links.board(on))
            ),
        )
        for side, (entry, on) in (("first", a), ("second", b))
    )
    try:
        pair = compare_pair(a.entry.result, b.entry.result, names)
    except SightbenchError as error:
        return join(sides, notice(str(error), kind="warn"))
    return join(
        tag("p", pair.verdict(names), class_="sb-lead"),
        sides,
        _differences(pair, short_names(entries)),
        map(muted, pair.notes),
        _parts(pair, short_names(entries)),
        draw(entries) if draw else drawing_soon(),
    )


def _differences(pair: Pair, names: list[str]) -> Html:
    paired = [each for each in pair.differences.values() if each.low is not None]
    axis = Axis.over(paired, including=0)
    rows: Iterable[list[Html | float | None]] = (
        [
            tag("b", name),
            pair.first.scores[name].value,
            pair.second.scores[name].value,
            difference.value,
            join(
                tag("span", interval(difference), class_="sb-whole"),
                axis.draw(difference, "model", 0),
            )
            if difference.low is not None
            else None,
        ]
        for name, difference in pair.differences.items()
    )
    head = [
        "Score",
        *(tag("bdi", name) for name in names),
        "First − second",
        "Paired 95% interval (dashed: 0)",
    ]
    return table(head, rows, "Differences")


def _parts(pair: Pair, names: list[str]) -> Html | None:
    parts = pair.parts[pair.parts["difference"] != 0]
    if parts.empty:
        return None
    title = f"Where they differ most, by {pair.parts_score}"
    largest = parts.head(_PARTS_SHOWN).itertuples(index=False)
    rows: Iterable[list[str | float]] = (
        [str(part), *map(float, values)] for part, *values in largest
    )
    count = muted(f"They differ on {len(parts):,} of {len(pair.parts):,}.")
    head = ["Item", *(tag("bdi", name) for name in names), "First − second"]
    return join(tag("h4", title), count, table(head, rows, title))
