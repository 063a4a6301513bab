"""Whose token a token is."""

from __future__ import annotations

import re

from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError

from sightbench.core.errors import SightbenchError

_REFUSED = "Hugging Face does not know this token as a person's. Log in again with `hf auth login`."


def user_name(token: str) -> str:
    """Ask the Hub. The token goes nowhere else, and is not kept."""
    # Given an empty token, the library would answer for this machine's own.
    if not re.fullmatch(r"[!-~]{1,4096}", token):
        raise SightbenchError(_REFUSED)
    try:
        account = HfApi().whoami(token)
    except Exception as error:  # The transport's errors share no base class with the Hub's.
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            raise SightbenchError(_REFUSED) from None
        raise SightbenchError("Hugging Face cannot check the login now. Try again later.") from None
    if account.get("type") != "user":
        raise SightbenchError(_REFUSED)
    return str(account["name"])
