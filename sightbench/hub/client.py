"""Sending a file to a running leaderboard, and the checks on the token that goes with it."""

from __future__ import annotations

import html
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from sightbench.core import files, limits
from sightbench.core.errors import SightbenchError
from sightbench.core.hub_errors import hub_errors
from sightbench.hub.repository import TAG

_SPACE_PAGE = re.compile(r"https://(?:huggingface\.co|hf\.co)/spaces/([\w.-]+/[\w.-]+)/?")
_SPACE_HOST = re.compile(r"https://[a-z0-9-]+\.hf\.space/?")
_REFUSED = "Hugging Face does not know this token as a person's. Log in again with `hf auth login`."
_KEPT_SECONDS = 300


@dataclass(frozen=True)
class Account:
    """`access` names what the token may read or do: a Space's id, or "more" for anything else."""

    name: str
    access: frozenset[str]


class Accounts:
    """The Hub limits these requests strictly, so answers are kept briefly. Tokens never are."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Account, float]] = {}

    def of(self, token: str) -> Account:
        now, key = time.monotonic(), files.digest(token)
        known = {each: kept for each, kept in self._known.items() if now < kept[1]}
        if key not in known:
            known[key] = account_of(token), now + _KEPT_SECONDS
        self._known = known
        return known[key][0]


def account_of(token: str) -> Account:
    """Ask the Hub. The token goes nowhere else."""
    # Given an empty token, the library would answer for this machine's own.
    if not re.fullmatch(r"[!-~]{1,4096}", token):
        raise SightbenchError(_REFUSED)
    with hub_errors("The login cannot be checked", dict.fromkeys((401, 403), _REFUSED)):
        answer = HfApi().whoami(token)
    if answer.get("type") != "user":
        raise SightbenchError(_REFUSED)
    return Account(answer["name"], _access((answer.get("auth") or {}).get("accessToken") or {}))


def _access(token: Mapping[str, Any]) -> frozenset[str]:
    """Every token that is not fine-grained reads all its owner's private repositories."""
    grants = token.get("fineGrained") if token.get("role") == "fineGrained" else None
    if not grants or grants.get("global") or grants.get("canReadGatedRepos"):
        return frozenset(["more"])
    access = set()
    for scope in grants.get("scoped", ()):
        for permission in scope["permissions"]:
            reads_space = permission == "repo.content.read" and scope["entity"]["type"] == "space"
            access.add(scope["entity"]["name"] if reads_space else "more")
    return frozenset(access)


_ACCOUNTS = Accounts()


@dataclass(frozen=True)
class Server:
    """Only a Space is given the user's Hugging Face token, whatever another server asks for.

    Its `repo_id` is known only where the Hub named it: a host's name does not tell.
    """

    url: str
    is_space: bool = False
    is_private: bool = False
    repo_id: str = ""

    def send(self, path: Path, **fields: str) -> dict[str, Any]:
        """The server's receipt. `fields` are the other arguments of its /submit."""
        advice = "Send the submission that `sightbench run` writes, which is smaller."
        limits.check(path.stat().st_size, limits.UPLOAD_BYTES, f"{path.name} has", "bytes", advice)
        return self.call("/submit", file=handle_file(path), **fields)

    def call(self, endpoint: str, **arguments: Any) -> Any:
        client = _connect(self)
        try:
            return client.predict(api_name=endpoint, **arguments)
        except AppError as error:
            raise SightbenchError(f"{self.url} refused it. {html.unescape(str(error))}") from None
        except Exception as error:
            response = getattr(error, "response", None)
            if response is not None and response.status_code in (413, 429):
                raise SightbenchError(f"{self.url} refused it. {response.text[:300]}") from None
            raise SightbenchError(
                f"The request to {self.url} failed ({error}). Send it again: a repeat does no harm."
            ) from error
        finally:
            client.close()


def server_at(url: str) -> Server:
    if page := _SPACE_PAGE.fullmatch(url):
        if space := find_space(page[1], is_named_space=True):
            return space
        raise SightbenchError(f"There is no Space {page[1]}. Check the address.")
    return Server(url, is_space=bool(_SPACE_HOST.fullmatch(url)))


def find_space(repo_id: str, is_named_space: bool = False) -> Server | None:
    """A bare OWNER/NAME may be a mistyped folder, so its Space has to show that it is ours."""
    advice = f"Check the connection. If you meant a new folder, write ./{repo_id}"
    with hub_errors(f"The Hub cannot be asked for {repo_id}", otherwise=advice):
        try:
            space = HfApi().space_info(repo_id)
        except RepositoryNotFoundError:
            return None
    tags = space.card_data.get("tags") if space.card_data else None
    if not (is_named_space or TAG in (tags or ())):
        raise SightbenchError(
            f"There is no folder {repo_id.partition('/')[0]} here, and the Space {repo_id} is not "
            f"tagged as a sightbench leaderboard. Nothing was sent. For a new folder, write "
            f"./{repo_id}; for that Space, https://huggingface.co/spaces/{repo_id}"
        )
    if not space.host or space.sdk == "static":
        raise SightbenchError(
            f"The Space {repo_id} runs no server, so it takes no submissions. Ask its owner where "
            "to send yours."
        )
    # A Space that was handed over answers to its old id too, so the owner is read from its new one.
    return Server(space.host, True, bool(space.private), space.id)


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
    if account.access - {space.repo_id} and account.name != space.repo_id.partition("/")[0]:
        own = "" if space.repo_id else " If the Space is your own, name it as OWNER/NAME."
        raise SightbenchError(
            "Your Hugging Face token can read your private repositories or act for you, and the "
            f"owner of {space.url} could keep it. Nothing was sent. {advice}{own}"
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
