"""The addresses from which boards and submissions are downloaded."""

from __future__ import annotations

import re

from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from sightbench.core.errors import SightbenchError
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.leaderboard.tables import board_file

_MEDIA_TYPES = {"csv": "text/csv", "tex": "text/plain"}


def download_routes(leaderboard: Leaderboard) -> list[Route]:
    def board(request: Request) -> Response:
        key, suffix = request.path_params["key"], request.path_params["suffix"]
        shown = next((each for each in leaderboard.boards() if each.key == key), None)
        if shown is None or suffix not in _MEDIA_TYPES:
            return PlainTextResponse("There is no such table.", 404)
        headers = _saved_as(shown.title, f"{key[:6]}.{suffix}")
        return Response(board_file(shown, f".{suffix}"), 200, headers, _MEDIA_TYPES[suffix])

    def submission(request: Request) -> Response:
        entry = leaderboard.entry(request.path_params["digest"])
        try:
            path = leaderboard.offered_file(entry) if entry else None
        except SightbenchError:
            return PlainTextResponse("The store cannot be read now. Try again later.", 503)
        if entry is None or path is None:
            return PlainTextResponse("There is no such submission.", 404)
        headers = _saved_as(entry.name, f"{entry.track}-{entry.digest[:12]}.sub")
        return FileResponse(path, headers=headers, media_type="application/octet-stream")

    return [
        Route("/download/board/{key}.{suffix}", board),
        Route("/download/submission/{digest}.sub", submission),
    ]


def _saved_as(title: str, ending: str) -> dict[str, str]:
    """Of a stranger's title, only letters and digits reach the file's name."""
    name = "-".join([*re.findall("[A-Za-z0-9]+", title[:80]), ending])
    disposition = f'attachment; filename="{name}"'
    return {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
