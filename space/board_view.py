"""One track's tab: its boards, with their notes and the published rows."""

from __future__ import annotations

import re
from typing import Any

import gradio as gr
import pandas as pd

from sightbench.space.boards import Standings, standings
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.tables import board_table, remarks_table, reported_table
from sightbench.tracks.base import Track

_RANKS = (
    "A rank is a tier: 1 plus the number of entries that beat this one in a paired bootstrap at "
    "95%. *Trivial* rows show what a score is worth without seeing. The answers are public, so an "
    "upload is *unverified* until a maintainer has run the model again."
)


def as_text(text: str) -> str:
    """Markdown that shows the text as it is."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))


class BoardView:
    def __init__(self, track: Track[Any], leaderboard: Leaderboard) -> None:
        self._track = track
        self._leaderboard = leaderboard
        gr.Markdown(f"### {track.question}")
        self.choice = gr.Radio(label="Board")
        self._headline = gr.Markdown()
        self._table = _text_table(f"board-{track.name}", max_height=900)
        self._notes = gr.Markdown(elem_classes="notes")
        with gr.Accordion("Remarks on entries", open=False) as self._remarked:
            self._remarks = _text_table(f"remarks-{track.name}", max_height=600, wrap=True)
        with gr.Accordion("Published results, as reported", open=False) as self._published:
            self._reported = _text_table(f"reported-{track.name}", max_height=600)
            self._sources = gr.Markdown(elem_classes="notes")
        self.outputs = [
            *(self.choice, self._headline, self._table, self._notes),
            *(self._remarked, self._remarks),
            *(self._published, self._reported, self._sources),
        ]
        self.choice.input(self.show, self.choice, self.outputs, api_visibility="private")

    def show(self, key: str | None = None) -> dict[Any, Any]:
        """The updates that show the board with this key, or else the first."""
        contents = self._leaderboard.contents()
        boards = standings(contents.entries, self._track.name)
        if not boards:
            hidden = {part: gr.update(visible=False) for part in self.outputs}
            return hidden | {self._headline: "No entries yet. Add the first under **Submit**."}
        shown = next((each for each in boards if each.key == key), boards[0])
        reported = self._track.reported(shown.lead.manifest, shown.board)
        remarks = remarks_table(shown)
        explanation = self._explanation(shown, damaged=len(contents.unreadable))
        choices = [(each.title, each.key) for each in boards]
        sources = dict.fromkeys(row.source for row in reported)
        return {
            self.choice: gr.update(choices=choices, value=shown.key, visible=True),
            self._headline: _headline(shown),
            self._table: _filled(board_table(shown)),
            self._notes: gr.update(value=explanation, visible=True),
            self._remarked: gr.update(visible=not remarks.empty),
            self._remarks: _filled(remarks),
            self._published: gr.update(visible=bool(reported)),
            self._reported: _filled(reported_table(reported, shown.board.columns)),
            self._sources: gr.update(value="\n\n".join(map(as_text, sources)), visible=True),
        }

    def _explanation(self, shown: Standings, damaged: int) -> str:
        glossary, config = self._track.glossary, shown.lead.manifest.config
        terms = [name for name in shown.board.columns if name in glossary]
        paragraphs = [
            "\n".join(f"- **{as_text(name)}**: {as_text(glossary[name])}" for name in terms),
            as_text(shown.board.note),
            _RANKS if shown.board.ranked_by else "",
        ]
        if not self._track.is_built_in(config) and config not in self._leaderboard.data:
            paragraphs.append(
                "These are the stored results. They were not recomputed here, because this server "
                "was not given the human data."
            )
        if damaged:
            paragraphs.append(
                f"{damaged} of the stored results cannot be read. `sightbench rescore` mends them."
            )
        return "\n\n".join(filter(None, paragraphs))


def _headline(shown: Standings) -> str:
    name = shown.board.ranked_by
    leaders = [entry.result for entry in shown.entries if shown.ranks.get(entry.digest) == 1]
    if name is None or not leaders:
        return "This table ranks nobody."
    best = leaders[0]
    text = f"**{as_text(best.manifest.model.name)}** has the best {as_text(name)}"
    text += f", {best.scores[name].value:z.3f}."
    if len(leaders) > 1:
        text += f" It shares the first tier with {len(leaders) - 1} more."
    return text


def _text_table(element_id: str, max_height: int, wrap: bool = False) -> gr.Dataframe:
    return gr.Dataframe(
        interactive=False, elem_id=element_id, max_height=max_height, wrap=wrap, buttons=[]
    )


def _filled(table: pd.DataFrame) -> Any:
    """Cells are numbers or literal text, never Markdown or HTML."""
    is_text = {name: any(isinstance(cell, str) for cell in table[name]) for name in table}
    shown = [[_displayed(cell) for cell in row] for row in table.to_numpy()]
    value = {
        "headers": list(table),
        "data": table.to_numpy().tolist(),
        "metadata": {"display_value": shown},
    }
    kinds = ["str" if is_text[name] else "number" for name in table]
    return gr.update(value=value, datatype=kinds, visible=True)


def _displayed(cell: object) -> str:
    return f"{cell:.3f}" if isinstance(cell, float) else "" if cell is None else str(cell)
