"""The commands of the shipped CVR rows."""

from sightbench.space.row_commands import BACKBONES, UNTRAINED

_COMPOSITIONS = ("task_size_color_1", "task_size_color_2")
_RUN = "run {} --track cvr --config {} --skip-test-gen"
_TRAINED = "train {} --config {} --skip-test-gen --precision fp32"

COMMANDS = (
    "run objects --track cvr --config few_shot",
    *(_RUN.format(name, "all") for name in ("objects", "chance", "cues")),
    *(kind.format(name, "few_shot") for name in BACKBONES for kind in (_RUN, _TRAINED)),
    *(_TRAINED.format(name, "few_shot") for name in ("scl", "wren")),
    _RUN.format(UNTRAINED[0], "few_shot"),
    *(
        f"run {name} --track cvr --config {config}"
        for name in ("chance", "cues")
        for config in ("few_shot", "elementary", *_COMPOSITIONS)
    ),
    _RUN.format("chance --param learns=False", "elementary"),
    "train scl --config elementary --precision fp32",
    "train wren --config elementary --training joint --precision fp32",
    *(f"train scl --config {task} --curriculum forward --precision fp32" for task in _COMPOSITIONS),
    *(kind.format(name, "elementary") for kind in (_RUN, _TRAINED) for name in BACKBONES),
)

ON_ORIGINAL = tuple(
    f"run {name} --track cvr --config few_shot" for name in ("objects", "chance", "cues")
)
"""Each needs `--data-dir`, with pictures from the original CVR's generator: 20 training and 40 test
problems a task. Those are not ours to ship."""
