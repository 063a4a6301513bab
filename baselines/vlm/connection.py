"""Requests to the server that the user named. The key goes there and nowhere else."""

from __future__ import annotations

import http.client
import json
import os
import random
import ssl
import threading
import time
import urllib.error
import urllib.request
import warnings
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import SplitResult, urljoin, urlsplit

from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.core.version import VERSION

KEY_VARIABLE = "OPENAI_API_KEY"
PAUSES_S = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 60.0, 60.0)
"""The waits between attempts, where the server names none."""
LONGEST_WAIT_S = 600
RESUMES = "The replies so far are kept, and the same command goes on from there."

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_WORTH_RETRYING = {408, 409, 425, 429}
_SHORTEST_SECRET = 4


class RefusalError(Exception):
    """An answer that asking again would not change."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message[:300]!r}" if message else str(status))
        self.status, self.message = status, message.lower()

    def mentions(self, *words: str) -> bool:
        return any(word in self.message for word in words)


class _PassingError(Exception):
    def __init__(self, reason: str, wait_s: float | None = None) -> None:
        super().__init__(reason)
        self.wait_s = wait_s


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any) -> None:
        return None


class Connection:
    """It may be shared by threads. Setting `stop` ends their waits."""

    def __init__(self, server: str, key_variable: str, timeout_s: float) -> None:
        address = _checked_address(server)
        path = address.path.rstrip("/")
        path = path.removesuffix("/chat/completions") if path else "/v1"
        self.url = f"{address.scheme}://{address.netloc}{path}"
        self.key = _key_from(key_variable)
        self.stop = threading.Event()
        self._timeout_s = timeout_s
        self._reached = False
        self._quiet_until = 0.0
        on_this_machine = address.hostname in _LOOPBACK
        proxies = urllib.request.ProxyHandler({} if on_this_machine else None)
        self._opener = urllib.request.build_opener(_NoRedirects, proxies)
        if self.key and address.scheme == "http" and not on_this_machine:
            warnings.warn(
                f"The key in {key_variable} goes unencrypted to {self.url}. Use https, or unset "
                "the variable if the server needs no key.",
                SightbenchWarning,
                stacklevel=2,
            )

    def post(self, route: str, body: dict[str, Any]) -> Any:
        """The server's JSON, after as many attempts as it takes or as `PAUSES_S` allows."""
        content, pauses = json.dumps(body).encode(), list(PAUSES_S)
        while not self.stop.wait(max(0.0, self._quiet_until - time.monotonic())):
            try:
                return self._request(route, content)
            except _PassingError as error:
                if not pauses:
                    tries = len(PAUSES_S) + 1
                    raise SightbenchError(
                        f"{self.url} {error}, at the last of {tries} attempts. {RESUMES}"
                    ) from None
                pause = pauses.pop(0) * random.uniform(0.75, 1.25)
                self._hold_back(pause if error.wait_s is None else error.wait_s, error)
        raise SightbenchError(f"The run was stopped. {RESUMES}")

    def models(self) -> list[str]:
        """The server's list of models, which is empty if it gives none."""
        with suppress(RefusalError, _PassingError, SightbenchError, LookupError, TypeError):
            return [str(entry["id"]) for entry in self._request("models", None)["data"]]
        return []

    def _hold_back(self, wait_s: float, error: _PassingError) -> None:
        """A limit is the server's, so every thread waits."""
        if wait_s > LONGEST_WAIT_S:
            raise SightbenchError(
                f"{self.url} {error}, and asks for a wait of {wait_s / 60:,.0f} minutes. {RESUMES}"
            ) from None
        now = time.monotonic()
        if wait_s >= 3 and self._quiet_until <= now:
            message = f"{self.url} {error}. Trying again in {wait_s:.0f} s."
            warnings.warn(message, SightbenchWarning, stacklevel=2)
        self._quiet_until = max(self._quiet_until, now + wait_s)

    def _request(self, route: str, content: bytes | None) -> Any:
        status, headers, text = self._exchange(route, content)
        if 300 <= status < 400:
            target = urljoin(self.url, self._without_key(headers.get("Location", "")))
            raise SightbenchError(
                f"{self.url} redirects to {target.partition('?')[0]!r}. Redirects are not "
                "followed, since the key would go along. If you trust that address, name it."
            )
        try:
            answer = self._without_key(json.loads(text))
        except (ValueError, RecursionError):
            answer = self._without_key(text)
        error = answer.get("error") if isinstance(answer, dict) else None
        if status < 300 and not error:
            return answer
        if status < 300:  # Some gateways put the real status inside a 200.
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) else 400
        refusal = RefusalError(status, _message_of(error or answer))
        lasting = refusal.mentions("insufficient_quota", "not support", "unsupported")
        if (status in _WORTH_RETRYING or status >= 500) and not lasting:
            raise _PassingError(f"answered {refusal}", _wait_s(headers.get("Retry-After")))
        raise refusal

    def _exchange(self, route: str, content: bytes | None) -> tuple[int, Any, str]:
        headers = {"Content-Type": "application/json", "User-Agent": f"sightbench/{VERSION}"}
        headers |= {"Authorization": f"Bearer {self.key}"} if self.key else {}
        request = urllib.request.Request(f"{self.url}/{route}", content, headers)
        try:
            try:
                response = self._opener.open(request, timeout=self._timeout_s)
            except urllib.error.HTTPError as error:
                response = error
            self._reached = True
            with response:
                return response.status, response.headers, response.read().decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error) if _unsent(error) else error
            reason = self._without_key(str(cause))
            dropped = isinstance(cause, ConnectionResetError | BrokenPipeError | ssl.SSLEOFError)
            if _unsent(error) and not dropped and not self._reached:
                raise SightbenchError(
                    f"{self.url} cannot be reached ({reason}). Check the address, and that the "
                    "server is running."
                ) from None
            if isinstance(cause, TimeoutError):
                reason = f"the parameter timeout_s is {self._timeout_s:g}"
            raise _PassingError(f"gave no whole answer ({reason})") from None

    def _without_key(self, value: Any) -> Any:
        """Servers repeat a wrong key in their errors, and a reply could do so too."""
        if isinstance(value, dict):
            return {name: self._without_key(entry) for name, entry in value.items()}
        if isinstance(value, list):
            return [self._without_key(entry) for entry in value]
        if not isinstance(value, str):
            return value
        text = value.encode(errors="replace").decode()  # JSON can hold half a character.
        return text.replace(self.key, "<key>") if len(self.key) >= _SHORTEST_SECRET else text


def _unsent(error: Exception) -> bool:
    return isinstance(error, urllib.error.URLError)


def _checked_address(server: str) -> SplitResult:
    """No message repeats the address, which might hold a secret."""
    if any(sign in server for sign in "@?#"):
        raise SightbenchError(
            "The server's address is recorded in the submission, so it may hold no user, password "
            f"or query. Put the key in the environment variable {KEY_VARIABLE}."
        )
    with suppress(ValueError):
        address = urlsplit(server)
        plain = server.isascii() and server.isprintable() and " " not in server
        if address.scheme in ("http", "https") and address.hostname and address.port != 0 and plain:
            address.hostname.encode("idna")
            return address
    raise SightbenchError("The server must be an http or https address, as in https://HOST/v1.")


def _key_from(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key and variable != KEY_VARIABLE:
        raise SightbenchError(
            "The environment variable that key_variable names is not set. Give the name of a "
            "variable that holds the key, and never the key itself."
        )
    if not (key.isascii() and key.isprintable()):
        raise SightbenchError(f"{variable} holds a character that no key has. Set it again.")
    return key


def _message_of(error: Any) -> str:
    if isinstance(error, dict) and isinstance(message := error.get("message"), str):
        labels = [error[name] for name in ("param", "code") if isinstance(error.get(name), str)]
        error = f"{message} ({', '.join(labels)})" if labels else message
    return " ".join(str(error).split())


def _wait_s(retry_after: str | None) -> float | None:
    """The header holds seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after or ""))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after or "").timestamp() - time.time())
    return None
