"""A pair of results as text and as plain data."""

from __future__ import annotations

from typing import Any

from sightbench.core.result import aligned
from sightbench.core.stats import Score, sample_size
from sightbench.report.card import wrapped
from sightbench.report.comparison import Pair


def remarks(pair: Pair) -> list[str]:
    """The pair's own notes, and then what each model's result says of itself."""
    results = (pair.first, pair.second)
    own = [[*result.manifest.model.notes, *result.notes] for result in results]
    lines = [*pair.notes, *(note for note in own[0] if note in own[1])]
    for name, result, notes, others in zip(pair.names, results, own, own[::-1], strict=True):
        lines += [f"{name}: {result.coverage}."] if result.coverage.invalid else []
        lines += [f"{name}: {note}" for note in notes if note not in others]
    return lines


def pair_text(pair: Pair) -> str:
    manifest, (a, b) = pair.first.manifest, pair.names
    scores = [["score", "A", "B", "A - B [95% interval]", "n"]]
    for name, gap in pair.differences.items():
        values = (f"{result.scores[name].value:z.3f}" for result in (pair.first, pair.second))
        scores.append([name, *values, str(gap), sample_size(gap)])
    lines = [f"{manifest.track}/{manifest.config}: A is {a}, B is {b}", aligned(scores)]
    lines.append(pair.verdict())
    if len(parts := pair.most_different):
        rows = [
            [part, *(f"{value:z.3f}" for value in values)]
            for part, *values in parts.itertuples(index=False)
        ]
        lines += ["", aligned([[pair.parts_heading, "A", "B", "A - B"], *rows])]
    return "\n".join([*lines, *map(wrapped, remarks(pair))])


def pair_dict(pair: Pair) -> dict[str, Any]:
    manifest = pair.first.manifest
    return {
        "track": manifest.track,
        "config": manifest.config,
        "first": pair.names[0],
        "second": pair.names[1],
        "higher": None if pair.higher is None else pair.names[pair.higher],
        "scores": {
            name: {
                "first": pair.first.scores[name].value,
                "second": pair.second.scores[name].value,
                **_figures(gap),
            }
            for name, gap in pair.differences.items()
        },
        "parts_score": pair.parts_score,
        "parts": pair.parts.to_dict("records"),
        "notes": remarks(pair),
    }


def _figures(gap: Score) -> dict[str, Any]:
    return {"difference": gap.value, "low": gap.low, "high": gap.high, "n": gap.n, "unit": gap.unit}
