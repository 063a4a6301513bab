"""The Gradio page: a board a track, and a form that scores an upload and ranks it."""

from __future__ import annotations

import html
from typing import Any

import gradio as gr

from sightbench.core.errors import SightbenchError
from sightbench.space.board_view import BoardView
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.uploads import submit_upload
from sightbench.tracks import all_tracks

MAX_UPLOAD = "200mb"

_INTRODUCTION = (
    "# sightbench\nWhere does a vision model see as people do, and where not? Three tracks put "
    "models beside people, and beside trivial rows that do not see at all."
)
_HOW_TO_SUBMIT = (
    "Upload the `.sub` file that `sightbench run` wrote, or a plain table of predictions with its "
    "track. It is scored here, from the predictions alone, and joins its board at once."
)
_CSS = """
.gradio-container { width: 100%; max-width: 1280px !important; margin: 0 auto; }
.notes { opacity: 0.8; }
#outcome textarea { font-family: var(--font-mono); white-space: pre; overflow-x: auto !important; }
"""


def build_page(leaderboard: Leaderboard) -> gr.Blocks:
    views = {}
    with gr.Blocks(title="sightbench", analytics_enabled=False, delete_cache=(3600, 3600)) as page:
        gr.Markdown(_INTRODUCTION)
        with gr.Tabs():
            for track in all_tracks():
                with gr.Tab(track.title, render_children=True) as tab:
                    view = views[track.name] = BoardView(track, leaderboard)
                gr.on(
                    [page.load, tab.select],
                    view.show,
                    view.choice,
                    view.outputs,
                    api_visibility="private",
                    show_progress="hidden",
                )
            with gr.Tab("Submit"):
                _submission_form(leaderboard, views)
    return page


def _submission_form(leaderboard: Leaderboard, views: dict[str, BoardView]) -> None:
    gr.Markdown(_HOW_TO_SUBMIT)
    file = gr.File(label="Submission or plain file", height=160, elem_id="upload")
    with gr.Row():
        name = gr.Textbox("", label="Model name", info="Replaces the name in the file")
        tracks = [("as the file says", ""), *((each.title, each.name) for each in all_tracks())]
        track = gr.Dropdown(tracks, value="", label="Track", info="For a plain file")
        config = gr.Textbox("", label="Config", info="For a plain file; by default the main one")
    button = gr.Button("Score and submit", variant="primary")
    outcome = gr.Textbox(label="Result", visible=False, max_lines=40, elem_id="outcome")

    def from_form(*fields: Any) -> dict[Any, Any]:
        try:
            receipt = submit_upload(leaderboard, *fields)
        except SightbenchError as error:
            return {outcome: gr.update(value=str(error), label="Not submitted", visible=True)}
        shown = views[receipt.result.manifest.track].show(receipt.board.key)
        return shown | {outcome: gr.update(value=receipt.message(), label="Result", visible=True)}

    def submit(file: str, name: str = "", track: str = "", config: str = "") -> dict[str, Any]:
        """Score a file of predictions, add it to its board, and return its rank and scores."""
        try:
            return submit_upload(leaderboard, file, name, track, config).to_dict()
        except SightbenchError as error:
            raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None

    fields = [file, name, track, config]
    boards = [part for view in views.values() for part in view.outputs]
    button.click(
        from_form, fields, [outcome, *boards], api_visibility="private", concurrency_id="scoring"
    )
    gr.Button(visible=False).click(
        submit, fields, gr.JSON(visible=False), api_name="submit", concurrency_id="scoring"
    )


def serve(leaderboard: Leaderboard, host: str, port: int | None, open_browser: bool) -> None:
    """Serve until interrupted. Without `port`, the first free one from 7860 is taken."""
    page = build_page(leaderboard)
    try:
        _, address, _ = page.launch(
            server_name=host,
            server_port=port,
            inbrowser=open_browser,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            ssr_mode=False,
            css=_CSS,
            footer_links=["api"],
            max_file_size=MAX_UPLOAD,
        )
    except OSError as error:
        raise SightbenchError(
            f"The server cannot listen on {host}, port {port or 7860}. Choose another with --port."
        ) from error
    print(f"The leaderboard is at {address} (Ctrl+C stops it).", flush=True)
    page.block_thread()
