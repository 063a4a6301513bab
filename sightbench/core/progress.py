"""What we say on standard error: how input was understood, and the progress of long work."""

from __future__ import annotations

import multiprocessing
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")


def tell(message: str) -> None:
    if multiprocessing.parent_process() is None:  # A worker would only repeat it.
        tqdm.write(message, file=sys.stderr)


def progress_bar(description: str, total: int | None, unit: str = "it") -> tqdm:
    """A bar that stays hidden for quick work, and in a log writes only twice a minute."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        leave=False,
        delay=1 if watched else 30,
        mininterval=0.2 if watched else 30,
        maxinterval=60,
    )


def progress(
    items: Iterable[Item], description: str, total: int | None = None, unit: str = "it"
) -> Iterator[Item]:
    if total is None and hasattr(items, "__len__"):
        total = len(items)  # type: ignore[arg-type]
    with progress_bar(description, total, unit) as bar:
        for item in items:
            yield item
            bar.update()
