"""What local and served models share: the two abilities, the cache of replies, and the record."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field

from sightbench.baselines.vlm import pictures
from sightbench.baselines.vlm.prompts import BRIGHTER_TARGET, ODD_PANEL, PROMPTS, Question
from sightbench.baselines.vlm.replies import Reply
from sightbench.core import files
from sightbench.core.options import Typed
from sightbench.core.progress import progress

MAX_TOKENS = 1024
_EXAMPLES, _EXAMPLE_LENGTH = 3, 100


class Settings(Typed):
    likelihoods: bool
    max_tokens: int = Field(ge=1, strict=True)


class Vlm(ABC):
    """`settings` are recorded, and with the name they hold all that could change a reply."""

    pretrained = True
    _caches_replies = True

    def __init__(self, name: str, settings: dict[str, Any]) -> None:
        self.name = name
        self._settings = settings
        self._prompts = PROMPTS
        self._heard: list[tuple[Reply, bool]] = []

    def choose(self, panels: np.ndarray, task: str) -> np.ndarray:
        """The model is told neither the task nor its rule."""
        questions = [Question(ODD_PANEL, (pictures.panel_sheet(four),)) for four in panels]
        shares = [each or [-np.inf] * 4 for each in self._answers(questions, task)]
        return np.array(shares).reshape(-1, 4)

    def judge(
        self, image: np.ndarray, ppd: float, first_mask: np.ndarray, second_mask: np.ndarray
    ) -> float | None:
        """Asked twice with the marks exchanged, so a liking for a letter or a colour cancels."""
        stimulus = pictures.stimulus_picture(image)
        questions = [
            Question(BRIGHTER_TARGET, (stimulus, pictures.locator_picture(image, *masks)))
            for masks in ((first_mask, second_mask), (second_mask, first_mask))
        ]
        as_a, as_b = self._answers(questions, "targets")
        return None if as_a is None or as_b is None else as_a[0] * as_b[1] - as_a[1] * as_b[0]

    @property
    def parameters(self) -> dict[str, Any]:
        prompts = {
            track: {"version": prompt.version, "text": prompt.text}
            for track, prompt in self._prompts.items()
        }
        read = Counter(
            "invalid" if not valid else "likelihoods" if reply.likelihoods else "text"
            for reply, valid in self._heard
        )
        replies = {way: read[way] for way in ("likelihoods", "text", "invalid")}
        return self._settings | {"prompts": prompts, "replies": replies}

    @property
    def notes(self) -> list[str]:
        of_all = f"of {len(self._heard):,} replies"
        invalid = Counter(_excerpt(reply.text) for reply, valid in self._heard if not valid)
        examples = "; ".join(f"{n:,} × {text}" for text, n in invalid.most_common(_EXAMPLES))
        remarks = Counter(remark for reply, _ in self._heard for remark in reply.remarks)
        notes = [f"{count:,} {of_all} {remark}." for remark, count in remarks.items()]
        if invalid:
            such_as = ", such as" if len(invalid) > _EXAMPLES else ":"
            notes.insert(0, f"{invalid.total():,} {of_all} were no answer{such_as} {examples}.")
        return notes

    @abstractmethod
    def _reply(self, question: Question) -> Reply:
        """Put one question to the model."""

    def _each(
        self, work: Callable[[Question], Reply], questions: Sequence[Question]
    ) -> Iterator[Reply]:
        return map(work, questions)

    def _read_out_for(self, track: str) -> Self:
        """The same model, with a record of this track's prompt and replies only."""
        fresh = copy.copy(self)
        fresh._prompts = {name: prompt for name, prompt in PROMPTS.items() if name == track}
        fresh._heard = []
        return fresh

    def _answers(self, questions: Sequence[Question], label: str) -> list[list[float] | None]:
        replies = self._each(self._kept_reply, questions)
        answers = []
        for reply, question in zip(
            progress(replies, label, len(questions), "question"), questions, strict=True
        ):
            answers.append(reply.shares(question.prompt.options))
            self._heard.append((reply, answers[-1] is not None))
        return answers

    def _kept_reply(self, question: Question) -> Reply:
        path = self._place_of(question)
        with suppress(OSError, ValueError):
            return Reply.model_validate_json(path.read_bytes())
        files.check_writable(path)  # A reply may cost money, so find out before asking.
        reply = self._reply(question)
        files.write_text(path, reply.model_dump_json(exclude_defaults=True))
        return reply

    def _place_of(self, question: Question) -> Path:
        shown = [[picture.shape, files.digest(picture.tobytes())] for picture in question.pictures]
        key = files.digest([self._settings, question.prompt.version, question.prompt.text, shown])
        return files.home() / "replies" / files.file_stem(self.name) / key[:2] / f"{key[:32]}.json"


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return repr(line[:_EXAMPLE_LENGTH] + "…" * (len(line) > _EXAMPLE_LENGTH)) if line else "(empty)"
