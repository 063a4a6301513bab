"""Sending a file to a running leaderboard."""

from __future__ import annotations

import html
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from sightbench.core import limits
from sightbench.core.errors import SightbenchError

_SPACE_PAGE = re.compile(r"https://(?:huggingface\.co|hf\.co)/spaces/([\w.-]+/[\w.-]+)/?")
_SPACE_HOST = re.compile(r"https://[a-z0-9-]+\.hf\.space/?")


@dataclass(frozen=True)
class Server:
    """Only a Space is given the user's Hugging Face token, whatever another server asks for."""

    url: str
    is_space: bool = False
    is_private: bool = False


def server_at(url: str) -> Server:
    if page := _SPACE_PAGE.fullmatch(url):
        if space := find_space(page[1]):
            return space
        raise SightbenchError(f"There is no Space {page[1]}. Check the address.")
    return Server(url, is_space=bool(_SPACE_HOST.fullmatch(url)))


def find_space(repo_id: str) -> Server | None:
    try:
        space = HfApi().space_info(repo_id)
    except RepositoryNotFoundError:
        return None
    except Exception as error:  # The transport's errors share no base class with the Hub's.
        raise SightbenchError(
            f"The Hub cannot be asked for {repo_id} ({type(error).__name__}). Check the "
            f"connection. If you meant a new folder, write ./{repo_id}"
        ) from error
    if not space.host or space.sdk == "static":
        raise SightbenchError(
            f"The Space {repo_id} runs no server, so it takes no submissions. Ask its owner where "
            "to send yours."
        )
    return Server(space.host, is_space=True, is_private=bool(space.private))


def send(
    path: Path, server: Server, name: str = "", track: str = "", config: str = ""
) -> dict[str, Any]:
    """The server's receipt. `track` and `config` are for a plain file."""
    advice = "Send the submission that `sightbench run` writes, which is smaller."
    limits.check(path.stat().st_size, limits.UPLOAD_BYTES, f"{path.name} has", "bytes", advice)
    client = _connect(server)
    try:
        return client.predict(handle_file(path), name, track, config, "", api_name="/submit")
    except AppError as error:
        raise SightbenchError(f"{server.url} refused it. {html.unescape(str(error))}") from None
    except Exception as error:
        response = getattr(error, "response", None)
        if response is not None and response.status_code in (413, 429):
            raise SightbenchError(f"{server.url} refused it. {response.text[:300]}") from None
        raise SightbenchError(
            f"The upload to {server.url} failed ({error}). Send it again: a repeat adds nothing."
        ) from error
    finally:
        client.close()


def _connect(server: Server) -> Client:
    token = get_token() if server.is_space else None
    if server.is_space and not token:
        raise SightbenchError(
            "Submitting to a Space needs a Hugging Face login. Set HF_TOKEN to a token, which "
            "needs no permissions, or run: hf auth login"
        )
    try:
        return Client(
            server.url,
            token=token if server.is_private else False,
            oauth_token=token,
            verbose=False,
            analytics_enabled=False,
            download_files=False,
        )
    except Exception as error:
        advice = "Open it in a browser to wake it." if server.is_space else "Check the address."
        raise SightbenchError(
            f"No leaderboard answers at {server.url} ({error}). {advice} To start your own, run: "
            "sightbench serve"
        ) from error
