"""The scores of a CVR submission, and its board."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.options import Selection, checked
from sightbench.core.result import Board, Coverage, Result
from sightbench.core.stats import Score, mean_score
from sightbench.core.submission import Submission
from sightbench.loaders.cvr.human import HUMAN_ACCURACY
from sightbench.loaders.cvr.sources import PANEL_SIZE, Source
from sightbench.metrics.cvr import REGIMES, LearningCurve, learning_curve, ses_weights
from sightbench.tracks.base import DataUnavailable, Track
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.answer_key import marked
from sightbench.tracks.cvr.options import DEFAULT_SIZES, CvrOptions
from sightbench.tracks.cvr.submissions import COLUMNS, FOLDER_VERSION, INVALID, TABLE, CvrProtocol

MAX_SCORED_PROBLEMS = 2_000_000


def score(track: Track[CvrOptions], submission: Submission, data_dir: Path | None) -> Result:
    selection, protocol = _claims(track, submission, data_dir)
    own, *others = [data.sources(selection, split) for split in data.answered_splits(selection)]
    _check_data(submission, own, others)
    every = _marked(submission, protocol, [*own, *(s for split in others for s in split)])
    answers = every[every["split"] == selection.split]
    if answers.empty:
        raise SightbenchError(
            f"{submission.source} answers no problem of {selection.split}. "
            "Name its split with --split."
        )
    curve = _curve(answers)
    sizes = curve.train_sizes.tolist()
    coverage = _coverage(answers, own, len(sizes))
    scores, unsupported = _summaries(curve, protocol)
    notes = []
    if others:
        general = every[every["split"] == "test_gen"]
        if general.empty:
            unsupported["test_gen"] = "that split was not answered."
        elif _coverage(general, others[0], len(sizes)).missing or {*general["train_size"]} != {
            *sizes
        }:
            unsupported["test_gen"] = "only a part of that split was answered."
        else:
            scores["test_gen"] = next(iter(_summaries(_curve(general), protocol)[0].values()))
    if protocol.training != "none":
        notes.append(f"accuracy is after training on {sizes[-1]:,} problems a task.")
    human = _human([source.task for source in own])
    if human and selection.split != "test_gen":
        notes.append("The human accuracy is as reported, on the original CVR's stimuli.")
    return Result(
        manifest=submission.manifest,
        board=_board(selection, protocol, own),
        coverage=coverage,
        scores=scores,
        human={"accuracy": human} if human and selection.split != "test_gen" else {},
        unsupported=unsupported,
        unranked=_unranked(coverage, unsupported, protocol),
        notes=tuple(notes),
        tables=_tables(curve, answers),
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
    try:
        folder = data_dir if from_folder else None
        selection = track.select(manifest.config, manifest.split, folder, manifest.dataset.options)
        return selection, checked(CvrProtocol, manifest.protocol, "protocol field")
    except SightbenchError as error:
        raise SightbenchError(f"{submission.source}: {error}") from None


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


def _marked(submission: Submission, protocol: CvrProtocol, sources: list[Source]) -> pd.DataFrame:
    table = submission.table(TABLE, COLUMNS)
    sizes = table["train_size"]
    if not ((sizes == 0) if protocol.training == "none" else (sizes > 0)).all():
        raise SightbenchError(
            f"{submission.source}: its train_size column contradicts its protocol, in which "
            f"training is {protocol.training!r}. Write it again with `sightbench run`."
        )
    if sizes.nunique() > 50:
        raise SightbenchError(f"{submission.source} has over 50 training sizes. Keep fewer.")
    return marked(table, sources, lambda row: f"{submission.source}, row {row + 1}")


def _curve(answers: pd.DataFrame) -> LearningCurve:
    task_codes = answers["task"].astype("category").cat.codes
    return learning_curve(answers["correct"], answers["train_size"], task_codes, answers["index"])


def _coverage(answers: pd.DataFrame, sources: list[Source], size_count: int) -> Coverage:
    expected = size_count * sum(source.size for source in sources)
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
    if tuple(sizes) == REGIMES:
        return {"SES": curve.ses(), "AUC": curve.auc(), **accuracy}, {}
    reason = f"they need the training sizes {listed(REGIMES)}."
    if protocol.training == "none":
        reason = "the model saw no training problem."
    return accuracy, {"SES": reason, "AUC": reason}


def _unranked(coverage: Coverage, unsupported: dict[str, str], protocol: CvrProtocol) -> str | None:
    if coverage.missing:
        return f"{coverage.missing:,} answers are missing, and the scores are over the rest."
    if protocol.training != "none" and "SES" in unsupported:
        return "it was not trained in exactly the six regimes."
    return None


def _human(tasks: list[str]) -> Score | None:
    known = [HUMAN_ACCURACY[task] for task in tasks if task in HUMAN_ACCURACY]
    if len(known) == 1:
        return Score(known[0].accuracy, None, None, known[0].people, "people")
    return mean_score([task.accuracy for task in known], "tasks") if known else None


def _board(selection: Selection[CvrOptions], protocol: CvrProtocol, own: list[Source]) -> Board:
    options, first = selection.options, own[0]
    trained = protocol.training != "none"
    validation_size = options.val_size or DEFAULT_SIZES["validation"]
    setting = [f"{protocol.training}, {protocol.weights}" if trained else "no training"]
    if trained and validation_size != DEFAULT_SIZES["validation"]:
        setting.append(f"{validation_size:,} validation problems")
    family = data.digest(own)
    departures = {
        f"folder {family[:6]}": selection.data_dir is not None,
        selection.split: selection.split != "test",
        f"{first.size:,} problems a task": first.size != DEFAULT_SIZES[selection.split],
        f"seed {options.seed}": options.seed != 0,
        f"{first.image_size} pixels": first.image_size != PANEL_SIZE,
    }
    dataset = ", ".join([selection.config, *(text for text, holds in departures.items() if holds)])
    note = "Chance is 0.25. Intervals resample test problems within tasks."
    if trained:
        note += (
            " They say nothing about training seeds. In every regime, the smallest included, a "
            "model also has the labelled validation problems (500 a task as published)."
        )
    return Board(
        family=family,
        variant=", ".join(setting),
        title=f"{dataset}: {', '.join(setting)}",
        ranked_by="SES" if trained else "accuracy",
        columns=("SES", "AUC", "test_gen", "accuracy") if trained else ("accuracy", "test_gen"),
        note=f"{note} People's accuracy is as reported, on the original CVR's stimuli.",
    )


def _tables(curve: LearningCurve, answers: pd.DataFrame) -> dict[str, pd.DataFrame]:
    points = {size: curve.accuracy(size) for size in curve.train_sizes.tolist()}
    by_task = answers.groupby(["task", "train_size"], sort=False)["correct"].mean()
    tasks = by_task.rename("accuracy").reset_index()
    tasks["human"] = [HUMAN_ACCURACY.get(task, [np.nan])[0] for task in tasks["task"]]
    rows = [(size, point.value, point.low, point.high) for size, point in points.items()]
    return {
        "curve": pd.DataFrame(rows, columns=["train_size", "accuracy", "low", "high"]),
        "tasks": tasks,
    }


def _items(answers: pd.DataFrame, by_ses: bool) -> pd.DataFrame:
    sizes = answers["train_size"]
    weight = (sizes == sizes.max()).astype(float)
    if by_ses:
        weight = sizes.map(dict(zip(REGIMES, ses_weights(REGIMES), strict=True)))
    value = (weight * answers["correct"]).groupby(answers["id"]).sum()
    return value.rename("value").reset_index()
