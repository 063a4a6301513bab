"""The Try it tab: each track's playground, with its controls."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import gradio as gr

from sightbench.report.exhibits import exhibit_html
from sightbench.space.app.widgets import exhibit_view
from sightbench.space.visits.entrants import Entrants
from sightbench.space.visits.host import Host, Visit
from sightbench.tracks import all_tracks
from sightbench.tracks.playing import UPLOAD, Click, Dial

Values = dict[Any, Any]

_KEPT_SECONDS = 3600


def build(entrants: Entrants, tab: gr.Tab) -> None:
    offered = [(track, play) for track in all_tracks() if (play := track.playground())]
    tracks = [(track.title, track.name) for track, _ in offered]
    chosen = gr.Radio(tracks, value=tracks[0][1], label="Track", container=False)
    columns: list[gr.Column] = []
    for track, playground in offered:
        with gr.Column(visible=not columns) as column:
            _Panel(Host(track.name, playground, entrants), chosen).listen(tab)
        columns.append(column)
    chosen.input(
        lambda name: [gr.update(visible=name == own) for _, own in tracks],
        chosen,
        columns,
        api_visibility="private",
        queue=False,
        show_progress="hidden",
    )


class _Panel:
    def __init__(self, host: Host, chosen: gr.Radio) -> None:
        playground = host.playground
        self._host, self._chosen = host, chosen
        first = next(iter(playground.subjects))
        subjects = [(label, name) for name, label in playground.subjects.items()]
        models = list(playground.models)
        with gr.Row(equal_height=True):
            self._subject = gr.Radio(
                subjects, value=first, label=playground.subject_noun, scale=3, min_width=280
            )
            self._model = gr.Dropdown(
                models,
                label="Model",
                filterable=False,
                visible=bool(models),
                scale=1,
                min_width=180,
            )
        self._dials: dict[Dial, gr.Slider] = {}
        self._dial_rows = {}
        for subject in dict.fromkeys(dial.subject for dial in playground.dials):
            with gr.Row(visible=subject == first) as self._dial_rows[subject]:
                self._dials |= {d: _slider(d) for d in playground.dials if d.subject == subject}
        with gr.Row():
            look = {"size": "md", "scale": 0, "min_width": 180}
            self._upload = gr.UploadButton(
                "Upload a picture", file_types=["image"], visible=first == UPLOAD, **look
            )
            self._button = gr.Button(playground.button, visible=bool(playground.button), **look)
        self._view = exhibit_view(f"try-{host.track}")
        self._visit = gr.State(Visit(), time_to_live=_KEPT_SECONDS)

    def listen(self, tab: gr.Tab) -> None:
        choices, sliders = [self._chosen, self._subject, self._model], self._dials.values()
        inputs = {*choices, *sliders, self._visit}
        options = {
            "outputs": [self._view, self._visit],
            "api_visibility": "private",
            "show_progress": "minimal",
            "show_progress_on": self._view,
            # One turn at a time: a visitor's turns stay in order, and the models' memory bounded.
            "concurrency_id": f"try-{self._host.track}",
        }
        changes = [
            tab.select,
            *(each.input for each in choices),
            *(each.change for each in sliders),
        ]
        gr.on(changes, self._show, inputs, trigger_mode="always_last", **options)
        self._view.click(self._clicked, inputs, **options)
        self._button.click(self._pressed, inputs, **options)
        self._upload.upload(self._uploaded, {*inputs, self._upload}, **options)
        self._subject.input(
            self._controls_for,
            self._subject,
            [self._upload, *self._dial_rows.values()],
            api_visibility="private",
            queue=False,
            show_progress="hidden",
        )

    def _controls_for(self, subject: str) -> list[Any]:
        return [gr.update(visible=owner == subject) for owner in (UPLOAD, *self._dial_rows)]

    def _show(self, values: Values) -> Any:
        return self._play(values) if values[self._chosen] == self._host.track else gr.skip()

    def _clicked(self, values: Values, event: gr.EventData) -> Any:
        click = Click.checked(*(getattr(event, name, None) for name in Click._fields))
        return self._play(values, click=click)

    def _pressed(self, values: Values) -> Any:
        return self._play(values, pressed=True)

    def _uploaded(self, values: Values) -> Any:
        return self._play(values, upload=values[self._upload] and Path(values[self._upload]))

    def _play(self, values: Values, **action: Any) -> tuple[str, Visit]:
        settings = {dial: values[slider] for dial, slider in self._dials.items()}
        exhibit, visit = self._host.play(
            values[self._visit], values[self._subject], values[self._model], settings, **action
        )
        # The count makes a repeated exhibit a new value, so that it plays again.
        return f'<div data-turn="{visit.turns}">{exhibit_html(exhibit)}</div>', visit


def _slider(dial: Dial) -> gr.Slider:
    slider = gr.Slider(
        dial.low, dial.high, dial.default, step=dial.step, label=dial.label, min_width=240
    )
    # Gradio would raise an error at the "0" of a "0.3" that is being typed.
    slider.preprocess = dial.nearest
    return slider
