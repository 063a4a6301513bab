"""A model's results on each board that it ran."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.outputs import check_output
from sightbench.core.result import Result
from sightbench.core.stats import Score
from sightbench.core.submission import Submission, read_submission
from sightbench.report.card import Section, card_html, card_section, wrapped
from sightbench.report.comparison import compare_pair
from sightbench.studies.shipped import beside_baselines
from sightbench.tracks import TRACKS, get_track
from sightbench.tracks.scoring import score_submission


@dataclass(eq=False, repr=False)
class ReportCard(Mapping[str, Result]):
    """A model's `Result` on each board. It prints beside people and baselines.

    A track's main board goes by the track's name, and any board by "track/config". `submissions`
    has the predictions, `paths` the files that they went to, and `failures` the error of each
    board that gave no result. After `controls=True`, `untrained` is the untrained copy's card.
    """

    name: str
    revision: str | None = None
    submissions: dict[str, Submission] = field(default_factory=dict)
    failures: dict[str, Exception] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)
    untrained: ReportCard | None = None
    _results: dict[str, Result] = field(default_factory=dict)
    _controls: dict[str, Sequence[str]] = field(default_factory=dict)
    _sections: dict[str, Section] = field(default_factory=dict)

    def __getitem__(self, board: str) -> Result:
        if board in self.failures:
            raise KeyError(f"{board} failed: {self.reason(board)}")
        by_config = {f"{r.manifest.track}/{r.manifest.config}": r for r in self._results.values()}
        return (by_config | self._results)[board]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def gain(self, board: str) -> Score:
        """The board's first score less the untrained copy's, paired over the items."""
        if self.untrained is None:
            raise SightbenchError(f"{self.name} ran without its untrained copy. Add controls=True.")
        pair = compare_pair(self[board], self.untrained[board])
        return pair.differences[pair.leading]

    def save(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Write the submissions to a folder, as `sightbench run` does."""
        self.assign_paths(list(self), Path(folder).expanduser(), overwrite)
        for card in filter(None, (self, self.untrained)):
            for board in card.paths.keys() & card.submissions.keys():
                card.submissions[board].save(card.paths[board], overwrite=overwrite)

    def assign_paths(
        self, boards: Sequence[str], out: Path, overwrite: bool, is_file: bool = False
    ) -> None:
        """A place that could not be written, or that holds another model, is refused now."""
        if is_file and len(boards) > 1:
            raise SightbenchError(
                f"This model runs on {listed(boards)}, and {out} can hold only one. "
                "Give --track, or a folder as --out."
            )
        self.paths = {b: out if is_file else out / f"{b.replace('/', '-')}.sub" for b in boards}
        for path in self.paths.values():
            check_output(path, overwrite)
        if not is_file:
            self._check_others_in(out)
        if self.untrained is not None:
            place = out.with_stem(f"{out.stem}-untrained") if is_file else out / "untrained"
            self.untrained.assign_paths(boards, place, overwrite, is_file)

    def _check_others_in(self, folder: Path) -> None:
        """A folder is read as one model's results, so what stays in it must be this model's."""
        for path in sorted(set(folder.glob("*.sub")) - set(self.paths.values())):
            if path.stem.partition("-")[0] in TRACKS:
                model = read_submission(path).manifest.model
                if model.revision != self.revision or not self.name.startswith(model.name):
                    raise SightbenchError(
                        f"{path} is of another model than {self.name}, or of other weights, and "
                        "the folder would mix the two. Name another folder, or delete that file."
                    )

    def add(self, board: str, submission: Submission, controls: Sequence[str] = ()) -> None:
        self._results[board] = score_submission(submission)
        self.submissions[board], self._controls[board] = submission, controls

    def reason(self, board: str) -> str:
        error = self.failures[board]
        is_ours = isinstance(error, SightbenchError)
        return str(error) if is_ours else f"{type(error).__name__}: {error}"

    def section(self, board: str) -> Section:
        if board not in self._sections:
            section = beside_baselines(self.submissions[board], self[board], self._controls[board])
            if self.untrained and board in self.untrained:
                gain = f"Gain over {self.untrained.name}, paired: {self.gain(board)}."
                section = replace(section, notes=[gain, *section.notes])
            self._sections[board] = section
        return self._sections[board]

    @property
    def heading(self) -> str:
        is_quick = any(result.manifest.quick for result in self.values())
        return f"Report card for {self.name}" + " (quick run)" * is_quick

    def text(self, board: str) -> str:
        if board in self.failures:
            return f"{_title(board)}: failed\n{wrapped(self.reason(board))}"
        return card_section(_title(board), self.section(board))

    def __repr__(self) -> str:
        return "\n\n".join([self.heading, *map(self.text, (*self, *self.failures))])

    def _repr_html_(self) -> str:
        sections = {_title(board): self.section(board) for board in self}
        return card_html(self.heading, sections, [self.text(board) for board in self.failures])


def _title(board: str) -> str:
    track, _, config = board.partition("/")
    return get_track(track).title + (f", {config}" if config else "")
