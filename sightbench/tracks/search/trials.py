"""Trials as one model may see them."""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError
from sightbench.loaders.search.data import Item, SearchData, encoded, pixels
from sightbench.loaders.search.records import read_free_viewing, scaled
from sightbench.metrics.search import densities
from sightbench.metrics.search.maps import PriorityMap
from sightbench.metrics.search.scanpaths import Size, as_fixations, cells, move_box
from sightbench.readers.images import open_picture, read_map_values
from sightbench.tracks.search.protocol import Declarations, Sources, TrainingTrial, Trial


def trial_for(declared: Declarations, data: SearchData, item: Item) -> Trial:
    """The trial in the model's frame, with the box only if the model declares `given_box`."""
    frame = declared.frame or item.size
    receptive_size = declared.receptive_size
    if not isinstance(receptive_size, tuple):
        side = min(data.mean_target_size)
        window = (side, side) if receptive_size == "target" else data.receptive_size
        receptive_size = scaled(window, item.size, frame)
    row, column = divmod(int(cells(as_fixations(item.start), item.size, frame)[0]), frame[1])
    top, left, bottom, right = move_box(item.box, item.size, frame)
    box = (max(top, 0), max(left, 0), min(bottom, frame[0] - 1), min(right, frame[1] - 1))
    return Trial(
        id=item.id,
        size=item.size,
        frame=frame,
        receptive_size=receptive_size,
        start=(column, row),
        limit=data.limit,
        mean_target_size=data.mean_target_size,
        sources=_sources(data, item),
        target_category=item.category,
        box=box if declared.given_box else None,
        box_px=item.box if declared.given_box else None,
    )


def _sources(data: SearchData, item: Item) -> Sources:
    """From the pictures of the dataset's row, so nothing here leads to the box or to people."""
    row = data.pictures(item)
    scene = partial(_decoded, row["image"], f"The scene {item.id}")
    try:
        prior = data.saliency_file(item)
        saliency: Any = partial(
            _decoded, {"bytes": encoded(prior)} if prior else None, prior, grey=True
        )
    except SightbenchError as error:
        saliency = partial(_refuse, str(error))
    return Sources(
        scene=scene if row["image"] else partial(_refuse, data.no_scene(item)),
        target=partial(_decoded, row["target"], f"The target of {item.id}"),
        saliency=saliency,
        center_bias=partial(_own_center_bias, data.center_bias_file),
    )


def _decoded(cell: dict[str, Any] | None, name: object, grey: bool = False) -> Any:
    return cell and pixels(
        partial(open_picture, io.BytesIO(cell["bytes"]), name), grey=grey, name=name
    )


def _refuse(message: str) -> NoReturn:
    raise SightbenchError(message)


def _own_center_bias(source: Path | None, size: Size) -> NDArray[np.float64] | None:
    shared = center_bias(source, size)
    return None if shared is None else shared.copy()


def accepts(model: object, trial: Trial) -> bool:
    return bool(model.accepts(replace(trial))) if hasattr(model, "accepts") else True


def training_trials(
    model: object, declared: Declarations, data: SearchData, names: Iterable[str]
) -> list[TrainingTrial]:
    """Those of the named trials that the model accepts and on which someone made a saccade."""
    training = []
    for name in sorted(names):
        trial = trial_for(declared, data, data.trials[name])
        followed = (
            path.followed(trial.frame, trial.receptive_size)[0]
            for path in data.people.get(name, ())
        )
        scanpaths = tuple(fixations for fixations in followed if len(fixations) > 1)
        if scanpaths and accepts(model, trial):
            training.append(TrainingTrial(trial, scanpaths))
    return training


def center_bias(source: Path | None, size: Size) -> NDArray[np.float64] | None:
    """The centre bias as a distribution of that size, from the file of its fixations.

    ViSioNS's own map is taken where it lies beside that file. It differs from a fresh one only
    by rounding in cells that are all but empty, yet that moves IGhsp by 0.003 bits.
    """
    if source is None:
        return None
    stored = source.with_name(f"center_bias_{size[0]}x{size[1]}.csv")
    path = stored if stored.is_file() else source
    return _center_bias(path.resolve(), path.stat().st_mtime_ns, (int(size[0]), int(size[1])))


@lru_cache(maxsize=4)
def _center_bias(path: Path, _modified: int, size: Size) -> NDArray[np.float64]:
    if path.suffix == ".csv":
        stored = PriorityMap(read_map_values(path), str(path))
        if stored.shape != size:
            raise SightbenchError(f"{path} has shape {stored.shape}. Rename or remove it.")
        density = stored.values.reshape(size) / stored.total
    else:
        density = densities.center_bias(read_free_viewing(path), size)
    density.flags.writeable = False
    return density


def spread(names: Iterable[str], count: int) -> list[str]:
    """At most `count` of the names, evenly spread over their sorted list."""
    ordered = sorted(names)
    count = min(count, len(ordered))
    return [ordered[step * len(ordered) // count] for step in range(count)]
