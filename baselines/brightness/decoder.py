"""The brightness read-out of a backbone: a linear decoder of surface reflectance."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.brightness import regression
from sightbench.baselines.brightness.regression import Example, Maps
from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.progress import progress
from sightbench.core.version import VERSION
from sightbench.loaders.brightness import scenes
from sightbench.loaders.brightness.checks import checked_image, checked_ppd

# Raise it with any change to the features, the fit or the treatment of ppd.
READ_OUT_VERSION = 1
FITTING, TUNING, HELD_OUT = range(72), range(72, 92), range(92, 116)
RIDGES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)

_SCENE_PPD = 32
_MOST_ENLARGED_PX = 2048
_NEIGHBOURHOOD = 5


@dataclass(frozen=True)
class Fit:
    """Errors are root mean squares of reflectance, over the held-out scenes."""

    weights: list[float]
    ridge: float
    error: float
    pixel_error: float
    """That of the best straight line through the pixel's value."""
    scenes_improved: int


class Decoder:
    """Reflectance from the pixel and a backbone's frozen features. It is fitted on first use."""

    def __init__(self, backbone: Backbone | Neighbourhoods) -> None:
        self.backbone = backbone
        self.name, self.revision = backbone.row_name, backbone.revision
        self.trained_on = [*filter(None, [backbone.trained_on]), "rendered scenes"]
        self.parameters = {"read_out": f"linear decoder, version {READ_OUT_VERSION}"}

    @property
    def notes(self) -> tuple[str, ...]:
        fit = self.fitted
        return (
            *self.backbone.notes,
            "Its linear decoder of reflectance was fitted on rendered scenes. Held-out RMS error: "
            f"{fit.error:.3f}, against {fit.pixel_error:.3f} from the pixel value alone; lower on "
            f"{fit.scenes_improved} of {len(HELD_OUT)} scenes.",
        )

    @cached_property
    def fitted(self) -> Fit:
        key = files.digest([VERSION, READ_OUT_VERSION, scenes.VERSION, self.backbone.stages])
        path = files.home() / "decoders" / self.backbone.cache_key[:32] / f"{key[:32]}.json"
        with suppress(OSError, TypeError, ValueError):
            return Fit(**json.loads(path.read_bytes()))
        fit = self._fit()
        files.write_text(path, json.dumps(asdict(fit)))
        return fit

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        """The reflectance at each pixel of an image in [0, 1]. It is not clipped."""
        pixels = checked_image(image).astype(np.float32)
        seen = enlarged(pixels, checked_ppd(ppd))
        reflectance = regression.apply(np.array(self.fitted.weights), seen, self._encode(seen))
        if seen.shape != pixels.shape:
            height, width = pixels.shape
            reflectance = reflectance.reshape(height, len(seen) // height, width, -1).mean((1, 3))
        return reflectance.astype(np.float32)

    def _fit(self) -> Fit:
        gram = regression.gram_matrix(self._examples(FITTING, "fitting"))
        tuning = regression.gram_matrix(self._examples(TUNING, "tuning"))
        unit = self._penalties(gram)
        ridge = min(
            RIDGES, key=lambda r: regression.squared_error(tuning, regression.solve(gram, r * unit))
        )
        gram += tuning
        weights = regression.solve(gram, ridge * self._penalties(gram))
        line = regression.solve(gram, np.empty(0))
        errors, pixel_errors = [], []
        for image, stages, truth in self._examples(HELD_OUT, "testing"):
            errors.append(np.mean((regression.apply(weights, image, stages) - truth) ** 2))
            pixel_errors.append(np.mean((regression.apply(line, image, []) - truth) ** 2))
        return Fit(
            weights.tolist(),
            ridge,
            error=float(np.sqrt(np.mean(errors))),
            pixel_error=float(np.sqrt(np.mean(pixel_errors))),
            scenes_improved=int(np.less(errors, pixel_errors).sum()),
        )

    def _penalties(self, gram: np.ndarray) -> np.ndarray:
        """A coarser stage has fewer cells to learn from, and is held back in proportion.

        The floor keeps a channel that scenes hardly excite from taking a huge weight.
        """
        strides, channels = np.transpose(self.backbone.stages)
        by_stage = np.split(regression.channel_variances(gram), np.cumsum(channels)[:-1])
        floored = [np.maximum(variances, np.median(variances)) for variances in by_stage]
        return np.concatenate(floored) * np.repeat(strides**2, channels)

    def _examples(self, indices: range, step: str) -> Iterator[Example]:
        for index in progress(indices, f"{self.name}: {step} the decoder", unit="scene"):
            scene = scenes.render(index)
            stages = self._encode(image := scene.image)
            if not all(np.isfinite(stage.values).all() for stage in stages):
                raise SightbenchError(
                    f"{self.name} gives NaN or infinite features, so no decoder can be fitted. "
                    "Check its weights."
                )
            yield Example(image, stages, scene.reflectance)

    def _encode(self, image: np.ndarray) -> list[Maps]:
        maps = zip(self.backbone.tiled(image), self.backbone.stages, strict=True)
        return [Maps(values, stride) for values, (stride, _) in maps]


def enlarged(image: np.ndarray, ppd: float) -> np.ndarray:
    """The image with its pixels repeated to come near the scenes' resolution. Never smaller."""
    factor = round(min(_SCENE_PPD / ppd, _MOST_ENLARGED_PX // max(image.shape)))
    return image.repeat(factor, axis=0).repeat(factor, axis=1) if factor > 1 else image


class Neighbourhoods:
    """At each of a ResNet's strides, the mean intensities of the 5 × 5 cells round a cell."""

    row_name = "pixel_decoder"
    cache_key = "pixel neighbourhoods"
    revision = None
    trained_on = ""
    notes = ("The backbones' read-out on raw pixel neighbourhoods: it shows what features add.",)
    stages = tuple((stride, _NEIGHBOURHOOD**2) for stride in (4, 8, 16, 32))

    def tiled(self, image: np.ndarray) -> list[np.ndarray]:
        maps = []
        for stride, channels in self.stages:
            whole = np.pad(image, [(0, -side % stride) for side in image.shape], mode="edge")
            cells = whole.reshape(len(whole) // stride, stride, -1, stride).mean((1, 3))
            windows = sliding_window_view(
                np.pad(cells, _NEIGHBOURHOOD // 2, mode="edge"), (_NEIGHBOURHOOD, _NEIGHBOURHOOD)
            )
            maps.append(np.moveaxis(windows.reshape(*cells.shape, channels), -1, 0))
        return maps


class PixelDecoder(Decoder):
    """The backbones' decoder of reflectance, on raw pixel neighbourhoods."""

    def __init__(self) -> None:
        super().__init__(Neighbourhoods())
