"""ViSioNS's CSV form of a map, and the fixations behind its centre bias."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

import numpy as np

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.pictures import check_area
from sightbench.core.stats import Floats
from sightbench.core.text import read_json, read_text
from sightbench.metrics.search.scanpaths import Fixations

_TITLE = re.compile(r"\s*(#|[^\W\d])")


def write_map_values(path: Path, values: Floats) -> None:
    lines = [range(values.shape[1]), *values.tolist()]
    files.write_text(path, "".join(",".join(map(repr, line)) + "\n" for line in lines))


def read_map_values(path: Path) -> Floats:
    """The column numbers come first, after any title. A column of row numbers is passed over."""
    lines = [line.rstrip(" \t,;") for line in read_text(path).replace('"', "").split("\n")]
    header, *body = [*dropwhile(_TITLE.match, filter(None, lines))] or [""]
    delimiter = next((mark for mark in ";\t|," if mark in header), " ")
    if delimiter != ",":
        header, *body = (line.replace(",", ".") for line in (header, *body))
    names = header.split(delimiter)
    numbered = int(not names[0].strip())
    check_area(len(body) * len(names), path)
    try:
        columns = np.array(names[numbered:], float)
        values = np.loadtxt(body, delimiter=delimiter, ndmin=2, comments=None) if body else None
    except ValueError as error:
        cause = str(error).partition("; use")[0].rstrip(".")
        raise SightbenchError(f"{path}: {cause}. Give {len(names)} numbers a line.") from None
    if values is None or not np.array_equal(columns, range(values.shape[1] - numbered)):
        raise SightbenchError(
            f"{path}, line 1: a map begins with its column numbers, 0,1,2 and so on, and then has "
            "a line a row. Write it with pandas: DataFrame(map).to_csv(path, index=False)."
        )
    return values[:, numbered:]


def read_free_viewing(path: Path) -> Fixations:
    content = read_json(path)
    with suppress(KeyError, TypeError, ValueError):
        points = np.array([content["X"], content["Y"]], dtype=np.float64).T
        if points.ndim == 2 and points.size and np.isfinite(points).all():
            return points
    raise SightbenchError(
        f"{path} needs X and Y, two equally long lists of numbers. Fetch it again, or remove it."
    )
