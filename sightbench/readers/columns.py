"""Which heading stands for which column: the user's word, or the one reading that fits the data."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, TypeAlias

import pandas as pd

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.text import BLANKS, as_text, name_key

ITEM_HEADINGS = (
    "image, stimulus, image_name, image_id, image_file, img, img_name, scene, stim, picture, "
    "searcharray, Presented Media name, Presented Stimulus name, MediaName, filename, name, id"
)
PERSON_HEADINGS = (
    "subject, observer, participant, person, subject_id, subject_nr, subject_number, subjectnum, "
    "subj, subj_id, sub, sub_id, participant_id, Participant name, observer_id, "
    "RECORDING_SESSION_LABEL"
)
FLAG_HEADINGS = {"valid": "is_valid, FPOGV", "excluded": "exclude"}

_LABELS = ("subject", "observer", "trial", "index")
"""Columns whose values only tell rows apart."""
_UNIT = re.compile(r"[(\[](ms|(DACS ?)?px)[)\]]")
SHEET = "sheet"
"""Stands for a column with the name of each row's sheet."""

Aliases: TypeAlias = Mapping[str, str]
"""Each column's other usual headings, between commas. `*.rt` is any that ends in `.rt`."""
Pairs: TypeAlias = Mapping[Any, Any] | Iterable[str] | str | None
"""An option such as `--column`: a dictionary, or texts of the form NAME=VALUE,NAME=VALUE."""


def option_pairs(given: Pairs, option: str = "column") -> list[tuple[str, str]]:
    if isinstance(given, Mapping):
        return [(str(name), str(value)) for name, value in given.items()]
    texts = [given] if isinstance(given, str) else given or ()
    parts = [part.partition("=") for text in texts for part in re.split(r",(?=[\w ]+=)", text)]
    for name, _, value in parts:
        if not value.strip():
            raise SightbenchError(f"--{option} takes NAME=VALUE, and {name!r} has no value.")
    return [(name.strip().lower(), value.strip()) for name, _, value in parts]


@lru_cache(maxsize=4096)
def _key(heading: str) -> str:
    """COCO-Search18's `T` is a duration, and a small `t` is not."""
    return "time" if heading == "t" else name_key(_UNIT.sub("", heading))


class Columns:
    """The columns that a reader wants, and the headings that may stand for each."""

    def __init__(
        self,
        required: Sequence[str],
        optional: Sequence[str],
        aliases: Aliases,
        given: Sequence[tuple[str, str]],
    ) -> None:
        usual = {
            n: [n, *filter(None, aliases.get(n, "").split(", "))] for n in (*required, *optional)
        }
        # The user may call a column by any of its names, such as subject for observer.
        meant = {h: name for name, own in usual.items() for h in own} | {n: n for n in usual}
        for name in {name for name, _ in given} - {*meant, "ignore"}:
            raise unknown_name("name in --column", name, [*usual, "ignore"])
        self.chosen = {meant[name]: heading for name, heading in given if name != "ignore"}
        self.needed = [*dict.fromkeys([*required, *self.chosen])]
        self._declared = {_key(heading) for _, heading in given}
        self._keys = {
            name: {_key(h) for h in own if h[0] != "*"} - self._declared
            for name, own in usual.items()
        } | {name: {_key(heading)} for name, heading in self.chosen.items()}
        self._endings = {
            name: tuple(h[1:] for h in own if h[0] == "*" and name not in self.chosen)
            for name, own in usual.items()
        }

    def places(self, header: Iterable[Any]) -> dict[str, list[int]]:
        """For each column that this row has, the positions of the cells that could stand for it."""
        found: dict[str, list[int]] = {}
        for at, heading in enumerate(header):
            if isinstance(heading, str) and (key := _key(heading := heading.strip()[:200])):
                for name, keys in self._keys.items():
                    ends_so = (
                        heading.lower().endswith(self._endings[name]) and key not in self._declared
                    )
                    if key in keys or ends_so:
                        found.setdefault(name, []).append(at)
        return found

    def is_header(self, row: Iterable[Any]) -> bool:
        return {n for n in self.needed if self.chosen.get(n) != SHEET} <= self.places(row).keys()

    def named(
        self,
        rows: pd.DataFrame,
        sheet: str,
        items: Callable[[str], Collection[object]] | None,
        advice: str,
    ) -> tuple[dict[str, str], pd.DataFrame, pd.DataFrame]:
        """The wanted columns' headings, those columns under our names, and the other columns."""
        if sheet and SHEET in self.chosen.values() and SHEET not in rows:
            rows = rows.assign(**{SHEET: sheet})
        places = self.places(rows.columns)
        for name in self.chosen.keys() - places.keys():
            raise SightbenchError(f"there is no column {self.chosen[name]}. {advice.format(name)}")
        picked: dict[str, int] = {}
        trials = rows
        for name in filter(places.__contains__, self._keys):
            free = [at for at in places[name] if at not in picked.values() or name in self.chosen]
            # A heading that may stand for two columns is left to the one that has no other.
            shared = {at for other, own in places.items() if other != name for at in own}
            rivals = [at for at in free if at not in shared] or free
            is_item = items is not None and name == self.needed[0]
            if rivals:
                picked[name] = _one_of(trials, rivals, name, items if is_item else None, advice)
            if items and is_item and any(len(own) > 1 for own in places.values()):
                texts = rows.iloc[:, picked[name]].map(as_text)
                trials = rows[texts.isin([text for text in set(texts) if items(text)])]
        left = [
            at
            for at, heading in enumerate(rows.columns)
            if at not in picked.values() and _key(heading) not in self._declared
        ]
        others = rows.iloc[:, left]
        return (
            {name: rows.columns[at] for name, at in picked.items()},
            rows.iloc[:, [*picked.values()]].set_axis([*picked], axis=1),
            others.loc[:, ~others.columns.duplicated()],
        )


def _one_of(
    rows: pd.DataFrame,
    rivals: list[int],
    name: str,
    items: Callable[[str], Collection[object]] | None,
    advice: str,
) -> int:
    """The position of the column that the data show to be meant, or of any among equals."""
    if len(rivals) == 1:
        return rivals[0]

    @cache
    def meaning(text: str) -> object:
        if items:
            return frozenset(items(text)) or None
        return None if text.lower() in BLANKS else text.removesuffix(".0")

    values = {at: rows.iloc[:, at].map(as_text).map(meaning) for at in rivals}
    best = max(rivals, key=lambda at: values[at].count())
    for at in rivals:
        pairs = pd.DataFrame({"own": values[best], "other": values[at]})
        pairs = (pairs.dropna() if items else pairs[pairs.other.notna()]).drop_duplicates()
        is_one_to_one = pairs.own.is_unique and pairs.other.is_unique
        if not (is_one_to_one if name in _LABELS else (pairs.own == pairs.other).all()):
            raise SightbenchError(
                f"both {rows.columns[best]!r} and {rows.columns[at]!r} could be the column "
                f"{name}, and they differ. {advice.format(name)}"
            )
    return best
