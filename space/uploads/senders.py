"""Where a request comes from, and how often it may come."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from ipaddress import ip_address

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.requests import HTTPConnection

from sightbench.core import limits
from sightbench.core.errors import SightbenchError


class RateLimit:
    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def count(self, sender: str) -> None:
        """Note one more from this sender, or refuse it."""
        rate = RateLimitItemPerMinute(limits.UPLOADS_A_MINUTE)
        if not self._limiter.hit(rate, sender):
            wait = self._limiter.get_window_stats(rate, sender).reset_time - time.time()
            raise SightbenchError(
                f"That is over {rate.amount} uploads a minute, the limit. Send it again in "
                f"{int(wait) + 1} seconds."
            )


def is_on_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))


def address_of(request: HTTPConnection) -> str:
    """On a Space every request comes through the Hub's proxies, which each append an address.

    The sender can write any addresses before those, so only the last public one counts.
    """
    lines = (value for name, value in request.headers.items() if name == "x-forwarded-for")
    for address in reversed(",".join(lines).split(",")) if is_on_space() else ():
        with suppress(ValueError):
            if ip_address(address.strip()).is_global:
                return address.strip()
    return request.client.host if request.client else ""
