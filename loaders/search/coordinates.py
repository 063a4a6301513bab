"""What a file's x and y mean: the user's statement of it, and checks of that against the scenes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from sightbench.core.errors import SightbenchError
from sightbench.core.options import Names, Typed
from sightbench.loaders.search.data import Item
from sightbench.metrics.search.scanpaths import Fixations, Size, as_fixations, hits, outside

_SIZE = re.compile(r"([1-9]\d{0,5})(?:\s*[xX×]\s*([1-9]\d{0,5}))?")
_COARSE_CELL_PX = 8
_SETTLE = "If they are the scene's pixels after all, give --coordinates pixels."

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

    def headings(self) -> list[tuple[str, str]]:
        """Each `--column`, as our name and the file's heading."""
        entries = [part for each in self.column or () for part in re.split(r",(?=\w+=)", each)]
        parts = [entry.partition("=") for entry in entries]
        for name, _, heading in parts:
            if not heading.strip():
                raise SightbenchError(f"--column takes NAME=HEADING, as in subject=vp: not {name}.")
        return [(name.strip().lower(), heading.strip()) for name, _, heading in parts]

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

    def check(self, written: Fixations, searches: Sequence[Search], source: object) -> None:
        """Refuse where the file's points, as `written` and as converted, belie this reading."""
        # A tracker's fractions stray a little beyond the screen.
        if self.coordinates is None and abs(written).max(initial=0) <= 2 and (written % 1).any():
            raise SightbenchError(
                f"{source}: x and y lie between about 0 and 1, so they may be fractions of the "
                "image. Say which they are with --coordinates fractions or --coordinates pixels."
            )
        if self.coordinates == "fractions" and len(written) and np.median(abs(written)) > 2:
            raise SightbenchError(
                f"{source}: x and y reach {written.max():g}, so they are not fractions from 0 to "
                "1. Leave out --coordinates, or give --coordinates percent."
            )
        searches = [(item, points) for item, points in searches if len(points)]
        if len(written) < 2 or not searches:
            return
        problem = _off_the_scene(searches, 0.5 if self.coordinates else 0.25)
        if self.coordinates != "pixels":
            problem = problem or _in_a_corner(searches, 0.02 if self.coordinates else 0.45)
        if self.coordinates is None:
            problem = problem or _odd_start(searches) or _off_centre(searches)
        if self.origin != "top-left":
            problem = problem or _mirrored(searches, self.origin)
        if problem:
            raise SightbenchError(f"{source}: {problem}")


def _sides(text: str | None) -> Fixations:
    sides = re.findall(r"\d+", text or "")
    return np.array([sides[0], sides[-1]], float)


def _shares(searches: Sequence[Search]) -> Fixations:
    return np.vstack([as_fixations([]), *(points / item.size[::-1] for item, points in searches)])


def _extent(searches: Sequence[Search]) -> str:
    points = np.vstack([points for _, points in searches])
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    height, width = searches[0][0].size
    return (
        f"x runs from {left:.0f} to {right:.0f} and y from {top:.0f} to {bottom:.0f}, in a scene "
        f"of {width}x{height}"
    )


def _off_the_scene(searches: Sequence[Search], most: float) -> str | None:
    share = outside(_shares(searches), (1, 1)).mean()
    if share <= most:
        return None
    return (
        f"{share:.0%} of the fixations lie outside their scene: {_extent(searches)}. Say what x "
        "and y are: --screen WIDTHxHEIGHT for a screen's pixels, --origin centre if zero is in the "
        "middle, --frame WIDTHxHEIGHT for a resized scene, or --coordinates for another unit."
        + f" {_SETTLE}"
        * bool(share <= 0.5)
    )


def _in_a_corner(searches: Sequence[Search], reach: float) -> str | None:
    if _shares(searches).max() >= reach:
        return None
    return (
        f"every fixation lies in the top left corner: {_extent(searches)}. For a model's own "
        "frame or grid, give its size, such as --frame 224x224. For percentages, give "
        f"--coordinates percent. {_SETTLE}"
    )


def _odd_start(searches: Sequence[Search]) -> str | None:
    """A common start that is neither the trial's nor the scene's centre is another centre."""
    firsts = _shares([(item, points[:1]) for item, points in searches])
    starts = _shares([(item, as_fixations(item.start)) for item, _ in searches])
    common = np.median(firsts, axis=0)

    def distance(places: Fixations | float) -> float:
        return float(np.median(abs(firsts - places).max(axis=1)))

    is_few = len(searches) < 4 or len({item.id for item, _ in searches}) < 2
    if is_few or distance(common) > 0.03 or min(distance(starts), distance(0.5)) < 0.08:
        return None
    x, y = common * searches[0][0].size[::-1]
    size = f"{2 * x:.0f}x{2 * y:.0f}"
    return (
        f"the scanpaths begin near x = {x:.0f}, y = {y:.0f}, which is neither the scene's centre "
        f"nor the trial's start. It is the centre of about {size}. If that is the screen's size, "
        f"give it with --screen, and if it is a model's frame, with --frame. {_SETTLE}"
    )


def _off_centre(searches: Sequence[Search]) -> str | None:
    """Over many scenes, fixations leave about the same margin on either side."""
    low, high = np.quantile(_shares(searches), [0.01, 0.99], axis=0)
    is_short = (high < 0.85) & (low + high < (0.95 if high.max() < 0.8 else 0.85))
    is_long = (high > 1.05) & (low + high > 1.15)
    if len({item.id for item, _ in searches}) < 20 or not (is_short | is_long).any():
        return None
    return (
        f"the fixations do not fit the scenes: {_extent(searches)}. Give --frame WIDTHxHEIGHT "
        f"for a resized scene, or --screen WIDTHxHEIGHT for a screen's pixels. {_SETTLE}"
    )


def _mirrored(searches: Sequence[Search], origin: str | None) -> str | None:
    """Whether far more targets are found with y upside down, or with x and y exchanged."""
    other = {None: "bottom-left", "centre": "centre-down", "centre-down": "centre"}
    readings = {
        "y counted the other way": f"--origin {other.get(origin, 'top-left')}",
        "x and y exchanged": "--column x=y --column y=x, or exchange them in the file",
    }

    def finds(item: Item, points: Fixations) -> list[bool]:
        ways = points, points * (1, -1) + (0, item.size[0]), points[:, ::-1]
        return [bool(hits(way, item.box, (item.size[0] // 24,) * 2).any()) for way in ways]

    found = pd.DataFrame([finds(*each) for each in searches], [item.id for item, _ in searches])
    own, by_image = found[0].sum(), found.groupby(level=0).mean()
    for way, (reading, option) in enumerate(readings.items(), 1):
        gains, count = by_image[way] - by_image[0], found[way].sum()
        is_stark = own == 0 and count >= max(3, len(found) / 2)
        if is_stark or gains.sum() > 4 * np.sqrt(gains @ gains):
            return (
                f"{own:,} of {len(found):,} scanpaths reach their target, but {count:,} would with "
                f"{reading}. Give {option}."
                + " If the file is right as it is, give --origin top-left."
                * (origin is None)
            )
    return None
