"""Try it: from an address to a view of a playground, and to the values of try.jinja."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from threading import BoundedSemaphore, Lock
from typing import Any

from sightbench.core.errors import SightbenchError
from sightbench.core.limits import MIB, TRY_IMAGE_PIXELS, UPLOAD_BYTES
from sightbench.runner import catalog
from sightbench.space.pages.explore import Menu, ShownEntries, swaps
from sightbench.tracks import TRACKS, get_track
from sightbench.views import playground_of
from sightbench.views.item_view import ItemView, item_html
from sightbench.views.playground import UPLOAD, Playground, PlayRequest, Slider

# Waiting requests hold threads that the boards need too.
_MOST_WAITING = 12
_ABOUT_PICTURES = (
    f"It may have up to {TRY_IMAGE_PIXELS / 1e6:g} million pixels. It stays on this server for up "
    "to two hours, and only someone with the address of your page can see it."
)


class TryIt:
    """Runs the playgrounds. `uploads` is the folder in which Gradio keeps visitors' files."""

    def __init__(self, entries: ShownEntries, uploads: Path | None) -> None:
        self._entries, self._uploads = entries, uploads
        self._playgrounds = {name: own for name in TRACKS if (own := playground_of(name))}
        self._waiting = BoundedSemaphore(_MOST_WAITING)
        self._running: defaultdict[object, Lock] = defaultdict(Lock)

    def play(self, fields: Mapping[str, str]) -> dict[str, Any]:
        """The address comes from a stranger, so whatever is not on offer gives way to a default."""
        titles = {name: get_track(name).title for name in self._playgrounds}
        track = Menu("Track", titles, fields.get("track", ""))
        playground = self._playgrounds[track.value]
        subject = Menu(playground.subject_noun, playground.subjects, fields.get("subject", ""))
        models = {name: name for name in playground.models}
        model = Menu(playground.model_noun, models, fields.get("shown", ""))
        sliders = {
            slider: slider.nearest(fields.get(slider.name, ""))
            for slider in playground.sliders
            if slider.subject == subject.value
        }
        address = {"tab": "try", "track": track.value, "subject": subject.value}
        request = PlayRequest(
            subject.value,
            model.value,
            _load,
            {slider.name: value for slider, value in sliders.items()},
            self._picture(fields.get("picture", "")) if subject.value == UPLOAD else None,
            {**address, **fields, **address, "figures": ""},
            partial(self._entries.of, track.value),
            complete=bool(fields.get("figures")),
        )
        views = self._views(playground, request)
        about = [each for each in catalog.built_in(track.value) if each.name == model.value]
        menus = {"track": track, "subject": subject, "model": model}
        return menus | {
            "swaps": swaps(*menus.values()) + _moved(sliders, fields),
            "request": request,
            "kept": ["picture", *playground.state],
            "sliders": sliders,
            "mebibytes": UPLOAD_BYTES // MIB if subject.value == UPLOAD else None,
            "about": about,
            "views": views,
            "html": item_html(*views),
        }

    def _picture(self, name: str) -> Path | None:
        """demos.js sends a file as "picture", and Gradio puts it in a folder named by a hash."""
        if self._uploads is None or not re.fullmatch("[0-9a-f]{32,128}", name):
            return None
        path = self._uploads / name / "picture"
        return path if path.is_file() else None

    def _views(self, playground: Playground, request: PlayRequest) -> Sequence[ItemView]:
        if request.subject == UPLOAD and request.picture is None:
            is_gone = request.fields.get("picture")
            title = "That picture is no longer here. Upload it again" if is_gone else ""
            return [ItemView(title or "Choose a picture", _ABOUT_PICTURES)]
        if not self._waiting.acquire(blocking=False):
            return [ItemView("The server is busy", buttons={"Try again": request.link()})]
        try:
            # One at a time bounds the models' memory. Slow requests do not hold up quick ones.
            with self._running[playground, request.complete]:
                return playground.play(request)
        except SightbenchError as error:
            return [ItemView("That did not work", str(error))]
        finally:
            self._waiting.release()


def _moved(sliders: Mapping[Slider, float], fields: Mapping[str, str]) -> list[str]:
    return [
        f"{slider.label} cannot be {fields[slider.name][:20]}, so it is {value:g}."
        for slider, value in sliders.items()
        if fields.get(slider.name) not in (None, "", f"{value:g}", str(value))
    ]


def _load(name: str) -> Any:
    """A new instance each time, since a model may keep what it has seen."""
    return catalog.load(name, {})
