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
from sightbench.board.receipts import public_fields
from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.space.app import api
from sightbench.space.guards import address_of, is_on_space
from sightbench.space.pages.templates import render
from sightbench.space.uploads import Upload, options_for_uploads
from sightbench.tracks import TRACKS, get_track
from sightbench.tracks.base import Track

_LABELS = {"name": "Model name", "track": "Track", "config": "Config"}
_OAUTH_SETTINGS = ("OAUTH_CLIENT_ID", "OAUTH_CLIENT_SECRET", "OAUTH_SCOPES", "OPENID_PROVIDER_URL")


def build(leaderboard: Leaderboard) -> None:
    handler = api.UploadHandler(leaderboard)

    def served(track: Track[Any]) -> dict[str, str]:
        folders = leaderboard.data.items()
        return {name: "this server's data" for name, own in folders if track.reads_folder(own)}

    def form(
        file: str | None, fields: dict[str, Any], request: gr.Request, who: gr.OAuthProfile | None
    ) -> dict[str, Any]:
        texts = {name: str(value).strip() for name, value in fields.items()}
        try:
            if texts.get("action") == "open":
                return _entry_to_replace(leaderboard, texts.get("replaces", ""))
            user = who.username if who else ""
            sender = handler.admit(address_of(request), texts.get("secret", ""), user)
            return _answer(handler, file, texts, sender)
        except SightbenchError as error:
            return _refusal(str(error), getattr(error, "track", "") or texts.get("track", ""))

    # Anywhere but on a Space, Gradio's button would sign every visitor in as the server's owner.
    has_sign_in = is_on_space() and all(map(os.environ.get, _OAUTH_SETTINGS))
    if leaderboard.needs_login and has_sign_in:
        with gr.Row():
            gr.LoginButton(size="md", scale=0, min_width=260)
    values = {"leaderboard": leaderboard, "has_sign_in": has_sign_in, "served": served}
    mebibytes = limits.UPLOAD_BYTES // limits.MIB
    page = render("submit", **values, mebibytes=mebibytes, options_for_uploads=options_for_uploads)
    gr.HTML(str(page), apply_default_css=False, js_on_load="sightbench.followAddress();")
    inputs = [gr.File(visible=False), gr.JSON(visible=False)]
    api.endpoint(form, inputs, api_visibility="undocumented")
    api.build(handler)


def _entry_to_replace(leaderboard: Leaderboard, digest: str) -> dict[str, Any]:
    entry = leaderboard.replaceable(digest)
    return {
        "about": f"{entry.name} on “{entry.result.board.title}” (entry {entry.digest[:12]})",
        "values": {"name": entry.name, **dict(entry.details)},
    }


def _answer(
    handler: api.UploadHandler, file: str | None, fields: Mapping[str, str], sender: Sender
) -> dict[str, Any]:
    """`recheck` follows a lost connection, and finds out whether the confirmation arrived."""
    action, digest = fields.get("action"), fields.get("entry", "")
    details = {name: fields.get(name) for name in Details.model_fields}
    if action == "edit":
        handler.leaderboard.edit(digest, sender, details)
        return {}
    if action == "withdraw":
        handler.leaderboard.withdraw(digest, sender)
        return {}
    if not file:
        return {"refusal": "Choose a file first.", "control": "file"}
    if not fields.get("filled"):  # Only a form that showed the entry's text can clear it.
        details = {name: text or None for name, text in details.items()}
    given = {name: fields.get(name, "") for name in _LABELS}
    options = tuple((n[7:], text) for n, text in fields.items() if n[:7] == "option-" and text)
    upload = Upload(path=Path(file), options=options, needs_name=True, **given)
    receipts = handler.send(
        upload, sender, details, fields.get("replaces", ""), action != "confirm"
    )
    is_preview = action != "confirm" and any(each.changes_anything for each in receipts)
    values = {"receipts": receipts, "is_preview": is_preview, "was_cut": action == "recheck"}
    secret = next((each.secret for each in receipts if each.secret), "")
    html = render("receipt", **values, secret=secret, public_fields=public_fields, view="receipt")
    return {"html": html, "secret": secret}


def _refusal(message: str, track: str) -> dict[str, Any]:
    """The command's flags become the form's labels, and the first control named is pointed out."""
    options = options_for_uploads(get_track(track)) if track in TRACKS else {}
    labels = _LABELS | {name: name.replace("_", " ").capitalize() for name in options}
    named = []

    def labelled(flag: re.Match[str]) -> str:
        if (name := flag[1].replace("-", "_")) not in labels:
            return flag[0]
        named.append(f"option-{name}" if name in options else name)
        return f"“{labels[name]}”"

    message = re.sub(r"--([a-z][a-z-]*)", labelled, message)
    named += [f"option-{name}" for name in options if f"Leave out {name}" in message]
    named += [name for name in Details.model_fields if f"'{name}'" in message]
    named += re.findall(r"\b(secret) from\b", message)
    return {"refusal": message, "control": next(iter(named), None), "track": track}
