"""Tables of fixations: a model's predictions, an eye tracker's export, or a list of scanpaths."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError, counted, warn
from sightbench.core.progress import tell
from sightbench.core.text import NameFinder, as_text, name_key
from sightbench.loaders.search.coordinates import Layout, Search
from sightbench.loaders.search.data import Item, second_uses, trial_finder
from sightbench.loaders.search.records import check_length
from sightbench.metrics.search.scanpaths import Fixations
from sightbench.readers.columns import FLAG_HEADINGS, ITEM_HEADINGS, PERSON_HEADINGS, option_pairs
from sightbench.readers.tables import Source, Table, person_names, read_table

Key = TypeVar("Key", bound=Hashable)

HEADINGS = {
    "image": ITEM_HEADINGS,
    "x": "CURRENT_FIX_X, Fixation point X, FPOGX, fixation_x, fix_x, x_pos",
    "y": "CURRENT_FIX_Y, Fixation point Y, FPOGY, fixation_y, fix_y, y_pos",
    "subject": f"{PERSON_HEADINGS}, Recording name, sample",
    "trial": "TRIAL_INDEX, trial_id, trial_nr, trial_number, TRIAL_LABEL, Recording name, sample",
    "index": "fixation, fixation_index, fixation_number, fix_index, fix_num, CURRENT_FIX_INDEX, "
    "Eye movement type index",
    "fixation_id": "fix_id, FPOGID",
    "duration": "fixation_duration, CURRENT_FIX_DURATION, Gaze event duration, "
    "Eye movement event duration, T",
    "task": "target_object, target_category",
    "event_type": "Eye movement type, GazeEventType",
    **FLAG_HEADINGS,
    "frame_left": "Presented Media position X",
    "frame_top": "Presented Media position Y",
    "frame_width": "image_width, Presented Media width",
    "frame_height": "image_height, Presented Media height",
}
LARGEST_PX = 8_000

_REQUIRED = ("image", "x", "y")
_SHOWING = ("trial", "task")
_APART = {"subject": "people", "trial": "showings or samples"}
_SHOWN = ("frame_left", "frame_top", "frame_width", "frame_height")
_TIME = re.compile(r"^(t|time)$|timestamp|starttime|onset|fixstart")
_OF_ONE_FIXATION = re.compile(
    r"^(currentfix|next|previous)|blink|aoi|interestarea|ontarget|(found|hit)$"
)


@dataclass(frozen=True)
class Recording:
    """One scanpath in the scene's pixels, with a duration for each fixation or for none."""

    image: str
    subject: str
    fixations: Fixations
    durations: NDArray[np.float64]
    place: str = ""
    """Where it begins in the file, with its trial if the file names one."""
    trial: str = ""


def read_fixations(
    source: Source,
    items: Mapping[str, Item],
    set_aside: Collection[str],
    layout: Layout,
    *,
    of_people: bool = False,
    doubts_boxes: bool = False,
) -> list[Recording]:
    """A recording for each image, subject and trial. Images that are `set_aside` are passed over.

    With `of_people`, it matters whose each scanpath is, and not only that they are kept apart.
    """
    whole = _read(source, layout, NameFinder([*items, *set_aside]))
    table = _with_fixations(whole)
    images = _images(table, items, set_aside)
    subjects = table.texts("subject", allow_blank=True)
    subjects = person_names(subjects, table.place) if "subject" in table else subjects
    if any(isinstance(cell, list | tuple | np.ndarray) for cell in table.cells["x"]):
        flat, groups = _unpacked(table)
        firsts: Sequence[int] = range(len(table))
    else:
        # A column that is filled in on some rows only would cut scanpaths apart.
        more = [table.texts(c, allow_blank=not any(table.words(c))) for c in _SHOWING]
        keys = [*zip(images, subjects, *more, strict=True)]
        _refuse_merged_scanpaths(table, keys)
        flat, groups = table, [*ordered_groups(table, keys).values()]
        firsts = [rows[0] for rows in groups]
    if of_people and "subject" not in table:
        _refuse_unnamed_people(table, firsts)
    points = np.column_stack([flat.numbers(axis, most=LARGEST_PX) for axis in "xy"])
    shown, trials = _shown(table.take(firsts)), table.texts("trial", allow_blank=True)
    recordings = []
    for first, rows, own, lasting in zip(
        firsts, groups, shown, durations_of(flat, groups), strict=True
    ):
        if (image := images[first]) in items:
            place = table.place(first)
            check_length(len(rows), f"{place}: the scanpath on {image}")
            place += f" ({table.headings['trial']} {trials[first]})" if trials[first] else ""
            fixations = layout.to_pixels(points[rows], items[image].size, own)
            recordings.append(
                Recording(image, subjects[first], fixations, lasting, place, trials[first])
            )
    searches = [(items[each.image], each.fixations) for each in recordings]
    # A scene's own size beside each fixation does not say that x and y refer to it.
    sizes = {item.size[::-1] for item in items.values()}
    is_framed = "frame_width" in table and not {*map(tuple, shown[:, 2:])} <= sizes
    reading = layout.confirm(
        searches, table.source, is_framed or "frame_left" in table, doubts_boxes
    )
    if of_people:
        _refuse_samples(searches, table)
    tell(
        f"{table.source}: {len(whole):,} rows give {len(flat):,} fixations in "
        f"{counted(len(groups), 'scanpath')}, of {counted(len(set(subjects)), 'subject')} on "
        f"{counted(len(set(images)), 'image')}. {whole.describe_columns()} {reading}"
    )
    return recordings


def _read(source: Source, layout: Layout, images: NameFinder) -> Table:
    optional = [name for name in HEADINGS if name not in _REQUIRED]
    chosen = dict(option_pairs(layout.column))
    table = read_table(
        source, _REQUIRED, optional, HEADINGS, column=layout.column or (), items=images.matches
    )
    # Tobii places the scene in the screen's pixels, which other columns than these do not use.
    if "frame_left" in table and "x" in chosen and "frame_left" not in chosen:
        return replace(table, cells={n: own for n, own in table.cells.items() if n not in _SHOWN})
    return table


def _with_fixations(table: Table) -> Table:
    """One row for each fixation on an image."""
    if "event_type" in table:  # Tobii's flags are for an eye's samples, and not for fixations.
        kinds = table.words("event_type")
        table = table.take([row for row, kind in enumerate(kinds) if kind.startswith("fix")])
        table = replace(table, others=table.others.filter(regex="^(?!Validity)"))
    table = table.valid_rows() if len(table) else table
    if "event_type" in table or "fixation_id" in table:
        table = _from_samples(table)
    pairs = zip(table.cells["x"], table.cells["y"], strict=True)
    empty = np.array([all(isinstance(v, str) and v == "." for v in pair) for pair in pairs], bool)
    if empty.any():  # EyeLink's mark for a missing value.
        warn(
            f"{table.source}: set aside {counted(empty.sum(), 'trial')} without "
            f"fixations (the first in {table.line_word} {table.lines[empty][0]})."
        )
        table = table.take(np.flatnonzero(~empty))
    if not len(table):
        raise SightbenchError(f"{table.source} has no fixation on any image. Export it again.")
    return table


def _from_samples(table: Table) -> Table:
    """A tracker writes a fixation again for each sample, in order of time, and no trials."""
    if "fixation_id" in table:
        table = replace(table, cells={**table.cells, "index": table.cells["fixation_id"]})
    columns = ("subject", "trial", "image", *(["index"] if "index" in table else "xy"))
    rows = pd.DataFrame({name: table.texts(name, allow_blank=True) for name in columns})
    changes = rows != rows.shift()
    is_new, is_blank = changes.any(axis=1), rows["image"] == ""
    if is_new.all() and "event_type" not in table:
        return table
    if count := (is_new & is_blank).sum():
        warn(f"{table.source}: set aside {count:,} of the fixations, when no image was shown.")
    cells = {**table.cells, "trial": changes.iloc[:, :3].any(axis=1).cumsum().tolist()}
    for axis in "xy":
        samples = pd.Series(table.numbers(axis, allow_blank=True, most=LARGEST_PX))
        cells[axis] = samples.groupby(is_new.cumsum()).transform("median").tolist()
    is_whole = "subject" in table and "index" in table
    return replace(
        table,
        cells=cells,
        headings={**table.headings, "trial": "showing"},
        others=table.others[[]] if is_whole else table.others,
    ).take(np.flatnonzero(is_new & ~is_blank))


def _refuse_samples(searches: Sequence[Search], table: Table) -> None:
    """From one fixation to the next, the eye moves."""
    steps = [abs(np.diff(pixels, axis=0)).max(axis=1) / item.size[1] for item, pixels in searches]
    stays = np.concatenate([[], *steps]) < 0.005
    if len(stays) >= 10 and stays.mean() > 1 / 3:
        raise SightbenchError(
            f"{table.source}: in {stays.mean():.0%} of the rows the eye has not moved, so they are "
            "a tracker's samples. Export fixations, or name the column that numbers them with "
            "--column fixation_id=HEADING."
        )


def _unpacked(table: Table) -> tuple[Table, list[list[int]]]:
    """From a scanpath a row, with lists for x and y: a fixation a row, and each scanpath's rows."""
    lists = {
        name: [[*c] if isinstance(c, list | tuple | np.ndarray) else [c] for c in table.cells[name]]
        for name in ("x", "y", "duration")
        if name in table
    }
    counts = [*map(len, lists["x"])]
    for row, count in enumerate(counts):
        if len(lists["y"][row]) != count:
            raise SightbenchError(
                f"{table.place(row)}: X has {count} values and Y has {len(lists['y'][row])}. "
                "Give every fixation both coordinates."
            )
        if "duration" in lists and len(lists["duration"][row]) != count:
            lists["duration"][row] = [None] * count
    cells = {name: [value for own in each for value in own] for name, each in lists.items()}
    bare = replace(table, cells={}, others=table.others[[]])
    flat = replace(bare.take(np.repeat(np.arange(len(table)), counts)), cells=cells)
    return flat, [[*range(*ends)] for ends in pairwise([0, *np.cumsum(counts)])]


def _images(table: Table, items: Mapping[str, Item], set_aside: Iterable[str]) -> list[str]:
    find = trial_finder(items, set_aside)
    pairs = [*zip(table.texts("image"), table.texts("task", allow_blank=True), strict=True)]
    found: dict[tuple[str, str], tuple[str, bool]] = {}
    for row, (name, task) in enumerate(pairs):
        if (name, task) not in found:
            found[name, task] = find(name, table.place(row), task)
    shared = second_uses(items)
    if shared.keys().isdisjoint(image for image, has_task in found.values() if not has_task):
        # Nothing shows that the names are ViSioNS's, so a photograph's may mean either trial.
        for pair, (image, has_task) in found.items():
            if not has_task and image in shared.values():
                raise SightbenchError(
                    f"{table.place(pairs.index(pair))}: {image} has more than one target. "
                    f"Say which in a column task, such as {items[image].category!r}."
                )
    return [found[pair][0] for pair in pairs]


def _shown(table: Table) -> NDArray[np.float64]:
    """Each row's own statement of the scene's (left, top, width, height), or NaN."""
    shown = np.full((len(table), 4), np.nan)
    for side, name in enumerate(_SHOWN):
        if name in table:
            shown[:, side] = table.numbers(name, most=LARGEST_PX)
    sides = shown[:, 2:]
    for row in np.flatnonzero((sides < 1).any(axis=1) | (np.isnan(sides).sum(axis=1) == 1)):
        raise SightbenchError(
            f"{table.place(row)}: the image's width and height must both be given, from 1."
        )
    return shown


def ordered_groups(table: Table, keys: Iterable[Key]) -> dict[Key, list[int]]:
    """The rows of each scanpath, in the order of `index`, or without it in that of the file."""
    groups: dict[Key, list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(key, []).append(row)
    if "index" in table:
        index = table.numbers("index").tolist()
        for rows in groups.values():
            rows.sort(key=index.__getitem__)
            for earlier, row in pairwise(rows):
                if index[earlier] == index[row]:
                    raise SightbenchError(
                        f"{table.place(row)}: index {index[row]:g} is repeated for this image and "
                        f"subject ({table.line_word} {table.lines[earlier]}). Keep one scanpath, "
                        "or tell them apart in a column subject or trial."
                    )
    return groups


def durations_of(table: Table, groups: Collection[list[int]]) -> list[NDArray[np.float64]]:
    """Each group's durations, or none where one is blank."""
    values = table.numbers("duration", allow_blank=True)
    return [values[rows] if np.isfinite(values[rows]).all() else np.empty(0) for rows in groups]


def _refuse_merged_scanpaths(table: Table, keys: Sequence[tuple[str, str, str, str]]) -> None:
    """`keys` has each row's image, subject, trial and task."""
    rows = pd.DataFrame(keys, columns=["image", "subject", "trial", "task"])
    scanpath = rows.groupby([*rows], sort=False).ngroup()
    if "index" not in table:
        _refuse_other_orders(table, scanpath)
    rows["index"] = table.numbers("index") if "index" in table else rows.index
    starts = rows["index"].groupby(scanpath).min()
    is_numbered = "index" in table and len(starts) > 1 and starts.max() <= 1
    is_numbered = is_numbered and not rows.duplicated().any()
    # Where fixations are numbered from the start in each scanpath, it takes more to doubt them.
    least = 0.9 if is_numbered else 0.5
    if found := [name for name, own in _labels(table) if _share_of_blocks(own, scanpath) >= least]:
        raise table.doubt(found, "changes within what would be read as one scanpath", **_APART)
    runs = ["subject", "trial"]
    in_order = rows[
        ~rows.duplicated([*runs, "index"]).groupby([rows[c] for c in runs]).transform("any")
    ]
    in_order = in_order.sort_values([*runs, "index"])
    begins = scanpath[in_order.index].pipe(lambda own: own[own.diff() != 0])
    for row in begins.index[begins.duplicated()]:
        raise SightbenchError(
            f"{table.place(row)}: the rows of {keys[row][0]} begin again after another image, so "
            "they may be another person's or another showing. Tell them apart in a column subject "
            "or trial. If they are one scanpath, number its fixations from 1 in a column index."
        )


def _refuse_other_orders(table: Table, scanpath: pd.Series) -> None:
    """Against the rows' order, an ignored column may number the fixations or give their times."""
    for heading, cells in table.others.items():
        values = pd.to_numeric(pd.Series([*map(as_text, cells)]), errors="coerce")
        own = values.groupby(scanpath)
        is_numbering = (values - own.rank(method="first")).isin([-1, 0]).all()
        if (is_numbering or _TIME.search(name_key(str(heading)))) and (own.diff() < 0).any():
            raise table.doubt([heading], "runs against the rows' order", index="the order")


def _refuse_unnamed_people(table: Table, firsts: Sequence[int]) -> None:
    """For a table without subjects. `firsts` has the first row of each scanpath."""
    scanpath = np.searchsorted(np.sort(firsts), np.arange(len(table)), "right")
    if found := [
        name
        for name, own in _labels(table)
        if own.nunique() > 1 and own.groupby(scanpath).nunique().max() == 1
    ]:
        raise table.doubt(
            found, "differs between scanpaths, and no column names the subject", **_APART
        )


def _labels(table: Table) -> list[tuple[str, pd.Series]]:
    """The ignored columns that could name a person or a showing, with NaN for an empty cell."""
    return [
        (str(name), pd.Series([as_text(cell) or None for cell in cells], dtype=object))
        for name, cells in table.others.items()
        if not _OF_ONE_FIXATION.search(name_key(str(name)))
    ]


def _share_of_blocks(values: pd.Series, scanpath: pd.Series) -> float:
    """Of the values that split a scanpath, the share that hold for several of its rows.

    A person's name does so, and a measurement such as the pupil's size does not.
    """
    sizes = values.groupby([scanpath, values.groupby(scanpath).ffill()]).size()
    splitting = sizes[sizes.index.get_level_values(0).duplicated(keep=False)]
    return float((splitting > 1).mean()) if len(splitting) else 0.0
