"""Who leads a board, in words that claim no more than the ranks do."""

from __future__ import annotations

from sightbench.space.leaderboard.boards import Standings
from sightbench.space.pages.links import Links
from sightbench.space.pages.markup import Html, join, number, tag
from sightbench.space.pages.parts import counted, name_link
from sightbench.space.store import Entry


def ranked(standings: Standings) -> list[Entry]:
    return standings.entries[: len(standings.ranks)]


def headline(standings: Standings, links: Links) -> Html:
    if standings.board.ranked_by is None:
        return join("This table ranks nobody.")
    entries, ranks = ranked(standings), standings.ranks
    if not entries:
        return join("No entry here is ranked yet.")

    def named(entry: Entry) -> Html:
        return tag("b", name_link(entry, links))

    def value(entry: Entry) -> str:
        return number(entry.result.scores[standings.first_score].value)

    best = entries[0]
    kind = ", a trivial row," if best.role == "trivial" else ""
    words = [join(named(best), f"{kind} has the best {standings.first_score}, {value(best)}.")]
    peers = [entry for entry in entries[1:] if ranks[entry.digest] == 1]
    if best.role == "trivial":
        if model := next((entry for entry in entries if entry.role == "model"), None):
            words.append(
                join(" No model here beats it: the best is ", named(model), f", {value(model)}.")
            )
        else:
            words.append(join(" No model is ranked here yet."))
    elif trivial := next((entry for entry in peers if entry.role == "trivial"), None):
        words.append(join(" The trivial row ", named(trivial), " is in the first tier too."))
    elif peers:
        others = counted(len(peers), "other entry", "other entries")
        words.append(join(f" It shares the first tier with {others}."))
    if not best.verified:
        words.append(join(" The leading entry is unverified"))
        checked = next((e for e in entries if e.verified and e.role == "model"), None)
        after = (
            ("; the best verified model is ", named(checked), f", {value(checked)}")
            if checked
            else ()
        )
        words.append(join(after, "."))
    return join(words)
