"""A playground's visits, without the page."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from sightbench.baselines import catalog
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.limits import TRY_IMAGE_PIXELS
from sightbench.report.exhibits import Exhibit
from sightbench.space.visits.entrants import Entrants
from sightbench.tracks.photos import read_photo
from sightbench.tracks.playing import UPLOAD, Click, Dial, Playground, Turn

_NO_PICTURE = Exhibit(
    "Choose a picture",
    f"It may have up to {TRY_IMAGE_PIXELS / 1e6:g} million pixels. It is sent to this server, and "
    "shown to nobody else.",
)


@dataclass(frozen=True)
class Visit:
    """What is kept of one visitor in one playground."""

    picture: Image.Image | None = None
    memory: Any = None
    turns: int = 0


class Host:
    """Runs a playground for its visitors, whose input it does not trust."""

    def __init__(self, track: str, playground: Playground[Any], entrants: Entrants) -> None:
        self.track = track
        self.playground = playground
        self._entrants = entrants

    def play(
        self,
        visit: Visit,
        subject: str,
        model: str | None = None,
        settings: Mapping[Dial, float] | None = None,
        *,
        click: Click | None = None,
        pressed: bool = False,
        upload: Path | None = None,
    ) -> tuple[Exhibit, Visit]:
        """A refusal is shown in place of the outcome, and the visit stays as it was."""
        try:
            if subject not in self.playground.subjects:
                raise unknown_name("choice", subject, self.playground.subjects)
            if upload is not None:
                visit = Visit(read_photo(upload), turns=visit.turns)
            if subject == UPLOAD and visit.picture is None:
                return _NO_PICTURE, visit
            dials = (dial for dial in self.playground.dials if dial.subject == subject)
            turn = Turn(
                subject,
                dials={dial.name: (settings or {}).get(dial, dial.default) for dial in dials},
                model=self._model(model),
                picture=visit.picture if subject == UPLOAD else None,
                click=click,
                pressed=pressed,
                memory=visit.memory,
                entrants=lambda: list(self._entrants.of(self.track).values()),
            )
            exhibit, memory = self.playground.play(turn)
        except SightbenchError as error:
            return Exhibit("That did not work", str(error)), visit
        about = [f"{e.name}: {e.summary}." for e in catalog.built_in(self.track) if e.name == model]
        exhibit = replace(exhibit, notes=[*exhibit.notes, *about])
        return exhibit, replace(visit, memory=memory, turns=visit.turns + 1)

    def _model(self, name: str | None) -> Any:
        """A new one each time, since a model may keep what it has seen."""
        offered = self.playground.models
        if offered and name not in offered:
            raise unknown_name("model", name, offered)
        return catalog.load_model(str(name), {}) if offered else None
