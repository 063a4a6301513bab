"""Where a request comes from, and how often it may come."""

from __future__ import annotations

import os
import threading
from collections import deque
from time import monotonic

from starlette.requests import HTTPConnection

from sightbench.core import limits
from sightbench.core.errors import SightbenchError

_MINUTE = 60


class RateLimit:
    def __init__(self) -> None:
        self._recent: dict[str, deque[float]] = {}
        self._lock = threading.Lock()

    def count(self, sender: str) -> None:
        """Note one more from this sender, or refuse it."""
        now = monotonic()
        with self._lock:
            self._recent = {
                who: own for who, own in self._recent.items() if now - own[-1] < _MINUTE
            }
            times = self._recent.setdefault(sender, deque(maxlen=limits.UPLOADS_A_MINUTE))
            if len(times) == times.maxlen and now - times[0] < _MINUTE:
                raise SightbenchError(
                    f"That is over {times.maxlen} uploads a minute, the limit. Send it again in "
                    f"{int(times[0] + _MINUTE - now) + 1} seconds."
                )
            times.append(now)


def is_on_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))


def address_of(request: HTTPConnection) -> str:
    """On a Space every request comes from the Hub's proxy, which names the visitor."""
    if is_on_space() and (forwarded := request.headers.get("x-forwarded-for")):
        return forwarded.partition(",")[0].strip()
    return request.client.host if request.client else ""
