"""Caches, digests, and files that are written whole or not at all."""

from __future__ import annotations

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from sightbench.core.errors import SightbenchError

StrPath = str | os.PathLike[str]


def home() -> Path:
    """The root of every cache: `SIGHTBENCH_HOME`, or a folder in the Hugging Face cache."""
    if chosen := os.environ.get("SIGHTBENCH_HOME"):
        return Path(chosen).expanduser()
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    hub_home = Path(os.environ.get("HF_HOME") or user_cache / "huggingface")
    return hub_home.expanduser() / "sightbench"


def data_home() -> Path:
    """Holds what is dear to make again: `SIGHTBENCH_DATA_HOME`, or the user's data folder."""
    chosen = os.environ.get("SIGHTBENCH_DATA_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("sightbench", False)


def kept(*parts: str) -> Path:
    """A place under `data_home`, unless the first release left something there in the cache."""
    place, cached = data_home().joinpath(*parts), home().joinpath(*parts)
    return cached if cached.exists() and not place.exists() else place


def digest(value: object) -> str:
    """SHA-256 of bytes, or of the canonical JSON of plain data."""
    if not isinstance(value, bytes):
        value = json.dumps(value, sort_keys=True, separators=(",", ":")).encode()
    return hashlib.sha256(value).hexdigest()


def file_stem(text: str) -> str:
    """A file name for any text. Different texts get different names, whatever their case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,79}", text):
        return text
    return f"{readable_stem(text)}-{digest(text)[:8]}"


def readable_stem(text: str) -> str:
    """A safe file name that is close to the text, but may be shared with a similar text."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_-")[:60] or "unnamed"


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts "9" before "10"."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", name))]


def read_bytes(path: StrPath) -> bytes:
    """The content of a file that the user named."""
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        raise SightbenchError(f"{path}: there is no such file. Check the path.") from None
    except IsADirectoryError:
        raise SightbenchError(f"{path} is a folder. Name a file.") from None
    except OSError as error:
        raise SightbenchError(
            f"{path} cannot be read ({error.strerror}). Check the path and its permissions."
        ) from error


def write_bytes(path: StrPath, content: bytes, *, durable: bool = False) -> None:
    with whole_file(path, durable=durable) as draft:
        draft.write_bytes(content)


def write_text(path: StrPath, text: str) -> None:
    write_bytes(path, text.encode())


def check_writable(path: StrPath) -> None:
    """Fail now, not after a long run, where `path` could not be written as a file."""
    target = Path(path).absolute()
    if target.is_dir():
        raise SightbenchError(f"{path} is a folder. Name a file to write.")
    _check_replaceable(target)
    ancestor = next(parent for parent in target.parents if parent.exists())
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK):
        raise SightbenchError(
            f"{path} cannot be written: {ancestor} is not a writable folder. Choose another place."
        )


def _check_replaceable(target: Path) -> None:
    """A draft would take the place of a device or a pipe, and not be written to it."""
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise SightbenchError(f"{target} is a device or a pipe. Name an ordinary file to write.")


@contextmanager
def whole_file(path: StrPath, *, durable: bool = False) -> Iterator[Path]:
    """Yield a hidden draft, with the same suffix, that replaces `path` if the block succeeds.

    With `durable`, the content and then the name are on the disk, and survive a power cut.
    """
    target = Path(path)
    with _draft_of(target) as draft:
        _check_replaceable(target)
        yield draft
        if durable:
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(target)
        if durable:
            _sync_folder(target.parent)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows, and some network file systems, cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def whole_folder(path: StrPath) -> Iterator[Path]:
    """Yield a hidden draft folder that becomes `path`, which must be absent or empty."""
    target = Path(path).absolute()
    if target.exists() and (not target.is_dir() or any(map(_is_content, target.iterdir()))):
        raise SightbenchError(f"{path} already holds something. Name a new or empty folder.")
    # A folder that is there may be a mount point or someone's working directory, so it stays.
    with _draft_of(target, inside=target.exists()) as draft:
        draft.mkdir()
        yield draft
        if target.exists():
            for entry in draft.iterdir():
                entry.rename(target / entry.name)
        else:
            draft.rename(target)


def _is_content(entry: Path) -> bool:
    return entry.name != "lost+found" and not entry.name.startswith(".draft-")


@contextmanager
def _draft_of(target: Path, inside: bool = False) -> Iterator[Path]:
    draft = (target if inside else target.parent) / f".draft-{secrets.token_hex(6)}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise SightbenchError(
            f"{target} cannot be written ({error.strerror or error}). "
            "Free some space or choose another place."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()
