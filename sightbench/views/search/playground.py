"""What Try it offers: choosing a target in a scene, and watching a searcher look for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sightbench.core.models import describe
from sightbench.loaders.search.arrays import make_arrays
from sightbench.loaders.search.data import Item, SearchData
from sightbench.metrics.search.scanpaths import Box, Size, as_fixations, hits
from sightbench.tracks.jobs import LoadedModel
from sightbench.tracks.search.free_search import Search
from sightbench.tracks.search.options import SearchOptions
from sightbench.tracks.search.protocol import Declarations
from sightbench.views.drawings import Bitmap
from sightbench.views.item_view import Answer, ItemView
from sightbench.views.photos import LONGEST_SIDE, fitted, uploaded_photo
from sightbench.views.playground import UPLOAD, Playground, PlayRequest
from sightbench.views.search.drawings import Canvas
from sightbench.views.search.gallery import outcome

_SHELVES = Path(__file__).with_name("shelves.png")  # Our own drawing.
_CLOCK = (868, 128)
_BARS = "conjunction_32_0.png"
_TARGET_PX = 72
_LIMIT = 16
_RECEPTIVE_SIZE = (32, 32)


class SearchPlayground(Playground):
    subject_noun = "Scene"
    subjects = {"shelves": "Shelves", "bars": "Coloured bars", UPLOAD: "Your picture"}
    models = ("guided", "greedy", "cibs", "blind")
    state = ("at", "seed")

    def play(self, request: PlayRequest) -> Sequence[ItemView]:
        picture, own_target = _picture(request)
        size = picture.height, picture.width
        pixels = Bitmap(np.asarray(picture), "jpeg")
        target, choose = request.point("at", size) or own_target, request.link(at="", seed="")
        if target is None:
            drawings = [Canvas(size, pixels).drawing("Your picture")]
            lead = "Click something in it, and the model will look for that."
            return [ItemView("Choose a target", lead, drawings, point_link=choose)]
        item, seed = _trial(picture, _box_around(target, size)), request.count("seed")
        search = _search(request.load(request.model), item, Canvas(size, pixels, item.box), seed)
        buttons = {"Search again": request.link(seed=seed + 1)}
        return [replace(search, point_link=choose, buttons=buttons)]


def _picture(request: PlayRequest) -> tuple[Image.Image, tuple[int, int] | None]:
    """The scene, and the centre of its own target if it has one."""
    if request.picture:
        return fitted(uploaded_photo(request.picture), LONGEST_SIDE), None
    if request.subject == "shelves":
        return uploaded_photo(_SHELVES), _CLOCK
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


def _search(model: Any, item: Item, scene: Canvas, seed: int) -> ItemView:
    name, side = describe(model).name, item.box[2] - item.box[0]
    data = SearchData("Yours", item.size, _LIMIT, _RECEPTIVE_SIZE, (side, side), {item.id: item})
    loaded = LoadedModel(model, describe(model), Declarations.of(model), built_in=True)
    search = Search(loaded, data, SearchOptions.model_validate({"seed": seed}))
    path = search.first_sample(model, item)
    points = path.in_pixels(item.size)
    steps = []
    for count in range(1, len(path)):
        light = scene.spotlight(np.asarray(model.priority(path.fixations[:count])))
        drawing = scene.drawing(f"The map at fixation {count}", scene.path(points[:count]), light)
        steps.append(Answer(f"At fixation {count}", "", drawing=drawing))
    notes = [
        "The small pictures are lit where the model would look next.",
        "A fixation just outside the box counts as finding the target.",
        *_remarks(model),
    ]
    if np.ptp(np.asarray(data.target(item)), axis=(0, 1)).max() == 0:
        notes.append("This target is one flat colour, so it has no pattern to match.")
    return ItemView(
        title=f"{name}: {outcome(path.found, len(path))}",
        lead="The yellow box is the target. Click anywhere in the scene to choose another.",
        drawings=[scene.drawing("The scene", scene.path(points, animated=True))],
        answers=steps,
        notes=[" ".join(notes)],
    )


def _remarks(model: Any) -> list[str]:
    declared = Declarations.of(model)
    remarks = {
        "At each fixation it gets noisy evidence of where the target is.": declared.given_box,
        "It draws each fixation at random from its map, so searches differ.": declared.sampled,
        "It makes the same search every time.": not declared.sampled,
        "It has not learned from people here, unlike its row on the board.": hasattr(model, "fit"),
    }
    return [remark for remark, applies in remarks.items() if applies]


PLAYGROUND = SearchPlayground()
