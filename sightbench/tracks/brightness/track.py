"""The brightness track, behind the interface that all tracks share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from sightbench.core.errors import SightbenchError
from sightbench.core.options import Selection
from sightbench.loaders.brightness.configs import BATTERY, CONFIGS, ILLUSIONS, OWN, TESTS, items_of
from sightbench.tracks.base import Track
from sightbench.tracks.brightness.options import BrightnessOptions, stimuli_of

if TYPE_CHECKING:
    from sightbench.core.result import Result
    from sightbench.core.submission import Submission
    from sightbench.loaders.building import SplitBuilder
    from sightbench.loaders.export import Card

Chosen = Selection[BrightnessOptions]


class BrightnessTrack(Track[BrightnessOptions]):
    name = "brightness"
    title = "Brightness"
    question = "Which of two patches looks brighter, and by how much?"
    model_needs = "predict(image, ppd), or judge(image, ppd, first_mask, second_mask)"
    abilities = (("predict",), ("judge",))
    default_config = BATTERY
    chance_levels = {"alignment": 0.0, "agreement": 0.5, "masking_r": 0.0, "choice_bits": 0.0}
    figures_without_trivial = ("sweep",)
    ceilings = ("alignment", "masking_r", "choice_bits")
    options = BrightnessOptions
    glossary: ClassVar[Mapping[str, str]] = {
        "alignment": "The mean of agreement, masking_r and choice_bits, each scaled so that the "
        "pixel values score 0 and its ceiling is 1.",
        "masking_r": "The correlation of the model's effects with those that people matched. In "
        "betz2015, that is White's illusion under noise of different frequencies.",
        "choice_bits": "How well the model's differences predict which target people choose, in "
        "bits per choice above guessing. In illusion_game, the pixel values score 0.218.",
        "choice_bits_as_drawn": "The same without the transposed copies.",
        "agreement": "How often the model sees people's direction, with assimilation and contrast "
        "weighted equally. A rule that does not see scores 0.5.",
        "agreement_human_stimuli": "Agreement on those illusions for which people's answers were "
        "counted: 41 of the 42.",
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
        "relative_difference": "Without people's answers: target 1 minus target 2, over the root "
        "mean square of the model's differences, so that two models can be set side by side.",
        "target_difference": "The mean of first minus second target, in the model's own units.",
    }

    def configs(self) -> Mapping[str, str]:
        return CONFIGS

    def is_built_in(self, config: str) -> bool:
        return config != OWN

    def configs_for(self, model: object) -> Sequence[str]:
        return [BATTERY if callable(getattr(model, "predict", None)) else ILLUSIONS]

    def adapt(self, given: object, parameters: Mapping[str, Any]) -> object | None:
        from sightbench.tracks.brightness.protocol import as_model, is_model_function

        is_brench = is_model_function(given) or (isinstance(given, dict) and "model_func" in given)
        return as_model(given, parameters) if is_brench else None

    def resolve_config(self, config: str | None, data_dir: Path | None) -> str:
        if data_dir is not None and config not in (None, OWN):
            raise SightbenchError(
                f"On the brightness track, a data folder is an experiment of your own, and "
                f"{config} is a config. Leave out one of the two."
            )
        if data_dir is None and config == OWN:
            raise SightbenchError(f"The config {OWN} is your own. Name its folder with --data-dir.")
        return OWN if data_dir else super().resolve_config(config, None)

    def reads_folder(self, folder: Path) -> bool:
        from sightbench.loaders.brightness.folders import is_experiment

        return is_experiment(folder)

    def members(self, config: str) -> Sequence[str]:
        return TESTS if config == BATTERY else [config]

    def builders(self, selection: Chosen) -> Sequence[SplitBuilder]:
        from sightbench.loaders.brightness.builder import BrightnessBuilder

        _refuse_run_options(selection)
        sets = [stimuli_of(name, selection.data_dir) for name in self.members(selection.config)]
        return [BrightnessBuilder(stimuli) for stimuli in sets]

    def card(self, selection: Chosen) -> Card:
        from sightbench.loaders.brightness.card import CARD, OWN_CARD

        return OWN_CARD if selection.config == OWN else CARD

    def share_items(self, first: str, second: str) -> bool:
        if OWN in (first, second):
            return False
        return not {i.name for i in items_of(first)}.isdisjoint(i.name for i in items_of(second))

    def exporters(self) -> Mapping[str, Callable[[Sequence[Chosen], Path], None]]:
        return {"mat": _export_mat}

    def score(self, submission: Submission, data_dir: Path | None) -> Result:
        from sightbench.tracks.brightness.scoring import score

        return score(submission, data_dir)

    def parts(self, submission: Submission) -> Sequence[Submission]:
        from sightbench.tracks.brightness.submissions import tests_in

        return tests_in(submission)


def _export_mat(selections: Sequence[Chosen], out: Path) -> None:
    from sightbench.loaders.brightness.folders import export_mat

    _refuse_run_options(selections[0])
    export_mat([stimuli_of(each.config, each.data_dir) for each in selections], out)


def _refuse_run_options(selection: Chosen) -> None:
    selection.options.refuse(*BrightnessOptions.RUN_ONLY, purpose="running a model")


TRACK = BrightnessTrack()
