"""The scores of a CVR submission, and its board."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError, listed, placed
from sightbench.core.options import Selection, checked
from sightbench.core.result import PARTS, Coverage, Result, parts_table
from sightbench.core.stats import Score
from sightbench.core.submission import Submission
from sightbench.loaders.cvr.human import HUMAN_ACCURACY
from sightbench.loaders.cvr.sources import PANEL_SIZE, Source
from sightbench.metrics.cvr import REGIMES, LearningCurve, learning_curve, ses_weights
from sightbench.tracks.base import DataUnavailable, Track
from sightbench.tracks.cvr import boards, data, quadrilaterals
from sightbench.tracks.cvr.answer_key import (
    Earlier,
    answered_editions,
    as_answered,
    marked,
    marked_by_composition,
)
from sightbench.tracks.cvr.curricula import COMPONENTS, trained_tasks
from sightbench.tracks.cvr.options import (
    CHANCE,
    FEW_SHOT,
    QUADRILATERALS,
    CvrOptions,
    standard_sizes,
)
from sightbench.tracks.cvr.people import Breakdown, human_note
from sightbench.tracks.cvr.submissions import (
    COLUMNS,
    FOLDER_VERSION,
    INVALID,
    RULE_COLUMNS,
    RULE_LENGTH,
    RULES_TABLE,
    SCRATCH_TABLE,
    TABLE,
    CvrProtocol,
    tested_sources,
)

MAX_SCORED_PROBLEMS = 2_000_000
_ORIGINAL_DIGEST = "5155576b4b101febe2538656e66f02520340f220cce01fd7fb5af8ec287346b9"
"""Of the test problems from the original's generator that the shipped rows answer."""


def score(track: Track[CvrOptions], submission: Submission, data_dir: Path | None) -> Result:
    selection, protocol = _claims(track, submission, data_dir)
    splits = data.answered_splits(selection)
    editions = answered_editions(submission.table(TABLE, COLUMNS)["id"])
    own, *others = [as_answered(tested_sources(selection, protocol, s), editions) for s in splits]
    _check_data(submission, own, others)
    teachers = _teachers(selection, protocol)
    every = _marked(submission, protocol, [*own, *(s for part in others for s in part)], teachers)
    answers = every[every["split"] == selection.split]
    if answers.empty:
        raise SightbenchError(
            f"{submission.source} answers no problem of {selection.split}. "
            "Name its split with --split."
        )
    tasks, title = [source.task for source in own], _dataset_title(selection, own)
    coverage = _coverage(answers, own, answers["train_size"].nunique(), teachers)
    if selection.config == QUADRILATERALS:
        return quadrilaterals.result(submission, answers, coverage, data.digest(own), title)
    curve = _curve(answers)
    sizes = curve.train_sizes.tolist()
    scores, unsupported = _summaries(curve, protocol)
    if selection.config == FEW_SHOT and "SES" not in scores:
        unsupported = {}
    notes = []
    if others:
        general = every[every["split"] == "test_gen"]
        missing = _coverage(general, others[0], len(sizes), teachers).missing
        if general.empty:
            unsupported["test_gen"] = "that split was not answered."
        elif missing or {*general["train_size"]} != {*sizes}:
            unsupported["test_gen"] = "only a part of that split was answered."
        else:
            scores["test_gen"] = _leading(_curve(general), protocol)
    if invalid := int((every["choice"] == INVALID).sum()):
        also = invalid - coverage.invalid
        notes.append(
            "An invalid answer counts as wrong." + (f" test_gen has {also:,}." if also else "")
        )
    with_people = selection.split != "test_gen"
    breakdown = Breakdown(curve, sorted(answers["task"].unique()), with_people)
    scores |= breakdown.scores()
    tables = _tables(curve, answers, with_people)
    tables |= {PARTS: _parts(curve, answers, "SES" in scores), "groups": breakdown.table()}
    if RULES_TABLE in submission.tables:
        tables[RULES_TABLE] = _rules(submission, breakdown.tasks, sizes[-1])
    if protocol.curriculum != "none":
        if gained := _gains(submission, protocol, answers, own):
            scores["curriculum_gain"], tables["gains"] = gained
        else:
            unsupported["curriculum_gain"] = "the same problems were not answered from scratch."
    if protocol.training != "none":
        unit = "composition" if protocol.curriculum == "reverse" else "task"
        notes.append(f"accuracy is after training on {sizes[-1]:,} problems a {unit}.")
    if breakdown.human():
        notes.append(human_note(breakdown.tasks))
    return Result(
        manifest=submission.manifest,
        board=boards.board(submission.manifest, data.digest(own), title, tasks, sizes[-1]),
        coverage=coverage,
        scores=scores,
        human=breakdown.human(),
        unsupported=unsupported,
        unranked=_unranked(submission, protocol, coverage, sizes),
        notes=tuple(notes),
        tables=tables,
        items=_items(answers, "SES" in scores),
    )


def _claims(
    track: Track[CvrOptions], submission: Submission, data_dir: Path | None
) -> tuple[Selection[CvrOptions], CvrProtocol]:
    manifest = submission.manifest
    from_folder = manifest.dataset.version == FOLDER_VERSION
    if from_folder and data_dir is None:
        raise DataUnavailable(
            f"{submission.source} answers problems from a folder. Name it with --data-dir."
        )
    with placed(submission.source):
        folder = data_dir if from_folder else None
        selection = track.select(manifest.config, manifest.split, folder, manifest.dataset.options)
        protocol = checked(CvrProtocol, manifest.protocol, "protocol field")
        tested_sources(selection, protocol, selection.split)
        return selection, protocol


def _check_data(submission: Submission, own: list[Source], others: list[list[Source]]) -> None:
    if sum(source.size for split in (own, *others) for source in split) > MAX_SCORED_PROBLEMS:
        raise SightbenchError(
            f"{submission.source} is for over {MAX_SCORED_PROBLEMS:,} problems, the most that are "
            "scored at once. Score its tasks one by one."
        )
    if data.digest(own) != submission.manifest.dataset.digest:
        from_folder = submission.manifest.dataset.version == FOLDER_VERSION
        raise DataUnavailable(
            f"{submission.source} answers other problems than these. "
            + ("Name its own folder with --data-dir." if from_folder else "Run the model again.")
        )


def _teachers(selection: Selection[CvrOptions], protocol: CvrProtocol) -> list[str]:
    """In the individual reverse curriculum, the compositions that each have a network."""
    if (protocol.curriculum, protocol.training) != ("reverse", "individual"):
        return []
    return trained_tasks(data.task_names(selection.config, selection.data_dir), "reverse", False)


def _marked(
    submission: Submission,
    protocol: CvrProtocol,
    sources: list[Source],
    teachers: list[str],
    name: str = TABLE,
) -> pd.DataFrame:
    table = submission.table(name, COLUMNS)
    sizes = table["train_size"]
    if not ((sizes == 0) if protocol.training == "none" else (sizes > 0)).all():
        raise SightbenchError(
            f"{submission.source}: its train_size column contradicts its protocol, in which "
            f"training is {protocol.training!r}. Write it again with `sightbench run`."
        )
    if sizes.nunique() > 50:
        raise SightbenchError(f"{submission.source} has over 50 training sizes. Keep fewer.")
    where = submission.source if name == TABLE else f"{submission.source}, table {name}"

    def place(row: int) -> str:
        return f"{where}, row {row + 1}"

    if teachers:
        return marked_by_composition(submission, teachers, sources, place)
    return marked(table, sources, place)


def _by_problem(answers: pd.DataFrame) -> pd.DataFrame:
    """Where several compositions' networks answer a problem, it counts as their mean."""
    if "composition" not in answers:
        return answers
    problems = answers.groupby(["id", "task", "index", "train_size"], as_index=False)
    return problems["correct"].mean()


def _curve(answers: pd.DataFrame) -> LearningCurve:
    answers = _by_problem(answers)
    task_codes = answers["task"].astype("category").cat.codes
    return learning_curve(answers["correct"], answers["train_size"], task_codes, answers["index"])


def _coverage(
    answers: pd.DataFrame, sources: list[Source], size_count: int, teachers: list[str]
) -> Coverage:
    networks = Counter(task for composition in teachers for task in COMPONENTS[composition])
    expected = size_count * sum(networks.get(source.task, 1) * source.size for source in sources)
    invalid = int((answers["choice"] == INVALID).sum())
    return Coverage(
        expected=expected, unit="answers", missing=expected - len(answers), invalid=invalid
    )


def _summaries(
    curve: LearningCurve, protocol: CvrProtocol
) -> tuple[dict[str, Score], dict[str, str]]:
    """The scores, with the one that leads first, and the reasons for those that are absent."""
    sizes = curve.train_sizes.tolist()
    accuracy = {"accuracy": curve.accuracy(sizes[-1])}
    if protocol.curriculum == "reverse":
        return accuracy, dict.fromkeys(("SES", "AUC"), "the reverse curriculum has no regimes.")
    if tuple(sizes) == REGIMES:
        return {"SES": curve.ses(), "AUC": curve.auc(), **accuracy}, {}
    reason = f"they need the training sizes {listed(REGIMES)}."
    if protocol.training == "none":
        reason = "the model saw no training problem."
    return accuracy, {"SES": reason, "AUC": reason}


def _leading(curve: LearningCurve, protocol: CvrProtocol) -> Score:
    return next(iter(_summaries(curve, protocol)[0].values()))


def _gains(
    submission: Submission, protocol: CvrProtocol, answers: pd.DataFrame, own: list[Source]
) -> tuple[Score, pd.DataFrame] | None:
    """The gain in the leading score, and in accuracy by regime or, in reverse, by tested task."""
    curve = _curve(answers)
    if protocol.curriculum == "reverse":
        overall = _gain(_leading(curve, protocol))
        parts = {
            task: _gain(_leading(_curve(rows), protocol)) for task, rows in answers.groupby("task")
        }
    else:
        if SCRATCH_TABLE not in submission.tables:
            return None
        control = _marked(submission, protocol, own, [], SCRATCH_TABLE)
        asked = [{*zip(t["id"], t["train_size"], strict=True)} for t in (answers, control)]
        if asked[0] != asked[1]:
            return None
        scratch = _curve(control)
        overall = _gain(_leading(curve, protocol), _leading(scratch, protocol))
        parts = {
            f"{size:,}": _gain(curve.accuracy(size), scratch.accuracy(size))
            for size in curve.train_sizes.tolist()
        }
    rows = [(part, gain.value, gain.low, gain.high) for part, gain in parts.items()]
    return overall, pd.DataFrame(rows, columns=["part", "gain", "low", "high"])


def _gain(score: Score, scratch: Score | None = None) -> Score:
    """The resamples are paired. With no training on a task, a network from scratch only guesses."""
    value, draws = (scratch.value, scratch.draws) if scratch else (CHANCE, CHANCE)
    assert score.draws is not None and draws is not None
    return Score.from_draws(score.value - value, score.draws - draws, score.n, score.unit)


def _unranked(
    submission: Submission, protocol: CvrProtocol, coverage: Coverage, sizes: list[int]
) -> str | None:
    if coverage.missing:
        return f"{coverage.missing:,} answers are missing, and the scores are over the rest."
    if boards.exceeds_few_shot(submission.manifest, sizes[-1]):
        return (
            f"few_shot allows {boards.EXAMPLES} labelled problems a task and no validation set, "
            "and this model had more. Use the config all or elementary."
        )
    if not protocol.training_stated and submission.manifest.config != FEW_SHOT:
        return (
            "it does not say how it was trained. Add a column train_size, with 0 for no training."
        )
    if protocol.preset == "custom":
        return "its training followed neither preset."
    has_regimes = protocol.training != "none" and protocol.curriculum != "reverse"
    if has_regimes and submission.manifest.config != FEW_SHOT and tuple(sizes) != REGIMES:
        return "it was not trained in exactly the six regimes."
    return None


def _dataset_title(selection: Selection[CvrOptions], own: list[Source]) -> str:
    """The config, and how its test set differs from the standard one."""
    first, seed, digest = own[0], selection.options.seed, data.digest(own)
    if digest == _ORIGINAL_DIGEST:
        return f"{selection.config}, pictures from the original generator"
    standard = standard_sizes(selection.config)[selection.split]
    departures = {
        f"folder {digest[:6]}": selection.data_dir is not None,
        selection.split: selection.split != "test",
        f"{first.size:,} problem{'s' * (first.size != 1)} a task": first.size != standard,
        f"seed {seed}": seed != 0,
        "earlier edition": any(isinstance(source, Earlier) for source in own),
        f"{first.image_size} pixels": first.image_size != PANEL_SIZE,
    }
    return ", ".join([selection.config, *(text for text, holds in departures.items() if holds)])


def _rules(submission: Submission, tasks: list[str], train_size: int) -> pd.DataFrame:
    """What the model says that it learned on each task, from the largest training set."""
    table = submission.table(RULES_TABLE, RULE_COLUMNS)
    last = table[table["task"].isin(tasks) & (table["train_size"] == train_size)]
    rules = dict(zip(last["task"], last["rule"], strict=True))
    rows = [(task, rule[:RULE_LENGTH]) for task, rule in rules.items()]
    return pd.DataFrame(rows, columns=["task", "rule"])


def _tables(
    curve: LearningCurve, answers: pd.DataFrame, with_people: bool
) -> dict[str, pd.DataFrame]:
    points = {size: curve.accuracy(size) for size in curve.train_sizes.tolist()}
    by_task = answers.groupby(["task", "train_size"], sort=False)["correct"].mean()
    tasks = by_task.rename("accuracy").reset_index()
    human = HUMAN_ACCURACY if with_people else {}
    tasks["human"] = [human.get(task, [np.nan])[0] for task in tasks["task"]]
    rows = [(size, point.value, point.low, point.high) for size, point in points.items()]
    tables = {
        "curve": pd.DataFrame(rows, columns=["train_size", "accuracy", "low", "high"]),
        "tasks": tasks,
    }
    if "composition" in answers:
        by_pair = answers.groupby(["composition", "task"])["correct"].mean()
        tables["transfer"] = by_pair.rename("accuracy").reset_index()
    return tables


def _parts(curve: LearningCurve, answers: pd.DataFrame, by_ses: bool) -> pd.DataFrame:
    problems = answers.groupby("task")["index"].unique()
    scores = {"SES": curve.by_task @ ses_weights(REGIMES)} if by_ses else {}
    scores["accuracy"] = curve.by_task[:, -1]
    return parts_table(
        {task: np.sort(indices).tolist() for task, indices in problems.items()},
        {name: pd.Series(values, problems.index) for name, values in scores.items()},
    )


def _items(answers: pd.DataFrame, by_ses: bool) -> pd.DataFrame:
    answers = _by_problem(answers)
    sizes = answers["train_size"]
    weight = (sizes == sizes.max()).astype(float)
    if by_ses:
        weight = sizes.map(dict(zip(REGIMES, ses_weights(REGIMES), strict=True)))
    value = (weight * answers["correct"]).groupby(answers["id"]).sum()
    last = answers[sizes == sizes.max()].set_index("id")["correct"].astype(float)
    return pd.DataFrame({"value": value, "correct": last}).reset_index()
