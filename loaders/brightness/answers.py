"""A scientist's tables of what observers answered: directions, matches and choices."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError
from sightbench.core.text import folded, without_suffix
from sightbench.readers.columns import Pairs, option_pairs
from sightbench.readers.trials import People, read_trials

KINDS = {
    "directions": ("brighter",),
    "matches": ("match", "target", "effect"),
    "choices": ("chosen",),
}
"""Each kind of table, with the columns that hold its answers."""

_SIDES = {"1": 1, "first": 1, "2": -1, "second": -1}
_TIES = dict.fromkeys(("same", "equal", "neither", "tie"), 0)


class Answers(NamedTuple):
    """People's files by their kind, with the user's options for reading them."""

    sources: Mapping[str, People]
    column: Pairs = ()
    keys: Pairs = ()


@dataclass(frozen=True)
class Design:
    """A stimulus's place in an experiment. `stands_for` is as in `items.Matches`.

    The differences are target 1 minus target 2, in their own pixels and in their borders.
    """

    name: str
    targets: int
    condition: str
    stands_for: int | None = None
    content: str = ""
    pixel_difference: float = 0.0
    border_difference: float = 0.0


def name_key(text: str) -> str:
    """A stimulus goes by its name or its file's, in any letter case."""
    return without_suffix(folded(text))


def read_sides(
    given: Answers, kind: str, designs: Sequence[Design]
) -> dict[str, dict[str, np.ndarray]]:
    """By stimulus and observer, the answers: 1 for target 1, -1 for target 2, 0 for neither."""
    if kind not in given.sources:
        return {}
    codes = _SIDES | _TIES if kind == "directions" else _SIDES
    rows = _trials(given, kind, [design.name for design in designs], codes)
    for row in rows[rows["item"].isin([d.name for d in designs if d.targets != 2])].itertuples():
        raise SightbenchError(
            f"{row.place}: {row.item} has one target, so there is nothing to choose between. "
            "Mark two in its mask."
        )
    if len(rows) and rows.answer.isna().all():
        raise SightbenchError(f"{rows.place[0]}: no trial has an answer, here or below. Add them.")
    sides: dict[str, dict[str, np.ndarray]] = {}
    for (name, observer), own in rows.dropna(subset="answer").groupby(["item", "participant"]):
        sides.setdefault(name, {})[observer] = own.answer.to_numpy()
    return sides


def _trials(
    given: Answers, kind: str, names: Iterable[str], codes: Mapping[str, int]
) -> pd.DataFrame:
    foreign = {name for other, own in KINDS.items() if other != kind for name in own}
    column = [f"{name}={own}" for name, own in option_pairs(given.column) if name not in foreign]
    answer, numbers, keys = (KINDS[kind][0], (), given.keys) if codes else (None, KINDS[kind], ())
    try:
        rows = read_trials(
            given.sources[kind], names, answer, codes, column=column, keys=keys, numbers=numbers
        )
        if kind != "choices" and not rows.participant.any():
            raise SightbenchError(
                f"The {kind} do not say who answered. Add a column observer, or name yours with "
                "--column observer=HEADING."
            )
    except SightbenchError as error:
        advice = (
            " For an experiment, such options are keywords of brench.Experiment, or go in "
            'options.json in its folder: {"column": {"observer": "vp"}, "keys": {"f": 1, "j": 2}}.'
        )
        raise SightbenchError(f"{error}{advice * (' --' in str(error))}") from None
    return rows


def read_matches(given: Answers, designs: Sequence[Design]) -> dict[str, dict[str, float | None]]:
    """By condition and observer, the effect: the mean match to target 1 minus that to target 2.

    In an experiment with one target an image, the effect is the mean match itself.
    """
    if "matches" not in given.sources:
        return {}
    stimuli = {design.name: design for design in designs}
    conditions = {
        d.condition: Design(d.condition, 2 if d.stands_for else d.targets, d.condition)
        for d in designs
    }
    rows = _trials(given, "matches", stimuli | conditions, {})
    named = [_matched_design(row, stimuli, conditions) for row in rows.itertuples()]
    source = rows.place[0].partition(", ")[0]
    if (has_matches := rows.match.notna().any()) == rows.effect.notna().any():
        raise SightbenchError(
            f"{source} needs either the column match, with target, or the column effect, "
            "which is target 1 minus target 2. Keep exactly one of match and effect."
        )
    kinds = {conditions[design.condition].targets: design.name for design in named}
    if len(kinds) > 1:
        raise SightbenchError(
            f"{source} mixes matches to a lone target ({kinds[1]}) with differences between "
            f"two ({kinds[2]}), which have no common scale. Make two experiments of them."
        )
    is_difference = has_matches and 2 in kinds
    rows = rows.assign(
        condition=[design.condition for design in named],
        target=[*map(_matched_target, rows.itertuples(), named)] if has_matches else 1,
        value=rows.match if has_matches else rows.effect,
    )
    means = rows.groupby(["condition", "participant", "target"]).value.mean().unstack()
    means = means.reindex(columns=[1, 2])
    effects = (means[1] - means[2] if is_difference else means[1]).unstack()
    wanted = "match to both targets" if is_difference else "match"
    for condition in effects.index[effects.isna().all(axis=1)]:
        raise SightbenchError(
            f"{source}: no observer has a {wanted} in {condition}. "
            "Add the matches, or remove its rows."
        )
    for observer in effects.columns[effects.isna().all()]:
        raise SightbenchError(
            f"{source}: the observer {observer!r} has no {wanted} in any condition. "
            "Check the name's spelling, or remove those rows."
        )
    return {
        str(condition): {who: None if np.isnan(x) else float(f"{x:.12g}") for who, x in own.items()}
        for condition, own in effects.iterrows()
    }


def _matched_design(
    row: Any, stimuli: Mapping[str, Design], conditions: Mapping[str, Design]
) -> Design:
    stimulus, condition = stimuli.get(row.item), conditions.get(row.item)
    if condition and folded(row.heading) == "condition":
        return condition
    if stimulus and condition and stimulus.condition != condition.name:
        raise SightbenchError(
            f"{row.place}: {row.item} names both a stimulus and another condition. If conditions "
            "are meant, head the column condition. Otherwise rename them."
        )
    return stimulus or conditions[row.item]


def _matched_target(row: Any, design: Design) -> int:
    if design.targets == 1 and (np.isnan(row.target) or row.target in (1, design.stands_for)):
        return design.stands_for or 1
    if design.targets == 1 or row.target not in (1, 2):
        raise SightbenchError(
            f"{row.place}: which target of {design.name} was matched? In the column target, "
            f"write {'1 or 2' if design.targets == 2 else 1}, as in its mask."
        )
    return int(row.target)
