"""The search track, behind the interface that all tracks share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.options import Selection
from sightbench.loaders.search import folder as folders
from sightbench.loaders.search import named
from sightbench.loaders.search.data import SearchData, config_name
from sightbench.tracks.base import DataUnavailable, Track
from sightbench.tracks.search.options import SearchOptions
from sightbench.tracks.search.protocol import ScanpathModel, Searcher

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sightbench.core.result import Board, ReportedRow, Result
    from sightbench.core.submission import Manifest, Submission
    from sightbench.loaders.export import Card
    from sightbench.tracks.exploring import Entrant, Gallery
    from sightbench.tracks.playing import Playground

Chosen = Selection[SearchOptions]

_RUN_OPTIONS = ("images", "samples", "maps", "examples")
# The people whom the shipped rows follow. An entry that follows more is ranked on these.
_INTERIORS_BOARD = frozenset(
    f"{number:02}" for number in {*range(1, 58)} - {6, 12, 18, 24, 31, 37, 43, 48, 52, 56}
)
_CONFIGS = {
    "interiors": "134 grey rooms, 57 people; downloads, or any ViSioNS folder by --data-dir",
    "cocosearch18": "612 COCO photographs, 10 people; scanpaths download, scenes by hand",
    "unrestricted": "234 natural scenes, 15 people; scanpaths download, scenes by hand",
    "people": "453 street scenes, 14 people; scanpaths download, scenes by hand",
    "mcs": "microwaves and clocks; fetched by hand, then --data-dir",
    "arrays": "generated feature and conjunction displays; no download, no human data",
}
_GLOSSARY = {
    "gain": "Bits per human fixation above a model that never sees the image.",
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
    figures_of_data = ("scanpaths", "maps")
    model_needs = "start(trial) and priority(fixations), or scanpaths(trial)"
    default_config = "interiors"
    options = SearchOptions

    def configs(self) -> Mapping[str, str]:
        return _CONFIGS

    def is_built_in(self, config: str) -> bool:
        return config == "arrays"

    def resolve_config(self, config: str | None, data_dir: Path | None) -> str:
        """A folder names its own dataset."""
        asked = config and config_name(config)
        if data_dir is None:
            return super().resolve_config(asked if asked in _CONFIGS else config, None)
        own = config_name(folders.dataset_name(data_dir))
        if config and asked != own and asked not in _CONFIGS:
            raise unknown_name("search config", config, [own], f"{data_dir} holds {own}.")
        if config and asked != own and (own in _CONFIGS or asked == "arrays"):
            raise SightbenchError(
                f"{data_dir} holds {own}, not {config}. Leave out the config or the folder."
            )
        return own

    def load_dataset(self, selection: Chosen, streaming: bool = False) -> Any:
        from sightbench.loaders.search.builder import SearchBuilder

        selection.options.refuse("subjects", *_RUN_OPTIONS, purpose="running a model")
        data = _data(selection)
        folders.warn_of_absent_scenes(data)
        return SearchBuilder(selection.config, data).load(streaming)

    def card(self, selection: Chosen) -> Card:
        from sightbench.loaders.search.card import card

        return card(selection.config)

    def export_configs(self, data_dir: Path | None) -> Sequence[str]:
        return [self.resolve_config(None, data_dir) if data_dir else "arrays"]

    def exporters(self) -> Mapping[str, Callable[[Sequence[Chosen], Path], None]]:
        return {"original": _export_original}

    def contact_sheet(self, selection: Chosen) -> Figure:
        from sightbench.tracks.search.pictures import contact_sheet

        data = _data(selection)
        folders.warn_of_absent_scenes(data)
        return contact_sheet(data)

    def can_run(self, model: object) -> bool:
        return isinstance(model, Searcher | ScanpathModel)

    def reads_folder(self, folder: Path) -> bool:
        return (folder / folders.INFO).is_file() and (folder / folders.TRIALS).is_file()

    def run(self, model: Any, selection: Chosen) -> Submission:
        from sightbench.tracks.search.running import run

        selection.options.refuse("given_box", purpose="plain files; a model sets given_box = True")
        selection.options.refuse("coordinates", purpose="a table of fixations")
        return run(model, selection)

    def read_plain(self, path: Path, name: str, selection: Chosen) -> Submission:
        from sightbench.tracks.search.plain import read_plain

        selection.options.refuse(*_RUN_OPTIONS, purpose="running a model")
        data = scoring_data(selection.config, selection.data_dir)
        return read_plain(path, name, data, selection.config, selection.options)

    def score(self, submission: Submission, data_dir: Path | None) -> Result:
        from sightbench.tracks.search.scoring import score

        return score(submission, self._data_for(submission, data_dir))

    def score_for_board(self, submission: Submission, data_dir: Path | None) -> Result:
        from sightbench.tracks.search.scoring import score

        data = self._data_for(submission, data_dir)
        if data.key == "interiors" and set(data.subjects) > _INTERIORS_BOARD:
            data = data.with_subjects(_INTERIORS_BOARD)
        return score(submission, data)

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
        # The download may have more people than the entry's board.
        if data_dir is None and people and people.keys() < set(data.subjects):
            return data.with_subjects(people)
        return data

    def score_alike(self, submissions: Sequence[Submission], data_dir: Path | None) -> list[Result]:
        from sightbench.tracks.search.scoring import score_on_common_people

        data = scoring_data(submissions[0].manifest.config, data_dir)
        return score_on_common_people(submissions, data)

    def figures(self) -> Mapping[str, Callable[[Sequence[Result], Path | None], Figure]]:
        from sightbench.tracks.search import figures

        kinds = ("performance", "gain", "multimatch", "scanpaths", "maps", "set_size")
        return {kind: getattr(figures, kind) for kind in kinds}

    def reported(self, manifest: Manifest, board: Board) -> Sequence[ReportedRow]:
        from sightbench.tracks.search.reported import reported_rows

        return reported_rows(manifest.config, board.variant)

    def gallery(self, entrant: Entrant, data_dir: Path | None) -> Gallery:
        from sightbench.tracks.search.gallery import gallery_of

        return gallery_of(entrant, data_dir)

    def galleries(self, entrants: Sequence[Entrant], data: Mapping[str, Path]) -> Sequence[Gallery]:
        from sightbench.tracks.search.gallery import galleries

        return galleries(entrants, data)

    def playground(self) -> Playground[Any]:
        from sightbench.tracks.search.playground import SearchPlayground

        return SearchPlayground()


def _data(selection: Chosen) -> SearchData:
    return named.open_data(selection.config, selection.data_dir, selection.options.priors)


def scoring_data(config: str, data_dir: Path | None) -> SearchData:
    """The trials and scanpaths, without the pictures."""
    if data_dir is None and config not in _CONFIGS:
        raise DataUnavailable(f"Scoring {config} needs its folder. Name it with --data-dir.")
    try:
        return named.open_data(config, data_dir, pictures=False)
    except SightbenchError as error:
        if data_dir is None:
            raise DataUnavailable(str(error)) from error
        raise


def _export_original(selections: Sequence[Chosen], out: Path) -> None:
    if len(selections) > 1:
        raise SightbenchError("A ViSioNS folder holds one dataset. Export one config at a time.")
    selections[0].options.refuse("subjects", *_RUN_OPTIONS, purpose="running a model")
    folders.write_folder(_data(selections[0]), out)


TRACK = SearchTrack()
