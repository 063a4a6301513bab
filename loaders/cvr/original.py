"""The original CVR's folders: `<task>/<split>/00000.png`, four framed panels, the odd one last."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress_bar
from sightbench.core.text import read_json
from sightbench.loaders.cvr.png import encode_pixels
from sightbench.loaders.cvr.problems import BORDER
from sightbench.loaders.cvr.sources import Generated, Source
from sightbench.readers.images import open_picture

FORMAT_VERSION = 1
_RECORD = "sightbench.json"
_CHUNK = 100
_STALE_SECONDS = 60


def split_folder(root: Path, task: str, split: str) -> Path:
    return root / task / ("val" if split == "validation" else split)


def strip_paths(root: Path, task: str, split: str) -> list[Path]:
    """The problems of a split in order. Other files, such as a file manager's, are ignored."""
    folder = split_folder(root, task, split)
    found = folder.iterdir() if folder.is_dir() else ()
    numbered = {int(p.stem): p for p in found if p.suffix.lower() == ".png" and p.stem.isdecimal()}
    for index in range(max(len(numbered), 1)):
        if index not in numbered:
            raise SightbenchError(
                f"{folder / f'{index:05d}.png'} is missing. Problems are numbered from 00000.png "
                "without gaps: generate or copy the folder again."
            )
    return [numbered[index] for index in range(len(numbered))]


def recorded_image_size(root: Path, task: str) -> int | None:
    """The panel size of a folder that we wrote. The original's folders record none."""
    return _read_record(root / task / _RECORD).get("image_size")


@dataclass(frozen=True)
class Stored(Source):
    """Problems read from a folder. `seed` only shuffles their panels."""

    paths: tuple[Path, ...]

    @cached_property
    def edition(self) -> str:
        content = hashlib.sha256(f"{self.image_size}".encode())
        for path in self.paths:
            content.update(files.read_bytes(path))
        return f"folder-{content.hexdigest()[:12]}"

    def odd_last(self, index: int) -> list[bytes]:
        strip = _read_strip(self.paths[index], self.image_size)
        framed = np.split(strip, 4, axis=1)
        inside = slice(BORDER, -BORDER)
        return [encode_pixels(panel[inside, inside]) for panel in framed]


def _read_strip(path: Path, image_size: int) -> np.ndarray:
    side = image_size + 2 * BORDER
    try:
        with open_picture(path, path) as image:
            if image.size != (4 * side, side):
                raise SightbenchError(
                    f"{path} is {image.width} × {image.height} pixels, but four framed panels of "
                    f"{image_size} make {4 * side} × {side}. Replace it, or give --image-size."
                )
            return np.asarray(image.convert("RGB"))
    except (OSError, SyntaxError, ValueError) as error:
        raise SightbenchError(
            f"{path} is cut off or is not a PNG. Generate or copy it again."
        ) from error


def write_folders(
    root: Path, sources: Sequence[Generated], workers: int | None, shard: tuple[int, int] = (0, 1)
) -> tuple[int, int]:
    """Write what is not there yet, and return how many problems were (written, already there).

    `shard` is (i, n): this call does every n-th piece of the work, from the i-th.
    """
    records = {root / source.task / _RECORD: _record(source) for source in sources}
    for path, record in records.items():
        _check_unmixed(path, record)
    for path, record in records.items():
        files.write_text(path, json.dumps(record) + "\n")
    chunks = [(source, start) for source in sources for start in range(0, source.size, _CHUNK)]
    own = chunks[shard[0] :: shard[1]]
    sizes = [min(_CHUNK, source.size - start) for source, start in own]
    for source in sources:
        _remove_stale_drafts(split_folder(root, source.task, source.split))
    sources[0].strip(0)  # Workers then start with the compiled code loaded.
    written = 0
    with progress_bar("Generating", sum(sizes), " problems") as bar:
        done = parallel_map(lambda at: _write_chunk(root, *own[at]), range(len(own)), workers)
        for count, size in zip(done, sizes, strict=True):
            written += count
            bar.update(size)
    return written, sum(sizes) - written


def _write_chunk(root: Path, source: Generated, start: int) -> int:
    folder = split_folder(root, source.task, source.split)
    written = 0
    for index in range(start, min(start + _CHUNK, source.size)):
        path = folder / f"{index:05d}.png"
        if not _is_whole_png(path):
            files.write_bytes(path, source.strip(index))
            written += 1
    return written


def _remove_stale_drafts(folder: Path) -> None:
    """A killed run leaves a draft behind. A fresh one may belong to another shard at work."""
    for draft in folder.glob(".draft-*"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _STALE_SECONDS:
                draft.unlink()


def _is_whole_png(path: Path) -> bool:
    """A power cut can leave a renamed file without its content."""
    return path.exists() and files.read_bytes(path).endswith(b"IEND\xaeB`\x82")


def _record(source: Generated) -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "edition": source.edition,
        "seed": source.seed,
        "image_size": source.image_size,
    }


def _read_record(path: Path) -> dict:
    record = read_json(path) if path.exists() else {}
    if not isinstance(record, dict):
        raise SightbenchError(f"{path} is damaged. Generate the task into a new folder.")
    return record


def _check_unmixed(path: Path, wanted: dict[str, object]) -> None:
    found = _read_record(path)
    # Another shard writes the record before any problem, so it is read again after looking.
    if not found and any(path.parent.glob("*/*.png")) and not (found := _read_record(path)):
        raise SightbenchError(
            f"{path.parent} holds problems from another generator. Choose a new folder."
        )
    for name in ("seed", "image_size", "edition") if found else ():
        if found.get(name) != wanted[name]:
            raise SightbenchError(
                f"{path.parent} was generated with {name} {found.get(name)}, not {wanted[name]}. "
                "Use the same settings to resume, or choose a new folder."
            )
