"""The endpoints for programs: /submit, /edit and /withdraw."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from sightbench.board import Sender
from sightbench.core.errors import SightbenchError
from sightbench.space.uploads.handler import UploadHandler
from sightbench.space.uploads.reading import Upload
from sightbench.space.uploads.senders import address_of

Text = str | None

_OPTION = re.compile(r"(?:--)?([^\s=]+)(?:[\s=]+(?!--)(\S+))?")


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
        """Score a file of predictions, add it to its board, and give its receipt."""
        with admitted(request, token, secret) as sender:
            if not file:
                raise SightbenchError("Send a file.")
            texts = {"name": name, "track": track, "config": config}
            given = {field: (text or "").strip() for field, text in texts.items()}
            scored = handler.score(Upload(path=Path(file), options=_parsed(options), **given))
            details = {"description": description, "authors": authors, "paper": paper, "code": code}
            return board.add(scored, sender, details, replaces or "").to_dict()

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
