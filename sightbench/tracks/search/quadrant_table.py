"""A user's table with the quadrant that a model named for each display."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.models import ModelInfo
from sightbench.core.submission import Submission
from sightbench.core.text import NameFinder, name_key
from sightbench.loaders.search.data import SearchData
from sightbench.loaders.search.fixation_table import ALIASES
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.tables import Table, has_columns, read_table
from sightbench.tracks.search.options import PLAIN_OPTIONS, SearchOptions
from sightbench.tracks.search.protocol import QUADRANTS
from sightbench.tracks.search.quadrants import INVALID, NUMBERING, answers_submission

_COLUMNS = ("image", "quadrant")
_ANSWERS = ("predicted_quadrant", "prediction", "predicted", "pred", "answer", "response", "choice")
_IMAGE_ALIASES = [alias for alias in ALIASES if "image" in alias.values()]
_BY_NAME = {name_key(name): number for number, name in QUADRANTS.items()}


def has_quadrants(source: PlainFile) -> bool:
    return has_columns(source, _COLUMNS, *_IMAGE_ALIASES)


def holds_answers(source: PlainFile, options: SearchOptions) -> bool:
    """Whether a file for the classic displays has quadrants, and not fixations."""
    chosen = {name for name, _ in options.headings()}
    ignored = {name_key(heading) for name, heading in options.headings() if name == "ignore"}
    if "quadrant" in chosen:
        return True
    if source.folder or source.json_object or "quadrant" in ignored or chosen & {"x", "y"}:
        return False
    has_fixations = has_columns(source, ("x", "y"), *ALIASES)
    if has_fixations and has_columns(source, ["quadrant"]):
        raise SightbenchError(
            f"{source} has both quadrants and fixations. If the quadrants are the model's answers, "
            "give --column quadrant=quadrant. If not, give --column ignore=quadrant."
        )
    return not has_fixations


def read_answers(
    source: PlainFile, data: SearchData, name: str, options: SearchOptions
) -> Submission:
    options.refuse(*(each for each in PLAIN_OPTIONS if each != "column"), purpose="fixations")
    table = _read(source, options)
    images = NameFinder(data.trials, f"image of {data.title}:")
    answers: dict[str, int] = {}
    for row, (text, quadrant) in enumerate(
        zip(table.texts("image"), _quadrants(table), strict=True)
    ):
        if (image := images.find(text, table.place(row))) in answers:
            raise SightbenchError(f"{table.place(row)}: {text!r} is repeated. Keep one row.")
        answers[image] = quadrant
    return answers_submission(answers, data, ModelInfo(name=name), options.given_box)


def _read(source: PlainFile, options: SearchOptions) -> Table:
    chosen = {name: heading for name, heading in options.headings() if name != "ignore"}
    for name in chosen.keys() - _COLUMNS:
        raise unknown_name("name in --column", name, _COLUMNS)
    aliases = [*_IMAGE_ALIASES, *({heading: "quadrant"} for heading in _ANSWERS)]
    advice = "Say which is which, as in --column quadrant=HEADING. Fixations need x and y."
    table = read_table(source, _COLUMNS, (), *aliases, chosen=chosen, advice=advice)
    rivals = [heading for heading in table.others if name_key(heading) in map(name_key, _ANSWERS)]
    if rivals and "quadrant" not in chosen:
        raise SightbenchError(
            f"{source}: any of {listed([table.headings['quadrant'], *rivals])} may hold the "
            "model's answers. Say which, as in --column quadrant=HEADING."
        )
    return table


def _quadrants(table: Table) -> list[int]:
    """An empty cell is a reply that named none."""
    cells = [
        _BY_NAME.get(name_key(cell), cell) if isinstance(cell, str) else cell
        for cell in table.cells["quadrant"]
    ]
    advice = f"Give {NUMBERING}, or leave it empty where the model named none."
    numbers = replace(table, cells={"quadrant": cells}).numbers(
        "quadrant", allow_blank=True, advice=advice
    )
    for row in np.flatnonzero(np.isfinite(numbers) & ~np.isin(numbers, [*QUADRANTS])):
        raise SightbenchError(f"{table.place(row)}: quadrant is {numbers[row]:g}. {advice}")
    return [INVALID if np.isnan(number) else int(number) for number in numbers]
