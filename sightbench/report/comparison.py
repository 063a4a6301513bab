"""What `compare` gives: the first model against each of the others, as text, data and HTML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sightbench.core import outputs
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.result import aligned
from sightbench.core.stats import sample_size
from sightbench.report import render
from sightbench.report.columns import column_of, is_beside_people
from sightbench.report.pairs import Pair
from sightbench.report.rows import Row, pooled
from sightbench.report.sources import Query, load
from sightbench.report.tables import wrapped
from sightbench.tracks import TRACKS, get_track
from sightbench.views import gallery_of


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The first model against each of the others, on each board. It prints as tables."""

    _names: Sequence[str]
    _pairs: Mapping[Pair, tuple[Row, Row]]
    _left_out: Mapping[str, str]

    def to_pandas(self) -> pd.DataFrame:
        """One row for each board, other model and score. `difference` is `first` less `second`."""
        return pd.DataFrame(
            {"track": pair["track"], "model": pair["first"], "other": pair["second"]}
            | {"score": name, **figures, "config": pair["config"]}
            for pair in map(_as_dict, self._pairs)
            for name, figures in pair["scores"].items()
        )

    def to_dict(self) -> dict[str, Any]:
        """What `sightbench compare --json` prints."""
        pairs = list(map(_as_dict, self._pairs))
        return {"models": list(self._names), "pairs": pairs, "left_out": dict(self._left_out)}

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the report, as one HTML file with no script and nothing to fetch."""
        from sightbench.views.item_view import STYLE

        outputs.check_output(path, overwrite, outputs.REPORT)
        chapters = [
            (pair, get_track(pair.first.manifest.track), _pictures(pair, rows))
            for pair, rows in self._pairs.items()
        ]
        page = render(
            "report", names=self._names, chapters=chapters, left_out=self._remarks(), style=STYLE
        )
        outputs.write_output(path, page, overwrite)

    def __repr__(self) -> str:
        return "\n\n".join([*map(_as_text, self._pairs), *self._remarks()])

    def _remarks(self) -> list[str]:
        return [f"{board} is left out. {reason}" for board, reason in self._left_out.items()]


def compare(sources: Sequence[Any], query: Query) -> Comparison:
    """A board that cannot be compared is left out, with its reason, unless it is the only one."""
    models = [{each.board: each for each in model} for model in load(sources, query)]
    if len(models) < 2:
        raise SightbenchError("A comparison takes two models or more. Name another.")
    if not all(models):
        raise SightbenchError("One of the report cards has no result. Leave it out.")
    boards = {board: each for model in models for board, each in model.items()}
    names = [next(iter(model.values())).manifest.model.name for model in models]
    pairs: dict[Pair, tuple[Row, Row]] = {}
    left_out, shown = {}, list[str]()
    for board in sorted(boards, key=lambda board: list(TRACKS).index(board[0])):
        is_only = [track for track, _ in boards].count(board[0]) == 1
        is_main = board[1] == get_track(board[0]).default_config
        title = board[0] if is_only or is_main else "/".join(board)
        try:
            if without := [who for who, own in zip(names, models, strict=True) if board not in own]:
                what = title if is_only else "/".join(board)
                raise SightbenchError(f"There is no {what} submission of {listed(without)}.")
            results = [model[board] for model in models]
            rows = pooled(results)
            first, *others = column_of(rows if rows[1:] else [Row([r]) for r in results]).rows
            pairs |= {first.against(row, len(others)): (first, row) for row in others}
            shown = shown or [row.name for row in (first, *others)]
        except SightbenchError as error:
            left_out[title] = str(error)
    if not pairs:
        lines = [f"\n  {name}: {reason}" for name, reason in left_out.items()]
        only = next(iter(left_out.values()))
        raise SightbenchError("No track can be compared." + "".join(lines) if lines[1:] else only)
    return Comparison(shown, pairs, left_out)


def _as_text(pair: Pair) -> str:
    manifest, (a, b) = pair.first.manifest, pair.names
    scores = [["score", "A", "B", "A - B [95% interval]", "n"]]
    for name, gap in pair.differences.items():
        values = (f"{result.scores[name].value:z.3f}" for result in (pair.first, pair.second))
        scores.append([name, *values, str(gap), sample_size(gap)])
    data = f"{manifest.track}/{manifest.config}" + " (own people)" * is_beside_people(pair.first)
    lines = [f"{data}: A is {a}, B is {b}", aligned(scores)]
    lines += map(pair.verdict, pair.tested)
    if len(parts := pair.most_different):
        rows = [
            [part, *(f"{value:z.3f}" for value in values)]
            for part, *values in parts.itertuples(index=False)
        ]
        lines += ["", aligned([[pair.parts_heading, "A", "B", "A - B"], *rows])]
    return "\n".join([*lines, *map(wrapped, pair.remarks)])


def _as_dict(pair: Pair) -> dict[str, Any]:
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
                "difference": gap.value,
                **{part: getattr(gap, part) for part in ("low", "high", "n", "unit")},
            }
            for name, gap in pair.differences.items()
        },
        "parts_score": pair.parts_score,
        "parts": pair.parts.to_dict("records"),
        "notes": pair.remarks,
    }


def _pictures(pair: Pair, rows: Sequence[Row]) -> dict[str, str]:
    """Of each part that differs most, the item that shows its difference best."""
    from sightbench.views.gallery import ShownEntry
    from sightbench.views.item_view import item_html

    first, second = (None if row.seeds[1:] else row.seeds[0].submission for row in rows)
    if pair.most_different.empty or first is None or second is None:
        return {}
    entries = [
        ShownEntry(pair.first, lambda: first, name=pair.names[0]),
        ShownEntry(pair.second, lambda: second, name=pair.names[1]),
    ]
    if (gallery := gallery_of(entries[0], first.data_dir)) is None:
        return {}
    return {
        part: item_html(gallery.view(gallery.example(part, entries), entries))
        for part in pair.most_different["id"]
    }
