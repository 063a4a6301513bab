"""What the Submit tab shows of a scored upload."""

from __future__ import annotations

from sightbench.core.result import Result
from sightbench.space.leaderboard import Receipt
from sightbench.space.pages.links import LINKS
from sightbench.space.pages.markup import (
    Child,
    Html,
    block,
    link,
    muted,
    notice,
    table,
    tag,
)
from sightbench.space.pages.parts import interval

_FINAL = (
    "Once you confirm, the entry is public and unverified, and only a maintainer can remove it."
)


def receipt_html(receipt: Receipt, is_preview: bool) -> Html:
    result, entry = receipt.result, receipt.entry
    is_stored = not (is_preview and receipt.is_new)
    if is_stored:
        opening, verb = "Added. " if receipt.is_new else "Already there. ", "is"
    else:
        opening, verb = "Preview. ", "would be"
    actions = (
        link("See the board", LINKS.board(receipt.board), "sb-button"),
        link("See the model's page", LINKS.model(entry), "sb-button"),
    )
    return block(
        notice(
            tag("strong", opening),
            (tag("bdi", entry.name), f" {verb} {receipt.place()}."),
            kind="good" if is_stored else "",
        ),
        (notice(remark, kind="warn") for remark in receipt.remarks),
        notice(f"Unranked: {result.unranked}", kind="warn") if result.unranked else None,
        _scores(result),
        muted(" ".join([f"Scored on {result.coverage}.", *result.notes])),
        tag("p", actions, class_="sb-actions") if is_stored else muted(_FINAL),
    )


def _scores(result: Result) -> Html:
    rows: list[list[Child | float]] = []
    for name in result.board.columns:
        if score := result.scores.get(name):
            human = result.human.get(name)
            rows.append([name, score.value, interval(score), human.value if human else ""])
    shown = 4 if any(row[3] != "" for row in rows) else 3
    head = ["score", "value", "95% interval", "people"]
    return table(head[:shown], (row[:shown] for row in rows), "The upload's scores")
