"""Where a server takes uploads: who may send one, how often, and what becomes of it."""

from __future__ import annotations

import dataclasses
from functools import lru_cache

from sightbench.board import Leaderboard, Scored, Sender
from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.hub.accounts import Accounts
from sightbench.space.uploads.reading import Upload
from sightbench.space.uploads.scorer import Scorer
from sightbench.space.uploads.senders import RateLimit

_PREVIEWS_KEPT = 4
_LOG_IN = (
    "Submitting here needs a Hugging Face login. Sign in on the page, or use `sightbench submit "
    "FILE --to OWNER/SPACE`, or give gradio_client's Client an oauth_token."
)


class UploadHandler:
    def __init__(self, leaderboard: Leaderboard) -> None:
        self.leaderboard = leaderboard
        self._by_address, self._by_user = RateLimit(), RateLimit()
        self._accounts = Accounts()
        # An upload's path holds the hash of its content, so a confirmation needs no new scoring.
        self._score = lru_cache(_PREVIEWS_KEPT)(Scorer(leaderboard.data).score)

    def admit(self, address: str, secret: str, user: str = "", token: str = "") -> Sender:
        """`user` has signed in on the page. A program gives a `token` in its place."""
        store = self.leaderboard.own_store()
        self._by_address.count(address)
        if self.leaderboard.needs_login:
            if not (user := user or (token and self._accounts.of(token).name)):
                raise SightbenchError(_LOG_IN)
            self._by_user.count(user)
        store.pull()
        return Sender(user if self.leaderboard.needs_login else None, secret.strip())

    def score(self, upload: Upload) -> Scored:
        try:
            scored = self._score(upload)
        except SightbenchError as error:
            raise SightbenchError(self._without_paths(str(error), upload)) from None
        told = tuple(self._without_paths(text, upload) for text in scored.warnings)
        return dataclasses.replace(scored, warnings=told)

    def _without_paths(self, message: str, upload: Upload) -> str:
        """The sender knows the file by its name, and has no use for the server's folders."""
        message = message.replace(str(upload.path), upload.path.name)
        for config, folder in self.leaderboard.data.items():
            message = message.replace(str(folder), f"this server's {config}")
        return message.replace(str(files.home()), "this server's cache")
