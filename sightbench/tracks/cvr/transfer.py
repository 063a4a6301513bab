"""What a curriculum gains over the same model trained from scratch."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import pandas as pd

from sightbench.core.errors import SightbenchError
from sightbench.core.stats import Score
from sightbench.core.submission import Submission
from sightbench.loaders.cvr.sources import Source
from sightbench.tracks.cvr.answer_key import marked
from sightbench.tracks.cvr.curricula import COMPONENTS
from sightbench.tracks.cvr.submissions import COLUMNS, TABLE

CHANCE = 0.25


def difference(first: Score, second: Score) -> Score:
    """Of two scores on the same problems, whose resamples are therefore paired."""
    assert first.draws is not None and second.draws is not None
    draws = first.draws - second.draws
    return Score.from_draws(first.value - second.value, draws, first.n, first.unit)


def over_chance(accuracy: Score) -> Score:
    """With no training on the tested task, a network from scratch can only guess."""
    assert accuracy.draws is not None
    gain, draws = accuracy.value - CHANCE, accuracy.draws - CHANCE
    return Score.from_draws(gain, draws, accuracy.n, accuracy.unit)


def marked_by_composition(
    submission: Submission,
    compositions: Sequence[str],
    sources: Sequence[Source],
    place: Callable[[int], str],
) -> pd.DataFrame:
    """In the individual reverse curriculum, each composition's network answers its components."""
    table = submission.table(TABLE, {**COLUMNS, "composition": "text"}).reset_index(drop=True)
    parts = []
    for composition, rows in table.groupby("composition", sort=False):
        if composition not in compositions:
            raise SightbenchError(
                f"{place(rows.index[0])}: {composition!r:.80} is not among this config's "
                "compositions. Write the submission again with `sightbench train`."
            )
        own = [source for source in sources if source.task in COMPONENTS[composition]]

        def place_in_part(row: int, rows: pd.DataFrame = rows) -> str:
            return place(rows.index[row])

        parts.append(marked(rows, own, place_in_part).assign(composition=composition))
    return pd.concat(parts, ignore_index=True) if parts else marked(table, sources, place)
