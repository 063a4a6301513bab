"""Batches of any track's rows, for torch's `DataLoader` and transformers' `Trainer`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

_PICTURES = ("image", "target", "preview")
_GRIDS = ("target_mask",)
_VECTORS = ("target_box", "initial_fixation")


def collate(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Join rows of one of our datasets into a batch. Pass it as `collate_fn` or `data_collator`.

    Args:
        rows: In the dataset's default, numpy or torch format.

    Returns:
        By column: `panels` as uint8 (n, 4, 3, height, width). Pictures as (n, channels, height,
        width), in RGB if they are 8-bit, and a mask as (n, height, width). Those are padded with
        zeros below and to the right, and `image_size` and its like give each one's own height and
        width. Numbers become tensors, and all else stays a list.

    Example:
        >>> trials = sb.load_dataset("search", "arrays", "test")
        >>> loader = DataLoader(trials, batch_size=8, collate_fn=sb.collate)
    """
    import torch

    batch: dict[str, Any] = {}
    sizes = {}
    for name in rows[0]:
        values = [row[name] for row in rows]
        if name == "panels":
            batch[name] = torch.tensor(np.array([list(map(_planes, own)) for own in values]))
        elif name in (*_PICTURES, *_GRIDS):
            arrays = [_planes(each) if name in _PICTURES else np.asarray(each) for each in values]
            batch[name] = torch.from_numpy(_padded(arrays))
            sizes[f"{name}_size"] = torch.tensor([each.shape[-2:] for each in arrays])
        elif name in _VECTORS or all(map(_is_number, values)):
            batch[name] = torch.tensor([np.asarray(each).tolist() for each in values])
        else:
            batch[name] = values
    return batch | sizes


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_) or (hasattr(value, "detach") and value.ndim == 0)


def _planes(picture: Any) -> np.ndarray:
    """(channels, height, width). A picture that a trial lacks has no pixels."""
    if picture is None:
        return np.zeros((3, 0, 0), np.uint8)
    values = np.asarray(picture.convert("RGB") if hasattr(picture, "convert") else picture)
    if values.ndim == 2:
        values = values[None]
    elif not hasattr(picture, "detach"):  # Only the torch format has its channels first.
        values = np.moveaxis(values, -1, 0)
    if values.dtype.kind == "f":
        return values.astype(np.float32)
    colours = values[:3] if len(values) >= 3 else values[:1].repeat(3, axis=0)
    return colours.astype(np.uint8)


def _padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    shape = np.max([each.shape for each in arrays], axis=0)
    padded = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for place, each in zip(padded, arrays, strict=True):
        place[..., : each.shape[-2], : each.shape[-1]] = each
    return padded
