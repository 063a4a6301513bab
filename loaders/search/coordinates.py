"""What a file's x and y mean: the user's statement of it, or what the scanpaths show."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from sightbench.core.errors import SightbenchError, placed
from sightbench.core.options import Names, Typed
from sightbench.loaders.search.data import Item
from sightbench.metrics.search.scanpaths import Fixations, Size, outside

_SIZE = re.compile(r"([1-9]\d{0,5})(?:\s*[xX×]\s*([1-9]\d{0,5}))?")
_COARSE_CELL_PX = 8
_MOST_SEARCHES, _MOST_PROPOSALS = 500, 12
_ZEROS = {
    "top-left": (0, 0),
    "bottom-left": (0, 1),
    "centre": (0.5, 0.5),
    "centre-down": (0.5, 0.5),
}
_MIRRORS = dict(zip(_ZEROS, ("bottom-left", "top-left", "centre-down", "centre"), strict=True))
_DESCRIBE = (
    "say what they are: --frame WIDTHxHEIGHT for a resized scene, --screen WIDTHxHEIGHT for a "
    "screen's pixels, --origin centre or bottom-left, --coordinates percent, fractions or degrees."
)

Search = tuple[Item, Fixations]
"""A trial, with one scanpath on it in the scene's pixels."""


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

    def confirm(
        self,
        searches: Sequence[Search],
        source: object,
        is_framed: bool,
        doubts_boxes: bool = False,
    ) -> str:
        """How x and y were read, in words. It refuses a reading that is neither stated nor shown.

        A file that `is_framed` states its own frame. `doubts_boxes` is for a user's own boxes.
        """
        if not (searches := [each for each in searches if len(each[1])]):
            return ""
        step = -(-len(searches) // _MOST_SEARCHES)
        seen = _Scanpaths(searches[::step], self.origin or "top-left")
        is_stated = bool(is_framed or self.coordinates or self.frame or self.screen)
        with placed(source):
            if is_stated:
                self._refuse_contradictions(seen)
            if doubts_boxes or not is_stated:
                _demand_evidence(seen, is_stated, doubts_boxes)
        how = "as stated" if is_stated else "the scene's pixels, as the scanpaths show"
        return f"x and y are {how}."

    def _refuse_contradictions(self, seen: _Scanpaths) -> None:
        shares = seen.points / seen.sizes
        if (off := outside(shares, (1, 1)).mean()) > 0.5:
            raise SightbenchError(f"{off:.0%} of x and y lie outside ({seen}). So {_DESCRIBE}")
        if self.coordinates != "pixels" and len(shares) > 1 and shares.max() < 0.02:
            raise SightbenchError(f"all x and y lie in a corner ({seen}). So {_DESCRIBE}")
        for option, points in seen.reflections().items() if self.origin != "top-left" else ():
            if seen.does_far_better(points):
                advice = "" if self.origin else " If the file is right, give --origin top-left."
                raise SightbenchError(
                    f"{seen.reached}, but {seen.finds(points).sum():,} would with {option}.{advice}"
                )


def _sides(text: str | None) -> Fixations:
    sides = re.findall(r"\d+", text or "")
    return np.array([sides[0], sides[-1]], float)


class _Scanpaths:
    """All fixations in one array, beside their scenes' sizes, starts and boxes, as (x, y)."""

    def __init__(self, searches: Sequence[Search], origin: str) -> None:
        items, counts = [item for item, _ in searches], [len(points) for _, points in searches]
        self.origin, self.points = origin, np.vstack([points for _, points in searches])
        self.sizes = np.repeat([item.size[::-1] for item in items], counts, axis=0)
        self.mirrored = self.points * (1, -1) + self.sizes * (0, 1)
        self.lasts = np.cumsum(counts) - 1
        self.firsts = self.lasts + 1 - counts
        self.starts = np.array([item.start for item in items], float)
        corners = np.repeat([(item.box[1::-1], item.box[:1:-1]) for item in items], counts, axis=0)
        self.centres = corners.mean(axis=1)
        self.reaches = (corners[:, 1] - corners[:, 0]) / 2 + self.sizes[:, 1:] / 48
        self.found = self.finds(self.points)
        self.reached = f"{self.found.sum():,} of {len(items):,} scanpaths reach their target"

    def __str__(self) -> str:
        (left, top), (right, bottom) = self.points.min(axis=0), self.points.max(axis=0)
        scene = "x".join(map(str, self.sizes[0]))
        return f"x from {left:.4g} to {right:.4g}, y from {top:.4g} to {bottom:.4g}, scene {scene}"

    def finds(self, points: Fixations) -> NDArray[np.bool_]:
        on_target = (abs(points - self.centres) <= self.reaches).all(axis=1)
        return np.logical_or.reduceat(on_target, self.firsts)

    def begin_at_starts(self, points: Fixations, within: float = 0.015) -> bool:
        """People scatter round the start, so it is their median that must lie on it."""
        offsets = (points[self.firsts] - self.starts) / self.sizes[self.firsts]
        bias, scatter = abs(np.median(offsets, axis=0)), np.median(abs(offsets), axis=0)
        return bool(bias.max() < within and scatter.max() < 3 * within)

    def find_above_chance(self, points: Fixations) -> bool:
        """Whether fixations at random would hardly reach so many targets."""
        from scipy.special import bdtrc

        begin = self.begin_at_starts(points)
        areas = np.minimum((2 * self.reaches / self.sizes).prod(axis=1)[self.firsts], 1)
        chance = np.mean(1 - (1 - areas) ** (self.lasts - self.firsts + 1 - begin))
        return bdtrc(self.finds(points).sum() - 1, len(areas), chance) < (0.05 if begin else 0.001)

    def does_far_better(self, points: Fixations) -> bool:
        """Than the present reading: by a sign test, or with most targets against none."""
        theirs = self.finds(points)
        lead = theirs.sum() - self.found.sum()
        is_stark = not self.found.any() and lead >= max(3, len(theirs) / 2)
        return is_stark or lead > 4 * np.sqrt((theirs != self.found).sum())

    def reflections(self) -> dict[str, Fixations]:
        mirror = f"--origin {_MIRRORS[self.origin]}"
        return {mirror: self.mirrored, "--column x=y --column y=x": self.points[:, ::-1]}

    def other_readings(self) -> Iterator[tuple[str, Fixations]]:
        """With its option, each frame and screen that would put first fixations on their starts,
        or last ones on their targets."""
        yield from self.reflections().items()
        anchors = (self.firsts, self.starts), (self.lasts, self.centres[self.lasts])
        sides = (self.origin, self.points), (_MIRRORS[self.origin], self.mirrored)
        for (origin, points), (rows, aims) in product(sides, anchors):
            zero, flag = self.sizes * _ZEROS[origin], f" --origin {origin}" * (origin != "top-left")
            sizes, inward, spans = (
                self.sizes[rows],
                np.sign(self.sizes / 2 - zero),
                aims - zero[rows],
            )
            for screen in _proposals(sizes + 2 * inward[rows] * (points[rows] - aims)):
                shifted = points - inward * (screen - self.sizes) / 2
                yield "--screen {:.0f}x{:.0f}".format(*screen) + flag, shifted
            for frame in _proposals(sizes * (points - zero)[rows] / np.where(spans, spans, np.nan)):
                scaled = zero + (points - zero) * self.sizes / frame
                yield "--frame {:.0f}x{:.0f}".format(*frame) + flag, scaled


def _proposals(sizes: Fixations) -> Iterable[Fixations]:
    sizes = sizes[(sizes > 0.5).all(axis=1)]
    return np.rint([np.median(sizes, axis=0), *sizes[:_MOST_PROPOSALS]]) if len(sizes) else ()


def _demand_evidence(seen: _Scanpaths, is_stated: bool, doubts_boxes: bool) -> None:
    """A reading is shown by scanpaths that reach their targets, or that begin at varied starts,
    as long as no other reading does better."""
    begin, is_shown = seen.begin_at_starts(seen.points), seen.find_above_chance(seen.points)
    if doubts_boxes:  # Fixations and boxes in one wrong frame would agree with each other.
        low, high = np.quantile(seen.points / seen.sizes, [0.02, 0.98], axis=0)
        fill_scene = low.min() > -0.02 and 0.85 < high.max() < 1.02 and high.min() > 0.75
        is_shown = is_shown and (is_stated or begin or fill_scene)
    elif begin:
        are_only_starts = len(seen.points) == len(seen.firsts)
        is_shown = is_shown or are_only_starts or not seen.begin_at_starts(seen.mirrored)
    better = {}
    for option, points in seen.other_readings():
        count, also_begin = seen.finds(points).sum(), seen.begin_at_starts(points)
        if count > seen.found.sum() and also_begin >= begin:
            recovers_most = 2 * count >= len(seen.found) + seen.found.sum()
            fits_exactly = not begin and seen.begin_at_starts(points, within=0.001)
            is_shown = is_shown and not (
                recovers_most or fits_exactly or seen.does_far_better(points)
            )
            if seen.find_above_chance(points):
                better[option] = also_begin, count
    if is_shown:
        return
    if doubts_boxes and (is_stated or not better):
        also = "" if is_stated else f" If x and y are not ({seen}), {_DESCRIBE}"
        raise SightbenchError(
            f"nothing shows that the boxes are in the scene's pixels: {seen.reached}. Say what "
            f"they are with --boxes pixels, percent, fractions or as-fixations.{also}"
        )
    best = max(better, key=better.__getitem__, default=None)
    guess = f" With {best}, {better[best][1]:,} would." if best else ""
    raise SightbenchError(
        f"nothing shows that x and y are the scene's pixels ({seen}): {seen.reached}.{guess} If "
        f"they are, give --coordinates pixels. If not, {_DESCRIBE}"
    )
