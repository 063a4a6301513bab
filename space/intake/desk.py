"""Where a server takes uploads: who may send one, how often, and what becomes of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache

from sightbench.core.errors import SightbenchError
from sightbench.hub.accounts import user_name
from sightbench.space.intake.scorer import Scorer
from sightbench.space.intake.senders import RateLimit
from sightbench.space.intake.uploads import Upload
from sightbench.space.leaderboard import Leaderboard, Receipt, Scored

_PREVIEWS_KEPT = 4
_LOG_IN = (
    "Submitting here needs a Hugging Face login. Sign in on the page, or use `sightbench submit "
    "FILE --to OWNER/SPACE`, or give gradio_client's Client an oauth_token."
)


@dataclass(frozen=True)
class Visitor:
    """`user` has signed in on the page. A program gives a `token` in its place."""

    address: str
    user: str | None = None
    token: str | None = field(default=None, repr=False)


class Desk:
    def __init__(self, leaderboard: Leaderboard) -> None:
        self._leaderboard = leaderboard
        self._by_address, self._by_user = RateLimit(), RateLimit()
        # An upload's path holds the hash of its content, so a confirmation needs no new scoring.
        self._score = lru_cache(_PREVIEWS_KEPT)(Scorer(leaderboard.data).score)

    def preview(self, upload: Upload, visitor: Visitor) -> Receipt:
        return self._leaderboard.preview(*self._admitted(upload, visitor))

    def submit(self, upload: Upload, visitor: Visitor) -> Receipt:
        return self._leaderboard.add(*self._admitted(upload, visitor))

    def _admitted(self, upload: Upload, visitor: Visitor) -> tuple[Scored, str | None]:
        store = self._leaderboard.own_store()
        self._by_address.count(visitor.address)
        submitter = None
        if self._leaderboard.needs_login:
            submitter = visitor.user or (user_name(visitor.token) if visitor.token else None)
            if submitter is None:
                raise SightbenchError(_LOG_IN)
            self._by_user.count(submitter)
        store.pull()
        return self._score(upload), submitter
