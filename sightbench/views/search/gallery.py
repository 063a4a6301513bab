"""What Explore and `compare` show: the trials, with each entry's scanpath beside people's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.files import natural_order
from sightbench.core.submission import Submission
from sightbench.loaders.search import datasets
from sightbench.loaders.search.data import Item, SearchData, quadrant_of, target_quadrant
from sightbench.metrics.search.scanpaths import GRID, Fixations, Scanpath, Size
from sightbench.tracks.search.protocol import QUADRANTS
from sightbench.tracks.search.quadrants import named_quadrants
from sightbench.views.drawings import ORANGE, Bitmap, Drawing
from sightbench.views.gallery import ALL, NO_ANSWER, Gallery, Outcome, ShownEntry
from sightbench.views.item_view import Answer, ItemView
from sightbench.views.search.drawings import Canvas


class _Search(NamedTuple):
    """An entry's first free search of a trial. Its fixations are in the units of `frame`."""

    fixations: Fixations
    found: bool | None
    frame: Size

    def in_pixels(self, size: Size) -> Fixations:
        if self.frame == size:
            return self.fixations
        return (self.fixations + 0.5) * (size[1] / self.frame[1], size[0] / self.frame[0])


def gallery_of(entry: ShownEntry, data_dir: Path | None) -> SearchGallery:
    config, digest = entry.manifest.config, entry.manifest.dataset.digest
    data = _opened(config, data_dir)
    return SearchGallery(config, digest, data if data and data.digest == digest else None, [entry])


def galleries(entries: Sequence[ShownEntry], data: Mapping[str, Path]) -> list[SearchGallery]:
    """Others' scenes and scanpaths are shown only from a folder that the host has named."""
    searchers: dict[tuple[str, str], list[ShownEntry]] = {}
    for entry in filter(_has_answers, entries):
        key = entry.manifest.config, entry.manifest.dataset.digest
        searchers.setdefault(key, []).append(entry)
    at_hand = {
        (config, opened.digest): opened
        for config in (*data, *datasets.GENERATED)
        if (opened := _opened(config, data.get(config)))
    }
    keys = sorted(at_hand | searchers, key=lambda key: (key not in searchers, key not in at_hand))
    return [SearchGallery(*key, at_hand.get(key), searchers.get(key, ())) for key in keys]


class SearchGallery(Gallery):
    """Without the `data`, the trials are those that the `searchers` have answered."""

    group_noun = "Kind"
    item_noun = "Trial"
    mistake = "missed"

    def __init__(
        self, config: str, digest: str, data: SearchData | None, searchers: Sequence[ShownEntry]
    ) -> None:
        self.key = f"{config}-{digest[:8]}"
        self.title = config if data else f"{config}, without its scenes"
        self._config, self._digest, self._data, self._searchers = config, digest, data, searchers

    def groups(self) -> Mapping[str, str]:
        kinds = {_kind(item) for item in self._data.trials.values()} if self._data else set()
        return {kind: kind for kind in (ALL, *sorted(kinds - {ALL}))}

    def items(self, group: str) -> Mapping[str, str]:
        if self._data:
            names = [
                name for name, item in self._data.trials.items() if group in (ALL, _kind(item))
            ]
        else:
            fullest = min(self._searchers, key=lambda entry: entry.result.coverage.missing)
            names = list(_searches(fullest))
        return {name: name for name in sorted(names, key=natural_order)}

    def answered_by(self, entry: ShownEntry, group: str) -> bool:
        return entry.manifest.dataset.digest == self._digest and _has_answers(entry)

    def example(self, part: str, entries: Sequence[ShownEntry]) -> str:
        trials = self._data.trials.values() if self._data else ()
        return next((item.id for item in trials if item.cell == part), part)

    def outcomes(self, entry: ShownEntry, group: str) -> Mapping[str, Outcome]:
        """Whether it found the target, or named the target's quadrant."""
        found = {item: search.found for item, search in _searches(entry).items()}
        if self._data and self._data.cells:
            found = {
                item: quadrant == target_quadrant(trial)
                for item, trial in self._data.trials.items()
                if (quadrant := _quadrant(entry, trial)) is not None
            }
        return {item: Outcome(hit, not hit) for item, hit in found.items() if hit is not None}

    def observers(self, item: str) -> Mapping[str, str]:
        paths = self._data.people.get(item, ()) if self._data else ()
        return {path.subject: f"{path.subject}: {outcome(path.found, len(path))}" for path in paths}

    def replay(self, item: str, observer: str, entry: ShownEntry | None) -> ItemView:
        assert self._data
        scene = Canvas.of(self._data, self._data.trials[item])
        path = next(each for each in self._data.people[item] if each.subject == observer)
        caption = f"Person {observer}: {outcome(path.found, len(path))}"
        if not path.found and len(path) >= path.limit:
            caption += ", when the trial was stopped"
        marks = scene.path(path.in_pixels(scene.size), animated=True, colour=ORANGE)
        drawings = [scene.drawing(caption, marks, caption=caption)]
        if entry and (search := _searches(entry).get(item)):
            caption = f"{entry.name}: {outcome(search.found, len(search.fixations))}"
            marks = scene.path(search.in_pixels(scene.size), animated=True)
            drawings.append(scene.drawing(caption, marks, caption=caption))
        lead = "The first model below, beside one person. Fixations appear at a fixed pace."
        return ItemView(f"{item}, fixation by fixation", lead, drawings, (1, 1), wide=True)

    def view(self, item: str, entries: Sequence[ShownEntry]) -> ItemView:
        notes = [
            "A model's path starts at the green dot. A yellow box, where known, is the target."
        ]
        if self._data is None:
            scene = _scene_in_results(item, [*self._searchers, *entries])
            lead = (
                f"The scenes, boxes and people's scanpaths of {self._config} are not shipped, so "
                "these are the models' paths alone. To add them, serve the dataset's folder: "
                f"sightbench serve --data {self._config}=FOLDER"
            )
            answers = [_answer(entry, item, scene) for entry in entries]
            return ItemView(item, lead, answers=answers, notes=notes)
        data, trial = self._data, self._data.trials[item]
        scene, paths = Canvas.of(data, trial), data.people.get(item, ())
        crowd = scene.crowd(paths)
        caption = "People's fixations, after the starting one" if paths else ""
        if scene.pixels is None:
            notes.append("The scene's picture is not in the dataset's folder.")
        lead = f"The dataset files this target under “{trial.category}”." if trial.category else ""
        answers = [_people(paths), *(_answer(entry, item, scene) for entry in entries)]
        if trial.cell:
            lead = f"Find the {trial.category}. It is in the {QUADRANTS[target_quadrant(trial)]}."
            share = f"{data.cells[trial.cell].human:.0%} right"
            answers = [
                Answer("People", share, "people", "On other displays of this kind and size."),
                *(_quadrant_answer(entry, trial, scene) for entry in entries),
            ]
        return ItemView(
            title=item,
            lead=lead,
            drawings=[
                scene.drawing("The scene", under=crowd, caption=caption),
                *_target(data, trial),
            ],
            columns=(5, 1),
            answers=answers,
            notes=notes,
        )


def outcome(found: bool | None, fixations: int) -> str:
    if found is None:
        return f"{fixations} fixations"
    return f"found at fixation {fixations}" if found else f"not found in {fixations} fixations"


def _kind(item: Item) -> str:
    return item.condition or item.category or ALL


def _has_scanpaths(entry: ShownEntry) -> bool:
    return "examples" in entry.result.tables


def _has_answers(entry: ShownEntry) -> bool:
    return _has_scanpaths(entry) or "cells" in entry.result.tables


@lru_cache(maxsize=8)
def _opened(config: str, folder: Path | None) -> SearchData | None:
    """None where there is no folder, or it is not this track's."""
    with suppress(SightbenchError):
        return (
            datasets.open_data(config, folder) if folder or config in datasets.GENERATED else None
        )
    return None


def _scene_in_results(item: str, entries: Sequence[ShownEntry]) -> Canvas:
    """A result keeps the size and the box of a few trials. The others are drawn at such a size."""
    tables = [entry.result.tables["examples"] for entry in entries if _has_scanpaths(entry)]
    examples = [example for table in tables for example in table.to_dict("records")]
    for example in examples:
        if example["id"] == item:
            return Canvas((example["height"], example["width"]), box=tuple(example["box"]))
    return Canvas((examples[0]["height"], examples[0]["width"]) if examples else GRID)


def _target(data: SearchData, trial: Item) -> list[Drawing]:
    pixels = data.target(trial)
    if pixels is None:
        return []
    height, width = pixels.shape[:2]
    return [Drawing((height, width), "The target", Bitmap(pixels), caption="The target")]


def _people(paths: Sequence[Scanpath]) -> Answer:
    if not paths:
        return Answer("People", "no data", "people", "There are no human scanpaths for this trial.")
    lengths = [len(path) for path in paths if path.found]
    limits = sorted({path.limit for path in paths})
    details = [f"Those took a median of {np.median(lengths):g} fixations."] if lengths else []
    if len(limits) > 1:
        details.append(f"Each search was cut off after {limits[0]} to {limits[-1]} fixations.")
    return Answer("People", f"{len(lengths)} of {len(paths)} found it", "people", " ".join(details))


def _answer(entry: ShownEntry, item: str, scene: Canvas) -> Answer:
    search = _searches(entry).get(item)
    if search is None:
        return Answer(entry.name, NO_ANSWER, tag=entry.tag)
    details = ["given the box"] if entry.manifest.protocol.get("given_box") else []
    tables = entry.result.tables
    if "gain" in (parts := tables.get("parts", ())):
        gains = parts["gain"][parts["id"] == item].dropna()
        details += [f"gain {gain:z.2f}".replace("-", "−") for gain in gains]
    if "multimatch" in tables:
        for row in tables["multimatch"][tables["multimatch"]["id"] == item].itertuples():
            details.append(f"MultiMatch to people {row.model:.2f}, among people {row.human:.2f}")
    said = outcome(search.found, len(search.fixations))
    drawing = scene.drawing(f"The path of {entry.name}", scene.path(search.in_pixels(scene.size)))
    return Answer(entry.name, said, "neither", "; ".join(details), entry.tag, drawing)


def _quadrant(entry: ShownEntry, trial: Item) -> int | None:
    """A searcher that did not find the target answers with the quadrant of its last fixation."""
    search = _searches(entry).get(trial.id)
    if search is None or not len(search.fixations):
        return (entry.extract(named_quadrants) or {}).get(trial.id)
    x, y = search.in_pixels(trial.size)[-1]
    return target_quadrant(trial) if search.found else quadrant_of(x, y, trial.size)


def _quadrant_answer(entry: ShownEntry, trial: Item, scene: Canvas) -> Answer:
    answer, quadrant = _answer(entry, trial.id, scene), _quadrant(entry, trial)
    if quadrant is None:
        return answer
    return replace(
        answer,
        text=QUADRANTS.get(quadrant, "named no quadrant"),
        verdict="right" if quadrant == target_quadrant(trial) else "wrong",
        detail=answer.text if answer.drawing else "",
    )


def _searches(entry: ShownEntry) -> Mapping[str, _Search]:
    """Where the submission is withheld, the few searches that its result keeps."""
    if searches := entry.extract(_first_searches):
        return searches
    examples = entry.result.tables["examples"].itertuples() if _has_scanpaths(entry) else ()
    return {
        row.id: _Search(np.column_stack([row.x, row.y]), None, (row.height, row.width))
        for row in examples
    }


def _first_searches(submission: Submission) -> dict[str, _Search]:
    if "scanpaths" not in submission.tables:
        return {}
    firsts = submission.tables["scanpaths"].sort_values("sample").drop_duplicates("id")
    return {
        row.id: _Search(
            np.column_stack([row.x, row.y]).astype(np.float64),
            bool(row.found) and len(row.x) > 0,
            (row.frame_height, row.frame_width),
        )
        for row in firsts.itertuples()
    }
