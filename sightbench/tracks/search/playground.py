"""What Try it offers: choosing a target in a scene, and watching a searcher look for it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from sightbench.core.models import describe
from sightbench.core.scanpaths import Box, Size, as_fixations, hits
from sightbench.loaders.search.arrays import make_arrays
from sightbench.loaders.search.data import Item, SearchData
from sightbench.report.drawings import Bitmap
from sightbench.report.exhibits import Answer, Exhibit
from sightbench.tracks.photos import LONGEST_SIDE, fitted
from sightbench.tracks.playing import UPLOAD, Playground, Turn
from sightbench.tracks.search.drawings import Scene
from sightbench.tracks.search.gallery import outcome
from sightbench.tracks.search.options import SearchOptions
from sightbench.tracks.search.protocol import Declarations
from sightbench.tracks.search.searching import Plan, run_trial
from sightbench.tracks.search.shelves import CLOCK, shelves

_BARS = "conjunction_32_0.png"
_TARGET_PX = 72
_LIMIT = 16
_RECEPTIVE_SIZE = (32, 32)


class Hunt(NamedTuple):
    """The `target` is its centre, (x, y), in the scene of that subject."""

    subject: str
    target: tuple[int, int]
    seed: int = 0


class SearchPlayground(Playground[Hunt]):
    subject_noun = "Scene"
    subjects = {"shelves": "Shelves", "bars": "Coloured bars", UPLOAD: "Your picture"}
    models = ("guided", "greedy", "cibs", "blind")
    button = "Search again"

    def play(self, turn: Turn[Hunt]) -> tuple[Exhibit, Hunt | None]:
        picture, target = _picture(turn)
        size = picture.height, picture.width
        pixels = Bitmap.of(np.asarray(picture), "jpeg")
        hunt = turn.memory if turn.memory and turn.memory.subject == turn.subject else None
        if turn.click:
            hunt = Hunt(turn.subject, turn.click.pixel(size))
        elif hunt is None and target:
            hunt = Hunt(turn.subject, target)
        if hunt is None:
            drawings = [Scene(size, pixels).drawing("Your picture")]
            lead = "Click something in it, and the model will look for that."
            return Exhibit("Choose a target", lead, drawings, pick="point"), None
        hunt = hunt._replace(seed=hunt.seed + turn.pressed)
        item = _trial(picture, _box_around(hunt.target, size))
        return _search(turn.model, item, Scene(size, pixels, item.box), hunt.seed), hunt


def _picture(turn: Turn[Hunt]) -> tuple[Image.Image, tuple[int, int] | None]:
    """The scene, and the centre of its own target if it has one."""
    if turn.picture is not None:
        return fitted(turn.picture, LONGEST_SIDE), None
    if turn.subject == "shelves":
        return shelves(), CLOCK
    bars = make_arrays()
    item = bars.trials[_BARS]
    top, left, bottom, right = item.box
    return Image.fromarray(bars.scene(item)), ((left + right) // 2, (top + bottom) // 2)


def _box_around(centre: tuple[int, int], size: Size) -> Box:
    side = min(_TARGET_PX, min(size) // 2)
    top, left = np.clip(np.array(centre[::-1]) - side // 2, 0, np.array(size) - side).tolist()
    return top, left, top + side, left + side


def _trial(picture: Image.Image, box: Box) -> Item:
    """The eyes start at the centre, or toward a corner if the target is there. It has no id."""
    top, left, bottom, right = box
    start = picture.width // 2, picture.height // 2
    if hits(as_fixations(start), box, (_TARGET_PX, _TARGET_PX))[0]:
        start = picture.width // 8, picture.height // 8
    size = picture.height, picture.width
    return Item(
        "", size, box, start, lambda: picture, lambda: picture.crop((left, top, right, bottom))
    )


def _search(model: Any, item: Item, scene: Scene, seed: int) -> Exhibit:
    name, side = describe(model).name, item.box[2] - item.box[0]
    data = SearchData("Yours", item.size, _LIMIT, _RECEPTIVE_SIZE, (side, side), {item.id: item})
    plan = Plan(name, data, SearchOptions.model_validate({"seed": seed}), frozenset(), frozenset())
    path = run_trial(model, item, plan).scanpaths[0]
    points = path.in_pixels(item.size)
    steps = []
    for count in range(1, len(path)):
        light = scene.spotlight(np.asarray(model.priority(path.fixations[:count])))
        drawing = scene.drawing(f"The map at fixation {count}", scene.path(points[:count]), light)
        steps.append(Answer(f"At fixation {count}", "", drawing=drawing))
    notes = ["The small pictures are lit where the model would look next.", *_remarks(model)]
    if np.ptp(np.asarray(data.target(item)), axis=(0, 1)).max() == 0:
        notes.append("This target is one flat colour, so it has no pattern to match.")
    return Exhibit(
        title=f"{name}: {outcome(path.found, len(path))}",
        lead="The yellow box is the target. Click anywhere in the scene to choose another.",
        drawings=[scene.drawing("The scene", scene.path(points, animated=True))],
        answers=steps,
        notes=[" ".join(notes)],
        pick="point",
    )


def _remarks(model: Any) -> list[str]:
    declared = Declarations.of(model)
    remarks = {
        "It is given the box, and gets noisy evidence of it at each fixation.": declared.given_box,
        "It draws each fixation at random from its map, so searches differ.": declared.sampled,
        "It makes the same search every time.": not declared.sampled,
        "It has not learned from people here, unlike its row on the board.": hasattr(model, "fit"),
    }
    return [remark for remark, applies in remarks.items() if applies]
