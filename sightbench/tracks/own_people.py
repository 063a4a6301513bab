"""A model's result on the items that a user's own participants answered, beside theirs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.result import OWN_PEOPLE, PARTS, Coverage, Result, parts_table
from sightbench.core.stats import Score, correlation_score, share_score
from sightbench.metrics import people as metrics
from sightbench.readers.trials import People, read_trials

ACCURACY = "accuracy_same_items"
_FEWEST_GROUPS = 5
_UNDEFINED = "the model's or people's answers do not vary enough."


@dataclass(frozen=True)
class AnswerKey:
    """`items` has the `group` and the right `answer` by id. `heading` is our name for an answer."""

    items: pd.DataFrame
    groups: str
    heading: str
    answers: range


def marked_trials(people: People, key: AnswerKey, options: Mapping[str, Any]) -> pd.DataFrame:
    """Each trial, with its `group` and whether it was `correct`: NaN without an answer."""
    # Panels count from 0, and people's keys often from 1. Only the answers can show which.
    may_shift = key.answers.start == 0 and "keys" not in options
    codes = {
        str(answer): answer for answer in range(key.answers.start, key.answers.stop + may_shift)
    }
    trials = read_trials(people, key.items.index, key.heading, codes, timed=True, **options)
    given = set(trials["answer"])
    if may_shift and (0 in given) == (key.answers.stop in given):
        raise SightbenchError(
            "People's answers do not show whether the first panel is 0 or 1. Say so with --keys, "
            "as in --keys 1=0,2=1,3=2,4=3."
        )
    answers = trials["answer"] - (may_shift and 0 not in given)
    own = key.items.loc[trials["item"]].set_axis(trials.index)
    correct = (answers == own["answer"]).astype(float).where(answers.notna())
    return trials.assign(group=own["group"], correct=correct)


def beside_people(result: Result, trials: pd.DataFrame, groups: str) -> Result:
    """It is a result of its own, on a board that ranks nobody."""
    name = result.manifest.model.name
    if result.items is None:
        raise SightbenchError(f"The result of {name} has no single answers. Give its submission.")
    items = result.items.set_index("id")
    answered = trials.dropna(subset="correct")
    shared = answered[answered["item"].isin(items.index)]
    if shared.empty:
        raise SightbenchError(f"{name} answered none of the people's items. Run it on those.")
    people = shared.pivot_table("correct", "participant", "item")
    model = items["correct" if "correct" in items else "value"][people.columns]
    group = shared.groupby("item")["group"].first()
    scores = {
        "error_consistency": metrics.error_consistency(model.to_numpy(), people.to_numpy()),
        ACCURACY: share_score(model, "items"),
    }
    human = {
        "error_consistency": metrics.consistency_ceiling(people.to_numpy()),
        ACCURACY: metrics.accuracy(people.to_numpy()),
    }
    # A correlation over a few tasks says little, so it is then over the items.
    over, unit = (
        (group, groups) if group.nunique() >= _FEWEST_GROUPS else (group.index.to_series(), "items")
    )
    own, theirs = model.groupby(over).mean(), people.mean().groupby(over).mean()
    scores["difficulty_r_people"] = correlation_score(own, theirs, unit)
    notes = [
        f"Your {len(people):,} participants and the model share {len(model):,} items. People's "
        "error_consistency is that among themselves, which is its ceiling."
    ]
    if (reliability := metrics.reliability(people.T.groupby(over).mean().T.to_numpy())) is not None:
        human["difficulty_r_people"] = Score(reliability**0.5, None, None, len(people), "people")
        notes.append(
            f"The split-half reliability of people's difficulty is {reliability:.3f}. Its square "
            "root is the ceiling of difficulty_r_people."
        )
    if len(times := shared["rt"].groupby(shared["item"].map(over)).median().dropna()):
        for into, right in ((scores, own), (human, theirs)):
            into["response_time_r"] = correlation_score(1 - right[times.index], times, unit, True)
    if len(trials) > len(shared):
        notes.append(
            f"Left out: {len(trials) - len(answered):,} trials without an answer, and "
            f"{len(answered) - len(shared):,} on items that the model did not answer."
        )
    rows = []
    for title, ids in group.groupby(group).groups.items():
        score = metrics.accuracy(people[ids].to_numpy())
        rows.append((title, len(ids), model[ids].mean(), score.value, score.low, score.high))
    table = pd.DataFrame(rows, columns=[groups, "items", "model", "people", "low", "high"])
    covers = {str(title): list(ids) for title, ids in group.groupby(group).groups.items()}
    defined = {name: score for name, score in scores.items() if score}
    family = files.digest([result.board.family, people.to_csv()])
    count = trials["item"].nunique()
    return replace(
        result,
        board=result.board.model_copy(
            update={"family": family, "ranked_by": None, "columns": tuple(defined)}
        ),
        coverage=Coverage(expected=count, unit="items", missing=count - len(model)),
        scores=defined,
        human={name: score for name, score in human.items() if score and name in defined},
        unsupported={name: _UNDEFINED for name in scores if name not in defined},
        unranked=None,
        notes=tuple(notes),
        tables={
            OWN_PEOPLE: table.astype({"low": float, "high": float}),
            PARTS: parts_table(covers, {ACCURACY: model.groupby(group).mean()}),
        },
        items=None,
    )


def with_people(result: Result, beside: Result) -> Result:
    """The result, with what `beside_people` gave after its own scores."""
    return replace(
        result,
        scores={**result.scores, **beside.scores},
        human={**result.human, **beside.human},
        unsupported={**result.unsupported, **beside.unsupported},
        notes=(*result.notes, *beside.notes),
        tables={**result.tables, OWN_PEOPLE: beside.tables[OWN_PEOPLE]},
    )
