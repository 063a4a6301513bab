"""One trial: the model searches freely, then follows each person."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.scanpaths import GRID, Fixations, Scanpath, as_fixations, crop, hits, move_box
from sightbench.loaders.search.data import Item, SearchData
from sightbench.metrics.search_maps import PriorityMap
from sightbench.tracks.search import map_folders
from sightbench.tracks.search.following import Readings, follow, joined
from sightbench.tracks.search.options import SearchOptions
from sightbench.tracks.search.protocol import Declarations, Searcher, Trial
from sightbench.tracks.search.submissions import Outcome
from sightbench.tracks.search.trials import accepts, trial_for

EXAMPLE_MAPS = 3


@dataclass(frozen=True)
class Plan:
    """What is the same for every trial of a run."""

    name: str
    data: SearchData
    options: SearchOptions
    subjects: frozenset[str]
    examples: frozenset[str]


def run_trial(model: Any, item: Item, plan: Plan) -> Outcome:
    declared = Declarations.of(model)
    trial = trial_for(model, plan.data, item)
    outcome = Outcome(item.id, trial.frame, trial.receptive_size)
    place = f"{plan.name} on {item.id}"
    everyone = plan.data.people.get(item.id, ())
    people = [path for path in everyone if path.subject in plan.subjects]
    if declared.reference:
        parts = [_follow_as_reference(model, trial, path, everyone, plan) for path in people]
        return replace(outcome, readings=joined(parts, place), notes=_notes(model))
    if not accepts(model, trial):
        return outcome
    ended = partial(_ended, trial=trial, item=item)
    if not isinstance(model, Searcher):
        whole = _whole_scanpaths(model, trial, place)
        return replace(outcome, scanpaths=[*map(ended, whole)], notes=_notes(model))
    model.start(trial)
    map_after = _map_source(model, place)
    samples = range(plan.options.samples if declared.free_search else 0)
    key = int(files.digest(item.id)[:16], 16)
    generators = (np.random.default_rng([plan.options.seed, key, sample]) for sample in samples)
    scanpaths = [ended(_search(model, trial, item, map_after, rng, place)) for rng in generators]
    shown = scanpaths[0].fixations if scanpaths and item.id in plan.examples else ()
    steps = range(1, min(len(shown), EXAMPLE_MAPS + 1))
    return replace(
        outcome,
        scanpaths=scanpaths,
        examples=[_levels(map_after(as_fixations(shown[:n]))) for n in steps],
        readings=_follow(model, trial, people, map_after, plan),
        notes=_notes(model),
    )


def _map_source(model: Any, place: str) -> Callable[[Fixations], PriorityMap]:
    only: list[PriorityMap] = []
    ignores_history = Declarations.of(model).ignores_history

    def map_after(fixations: Fixations) -> PriorityMap:
        if only:
            return only[0]
        named = f"{place}: the map for fixation {len(fixations)}"
        priority = PriorityMap(model.priority(fixations.copy()), named)
        if ignores_history:
            only.append(priority)
        return priority

    return map_after


def _follow(
    model: Any,
    trial: Trial,
    people: Sequence[Scanpath],
    map_after: Callable[[Fixations], PriorityMap],
    plan: Plan,
) -> Readings | None:
    folder = plan.options.maps
    return follow(
        people,
        trial.frame,
        trial.receptive_size,
        map_after,
        f"{plan.name} on {trial.id}",
        ignores_history=Declarations.of(model).ignores_history,
        keep=partial(map_folders.write_map, folder, trial.id) if folder else None,
    )


def _follow_as_reference(
    model: Any, trial: Trial, person: Scanpath, everyone: Sequence[Scanpath], plan: Plan
) -> Readings | None:
    others = tuple(
        path.fixations.copy()
        if path.frame == trial.frame
        else path.followed(trial.frame, trial.receptive_size)[0]
        for path in everyone
        if path is not person and len(path)
    )
    own_trial = replace(trial, others=others)
    if len(person) < 2 or not accepts(model, own_trial):
        return None
    model.start(own_trial)
    return _follow(model, trial, [person], _map_source(model, f"{plan.name} on {trial.id}"), plan)


def _search(
    model: Any,
    trial: Trial,
    item: Item,
    map_after: Callable[[Fixations], PriorityMap],
    rng: np.random.Generator,
    place: str,
) -> Fixations:
    box = move_box(item.box, item.size, trial.frame)
    sampled = Declarations.of(model).sampled
    fixations = as_fixations(trial.start)
    while len(fixations) < trial.limit and not hits(fixations[-1:], box, trial.receptive_size)[0]:
        if hasattr(model, "next_fixation"):
            chosen = model.next_fixation(fixations.copy(), rng)
            point = _points([chosen], f"{place}: next_fixation")[0]
        else:
            priority = map_after(fixations)
            row, column = divmod(_pick(priority, rng if sampled else None), priority.shape[1])
            point = np.array([column + 0.5, row + 0.5]) / priority.shape[::-1] * trial.frame[::-1]
        inside = np.clip(np.floor(point), 0, (trial.frame[1] - 1, trial.frame[0] - 1))
        fixations = np.vstack([fixations, inside])
    return fixations


def _pick(priority: PriorityMap, rng: np.random.Generator | None) -> int:
    if rng is None:
        return int(priority.values.argmax())
    cumulative = np.cumsum(priority.values)
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], "right"))


def _whole_scanpaths(model: Any, trial: Trial, place: str) -> list[Fixations]:
    given = model.scanpaths(trial)
    try:
        is_single = len(given) > 0 and np.ndim(given[0]) == 1 and len(given[0]) == 2
    except (TypeError, ValueError, KeyError):
        raise SightbenchError(
            f"{place}: scanpaths gave {given!r:.60}. Return a list of (n, 2) arrays of x and y."
        ) from None
    return [_points(path, f"{place}: scanpaths") for path in ([given] if is_single else given)]


def _points(values: ArrayLike, place: str) -> Fixations:
    try:
        points = np.array(values, dtype=np.float64)
        if not points.size or (points.shape[1:] == (2,) and (abs(points) < 1e9).all()):
            return as_fixations(points)
    except (TypeError, ValueError):
        pass
    raise SightbenchError(f"{place} gave {values!r:.60}. Give each fixation as a finite (x, y).")


def _ended(fixations: Fixations, trial: Trial, item: Item) -> Scanpath:
    box = move_box(item.box, item.size, trial.frame)
    kept, found = crop(fixations[: trial.limit], box, trial.receptive_size)
    return Scanpath("", kept, found, trial.frame, trial.receptive_size, box, trial.limit)


def _levels(priority: PriorityMap) -> NDArray[np.uint8]:
    return np.rint(255 * priority.on_grid / priority.on_grid.max()).astype(np.uint8).reshape(GRID)


def _notes(model: object) -> list[str]:
    notes = getattr(model, "notes", None) or ()
    return [notes] if isinstance(notes, str) else [str(note) for note in notes]
