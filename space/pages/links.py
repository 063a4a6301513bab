"""Where links lead. These are the Gradio page's addresses; the static site has its own."""

from __future__ import annotations

from collections.abc import Mapping
from urllib.parse import urlencode

from sightbench.board.boards import Standings
from sightbench.board.models import model_key
from sightbench.board.store import Entry
from sightbench.space.pages import manual

Fields = Mapping[str, object]


class Links:
    """A method that gives None leaves its link out."""

    interactive = True
    """Whether a server answers. Without one, nothing is paged, searched or sorted."""

    def tab(self, name: str, fields: Fields | None = None) -> str | None:
        return _address({"tab": name, **(fields or {})})

    def board(self, standings: Standings, fields: Fields | None = None) -> str:
        return _address({"tab": standings.track, "board": standings.key, **(fields or {})})

    def model(self, entry: Entry) -> str:
        """The page of the entry's model, with this entry in detail."""
        return _address({"model": model_key(entry), "entry": entry.digest[:12]})

    def table(self, standings: Standings, suffix: str, fields: Fields | None = None) -> str:
        return f"download/board/{standings.key}{suffix}{_address(fields) if fields else ''}"

    def manual(self, page: str) -> str | None:
        return f"manual/{page}.md" if (manual.FOLDER / f"{page}.md").is_file() else None

    def submission(self, entry: Entry) -> str | None:
        return f"download/submission/{entry.digest}.sub"


def _address(fields: Fields) -> str:
    return "?" + urlencode({name: value for name, value in fields.items() if value})


LINKS = Links()
