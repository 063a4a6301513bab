"""The CVR track, behind the interface that all tracks share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.options import Selection
from sightbench.tracks.base import Track
from sightbench.tracks.cvr.declarations import Declarations
from sightbench.tracks.cvr.options import (
    DEFAULT_SIZES,
    FEW_SHOT,
    GROUPS,
    QUADRILATERALS,
    CvrOptions,
    standard_sizes,
)

if TYPE_CHECKING:
    from sightbench.core.result import Board, ReportedRow, Result
    from sightbench.core.submission import Manifest, Submission
    from sightbench.loaders.building import SplitBuilder
    from sightbench.loaders.export import Card
    from sightbench.tracks.own_people import AnswerKey

Chosen = Selection[CvrOptions]

_GROUPS = {
    FEW_SHOT: "the main board: all 103 tasks, from 20 examples each",
    QUADRILATERALS: "the odd one among four shapes, beside 342 people's errors on 110 pairs",
    "elementary": "tasks 0 to 8, one relation each",
    "compositions": "tasks 9 to 102, which combine relations",
    "all": "all 103 tasks, with the published six sizes of training set",
}
_RELATIONS = "shape position size colour rotation flip count inside contact".split()  # noqa: SIM905


class CvrTrack(Track[CvrOptions]):
    name = "cvr"
    title = "Reasoning"
    question = "Three of four pictures follow a rule. Which is the odd one out?"
    glossary = {
        "SES": "Accuracy over six sizes of training set, with more weight on the small ones.",
        "AUC": "The plain mean of the same six accuracies.",
        "test_gen": "The first score again, on problems with new sizes, colours and counts.",
        "accuracy": "The share of right answers, after the largest training set if any.",
        "curriculum_gain": "The first score, less that of the same model without the curriculum.",
        "accuracy_human_tasks": "Accuracy on those tasks that people did: 45 of the 103.",
        "accuracy_elementary": "Accuracy on the nine tasks with one relation each.",
        "accuracy_composed": "Accuracy on the 94 tasks that combine relations.",
        **{
            f"relation_{name}": f"Accuracy on the tasks whose rule involves {name}."
            for name in _RELATIONS
        },
        "pattern_r": "The correlation of the model's accuracy with people's, over 110 pairs of "
        "quadrilaterals.",
        "difficulty_r": "The correlation of the model's accuracy with people's, over tasks. Few "
        "people did each task, so it is too noisy to rank by.",
        "Training": "individual: one model for each task. joint: one model for all tasks. none: "
        "the model saw no example.",
        "Weights": "scratch: it starts from random weights. pretrained: it first learned from "
        "other data. engineered: its designers built in what they knew of CVR's kinds of relation.",
        "Schedule": "full: the published schedule, or the model's own way of learning. quick: our "
        "short preset for a CPU. custom: a changed preset, which takes no rank.",
    }
    ceilings = ("pattern_r",)
    chance_levels = {
        **dict.fromkeys(("accuracy", "accuracy_human_tasks", "SES", "AUC"), 0.25),
        "pattern_r": 0.0,
    }
    figures_without_trivial = ("curriculum",)
    further_configs = ("quadrilaterals",)
    human_caveat = "reported, on other stimuli"
    model_needs = "choose(panels, task)"
    abilities = (("choose",),)
    fit_arguments = ("train", "validation")
    default_config = FEW_SHOT
    splits = tuple(DEFAULT_SIZES)
    split_aliases = {"val": "validation"}
    options = CvrOptions
    declarations = Declarations

    def configs(self) -> Mapping[str, str]:
        from sightbench.loaders.cvr.registry import TASK_NAMES, get_task

        tasks = {name: f"{index}: {get_task(name).rule}" for index, name in enumerate(TASK_NAMES)}
        return {**_GROUPS, **tasks}

    def configs_for(self, model: object) -> Sequence[str]:
        return [FEW_SHOT, *getattr(model, "further_configs", ())]

    def resolve_config(self, config: str | None, data_dir: Path | None) -> str:
        from sightbench.loaders.cvr.registry import TASK_NAMES, get_task

        name = config or self.default_config
        if name in _GROUPS:
            return name
        try:
            return get_task(name).name
        except SightbenchError:
            hint = "A task's index, 0 to 102, works too."
            raise unknown_name("cvr config", name, [*_GROUPS, *TASK_NAMES], hint) from None

    def splits_of(self, config: str) -> Sequence[str]:
        return list(standard_sizes(config))

    def builders(self, selection: Chosen) -> Sequence[SplitBuilder]:
        from sightbench.loaders.cvr.builder import CvrBuilder
        from sightbench.tracks.cvr.data import sources

        return [CvrBuilder(source) for source in sources(selection)]

    def card(self, selection: Chosen) -> Card:
        from sightbench.loaders.cvr.card import card

        return card(from_folder=selection.data_dir is not None)

    def export_configs(self, data_dir: Path | None) -> Sequence[str]:
        from sightbench.tracks.cvr.data import task_names

        return task_names("all", data_dir) if data_dir else [FEW_SHOT, QUADRILATERALS]

    def members(self, config: str) -> Sequence[str]:
        from sightbench.tracks.cvr.data import task_names

        return [config] if config == FEW_SHOT else task_names(config)

    def share_items(self, first: str, second: str) -> bool:
        a, b = ({*GROUPS.get(each, [each])} for each in (first, second))
        return not a.isdisjoint(b)

    def exporters(self) -> Mapping[str, Callable[[Sequence[Chosen], Path], Any]]:
        from sightbench.tracks.cvr.data import write_original

        return {"original": write_original}

    def reads_folder(self, folder: Path) -> bool:
        return any(folder.glob("task_*/*/00000.png"))

    def score(self, submission: Submission, data_dir: Path | None) -> Result:
        from sightbench.tracks.cvr.scoring import score

        return score(self, submission, data_dir)

    def training(self, manifest: Manifest) -> Mapping[str, str]:
        from sightbench.tracks.cvr.boards import training

        return training(manifest)

    def answer_key(self, manifest: Manifest, data_dir: Path | None) -> AnswerKey:
        from sightbench.tracks.cvr.answer_key import for_people

        return for_people(self, manifest, data_dir)

    def departures(self, result: Result) -> Sequence[str]:
        return result.board.title.removesuffix(f": {result.board.variant}").split(", ")[1:]

    def upgraded(self, result: Result) -> Result:
        from sightbench.tracks.cvr.boards import upgraded

        return upgraded(result)

    def reported(self, manifest: Manifest, board: Board) -> Sequence[ReportedRow]:
        from sightbench.tracks.cvr.boards import REPORTED

        is_comparable = board.ranked_by == "SES" and "curriculum_gain" not in board.columns
        return REPORTED if is_comparable and manifest.config in _GROUPS else ()


TRACK = CvrTrack()
