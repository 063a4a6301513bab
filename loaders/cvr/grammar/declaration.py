"""A task: a sampler of panels, and a checker that knows nothing of how they were sampled."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.loaders.cvr.grammar.draw import Draw
from sightbench.loaders.cvr.grammar.panel import Panel
from sightbench.loaders.cvr.grammar.redraw import Redraw, require
from sightbench.loaders.cvr.grammar.shapes import Shape

RELATIONS = (
    "shape",
    "position",
    "size",
    "colour",
    "rotation",
    "flip",
    "count",
    "inside",
    "contact",
)

# A cue may solve a task only if it measures one of the task's own relations.
MEASURED_BY = {
    "ink": ("size", "count"),
    "centroid": ("position",),
    "colour": ("colour",),
    "components": ("count", "contact"),
}

Scene = Callable[[bool], Iterable[Shape]]
Rivals = Callable[[Panel], Mapping[Any, Hashable]]


@dataclass(frozen=True)
class Check:
    """A rule as a reading of each panel, on which three agree. Made by `holds` or `agree`."""

    read: Callable[[Panel], Any]
    same: Callable[[Any, Any], bool]
    rivals: Rivals | None = None
    must_hold: bool = False

    def admit(self, panel: Panel, odd: bool, earlier: Sequence[Any]) -> Any:
        """The reading of a panel, if it can play its part beside the earlier rule panels'."""
        reading = self.read(panel)
        reason = "the odd panel obeys the rule" if odd else "a rule panel breaks the rule"
        if self.must_hold:
            require(bool(reading) != odd, reason)
        else:
            for other in earlier:
                require(bool(self.same(other, reading)) != odd, reason)
        return reading

    def has_rival(self, panels: Sequence[Panel]) -> bool:
        """Whether some other plain feature singles out one of the first three panels."""
        if self.rivals is None:
            return False
        features = [self.rivals(panel) for panel in panels]
        for name, value in features[3].items():
            others = [found.get(name) for found in features[:3]]
            if others.count(value) == 2:
                return True
        return False

    def answer(self, panels: Sequence[Panel]) -> int | None:
        """The position of the odd one among four panels in any order, or None if it is unclear."""
        for odd in range(4):
            rest = [panel for k, panel in enumerate(panels) if k != odd]
            try:
                readings = [self.admit(panel, False, ()) for panel in rest]
                self.admit(panels[odd], True, readings)
                alike = self.must_hold or all(self.same(a, b) for a, b in combinations(readings, 2))
                if alike and not self.has_rival([*rest, panels[odd]]):
                    return odd
            except Redraw:
                continue
        return None


def holds(rule: Callable[[Panel], object], rivals: Rivals | None = None) -> Check:
    """The check for a rule that each panel obeys or breaks by itself.

    `rivals` names other features of a panel, none of which may single out a rule panel.
    """
    return Check(rule, operator.eq, rivals, must_hold=True)


def agree(
    read: Callable[[Panel], Any],
    same: Callable[[Any, Any], bool] = operator.eq,
    rivals: Rivals | None = None,
) -> Check:
    """The check for a rule by which three panels share something that the fourth does not."""
    return Check(read, same, rivals)


class AgreementOnOne(Check):
    """A check whose readings are dictionaries of features. Made by `agree_on_one`."""

    def admit(self, panel: Panel, odd: bool, earlier: Sequence[Any]) -> Any:
        features = self.read(panel)
        first, *rest = earlier or [features]
        matches = [
            features[name] == value
            for name, value in first.items()
            if name in features and all((name, value) in other.items() for other in rest)
        ]
        reason = "the odd panel obeys the rule" if odd else "a rule panel breaks the rule"
        require((not odd) in matches, reason)
        return features


def agree_on_one(features: Rivals, rivals: Rivals | None = None) -> Check:
    """The check for a rule that picks, anew in each problem, the feature on which three agree.

    `features` names a panel's features and leaves out any that is unclear. Neither they nor the
    `rivals` may single out a rule panel.
    """

    def every_feature(panel: Panel) -> Mapping[Any, Hashable]:
        return {**features(panel), **(rivals(panel) if rivals else {})}

    return AgreementOnOne(features, lambda a, b: bool(a.items() & b.items()), every_feature)


@dataclass(frozen=True, eq=False)
class Task:
    """One odd-one-out task. `index` is its official number, and None for a task of your own."""

    name: str
    rule: str
    relations: tuple[str, ...]
    sample: Callable[[Draw], Scene] = field(repr=False)
    check: Check = field(repr=False)
    exempt: Mapping[str, str] = field(default_factory=dict)
    departures: tuple[str, ...] = ()
    revision: int = 1
    index: int | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name):
            raise SightbenchError(
                f"{self.name!r} cannot name a task. Start with a letter, and use only letters, "
                "digits and underscores."
            )
        for relation in self.relations:
            if relation not in RELATIONS:
                raise unknown_name("relation", relation, RELATIONS, f"See task {self.name!r}.")
        for cue in self.exempt:
            if cue not in MEASURED_BY:
                raise unknown_name("cue", cue, MEASURED_BY, f"See task {self.name!r}.")
            if not set(MEASURED_BY[cue]) & set(self.relations):
                raise SightbenchError(
                    f"Task {self.name!r} exempts the cue {cue!r}, but its relations do not include "
                    f"{' or '.join(MEASURED_BY[cue])}. Remove the shortcut with nuisance variation."
                )

    def panel(self, shapes: Iterable[Shape]) -> Panel:
        """The finished panel. Shapes may touch or nest only in tasks that are about that."""
        panel = Panel(shapes)
        require(not panel.contacts or "contact" in self.relations, "an unintended contact")
        require("inside" in self.relations or not panel.nested, "an unintended containment")
        return panel


def task(
    rule: str,
    relations: str | Sequence[str],
    check: Check,
    *,
    exempt: Mapping[str, str] | None = None,
    departures: str | Sequence[str] = (),
    revision: int = 1,
) -> Callable[[Callable[[Draw], Scene]], Task]:
    """Make a task, named after the function that it decorates.

    That function draws what the four panels share, and returns a function of `odd` that draws one
    panel. `relations` may be one string of words.
    """
    names = tuple(relations.replace(",", " ").split() if isinstance(relations, str) else relations)
    notes = (departures,) if isinstance(departures, str) else tuple(departures)

    def declare(sample: Callable[[Draw], Scene]) -> Task:
        return Task(
            sample.__name__, rule, names, sample, check, dict(exempt or {}), notes, revision
        )

    return declare
