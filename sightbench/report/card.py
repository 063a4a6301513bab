"""A model's results on each board that it ran."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.outputs import check_output
from sightbench.core.result import Result, aligned
from sightbench.core.stats import Score
from sightbench.core.submission import Submission, read_submission
from sightbench.report import render
from sightbench.report.columns import column_of, other_data
from sightbench.report.pairs import compare_pair, same_items
from sightbench.report.rows import Row
from sightbench.report.sources import (
    LoadedResult,
    is_partial,
    on_items_of,
    on_shipped_people,
    peers,
)
from sightbench.report.tables import wrapped
from sightbench.tracks import TRACKS, get_track
from sightbench.tracks.scoring import score_submission

_BEST_SHOWN = {"model": 3, "trivial": 2, "reference": 1}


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
    _sections: dict[str, tuple[list[list[str]], list[str]]] = field(default_factory=dict)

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
                # A read-out may add to the network's name, as in "mine (no examples)".
                names = {name.partition(" (")[0] for name in (model.name, self.name)}
                if model.revision != self.revision or len(names) > 1:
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

    def section(self, board: str) -> tuple[list[list[str]], list[str]]:
        """The cells of the board's table, and the notes on its other rows."""
        if board not in self._sections and self[board].scores:
            own = LoadedResult(self.submissions[board], result=self[board])
            controls, notes, copies = list(self._controls[board]), [], []
            if self.untrained and board in self.untrained:
                controls = [name for name in controls if name != self.untrained.name]
                notes.append(f"Gain over {self.untrained.name}, paired: {self.gain(board)}.")
                copies.append(Row([LoadedResult(self.untrained[board])], role="control"))
            rows = _beside_shipped(own, controls, notes)
            rows += [copy for copy in copies if same_items(rows[0].result, copy.result)]
            column = column_of(rows)
            self._sections[board] = column.cells(column.scores, rows[0]), notes
        return self._sections.get(board, ([], []))

    @property
    def heading(self) -> str:
        is_quick = any(result.manifest.quick for result in self.values())
        return f"Report card for {self.name}" + " (quick run)" * is_quick

    def text(self, board: str) -> str:
        if board in self.failures:
            return f"{_title(board)}: failed\n{wrapped(self.reason(board))}"
        heading, cells, notes = self._printed(board)
        return "\n".join([heading, *[aligned(cells)] * bool(cells), *map(wrapped, notes)])

    def _printed(self, board: str) -> tuple[str, list[list[str]], list[str]]:
        result, (cells, notes) = self[board], self.section(board)
        extent = ", ".join([*other_data(result), str(result.coverage)])
        heading = f"{_title(board)}: {result.manifest.track}/{result.manifest.config} ({extent})"
        unranked = [f"Unranked: {result.unranked}"] if result.unranked else []
        return heading, cells, [*unranked, *notes, *result.manifest.model.notes, *result.notes]

    def __repr__(self) -> str:
        return "\n\n".join([self.heading, *map(self.text, (*self, *self.failures))])

    def _repr_html_(self) -> str:
        sections, failures = map(self._printed, self), map(self.text, self.failures)
        return str(render("card", heading=self.heading, sections=sections, failures=failures))


def _beside_shipped(own: LoadedResult, controls: Sequence[str], notes: list[str]) -> list[Row]:
    """Its row, and then the controls and the best few of each role. It adds to the `notes`."""
    fitting, track = peers(own.result), get_track(own.manifest.track)
    entries = [entry for entry in fitting if entry.name in (*controls, track.human_row)]
    for role, most in _BEST_SHOWN.items():
        entries += [e for e in fitting if e.role == role and e not in entries][:most]
    if not entries:
        notes.append(
            "No shipped row is for this data. Run a baseline with the same options, and compare."
        )
        return [Row([own])]
    board, rows = own.result.board, {}
    if not any(e.result.board.family == board.family for e in entries):
        own = on_shipped_people(own, entries[0])
    for entry in entries:
        with suppress(SightbenchError):  # A shipped row on a subset may lack these items.
            row = on_items_of(entry, own)
            compare_pair(own.result, row.result)
            rows[entry] = Row([row], role="control" * (entry.name in controls))
    if not rows:
        notes.append(
            "The shipped rows follow other people or answer other items, so none is shown."
        )
    elif is_partial(own.result):
        notes.append("The other rows come from full runs, and are scored on the same subset.")
    if own.result.board.family != board.family:
        notes.append(f"The table is on the shipped rows' board, “{own.result.board.title}”.")
    guests: dict[str, list[str]] = {}
    for entry in rows:
        if entry.result.board.variant != board.variant:
            guests.setdefault(entry.result.board.title, []).append(entry.name)
    notes += [f"From the board “{title}”: {listed(names)}." for title, names in guests.items()]
    if absent := [name for name in controls if all(entry.name != name for entry in rows)]:
        notes.append(f"No row is shipped for the control {listed(absent)}.")
    return [Row([own]), *rows.values()]


def _title(board: str) -> str:
    track, _, config = board.partition("/")
    return get_track(track).title + (f", {config}" if config else "")
