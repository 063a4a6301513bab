"""Stimuli in every form that `run` takes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.loaders.brightness import generators
from sightbench.loaders.brightness.checks import checked_image, checked_mask
from sightbench.loaders.brightness.configs import items_of
from sightbench.loaders.brightness.drawing import draw
from sightbench.readers.images import checked_plane, picture_pixels, read_array


@dataclass(frozen=True, eq=False)
class Stimulus:
    """An image and its target mask, each an array or a file.

    `input_range` is the image's (black, white) where that is not (0, 1). `expected_sign` is the
    sign that people give to target 1 minus target 2, where it is known.
    """

    img: Any
    target_mask: Any = None
    ppd: Any = None
    input_range: tuple[float, float] | None = None
    expected_sign: int | None = None


class _WithAttributes(dict[str, Any]):
    """A stimupy dictionary that also answers `stim.img`, as BRENCH's callbacks expect."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def stimuli_of(config: str, names: Iterable[str] | None = None) -> dict[str, Stimulus]:
    """Each `Stimulus` of a brightness config by its name, with people's direction, for `run`.

    Args:
        config: One of the brightness configs in `sightbench list datasets`.
        names: The stimuli to draw. By default, all.

    Example:
        >>> stimuli = stimuli_of("domijan2015", ["white"])
    """
    items = items_of(config)
    named = {
        item.name if item.collection == config and not item.is_copy else item.id: item
        for item in items
    }
    stimuli = {}
    for name in named if names is None else names:
        if name not in named:
            raise unknown_name(f"{config} stimulus", name, named)
        item = named[name]
        stimuli[name] = Stimulus(*draw(item), item.ppd, expected_sign=item.expected_sign)
    return stimuli


def checkerboard(rows: int, columns: int, check_deg: float) -> Stimulus:
    """A `Stimulus` of BRENCH's sweep, with two grey targets, on 32° at 32 pixels a degree.

    Args:
        rows, columns: The number of checks.
        check_deg: The side of a check, in degrees.

    Example:
        >>> board = checkerboard(7, 10, 1.0)
    """
    return Stimulus(*generators.checkerboard(rows, columns, check_deg), ppd=generators.PPD)


def resolve(
    name: str, given: Any, ppd: float | None = None, input_range: Any = None
) -> tuple[Any, Stimulus]:
    """The stimulus as the user gets it back, and as checked arrays.

    `ppd` and `input_range` stand in where the stimulus has none.
    """
    stimulus = _with_attributes(given() if callable(given) else given)
    pixels, what = _pixels(name, stimulus)
    image = checked_image(pixels, what, _part(stimulus, "input_range", input_range))
    mask, sign = _mask(name, stimulus, image.shape), _part(stimulus, "expected_sign")
    ready = Stimulus(image, mask, _part(stimulus, "ppd", ppd), expected_sign=sign)
    return (ready if isinstance(stimulus, Stimulus) else stimulus), ready


def parts_of(name: str, given: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """The image, in its own range, and the mask."""
    stimulus = _with_attributes(given)
    image = checked_plane(*_pixels(name, stimulus))
    return image, _mask(name, stimulus, image.shape)


def target_mask_of(name: str, given: Any) -> np.ndarray:
    mask = parts_of(name, given)[1]
    if mask is None or not mask.any():
        raise SightbenchError(
            f"Stimulus {name!r} has no targets, so it cannot be evaluated. Give it a target_mask."
        )
    return mask


def _with_attributes(given: Any) -> Any:
    if isinstance(given, str | os.PathLike | np.ndarray | list | Image.Image):
        return Stimulus(given)
    return _WithAttributes(given) if isinstance(given, Mapping) else given


def _part(stimulus: Any, name: str, otherwise: Any = None) -> Any:
    value = getattr(stimulus, name, None)
    return otherwise if value is None else value


def _pixels(name: str, stimulus: Any) -> tuple[Any, str]:
    pixels = _part(stimulus, "img", _part(stimulus, "image"))
    if pixels is None:
        raise SightbenchError(
            f"Stimulus {name!r} has no img. Give a dictionary or an object with img, an array, an "
            "image file, or a function that returns one of those."
        )
    return _loaded(pixels, f"Stimulus {name!r}")


def _mask(name: str, stimulus: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    if (source := _part(stimulus, "target_mask")) is None:
        return None
    numbers, what = _loaded(source, f"The target_mask of stimulus {name!r}", numbers=True)
    return checked_mask(numbers, shape, what)


def _loaded(source: Any, what: str, numbers: bool = False) -> tuple[Any, str]:
    if isinstance(source, str | os.PathLike):
        return read_array(source, numbers=numbers), f"{what} ({source})"
    if isinstance(source, Image.Image):
        return picture_pixels(source, numbers), what
    return source, what
