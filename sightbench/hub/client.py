"""Sending a file to a running leaderboard."""

from __future__ import annotations

import html
from pathlib import Path
from typing import Any

from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from sightbench.core.errors import SightbenchError


def send(path: Path, url: str, name: str = "", track: str = "", config: str = "") -> dict[str, Any]:
    """The server's receipt. `track` and `config` are for a plain file."""
    try:
        client = Client(url, verbose=False, analytics_enabled=False, token=False)
    except Exception as error:  # The client's transport errors share no base class with its own.
        raise SightbenchError(
            f"No leaderboard answers at {url} ({error}). Check the address, or start one with "
            "`sightbench serve`."
        ) from error
    try:
        return client.predict(handle_file(path), name, track, config, api_name="/submit")
    except AppError as error:
        raise SightbenchError(f"{url} refused it. {html.unescape(str(error))}") from None
    except Exception as error:
        raise SightbenchError(
            f"The upload to {url} failed ({error}). Send it again: a repeat adds nothing."
        ) from error
    finally:
        client.close()
