"""What Try it offers: a round of problems to solve by hand, beside people and the entries.

The field `round` seeds the problems, `answers` has a letter for each choice so far, and `next`
says that the visitor has moved on from the last answer.
"""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from sightbench.loaders.cvr.human import HUMAN_ACCURACY
from sightbench.loaders.cvr.registry import get_task
from sightbench.loaders.cvr.sources import Source
from sightbench.tracks.cvr.options import FEW_SHOT_SIZES, GROUPS
from sightbench.views.cvr.gallery import (
    LETTERS,
    PANEL_COLUMNS,
    choice_of,
    choice_text,
    galleries,
    panel_drawings,
    people,
    rule_of,
    training_of,
)
from sightbench.views.gallery import ShownEntry
from sightbench.views.item_view import Answer, ItemView, address
from sightbench.views.playground import Playground, PlayRequest

ROUND_LENGTH = 9
RIVALS_SHOWN = 16
_GALLERY = galleries((), {})[0]
_FAIRNESS = (
    "The comparison is not even. You see one problem of each task, with no examples. People in "
    "the study had 20 trials of a task with feedback, and a model may have trained on it."
)


class Attempt(NamedTuple):
    source: Source
    number: int
    choice: int

    @property
    def label(self) -> int:
        return int(self.source.labels()[self.number])


class CvrPlayground(Playground):
    subject_noun = "Tasks"
    subjects = {
        "elementary": "Elementary: one relation",
        "compositions": "Compositions: harder",
    }

    def play(self, request: PlayRequest) -> Sequence[ItemView]:
        seed = request.count("round", date.today().toordinal())
        problems = round_of(request.subject, seed)
        letters = "".join(takewhile(LETTERS.__contains__, request.fields.get("answers", "")))
        letters = letters[:ROUND_LENGTH]
        attempts = [
            Attempt(*problem, LETTERS.index(letter))
            for problem, letter in zip(problems, letters, strict=False)
        ]
        request = replace(request, fields={**request.fields, "round": str(seed)})
        again = request.link(round=secrets.randbelow(10**6), answers="", next="")
        if attempts and not request.fields.get("next"):
            return [_feedback(request, attempts, again)]
        if len(attempts) == ROUND_LENGTH:
            return _summary(request, attempts, again)
        source, number = problems[len(attempts)]
        panels = panel_drawings(source.shuffled(number)[0])
        question = ItemView(
            f"Problem {len(attempts) + 1} of {ROUND_LENGTH}: which is the odd one out?",
            "Three of these follow a rule. Click the one that does not.",
            [
                replace(panel, link=request.link(answers=letters + letter, next=""))
                for panel, letter in zip(panels, LETTERS, strict=True)
            ],
            PANEL_COLUMNS,
            [_own_score(attempts)] if attempts else [],
        )
        return [question]


def round_of(subject: str, seed: int) -> list[tuple[Source, int]]:
    """Different tasks that people did too, each with a problem that every config contains."""
    rng = np.random.default_rng(seed)
    tasks = rng.permutation([task for task in GROUPS[subject] if task in HUMAN_ACCURACY]).tolist()
    numbers = rng.integers(FEW_SHOT_SIZES["test"], size=ROUND_LENGTH).tolist()
    return [(_GALLERY.source(task), number) for task, number in zip(tasks, numbers, strict=False)]


def _feedback(request: PlayRequest, attempts: Sequence[Attempt], again: str) -> ItemView:
    source, number, choice = attempts[-1]
    pngs, label = source.shuffled(number)
    onward = "Next problem" if len(attempts) < ROUND_LENGTH else "See your result"
    return ItemView(
        f"{'Right' if choice == label else 'No'}: the odd one is {LETTERS[label]}.",
        rule_of(source.task),
        panel_drawings(pngs, label, choice),
        PANEL_COLUMNS,
        [_own_score(attempts), people(source.task), *_rivals(request, attempts, with_last=True)],
        [f"This was test problem {number} of {source.task}.", _FAIRNESS],
        buttons={onward: request.link(next=1), "Start again": again},
    )


def _summary(request: PlayRequest, attempts: Sequence[Attempt], again: str) -> list[ItemView]:
    own = _own_score(attempts)
    accuracies = [HUMAN_ACCURACY[attempt.source.task].accuracy for attempt in attempts]
    detail = (
        f"Expected from their mean accuracy on these tasks, {np.mean(accuracies):.1%}, in Zerroug "
        "et al. (2022). They saw other problems."
    )
    expected = f"{sum(accuracies):.1f} of {len(attempts)} right"
    scores = [own, Answer("People", expected, "people", detail, "reported")]
    problems = [
        Answer(
            f"{place}. {each.source.task}",
            f"you chose {LETTERS[each.choice]}",
            "right" if each.choice == each.label else "wrong",
            f"{get_task(each.source.task).rule} People: {accuracy:.0%} on the task.",
            link=address(
                {"tab": "explore", "track": "cvr", "item": each.source.ids()[each.number]}
            ),
        )
        for place, (each, accuracy) in enumerate(zip(attempts, accuracies, strict=True), 1)
    ]
    return [
        ItemView(
            f"You got {own.text}",
            f"Guessing would give {len(attempts) / 4:g}. The models answered the same problems.",
            answers=[*scores, *_rivals(request, attempts, with_last=False)],
            notes=[_FAIRNESS],
            buttons={"Play another round": again},
        ),
        ItemView("Problem by problem", "Each one opens in Explore.", answers=problems),
    ]


def _own_score(attempts: Sequence[Attempt]) -> Answer:
    right = sum(attempt.choice == attempt.label for attempt in attempts)
    return Answer("You", f"{right} of {len(attempts)} right", "people")


def _rivals(request: PlayRequest, attempts: Sequence[Attempt], with_last: bool) -> list[Answer]:
    tasks = {attempt.source.task for attempt in attempts}
    entries: dict[tuple[str, ...], ShownEntry] = {}
    for each in request.entries().values():
        if tasks & _GALLERY.tasks_of(each):
            # A model that stands on both `all` and `elementary` would otherwise be listed twice.
            entries.setdefault((each.name, each.tag, training_of(each)), each)
    rows = (_rival(entry, attempts, with_last) for entry in entries.values())
    rivals = [answer for _, answer in sorted(filter(None, rows), key=lambda row: -row[0])]
    if rest := rivals[RIVALS_SHOWN:]:
        rivals[RIVALS_SHOWN:] = [Answer(f"and {len(rest)} more", f"at best {rest[0].text}")]
    return rivals


def _rival(
    entry: ShownEntry, attempts: Sequence[Attempt], with_last: bool
) -> tuple[int, Answer] | None:
    """Its score on those of the visitor's problems that it answered."""
    choices = [choice_of(entry, attempt.source, attempt.number) for attempt in attempts]
    shared = [pair for pair in zip(attempts, choices, strict=True) if pair[1] is not None]
    if not shared:
        return None
    details = [f"this problem: {choice_text(choices[-1])}"] if with_last else []
    if len(shared) < len(choices):
        own = sum(attempt.choice == attempt.label for attempt, _ in shared)
        details.append(f"you have {own} of the {len(shared)} that it answered")
    right = sum(choice == attempt.label for attempt, choice in shared)
    detail = "; ".join([*details, training_of(entry)])
    return right, Answer(
        entry.name, f"{right} of {len(shared)} right", "neither", detail, entry.tag
    )


PLAYGROUND = CvrPlayground()
