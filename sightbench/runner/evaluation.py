"""Models through the boards that they can do, each to its report card."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.core.files import StrPath
from sightbench.core.models import ModelInfo, describe
from sightbench.core.options import Selection, checked
from sightbench.core.progress import tell
from sightbench.core.result import with_model
from sightbench.report.card import ReportCard
from sightbench.runner import loading, running
from sightbench.runner.identity import seed_group
from sightbench.runner.running import Request, Target


class Entrant:
    """A model and the card that it fills. With `controls`, its untrained copy is its `control`.

    `name` and `seed` go into its submissions. `family` is shared by the seeds of one model, where
    the model's own source does not tell.
    """

    def __init__(
        self,
        model: Any,
        name: str | None,
        controls: bool = False,
        seed: int | None = None,
        family: str | None = None,
    ) -> None:
        self.model, self.name, self.seed, self.family = model, name, seed, family
        info = describe(model)
        shown = checked(ModelInfo, {"name": info.name if name is None else name}, "model's").name
        if controls and not callable(getattr(model, "untrained", None)):
            raise SightbenchError(
                f"--controls runs a network again with random weights, and {shown} is no backbone. "
                "Leave it out, or give the model a method untrained() that returns such a copy."
            )
        control_name = name and f"{name} (untrained)"
        self.control = Entrant(model.untrained(), control_name) if controls else None
        self.card: ReportCard = ReportCard(shown, info.revision)
        self.card.untrained = self.control.card if self.control else None

    def run(self, board: str, target: Target, request: Request) -> None:
        """A board that fails loses no other."""
        track, selection = target
        try:
            submission = running.run(self.model, track, selection, request.resume)
            submission = with_model(submission, **self._record(submission.manifest.model))
            if path := self.card.paths.get(board):
                submission.save(path, overwrite=request.overwrite)
            read_out = running.for_track(self.model, track.name, selection.config)
            self.card.add(board, submission, track.declarations.of(read_out).controls)
        except Exception as error:
            self.card.failures[board] = error

    def _record(self, info: ModelInfo) -> dict[str, Any]:
        seed = {} if self.seed is None else {"seed": self.seed}
        group = seed_group(self.family, describe(self.model).parameters | seed)
        return {
            "name": self.name or info.name,
            "parameters": info.parameters | seed,
            "seed_group": group or info.seed_group,
        }


def fill_cards(
    entrants: Sequence[Entrant], targets: Mapping[str, Target], request: Request
) -> None:
    """Several entrants are layers of one network, which encodes each image once for all."""
    for board, (track, selection) in targets.items():
        if len(targets) > 1:
            names = ", ".join(each.card.name for each in entrants)
            tell(f"Running {names} on {track.name}/{selection.config}")
        runs = [partial(each.run, board, targets[board], request) for each in entrants]
        if len(runs) == 1:
            runs[0]()
        else:
            from sightbench.adapters.backbones.sharing import run_together

            run_together([each.model._backbone for each in entrants], runs)
    for control in filter(None, (each.control for each in entrants)):
        own = {board: (track, _for_control(each)) for board, (track, each) in targets.items()}
        fill_cards([control], own, request)


def _for_control(selection: Selection[Any]) -> Selection[Any]:
    """Its figures or maps would replace the model's, so it writes none."""
    folders = dict.fromkeys(selection.options.OUTPUT_FOLDERS)
    return replace(selection, options=selection.options.model_copy(update=folders))


def report_failures(cards: Sequence[ReportCard]) -> None:
    """Each is a warning, but where nothing ran, the first is raised."""
    every = [each for card in cards for each in (card, card.untrained) if each is not None]
    failed = [(card, board) for card in every for board in card.failures]
    for card, board in failed if any(cards) else failed[1:]:
        message = f"{card.name} has no result on {board}. {card.reason(board)}"
        warnings.warn(message, SightbenchWarning, stacklevel=3)
    if not any(cards):
        raise next(iter(cards[0].failures.values()))


def evaluate(
    model: Any,
    track: str | Sequence[str] | None = None,
    config: str | int | None = None,
    split: str = "test",
    *,
    data_dir: StrPath | None = None,
    name: str | None = None,
    quick: bool = False,
    controls: bool = False,
    resume: bool = False,
    out: StrPath | None = None,
    overwrite: bool = False,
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
        controls: Also run the network with random weights. Its card is `card.untrained`.
        resume: Let a model of your own go on from an interrupted run.
        out: A folder that gets each submission as it is finished. A `.sub` file gets only the main
            board's, and so does any path that is no folder yet, where one track is named.
        overwrite: Replace a file there even if sightbench did not write it.

    Returns:
        A mapping from board to `Result`, which prints as the report card. A track's main board
        goes by the track's name, and a further one by "track/config". If only some boards fail,
        the others are kept, and each failure gives a warning.

    Example:
        >>> card = sb.evaluate(module, quick=True)
        >>> card["cvr"].scores["accuracy"]
    """
    model = loading.load_model(model, {})
    place = None if out is None else Path(out).expanduser()
    request = Request(track, config, split, data_dir, quick, options, resume, overwrite)
    is_file = False
    if place is not None and not place.is_dir():
        is_file = isinstance(track, str) or place.suffix == ".sub"
    targets = request.targets(model, main_only=is_file)
    entrant = Entrant(model, name, controls, family=name)
    if place is not None:
        entrant.card.assign_paths(list(targets), place, overwrite, is_file)
    fill_cards([entrant], targets, request)
    report_failures([entrant.card])
    return entrant.card
