"""Who may change the store, and the endpoints for programs: /submit, /edit and /withdraw."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr

from sightbench.board import Leaderboard, Receipt, Sender
from sightbench.core.errors import SightbenchError
from sightbench.hub.client import Accounts
from sightbench.space.guards import RateLimit, address_of
from sightbench.space.uploads import Scorer, Upload

Text = str | None

_OPTION = re.compile(r"(?:--)?([^\s=]+)(?:[\s=]+(?!--)(\S+))?")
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

    def send(
        self,
        upload: Upload,
        sender: Sender,
        details: Mapping[str, Text],
        replaces: str,
        is_preview: bool = False,
    ) -> list[Receipt]:
        """A receipt for each submission in the file. If any is refused, none is stored."""
        scored, sender = self._score(upload), sender.for_new_entry()
        if replaces and scored[1:]:
            raise SightbenchError(
                f"{upload.path.name} holds {len(scored)} submissions, and an entry is replaced by "
                "one. Send that one alone."
            )
        receipts = [self.leaderboard.preview(each, sender, details, replaces) for each in scored]
        if is_preview:
            return receipts
        return [self.leaderboard.add(each, sender, details, replaces) for each in scored]


def endpoint(function: Callable[..., Any], inputs: list[Any], **options: Any) -> None:
    """All that change the store share one queue, and so take effect in the order of arrival."""
    gr.Button(visible=False).click(
        function,
        inputs,
        gr.JSON(visible=False),
        api_description=function.__doc__,
        concurrency_id="store",
        concurrency_limit=1,
        **options,
    )


def build(handler: UploadHandler) -> None:
    board = handler.leaderboard

    @contextmanager
    def admitted(request: gr.Request, token: gr.OAuthToken | None, secret: str) -> Iterator[Sender]:
        try:
            yield handler.admit(
                address_of(request), secret or "", token=token.token if token else ""
            )
        except SightbenchError as error:
            raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None

    def submit(
        request: gr.Request, token: gr.OAuthToken | None,
        file: str, name: str = "", track: str = "", config: str = "", options: str = "",
        description: Text = None, authors: Text = None, paper: Text = None, code: Text = None,
        secret: str = "", replaces: str = "",
    ) -> dict[str, Any]:  # fmt: skip
        """Score a file and add it to its board. For a zip, further receipts are under `others`."""
        with admitted(request, token, secret) as sender:
            if not file:
                raise SightbenchError("Send a file.")
            texts = {"name": name, "track": track, "config": config}
            given = {field: (text or "").strip() for field, text in texts.items()}
            upload = Upload(path=Path(file), options=_parsed(options), **given)
            details = {"description": description, "authors": authors, "paper": paper, "code": code}
            first, *others = handler.send(upload, sender, details, replaces or "")
            return first.to_dict() | {"others": [each.to_dict() for each in others]}

    def edit(
        request: gr.Request, token: gr.OAuthToken | None, entry: str, secret: str = "",
        description: Text = None, authors: Text = None, paper: Text = None, code: Text = None,
    ) -> dict[str, Any]:  # fmt: skip
        """Change what your entry says of itself. What you leave out stays as it is."""
        with admitted(request, token, secret) as sender:
            details = {"description": description, "authors": authors, "paper": paper, "code": code}
            edited = board.edit(entry or "", sender, details)
            return {"digest": edited.digest, **dict(edited.details)}

    def withdraw(
        entry: str, secret: str, note: str, request: gr.Request, token: gr.OAuthToken | None
    ) -> dict[str, Any]:
        """Take your entry off the boards. Sending it again brings it back."""
        with admitted(request, token, secret) as sender:
            return {"digest": board.withdraw(entry or "", sender, note or "").digest}

    def texts(count: int, default: str | None = "") -> list[gr.Textbox]:
        return [gr.Textbox(default, visible=False) for _ in range(count)]

    endpoint(submit, [gr.File(visible=False), *texts(4), *texts(4, None), *texts(2)])
    endpoint(edit, [*texts(2), *texts(4, None)])
    endpoint(withdraw, texts(3))


def _parsed(text: str | None) -> tuple[tuple[str, str | bool], ...]:
    """Options as on the command line. The values of a repeated one are joined by commas."""
    given: dict[str, list[str]] = {}
    for name, value in _OPTION.findall(text or ""):
        given.setdefault(name.replace("-", "_"), []).append(value)
    return tuple((name, ",".join(filter(None, own)) or True) for name, own in given.items())
