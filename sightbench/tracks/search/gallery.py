"""What Explore and `compare` show: the trials, with each entry's scanpath beside people's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.scanpaths import GRID, Fixations, Scanpath, Size
from sightbench.core.submission import Submission
from sightbench.loaders.search import named
from sightbench.loaders.search.data import Item, SearchData, is_present, natural_order
from sightbench.report.drawings import Bitmap, Drawing
from sightbench.report.exhibits import Answer, Exhibit
from sightbench.tracks.exploring import NO_ANSWER, Entrant, Gallery
from sightbench.tracks.search.drawings import Scene

_ALL = "all"
_ARRAYS = "arrays"


class _Search(NamedTuple):
    """An entry's first free search of a trial. Its fixations are in the units of `frame`."""

    fixations: Fixations
    found: bool | None
    frame: Size

    def in_pixels(self, size: Size) -> Fixations:
        if self.frame == size:
            return self.fixations
        return (self.fixations + 0.5) * (size[1] / self.frame[1], size[0] / self.frame[0])


def gallery_of(entrant: Entrant, data_dir: Path | None) -> SearchGallery:
    config, digest = entrant.manifest.config, entrant.manifest.dataset.digest
    data = _opened(config, data_dir)
    return SearchGallery(
        config, digest, data if data and data.digest == digest else None, [entrant]
    )


def galleries(entrants: Sequence[Entrant], data: Mapping[str, Path]) -> list[SearchGallery]:
    """Others' scenes and scanpaths are shown only from a folder that the host has named."""
    searchers: dict[tuple[str, str], list[Entrant]] = {}
    for entrant in filter(_has_scanpaths, entrants):
        key = entrant.manifest.config, entrant.manifest.dataset.digest
        searchers.setdefault(key, []).append(entrant)
    at_hand = {
        (config, opened.digest): opened
        for config in (*data, _ARRAYS)
        if (opened := _opened(config, data.get(config)))
    }
    keys = sorted(at_hand | searchers, key=lambda key: (key not in searchers, key not in at_hand))
    return [SearchGallery(*key, at_hand.get(key), searchers.get(key, ())) for key in keys]


class SearchGallery(Gallery):
    """Without the `data`, the trials are those that the `searchers` have answered."""

    group_noun = "Kind"
    item_noun = "Trial"

    def __init__(
        self, config: str, digest: str, data: SearchData | None, searchers: Sequence[Entrant]
    ) -> None:
        self.key = f"{config}-{digest[:8]}"
        self.title = config if data else f"{config}, without its scenes"
        self._config, self._digest, self._data, self._searchers = config, digest, data, searchers

    def groups(self) -> Mapping[str, str]:
        kinds = {_kind(item) for item in self._data.trials.values()} if self._data else set()
        return {kind: kind for kind in (_ALL, *sorted(kinds - {_ALL}))}

    def items(self, group: str) -> Mapping[str, str]:
        if self._data:
            names = [
                name for name, item in self._data.trials.items() if group in (_ALL, _kind(item))
            ]
        else:
            fullest = min(self._searchers, key=lambda entrant: entrant.result.coverage.missing)
            names = list(_searches(fullest))
        return {name: name for name in sorted(names, key=natural_order)}

    def answered_by(self, entrant: Entrant, group: str) -> bool:
        return entrant.manifest.dataset.digest == self._digest and _has_scanpaths(entrant)

    def exhibit(self, item: str, entrants: Sequence[Entrant]) -> Exhibit:
        notes = [
            "A model's path starts at the green dot. A yellow box, where known, is the target."
        ]
        if self._data is None:
            scene = _scene_in_results(item, [*self._searchers, *entrants])
            lead = (
                f"The scenes, boxes and people's scanpaths of {self._config} are not shipped, so "
                "these are the models' paths alone. To add them, serve the dataset's folder: "
                f"sightbench serve --data {self._config}=FOLDER"
            )
            answers = [_answer(entrant, item, scene) for entrant in entrants]
            return Exhibit(item, lead, answers=answers, notes=notes)
        data, trial = self._data, self._data.trials[item]
        pixels = Bitmap.of(data.scene(trial), "jpeg") if is_present(trial.scene) else None
        scene, paths = Scene(trial.size, pixels, trial.box), data.people.get(item, ())
        crowd = scene.crowd([path.in_pixels(trial.size) for path in paths])
        caption = "People's fixations" if paths else ""
        if pixels is None:
            notes.append("The scene's picture is not in the dataset's folder.")
        return Exhibit(
            title=item,
            lead=f"The dataset files this target under “{trial.category}”."
            if trial.category
            else "",
            drawings=[scene.drawing("The scene", crowd, caption=caption), *_target(data, trial)],
            columns=(5, 1),
            answers=[_people(paths), *(_answer(entrant, item, scene) for entrant in entrants)],
            notes=notes,
        )


def outcome(found: bool | None, fixations: int) -> str:
    if found is None:
        return f"{fixations} fixations"
    return f"found at fixation {fixations}" if found else f"not found in {fixations} fixations"


def _kind(item: Item) -> str:
    return item.condition or item.category or _ALL


def _has_scanpaths(entrant: Entrant) -> bool:
    return "examples" in entrant.result.tables


@lru_cache(maxsize=8)
def _opened(config: str, folder: Path | None) -> SearchData | None:
    """None where there is no folder, or it is not this track's."""
    with suppress(SightbenchError):
        return named.open_data(config, folder) if folder or config == _ARRAYS else None
    return None


def _scene_in_results(item: str, entrants: Sequence[Entrant]) -> Scene:
    """A result keeps the size and the box of a few trials. The others are drawn at such a size."""
    tables = [entrant.result.tables["examples"] for entrant in entrants if _has_scanpaths(entrant)]
    examples = [example for table in tables for example in table.to_dict("records")]
    for example in examples:
        if example["id"] == item:
            return Scene((example["height"], example["width"]), box=tuple(example["box"]))
    return Scene((examples[0]["height"], examples[0]["width"]) if examples else GRID)


def _target(data: SearchData, trial: Item) -> list[Drawing]:
    pixels = data.target(trial)
    if pixels is None:
        return []
    height, width = pixels.shape[:2]
    return [Drawing((height, width), "The target", Bitmap.of(pixels), caption="The target")]


def _people(paths: Sequence[Scanpath]) -> Answer:
    if not paths:
        return Answer("People", "no data", "people", "There are no human scanpaths for this trial.")
    lengths = [len(path) for path in paths if path.found]
    limits = sorted({path.limit for path in paths})
    details = [f"Those took a median of {np.median(lengths):g} fixations."] if lengths else []
    if len(limits) > 1:
        details.append(f"Each search was cut off after {limits[0]} to {limits[-1]} fixations.")
    return Answer("People", f"{len(lengths)} of {len(paths)} found it", "people", " ".join(details))


def _answer(entrant: Entrant, item: str, scene: Scene) -> Answer:
    search = _searches(entrant).get(item)
    if search is None:
        return Answer(entrant.name, NO_ANSWER, tag=entrant.tag)
    details = ["given the box"] if entrant.manifest.protocol.get("given_box") else []
    tables = entrant.result.tables
    if "gain" in (parts := tables.get("parts", ())):
        gains = parts["gain"][parts["id"] == item].dropna()
        details += [f"gain {gain:z.2f}".replace("-", "−") for gain in gains]
    if "multimatch" in tables:
        for row in tables["multimatch"][tables["multimatch"]["id"] == item].itertuples():
            details.append(f"MultiMatch to people {row.model:.2f}, among people {row.human:.2f}")
    said = outcome(search.found, len(search.fixations))
    drawing = scene.drawing(f"The path of {entrant.name}", scene.path(search.in_pixels(scene.size)))
    return Answer(entrant.name, said, "neither", "; ".join(details), entrant.tag, drawing)


def _searches(entrant: Entrant) -> Mapping[str, _Search]:
    """Where the submission is withheld, the few searches that its result keeps."""
    if searches := entrant.extract(_first_searches):
        return searches
    examples = entrant.result.tables["examples"].itertuples() if _has_scanpaths(entrant) else ()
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
