"""One model through each track that it can do, and its report card."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.core.files import StrPath
from sightbench.core.models import ModelInfo, describe
from sightbench.core.options import Selection, checked
from sightbench.core.result import Result, with_model
from sightbench.core.submission import Submission
from sightbench.report.card import Section, card_html, card_section, wrapped
from sightbench.runner import loading, outputs, running
from sightbench.studies.requests import Request
from sightbench.studies.shipped import beside_baselines
from sightbench.tracks import get_track
from sightbench.tracks.scoring import open_submission, score_submission


@dataclass(eq=False, repr=False)
class ReportCard(Mapping[str, Result]):
    """A model's `Result` on each track, by the track's name. It prints beside people and baselines.

    `submissions` has its predictions, and `failures` the error of each track that gave no result.
    """

    name: str
    submissions: dict[str, Submission] = field(default_factory=dict)
    failures: dict[str, Exception] = field(default_factory=dict)
    _results: dict[str, Result] = field(default_factory=dict)
    _controls: dict[str, Sequence[str]] = field(default_factory=dict)
    _sections: dict[str, Section] = field(default_factory=dict)

    def __getitem__(self, track: str) -> Result:
        if track in self.failures:
            raise KeyError(f"{track} failed: {self.reason(track)}")
        return self._results[track]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def save(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Write each submission as `folder/TRACK.sub`, as `sightbench run` does."""
        for track, path in outputs.output_paths(list(self), Path(folder), None, overwrite).items():
            self.submissions[track].save(path, overwrite=overwrite)

    def add(self, submission: Submission, controls: Sequence[str] = ()) -> None:
        track = submission.manifest.track
        self._results[track] = score_submission(submission)
        self.submissions[track], self._controls[track] = submission, controls

    def run(
        self,
        model: Any,
        track: str,
        selection: Selection[Any],
        resume: bool = False,
        path: Path | None = None,
        name: str | None = None,
        seed: int | None = None,
        overwrite: bool = False,
    ) -> None:
        """A track that fails loses no other. `name` and `seed` go into the model's record."""
        chosen = get_track(track)
        try:
            submission = open_submission(running.run(model, chosen, selection, resume), name=name)
            if seed is not None:
                parameters = {**submission.manifest.model.parameters, "seed": seed}
                submission = with_model(submission, parameters=parameters)
            if path:
                submission.save(path, overwrite=overwrite)
            self.add(submission, chosen.declarations.of(running.for_track(model, track)).controls)
        except Exception as error:
            self.failures[track] = error

    def reason(self, track: str) -> str:
        error = self.failures[track]
        is_ours = isinstance(error, SightbenchError)
        return str(error) if is_ours else f"{type(error).__name__}: {error}"

    def section(self, track: str) -> Section:
        if track not in self._sections:
            controls = self._controls[track]
            self._sections[track] = beside_baselines(self.submissions[track], self[track], controls)
        return self._sections[track]

    @property
    def heading(self) -> str:
        is_quick = any(result.manifest.quick for result in self.values())
        return f"Report card for {self.name}" + " (quick run)" * is_quick

    def text(self, track: str) -> str:
        title = get_track(track).title
        if track in self.failures:
            return f"{title}: failed\n{wrapped(self.reason(track))}"
        return card_section(title, self.section(track))

    def __repr__(self) -> str:
        return "\n\n".join([self.heading, *map(self.text, (*self, *self.failures))])

    def _repr_html_(self) -> str:
        sections = {get_track(track).title: self.section(track) for track in self}
        return card_html(self.heading, sections, [self.text(track) for track in self.failures])


def new_card(model: Any, name: str | None) -> ReportCard:
    shown = describe(model).name if name is None else name
    return ReportCard(checked(ModelInfo, {"name": shown}, "model's").name)


def announce(name: str, track: str, selection: Selection[Any]) -> None:
    print(f"Running {name} on {track}/{selection.config}", file=sys.stderr)


def report_failures(cards: Sequence[ReportCard]) -> None:
    """Where nothing ran, the first error is raised. Otherwise each is a warning."""
    if not any(cards):
        raise next(error for card in cards for error in card.failures.values())
    for card in cards:
        for track in card.failures:
            message = f"{card.name} has no result on {track}. {card.reason(track)}"
            warnings.warn(message, SightbenchWarning, stacklevel=3)


def evaluate(
    model: Any,
    track: str | Sequence[str] | None = None,
    config: str | int | None = None,
    split: str = "test",
    *,
    data_dir: StrPath | None = None,
    name: str | None = None,
    quick: bool = False,
    resume: bool = False,
    **options: Any,
) -> ReportCard:
    """Run a model on every track that it can do, and score it.

    Args:
        model: A torch module, what `backbone` or `load_model` returns, a name for `load_model`, or
            any object with a track's methods.
        track: One track or several. By default, all that the model can do.
        config, data_dir, options: Each goes to the track that it belongs to.
        name: The model's name in the results.
        quick: Answer a small, fixed subset of each track. The results take no rank.
        resume: Let a model of your own go on from an interrupted run.

    Returns:
        A mapping from track to `Result`, which prints as the report card. If only some tracks
        fail, the others are kept, and each failure gives a warning.

    Example:
        >>> card = sb.evaluate(module, quick=True)
        >>> card["cvr"].scores["accuracy"]
    """
    model = loading.load_model(model, {})
    card = new_card(model, name)
    selections = Request(track, config, split, data_dir, quick, options).selections(model)
    for each, selection in selections.items():
        announce(card.name, each, selection)
        card.run(model, each, selection, resume, name=name)
    report_failures([card])
    return card
