"""Whose token a token is, and what it may do."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from huggingface_hub import HfApi

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.hub_errors import hub_errors

_REFUSED = "Hugging Face does not know this token as a person's. Log in again with `hf auth login`."
_KEPT_SECONDS = 300


@dataclass(frozen=True)
class Account:
    name: str
    token_may_write: bool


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
    return Account(answer["name"], _may_write((answer.get("auth") or {}).get("accessToken") or {}))


def _may_write(token: Mapping[str, Any]) -> bool:
    """A role or a permission that we do not know counts as one that writes."""
    if token.get("role") != "fineGrained" or not (grants := token.get("fineGrained")):
        return token.get("role") != "read"
    scoped = (name for scope in grants.get("scoped", ()) for name in scope["permissions"])
    return not all(name.endswith(".read") for name in (*grants.get("global", ()), *scoped))
