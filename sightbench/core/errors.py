"""The error for a user's mistake, and the wording that such errors share."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_TORCH_EXTRA = {
    "torch",
    "torchvision",
    "timm",
    "transformers",
    "accelerate",
    "greenlet",
    "psutil",
    "safetensors",
    "submitit",
}


class SightbenchError(Exception):
    """Something the user can put right. The message names the place, the cause and the fix."""


class SightbenchWarning(UserWarning):
    """The work went on, but the user should know how their input was treated."""


def warn(message: str) -> None:
    warnings.warn(message, SightbenchWarning, stacklevel=3)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short where they are many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def unknown_name(kind: str, name: object, known: Iterable[str], hint: str = "") -> SightbenchError:
    """The error for a name that is not among `known`, with the nearest ones."""
    by_lower = {option.lower(): option for option in known}
    near = [by_lower[match] for match in get_close_matches(str(name).lower(), by_lower, n=3)]
    if near:
        advice = f"Did you mean {' or '.join(repr(option) for option in near)}?"
    elif by_lower:
        advice = f"Choose from: {listed(by_lower.values(), most=12)}."
    else:
        advice = "There are none to choose from here."
    return SightbenchError(f"Unknown {kind} {name!r}. {advice} {hint}".rstrip())


@contextmanager
def placed(place: object) -> Iterator[None]:
    """Begin the message of any error of ours with the place of the mistake."""
    try:
        yield
    except SightbenchError as error:
        raise SightbenchError(f"{place}: {error}") from None


@contextmanager
def refusing_exit(name: str) -> Iterator[None]:
    """A user's code that calls `sys.exit` must not pass for a finished run."""
    try:
        yield
    except SystemExit as error:
        raise SightbenchError(
            f"{name} called sys.exit({error.code or 0!r}) and gave no result. Take that call out, "
            'or put it under: if __name__ == "__main__"'
        ) from error


@contextmanager
def needing_packages(needed_by: str) -> Iterator[None]:
    """Turn a failed import into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "a package").partition(".")[0]
        fix = 'In the sightbench folder, run: pip install ".[torch]"'
        raise SightbenchError(
            f"{needed_by} needs {package}, which is not installed. "
            + (fix if package in _TORCH_EXTRA else "Install it in this environment.")
        ) from error
