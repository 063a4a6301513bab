"""The tasks by name: CVR's 103, and any that a user registers."""

from __future__ import annotations

import pkgutil
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from typing import TYPE_CHECKING

from sightbench.core.errors import SightbenchError, unknown_name

if TYPE_CHECKING:
    from sightbench.loaders.cvr.grammar import Task

TASK_NAMES = (
    "task_shape", "task_pos", "task_size", "task_color", "task_rot", "task_flip", "task_count",
    "task_inside", "task_contact", "task_sym_rot", "task_sym_mir", "task_pos_pos_1",
    "task_pos_pos_2", "task_pos_count_2", "task_pos_count_1", "task_pos_pos_4", "task_pos_count_3",
    "task_inside_count_1", "task_count_count", "task_shape_shape", "task_shape_contact_2",
    "task_contact_contact_1", "task_inside_inside_1", "task_inside_inside_2", "task_pos_inside_3",
    "task_pos_inside_1", "task_pos_inside_2", "task_pos_inside_4", "task_rot_rot_1",
    "task_flip_flip_1", "task_rot_rot_3", "task_pos_pos_3", "task_pos_count_4", "task_size_size_1",
    "task_size_size_2", "task_size_size_3", "task_size_size_4", "task_size_size_5",
    "task_size_sym_1", "task_size_sym_2", "task_color_color_1", "task_color_color_2",
    "task_sym_sym_1", "task_sym_sym_2", "task_shape_contact_3", "task_shape_contact_4",
    "task_contact_contact_2", "task_pos_size_1", "task_pos_size_2", "task_pos_shape_1",
    "task_pos_shape_2", "task_pos_rot_1", "task_pos_rot_2", "task_pos_col_1", "task_pos_col_2",
    "task_pos_contact", "task_size_shape_1", "task_size_shape_2", "task_size_rot",
    "task_size_inside_1", "task_size_contact", "task_size_count_1", "task_size_count_2",
    "task_shape_color", "task_shape_color_2", "task_shape_color_3", "task_shape_inside",
    "task_shape_inside_1", "task_shape_count_1", "task_shape_count_2", "task_rot_color",
    "task_rot_inside_1", "task_rot_inside_2", "task_rot_count_1", "task_color_inside_1",
    "task_color_inside_2", "task_color_contact", "task_color_count_1", "task_color_count_2",
    "task_inside_contact", "task_contact_count_1", "task_contact_count_2", "task_size_color_1",
    "task_size_color_2", "task_color_sym_1", "task_color_sym_2", "task_shape_rot_1",
    "task_shape_contact_5", "task_rot_contact_1", "task_rot_contact_2", "task_inside_sym_mir",
    "task_flip_count_1", "task_flip_inside_1", "task_flip_inside_2", "task_flip_color_1",
    "task_shape_flip_1", "task_rot_flip_1", "task_size_flip_1", "task_pos_rot_3", "task_pos_flip_1",
    "task_pos_flip_2", "task_flip_contact_1", "task_flip_contact_2",
)  # fmt: skip

_RESERVED = ("a", "all", "elementary", "few_shot", "compositions", "quadrilaterals")
_FAMILIES = "sightbench.loaders.cvr.tasks"
_built_in: dict[str, Task] = {}
_registered: dict[str, Task] = {}


def _load_built_in(name: str) -> Task:
    """Look through the family modules, the elementary one first, until one declares the task."""
    from sightbench.loaders.cvr.grammar import Task

    families = [module.name for module in pkgutil.iter_modules(import_module(_FAMILIES).__path__)]
    for family in sorted(families, key=lambda family: (family != "elementary", family)):
        found = getattr(import_module(f"{_FAMILIES}.{family}"), name, None)
        if isinstance(found, Task):
            return _built_in.setdefault(name, replace(found, index=TASK_NAMES.index(name)))
    raise SightbenchError(f"No module of {_FAMILIES} declares {name!r}. Reinstall sightbench.")


def get_task(name_or_index: str | int) -> Task:
    """A task by its name, or by its official number (which may be written as text)."""
    name = str(name_or_index)
    if isinstance(name_or_index, Integral) or name.isdecimal():
        if not name.isdecimal() or int(name) >= len(TASK_NAMES):
            last = len(TASK_NAMES) - 1
            raise SightbenchError(f"There is no CVR task {name}. Their numbers are 0 to {last}.")
        name = TASK_NAMES[int(name)]
    if found := _built_in.get(name) or _registered.get(name):
        return found
    if name in TASK_NAMES:
        return _load_built_in(name)
    hint = "A task of your own must first be passed to register_task."
    raise unknown_name("CVR task", name, (*TASK_NAMES, *_registered), hint)


def register_task(task: Task) -> Task:
    """Make a task of your own available by name, in this process. Works as a decorator.

    Running the same declaration again, as in a notebook, replaces the earlier one.
    """
    from sightbench.loaders.cvr.grammar import Task

    if not isinstance(task, Task):
        raise SightbenchError(f"{task!r} is not a task. Decorate its function with @task(...).")
    earlier = _registered.get(task.name, task)
    taken = earlier.sample.__module__ != task.sample.__module__
    if taken or task.name in TASK_NAMES or task.name in _RESERVED:
        raise SightbenchError(f"The task name {task.name!r} is taken. Rename your function.")
    _registered[task.name] = task
    return task
