"""From a selection to its tasks and their problems."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sightbench.core import files
from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.core.options import Selection
from sightbench.loaders.cvr import original
from sightbench.loaders.cvr.problems import check_image_size
from sightbench.loaders.cvr.quadrilaterals import Quadrilaterals
from sightbench.loaders.cvr.registry import get_task
from sightbench.loaders.cvr.sources import PANEL_SIZE, Generated, Source
from sightbench.tracks.cvr.options import (
    FEW_SHOT,
    FEW_SHOT_SIZES,
    GROUPS,
    QUADRILATERALS,
    QUICK_FEW_SHOT_TASKS,
    QUICK_PROBLEMS,
    QUICK_PROBLEMS_OF,
    SIZE_OPTIONS,
    CvrOptions,
    standard_sizes,
)

RunOptions = TypeVar("RunOptions", bound=CvrOptions)


def task_names(config: str, data_dir: Path | None = None) -> list[str]:
    """A config's tasks. In a folder, a group stands for those of its tasks that are there."""
    names = list(GROUPS.get(config, [config]))
    if data_dir is None or config == QUADRILATERALS:
        return names
    if not (present := [name for name in names if (data_dir / name).is_dir()]):
        raise SightbenchError(
            f"{data_dir} has no folder for {config}. Name the folder that holds the tasks' "
            f"folders, such as {names[0]}/."
        )
    return present


def for_run(selection: Selection[RunOptions]) -> Selection[RunOptions]:
    """With the sizes that follow from the user's, so that the submission records them.

    `few_shot` has one regime. A shortened `test` shortens `test_gen`, as a model may be paid by the
    question.
    """
    options, root = selection.options, selection.data_dir
    implied: dict[str, object] = {}
    if options.test_gen and options.skip_test_gen:
        raise SightbenchError("--test-gen and --skip-test-gen contradict each other. Give one.")
    if selection.config == FEW_SHOT:
        if options.val_size:
            raise SightbenchError(
                "few_shot has no validation set. Leave out --val-size, or give --config all."
            )
        if "samples" not in options.model_fields_set:
            implied["samples"] = (FEW_SHOT_SIZES["train"],)
        if not (options.test_gen or options.test_gen_size):
            implied["skip_test_gen"] = True
    if options.test_size and not options.test_gen_size and len(answered_splits(selection)) > 1:
        tasks = task_names(selection.config, root)
        whole = min(each.size for each in sources(selection, "test_gen", tasks))
        if options.test_size < whole:
            implied["test_gen_size"] = options.test_size
    return replace(selection, options=options.model_copy(update=implied))


def source(selection: Selection[CvrOptions], task: str, split: str, size: int | None) -> Source:
    """A task's first `size` problems: by default the config's number, or all in a folder."""
    options, root = selection.options, selection.data_dir
    if not (standard := standard_sizes(selection.config).get(split)):
        raise SightbenchError(f"{selection.config} has no {split} split. The config all has one.")
    if task == QUADRILATERALS:
        if root or options.image_size not in (None, PANEL_SIZE):
            raise SightbenchError(
                f"quadrilaterals is drawn here, at {PANEL_SIZE} pixels. Leave out --data-dir and "
                "--image-size."
            )
        return Quadrilaterals(task, split, size or standard, options.seed, PANEL_SIZE)
    if root is None:
        side = options.image_size or PANEL_SIZE
        check_image_size(side)
        if side < PANEL_SIZE:
            warnings.warn(
                f"Panels of {side} pixels are those of {PANEL_SIZE}, shrunk. Their outlines are "
                "fainter, and narrow gaps between them may close.",
                SightbenchWarning,
                stacklevel=1,
            )
        return Generated(task, split, size or standard, options.seed, side, get_task(task))
    paths = original.strip_paths(root, task, split)
    if size and size > len(paths):
        flag = "samples" if split == "train" and size != options.train_size else SIZE_OPTIONS[split]
        raise SightbenchError(
            f"{paths[0].parent} holds {len(paths):,} problems, and {size:,} are needed. "
            f"Generate more, or ask for fewer with --{flag.replace('_', '-')}."
        )
    if selection.config == FEW_SHOT:
        size = size or min(standard, len(paths))
    side = options.image_size or original.recorded_image_size(root, task) or PANEL_SIZE
    return original.Stored(task, split, size or len(paths), options.seed, side, tuple(paths[:size]))


def sources(
    selection: Selection[CvrOptions],
    split: str | None = None,
    tasks: Sequence[str] | None = None,
    size: int | None = None,
) -> list[Source]:
    """One source a task, for the selection's own split, tasks and size or for others."""
    split = split or selection.split
    tasks = task_names(selection.config, selection.data_dir) if tasks is None else tasks
    return [source(selection, task, split, size or selection.options.size(split)) for task in tasks]


def validation_sources(
    selection: Selection[CvrOptions], tasks: Sequence[str], size: int | None = None
) -> list[Source]:
    return [] if selection.config == FEW_SHOT else sources(selection, "validation", tasks, size)


def asked_sources(
    selection: Selection[CvrOptions], tasks: Sequence[str] | None = None
) -> list[Source]:
    """All that a model is asked, split by split."""
    if selection.quick:
        most, own = (
            QUICK_PROBLEMS_OF.get(selection.config, QUICK_PROBLEMS),
            sources(selection, tasks=tasks),
        )
        if selection.config == FEW_SHOT:
            own = [each for each in own if each.task in QUICK_FEW_SHOT_TASKS] or own
        return [replace(each, size=min(each.size, most)) for each in own]
    return [s for split in answered_splits(selection) for s in sources(selection, split, tasks)]


def answered_splits(selection: Selection[CvrOptions]) -> list[str]:
    """A submission on `test` may answer `test_gen` too, where the data has that split."""
    root = selection.data_dir
    if selection.config == QUADRILATERALS:
        return [selection.split]
    has_test_gen = root is None or all(
        original.split_folder(root, task, "test_gen").is_dir()
        for task in task_names(selection.config, root)
    )
    with_test_gen = selection.split == "test" and not selection.options.skip_test_gen
    return ["test", "test_gen"] if with_test_gen and has_test_gen else [selection.split]


def digest(parts: Sequence[Source]) -> str:
    """Of the specification: for generated problems, no pixel is drawn."""
    return files.digest([[part.id_prefix, part.size] for part in parts])


def write_original(
    selections: Sequence[Selection[CvrOptions]], out: Path, shard: tuple[int, int] = (0, 1)
) -> tuple[int, int]:
    """Write the original's folders, and return how many problems were (written, already there)."""
    parts = [part for selection in selections for part in sources(selection)]
    generated = list(dict.fromkeys(part for part in parts if isinstance(part, Generated)))
    if any(isinstance(part, Quadrilaterals) for part in parts):
        raise SightbenchError("The original CVR has no quadrilaterals. Choose another format.")
    if not generated:
        raise SightbenchError(f"{selections[0].data_dir} has the original's layout already.")
    return original.write_folders(out, generated, selections[0].options.workers, shard)
