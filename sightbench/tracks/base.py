"""What a track has to say about itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.files import StrPath
from sightbench.core.models import ModelDeclarations
from sightbench.core.options import Selection, TrackOptions, checked
from sightbench.tracks import TRACKS

if TYPE_CHECKING:
    from sightbench.core.result import Board, ReportedRow, Result
    from sightbench.core.submission import Manifest, Submission
    from sightbench.loaders.building import SplitBuilder
    from sightbench.loaders.export import Card
    from sightbench.tracks.jobs import LoadedModel, Plan
    from sightbench.tracks.own_people import AnswerKey


class DataUnavailable(SightbenchError):
    """Scoring needs human data that is not on this machine."""


class Track(ABC, Generic[TrackOptions]):
    """A track's package has one instance, `TRACK`, in its module `track`.

    That module imports `datasets`, matplotlib and numba only inside the methods that need them.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    question: ClassVar[str]
    """What is asked of a model, in a sentence for a newcomer."""
    glossary: ClassVar[Mapping[str, str]]
    """A line on each score."""
    human_caveat: ClassVar[str] = ""
    """A few words that must stand beside people's values."""
    human_row: ClassVar[str] = ""
    """The reference row that stands for people where a score has no human value."""
    ceilings: ClassVar[tuple[str, ...]] = ()
    """The scores whose human value is a ceiling, not what people themselves scored."""
    chance_levels: ClassVar[Mapping[str, float | str]] = {}
    """By score: what guessing gets, or the name of the shipped row that sees nothing."""
    figures_without_trivial: ClassVar[tuple[str, ...]] = ()
    """The kinds of figure that have no place for the board's best trivial row."""
    model_needs: ClassVar[str]
    """The methods that a model must have, as the end of a sentence."""
    abilities: ClassVar[tuple[tuple[str, ...], ...]]
    """The sets of methods of which a model needs one."""
    fit_arguments: ClassVar[tuple[str, ...]] = ()
    """Those of a model's `fit`, where models may learn on this track."""
    declarations: ClassVar[type[ModelDeclarations]] = ModelDeclarations
    default_config: ClassVar[str]
    further_configs: ClassVar[tuple[str, ...]] = ()
    """The boards that a table of shipped rows shows beside the main one."""
    splits: ClassVar[tuple[str, ...]] = ("test",)
    split_aliases: ClassVar[Mapping[str, str]] = {}
    options: type[TrackOptions]

    @abstractmethod
    def configs(self) -> Mapping[str, str]:
        """Each config's name, with a line on it."""

    def is_built_in(self, config: str) -> bool:
        """Whether the config's data needs neither a download nor a folder."""
        return True

    def splits_of(self, config: str) -> Sequence[str]:
        return self.splits

    def configs_for(self, model: object) -> Sequence[str]:
        """Those that a model runs on if the user names no config or folder, the main one first."""
        return [self.default_config]

    def resolve_config(self, config: str | None, data_dir: Path | None) -> str:
        """The config's own name. A track may also take indices, or infer it from the folder."""
        if data_dir is not None:
            raise SightbenchError(f"The {self.name} track reads no data folder. Leave it out.")
        name = config or self.default_config
        if name not in self.configs():
            raise unknown_name(f"{self.name} config", name, self.configs())
        return name

    def select(
        self,
        config: str | int | None = None,
        split: str | None = None,
        data_dir: StrPath | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Selection[TrackOptions]:
        """Check what the user asked for. The other methods take the outcome on trust."""
        folder = None if data_dir is None else existing_folder(data_dir)
        name = self.resolve_config(None if config is None else str(config), folder)
        part = self.split_aliases.get(str(split), str(split or "test"))
        if part not in self.splits_of(name):
            raise unknown_name(f"{self.name} split", part, self.splits_of(name))
        parsed = checked(self.options, options or {}, f"{self.name} option")
        return Selection(name, part, folder, parsed)

    @abstractmethod
    def builders(self, selection: Selection[TrackOptions]) -> Sequence[SplitBuilder]:
        """Those whose rows, one after the other, are the selection's."""

    def load_dataset(self, selection: Selection[TrackOptions], streaming: bool = False) -> Any:
        """A `datasets.Dataset`, or with `streaming` an `IterableDataset`."""
        from sightbench.loaders.building import load_parts

        dataset = load_parts(self.builders(selection), streaming, selection.options.workers)
        for name, text in self.card(selection).info(selection.config).items():
            setattr(dataset.info, name, text)
        return dataset

    def card(self, selection: Selection[TrackOptions]) -> Card:
        from sightbench.loaders.export import Card

        return Card(self.name, self.title, body=self.question)

    def export_configs(self, data_dir: Path | None) -> Sequence[str]:
        """The configs that `export` writes when the user names none."""
        return [self.resolve_config(None, data_dir)]

    def members(self, config: str) -> Sequence[str]:
        """The configs whose rows, one after the other, are those of this one."""
        return [config]

    def share_items(self, first: str, second: str) -> bool:
        """Whether two configs have test items in common."""
        return first == second

    def exporters(self) -> Mapping[str, Callable[[Sequence[Selection[TrackOptions]], Path], Any]]:
        """Formats beside Parquet. Each writes the selections to a folder."""
        return {}

    def adapt(self, given: object, parameters: Mapping[str, Any]) -> object | None:
        """A model, if `given` is written for the interface of the track's original project."""
        return None

    def can_run(self, model: object) -> bool:
        return any(all(callable(getattr(model, m, None)) for m in own) for own in self.abilities)

    def reads_folder(self, folder: Path) -> bool:
        """Whether a folder that was given for no track in particular holds this track's data."""
        return False

    def plan(self, loaded: LoadedModel[Any], selection: Selection[TrackOptions]) -> Plan:
        return import_module(f"{TRACKS[self.name]}.jobs").plan(loaded, selection)

    @abstractmethod
    def score(self, submission: Submission, data_dir: Path | None) -> Result:
        """Recompute every score from the predictions, which may come from a stranger."""

    def training(self, manifest: Manifest) -> Mapping[str, str]:
        """How an entry was trained, by column title. A board shows and filters by each."""
        return {}

    def answer_key(self, manifest: Manifest, data_dir: Path | None) -> AnswerKey | None:
        """Where people can be marked right or wrong on the items of this submission."""
        return None

    def departures(self, result: Result) -> Sequence[str]:
        """The options in which its test data differs from the config's standard."""
        return ()

    def parts(self, submission: Submission) -> Sequence[Submission]:
        """The submissions for other configs that this one contains. They stand on those boards."""
        return ()

    def upgraded(self, result: Result) -> Result:
        """A stored result, on the board that this release gives it."""
        return result

    def reported(self, manifest: Manifest, board: Board) -> Sequence[ReportedRow]:
        """Published rows for the board on which an entry with this manifest stands."""
        return ()


def existing_folder(path: StrPath) -> Path:
    folder = Path(path).expanduser()
    if not folder.is_dir():
        raise SightbenchError(f"{path}: there is no such folder. Check the path.")
    return folder
