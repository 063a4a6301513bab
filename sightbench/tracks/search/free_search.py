"""One trial: the model searches freely, then follows each person with no memory of the others."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightbench.core import files
from sightbench.core.arrays import to_numpy
from sightbench.core.errors import SightbenchError
from sightbench.core.randomness import same_randomness
from sightbench.core.redaction import without_secrets
from sightbench.loaders.search.data import Item, SearchData
from sightbench.metrics.search.maps import PriorityMap, check_covers
from sightbench.metrics.search.scanpaths import GRID, Fixations, Scanpath, as_fixations, move_box
from sightbench.tracks.jobs import LoadedModel, are_same
from sightbench.tracks.search import map_folders
from sightbench.tracks.search.next_fixation import Readings, follow, joined
from sightbench.tracks.search.options import SearchOptions
from sightbench.tracks.search.protocol import Declarations, Searcher, Trial
from sightbench.tracks.search.submissions import Rows, trial_rows
from sightbench.tracks.search.target_hits import ended
from sightbench.tracks.search.trials import accepts, trial_for

EXAMPLE_MAPS = 3
MUST_NOT_REMEMBER = (
    "Given the same scene and fixations again, it made another map, so its maps depend on other "
    "people's scanpaths that it was given in between, or on chance. Reset all that it remembers in "
    "start(trial), learn from people only in fit, and seed any random numbers from trial.id."
)

Asking = Literal["any order", "in order", "restarting"]
"""In order, each scanpath comes from its first fixation on. Restarting calls `start` for each."""


@dataclass
class MapSource:
    """One searcher on one trial. Calling it with a history gives the map for the next fixation."""

    model: Any
    trial: Trial
    place: str
    asking: Asking
    ignores_history: bool = False
    log_density: bool = False

    def __post_init__(self) -> None:
        self._history: Fixations = as_fixations([])
        self._map: PriorityMap | None = None
        self.model.start(replace(self.trial))  # A new trial reads its pictures anew.

    def begin(self, restart: bool = False) -> None:
        """A new scanpath follows."""
        if restart or (self.asking == "restarting" and not self.ignores_history):
            self.model.start(replace(self.trial))
        if not self.ignores_history:
            self._history, self._map = as_fixations([]), None

    def __call__(self, history: Fixations) -> PriorityMap:
        if self._map and (self.ignores_history or np.array_equal(history, self._history)):
            return self._map
        if self.asking != "any order" and not self.ignores_history:
            if not np.array_equal(history[: len(self._history)], self._history):
                self.begin()
            for count in range(len(self._history) + 1, len(history)):
                self.model.priority(history[:count].copy())
        named = f"{self.place}: the map for fixation {len(history)}"
        values = to_numpy(self.model.priority(history.copy()))
        self._map = PriorityMap(values, named, self.log_density)
        check_covers(self._map.shape, self.trial.size, named, self.trial.frame)
        self._history = history
        return self._map

    def along_made_up_path(self, x: float = 0.3, y: float = 0.7) -> np.ndarray:
        """Its maps on a short scanpath that is nobody's, through this share of the frame."""
        height, width = self.trial.frame
        points = np.floor(np.multiply([(x, y), (y, x), (x, x)], (width, height)))
        path = np.vstack([self.trial.start, points])
        with same_randomness(self.model):
            self.begin()
            return np.array([self(path[:count]).on_grid for count in (1, 2, 3, 4)])

    def carries_over(self) -> bool:
        """Whether one scanpath changes its maps for the next, unless `start` comes between."""
        before = self.along_made_up_path()
        self.along_made_up_path(0.8, 0.2)
        return not are_same(before, self.along_made_up_path())


class _RemembersPeople(SightbenchError):
    pass


@dataclass
class Search:
    """What is the same for every trial of a run. `examples` are the trials that figures show."""

    loaded: LoadedModel[Declarations]
    data: SearchData
    options: SearchOptions
    subjects: Collection[str] = ()
    examples: Collection[str] = ()
    _asking: Asking | None = None

    def run_trial(self, model: Any, item: Item) -> Rows:
        """The trial's rows of the submission, and under "notes" the model's notes after it."""
        try:
            rows = self._run_trial(model, item)
        except _RemembersPeople:
            if self._asking == "restarting":
                raise
            self._asking = "restarting"  # Its memory did not show on the made-up scanpaths.
            rows = self._run_trial(model, item)
        return rows | {"notes": _notes(model)}

    def _run_trial(self, model: Any, item: Item) -> Rows:
        declared = self.loaded.declared
        trial = trial_for(declared, self.data, item)
        everyone = self.data.people.get(item.id, ())
        people = [path for path in everyone if path.subject in self.subjects]
        if declared.reference:
            seen = {path: _in_frame(path, trial) for path in everyone if len(path)}
            parts = [self._follow_as_reference(model, trial, path, seen) for path in people]
            return trial_rows(item.id, readings=joined(parts, self._place(trial)))
        if not accepts(model, trial):
            return trial_rows(item.id)
        if not isinstance(model, Searcher):
            whole = _whole_scanpaths(model, trial, self._place(trial))
            return trial_rows(item.id, [self._ended(path, trial, item) for path in whole])
        maps = self._started(model, trial)
        samples = range(self.options.samples if declared.free_search else 0)
        scanpaths = [self._search(maps, item, sample) for sample in samples]
        shown = scanpaths[0].fixations if scanpaths and item.id in self.examples else ()
        steps = range(1, min(len(shown), EXAMPLE_MAPS + 1))
        examples = [_levels(maps(as_fixations(shown[:n]))) for n in steps]
        return trial_rows(item.id, scanpaths, self._follow_checked(maps, people), examples)

    def first_sample(self, model: Searcher, item: Item) -> Scanpath:
        trial = trial_for(self.loaded.declared, self.data, item)
        return self._search(self._started(model, trial), item, 0)

    def probe(self, model: Any, item: Item) -> np.ndarray:
        """Maps that no scanpath on any scene may change."""
        trial = trial_for(self.loaded.declared, self.data, item)
        follows = self.subjects and isinstance(model, Searcher)
        if not follows or self.loaded.declared.reference or not accepts(model, trial):
            return np.empty(0)
        return self._source(model, trial, "in order").along_made_up_path()

    def _place(self, trial: Trial) -> str:
        return f"{self.loaded.info.name} on {trial.id}"

    def _source(self, model: Any, trial: Trial, asking: Asking) -> MapSource:
        declared, place = self.loaded.declared, self._place(trial)
        logs = declared.log_density or self.options.log_density
        return MapSource(model, trial, place, asking, declared.ignores_history, logs)

    def _started(self, model: Any, trial: Trial) -> MapSource:
        """A user's searcher may be recurrent. Its first trial shows how it has to be asked."""
        if self._asking is None and self.loaded.built_in:
            self._asking = "any order"
        elif self._asking is None:
            carries_over = self._source(model, trial, "in order").carries_over()
            self._asking = "restarting" if carries_over else "in order"
        return self._source(model, trial, self._asking)

    def _follow(
        self, maps: MapSource, people: Sequence[Scanpath], keep: bool = True
    ) -> Readings | None:
        trial, folder = maps.trial, self.options.maps
        return follow(
            people,
            trial.frame,
            trial.receptive_size,
            maps,
            maps.place,
            ignores_history=maps.ignores_history,
            keep=partial(map_folders.write_map, folder, trial.id) if folder and keep else None,
        )

    def _follow_checked(self, maps: MapSource, people: Sequence[Scanpath]) -> Readings | None:
        """The first person is followed again after the others, and must get the same values."""
        if self.loaded.built_in or maps.ignores_history:
            return self._follow(maps, people)

        def alone(person: Scanpath, keep: bool) -> Readings | None:
            with same_randomness(maps.model):
                maps.begin()
                return self._follow(maps, [person], keep)

        for position, person in enumerate(people):
            if before := alone(person, keep=True):
                others = self._follow(maps, people[position + 1 :])
                after = alone(person, keep=False)
                steady = np.s_[:, [0, 3]]  # Probabilities: a rank jumps if rounding breaks a tie.
                if not after or not are_same(before.values[steady], after.values[steady]):
                    raise _RemembersPeople(f"{maps.place} is refused. {MUST_NOT_REMEMBER}")
                return joined([before, others], maps.place)
        return None

    def _follow_as_reference(
        self, model: Any, trial: Trial, person: Scanpath, everyone: Mapping[Scanpath, Fixations]
    ) -> Readings | None:
        others = tuple(own.copy() for path, own in everyone.items() if path is not person)
        own_trial = replace(trial, others=others)
        if len(person) < 2 or not accepts(model, own_trial):
            return None
        return self._follow(self._source(model, own_trial, "in order"), [person])

    def _ended(self, fixations: Fixations, trial: Trial, item: Item) -> Scanpath:
        box = move_box(item.box, item.size, trial.frame)
        path = Scanpath("", fixations, False, trial.frame, trial.receptive_size, box, trial.limit)
        return ended(path, item, self.data)

    def _search(self, maps: MapSource, item: Item, sample: int) -> Scanpath:
        model, trial = maps.model, maps.trial
        key = int(files.digest(item.id)[:16], 16)
        rng = np.random.default_rng([self.options.seed, key, sample])
        fixations = as_fixations(trial.start)
        maps.begin()
        while not (path := self._ended(fixations, trial, item)).found and len(path) < trial.limit:
            if hasattr(model, "next_fixation"):
                chosen = to_numpy(model.next_fixation(fixations.copy(), rng))
                point = _points([chosen], f"{maps.place}: next_fixation")[0]
            else:
                priority = maps(fixations)
                cell = _pick(priority, rng if self.loaded.declared.sampled else None)
                row, column = divmod(cell, priority.shape[1])
                centre = np.array([column + 0.5, row + 0.5])
                point = centre / priority.shape[::-1] * trial.frame[::-1]
            inside = np.clip(np.floor(point), 0, (trial.frame[1] - 1, trial.frame[0] - 1))
            fixations = np.vstack([fixations, inside])
        maps.begin(restart=hasattr(model, "next_fixation") and not self.loaded.built_in)
        return path


def _in_frame(path: Scanpath, trial: Trial) -> Fixations:
    if path.frame == trial.frame:
        return path.fixations
    return path.followed(trial.frame, trial.receptive_size)[0]


def _pick(priority: PriorityMap, rng: np.random.Generator | None) -> int:
    if rng is None:
        return int(priority.values.argmax())
    cumulative = np.cumsum(priority.values)
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], "right"))


def _whole_scanpaths(model: Any, trial: Trial, place: str) -> list[Fixations]:
    given = to_numpy(model.scanpaths(trial))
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


def _levels(priority: PriorityMap) -> NDArray[np.uint8]:
    return np.rint(255 * priority.on_grid / priority.on_grid.max()).astype(np.uint8).reshape(GRID)


def _notes(model: object) -> list[str]:
    notes = getattr(model, "notes", None) or ()
    texts = [notes] if isinstance(notes, str) else [str(note) for note in notes]
    return without_secrets(texts, model) if texts else []
