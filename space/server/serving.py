"""Serving the page, on one's own machine or as a Space."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware

from sightbench.board import Leaderboard
from sightbench.board.addresses import data_folders
from sightbench.board.store import Store
from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.space.app.blocks import LAUNCH_STYLE, build_page
from sightbench.space.server.downloads import download_routes
from sightbench.space.server.guards import Guard
from sightbench.space.uploads.senders import is_on_space

LOOPBACK = "127.0.0.1"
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
