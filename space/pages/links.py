"""Where links lead. These are the Gradio page's addresses; the static site has its own."""

from __future__ import annotations

from urllib.parse import urlencode

from sightbench.space.leaderboard.boards import Standings
from sightbench.space.leaderboard.models import model_key
from sightbench.space.pages.query import BoardQuery
from sightbench.space.store import Entry

SHORT_DIGEST = 12


class Links:
    """A method that gives None leaves its link out."""

    interactive = True
    """Whether a server answers. Without one, nothing is paged, searched or sorted."""

    def tab(self, name: str) -> str | None:
        return address(tab=name)

    def board(self, standings: Standings, query: BoardQuery | None = None) -> str:
        fields = query.to_address() if query else {}
        return address(tab=standings.track, board=standings.key, **fields)

    def model(self, entry: Entry) -> str:
        """The page of the entry's model, with this entry in detail."""
        return address(model=model_key(entry), entry=entry.digest[:SHORT_DIGEST])

    def compare(self, entry: Entry, other: Entry | None = None) -> str | None:
        second = {"b": model_key(other)} if other else {}
        return address(tab="compare", a=model_key(entry), **second)

    def table(self, standings: Standings, suffix: str) -> str:
        return f"download/board/{standings.key}{suffix}"

    def submission(self, entry: Entry) -> str | None:
        return f"download/submission/{entry.digest}.sub"


def address(**fields: str) -> str:
    return f"?{urlencode(fields)}"


LINKS = Links()
