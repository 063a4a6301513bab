"""What Try it offers: changing an illusion or bringing a picture, for a model to respond to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image

from sightbench.core.models import describe
from sightbench.loaders.brightness import sweeps
from sightbench.loaders.brightness.human import ALLAHAM, RHS2007
from sightbench.metrics.brightness import difference, target_values
from sightbench.report.drawings import YELLOW, Drawing, dot, frame, line
from sightbench.report.exhibits import Answer, Exhibit
from sightbench.tracks.brightness.drawings import (
    grey_drawing,
    profile_drawing,
    rows_through_targets,
    target_colour,
)
from sightbench.tracks.brightness.gallery import brighter
from sightbench.tracks.photos import fitted
from sightbench.tracks.playing import UPLOAD, Dial, Playground, Turn

Targets = tuple[tuple[int, int], ...]
"""The centres, (x, y), of up to two squares in the visitor's picture."""

_PHOTO_PX = 512
_TARGET_REACH_PX = 6
_MARGIN_PX = 24
_KEY = (
    "Its map is stretched from black to white, and its units are its own. The profiles follow the "
    "yellow line, and their dashed levels are the targets' means."
)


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


class BrightnessPlayground(Playground[Targets]):
    subject_noun = "Stimulus"
    subjects = {name: each.title for name, each in _ILLUSIONS.items()} | {UPLOAD: "Your picture"}
    dials = (
        Dial("white", "frequency_cpd", "Cycles a degree", 0.3, 2, 0.05, 0.5),
        Dial("white", "target_height", "Target height", 0.1, 1, 0.05, 0.3),
        Dial("white", "target_intensity", "Target intensity", 0.1, 0.9, 0.05, 0.5),
        Dial("contrast", "target_deg", "Target side (°)", 0.25, 6, 0.25, 2),
        Dial("contrast", "contrast", "Contrast of the grounds", 0, 1, 0.05, 1),
        Dial("contrast", "target_intensity", "Target intensity", 0.1, 0.9, 0.05, 0.5),
        Dial("checkerboard", "check_deg", "Check side (°)", 0.25, 2, 0.25, 1),
        Dial("checkerboard", "rows", "Rows", 1, 15, 2, 7),
        Dial(UPLOAD, "side_deg", "Longer side (°)", 4, 32, 1, 16),
    )
    models = ("odog", "lodog", "lodog_paper", "flodog", "flodog_paper", "domijan", "highpass")

    def play(self, turn: Turn[Targets]) -> tuple[Exhibit, Targets | None]:
        if turn.picture is None:
            return _illusion(turn), turn.memory
        return _photo(turn, turn.picture)


def _illusion(turn: Turn[Targets]) -> Exhibit:
    image, mask = _drawn(turn)
    brightness = turn.model.predict(image.copy(), ppd=sweeps.PPD)
    illusion = _ILLUSIONS[turn.subject]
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
    return Exhibit(
        title=illusion.title,
        lead="The two grey targets are equal. Does the model see what you see?",
        drawings=_drawings(image[shown], brightness[shown], mask[shown], on_picture=False),
        columns=(1, 1),
        answers=[*_readings(turn, image, brightness, mask), people],
        notes=[f"The model sees the figure on a grey field, {sweeps.FIELD_DEG}° square. {_KEY}"],
    )


def _drawn(turn: Turn[Targets]) -> tuple[np.ndarray, np.ndarray]:
    if turn.subject == "white":
        return sweeps.white_grating(**turn.dials)
    if turn.subject == "contrast":
        return _simultaneous_contrast(**turn.dials)
    image, mask = sweeps.checkerboard(round(turn.dials["rows"]), 15, turn.dials["check_deg"])
    row, column = np.argwhere(mask == 1)[0]
    among_white = image[row, column - 1] == 1
    return (image if among_white else 1 - image), mask


def _simultaneous_contrast(
    target_deg: float, contrast: float, target_intensity: float
) -> tuple[np.ndarray, np.ndarray]:
    ground_px = 8 * sweeps.PPD
    square = sweeps.centred(np.ones((round(target_deg * sweeps.PPD),) * 2, np.uint8), ground_px, 0)
    mask = np.hstack([square, 2 * square])
    grounds = np.repeat([0.5 - contrast / 2, 0.5 + contrast / 2], ground_px)
    image = np.where(mask, target_intensity, grounds).astype(np.float32)
    field_px = sweeps.FIELD_DEG * sweeps.PPD
    return sweeps.centred(image, field_px, 0.5), sweeps.centred(mask, field_px, 0)


def _photo(turn: Turn[Targets], picture: Image.Image) -> tuple[Exhibit, Targets]:
    image = np.asarray(fitted(picture, _PHOTO_PX).convert("L"), np.float32) / 255
    targets = turn.memory or ()
    if turn.click:
        point = turn.click.pixel(image.shape)
        is_second = (
            len(targets) == 1
            and np.abs(np.subtract(point, targets[0])).max() > 2 * _TARGET_REACH_PX
        )
        targets = (*targets, point) if is_second else (point,)
    mask = np.zeros(image.shape, np.uint8)
    for number, (x, y) in enumerate(targets, 1):
        around = (slice(max(at - _TARGET_REACH_PX, 0), at + _TARGET_REACH_PX + 1) for at in (y, x))
        mask[tuple(around)] = number
    brightness = turn.model.predict(image.copy(), ppd=_PHOTO_PX / turn.dials["side_deg"])
    leads = (
        "Click two places in it to compare them.",
        "Now click a second place.",
        "Click to start another pair.",
    )
    exhibit = Exhibit(
        title="Your picture",
        lead=leads[len(targets)],
        drawings=_drawings(image, brightness, mask, on_picture=True),
        columns=(1, 1),
        answers=_readings(turn, image, brightness, mask) if len(targets) == 2 else (),
        notes=[f"The model sees its grey levels as intensities, {_PHOTO_PX} pixels long. {_KEY}"],
        pick="point",
    )
    return exhibit, targets


def _drawings(
    image: np.ndarray, brightness: np.ndarray, mask: np.ndarray, on_picture: bool
) -> list[Drawing]:
    """An illusion stays unmarked, since a mark would change how it looks."""
    height, width = image.shape
    frames, labels = "", ""
    for target in range(1, int(mask.max()) + 1):
        (top, left), (bottom, right) = np.argwhere(mask == target)[[0, -1]].tolist()
        radius, colour = 0.03 * max(height, width), target_colour(target)
        frames += frame((top, left, bottom + 1, right + 1), colour)
        y = top - 1.3 * radius if top > 2.3 * radius else bottom + 1.3 * radius
        labels += dot(((left + right + 1) / 2, min(y, height - radius)), radius, colour, target)
    rows = "".join(
        line([(0, row + 0.5), (width, row + 0.5)], YELLOW, width=1, dashed=True)
        for row in rows_through_targets(mask)
    )
    stretched = (brightness - brightness.min()) / (np.ptp(brightness) or 1)
    return [
        grey_drawing(image, "The stimulus", frames + labels if on_picture else ""),
        grey_drawing(stretched, "The model's map", rows + frames * on_picture + labels),
        profile_drawing(image, mask, "Intensity"),
        profile_drawing(brightness, mask, "Brightness"),
    ]


def _readings(
    turn: Turn[Targets], image: np.ndarray, brightness: np.ndarray, mask: np.ndarray
) -> list[Answer]:
    answers = []
    for who, plane in ((describe(turn.model).name, brightness), ("The pixels", image)):
        values = target_values(plane, mask)
        first, second = values.means
        gap = float(difference(first, second, values.scale))
        detail = f"target 1 has {first:z.3g} and target 2 {second:z.3g}; 1 − 2 = {gap:z.3g}"
        answers.append(Answer(who, brighter(gap), detail=detail.replace("-", "−")))
    return answers
