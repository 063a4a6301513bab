"""Serving the page and its downloads, on one's own machine or as a Space."""

from __future__ import annotations

import asyncio
import os
import re
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import gradio as gr
from pebble import concurrent
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from sightbench.board import Leaderboard
from sightbench.board.addresses import data_folders
from sightbench.board.store import Store
from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.report.boards import BoardTable
from sightbench.space.app.blocks import LAUNCH_STYLE, build_page
from sightbench.space.guards import Guard, is_on_space
from sightbench.space.pages.manual import manual_files, manual_html
from sightbench.space.pages.templates import STYLESHEET, render
from sightbench.space.uploads import SPAWN
from sightbench.tracks import TRACKS
from sightbench.views import kit_path, starter_kits, write_kit

LOOPBACK = "127.0.0.1"
_MEDIA_TYPES = {"csv": "text/csv", "tex": "text/plain"}
_KIT_WAIT_SECONDS = 8
_PULL_SECONDS = 60


def serve(
    leaderboard: Leaderboard,
    host: str = LOOPBACK,
    port: int | None = None,
    open_browser: bool = False,
) -> None:
    """Serve until interrupted. Without `port`, the first free one from 7860 is taken."""
    leaderboard.needs_login |= is_on_space()
    leaderboard.boards()  # The first reader does not wait for the store to be read.
    if leaderboard.store and leaderboard.store.mirror:
        threading.Thread(target=_keep_pulling, args=[leaderboard.store], daemon=True).start()
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="sightbench-", ignore_cleanup_errors=True) as uploads:
        page = launch(leaderboard, Path(uploads), host, port, open_browser)
        print(f"The leaderboard is at {page.local_url} (Ctrl+C stops it).", flush=True)
        page.block_thread()


def serve_space() -> None:
    """The published Space's entry point. docs/hosting.md has its environment variables."""
    address = os.environ.get("SIGHTBENCH_STORE", "").strip()
    data = data_folders(filter(None, os.environ.get("SIGHTBENCH_DATA", "").split(os.pathsep)))
    store = None
    if address.startswith((".", "/", "~")):
        store = Store(address)
    elif address:
        store = Store.on_hub(address, pull=False)
        _pull(store)  # Until the dataset can be read, the boards have the shipped rows.
    leaderboard = Leaderboard(store, data, needs_login=True)
    everywhere = "0.0.0.0" if is_on_space() else LOOPBACK
    serve(leaderboard, os.environ.get("GRADIO_SERVER_NAME") or everywhere)


def launch(
    leaderboard: Leaderboard,
    uploads: Path,
    host: str = LOOPBACK,
    port: int | None = None,
    open_browser: bool = False,
) -> gr.Blocks:
    """Start the server in a thread. Its file route serves the folder `uploads`, and no other."""
    # By default it would serve the folder that all Gradio apps share, and one in this directory.
    os.environ["GRADIO_TEMP_DIR"] = os.environ["GRADIO_EXAMPLES_CACHE"] = str(uploads.resolve())
    os.environ.pop("GRADIO_ALLOWED_PATHS", None)
    page = build_page(leaderboard, uploads)
    try:
        page.launch(
            server_name=host,
            server_port=port,
            inbrowser=open_browser,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            run_history=False,
            enable_monitoring=False,
            max_file_size=limits.UPLOAD_BYTES,
            app_kwargs={
                "middleware": [Middleware(Guard, uploads=uploads)],
                "routes": download_routes(leaderboard),
            },
            **LAUNCH_STYLE,
        )
    except OSError as error:
        raise SightbenchError(
            f"The server cannot listen on {host}, port {port or 7860}. Choose another with --port."
        ) from error
    return page


def _keep_pulling(store: Store) -> None:
    """Take in what maintainers do to the dataset from their own machines."""
    while True:
        time.sleep(_PULL_SECONDS)
        _pull(store)


def _pull(store: Store) -> None:
    try:
        store.pull()
    except SightbenchError as error:
        print(f"Warning: {error}", file=sys.stderr, flush=True)


def download_routes(leaderboard: Leaderboard) -> list[Route]:
    def board(request: Request) -> Response:
        key, suffix = request.path_params["key"], request.path_params["suffix"]
        shown = leaderboard.board(key)
        if shown is None or suffix not in _MEDIA_TYPES:
            return PlainTextResponse("There is no such table.", 404)
        headers = _saved_as(shown.title, f"{key[:6]}.{suffix}")
        text = BoardTable(shown, dict(request.query_params)).file(f".{suffix}")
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

    def manual(request: Request) -> Response:
        if (path := manual_files().get(request.path_params["name"])) is None:
            return PlainTextResponse("The manual has no such page.", 404)
        if path.suffix != ".md":
            return FileResponse(path)
        return HTMLResponse(render("manual", content=manual_html(path), style=STYLESHEET))

    return [
        Route("/manual/{name:path}", manual),
        Route("/download/kit/{track}/{config}.zip", kit),
        Route("/download/board/{key}.{suffix}", board),
        Route("/download/submission/{digest}.sub", submission),
    ]


def _saved_as(title: str, ending: str) -> dict[str, str]:
    """Of a stranger's title, only letters and digits reach the file's name."""
    name = "-".join([*re.findall("[A-Za-z0-9]+", title[:80]), ending])
    disposition = f'attachment; filename="{name}"'
    return {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
