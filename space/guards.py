"""What the server refuses before Gradio sees it, and how often a sender may come.

Left alone, Gradio downloads a URL that is given as a file, streams one through its file route,
and hands an upload to ffmpeg. Its routes are allowed by a list, so a new release opens none.
"""

from __future__ import annotations

import json
import os
import re
import threading
import time
from collections import deque
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sightbench.core import limits
from sightbench.core.errors import SightbenchError

_OFFERED = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|robots\.txt|logout|login/(huggingface|callback)"
    r"|(assets|static|svelte|download|manual)/.+"
    r"|gradio_api/(app_id|info|openapi\.json|startup-events|upload|upload_progress|component_server"
    r"|queue/(join|data)|cancel|reset|(run|call|heartbeat)/.+|file=(/|[A-Za-z]:).+))/?"
)
_UPLOAD = re.compile(r"/gradio_api/upload\W*$")
_FORM_BYTES = 64 * 1024


class Guard:
    """ASGI middleware. A file in a request has to lie in the folder of `uploads`."""

    def __init__(self, app: ASGIApp, uploads: Path) -> None:
        self._app = app
        self._uploads = uploads.resolve()
        self._rate = RateLimit()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                receive = await self._admit(HTTPConnection(scope), receive)
            except ClientDisconnect:
                return
            except HTTPException as refusal:
                await PlainTextResponse(refusal.detail, refusal.status_code)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    async def _admit(self, request: HTTPConnection, receive: Receive) -> Receive:
        if not _OFFERED.fullmatch(request.scope["path"]):
            raise HTTPException(403, "This server does not offer that.")
        if request.scope["path"] == "/":  # The fields are the browser's. Gradio fails on `page`.
            request.scope["query_string"] = b""
        if request.scope["method"] in ("GET", "HEAD"):
            return receive
        if request.headers.get("sec-fetch-site", "").endswith("-site"):
            # Another site must not act with the sign-in of someone who visits it.
            request.scope["headers"] = [h for h in request.scope["headers"] if h[0] != b"cookie"]
        if not _UPLOAD.search(request.scope["path"]):
            capped = _capped(request, receive, limits.REQUEST_BYTES, "The request has")
            body = await Request(request.scope, capped).body()
            self._check_files(body)
            return _replayed(body, receive)
        try:
            self._rate.count(address_of(request))
        except SightbenchError as error:
            raise HTTPException(429, str(error)) from None
        return _capped(request, receive, limits.UPLOAD_BYTES, "The upload has", _FORM_BYTES)

    def _check_files(self, body: bytes) -> None:
        def check(fields: dict[str, Any]) -> None:
            if isinstance(path := fields.get("path"), str) and not self._is_upload(path):
                raise HTTPException(403, "Upload the file. This server opens no URL or path.")

        try:
            json.loads(body, object_hook=check)
        except RecursionError:
            raise HTTPException(400, "The request is nested too deeply.") from None
        except ValueError:
            return  # Gradio finds no file in it either.

    def _is_upload(self, path: str) -> bool:
        try:
            return Path(path).is_absolute() and Path(path).resolve().is_relative_to(self._uploads)
        except (OSError, ValueError):
            return False


def _capped(
    request: HTTPConnection, receive: Receive, limit: int, subject: str, wrapping: int = 0
) -> Receive:
    """Refuse at once by the declared length, and otherwise as soon as too much has come."""
    received = 0

    def check(size: int) -> None:
        try:
            limits.check(size - wrapping, limit, subject, "bytes", "Send less.")
        except SightbenchError as error:
            raise HTTPException(413, str(error)) from None

    async def counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return counted


def _replayed(body: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


class RateLimit:
    def __init__(self) -> None:
        self._last_minute: deque[tuple[float, str]] = deque()
        self._lock = threading.Lock()

    def count(self, sender: str) -> None:
        """Note one more from this sender, or refuse it."""
        with self._lock:
            now = time.time()
            while self._last_minute and self._last_minute[0][0] <= now - 60:
                self._last_minute.popleft()
            own = [when for when, who in self._last_minute if who == sender]
            if len(own) >= limits.UPLOADS_A_MINUTE:
                raise SightbenchError(
                    f"That is over {limits.UPLOADS_A_MINUTE} uploads a minute, the limit. Send it "
                    f"again in {int(own[0] + 60 - now) + 1} seconds."
                )
            self._last_minute.append((now, sender))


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
