"""Results that an earlier release stored, and links that its pages gave out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sightbench.core import files
from sightbench.core.result import Result, result_from_json
from sightbench.tracks import TRACKS, get_track

if TYPE_CHECKING:
    from sightbench.board.boards import Standings


def read_result(text: str | bytes) -> Result:
    """A stored result, on the board that this release gives it. Raises ValueError if damaged."""
    result = result_from_json(text)
    if result.manifest.track not in TRACKS:
        return result
    try:
        return get_track(result.manifest.track).upgraded(result)
    except (KeyError, TypeError) as error:
        raise ValueError(f"a table is missing or of the wrong kind: {error}") from error


def former_board(
    boards: Sequence[Standings], key: str
) -> tuple[Standings, Mapping[str, str]] | None:
    """The board that took in the one with this key, and the filters that select its entries."""
    for each in boards:
        track = get_track(each.track)
        for entry in each.members:
            variant = track.former_variant(entry.result.manifest)
            if variant and files.digest([each.track, each.board.family, variant])[:12] == key:
                return each, track.training(entry.result.manifest)
    return None
