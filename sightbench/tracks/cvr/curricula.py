"""Which tasks a curriculum trains on and tests (Zerroug et al. 2022)."""

from __future__ import annotations

from collections.abc import Sequence

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr.registry import TASK_NAMES
from sightbench.tracks.cvr.declarations import Curriculum

ELEMENTARY = TASK_NAMES[:9]

# By task number. The two symmetry tasks, 9 and 10, count as components here.
_COMPOSITIONS_OF = {
    (0, 1): (49, 50), (0, 2): (56, 57), (0, 3): (63, 64, 65), (0, 4): (86,), (0, 5): (95,),
    (0, 6): (68, 69), (0, 7): (66, 67), (0, 8): (20, 44, 45, 87),
    (1, 2): (47, 48), (1, 3): (53, 54), (1, 4): (51, 52, 98), (1, 5): (99, 100),
    (1, 6): (13, 14, 16, 32), (1, 7): (24, 25, 26, 27), (1, 8): (55,),
    (2, 3): (82, 83), (2, 4): (58,), (2, 5): (97,), (2, 6): (61, 62), (2, 7): (59,),
    (2, 8): (60,), (2, 9): (39,), (2, 10): (38,),
    (3, 4): (70,), (3, 5): (94,), (3, 6): (77, 78), (3, 7): (74, 75), (3, 8): (76,),
    (3, 9): (84,), (3, 10): (85,),
    (4, 5): (96,), (4, 6): (73,), (4, 7): (71, 72), (4, 8): (88, 89),
    (5, 6): (91,), (5, 7): (92, 93), (5, 8): (101, 102),
    (6, 7): (17,), (6, 8): (80, 81),
    (7, 8): (79,), (7, 10): (90,),
}  # fmt: skip

COMPONENTS = {
    TASK_NAMES[composition]: (TASK_NAMES[first], TASK_NAMES[second])
    for (first, second), compositions in _COMPOSITIONS_OF.items()
    for composition in compositions
}


def trained_tasks(tasks: Sequence[str], curriculum: Curriculum, joint: bool) -> list[str]:
    """Those of a config's tasks that an experiment trains on, after any pretraining."""
    if curriculum == "none":
        return list(tasks)
    if not set(tasks) <= set(TASK_NAMES[9:]):
        raise SightbenchError(
            "A curriculum is for compositions. Give --config compositions, or one of them, such "
            "as task_size_color_1."
        )
    if joint and (curriculum == "forward" or len(tasks) > 1):
        return list(tasks)
    if paired := [task for task in tasks if task in COMPONENTS]:
        return paired
    raise SightbenchError(
        f"{tasks[0]} is not one of the {len(COMPONENTS)} compositions of two different tasks. "
        "Choose one that is, such as task_size_color_1."
    )


def tested_tasks(tasks: Sequence[str], curriculum: Curriculum, joint: bool) -> list[str]:
    """The reverse curriculum tests the compositions' components, and all else what it trained."""
    trained = trained_tasks(tasks, curriculum, joint)
    if curriculum != "reverse":
        return trained
    components = {component for task in trained for component in COMPONENTS.get(task, ())}
    if joint:  # The symmetry tasks, 9 and 10, may be among those that it trained on.
        components -= set(trained)
    return [task for task in TASK_NAMES if task in components]
