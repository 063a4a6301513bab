"""Loading a checkpoint's weights into a module. No checkpoint runs code."""

from __future__ import annotations

import re
from argparse import Namespace
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from sightbench.adapters.repositories import first_line
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath

# What scripts save beside the weights: their arguments, NumPy's values, and paths of any system.
_PLAIN_DATA: list[Any] = [Namespace, np.ndarray, np.dtype]
_PLAIN_DATA += [type(np.dtype(code)) for code in np.typecodes["All"] if code not in "OV"]
for _core in ("numpy.core.multiarray", "numpy._core.multiarray"):
    _PLAIN_DATA += [(lambda dtype, data: np.frombuffer(data, dtype)[0], f"{_core}.scalar")]
    _PLAIN_DATA += [(lambda *_: np.empty(0), f"{_core}._reconstruct")]
for _paths in ("pathlib", "pathlib._local"):
    _PLAIN_DATA += [
        (PurePosixPath, f"{_paths}.PosixPath"),
        (PureWindowsPath, f"{_paths}.WindowsPath"),
    ]


def load_weights(module: nn.Module, checkpoint: StrPath, key: str | None = None) -> None:
    """By the module's `load_state_dict`, which must miss no weight and find none that is extra.

    They may lie under a key, such as "state_dict" or "module". `key` chooses among several.
    """
    path, versions = Path(str(checkpoint)).expanduser(), dict[str, Any]()
    own = module.state_dict(keep_vars=True)
    places = {name: id(each) if isinstance(each, Tensor) else name for name, each in own.items()}
    saved = dict(_entries(_read(path), versions))
    if hasattr(module, "save_pretrained") and (path.parent / "config.json").is_file():
        saved = _as_transformers_names_them(module, saved)
    by_prefix = {
        prefix: _under(prefix, saved)
        for prefix in {name.removesuffix(end) for name in saved for end in _ends(name, own)}
        if key is None or f".{key}." in f".{prefix}"
    }

    def absent(held: Mapping[str, Any]) -> list[str]:
        """safetensors keeps one name of weights that are shared. Old files count no batches."""
        found = {places[name] for name in held if name in own}
        return [n for n in own if places[n] not in found and not n.endswith("num_batches_tracked")]

    whole = sorted(prefix for prefix, held in by_prefix.items() if not absent(held))
    if len(whole) > 1:
        raise SightbenchError(
            f"{path} holds several sets of weights: {listed(p.rstrip('.') for p in whole)}. "
            f"Choose one, as in weights_key={whole[-1].rstrip('.')}."
        )
    prefix = min(by_prefix, key=lambda each: len(absent(by_prefix[each])), default=f"{key or ''}")
    held: Any = _under(prefix, saved)
    held._metadata = {name.rstrip("."): each for name, each in _under(prefix, versions).items()}
    try:
        missing, extra = module.load_state_dict(held, strict=False)
        faults = {"lacks": [name for name in absent(held) if name in missing], "also has": extra}
    except (RuntimeError, ValueError) as error:
        other = re.findall(r"size mismatch for (\S+):", str(error))
        faults = {"has other shapes for": other} if other else {"is refused:": [error]}
    if any(faults.values()):
        found = "; it ".join(f"{how} {listed(names, 3)}" for how, names in faults.items() if names)
        where = f" under the key {key!r}" if key else ""
        raise SightbenchError(
            f"{path} does not fit the network{where}: it {found}. Build the network as it was "
            "when these weights were saved."
        )


def _under(prefix: str, entries: Mapping[str, Any]) -> OrderedDict[str, Any]:
    return OrderedDict(
        (n.removeprefix(prefix), v) for n, v in entries.items() if n.startswith(prefix)
    )


def _as_transformers_names_them(module: Any, saved: dict[str, Any]) -> dict[str, Any]:
    """`save_pretrained` writes older names, which only `from_pretrained` reads."""
    from sightbench.adapters.backbones.from_transformers import quiet

    with quiet(), suppress(Exception):  # Then the file is judged as it stands.
        loaded, report = type(module).from_pretrained(
            None, config=module.config, state_dict=dict(saved), output_loading_info=True
        )
        if not report["missing_keys"] and not report["unexpected_keys"]:
            return dict(loaded.state_dict())
    return saved


def _ends(name: str, own: Mapping[str, Any]) -> Iterator[str]:
    words = name.split(".")
    return (end for at in range(len(words)) if (end := ".".join(words[at:])) in own)


def _entries(value: object, versions: dict[str, Any], name: str = "") -> Iterator[tuple[str, Any]]:
    """Tensors and extra state, by their dotted names. The layers' versions go into `versions`."""
    name = name.replace("_orig_mod.", "")
    if isinstance(value, Tensor) or name.endswith("_extra_state."):
        yield name.removesuffix("."), value
    elif isinstance(value, Mapping):
        for layer, version in getattr(value, "_metadata", {}).items():
            versions[f"{name}{layer}{'.' * bool(layer)}".replace("_orig_mod.", "")] = version
        for key, inner in value.items():
            yield from _entries(inner, versions, f"{name}{key}.")


def _read(path: Path) -> object:
    if not path.is_file():
        raise SightbenchError(
            f"{path}: there is no such file. Name a checkpoint's file of weights."
        )
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals(_PLAIN_DATA):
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
