"""What Try it offers: changing an illusion or bringing a picture, for a model to respond to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sightbench.loaders.brightness import generators
from sightbench.loaders.brightness.human import ALLAHAM, RHS2007
from sightbench.metrics.brightness import difference, target_values
from sightbench.views.brightness.drawings import PROFILE_KEY, response_drawings
from sightbench.views.brightness.gallery import brighter
from sightbench.views.item_view import Answer, ItemView
from sightbench.views.photos import fitted, uploaded_photo
from sightbench.views.playground import UPLOAD, Playground, PlayRequest, Slider

# Filters with an even number of taps are off centre by half a pixel, which sets equal squares on
# a flat ground apart by up to a thousandth of the map's range. One grey level is well above that.
_SMALLEST_EFFECT = 1 / 256
_PHOTO_PX = 512
_TARGET_REACH_PX = 6
_MARGIN_PX = 24
_MAPS_KEPT = 24
_KEY = (
    "Each model has its own units, and its map is stretched from black to white. A difference of "
    f"less than one grey level in that map counts as none. {PROFILE_KEY}"
)


class _Stimulus(NamedTuple):
    """All that a model's map depends on."""

    subject: str
    sliders: tuple[tuple[str, float], ...]
    picture: Path | None


@dataclass(frozen=True)
class _Illusion:
    """`related` is a figure on which people were tested, and `looks_brighter` what they chose."""

    title: str
    related: str
    looks_brighter: str


_ILLUSIONS = {
    "white": _Illusion("White's illusion", "WE_thick", "the target on the dark bar"),
    "contrast": _Illusion("Simultaneous contrast", "sbc_small", "the target on the dark ground"),
    "checkerboard": _Illusion("Checkerboard", "checkerboard_094", "the target among white checks"),
}


class BrightnessPlayground(Playground):
    subject_noun = "Stimulus"
    subjects = {name: each.title for name, each in _ILLUSIONS.items()} | {UPLOAD: "Your picture"}
    sliders = (
        Slider("white", "frequency_cpd", "Cycles per degree", 0.3, 2, 0.05, 0.5),
        Slider("white", "target_height", "Target height", 0.1, 1, 0.05, 0.3),
        Slider("white", "target_intensity", "Target intensity", 0.1, 0.9, 0.05, 0.5),
        Slider("contrast", "target_deg", "Target side (°)", 0.25, 6, 0.25, 2),
        Slider("contrast", "contrast", "Contrast of the grounds", 0, 1, 0.05, 1),
        Slider("contrast", "target_intensity", "Target intensity", 0.1, 0.9, 0.05, 0.5),
        Slider("checkerboard", "check_deg", "Check side (°)", 0.25, 2, 0.25, 1),
        Slider("checkerboard", "rows", "Rows", 1, 15, 2, 7),
        Slider(UPLOAD, "side_deg", "Longer side (°)", 4, 32, 1, 16),
    )
    models = (
        "odog",
        "lodog",
        "lodog_paper",
        "flodog",
        "flodog_paper",
        "domijan",
        "highpass",
        "hybrid",
    )
    model_noun = "Map to show"
    state = ("first", "at")

    def play(self, request: PlayRequest) -> Sequence[ItemView]:
        stimulus = _Stimulus(request.subject, tuple(request.sliders.items()), request.picture)
        image, mask, _ = _drawn(stimulus)
        brightness = _response(request.load, request.model, stimulus)
        if request.picture:
            item_view, mask = _photo(request, image, brightness)
        else:
            item_view = _illusion(request, image, brightness, mask)
        if mask.max() < 2:
            return [item_view]
        answers = [*item_view.answers, _verdict("The pixels", image, mask)]
        for name in self.models if request.complete else [request.model]:
            answer = _verdict(name, _response(request.load, name, stimulus), mask)
            is_shown = name == request.model
            link, tag = ("", "map shown") if is_shown else (request.link(shown=name), "")
            answers.append(replace(answer, link=link, tag=tag))
        pending = "" if request.complete else "Running the other models…"
        return [replace(item_view, answers=answers, pending=pending)]


@lru_cache(_MAPS_KEPT)
def _response(load: Callable[[str], Any], model: str, stimulus: _Stimulus) -> np.ndarray:
    image, _, ppd = _drawn(stimulus)
    return np.asarray(load(model).predict(image, ppd=ppd))


def _illusion(
    request: PlayRequest, image: np.ndarray, brightness: np.ndarray, mask: np.ndarray
) -> ItemView:
    illusion = _ILLUSIONS[request.subject]
    finding = RHS2007[illusion.related]
    assert finding.votes and finding.brighter
    detail = (
        f"Nobody was tested on your settings. On the related figure {illusion.related}, "
        f"{finding.votes[2 * finding.brighter - 2]} of {sum(finding.votes)} observers in {ALLAHAM} "
        f"chose {illusion.looks_brighter}, which is 1 here."
    )
    people = Answer("People", brighter(1), "people", detail, tag="another figure")
    rows, columns = (
        np.flatnonzero((image != image[0, 0]).any(axis=axis) | mask.any(axis=axis))
        for axis in (1, 0)
    )
    shown = tuple(
        slice(max(at[0] - _MARGIN_PX, 0), at[-1] + _MARGIN_PX + 1) for at in (rows, columns)
    )
    return ItemView(
        title=illusion.title,
        lead="The two grey targets are equal. Do the models see what you see?",
        drawings=response_drawings(image[shown], brightness[shown], mask[shown]),
        columns=(1, 1),
        answers=[] if request.sliders.get("contrast") == 0 else [people],
        notes=[f"The models see the figure on a grey field, {generators.FIELD_DEG}° square.", _KEY],
    )


def _drawn(stimulus: _Stimulus) -> tuple[np.ndarray, np.ndarray, float]:
    """The image, the mask of its own targets, and its pixels per degree."""
    sliders = dict(stimulus.sliders)
    if stimulus.picture:
        grey = fitted(uploaded_photo(stimulus.picture), _PHOTO_PX).convert("L")
        image = np.asarray(grey, np.float32) / 255
        return image, np.zeros(image.shape, np.uint8), _PHOTO_PX / sliders["side_deg"]
    if stimulus.subject == "white":
        return *generators.white_grating(**sliders), generators.PPD
    if stimulus.subject == "contrast":
        return *_simultaneous_contrast(**sliders), generators.PPD
    image, mask = generators.checkerboard(round(sliders["rows"]), 15, sliders["check_deg"])
    row, column = np.argwhere(mask == 1)[0]
    among_white = image[row, column - 1] == 1
    return (image if among_white else 1 - image), mask, generators.PPD


def _simultaneous_contrast(
    target_deg: float, contrast: float, target_intensity: float
) -> tuple[np.ndarray, np.ndarray]:
    ground_px = 8 * generators.PPD
    square = generators.centred(
        np.ones((round(target_deg * generators.PPD),) * 2, np.uint8), ground_px, 0
    )
    mask = np.hstack([square, 2 * square])
    grounds = np.repeat([0.5 - contrast / 2, 0.5 + contrast / 2], ground_px)
    image = np.where(mask, target_intensity, grounds).astype(np.float32)
    field_px = generators.FIELD_DEG * generators.PPD
    return generators.centred(image, field_px, 0.5), generators.centred(mask, field_px, 0)


def _photo(
    request: PlayRequest, image: np.ndarray, brightness: np.ndarray
) -> tuple[ItemView, np.ndarray]:
    """With the mask of the visitor's squares. The field `at` is the latest click."""
    first, latest = (request.point(name, image.shape) for name in ("first", "at"))
    is_pair = first and latest and np.abs(np.subtract(first, latest)).max() > 2 * _TARGET_REACH_PX
    targets = list(filter(None, [first if is_pair else None, latest]))
    mask = np.zeros(image.shape, np.uint8)
    for number, (x, y) in enumerate(targets, 1):
        around = (slice(max(at - _TARGET_REACH_PX, 0), at + _TARGET_REACH_PX + 1) for at in (y, x))
        mask[tuple(around)] = number
    leads = (
        "Click two places in it to compare them.",
        "Now click a second place.",
        "Click to start another pair.",
    )
    item_view = ItemView(
        title="Your picture",
        lead=leads[len(targets)],
        drawings=response_drawings(image, brightness, mask, framed=True),
        columns=(1, 1),
        notes=[
            f"The models see it in grey, scaled to {_PHOTO_PX} pixels on its longer side. The "
            "ODOG models put a mid-grey field around it, so its outer edge affects them too.",
            _KEY,
        ],
        point_link=request.link(first="" if is_pair else request.fields.get("at"), at=""),
    )
    return item_view, mask


def _verdict(who: str, plane: np.ndarray, mask: np.ndarray) -> Answer:
    values = target_values(plane, mask)
    first, second = values.means
    gap = float(difference(first, second, values.scale))
    detail = f"target 1 has {first:z.3g} and target 2 {second:z.3g}; 1 − 2 = {gap:z.3g}"
    if 0 < abs(gap) < _SMALLEST_EFFECT * np.ptp(plane):
        gap, detail = 0, f"{detail}, too small to count"
    return Answer(who, brighter(gap), detail=detail.replace("-", "−"))


PLAYGROUND = BrightnessPlayground()
