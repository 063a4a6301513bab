"""The board of a CVR entry: one for each test set and budget of labels. Its published rows."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

from sightbench.core.result import Board, ReportedRow, Result
from sightbench.core.submission import Manifest
from sightbench.metrics.cvr import REGIMES
from sightbench.tracks.cvr.declarations import CvrProtocol
from sightbench.tracks.cvr.options import DEFAULT_SIZES, FEW_SHOT, FEW_SHOT_SIZES, GROUPS
from sightbench.tracks.cvr.people import HUMAN_TASKS, human_note, human_scores
from sightbench.tracks.cvr.presets import PRESETS, Paper

EXAMPLES = FEW_SHOT_SIZES["train"]
_SCHEDULES = {"paper": "full", "quick": "quick", "custom": "custom"}
_NOTE = "Chance is 0.25. Intervals resample test problems within tasks"
_SEEDS = ", and say nothing about training seeds."

_SOURCE = (
    "Zerroug et al. 2022, on all 103 tasks and the original stimuli. Their table heads these "
    "figures AUC and SES. We show them exchanged: a rising curve has SES below AUC, yet all 14 "
    "rows print the reverse."
)

# (SES, AUC) in per cent.
_PUBLISHED = {
    ("individual", "scratch"): {
        "ResNet-50": (33.7, 34.9),
        "ViT-small": (31.3, 31.7),
        "SCL": (29.9, 30.3),
        "WReN": (33.4, 34.1),
        "SCL-ResNet-18": (38.4, 39.5),
    },
    ("joint", "scratch"): {
        "ResNet-50": (36.0, 38.4),
        "ViT-small": (28.4, 28.7),
        "SCL": (32.2, 33.9),
        "WReN": (30.9, 32.0),
        "SCL-ResNet-18": (37.6, 40.4),
    },
    ("individual", "pretrained"): {"ResNet-50": (52.4, 54.5), "ViT-small": (54.9, 56.4)},
    ("joint", "pretrained"): {"ResNet-50": (57.0, 59.6), "ViT-small": (44.7, 46.3)},
}
REPORTED = tuple(
    ReportedRow(
        f"{name} (all 103 tasks{', MoCo-v3' if weights == 'pretrained' else ''})",
        {"SES": ses / 100, "AUC": auc / 100},
        _SOURCE,
        {"Training": training, "Weights": weights, "Schedule": "full"},
    )
    for (training, weights), rows in _PUBLISHED.items()
    for name, (ses, auc) in rows.items()
)


def training(manifest: Manifest) -> Mapping[str, str]:
    protocol = CvrProtocol.model_validate(manifest.protocol)
    columns = {
        "Training": protocol.training if protocol.training_stated else "unstated",
        "Weights": protocol.weights,
    }
    if protocol.training == "none":
        return columns
    return {**columns, "Schedule": _SCHEDULES[protocol.preset]}


def exceeds_few_shot(manifest: Manifest, train_size: int) -> bool:
    extra_labels = bool(manifest.protocol.get("extra_labels"))
    return manifest.config == FEW_SHOT and (train_size > EXAMPLES or extra_labels)


def board(
    manifest: Manifest, family: str, dataset: str, tasks: list[str], train_size: int
) -> Board:
    """`dataset` names the test set, and `tasks` are all of its tasks, answered or not."""
    protocol = CvrProtocol.model_validate(manifest.protocol)
    columns = ["accuracy", "test_gen"]
    is_ranked = not exceeds_few_shot(manifest, train_size)
    if not is_ranked:
        variant, budget = f"more labels than {EXAMPLES} examples", REGIMES[-1]
        note = f"{_NOTE}{_SEEDS} These entries learned from more labels than few_shot allows."
    elif manifest.config == FEW_SHOT:
        variant, budget = f"up to {EXAMPLES} examples", EXAMPLES
        note = (
            f"{_NOTE}{_SEEDS} A model may learn from {EXAMPLES} labelled problems a task, or from "
            "none, and has no validation set."
        )
    elif protocol.training == "none":
        variant, budget, note = "no training", 0, f"{_NOTE}."
    else:
        variant, budget = _trained_variant(manifest, protocol), REGIMES[-1]
        note = (
            f"{_NOTE}{_SEEDS} In every regime, the smallest included, a model also has labelled "
            "validation problems: 500 a task as published, or 200 on the quick schedule."
        )
        if protocol.curriculum != "reverse":
            columns = ["SES", "AUC", "test_gen", "accuracy"]
    if HUMAN_TASKS in human_scores(tasks):
        columns.insert(columns.index("accuracy") + 1, HUMAN_TASKS)
    if protocol.curriculum != "none":
        columns.append("curriculum_gain")
    return Board(
        family=family,
        variant=variant,
        title=f"{dataset}: {variant}",
        ranked_by=columns[0] if is_ranked else None,
        columns=tuple(columns),
        note=f"{note} {human_note(tasks) if manifest.split != 'test_gen' else ''}".strip(),
        train_size=budget,
    )


def _trained_variant(manifest: Manifest, protocol: CvrProtocol) -> str:
    """A curriculum adds the labels of other tasks, so it is a budget of its own."""
    setting = _curriculum(manifest, protocol) or ["six regimes"]
    size = manifest.dataset.options.get("val_size")
    if size not in (None, DEFAULT_SIZES["validation"], _usual_validation(protocol)):
        setting.append(f"{size:,} validation problems")
    return ", ".join(setting)


def _curriculum(manifest: Manifest, protocol: CvrProtocol) -> list[str]:
    if protocol.curriculum == "reverse":  # Other compositions may test the same tasks.
        return [f"reverse curriculum from {manifest.config}"]
    return ["forward curriculum"] if protocol.curriculum == "forward" else []


def _usual_validation(protocol: CvrProtocol) -> int:
    return PRESETS.get(protocol.preset, Paper).validation_size


def upgraded(result: Result) -> Result:
    """A result of release 1 on today's board, with people's value for the tasks that it answered.

    Scores that are new since then come with `sightbench rescore`.
    """
    if "groups" in result.tables or "tasks" not in result.tables:
        return result
    manifest, old, by_task = result.manifest, result.board, result.tables["tasks"]
    answered = list(dict.fromkeys(by_task["task"]))
    tasks = list(GROUPS.get(manifest.config, answered)) if result.coverage.missing else answered
    dataset = old.title.removesuffix(f": {old.variant}")
    return dataclasses.replace(
        result,
        board=board(manifest, old.family, dataset, tasks, by_task["train_size"].max()),
        human=human_scores(answered) if result.human else {},
    )
