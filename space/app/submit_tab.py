"""The Submit tab (check, preview, confirm), and the API's /submit, which does it in one call."""

from __future__ import annotations

import html
import os
from pathlib import Path
from typing import Any

import gradio as gr

from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.space.app.widgets import html_view
from sightbench.space.intake.desk import Desk, Visitor
from sightbench.space.intake.senders import address_of
from sightbench.space.intake.uploads import Upload
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.pages.markup import block, muted, notice, tag
from sightbench.space.pages.receipt import receipt_html
from sightbench.tracks import all_tracks

Values = tuple[str | None, ...]

_SCORING: dict[str, Any] = {"concurrency_id": "scoring", "concurrency_limit": 1}
_OAUTH_SETTINGS = ("OAUTH_CLIENT_ID", "OAUTH_CLIENT_SECRET", "OAUTH_SCOPES", "OPENID_PROVIDER_URL")


def build(leaderboard: Leaderboard) -> None:
    desk = Desk(leaderboard)
    html_view(_introduction(leaderboard))
    if leaderboard.needs_login and _has_oauth():
        with gr.Row():
            gr.LoginButton(size="md", scale=0, min_width=260)
    file = gr.File(label="Submission or plain file", height=150, elem_id="upload")
    name = _line("Model name", "Leave it empty to keep the name in the file")
    with gr.Accordion("For a plain file", open=True), gr.Row():
        tracks = [("as the file says", ""), *((each.title, each.name) for each in all_tracks())]
        track = gr.Dropdown(tracks, value="", label="Track", info="A .sub file knows its own")
        config = _line("Config", "By default, the track's main one")
        options = _line("Options", "Such as --first-choice 1")
    fields = [file, name, track, config, options]
    _journey(desk, fields)
    _api(desk, fields, leaderboard.needs_login)


def _journey(desk: Desk, fields: list[Any]) -> None:
    check_button = gr.Button("Check and preview", variant="primary")
    outcome = html_view(elem_id="outcome")
    confirm_button = gr.Button("Confirm and submit", variant="primary", visible=False)
    checked = gr.State(None)  # The form's values when they were last checked.
    outputs = [outcome, checked, confirm_button, check_button]

    def showing(content: str, values: Values | None, can_confirm: bool = False) -> Any:
        look = "secondary" if can_confirm else "primary"
        return content, values, gr.update(visible=can_confirm), gr.update(variant=look)

    def check_upload(request: gr.Request, profile: gr.OAuthProfile | None, *values: Any) -> Any:
        try:
            receipt = desk.preview(_upload(*values), _visitor(request, profile))
        except SightbenchError as error:
            return showing(_refusal(error), values)
        return showing(receipt_html(receipt, is_preview=True), values, receipt.is_new)

    def confirm_upload(
        request: gr.Request, profile: gr.OAuthProfile | None, before: Values | None, *values: Any
    ) -> Any:
        try:
            if values != before:
                raise SightbenchError("The form has changed since the preview. Check it again.")
            receipt = desk.submit(_upload(*values), _visitor(request, profile))
        except SightbenchError as error:
            return showing(_refusal(error), before, can_confirm=values == before)
        return showing(receipt_html(receipt, is_preview=False), values)

    def drop_stale_preview(before: Values | None, *values: Any) -> Any:
        return gr.skip() if before in (None, values) else showing("", None)

    slow = {"api_visibility": "private", "show_progress_on": outcome, **_SCORING}
    check_button.click(check_upload, fields, outputs, scroll_to_output=True, **slow)
    confirm_button.click(confirm_upload, [checked, *fields], outputs, **slow)
    gr.on(
        [field.change for field in fields],
        drop_stale_preview,
        [checked, *fields],
        outputs,
        api_visibility="private",
        show_progress="hidden",
        trigger_mode="always_last",
    )


def _api(desk: Desk, fields: list[Any], needs_login: bool) -> None:
    def answer(visitor: Visitor, *values: Any) -> dict[str, Any]:
        try:
            return desk.submit(_upload(*values), visitor).to_dict()
        except SightbenchError as error:
            raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None

    def submit(
        file: str, name: str, track: str, config: str, options: str, request: gr.Request
    ) -> dict[str, Any]:
        return answer(_visitor(request), file, name, track, config, options)

    # Only a function that names a token is sent one, so a server without logins never sees any.
    def submit_with_token(
        file: str,
        name: str,
        track: str,
        config: str,
        options: str,
        request: gr.Request,
        token: gr.OAuthToken | None,
    ) -> dict[str, Any]:
        visitor = Visitor(address_of(request), token=token.token if token else None)
        return answer(visitor, file, name, track, config, options)

    gr.Button(visible=False).click(
        submit_with_token if needs_login else submit,
        fields,
        gr.JSON(visible=False),
        api_name="submit",
        api_description="Score a file of predictions, add it to its board, and give its receipt.",
        **_SCORING,
    )


def _introduction(leaderboard: Leaderboard) -> str:
    lead = (
        "Upload the ",
        tag("code", ".sub"),
        " file that ",
        tag("code", "sightbench run"),
        f" wrote, or a plain table of predictions, of up to {limits.UPLOAD_BYTES // limits.MIB} "
        "MiB. You see its scores and its rank first, and nothing is stored until you confirm.",
    )
    caution = None
    if leaderboard.store is None:
        caution = notice("This leaderboard has no store, so it takes no submissions.", kind="warn")
    elif leaderboard.needs_login and _has_oauth():
        caution = notice("Sign in first. Your Hugging Face name is shown beside your entry.")
    elif leaderboard.needs_login:
        caution = notice(
            "Submitting needs a Hugging Face login, and this page has no sign-in set up. Use "
            "sightbench submit, or gradio_client with a token.",
            kind="warn",
        )
    command = tag("code", "sightbench submit FILE_OR_FOLDER --to ADDRESS")
    other_way = muted("A run on several tracks has a file for each. To send them all: ", command)
    return block(tag("p", lead, class_="sb-lead"), other_way, caution)


def _has_oauth() -> bool:
    """Anywhere else, Gradio's button would sign every visitor in as the server's owner."""
    return bool(gr.utils.get_space()) and all(map(os.environ.get, _OAUTH_SETTINGS))


def _line(label: str, info: str) -> gr.Textbox:
    return gr.Textbox("", label=label, info=info, max_lines=1)


def _upload(file: str | None, *texts: str | None) -> Upload:
    if not file:
        raise SightbenchError("Choose a file first.")
    name, track, config, options = ((text or "").strip() for text in texts)
    return Upload(path=Path(file), name=name, track=track, config=config, options=options)


def _visitor(request: gr.Request, profile: gr.OAuthProfile | None = None) -> Visitor:
    return Visitor(address_of(request), user=profile.username if profile else None)


def _refusal(error: SightbenchError) -> str:
    return block(notice(tag("strong", "Not submitted. "), str(error), kind="bad"))
