"""What a file's x and y mean: the user's statement of it, or what the scanpaths show."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from sightbench.core.errors import SightbenchError
from sightbench.core.options import Names, Typed
from sightbench.loaders.search.data import Item
from sightbench.metrics.search.scanpaths import Fixations, Size, outside

_SIZE = re.compile(r"([1-9]\d{0,5})(?:\s*[xX×]\s*([1-9]\d{0,5}))?")
_COARSE_CELL_PX = 8
_MOST_SEARCHES, _MOST_PROPOSALS = 500, 12
_MIRRORS = {"bottom-left": "top-left", "centre": "centre-down", "centre-down": "centre"}
_DESCRIBE = (
    "say what they are: --frame WIDTHxHEIGHT for a resized scene, --screen WIDTHxHEIGHT for a "
    "screen's pixels, --origin centre or --origin bottom-left, or --coordinates for another unit."
)

Search = tuple[Item, Fixations, Fixations]
"""A trial, with one scanpath on it as it is written, and as read in the scene's pixels."""


class Layout(Typed):
    """How a file of fixations is to be read. `import table` and `score` share these options."""

    column: Names | None = Field(
        None, description="for a table: your heading for a column, as in subject=vp; repeatable"
    )
    screen: str | None = Field(
        None, description="x and y are on a screen of WIDTHxHEIGHT, with the scene at its centre"
    )
    frame: str | None = Field(
        None,
        description="the scene's WIDTHxHEIGHT in the units of x and y, such as 224x224; "
        "or fit, for a scene that was scaled to fit the screen",
    )
    origin: Literal["top-left", "bottom-left", "centre", "centre-down"] | None = Field(
        None,
        description="where x and y are zero: top-left, bottom-left, centre (y grows upward) "
        "or centre-down",
    )
    coordinates: Literal["pixels", "fractions", "percent", "degrees"] | None = Field(
        None, description="the unit of x and y: pixels, fractions, percent or degrees"
    )
    ppd: float | None = Field(None, gt=0, description="for degrees: pixels per degree")

    @field_validator("column", mode="before")
    @classmethod
    def _as_pairs(cls, value: object) -> object:
        return [f"{k}={v}" for k, v in value.items()] if isinstance(value, Mapping) else value

    @field_validator("screen", "frame", mode="before")
    @classmethod
    def _as_size(cls, value: object) -> object:
        """A pair of numbers is refused, since ours are (height, width) and a screen's are not."""
        if value not in (None, "fit") and not _SIZE.fullmatch(str(value).strip()):
            raise ValueError('write it as WIDTHxHEIGHT, such as "1280x1024"')
        return value and str(value).strip()

    @field_validator("origin", mode="before")
    @classmethod
    def _as_spelled(cls, value: object) -> object:
        return value and re.sub(r"[ _]", "-", str(value).lower()).replace("center", "centre")

    def to_pixels(
        self, points: Fixations, size: Size, shown: Sequence[float] | None = None
    ) -> Fixations:
        """Points in a scene of `size`. `shown` is the file's own (left, top, width, height) of the
        scene, with NaN for what it does not state. The options override it."""
        if (self.coordinates == "degrees") != (self.ppd is not None):
            raise SightbenchError("--coordinates degrees and --ppd go together. Give both.")
        if self.screen == "fit" or (self.frame == "fit" and not self.screen):
            raise SightbenchError("To fit the scene to a screen, give --screen WxH --frame fit.")
        scene = np.array(size[::-1], float)
        corner, frame = np.reshape([np.nan] * 4 if shown is None else shown, (2, 2))
        if self.frame == "fit":
            frame = scene * (_sides(self.screen) / scene).min()
        elif self.frame or np.isnan(frame).any():
            frame = _sides(self.frame) if self.frame else scene
        whole = _sides(self.screen) if self.screen else frame
        if self.screen or np.isnan(corner).any():
            corner = (whole - frame) / 2
        units = {"fractions": whole, "percent": whole / 100, "degrees": self.ppd or 1}
        points = points * units.get(self.coordinates or "", 1)
        if self.origin in ("bottom-left", "centre"):
            points = points * (1, -1)
        if self.origin not in (None, "top-left"):
            points = points + whole * ((0, 1) if self.origin == "bottom-left" else 0.5)
        elif (scene / frame).min() >= _COARSE_CELL_PX and not (points % 1).any():
            points = points + 0.5  # A cell of a grid stands for its centre.
        return (points - corner) * (scene / frame)

    def flags(self) -> str:
        given = {name: getattr(self, name) for name in Layout.model_fields if name != "column"}
        return " ".join(f"--{name} {value}" for name, value in given.items() if value)

    def confirm(
        self,
        searches: Sequence[Search],
        source: object,
        *,
        states_frame: bool = False,
        doubts_boxes: bool = False,
    ) -> str:
        """How x and y were read, in words. It refuses a reading that is neither stated nor shown.

        A file that `states_frame` needs no option. `doubts_boxes` is for a user's own boxes.
        """
        searches = [each for each in searches if len(each[1])]
        if not searches:
            return ""
        is_stated = bool(states_frame or self.coordinates or self.frame or self.screen)
        seen = _Scanpaths(searches[:: -(-len(searches) // _MOST_SEARCHES)], is_stated)
        own = Layout(origin=None if is_stated else self.origin)
        problem = self._contradiction(seen) if is_stated else None
        if not problem and (doubts_boxes or not is_stated):
            problem = _lack_of_evidence(seen, own, is_stated, doubts_boxes)
        if problem:
            raise SightbenchError(f"{source}: {problem}")
        if is_stated:
            return f"x and y are as {self.flags() or 'the file'} states."
        return (
            f"The scanpaths show that x and y are the scene's pixels {self.flags()}".strip() + "."
        )

    def _contradiction(self, seen: _Scanpaths) -> str | None:
        """What speaks against the user's own statement."""
        shares = seen.points / seen.sizes
        if (off := outside(shares, (1, 1)).mean()) > 0.5:
            return f"{off:.0%} of x and y lie outside their scene ({seen}). So {_DESCRIBE}"
        if self.coordinates != "pixels" and len(shares) > 1 and shares.max() < 0.02:
            return f"every fixation lies in the top left corner ({seen}). So {_DESCRIBE}"
        mirrored = Layout(origin="bottom-left")
        rivals = {
            f"--origin {_MIRRORS.get(self.origin or '', 'bottom-left')}": seen.read_as(mirrored),
            "--column x=y --column y=x": seen.points[:, ::-1],
        }
        own = seen.finds(seen.points)
        for option, points in rivals.items() if self.origin != "top-left" else ():
            if _finds_far_more(seen.finds(points), own):
                return (
                    f"{own.sum():,} of {len(own):,} scanpaths reach their target, but "
                    f"{seen.finds(points).sum():,} would with {option}. Give that option."
                    + " If the file is right, give --origin top-left."
                    * (self.origin is None)
                )
        return None


def _sides(text: str | None) -> Fixations:
    sides = re.findall(r"\d+", text or "")
    return np.array([sides[0], sides[-1]], float)


class _Scanpaths:
    """All fixations in one array, beside their scenes' sizes, starts and boxes, as (x, y)."""

    def __init__(self, searches: Sequence[Search], converted: bool) -> None:
        items, counts = [item for item, _, _ in searches], [len(each[1]) for each in searches]
        self.points = np.vstack([pixels if converted else own for _, own, pixels in searches])
        self.sizes = np.repeat([item.size[::-1] for item in items], counts, axis=0)
        self.lasts = np.cumsum(counts) - 1
        self.firsts = self.lasts + 1 - counts
        self.starts = np.array([item.start for item in items], float)
        corners = np.repeat([(item.box[1::-1], item.box[:1:-1]) for item in items], counts, axis=0)
        self.centres = corners.mean(axis=1)
        self.reaches = (corners[:, 1] - corners[:, 0]) / 2 + self.sizes[:, 1:] / 48

    def __str__(self) -> str:
        (left, top), (right, bottom) = self.points.min(axis=0), self.points.max(axis=0)
        scene = "x".join(map(str, self.sizes[0]))
        return f"x from {left:.4g} to {right:.4g}, y from {top:.4g} to {bottom:.4g}, scene {scene}"

    def read_as(self, layout: Layout, points: Fixations | None = None) -> Fixations:
        pixels = np.array(self.points if points is None else points, float)
        for width, height in np.unique(self.sizes[self.firsts], axis=0):
            rows = (self.sizes == (width, height)).all(axis=1)
            pixels[rows] = layout.to_pixels(pixels[rows], (height, width))
        return pixels

    def finds(self, pixels: Fixations) -> NDArray[np.bool_]:
        on_target = (abs(pixels - self.centres) <= self.reaches).all(axis=1)
        return np.logical_or.reduceat(on_target, self.firsts)

    def begin_at_starts(self, pixels: Fixations, within: float = 0.015) -> bool:
        """People scatter round the start, so it is their median that must lie on it."""
        offsets = (pixels[self.firsts] - self.starts) / self.sizes[self.firsts]
        bias, scatter = abs(np.median(offsets, axis=0)), np.median(abs(offsets), axis=0)
        return bool(bias.max() < within and scatter.max() < 3 * within)

    def find_above_chance(self, pixels: Fixations) -> bool:
        """Whether fixations at random would hardly reach so many targets."""
        from scipy.special import bdtrc

        begin = self.begin_at_starts(pixels)
        areas = np.minimum((2 * self.reaches / self.sizes).prod(axis=1)[self.firsts], 1)
        chance = np.mean(1 - (1 - areas) ** (self.lasts - self.firsts + 1 - begin))
        return bdtrc(self.finds(pixels).sum() - 1, len(areas), chance) < (0.05 if begin else 0.001)

    def other_readings(self, origin: str | None) -> Iterator[Layout]:
        """Other origins and units, and each frame and screen that would put the first fixations
        on their starts, or last ones on their targets."""
        zeros = np.zeros_like(self.points)
        yield from (Layout(origin=each) for each in ("bottom-left", "centre", "centre-down"))
        yield from (Layout(origin=origin, coordinates=unit) for unit in ("fractions", "percent"))
        for each in (origin, _MIRRORS.get(origin or "", "bottom-left")):
            pixels, zero = (self.read_as(Layout(origin=each), p) for p in (self.points, zeros))
            for rows, aims in ((self.firsts, self.starts), (self.lasts, self.centres[self.lasts])):
                sizes, spans = self.sizes[rows], aims - zero[rows]
                frames = sizes * (pixels - zero)[rows] / np.where(spans, spans, np.nan)
                screens = sizes + 2 * (pixels[rows] - aims) * np.sign(sizes / 2 - zero[rows])
                for name, sides in (("screen", screens), ("frame", frames)):
                    sides = sides[((sides >= 2) & (sides < 1e5)).all(axis=1)]
                    proposals = [np.median(sides, axis=0)] if len(sides) else []
                    for width, height in (*proposals, *sides[:_MOST_PROPOSALS]):
                        yield Layout.model_validate(
                            {"origin": each, name: f"{width:.0f}x{height:.0f}"}
                        )


def _finds_far_more(theirs: NDArray[np.bool_], own: NDArray[np.bool_]) -> bool:
    """By a sign test, or by most targets against none."""
    lead = int(theirs.sum()) - int(own.sum())
    return lead > 4 * np.sqrt((theirs != own).sum()) or (
        not own.any() and lead >= max(3, len(own) / 2)
    )


def _lack_of_evidence(
    seen: _Scanpaths, own: Layout, is_stated: bool, doubts_boxes: bool
) -> str | None:
    """A reading is shown by scanpaths that reach their targets, or that begin at varied starts,
    as long as no other reading does better."""
    pixels = seen.read_as(own)
    finds, begin = seen.finds(pixels), seen.begin_at_starts(pixels)
    is_shown = seen.find_above_chance(pixels)
    if doubts_boxes:  # Fixations and boxes in one wrong frame would agree with each other.
        low, high = np.quantile(pixels / seen.sizes, [0.02, 0.98], axis=0)
        fill_scene = low.min() > -0.02 and 0.85 < high.max() < 1.02 and high.min() > 0.75
        is_shown = is_shown and (is_stated or begin or fill_scene)
    elif begin:
        mirrored = seen.read_as(Layout(origin="bottom-left"), pixels)
        is_shown = is_shown or len(pixels) == len(finds) or not seen.begin_at_starts(mirrored)
    better = {}
    for layout in seen.other_readings(own.origin):
        other = seen.read_as(layout)
        theirs, also_begin = seen.finds(other), seen.begin_at_starts(other)
        recovers_most = theirs.sum() - finds.sum() >= max(1, (~finds).sum() / 2)
        fits_exactly = (
            not begin and theirs.sum() > finds.sum() and seen.begin_at_starts(other, 1e-3)
        )
        if (
            _finds_far_more(theirs, finds)
            or fits_exactly
            or (recovers_most and also_begin >= begin)
        ):
            is_shown = False
        if theirs.sum() > finds.sum() and also_begin >= begin and seen.find_above_chance(other):
            better[layout.flags()] = also_begin, theirs.sum()
    if is_shown:
        return None
    reached = f"{finds.sum():,} of {len(finds):,} scanpaths reach their target"
    if doubts_boxes and (is_stated or not better):
        where = "" if is_stated or begin else ", and they do not begin at the trials' starts"
        return (
            f"{reached}{where}, so nothing shows that the boxes are in the scene's pixels. Say "
            "what they are with --boxes pixels, percent, fractions, or as-fixations."
            + f" If x and y are not the scene's pixels ({seen}), {_DESCRIBE}"
            * (not is_stated)
        )
    best = max(better, key=better.__getitem__, default=None)
    guess = f" With {best}, {better[best][1]:,} would." if best else ""
    return (
        f"nothing shows that x and y are the scene's pixels ({seen}): {reached}.{guess} If they "
        f"are, give --coordinates pixels. If not, {_DESCRIBE}"
    )
