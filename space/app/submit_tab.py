"""The Submit tab, and the endpoint to which sending.js takes its form and an entry's own.

Gradio's components keep their state on the server, and empty the page when they lose it. These
forms live in the browser and send everything with each press, so a press can always be repeated.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gradio as gr

from sightbench.board import Details, Leaderboard, Sender
from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.core.submission import is_submission
from sightbench.space.app import api
from sightbench.space.pages.templates import render
from sightbench.space.uploads.handler import UploadHandler
from sightbench.space.uploads.reading import Upload, options_for_uploads
from sightbench.space.uploads.senders import address_of, is_on_space
from sightbench.tracks.base import Track

_OAUTH_SETTINGS = ("OAUTH_CLIENT_ID", "OAUTH_CLIENT_SECRET", "OAUTH_SCOPES", "OPENID_PROVIDER_URL")


def build(leaderboard: Leaderboard) -> None:
    handler = UploadHandler(leaderboard)

    def served(track: Track[Any]) -> dict[str, str]:
        folders = leaderboard.data.items()
        return {name: "this server's data" for name, own in folders if track.reads_folder(own)}

    def form(
        file: str | None, fields: dict[str, Any], request: gr.Request, who: gr.OAuthProfile | None
    ) -> dict[str, Any]:
        texts = {name: str(value).strip() for name, value in fields.items()}
        try:
            user = who.username if who else ""
            sender = handler.admit(address_of(request), texts.get("secret", ""), user)
            return _answer(handler, file, texts, sender)
        except SightbenchError as error:
            return {"refusal": _with_labels(str(error))}

    # Anywhere but on a Space, Gradio's button would sign every visitor in as the server's owner.
    has_sign_in = is_on_space() and all(map(os.environ.get, _OAUTH_SETTINGS))
    if leaderboard.needs_login and has_sign_in:
        with gr.Row():
            gr.LoginButton(size="md", scale=0, min_width=260)
    values = {"leaderboard": leaderboard, "has_sign_in": has_sign_in, "served": served}
    mebibytes = limits.UPLOAD_BYTES // limits.MIB
    page = render("submit", **values, mebibytes=mebibytes, options_for_uploads=options_for_uploads)
    gr.HTML(str(page), apply_default_css=False, js_on_load="sightbench.fillSubmitForm();")
    inputs = [gr.File(visible=False), gr.JSON(visible=False)]
    api.endpoint(form, inputs, api_visibility="undocumented")
    api.build(handler)


def _answer(
    handler: UploadHandler, file: str | None, fields: Mapping[str, str], sender: Sender
) -> dict[str, Any]:
    board, action, digest = handler.leaderboard, fields.get("action"), fields.get("entry", "")
    if action == "edit":
        board.edit(digest, sender, {name: fields.get(name) for name in Details.model_fields})
        return {}
    if action == "withdraw":
        board.withdraw(digest, sender)
        return {}
    if action == "find":
        receipt, state = board.receipt(digest, sender), "found"
    else:
        details = {name: fields.get(name) or None for name in Details.model_fields}
        scored = handler.score(_upload(file, fields))
        step, state = (board.add, "added") if action == "confirm" else (board.preview, "preview")
        receipt = step(scored, sender, details, fields.get("replaces", ""))
        state = state if receipt.is_new or receipt.replaced else "known"
    if receipt is None:
        return {}
    html = render("receipt", receipt=receipt, state=state, view="receipt")
    return {"html": html, "secret": receipt.secret}


def _with_labels(message: str) -> str:
    """The form has a control for each of the command's options: --first-choice is First choice."""
    flag = r"(?<!\S)--([a-z][a-z-]*)"
    return re.sub(flag, lambda found: f"“{found[1].replace('-', ' ').capitalize()}”", message)


def _upload(file: str | None, fields: Mapping[str, str]) -> Upload:
    if not file:
        raise SightbenchError("Choose a file first.")
    if not (fields.get("name") or is_submission(Path(file))):
        raise SightbenchError("This file does not name its model. Fill in the model name.")
    given = {name: fields.get(name, "") for name in ("name", "track", "config")}
    options = tuple((n[7:], text) for n, text in fields.items() if n[:7] == "option-" and text)
    return Upload(path=Path(file), options=options, **given)
