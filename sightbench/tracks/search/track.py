"""The search track, behind the interface that all tracks share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.options import Selection
from sightbench.loaders.search import datasets
from sightbench.loaders.search import folder as folders
from sightbench.loaders.search.data import SearchData, config_name
from sightbench.tracks.base import DataUnavailable, Track
from sightbench.tracks.search.options import RUN_OPTIONS, SearchOptions
from sightbench.tracks.search.protocol import Declarations, makes_fixations

if TYPE_CHECKING:
    from sightbench.core.result import Board, ReportedRow, Result
    from sightbench.core.submission import Manifest, Submission
    from sightbench.loaders.building import SplitBuilder
    from sightbench.loaders.export import Card
    from sightbench.tracks.own_people import AnswerKey

Chosen = Selection[SearchOptions]

_CONFIGS = {
    "interiors": "134 grey rooms, 57 people; downloads, or any ViSioNS folder by --data-dir",
    "cocosearch18": "612 COCO photographs, 10 people; scanpaths download, scenes by hand",
    "unrestricted": "234 natural scenes, 15 people; scanpaths download, scenes by hand",
    "people": "453 street scenes, 14 people; scanpaths download, scenes by hand",
    "mcs": "microwaves and clocks; fetched by hand, then --data-dir",
    "arrays": "generated feature and conjunction displays; no download, no human data",
    "burden2025": "pop-out, conjunction and serial search, with 60 people's accuracy; no download",
}
_GLOSSARY = {
    "gain": "Bits per human fixation above the simple model blind. The baseline habit never sees "
    "the image either, so only a gain above habit's comes from vision. The ceiling is "
    "other_people.",
    "pattern_r": "Correlation of the model's accuracy with people's, over 54 kinds of display.",
    "accuracy": "Share of displays on which the target's quadrant is right. Chance is 0.25.",
    "AUCperf": "Area under the share of targets found, by number of fixations.",
    "AvgMM": "MultiMatch similarity of the model's scanpaths to people's.",
    "Corr": "Correlation, over images, of AvgMM with people's similarity to each other.",
    "AUChsp": "Share of the map that lies below the person's next fixation.",
    "NSShsp": "The map's z-score at the person's next fixation, floored at zero.",
    "IGhsp": "Bits per human fixation above the centre bias.",
    "LLhsp": "Bits per human fixation above the uniform map.",
    "NSS": "NSShsp without the floor at zero.",
    "TFP-AUC": "Share of searches inside the box, summed over the start and six saccades.",
    "scanpath_ratio": "The straight way to the target over the way taken.",
    "SS": "Sequence Score: how far the model visits the places that people do, in their order.",
    "MMvec": "MultiMatch similarity of saccade vectors.",
    "MMdir": "MultiMatch similarity of saccade directions.",
    "MMlen": "MultiMatch similarity of saccade lengths.",
    "MMpos": "MultiMatch similarity of fixation positions.",
}


class SearchTrack(Track[SearchOptions]):
    name = "search"
    title = "Visual search"
    question = "Where do the eyes go next on their way to a target?"
    glossary = _GLOSSARY
    human_row = "other_people"
    ceilings = ("pattern_r",)
    chance_levels = {"gain": "habit", "pattern_r": 0.0, "accuracy": 0.25}
    figures_without_trivial = ("scanpaths", "maps", "multimatch")
    model_needs = (
        "start(trial) and priority(fixations), or scanpaths(trial), or name_quadrant(image, target)"
    )
    abilities = (("start", "priority"), ("scanpaths",), ("name_quadrant",))
    fit_arguments = ("training_trials",)
    declarations = Declarations
    default_config = "interiors"
    options = SearchOptions

    def configs(self) -> Mapping[str, str]:
        return _CONFIGS

    def is_built_in(self, config: str) -> bool:
        return config in datasets.GENERATED

    def configs_for(self, model: object) -> Sequence[str]:
        return [self.default_config if makes_fixations(model) else "burden2025"]

    def resolve_config(self, config: str | None, data_dir: Path | None) -> str:
        """A folder names its own dataset."""
        asked = config and config_name(config)
        if data_dir is None:
            return super().resolve_config(asked if asked in _CONFIGS else config, None)
        own = config_name(folders.dataset_name(data_dir))
        if config and asked != own and asked not in _CONFIGS:
            raise unknown_name("search config", config, [own], f"{data_dir} holds {own}.")
        if config and asked != own and (own in _CONFIGS or asked in datasets.GENERATED):
            raise SightbenchError(
                f"{data_dir} holds {own}, not {config}. Leave out the config or the folder."
            )
        return own

    def builders(self, selection: Chosen) -> Sequence[SplitBuilder]:
        from sightbench.loaders.search.builder import SearchBuilder

        selection.options.refuse("subjects", *RUN_OPTIONS, purpose="running a model")
        data = _data(selection)
        folders.warn_of_absent_scenes(data)
        return [SearchBuilder(selection.config, data)]

    def card(self, selection: Chosen) -> Card:
        from sightbench.loaders.search.card import card

        return card(selection.config)

    def export_configs(self, data_dir: Path | None) -> Sequence[str]:
        return [self.resolve_config(None, data_dir) if data_dir else "arrays"]

    def exporters(self) -> Mapping[str, Callable[[Sequence[Chosen], Path], None]]:
        return {"original": _export_original}

    def reads_folder(self, folder: Path) -> bool:
        return (folder / folders.INFO).is_file() and (folder / folders.TRIALS).is_file()

    def score(self, submission: Submission, data_dir: Path | None) -> Result:
        from sightbench.tracks.search.scoring import score

        return score(submission, self._data_for(submission, data_dir))

    def _data_for(self, submission: Submission, data_dir: Path | None) -> SearchData:
        from sightbench.tracks.search.submissions import read_people

        config = submission.manifest.config
        if data_dir is not None and (own := self.resolve_config(None, data_dir)) != config:
            raise SightbenchError(
                f"{submission.source} is for {config}, but {data_dir} holds {own}. "
                f"Name the folder of {config}."
            )
        data = scoring_data(config, data_dir)
        people = read_people(submission)
        # An entry whose data had fewer people stands on a board of those people.
        if people and people.keys() < set(data.subjects):
            return data.with_subjects(people)
        return data

    def answer_key(self, manifest: Manifest, data_dir: Path | None) -> AnswerKey | None:
        from sightbench.tracks.search.quadrants import for_people

        is_classic = manifest.config == "burden2025"
        return for_people(scoring_data(manifest.config, None)) if is_classic else None

    def reported(self, manifest: Manifest, board: Board) -> Sequence[ReportedRow]:
        from sightbench.tracks.search.scoring import reported_rows

        return reported_rows(manifest.config, board.variant)


def _data(selection: Chosen) -> SearchData:
    return datasets.open_data(selection.config, selection.data_dir, selection.options.priors)


def scoring_data(config: str, data_dir: Path | None) -> SearchData:
    """The trials and scanpaths, without the pictures."""
    if data_dir is None and config not in _CONFIGS:
        raise DataUnavailable(f"Scoring {config} needs its folder. Name it with --data-dir.")
    try:
        return datasets.open_data(config, data_dir, pictures=False)
    except SightbenchError as error:
        if data_dir is None:
            raise DataUnavailable(str(error)) from error
        raise


def _export_original(selections: Sequence[Chosen], out: Path) -> None:
    if len(selections) > 1:
        raise SightbenchError("A ViSioNS folder holds one dataset. Export one config at a time.")
    selections[0].options.refuse("subjects", *RUN_OPTIONS, purpose="running a model")
    folders.write_folder(_data(selections[0]), out)


TRACK = SearchTrack()
