"""The CVR track, behind the interface that all tracks share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.options import Selection
from sightbench.tracks.base import Track
from sightbench.tracks.cvr.options import DEFAULT_SIZES, CvrOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sightbench.core.result import Board, ReportedRow, Result
    from sightbench.core.submission import Manifest, Submission
    from sightbench.loaders.export import Card
    from sightbench.tracks.exploring import Entrant, Gallery
    from sightbench.tracks.playing import Playground

Chosen = Selection[CvrOptions]

_GROUPS = {
    "elementary": "tasks 0 to 8, one relation each",
    "compositions": "tasks 9 to 102, which combine relations",
    "all": "all 103 tasks",
}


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
    }
    human_caveat = "reported, on other stimuli"
    model_needs = "choose(panels, task)"
    default_config = "elementary"
    splits = tuple(DEFAULT_SIZES)
    split_aliases = {"val": "validation"}
    options = CvrOptions

    def configs(self) -> Mapping[str, str]:
        from sightbench.loaders.cvr.registry import TASK_NAMES, get_task

        tasks = {name: f"{index}: {get_task(name).rule}" for index, name in enumerate(TASK_NAMES)}
        return {**_GROUPS, **tasks}

    def resolve_config(self, config: str | None, data_dir: Path | None) -> str:
        from sightbench.loaders.cvr.registry import TASK_NAMES, get_task

        name = config or ("all" if data_dir else self.default_config)
        if name in _GROUPS:
            return name
        try:
            return get_task(name).name
        except SightbenchError:
            hint = "A task's index, 0 to 102, works too."
            raise unknown_name("cvr config", name, [*_GROUPS, *TASK_NAMES], hint) from None

    def load_dataset(self, selection: Chosen, streaming: bool = False) -> Any:
        from sightbench.loaders.building import load_parts
        from sightbench.loaders.cvr.builder import CvrBuilder
        from sightbench.tracks.cvr.data import sources

        builders = [CvrBuilder(source) for source in sources(selection)]
        return load_parts(builders, streaming, selection.options.workers)

    def card(self, selection: Chosen) -> Card:
        from sightbench.loaders.cvr.card import card

        return card(from_folder=selection.data_dir is not None)

    def export_configs(self, data_dir: Path | None) -> Sequence[str]:
        from sightbench.tracks.cvr.data import task_names

        return task_names(self.resolve_config(None, data_dir), data_dir)

    def members(self, config: str) -> Sequence[str]:
        from sightbench.tracks.cvr.data import task_names

        return task_names(config)

    def exporters(self) -> Mapping[str, Callable[[Sequence[Chosen], Path], Any]]:
        from sightbench.tracks.cvr.data import write_original

        return {"original": write_original}

    def contact_sheet(self, selection: Chosen) -> Figure:
        from sightbench.tracks.cvr.data import sources
        from sightbench.tracks.cvr.pictures import contact_sheet

        return contact_sheet(sources(selection))

    def can_run(self, model: object) -> bool:
        return callable(getattr(model, "choose", None))

    def reads_folder(self, folder: Path) -> bool:
        return any(folder.glob("task_*/*/00000.png"))

    def run(self, model: Any, selection: Chosen) -> Submission:
        from sightbench.tracks.cvr.running import run

        selection.options.refuse("weights", purpose="plain files; a model sets pretrained = True")
        selection.options.refuse("first_choice", purpose="plain files")
        return run(model, selection)

    def read_plain(self, path: Path, name: str, selection: Chosen) -> Submission:
        from sightbench.tracks.cvr.plain import read_plain

        return read_plain(path, name, selection)

    def score(self, submission: Submission, data_dir: Path | None) -> Result:
        from sightbench.tracks.cvr.scoring import score

        return score(self, submission, data_dir)

    def figures(self) -> Mapping[str, Callable[[Sequence[Result], Path | None], Figure]]:
        from sightbench.tracks.cvr import figures

        return {
            "curve": figures.learning_curves,
            "tasks": figures.by_task,
            "curriculum": figures.curriculum_gains,
        }

    def reported(self, manifest: Manifest, board: Board) -> Sequence[ReportedRow]:
        from sightbench.tracks.cvr.reported import reported
        from sightbench.tracks.cvr.submissions import CvrProtocol

        is_group = manifest.config in _GROUPS
        return reported(CvrProtocol.model_validate(manifest.protocol)) if is_group else ()

    def gallery(self, entrant: Entrant, data_dir: Path | None) -> Gallery:
        from sightbench.tracks.cvr.gallery import gallery_of

        return gallery_of(entrant, data_dir)

    def galleries(self, entrants: Sequence[Entrant], data: Mapping[str, Path]) -> Sequence[Gallery]:
        from sightbench.tracks.cvr.gallery import galleries

        return galleries()

    def playground(self) -> Playground[Any]:
        from sightbench.tracks.cvr.playground import CvrPlayground

        return CvrPlayground()


TRACK = CvrTrack()
