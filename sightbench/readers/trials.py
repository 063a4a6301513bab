"""People's answers, a row a trial, from files as PsychoPy, jsPsych or a spreadsheet left them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sightbench.core import limits
from sightbench.core.errors import SightbenchError, counted, listed
from sightbench.core.files import StrPath
from sightbench.core.progress import tell
from sightbench.core.text import BLANKS, NameFinder, as_text, as_word, name_key
from sightbench.readers import tables
from sightbench.readers.columns import (
    FLAG_HEADINGS,
    ITEM_HEADINGS,
    PERSON_HEADINGS,
    Pairs,
    option_pairs,
)
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.tables import Table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".mat")
DATA_SUFFIXES = (*TABLE_SUFFIXES, ".ods", ".sav", ".rds", ".rdata", ".npz", ".pkl", ".h5", ".zip")
ANSWER_HEADINGS = "choice, chosen, direction, answer, response, *.keys"
TIME_HEADINGS = "response_time, reaction_time, *.rt"

_MAY_COUNT = re.compile(r"n|(n|num)?(trials|choices|responses|votes|counts)|total|weight")

People: TypeAlias = tables.Source | Sequence[StrPath]
"""A table, or else a folder or a list of files, one for each participant."""


def read_trials(
    source: People,
    items: Iterable[str],
    answer: str | None,
    codes: Mapping[str, int],
    *,
    column: Pairs = (),
    keys: Pairs = (),
    timed: bool = False,
    numbers: Sequence[str] = (),
) -> pd.DataFrame:
    """A row a trial, with its `participant`, `item`, `answer` and `place` in the files.

    An `answer` is NaN where none was given. The participant is "" where a single table does not
    say who answered. `heading` is that of the column which named the item.

    Args:
        items: The names of all items. A file may give them as paths.
        answer: Our name for the column of answers. None where `numbers` hold them.
        codes: The number for each answer that may be written.
        column: The user's own headings.
        keys: The user's answer for each key that people pressed.
        timed: Whether to add `rt`, the response time in the files' own unit.
        numbers: Further columns of numbers, which are NaN where a file lacks them.
    """
    headings = ["=".join(pair) for pair in option_pairs(column)]
    meant = {as_word(key): as_word(value) for key, value in option_pairs(keys, "keys")}
    numbers = [*numbers, "rt"] if timed else numbers
    reader = _Reader(NameFinder(items, "stimulus"), answer, codes, meant, headings, numbers)
    files = _files(source)
    read = [reader.read(file, person) for file, person in files]
    trials = pd.concat([rows for _, rows in read], ignore_index=True)
    people = "no column names the participant"
    if trials.participant.any():
        trials["participant"] = tables.person_names(trials.participant.tolist(), trials.place.get)
        people = counted(trials.participant.nunique(), "participant")
    name = files[0][0] if len(files) == 1 else f"{files[0][0]} and {len(files) - 1} more"
    rows = sum(len(table) for table, _ in read)
    unanswered = f", {trials.answer.isna().sum():,} unanswered" * bool(answer)
    tell(
        f"{name}: {rows:,} rows give {len(trials):,} trials on {trials['item'].nunique():,} stimuli"
        f"{unanswered}; {people}. {read[0][0].describe_columns()}"
    )
    return trials


def _files(source: People) -> list[tuple[PlainFile, str]]:
    """Each file, with the participant that its name stands for."""
    if isinstance(source, PlainFile):
        return [(source, "")]
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        source = _tables_in(Path(source))
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return [(PlainFile(source), "")]
    paths = [*dict.fromkeys(map(Path, source))]
    if not paths:
        raise SightbenchError("The list of people's files is empty. Check their path.")
    are_distinct = len({path.stem for path in paths}) == len(paths)
    return [(PlainFile(path), path.stem if are_distinct else str(path)) for path in paths]


def _tables_in(folder: Path) -> list[Path]:
    found = sorted(path for path in folder.glob("[!.~]*") if path.suffix.lower() in TABLE_SUFFIXES)
    for path in sorted({*folder.glob("[!._~]*"), *folder.glob("[!._]*/**/[!._~]*")} - {*found}):
        if path.suffix.lower() in DATA_SUFFIXES:
            raise SightbenchError(
                f"{path} looks like people's answers, and would not be read. Put it in {folder} "
                "as a table. To leave it out, begin its name or its folder's with _."
            )
    if not found:
        raise SightbenchError(f"{folder} holds no table. Put each participant's file in it.")
    return found


@dataclass(frozen=True)
class _Reader:
    items: NameFinder
    answer: str | None
    codes: Mapping[str, int]
    keys: Mapping[str, str]
    column: Sequence[str]
    numbers: Sequence[str]

    def read(self, file: PlainFile, person: str) -> tuple[Table, pd.DataFrame]:
        whole = self._table(file)
        codes = self._codes(whole)
        table = whole.take(self._trial_rows(whole, codes)).valid_rows()
        allowed = listed((text for text in codes if text not in BLANKS), most=12)
        advice = f"Write one of {allowed}, or map each key with --keys KEY=ANSWER."
        is_named = any(table.words("observer"))
        rows = pd.DataFrame(
            {
                "participant": table.texts("observer", allow_blank=True) if is_named else person,
                "item": table.texts("stimulus"),
                "answer": table.coded(self.answer, codes, advice) if self.answer else np.nan,
                **{name: table.numbers(name, allow_blank=True) for name in self.numbers},
                "place": [*map(table.place, range(len(table)))],
                "heading": table.headings["stimulus"],
            }
        )
        firsts = rows.drop_duplicates("item")
        found = map(self.items.find, firsts["item"], firsts.place)
        rows["item"] = rows["item"].map(dict(zip(firsts["item"], found, strict=True)))
        if not (is_named or person):
            _refuse_unnamed_people(table, rows["item"])
        return whole, rows.loc[rows.index.repeat(self._counts(table, rows))]

    def _codes(self, table: Table) -> dict[str, float]:
        """In a file that has the user's keys, only they count: pressing 1 may mean the answer 0."""
        blanks = dict.fromkeys(BLANKS, np.nan)
        codes = blanks | {as_word(text): code for text, code in self.codes.items()}
        if self.keys.keys().isdisjoint(table.words(self.answer or "")):
            return codes
        for key in (key for key, meant in self.keys.items() if meant not in codes):
            allowed = listed(self.codes)
            raise SightbenchError(f"--keys maps {key} to {self.keys[key]}. Give one of {allowed}.")
        return blanks | {key: codes[meant] for key, meant in self.keys.items()}

    def _table(self, file: PlainFile) -> Table:
        names = ITEM_HEADINGS
        if not tables.has_columns(file, ["stimulus"], {"stimulus": names.removesuffix(", id")}):
            names += ", condition"
        aliases = {"stimulus": names, "observer": PERSON_HEADINGS, "rt": TIME_HEADINGS}
        aliases |= {self.answer or "": ANSWER_HEADINGS, **FLAG_HEADINGS}
        required = ["stimulus", *filter(None, [self.answer])]
        optional = ["observer", "trial_type", *FLAG_HEADINGS, "count", *self.numbers]
        return tables.read_table(
            file, required, optional, aliases, column=self.column, items=self.items.matches
        )

    def _trial_rows(self, table: Table, codes: Mapping[str, float]) -> NDArray[np.intp]:
        """A row that names no item is an instruction or a pause, unless it has an answer."""
        names = pd.Series(table.texts("stimulus", allow_blank=True))
        is_item = names.isin([name for name in set(names) if self.items.matches(name)])
        if self.answer:
            valid = [key for key, code in codes.items() if not np.isnan(code)]
            is_answered = np.isin(table.words(self.answer), valid)
        else:
            blanks = [np.isin(table.words(name), [*BLANKS]) for name in self.numbers]
            is_answered = ~np.all(blanks, axis=0)
        if not is_item.any():
            return np.flatnonzero((names != "") | (names == "").all())  # The first is refused.
        # jsPsych names each row's plugin, and any key may end an instruction.
        shows_items = is_item.groupby(pd.Series(table.words("trial_type"))).transform("any")
        return np.flatnonzero(is_item | (is_answered & shows_items))

    def _counts(self, table: Table, rows: pd.DataFrame) -> NDArray[np.int64] | int:
        """How many trials each row stands for. A tally has each answer to an item only once."""
        if not self.answer:
            return 1
        is_tally = not rows.duplicated(["participant", "item", "answer"]).any()
        is_split = is_tally and rows.duplicated(["participant", "item"]).any()
        if "count" in table and (is_split or "count" in dict(option_pairs(self.column))):
            counts = table.integers("count")
            for row in np.flatnonzero(counts < 0):
                raise SightbenchError(f"{table.place(row)}: count is below zero. Fix it.")
            subject, advice = f"{table.source} counts", "Check the column count."
            limits.check(int(counts.sum(dtype=float)), limits.ROWS, subject, "trials", advice)
            return counts
        doubtful = [table.headings["count"]] if "count" in table else []
        doubtful += [
            str(heading)
            for heading, cells in table.others.items()
            if is_split or _MAY_COUNT.fullmatch(name_key(str(heading)))
            if (words := {as_word(as_text(cell)) for cell in cells} - BLANKS)
            if all(map(str.isdigit, words)) and (is_tally or len(words) > 1)
        ]
        if doubtful:
            raise table.doubt(doubtful, "may count each row's trials", count="numbers of trials")
        return 1


def _refuse_unnamed_people(table: Table, items: pd.Series) -> None:
    """A column may name people if each of its values goes with the same items as the others."""

    def may_name_people(cells: pd.Series) -> bool:
        shown = items.groupby(cells.map(as_text).to_numpy()).nunique()
        return len(shown) > 1 and shown.median() > max(1, items.nunique() / 2)

    if found := [name for name, cells in table.others.items() if may_name_people(cells)]:
        raise table.doubt(found, "may tell people apart, and no other does", observer="people")
