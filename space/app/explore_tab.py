"""The Explore tab: a track's items one by one, with each entry's answer beside people's."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import gradio as gr

from sightbench.report.exhibits import exhibit_html
from sightbench.space.app.widgets import exhibit_view
from sightbench.space.visits.entrants import Entrants
from sightbench.space.visits.explorer import ENTRIES_SHOWN, Explorer
from sightbench.tracks import all_tracks


def build(entrants: Entrants, tab: gr.Tab) -> None:
    explorer = Explorer(entrants)
    tracks = [(each.title, each.name) for each in all_tracks()]
    track = gr.Radio(tracks, value=tracks[0][1], label="Track", container=False)
    with gr.Row():
        menus = [gr.Dropdown([], visible=False, min_width=220) for _ in range(3)]
        models = gr.Dropdown(
            [],
            label="Only these models",
            multiselect=True,
            max_choices=ENTRIES_SHOWN,
            min_width=220,
        )
    with gr.Row():
        back, forth = (
            gr.Button(text, size="md", scale=0, min_width=130) for text in ("Previous", "Next")
        )
    view = exhibit_view("explore")

    def show(*choices: Any, step: int = 0) -> list[Any]:
        place = explorer.visit(*choices, step=step)  # type: ignore[misc]
        return [
            *(
                gr.update(
                    label=menu.label,
                    choices=_choices(menu.options),
                    value=menu.value or None,
                    visible=len(menu.options) > 1,
                )
                for menu in place.menus
            ),
            gr.update(choices=_choices(place.entries), value=list(place.chosen)),
            exhibit_html(place.exhibit),
        ]

    changes = [tab.select, track.input, *(menu.input for menu in (*menus, models))]
    for triggers, step in ((changes, 0), (back.click, -1), (forth.click, 1)):
        gr.on(
            triggers,
            partial(show, step=step),
            [track, *menus, models],
            [*menus, models, view],
            api_visibility="private",
            show_progress="minimal",
            show_progress_on=view,
            trigger_mode="once" if step else "always_last",
            concurrency_id="explore",
            concurrency_limit=2,
        )


def _choices(options: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(label, value) for value, label in options.items()]
