"""The accuracy of `objects` with its whole grammar, and without the terms that serve few tasks.

A term serves a task if the rule that `objects` states for the task has it. Terms that serve at most
two tasks are removed, and the model learns again. All problems are training problems of seed 1.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from types import SimpleNamespace
from unittest import mock

import numpy as np
from cvr_common import parser_for

from sightbench.baselines.cvr.objects import measures, model
from sightbench.core.progress import progress
from sightbench.loaders.cvr.grammar import Task
from sightbench.loaders.cvr.problems import make_problem

EXAMPLES, SEED, FEW_TASKS = 20, 1, 2


def run(tasks: Sequence[Task], count: int) -> Counter[str]:
    """Prints the accuracy, and gives the number of tasks that each term serves."""
    accuracies, served = [], Counter[str]()
    for task in progress(tasks, "Learning", unit="task"):
        drawn = (make_problem(task, "train", k, SEED).render() for k in range(EXAMPLES + count))
        labels = np.arange(EXAMPLES + count) % 4  # The odd panel is drawn last.
        panels = np.stack([np.roll(own, at + 1, 0) for own, at in zip(drawn, labels, strict=True)])
        train = SimpleNamespace(
            panels=panels.__getitem__, labels=labels[:EXAMPLES], tasks=[task.name] * EXAMPLES
        )
        learner = model.Objects()
        with mock.patch.object(model, "in_words", wraps=model.in_words) as stated:
            learner.fit(train, None)
        served.update({term for call in stated.call_args_list for term in call.args[0].measure})
        chosen = learner.choose(panels[EXAMPLES:], task.name).argmax(axis=1)
        accuracies.append(np.mean(chosen == labels[EXAMPLES:]))
    lowest = sorted(zip(np.round(accuracies, 2).tolist(), (t.name for t in tasks), strict=True))
    print(f"accuracy {np.mean(accuracies):.3f}; lowest: {lowest[:8]}")
    return served


def main() -> None:
    args = parser_for(__doc__, count=30).parse_args()
    served = run(args.tasks, args.count)
    grammar = {name: getattr(measures, name)() for name in ("all_statistics", "all_matchings")}
    terms = {term for costs in grammar.values() for measure in costs for term in measure} - {None}
    for fewest in (1, 0):
        rare = {term for term in terms if fewest <= served[term] <= FEW_TASKS}
        print(f"without the {len(rare)} of {len(terms)} terms that serve {fewest} to 2 tasks:")
        reduced = {
            name: mock.Mock(return_value={m: c for m, c in costs.items() if rare.isdisjoint(m)})
            for name, costs in grammar.items()
        }
        with mock.patch.multiple(measures, **reduced):
            run(args.tasks, args.count)


if __name__ == "__main__":
    main()
