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

from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.text import folded, name_key, tidied
from sightbench.loaders.search.coordinates import Layout
from sightbench.loaders.search.data import Item, second_uses, trial_finder
from sightbench.loaders.search.folder import warn
from sightbench.loaders.search.records import check_length
from sightbench.metrics.search.scanpaths import Fixations
from sightbench.readers.tables import Source, Table, as_text, read_table

Key = TypeVar("Key", bound=Hashable)

HEADINGS = {
    "image": "image_name, image_id, image_file, img, img_name, scene, stimulus, stim, picture, "
    "searcharray, Presented Media name, Presented Stimulus name, MediaName, filename, name, id",
    "x": "CURRENT_FIX_X, Fixation point X, Fixation point X [DACS px], fixation_x, fix_x, x_pos",
    "y": "CURRENT_FIX_Y, Fixation point Y, Fixation point Y [DACS px], fixation_y, fix_y, y_pos",
    "subject": "subject_id, subject_nr, subject_number, subjectnum, subj, subj_id, sub, sub_id, "
    "participant, participant_id, Participant name, observer, observer_id, person, "
    "RECORDING_SESSION_LABEL, Recording name, sample",
    "trial": "TRIAL_INDEX, trial_id, trial_nr, trial_number, TRIAL_LABEL, Recording name, sample",
    "index": "fixation, fixation_index, fixation_number, fix_index, fix_num, CURRENT_FIX_INDEX, "
    "Eye movement type index",
    "duration": "fixation_duration, CURRENT_FIX_DURATION, Gaze event duration, "
    "Gaze event duration [ms], Eye movement event duration, T",
    "task": "target_object, target_category",
    "event_type": "Eye movement type, GazeEventType",
    "frame_left": "Presented Media position X (DACSpx), Presented Media position X [DACS px]",
    "frame_top": "Presented Media position Y (DACSpx), Presented Media position Y [DACS px]",
    "frame_width": "image_width, Presented Media width, Presented Media width [px]",
    "frame_height": "image_height, Presented Media height, Presented Media height [px]",
}
"""Each column's other usual headings. Of several in a file, the first counts."""
ALIASES = [{heading: name} for name, usual in HEADINGS.items() for heading in usual.split(", ")]
LARGEST_PX = 8_000

_REQUIRED = ("image", "x", "y")
_SHOWING = ("trial", "task")
_NO_NAME = {"na", "n/a", "nan", "null", "inf", "infinity", ".", "undefined"}
_SHOWN = ("frame_left", "frame_top", "frame_width", "frame_height")
_OF_ONE_FIXATION = re.compile(
    r"^(currentfix|next|previous|validity)|blink|aoi|interestarea|ontarget|(found|hit)$"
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


def read_fixations(
    source: Source,
    items: Mapping[str, Item],
    set_aside: Iterable[str],
    layout: Layout,
    *,
    of_people: bool = False,
) -> list[Recording]:
    """A recording for each image, subject and trial. Images that are `set_aside` are passed over.

    With `of_people`, it matters whose each scanpath is, and not only that they are kept apart.
    """
    table = _with_fixations(_read(source, layout))
    images = _images(table, items, set_aside)
    subjects = _subjects(table) if "subject" in table else [""] * len(table)
    if any(isinstance(cell, list | tuple | np.ndarray) for cell in table.cells["x"]):
        flat, groups = _unpacked(table)
        firsts: Sequence[int] = range(len(table))
    else:
        # A column that is filled in on some rows only would cut scanpaths apart.
        more = [table.texts(c) if any(_texts(table, c)) else _texts(table, c) for c in _SHOWING]
        keys = [*zip(images, subjects, *more, strict=True)]
        _refuse_merged_scanpaths(table, keys)
        flat, groups = table, [*ordered_groups(table, keys).values()]
        firsts = [rows[0] for rows in groups]
    if of_people and "subject" not in table:
        _refuse_unnamed_people(table, firsts)
    points = np.column_stack([flat.numbers(axis, most=LARGEST_PX) for axis in "xy"])
    shown, trials = _shown(table.take(firsts)), _texts(table, "trial")
    recordings = []
    for first, rows, own, lasting in zip(
        firsts, groups, shown, durations_of(flat, groups), strict=True
    ):
        if (image := images[first]) in items:
            place = table.place(first)
            check_length(len(rows), f"{place}: the scanpath on {image}")
            place += f" ({table.headings['trial']} {trials[first]})" if trials[first] else ""
            fixations = layout.to_pixels(points[rows], items[image].size, own)
            recordings.append(Recording(image, subjects[first], fixations, lasting, place))
    layout.check(points, [(items[each.image], each.fixations) for each in recordings], table.source)
    return recordings


def _read(source: Source, layout: Layout) -> Table:
    chosen = {name: heading for name, heading in layout.headings() if name != "ignore"}
    for name in chosen.keys() - HEADINGS.keys():
        raise unknown_name("name in --column", name, [*HEADINGS, "ignore"])
    ignored = {name_key(heading) for name, heading in layout.headings() if name == "ignore"}
    optional = [
        name for name in HEADINGS if name not in _REQUIRED and name_key(name) not in ignored
    ]
    aliases = [alias for alias in ALIASES if name_key(*alias) not in ignored]
    advice = "Say which is which, as in --column image=HEADING."
    table = read_table(source, _REQUIRED, optional, *aliases, chosen=chosen, advice=advice)
    kept = [heading for heading in table.others if name_key(heading) not in ignored]
    cells = dict(table.cells)
    if table.headings.get("duration") == "t":  # Only COCO-Search18's capital T is a duration.
        del cells["duration"]
    # Tobii places the scene in the screen's pixels, which other columns than these do not use.
    if "frame_left" in table and "x" in chosen and "frame_left" not in chosen:
        cells = {name: column for name, column in cells.items() if name not in _SHOWN}
    return replace(table, cells=cells, others=table.others[kept])


def _texts(table: Table, column: str) -> list[str]:
    return table.texts(column, allow_blank=True) if column in table else [""] * len(table)


def _with_fixations(table: Table) -> Table:
    """One row for each fixation on an image."""
    if "event_type" in table:
        table = _from_samples(table)
    pairs = zip(table.cells["x"], table.cells["y"], strict=True)
    empty = np.array([all(isinstance(v, str) and v == "." for v in pair) for pair in pairs], bool)
    if empty.any():  # EyeLink's mark for a missing value.
        warn(
            f"{table.source}: set aside {empty.sum():,} trial{'s' * int(empty.sum() > 1)} without "
            f"fixations (the first in {table.line_word} {table.lines[empty][0]})."
        )
        table = table.take(np.flatnonzero(~empty))
    if not len(table):
        raise SightbenchError(f"{table.source} has no fixation on any image. Export it again.")
    return table


def _from_samples(table: Table) -> Table:
    """Tobii writes a fixation again for each of its samples, in order of time, and no trials."""
    kinds = _texts(table, "event_type")
    table = table.take([row for row, kind in enumerate(kinds) if kind.lower().startswith("fix")])
    columns = ("subject", "trial", "image", "index", "x", "y")
    rows = pd.DataFrame({name: _texts(table, name) for name in columns})
    changes = rows != rows.shift()
    showings = changes[["subject", "trial", "image"]].any(axis=1).cumsum().tolist()
    is_new, is_blank = changes.any(axis=1), rows["image"] == ""
    if count := (is_new & is_blank).sum():
        warn(f"{table.source}: set aside {count:,} of the fixations, when no image was shown.")
    is_whole = "subject" in table and "index" in table
    return replace(
        table,
        cells={**table.cells, "trial": showings},
        headings={**table.headings, "trial": "showing"},
        others=table.others[[]] if is_whole else table.others,
    ).take(np.flatnonzero(is_new & ~is_blank))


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
    pairs = [*zip(table.texts("image"), _texts(table, "task"), strict=True)]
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


def _subjects(table: Table) -> list[str]:
    """Two spellings of one name would silently split a scanpath in two."""
    subjects = [*map(tidied, table.texts("subject"))]
    spellings: dict[str, str] = {}
    for subject in dict.fromkeys(subjects):
        if folded(subject) in _NO_NAME or (subject[:1] == "#" and subject[-1] in "!?A"):
            raise SightbenchError(
                f"{table.place(subjects.index(subject))}: the subject {subject!r} looks like a "
                "missing value. Fill it in, or give that person another name."
            )
        first = spellings.setdefault(folded(subject).strip(".").lstrip("0"), subject)
        if first != subject:
            raise SightbenchError(
                f"{table.place(subjects.index(subject))}: the subjects {subject!r} and {first!r} "
                "look like one. Spell them the same, or give them clearly different names."
            )
    return subjects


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
        index = table.integers("index").tolist()
        for rows in groups.values():
            rows.sort(key=index.__getitem__)
            for earlier, row in pairwise(rows):
                if index[earlier] == index[row]:
                    raise SightbenchError(
                        f"{table.place(row)}: index {index[row]} is repeated for this image and "
                        f"subject ({table.line_word} {table.lines[earlier]}). Keep one scanpath, "
                        "or tell them apart in a column subject or trial."
                    )
    return groups


def durations_of(table: Table, groups: Collection[list[int]]) -> list[NDArray[np.float64]]:
    """Each group's durations, or none where one is blank."""
    if "duration" not in table:
        return [np.empty(0) for _ in groups]
    values = table.numbers("duration", allow_blank=True)
    return [values[rows] if np.isfinite(values[rows]).all() else np.empty(0) for rows in groups]


def _refuse_merged_scanpaths(table: Table, keys: Sequence[tuple[str, str, str, str]]) -> None:
    """`keys` has each row's image, subject, trial and task."""
    rows = pd.DataFrame(keys, columns=["image", "subject", "trial", "task"])
    scanpath = rows.groupby([*rows], sort=False).ngroup()
    rows["index"] = table.integers("index") if "index" in table else rows.index
    starts = rows["index"].groupby(scanpath).min()
    is_numbered = "index" in table and len(starts) > 1 and starts.max() <= 1
    is_numbered = is_numbered and not rows.duplicated().any()
    # Where fixations are numbered from the start in each scanpath, it takes more to doubt them.
    least = 0.9 if is_numbered else 0.5
    if found := [name for name, own in _labels(table) if _share_of_blocks(own, scanpath) >= least]:
        raise _refusal(table, found, "changes within what would be read as one scanpath")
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


def _refuse_unnamed_people(table: Table, firsts: Sequence[int]) -> None:
    """For a table without subjects. `firsts` has the first row of each scanpath."""
    scanpath = np.searchsorted(np.sort(firsts), np.arange(len(table)), "right")
    if found := [
        name
        for name, own in _labels(table)
        if own.nunique() > 1 and own.groupby(scanpath).nunique().max() == 1
    ]:
        raise _refusal(table, found, "differs between scanpaths, and no column names the subject")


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


def _refusal(table: Table, names: list[str], finding: str) -> SightbenchError:
    name, rest = names[0], f" (as do {listed(names[1:])})" * (len(names) > 1)
    heading = name if name.isidentifier() else repr(name)
    return SightbenchError(
        f"{table.source}: the column {name!r}{rest} {finding}. If it tells people apart, give "
        f"--column subject={heading}. If it tells showings or samples apart, give --column "
        f"trial={heading}. Otherwise give --column ignore={heading}."
    )
