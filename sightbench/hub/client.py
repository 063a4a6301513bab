"""Sending a file to a running leaderboard, and changing an entry there."""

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
from sightbench.core.hub_errors import hub_errors
from sightbench.hub.accounts import Accounts

_SPACE_PAGE = re.compile(r"https://(?:huggingface\.co|hf\.co)/spaces/([\w.-]+/[\w.-]+)/?")
_SPACE_HOST = re.compile(r"https://[a-z0-9-]+\.hf\.space/?")
_ACCOUNTS = Accounts()


@dataclass(frozen=True)
class Server:
    """Only a Space is given the user's Hugging Face token, whatever another server asks for.

    Its `owner` is known only where the Hub named it: a host's name does not tell.
    """

    url: str
    is_space: bool = False
    is_private: bool = False
    owner: str | None = None


def server_at(url: str) -> Server:
    if page := _SPACE_PAGE.fullmatch(url):
        if space := find_space(page[1]):
            return space
        raise SightbenchError(f"There is no Space {page[1]}. Check the address.")
    return Server(url, is_space=bool(_SPACE_HOST.fullmatch(url)))


def find_space(repo_id: str) -> Server | None:
    advice = f"Check the connection. If you meant a new folder, write ./{repo_id}"
    with hub_errors(f"The Hub cannot be asked for {repo_id}", otherwise=advice):
        try:
            space = HfApi().space_info(repo_id)
        except RepositoryNotFoundError:
            return None
    if not space.host or space.sdk == "static":
        raise SightbenchError(
            f"The Space {repo_id} runs no server, so it takes no submissions. Ask its owner where "
            "to send yours."
        )
    # A Space that was handed over answers to its old id too, so the owner is read from its new one.
    return Server(space.host, True, bool(space.private), space.id.partition("/")[0])


def send(path: Path, server: Server, **fields: str) -> dict[str, Any]:
    """The server's receipt. `fields` are the other arguments of its /submit."""
    advice = "Send the submission that `sightbench run` writes, which is smaller."
    limits.check(path.stat().st_size, limits.UPLOAD_BYTES, f"{path.name} has", "bytes", advice)
    return call(server, "/submit", file=handle_file(path), **fields)


def call(server: Server, endpoint: str, **arguments: Any) -> Any:
    client = _connect(server)
    try:
        return client.predict(api_name=endpoint, **arguments)
    except AppError as error:
        raise SightbenchError(f"{server.url} refused it. {html.unescape(str(error))}") from None
    except Exception as error:
        response = getattr(error, "response", None)
        if response is not None and response.status_code in (413, 429):
            raise SightbenchError(f"{server.url} refused it. {response.text[:300]}") from None
        raise SightbenchError(
            f"The request to {server.url} failed ({error}). Send it again: a repeat does no harm."
        ) from error
    finally:
        client.close()


def _token_for(space: Server) -> str:
    """A Space's owner decides what code runs there, and so could keep any token that it gets."""
    token = get_token()
    permissions = "read access to that Space alone" if space.is_private else "no permissions"
    advice = (
        f"Make a fine-grained token with {permissions} at https://huggingface.co/settings/tokens, "
        "and set HF_TOKEN to it for this command."
    )
    if not token:
        raise SightbenchError(f"Submitting to a Space needs a Hugging Face login. {advice}")
    account = _ACCOUNTS.of(token)
    if account.token_may_write and account.name != space.owner:
        own = "" if space.owner else " If the Space is your own, name it as OWNER/NAME."
        raise SightbenchError(
            "Your Hugging Face token can write to your account, and the owner of "
            f"{space.url} could keep it. Nothing was sent. {advice}{own}"
        )
    return token


def _connect(server: Server) -> Client:
    token = _token_for(server) if server.is_space else None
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
