"""What local and served models share: the three abilities, and asking each question only once."""

from __future__ import annotations

import copy
import dataclasses
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import Field

from sightbench.adapters.vlm import pictures, prompts
from sightbench.adapters.vlm.prompts import Question
from sightbench.adapters.vlm.replies import Reply, StoredReply, Tally, quoted
from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.options import Typed
from sightbench.core.progress import progress

if TYPE_CHECKING:
    from sightbench.tracks.cvr.protocol import Problems

Answer = list[float] | None
"""Each option's probability, or None for a reply that is no answer."""

RECENT, MOST_CUT_OFF = 10, 5
"""A run stops when so many of its recent replies were cut off."""
FIRST_REPLIES = 10
"""A run stops when none of its first so many replies is an answer."""


class Settings(Typed):
    likelihoods: bool = True
    max_tokens: int = Field(1024, ge=1, strict=True)
    examples: int = Field(0, ge=0, strict=True)


class Vlm(ABC):
    """`settings` are recorded, and with the name they hold all that could change a reply."""

    pretrained = True
    keeps_replies = True

    def __init__(self, name: str, settings: dict[str, Any], examples: int) -> None:
        self.name = name
        self._settings = settings
        self._examples = examples
        self._train: Problems | None = None
        self._track: str | None = None
        self._tally = Tally()

    def choose(self, panels: np.ndarray, task: str) -> np.ndarray:
        """The model is told neither the task nor its rule."""
        examples = self._examples_of(task)
        prompt = prompts.ODD_PANEL_AFTER_EXAMPLES if examples else prompts.ODD_PANEL
        questions = [Question(prompt, (pictures.panel_sheet(four),), examples) for four in panels]
        scores = [each or [-np.inf] * 4 for each in self._answers(questions, task)]
        return np.array(scores).reshape(-1, 4)

    def judge(
        self, image: np.ndarray, ppd: float, first_mask: np.ndarray, second_mask: np.ndarray
    ) -> float | None:
        """Asked twice with the marks exchanged, so a liking for a letter or a colour cancels."""
        stimulus = pictures.stimulus_picture(image)
        questions = [
            Question(prompts.BRIGHTER_TARGET, (stimulus, pictures.locator_picture(image, *masks)))
            for masks in ((first_mask, second_mask), (second_mask, first_mask))
        ]
        as_a, as_b = self._answers(questions, "targets")
        return None if as_a is None or as_b is None else as_a[0] * as_b[1] - as_a[1] * as_b[0]

    def name_quadrant(self, image: np.ndarray, target: str) -> int | None:
        """1 is the top left, 2 the top right, 3 the bottom left and 4 the bottom right."""
        return self.name_quadrants(image[None], [target])[0]

    def name_quadrants(self, images: np.ndarray, targets: Sequence[str]) -> list[int | None]:
        prompt = prompts.TARGET_QUADRANT
        questions = [
            Question(dataclasses.replace(prompt, text=prompt.text.format(target=target)), (image,))
            for image, target in zip(images, targets, strict=True)
        ]
        answers = self._answers(questions, "displays")
        return [None if answer is None else int(np.argmax(answer)) + 1 for answer in answers]

    @property
    def fit(self) -> Callable[[Problems, Problems | None], None]:
        """There only when examples are asked for, since a model with `fit` counts as trained."""
        if not self._examples:
            raise AttributeError("fit")
        return self._take_examples

    def before_run(self, questions: int) -> None:
        self._tally = Tally(expected=questions * (2 if self._track == "brightness" else 1))
        each = f", each with {self._examples:,} examples" if self._examples else ""
        print(
            f"{self.name} will be asked {self._tally.expected:,} questions{each}.", file=sys.stderr
        )

    @property
    def parameters(self) -> dict[str, Any]:
        used = {
            track: {"version": prompt.version, "text": prompt.text}
            for track, prompt in prompts.PROMPTS.items()
            if self._track in (None, track)
        }
        if self._examples:
            prompt = prompts.ODD_PANEL_AFTER_EXAMPLES
            used["cvr"] = {
                "version": prompt.version,
                "text": prompt.text,
                "example": prompts.EXAMPLE,
            }
        record = {"examples": self._examples, "prompts": used, "replies": self._tally.ways_read()}
        return self._settings | record

    @property
    def notes(self) -> list[str]:
        shown = f"Each prompt showed the first {self._examples:,} of its task's training problems."
        return self._tally.notes() + [shown] * bool(self._examples)

    @property
    def unranked(self) -> str | None:
        return self._tally.unranked()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy has examples of its own. It shares the network and the run's tally."""
        return copy.copy(self)

    @abstractmethod
    def _reply(self, question: Question) -> Reply:
        """Put one question to the model."""

    def _each(self, questions: Sequence[Question]) -> Iterator[Answer]:
        return map(self._ask, questions)

    def _read_out_for(self, track: str, config: str | None = None) -> Self:
        """The same model, with a record of this track's prompt and replies only."""
        fresh = copy.copy(self)
        fresh._track, fresh._tally = track, Tally()
        fresh._examples = self._examples if track == "cvr" else 0
        return fresh

    def _take_examples(self, train: Problems, validation: Problems | None) -> None:
        self._train = train

    def _examples_of(self, task: str) -> tuple[tuple[pictures.Picture, str], ...]:
        if not self._examples:
            return ()
        tasks = [] if self._train is None else self._train.tasks
        rows = [row for row, own in enumerate(tasks) if own == task][: self._examples]
        if self._train is None or len(rows) < self._examples:
            raise SightbenchError(
                f"The parameter examples is {self._examples:,}, but this run has {len(rows):,} "
                f"training problems of {task}. Ask for no more than that."
            )
        solved = zip(self._train.panels(rows), self._train.labels[rows], strict=True)
        return tuple((pictures.panel_sheet(four), pictures.LETTERS[odd]) for four, odd in solved)

    def _answers(self, questions: Sequence[Question], label: str) -> list[Answer]:
        tally = self._tally
        answers = [*progress(self._each(questions), label, len(questions), "question")]
        if tally.reused and len(tally.replies) == tally.expected:
            print(f"{tally.reused:,} of {tally.expected:,} replies were reused.", file=sys.stderr)
        return answers

    def _ask(self, question: Question) -> Answer:
        reply, tally = self._stored_or_new(question), self._tally
        answer = reply.probabilities(question.prompt.options)
        with tally.lock:
            tally.replies.append((reply, answer is not None))
            first, recent = tally.replies[:FIRST_REPLIES], tally.replies[-RECENT:]
            tally.reused += reply.run != tally.run
            if reply.run != tally.run and tally.reused == 1:
                print(f"Reusing replies that {self.name} gave earlier.", file=sys.stderr)
        if sum(each.is_cut_off for each, _ in recent) >= MOST_CUT_OFF:
            limit = self._settings["max_tokens"]
            raise SightbenchError(
                f"The replies of {self.name} keep being cut off ({MOST_CUT_OFF} of the last "
                f"{len(recent)}), so the run has stopped. Reasoning counts against the limit "
                f"of {limit:,} tokens. Raise it with --param max_tokens={4 * limit}, or let the "
                "model reason less. The finished replies are kept, and will not be asked for again."
            )
        if len(first) == FIRST_REPLIES and not any(is_answer for _, is_answer in first):
            raise SightbenchError(
                f"The run has stopped, since the first {len(first)} replies of {self.name} "
                f"were no answer{quoted(each for each, _ in first)}. Check that the model "
                "takes images and has its chat template, or change structured or likelihoods."
            )
        return answer

    def _stored_or_new(self, question: Question) -> Reply:
        place = self._place_of(question)
        if (reply := place.read()) is None:
            files.check_writable(place.path)  # A reply may cost money, so find out before asking.
            place.write(reply := self._stamped(self._reply(question)))
        return reply

    def _stamped(self, reply: Reply) -> Reply:
        stamp = {"run": self._tally.run, "max_tokens": self._settings["max_tokens"]}
        return reply.model_copy(update=stamp)

    def _place_of(self, question: Question) -> StoredReply:
        return StoredReply(self.name, self._tally.served_as, self._settings, question)
