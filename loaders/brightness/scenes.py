"""Rendered scenes whose reflectance is known: flat patches under uneven light and cast shadows.

Shapes, places and greys are all drawn independently, so no scene is built like an illusion.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

VERSION = 1
SIDE_PX = 224
REFLECTANCES = (0.03, 0.9)

_SEED = 1971
_LARGEST_PATCH_PX = 128
_LAYERS = 2


class Scene(NamedTuple):
    reflectance: np.ndarray
    light: np.ndarray

    @property
    def image(self) -> np.ndarray:
        """Intensities in [0, 1], in float32."""
        return (self.reflectance * self.light).astype(np.float32)


class _Shape(NamedTuple):
    x: float
    y: float
    half_width: float
    half_height: float
    angle: float
    is_round: bool

    def depth(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """About how many pixels inside the outline each point lies. Negative outside."""
        x, y = columns - self.x, rows[:, None] - self.y
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        along, across = np.abs(x * cos + y * sin), np.abs(y * cos - x * sin)
        if self.is_round:
            radius = np.sqrt((along / self.half_width) ** 2 + (across / self.half_height) ** 2)
            return (1 - radius) * min(self.half_width, self.half_height)
        return np.minimum(self.half_width - along, self.half_height - across)


def render(index: int) -> Scene:
    """Scene number `index`. It depends on nothing else."""
    random = np.random.default_rng([_SEED, index])
    reflectance, light = _patches(random), _light(random)
    light /= (reflectance * light).max()  # The brightest point is white, as in most pictures.
    return Scene(reflectance, light)


def _patches(random: np.random.Generator) -> np.ndarray:
    """Dead leaves: radii have density r⁻³, so each octave of sizes covers the same area."""
    smallest, upright = _log_uniform(random, 3, 32), random.random() < 0.5
    reflectance = np.full((SIDE_PX, SIDE_PX), random.uniform(*REFLECTANCES))
    covered = 0.0
    while covered < _LAYERS:
        radius = random.uniform(_LARGEST_PATCH_PX**-2, smallest**-2) ** -0.5
        shape = _shape(random, radius, upright)
        reach = np.hypot(shape.half_width, shape.half_height)
        rows, columns = (_span(centre, reach) for centre in (shape.y, shape.x))
        inside = shape.depth(np.r_[rows], np.r_[columns]) > 0
        reflectance[rows, columns][inside] = random.uniform(*REFLECTANCES)
        covered += inside.sum() / reflectance.size
    return reflectance


def _light(random: np.random.Generator) -> np.ndarray:
    """Slow waves times the shadows of unseen shapes, with edges from sharp to soft."""
    pixels = np.arange(SIDE_PX)
    log_light = np.zeros((SIDE_PX, SIDE_PX))
    for _ in range(3):
        direction, phase = random.uniform(0, 2 * np.pi, 2)
        distance = pixels * np.cos(direction) + pixels[:, None] * np.sin(direction)
        wavelength = _log_uniform(random, 150, 900)
        log_light += random.uniform(0, 0.3) * np.cos(2 * np.pi * distance / wavelength + phase)
    light = np.exp(log_light)
    for _ in range(random.integers(1, 5)):
        shape = _shape(random, _log_uniform(random, 24, 128), upright=False)
        shade = expit(shape.depth(pixels, pixels) / _log_uniform(random, 0.5, 12))
        light *= 1 - random.uniform(0.2, 0.75) * shade
    return light


def _shape(random: np.random.Generator, radius: float, upright: bool) -> _Shape:
    x, y = random.uniform(-radius / 2, SIDE_PX + radius / 2, 2)
    stretch = _log_uniform(random, 0.5, 2)
    angle = 0.0 if upright else random.uniform(0, np.pi)
    return _Shape(x, y, radius * stretch, radius / stretch, angle, random.random() < 1 / 3)


def _span(centre: float, reach: float) -> slice:
    return slice(max(int(centre - reach), 0), min(int(centre + reach) + 1, SIDE_PX))


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** random.random()
