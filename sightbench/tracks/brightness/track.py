"""The brightness track, behind the interface that all tracks share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from sightbench.core.options import Selection
from sightbench.loaders.brightness.configs import CONFIGS, RANKED, items_of
from sightbench.tracks.base import Track
from sightbench.tracks.brightness.lookup import chosen_items
from sightbench.tracks.brightness.options import BrightnessOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sightbench.core.result import Result
    from sightbench.core.submission import Submission
    from sightbench.loaders.export import Card
    from sightbench.tracks.exploring import Entrant, Gallery
    from sightbench.tracks.playing import Playground

Chosen = Selection[BrightnessOptions]


class BrightnessTrack(Track[BrightnessOptions]):
    name = "brightness"
    title = "Brightness"
    question = "Of two patches that are physically equal, which looks brighter?"
    model_needs = "predict(image, ppd), or judge(image, ppd, first_mask, second_mask)"
    default_config = RANKED
    options = BrightnessOptions
    score_groups: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "By family of illusion (model-labelled)": ("family_",),
        "Effect sizes, controls and doubtful directions": (
            *("size_", "control_", "murray_"),
            *("share_transferred", "share_conflicting"),
        ),
    }
    glossary: ClassVar[Mapping[str, str]] = {
        "agreement": "How often the model sees people's direction, with assimilation and contrast "
        "weighted equally. A rule that does not see scores 0.5.",
        "agreement_as_drawn": "Agreement without the copies that are turned by 180°.",
        "agreement_by_median": "Agreement with each target's median in place of its mean.",
        "share_correct": "The plain share of illusions with people's direction; a tie counts half.",
        "assimilation": "The share right where people see a target shift toward its border.",
        "contrast": "The share right where people see a target shift away from its border.",
        "neutral": "The share right where the two targets have equal borders.",
        "size_pearson": "The correlation of the model's effects with the sizes of people's.",
        "size_spearman": "The same for their ranks.",
        "control_effect": "The effect where people see none, over the usual effect. 0 is best.",
        "murray_pairs": "The share of Murray's seven pairs with the stronger illusion right.",
        "share_transferred": "The share right where the direction comes from a related figure.",
        "share_conflicting": "The share right where the sources disagree.",
        "target_difference": "The mean of first minus second target, in the model's own units.",
    }

    def configs(self) -> Mapping[str, str]:
        return CONFIGS

    def load_dataset(self, selection: Chosen, streaming: bool = False) -> Any:
        from sightbench.loaders.brightness.builder import BrightnessBuilder

        _refuse_run_options(selection)
        return BrightnessBuilder(selection.config).load(streaming, selection.options.workers)

    def card(self, selection: Chosen) -> Card:
        from sightbench.loaders.brightness.card import CARD

        return CARD

    def exporters(self) -> Mapping[str, Callable[[Sequence[Chosen], Path], None]]:
        return {"mat": _export_mat}

    def contact_sheet(self, selection: Chosen) -> Figure:
        from sightbench.tracks.brightness.pictures import contact_sheet

        config = selection.config
        return contact_sheet(chosen_items(items_of(config), config, selection.options.stimuli))

    def can_run(self, model: object) -> bool:
        return any(callable(getattr(model, method, None)) for method in ("predict", "judge"))

    def run(self, model: Any, selection: Chosen) -> Submission:
        from sightbench.tracks.brightness.running import run

        return run(model, selection)

    def read_plain(self, path: Path, name: str, selection: Chosen) -> Submission:
        from sightbench.tracks.brightness.plain import read_plain

        _refuse_run_options(selection)
        return read_plain(path, name, selection.config)

    def score(self, submission: Submission, data_dir: Path | None) -> Result:
        from sightbench.tracks.brightness.scoring import score

        return score(submission)

    def figures(self) -> Mapping[str, Callable[[Sequence[Result], Path | None], Figure]]:
        from sightbench.tracks.brightness.figures import groups, overview, sweep

        return {"overview": overview, "groups": groups, "sweep": sweep}

    def gallery(self, entrant: Entrant, data_dir: Path | None) -> Gallery:
        from sightbench.tracks.brightness.gallery import gallery_of

        return gallery_of(entrant)

    def galleries(self, entrants: Sequence[Entrant], data: Mapping[str, Path]) -> Sequence[Gallery]:
        from sightbench.tracks.brightness.gallery import galleries

        return galleries(entrants)

    def playground(self) -> Playground[Any]:
        from sightbench.tracks.brightness.playground import BrightnessPlayground

        return BrightnessPlayground()


def _export_mat(selections: Sequence[Chosen], out: Path) -> None:
    from sightbench.loaders.brightness.matlab import export_mat

    _refuse_run_options(selections[0])
    export_mat([selection.config for selection in selections], out)


def _refuse_run_options(selection: Chosen) -> None:
    selection.options.refuse("stimuli", "figures", purpose="running a model")


TRACK = BrightnessTrack()
