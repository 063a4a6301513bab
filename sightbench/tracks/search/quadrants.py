"""Displays on which the answer is the target's quadrant, scored against people's accuracy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sightbench.core.arrays import to_numpy
from sightbench.core.errors import SightbenchError
from sightbench.core.models import ModelInfo
from sightbench.core.result import PARTS, Board, Coverage, Result, parts_table
from sightbench.core.stats import Score
from sightbench.core.submission import Kind, Submission
from sightbench.loaders.search.data import Item, SearchData, quadrant_of, target_quadrant
from sightbench.loaders.search.records import known_item
from sightbench.metrics.search import pattern
from sightbench.metrics.search.scanpaths import Scanpath
from sightbench.tracks.own_people import AnswerKey
from sightbench.tracks.search.protocol import QUADRANTS
from sightbench.tracks.search.submissions import SearchProtocol, make_submission, refuse_repeats

INVALID = 0
"""Stands for a reply that names no quadrant."""
_ANSWERS: dict[str, Kind] = {"id": "text", "quadrant": "integer"}
NUMBERING = ", ".join(f"{number} {name}" for number, name in QUADRANTS.items())
_OBSERVERS = 60
_BOARD_NOTE = (
    "pattern_r rewards finding hard what people find hard, so a model that is always right scores "
    "0: read it beside accuracy, where chance is 0.25. A searcher has three saccades, and a "
    "vision-language model names the quadrant. People (Burden et al., 2025) saw other displays "
    "of the same design. Their pattern_r is the noise ceiling of their mean accuracies."
)


def for_people(data: SearchData) -> AnswerKey:
    rows = [(item.cell, target_quadrant(item)) for item in data.trials.values()]
    items = pd.DataFrame(rows, list(data.trials), ["group", "answer"])
    return AnswerKey(items, "conditions", "quadrant", range(1, 5))


def searched_quadrant(path: Scanpath, item: Item) -> int:
    """The target's if the search found it, and else that of its last fixation."""
    if path.found:
        return target_quadrant(item)
    if not len(path):
        return INVALID
    x, y = path.in_pixels(item.size)[-1]
    return quadrant_of(x, y, item.size)


def ask(model: Any, data: SearchData, images: Sequence[str], name: str) -> dict[str, int]:
    """The model's answers on these displays, in one call if it has `name_quadrants`."""
    scenes = np.stack([data.scene(data.trials[image]) for image in images])
    targets = [f"the {data.trials[image].category}" for image in images]
    if hasattr(model, "name_quadrants"):
        given = model.name_quadrants(scenes, targets)
    else:
        given = map(model.name_quadrant, scenes, targets)
    given = list(given) if np.iterable(given) else [given] * (given is not None)
    if len(given) != len(images):
        raise SightbenchError(
            f"{name} gave {len(given)} answers for {len(images)} displays. Return one for each."
        )
    return {i: _checked(own, f"{name} on {i}") for i, own in zip(images, given, strict=True)}


def _checked(given: object, place: str) -> int:
    if given is None:
        return INVALID
    answer = np.asarray(to_numpy(given))
    if answer.size != 1 or answer.dtype.kind not in "iuf" or answer.item() not in QUADRANTS:
        raise SightbenchError(
            f"{place}: name_quadrant gave {given!r:.60}. Return {NUMBERING}, or None."
        )
    return int(answer.item())


def answers_submission(
    answers: Mapping[str, int], data: SearchData, info: ModelInfo, given_box: bool = False
) -> Submission:
    table = pd.DataFrame(sorted(answers.items()), columns=list(_ANSWERS))
    empty = make_submission([], data, data.key, info, SearchProtocol(given_box=given_box))
    return replace(empty, tables={"answers": table})


def named_quadrants(submission: Submission) -> dict[str, int]:
    """The answers of a model that names quadrants, by display. A searcher has none."""
    if "answers" not in submission.tables:
        return {}
    table = submission.table("answers", _ANSWERS)
    refuse_repeats(table, ["id"], submission.source)
    for row in table[~table["quadrant"].isin([INVALID, *QUADRANTS])].head(1).itertuples():
        raise SightbenchError(
            f"{submission.source}: the quadrant of {row.id!r} is {row.quadrant}. Give {NUMBERING}."
        )
    return dict(zip(table["id"], table["quadrant"].tolist(), strict=True))


def score(
    submission: Submission,
    data: SearchData,
    scanpaths: Mapping[str, Sequence[Scanpath]],
    given_box: bool,
) -> Result:
    answers = {
        known_item(image, data, submission.source).id: [quadrant]
        for image, quadrant in named_quadrants(submission).items()
    } or {
        image: [searched_quadrant(path, data.trials[image]) for path in paths]
        for image, paths in scanpaths.items()
    }
    if not answers:
        raise SightbenchError(f"{submission.source} answers no display. Run the model again.")
    items = [data.trials[image] for image in sorted(answers)]
    displays = pd.DataFrame(
        [
            (item.id, item.cell, np.mean(np.equal(answers[item.id], target_quadrant(item))))
            for item in items
        ],
        columns=["id", "cell", "value"],
    )
    by_cell = displays.groupby("cell")
    accuracy = by_cell["value"].mean()
    cells = [data.cells[name] for name in accuracy.index]
    people = [cell.human for cell in cells]
    scores = pattern.pattern_scores([own.to_numpy() for _, own in by_cell["value"]], people)
    human = {"accuracy": float(np.mean(people))}
    if "pattern_r" in scores:
        ceiling = pattern.noise_ceiling(people, [cell.human_se for cell in cells])
        human = {"pattern_r": ceiling, **human}
    table = pd.DataFrame(
        [(cell.condition, *cell.distractors, cell.human, cell.human_se) for cell in cells],
        columns=["condition", "fewest", "most", "human", "human_se"],
    ).assign(model=accuracy.round(6).to_numpy())
    missing = len(data.trials) - len(answers)
    invalid = sum(INVALID in own for own in answers.values())
    too_few = f"it needs answers in {pattern.FEWEST_CELLS} cells or more."
    return Result(
        manifest=submission.manifest,
        board=Board(
            family=data.digest,
            variant="given the box" if given_box else "not given the box",
            title="Classic displays (burden2025)" + ": given the target's box" * given_box,
            ranked_by="pattern_r",
            columns=("pattern_r", "accuracy"),
            note=_BOARD_NOTE,
        ),
        coverage=Coverage(
            expected=len(data.trials), unit="displays", missing=missing, invalid=invalid
        ),
        scores=scores,
        human={name: Score(each, None, None, _OBSERVERS, "people") for name, each in human.items()},
        unsupported={} if "pattern_r" in scores else {"pattern_r": too_few},
        unranked=f"it answers {len(answers):,} of {len(data.trials):,} displays."
        if missing
        else None,
        notes=(
            *["The model is given the target's box."] * given_box,
            *["An answer that names no quadrant counts as wrong."] * bool(invalid),
        ),
        tables={
            "cells": table,
            PARTS: parts_table(by_cell["id"].agg(list).to_dict(), {"accuracy": accuracy}),
        },
        items=displays[["id", "value"]],
    )
