"""What Explore and `compare` show: the problems, with each entry's choice."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sightbench.core.options import Selection
from sightbench.core.result import PARTS
from sightbench.core.submission import Submission
from sightbench.loaders.cvr.human import HUMAN_ACCURACY
from sightbench.loaders.cvr.png import decode_panels
from sightbench.loaders.cvr.quadrilaterals import PAIR_NAMES, PAIRS, PEOPLE, PEOPLES_ACCURACY
from sightbench.loaders.cvr.registry import get_task
from sightbench.loaders.cvr.sources import PANEL_SIZE, Source
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.options import QUADRILATERALS, CvrOptions
from sightbench.tracks.cvr.submissions import COLUMNS, FOLDER_VERSION, INVALID, RULES_TABLE, TABLE
from sightbench.views.drawings import GREEN, ORANGE, Bitmap, Drawing, frame
from sightbench.views.gallery import ALL, NO_ANSWER, Gallery, Outcome, ShownEntry
from sightbench.views.item_view import Answer, ItemView

LETTERS = "ABCD"
PANEL_COLUMNS = (1, 1, 1, 1)
_TITLES = {"test": "Test problems", "test_gen": "Generalisation problems (test_gen)"}


def gallery_of(entry: ShownEntry, data_dir: Path | None) -> CvrGallery:
    manifest = entry.manifest
    folder = data_dir if manifest.dataset.version == FOLDER_VERSION else None
    options = CvrOptions.model_validate(manifest.dataset.options)
    kind = QuadrilateralGallery if manifest.config == QUADRILATERALS else CvrGallery
    return kind(Selection(manifest.config, manifest.split, folder, options))


def galleries(entries: Sequence[ShownEntry], data: Mapping[str, Path]) -> list[CvrGallery]:
    """The standard problems. Those of every config are the first so many of them."""
    options = CvrOptions.model_validate({})
    tasks = [CvrGallery(Selection("all", split, None, options)) for split in _TITLES]
    return [*tasks, QuadrilateralGallery(Selection(QUADRILATERALS, "test", None, options))]


class CvrGallery(Gallery):
    group_noun = "Task"
    item_noun = "Problem"

    def __init__(self, selection: Selection[CvrOptions]) -> None:
        self._selection = selection
        self.key, self.title = selection.split, _TITLES.get(selection.split, selection.split)

    def groups(self) -> Mapping[str, str]:
        return {ALL: "All tasks"} | {
            task: f"{get_task(task).index}: {task}" for task in self._tasks(ALL)
        }

    def _tasks(self, group: str) -> Sequence[str]:
        own = self._selection
        return data.task_names(own.config, own.data_dir) if group == ALL else [group]

    def group_of(self, item: str) -> str:
        tasks = self._tasks(ALL)
        return next((part for part in item.split("/") if part in tasks), tasks[0])

    def items(self, group: str) -> Mapping[str, str]:
        return {
            item: f"{task} {index}" if group == ALL else str(index)
            for task in self._tasks(group)
            for index, item in enumerate(self.source(task).ids())
        }

    def source(self, task: str) -> Source:
        split = self._selection.split
        return data.source(self._selection, task, split, self._selection.options.size(split))

    def answered_by(self, entry: ShownEntry, group: str) -> bool:
        tasks = self.tasks_of(entry)
        return bool(tasks) if group == ALL else group in tasks

    def tasks_of(self, entry: ShownEntry) -> set[str]:
        """The tasks of which the entry has answered these very problems."""
        dataset, own = entry.manifest.dataset, self._selection
        is_same_data = (
            (entry.manifest.config == QUADRILATERALS) == (own.config == QUADRILATERALS)
            and (entry.manifest.split == own.split or own.split in entry.result.scores)
            and (dataset.version == FOLDER_VERSION) == (own.data_dir is not None)
            and dataset.options.get("seed", 0) == own.options.seed
            and (dataset.options.get("image_size") or PANEL_SIZE)
            == (own.options.image_size or PANEL_SIZE)
        )
        if not is_same_data:
            return set()
        tables = entry.result.tables
        return set(tables["tasks"]["task"].tolist()) if "tasks" in tables else {QUADRILATERALS}

    def example(self, part: str, entries: Sequence[ShownEntry]) -> str:
        """The part's first problem that one entry gets right and another wrong."""
        items, outcomes = self.items(part), [self.outcomes(entry, part) for entry in entries]
        return max(items, key=lambda item: len({o[item].wrong for o in outcomes if item in o}) > 1)

    def outcomes(self, entry: ShownEntry, group: str) -> Mapping[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        for source in map(self.source, self._tasks(group)):
            if len(choices := _choices(entry, source)):
                ids, labels = source.ids(), source.labels().tolist()
                outcomes |= {
                    ids[index]: Outcome(choice, choice != labels[index])
                    for index, choice in choices.items()
                    if index < source.size
                }
        return outcomes

    def view(self, item: str, entries: Sequence[ShownEntry]) -> ItemView:
        *_, task, split, number = item.split("/")
        source, index = self.source(task), int(number)
        pngs, label = source.shuffled(index)
        return ItemView(
            title=f"{task}, {split} problem {index}",
            lead=rule_of(task),
            drawings=panel_drawings(pngs, odd=label),
            columns=PANEL_COLUMNS,
            answers=[people(task), *(_answer(each, source, index, label) for each in entries)],
            notes=[f"Its id is {item}. In the data, panels A to D are 0 to 3."],
        )


class QuadrilateralGallery(CvrGallery):
    group_noun = "Pair"

    def __init__(self, selection: Selection[CvrOptions]) -> None:
        super().__init__(selection)
        self.key, self.title = QUADRILATERALS, "Quadrilaterals"
        self._source = self.source(QUADRILATERALS)

    def groups(self) -> Mapping[str, str]:
        return {ALL: "All pairs"} | {name: name.replace("_", " ") for name in PAIR_NAMES}

    def group_of(self, item: str) -> str:
        number = item.rpartition("/")[2][:9]
        return PAIR_NAMES[int(number) % len(PAIRS)] if number.isdecimal() else ALL

    def items(self, group: str) -> Mapping[str, str]:
        numbered = list(enumerate(self._source.ids()))
        own = numbered if group == ALL else numbered[PAIR_NAMES.index(group) :: len(PAIRS)]
        return {item: str(index) for index, item in own}

    def answered_by(self, entry: ShownEntry, group: str) -> bool:
        return super().answered_by(entry, ALL)

    def outcomes(self, entry: ShownEntry, group: str) -> Mapping[str, Outcome]:
        every = super().outcomes(entry, ALL)
        return {item: every[item] for item in self.items(group) if item in every}

    def view(self, item: str, entries: Sequence[ShownEntry]) -> ItemView:
        index = int(item.rpartition("/")[2])
        pair, (pngs, label) = index % len(PAIRS), self._source.shuffled(index)
        reference, intruder = (shape.replace("_", " ") for shape in PAIRS[pair])
        detail = (
            f"{PEOPLE} people in Sablé-Meyer et al. (2026), who chose among nine shapes. They did "
            "not see this problem."
        )
        answers = [Answer("People", f"{PEOPLES_ACCURACY[pair]:.1%} on the pair", "people", detail)]
        for entry in entries:
            choice, table = choice_of(entry, self._source, index), entry.result.tables[PARTS]
            own = table["accuracy"][table["id"] == PAIR_NAMES[pair]]
            overall = "".join(f"{accuracy:.1%} on the pair" for accuracy in own)
            verdict = _verdict(choice, label)
            answers.append(Answer(entry.name, choice_text(choice), verdict, overall, entry.tag))
        return ItemView(
            title=f"Quadrilaterals, problem {index}",
            lead=f"The odd shape: {intruder}. The other three, turned and scaled: {reference}.",
            drawings=panel_drawings(pngs, odd=label),
            columns=PANEL_COLUMNS,
            answers=answers,
            notes=[f"Its id is {item}. In the data, panels A to D are 0 to 3."],
        )


def _verdict(choice: int | None, label: int) -> Any:
    return "neither" if choice is None else "right" if choice == label else "wrong"


def panel_drawings(
    pngs: Sequence[bytes], odd: int | None = None, chosen: int | None = None
) -> list[Drawing]:
    """Without `odd`, nothing but their pixels tells the panels apart."""
    drawings = []
    for place, panel in enumerate(decode_panels(list(pngs))):
        size, letter = panel.shape[:2], LETTERS[place]
        roles = ["the odd one"] * (place == odd) + ["your choice"] * (place == chosen)
        colour = GREEN if place == odd else ORANGE
        marks = [frame((0, 0, size[0], size[1]), colour, width=8)] if roles else []
        caption = ", ".join([letter, *roles])
        drawings.append(Drawing(size, f"Panel {letter}", Bitmap(panel), marks, caption))
    return drawings


def rule_of(task: str) -> str:
    return f"The rule of the other three: {get_task(task).rule}"


def people(task: str) -> Answer:
    if task not in HUMAN_ACCURACY:
        return Answer("People", "no data", "people", "This task was not among the 45 tested.")
    accuracy, count = HUMAN_ACCURACY[task]
    detail = (
        f"{count} {'person' if count == 1 else 'people'} in Zerroug et al. (2022), on the "
        "original generator's stimuli. They did not see this problem."
    )
    return Answer("People", f"{accuracy:.1%} on the task", "people", detail, tag="reported")


def choice_of(entry: ShownEntry, source: Source, index: int) -> int | None:
    """The choice after the largest training set, or None where the entry has no single one."""
    choice = _choices(entry, source).get(index)
    return None if choice is None else int(choice)


def _choices(entry: ShownEntry, source: Source) -> Mapping[int, int]:
    return (entry.extract(_last_choices) or {}).get(source.id_prefix, {})


def choice_text(choice: int | None) -> str:
    return NO_ANSWER if choice is None else "invalid" if choice == INVALID else LETTERS[choice]


def training_of(entry: ShownEntry) -> str:
    size, protocol = entry.result.tables["tasks"]["train_size"].max(), entry.manifest.protocol
    if not size:
        return "no training" if protocol.get("training_stated", True) else "training unstated"
    unit = "composition" if protocol.get("curriculum") == "reverse" else "task"
    ways = [f"{protocol['training']} training on {size:,} problems per {unit}"]
    if protocol.get("weights") == "engineered":
        ways.append("engineered")
    if protocol.get("preset", "paper") != "paper":
        ways.append(f"{protocol['preset']} preset")
    if protocol.get("curriculum", "none") != "none":
        ways.append(f"{protocol['curriculum']} curriculum")
    return ", ".join(ways)


def _answer(entry: ShownEntry, source: Source, index: int, label: int) -> Answer:
    choice, tasks = choice_of(entry, source, index), entry.result.tables["tasks"]
    last = tasks[
        (tasks["task"] == source.task) & (tasks["train_size"] == tasks["train_size"].max())
    ]
    overall = [f"{accuracy:.1%} on the task" for accuracy in last["accuracy"].dropna()]
    detail = "; ".join([*overall * (source.split == entry.manifest.split), training_of(entry)])
    rules = entry.result.tables.get(RULES_TABLE)
    learned = [] if rules is None else rules["rule"][rules["task"] == source.task]
    return Answer(
        entry.name,
        choice_text(choice),
        _verdict(choice, label),
        detail,
        entry.tag,
        explanation=" ".join(f"The rule that it learned: {rule}" for rule in learned),
    )


def _last_choices(submission: Submission) -> dict[str, Any]:
    """By the ids' prefix, a series by index. A reverse curriculum may answer an id many times."""
    table = submission.table(TABLE, COLUMNS)
    last = table[table["train_size"] == table["train_size"].max()].drop_duplicates("id", keep=False)
    if last.empty:
        return {}
    parts = pc.split_pattern(pa.array(last["id"]), "/", max_splits=1, reverse=True)
    prefixes, indices = (pc.list_element(parts, place) for place in (0, 1))
    choices = pd.Series(last["choice"].to_numpy("int8"), indices.cast("int32").to_numpy())
    groups = choices.groupby(prefixes.dictionary_encode().to_pandas().array, observed=True)
    return {f"{prefix}/": own for prefix, own in groups}
