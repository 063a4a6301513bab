"""The one interface through which the API, the command line and the Space reach a track."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.files import StrPath
from sightbench.core.options import Selection, TrackOptions, checked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sightbench.core.result import Board, ReportedRow, Result
    from sightbench.core.submission import Manifest, Submission
    from sightbench.loaders.export import Card
    from sightbench.tracks.exploring import Entrant, Gallery
    from sightbench.tracks.playing import Playground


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
    score_groups: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Titles for scores that are shown apart, each with the beginnings of their names."""
    human_caveat: ClassVar[str] = ""
    """A few words that must stand beside people's values."""
    figures_of_data: ClassVar[tuple[str, ...]] = ()
    """The kinds of figure that show the data itself, which may be a third party's."""
    model_needs: ClassVar[str]
    """The methods that a model must have, as the end of a sentence."""
    default_config: ClassVar[str]
    splits: ClassVar[tuple[str, ...]] = ("test",)
    split_aliases: ClassVar[Mapping[str, str]] = {}
    options: type[TrackOptions]

    @abstractmethod
    def configs(self) -> Mapping[str, str]:
        """Each config's name, with a line on it."""

    def emblem(self) -> str:
        """A sketch of the task for a newcomer, as SVG with its own label."""
        return (files(f"{__package__}.{self.name}") / "emblem.svg").read_text(encoding="utf-8")

    def is_built_in(self, config: str) -> bool:
        """Whether the config's data needs neither a download nor a folder."""
        return True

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
        if part not in self.splits:
            raise unknown_name(f"{self.name} split", part, self.splits)
        parsed = checked(self.options, options or {}, f"{self.name} option")
        return Selection(name, part, folder, parsed)

    @abstractmethod
    def load_dataset(self, selection: Selection[TrackOptions], streaming: bool = False) -> Any:
        """A `datasets.Dataset`, or with `streaming` an `IterableDataset`."""

    @abstractmethod
    def card(self, selection: Selection[TrackOptions]) -> Card: ...

    def export_configs(self, data_dir: Path | None) -> Sequence[str]:
        """The configs that `export` writes when the user names none."""
        return [self.resolve_config(None, data_dir)]

    def members(self, config: str) -> Sequence[str]:
        """The configs whose rows, one after the other, are those of this one."""
        return [config]

    def exporters(self) -> Mapping[str, Callable[[Sequence[Selection[TrackOptions]], Path], Any]]:
        """Formats beside Parquet. Each writes the selections to a folder."""
        return {}

    @abstractmethod
    def contact_sheet(self, selection: Selection[TrackOptions]) -> Figure: ...

    @abstractmethod
    def can_run(self, model: object) -> bool: ...

    def reads_folder(self, folder: Path) -> bool:
        """Whether a folder that was given for no track in particular holds this track's data."""
        return False

    @abstractmethod
    def run(self, model: Any, selection: Selection[TrackOptions]) -> Submission: ...

    @abstractmethod
    def read_plain(self, path: Path, name: str, selection: Selection[TrackOptions]) -> Submission:
        """The submission of model `name`, from a file or folder made without our runner."""

    @abstractmethod
    def score(self, submission: Submission, data_dir: Path | None) -> Result:
        """Recompute every score from the predictions, which may come from a stranger."""

    def score_for_board(self, submission: Submission, data_dir: Path | None) -> Result:
        """As `score`, but against the human references that the leaderboard names."""
        return self.score(submission, data_dir)

    def score_alike(self, submissions: Sequence[Submission], data_dir: Path | None) -> list[Result]:
        """Score submissions of one config against those human references that all of them have."""
        return [self.score(submission, data_dir) for submission in submissions]

    @abstractmethod
    def figures(self) -> Mapping[str, Callable[[Sequence[Result], Path | None], Figure]]:
        """Each kind of figure, the default first. It draws results, given the data folder."""

    def reported(self, manifest: Manifest, board: Board) -> Sequence[ReportedRow]:
        """Published rows for the board on which an entry with this manifest stands."""
        return ()

    @abstractmethod
    def gallery(self, entrant: Entrant, data_dir: Path | None) -> Gallery:
        """The data that this entry answered."""

    @abstractmethod
    def galleries(self, entrants: Sequence[Entrant], data: Mapping[str, Path]) -> Sequence[Gallery]:
        """What visitors may browse, the richest first. `data` has a folder for some configs."""

    def playground(self) -> Playground[Any] | None:
        """What visitors may try by hand."""
        return None


def existing_folder(path: StrPath) -> Path:
    folder = Path(path).expanduser()
    if not folder.is_dir():
        raise SightbenchError(f"{path}: there is no such folder. Check the path.")
    return folder
