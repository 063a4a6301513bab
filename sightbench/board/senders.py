"""Who sends an entry, and what they may say about it."""

from __future__ import annotations

import hmac
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pydantic import Field, field_validator

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.options import Typed, checked

_SECRET = re.compile(r"[\w-]{24,200}")
_LINK = re.compile(r"https?://[^\s/?#@\\]+([/?#]\S*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Sender:
    """`user` is a Hugging Face name. A sender without one is known by a `secret`."""

    user: str | None = None
    secret: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        # A secret is stored under a fast hash, which only a long and random one can afford.
        if self.secret and not _SECRET.fullmatch(self.secret):
            raise SightbenchError(
                "That is not a secret from a receipt. Copy the whole secret, or leave it out to "
                "get a new one."
            )

    @property
    def secret_hash(self) -> str | None:
        return files.digest(self.secret) if self.secret else None

    def for_new_entry(self) -> Sender:
        """With a secret if there is no login, and only then."""
        return replace(self, secret="" if self.user else self.secret or secrets.token_hex(16))


class Details(Typed):
    """A sender's own words. They are no part of the submission, and can be changed later."""

    description: str = Field("", max_length=2000)
    authors: str = Field("", max_length=500)
    paper: str = Field("", max_length=500)
    code: str = Field("", max_length=500)

    @field_validator("*")
    @classmethod
    def _printable(cls, text: str) -> str:
        return "\n".join(map(printable, text.splitlines())).strip()

    @field_validator("paper", "code")
    @classmethod
    def _is_link(cls, link: str) -> str:
        if link and not _LINK.fullmatch(link):
            raise ValueError("it must be one web address that begins with https:// or http://")
        return link

    def changed(self, changes: Mapping[str, str | None]) -> Details:
        """None keeps a field as it is, and an empty text clears it."""
        given = {name: text for name, text in changes.items() if text is not None}
        return checked(Details, dict(self) | given, "entry's")


def secret_for(destination: str, name: str) -> str:
    """The secret with which this user sends a model of that name there. It is always the same.

    So their entries share a page, and no server learns a secret that works on another.
    """
    path = files.data_home() / "sender-key"
    if not path.exists():
        with files.whole_file(path, durable=True) as draft:
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_hex(32))
    message = files.digest([destination, name]).encode()
    return hmac.new(files.read_bytes(path), message, "sha256").hexdigest()[:32]


def printable(text: str) -> str:
    """One line, without the characters that steer a terminal or turn the text round."""
    return "".join(filter(str.isprintable, " ".join(text.split()))).strip()
