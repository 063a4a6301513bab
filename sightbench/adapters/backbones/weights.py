"""Loading a checkpoint's weights into a module. No checkpoint runs code."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from pickle import UnpicklingError

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from sightbench.adapters.repositories import first_line
from sightbench.core.errors import SightbenchError, listed


def load_weights(module: nn.Module, path: Path, key: str | None = None) -> None:
    """Every weight of the module must be in the file, and no other beside them.

    They may lie under a key, such as "state_dict" or "module". `key` chooses among several.
    """
    own = {name: t for name, t in module.state_dict().items() if isinstance(t, Tensor)}
    saved = dict(_tensors(_read(path)))
    by_prefix = {
        prefix: {n.removeprefix(prefix): t for n, t in saved.items() if n.startswith(prefix)}
        for prefix in {name.removesuffix(end) for name in saved for end in _ends(name, own)}
    }
    if key is not None:
        by_prefix = {p: held for p, held in by_prefix.items() if f".{key}." in f".{p}"}

    def absent(held: Mapping[str, Tensor]) -> list[str]:
        """safetensors keeps one name of weights that are shared. Old files count no batches."""
        found = {own[name].data_ptr() for name in held if name in own}
        return [
            name
            for name, tensor in own.items()
            if tensor.data_ptr() not in found and not name.endswith("num_batches_tracked")
        ]

    whole = sorted(prefix for prefix, held in by_prefix.items() if not absent(held))
    if len(whole) > 1:
        raise SightbenchError(
            f"{path} holds several sets of weights: {listed(p.rstrip('.') for p in whole)}. "
            f"Choose one, as in weights_key={whole[-1].rstrip('.')}."
        )
    held = min(by_prefix.values(), key=lambda each: len(absent(each)), default=saved)
    faults = {
        "lacks": absent(held) if by_prefix else list(own),
        "also has": [name for name in held if name not in own],
        "has other shapes for": [n for n in held if n in own and held[n].shape != own[n].shape],
    }
    if any(faults.values()):
        found = "; it ".join(f"{how} {listed(names, 3)}" for how, names in faults.items() if names)
        where = f" under the key {key!r}" if key else ""
        raise SightbenchError(
            f"{path} does not fit the network{where}: it {found}. Build the network as it was "
            "when these weights were saved."
        )
    module.load_state_dict(held, strict=False)


def _ends(name: str, own: Mapping[str, Tensor]) -> Iterator[str]:
    words = name.split(".")
    return (end for at in range(len(words)) if (end := ".".join(words[at:])) in own)


def _tensors(value: object, name: str = "") -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield name.removesuffix(".").replace("_orig_mod.", ""), value
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _tensors(inner, f"{name}{key}.")


def _read(path: Path) -> object:
    if not path.is_file():
        raise SightbenchError(
            f"{path}: there is no such file. Name a checkpoint's file of weights."
        )
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals([Namespace]):  # Scripts often save their arguments.
            return torch.load(path, map_location="cpu", weights_only=True)
    except UnpicklingError as error:
        raise SightbenchError(
            f"{path} is damaged, or holds Python objects beside its weights, and loading those "
            "could run code. Save the weights alone: torch.save(module.state_dict(), FILE)."
        ) from error
    except Exception as error:  # Both readers raise all kinds.
        raise SightbenchError(
            f"{path} is no checkpoint that can be read ({first_line(error)[:120]}). Name a "
            ".safetensors file, or one that torch.save(module.state_dict(), FILE) wrote."
        ) from error
