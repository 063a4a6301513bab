"""What Try it offers: solving problems by hand, beside the entries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from sightbench.report.exhibits import Answer, Exhibit
from sightbench.tracks.cvr.data import GROUPS
from sightbench.tracks.cvr.drawings import LETTERS, PANEL_COLUMNS, panel_drawings
from sightbench.tracks.cvr.gallery import (
    choice_of,
    choice_text,
    galleries,
    people,
    rule_of,
    training_of,
)
from sightbench.tracks.exploring import Entrant
from sightbench.tracks.playing import Playground, Turn

RIVALS_SHOWN = 16


class Problem(NamedTuple):
    task: str
    number: int


class Attempt(NamedTuple):
    problem: Problem
    label: int
    choice: int


@dataclass(frozen=True)
class Quiz:
    subject: str
    problem: Problem
    attempts: tuple[Attempt, ...] = ()
    answered: bool = False


class CvrPlayground(Playground[Quiz]):
    subject_noun = "Tasks"
    subjects = {
        "elementary": "Elementary: one relation",
        "compositions": "Compositions: harder",
    }
    button = "Next problem"

    def __init__(self) -> None:
        self._gallery = galleries()[0]

    def play(self, turn: Turn[Quiz]) -> tuple[Exhibit, Quiz]:
        quiz = turn.memory
        is_new = quiz is None or quiz.subject != turn.subject or turn.pressed
        if quiz is None or is_new:
            attempts = quiz.attempts if quiz else ()
            quiz = Quiz(turn.subject, self._unseen(turn, attempts), attempts)
        task, number = quiz.problem
        pngs, label = self._gallery.source(task).shuffled(number)
        if turn.click and turn.click.drawing < len(pngs) and not (is_new or quiz.answered):
            attempt = Attempt(quiz.problem, label, turn.click.drawing)
            quiz = replace(quiz, attempts=(*quiz.attempts, attempt), answered=True)
        scores = self._scores(quiz, turn.entrants()) if quiz.attempts else []
        if not quiz.answered:
            lead = "Three of these follow a rule. Click the one that does not."
            title = f"Problem {len(quiz.attempts) + 1}: which is the odd one out?"
            return Exhibit(
                title, lead, panel_drawings(pngs), PANEL_COLUMNS, scores, pick="drawing"
            ), quiz
        choice = quiz.attempts[-1].choice
        title = f"{'Right' if choice == label else 'No'}: the odd one is {LETTERS[label]}."
        notes = [
            f"This was test problem {number} of {task}. A model is told the task's name, and may "
            "have trained on it. You had neither."
        ]
        drawings = panel_drawings(pngs, label, choice)
        return Exhibit(
            title, rule_of(task), drawings, PANEL_COLUMNS, [*scores, people(task)], notes
        ), quiz

    def _unseen(self, turn: Turn[Quiz], attempts: Sequence[Attempt]) -> Problem:
        """A problem of one of the tasks that the visitor has met least."""
        met = [attempt.problem for attempt in attempts]
        tasks = turn.rng.permutation(GROUPS[turn.subject]).tolist()
        task = min(tasks, key=[problem.task for problem in met].count)
        numbers = turn.rng.permutation(self._gallery.source(task).size).tolist()
        return min((Problem(task, number) for number in numbers), key=met.count)

    def _scores(self, quiz: Quiz, entrants: Sequence[Entrant]) -> list[Answer]:
        right = sum(attempt.choice == attempt.label for attempt in quiz.attempts)
        tasks = {attempt.problem.task for attempt in quiz.attempts}
        rivals = (entrant for entrant in entrants if tasks & self._gallery.tasks_of(entrant))
        rows = [row for each in islice(rivals, RIVALS_SHOWN) if (row := self._rival(each, quiz))]
        alone = "" if rows else "No entry has answered these problems yet."
        return [Answer("You", f"{right} of {len(quiz.attempts)} right", "people", alone), *rows]

    def _rival(self, entrant: Entrant, quiz: Quiz) -> Answer | None:
        """Its score on those of the visitor's problems that it answered."""
        choices = [
            choice_of(entrant, self._gallery.source(task), number)
            for (task, number), *_ in quiz.attempts
        ]
        shared = [pair for pair in zip(quiz.attempts, choices, strict=True) if pair[1] is not None]
        if not shared:
            return None
        details = [f"this one: {choice_text(choices[-1])}"] if quiz.answered else []
        if len(shared) < len(choices):
            own = sum(attempt.choice == attempt.label for attempt, _ in shared)
            details.append(f"you have {own} of the {len(shared)} that it answered")
        right = sum(choice == attempt.label for attempt, choice in shared)
        detail = "; ".join([*details, training_of(entrant)])
        return Answer(
            entrant.name, f"{right} of {len(shared)} right", "neither", detail, entrant.tag
        )
