"""The addresses from which boards, submissions and starter kits are downloaded."""

from __future__ import annotations

import asyncio
import re
from concurrent.futures import Future

from pebble import concurrent
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from sightbench.board import Leaderboard
from sightbench.core.errors import SightbenchError
from sightbench.report.boards import BoardTable
from sightbench.space.pages.templates import render
from sightbench.space.uploads.scorer import SPAWN
from sightbench.tracks import TRACKS
from sightbench.views import kit_path, starter_kits, write_kit

_MEDIA_TYPES = {"csv": "text/csv", "tex": "text/plain"}
_KIT_WAIT_SECONDS = 8


def download_routes(leaderboard: Leaderboard) -> list[Route]:
    def board(request: Request) -> Response:
        key, suffix = request.path_params["key"], request.path_params["suffix"]
        found = leaderboard.board(key)
        if found is None or suffix not in _MEDIA_TYPES:
            return PlainTextResponse("There is no such table.", 404)
        shown, filters = found
        headers = _saved_as(shown.title, f"{key[:6]}.{suffix}")
        text = BoardTable(shown, {**filters, **request.query_params}).file(f".{suffix}")
        return Response(text, 200, headers, _MEDIA_TYPES[suffix])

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

    drawing: dict[tuple[str, str], Future[None]] = {}

    async def kit(request: Request) -> Response:
        """The first request draws it, in another process. Until then, the browser asks again."""
        key = track, config = request.path_params["track"], request.path_params["config"]
        if track not in TRACKS or config not in starter_kits(track):
            return PlainTextResponse("There is no such kit.", 404)
        if not (path := kit_path(*key)).exists():
            if key not in drawing:
                drawing[key] = concurrent.process(context=SPAWN)(write_kit)(*key)
            await asyncio.wait([asyncio.wrap_future(drawing[key])], timeout=_KIT_WAIT_SECONDS)
            if key in drawing and not drawing[key].done():
                return HTMLResponse(render("kit_waiting"), 202, {"Refresh": "1"})
            drawing.pop(key, None)
        if not path.exists():
            return PlainTextResponse("The kit could not be made. Tell the maintainer.", 503)
        return FileResponse(path, headers=_saved_as(f"sightbench {track} {config}", "kit.zip"))

    return [
        Route("/download/kit/{track}/{config}.zip", kit),
        Route("/download/board/{key}.{suffix}", board),
        Route("/download/submission/{digest}.sub", submission),
    ]


def _saved_as(title: str, ending: str) -> dict[str, str]:
    """Of a stranger's title, only letters and digits reach the file's name."""
    name = "-".join([*re.findall("[A-Za-z0-9]+", title[:80]), ending])
    disposition = f'attachment; filename="{name}"'
    return {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
