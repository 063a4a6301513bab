"""A scientist's tables of what observers answered: directions, matches and choices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.text import folded, without_suffix
from sightbench.readers.tables import Table

COLUMNS = {
    "directions": (("stimulus", "observer", "brighter"), ()),
    "matches": (("stimulus", "observer"), ("match", "target", "effect")),
    "choices": (("stimulus", "chosen"), ("observer",)),
}
"""Each table's required and optional columns."""
OTHER_HEADINGS = (
    {"id": "stimulus", "subject": "observer", "choice": "chosen", "direction": "brighter"},
    {"name": "stimulus", "participant": "observer"},
    {"image": "stimulus"},
    {"condition": "stimulus"},
)

_SIDES = {"1": 1, "first": 1, "2": -1, "second": -1}
_TIES = dict.fromkeys(("same", "equal", "neither", "tie"), 0)
_UNANSWERED = ("", "na", "n/a", "nan")


@dataclass(frozen=True)
class Design:
    """A stimulus's place in an experiment. `stands_for` is as in `items.Matches`."""

    name: str
    targets: int
    condition: str
    stands_for: int | None


def name_key(text: str) -> str:
    """A stimulus goes by its name or its file's, in any letter case."""
    return without_suffix(folded(text))


def read_directions(table: Table, designs: Sequence[Design]) -> dict[str, dict[str, int]]:
    """By stimulus and observer: 1 if target 1 mostly looked brighter, -1 if target 2, or 0."""
    rows = _sides(table, designs, "brighter", _SIDES | _TIES, "1, 2 or same")
    return {
        str(name): np.sign(own.groupby("observer").side.sum()).to_dict()
        for name, own in rows.groupby("stimulus")
    }


def read_choices(table: Table, designs: Sequence[Design]) -> dict[str, dict[str, tuple[int, int]]]:
    """By stimulus and observer, the choices of target 1 and the number of all choices."""
    rows = _sides(table, designs, "chosen", _SIDES, "1 or 2")
    counts: dict[str, dict[str, tuple[int, int]]] = {}
    for (name, observer), sides in rows.groupby(["stimulus", "observer"]).side:
        counts.setdefault(name, {})[observer] = int((sides > 0).sum()), len(sides)
    return counts


def _sides(
    table: Table, designs: Sequence[Design], column: str, codes: Mapping[str, int], allowed: str
) -> pd.DataFrame:
    """The answered rows, under their numbers in the table."""
    named = _designs_of(table, {name_key(design.name): design for design in designs})
    observers = table.texts("observer") if "observer" in table else [""] * len(table)
    sides = {}
    for row, text in enumerate(table.texts(column, allow_blank=True)):
        if named[row].targets != 2:
            raise SightbenchError(
                f"{table.place(row)}: {named[row].name} has one target, so there is nothing to "
                "choose between. Mark two in its mask."
            )
        if (answer := text.casefold().removesuffix(".0")) in codes:
            sides[row] = named[row].name, folded(observers[row]), codes[answer]
        elif answer not in _UNANSWERED:
            raise SightbenchError(
                f"{table.place(row)}: {column} is {text!r:.60}. Write {allowed}, as the targets "
                "are numbered in the mask."
            )
    if not sides:
        raise SightbenchError(f"{table.source}: {column} is empty in every row. Write {allowed}.")
    return pd.DataFrame.from_dict(sides, "index", columns=["stimulus", "observer", "side"])


def read_matches(table: Table, designs: Sequence[Design]) -> dict[str, dict[str, float | None]]:
    """By condition, each observer's effect: the mean match to target 1 minus that to target 2.

    In an experiment with one target an image, the effect is the mean match itself.
    """
    conditions = {
        name_key(d.condition): Design(
            d.condition, 2 if d.stands_for else d.targets, d.condition, None
        )
        for d in designs
    }
    named = _designs_of(table, conditions | {name_key(design.name): design for design in designs})
    if ("match" in table) == ("effect" in table):
        raise SightbenchError(
            f"{table.source} needs either the column match, with target, or the column effect, "
            "which is target 1 minus target 2. Keep exactly one of match and effect."
        )
    kinds = {conditions[name_key(design.condition)].targets: design.name for design in named}
    if len(kinds) > 1:
        raise SightbenchError(
            f"{table.source} mixes matches to a lone target ({kinds[1]}) with differences between "
            f"two ({kinds[2]}), which have no common scale. Make two experiments of them."
        )
    is_difference = "match" in table and 2 in kinds
    rows = pd.DataFrame(
        {
            "condition": [design.condition for design in named],
            "observer": pd.Series(map(folded, table.texts("observer"))),
            "target": _matched_targets(table, named) if "match" in table else 1,
            "value": table.numbers("match" if "match" in table else "effect", allow_blank=True),
        }
    )
    means = rows.groupby(["condition", "observer", "target"]).value.mean().unstack()
    means = means.reindex(columns=[1, 2])
    effects = (means[1] - means[2] if is_difference else means[1]).unstack()
    wanted = "match to both targets" if is_difference else "match"
    for condition in effects.index[effects.isna().all(axis=1)]:
        raise SightbenchError(
            f"{table.source}: no observer has a {wanted} in {condition}. "
            "Add the matches, or remove its rows."
        )
    for observer in effects.columns[effects.isna().all()]:
        raise SightbenchError(
            f"{table.source}: the observer {observer!r} has no {wanted} in any condition. "
            "Check the name's spelling, or remove those rows."
        )
    return {
        str(condition): {who: None if np.isnan(x) else float(f"{x:.12g}") for who, x in own.items()}
        for condition, own in effects.iterrows()
    }


def _matched_targets(table: Table, named: Sequence[Design]) -> list[int]:
    given = table.numbers("target", allow_blank=True) if "target" in table else None
    targets = []
    for row, design in enumerate(named):
        target = np.nan if given is None else given[row]
        if design.targets == 1 and (np.isnan(target) or target in (1, design.stands_for)):
            target = design.stands_for or 1
        elif design.targets == 1 or target not in (1, 2):
            raise SightbenchError(
                f"{table.place(row)}: which target of {design.name} was matched? In the column "
                f"target, write {'1 or 2' if design.targets == 2 else 1}, as in its mask."
            )
        targets.append(int(target))
    return targets


def _designs_of(table: Table, known: Mapping[str, Design]) -> list[Design]:
    texts = table.texts("stimulus")
    for row, text in enumerate(texts):
        if name_key(text) not in known:
            names = [design.name for design in known.values()]
            raise SightbenchError(f"{table.place(row)}: {unknown_name('stimulus', text, names)}")
    return [known[name_key(text)] for text in texts]
