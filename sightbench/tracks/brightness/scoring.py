"""The scores of a brightness submission, and its board."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from sightbench.core.errors import SightbenchError, placed
from sightbench.core.files import digest
from sightbench.core.options import checked
from sightbench.core.result import PARTS, Board, Coverage, Result, parts_table
from sightbench.core.submission import Submission
from sightbench.loaders.brightness.configs import BATTERY, GAME, ILLUSIONS, MASKING, OWN, RESTORED
from sightbench.loaders.brightness.items import StimulusSet
from sightbench.metrics.brightness import STRATA, Scale, alignment
from sightbench.tracks.brightness import effect_sizes
from sightbench.tracks.brightness.directions import HUMAN_STIMULI, add_directions
from sightbench.tracks.brightness.options import stimuli_of
from sightbench.tracks.brightness.psychometrics import pse_notes, psychometric_tables
from sightbench.tracks.brightness.report import NO_SIZES, Report, exactly
from sightbench.tracks.brightness.submissions import (
    BrightnessProtocol,
    Predictions,
    checked_predictions,
)

Ceilings = Mapping[str, float | None]

_BOARDS = {
    BATTERY: (
        ("alignment", "agreement", HUMAN_STIMULI, "masking_r", "choice_bits"),
        "alignment is 0 for the pixel values and 1 at the ceiling of all three tests. People's "
        "agreement is the mean observer's, and their other values are ceilings.",
    ),
    ILLUSIONS: (
        ("agreement", HUMAN_STIMULI, "agreement_as_drawn", *STRATA, "share_correct"),
        "Intervals are wide on 42 illusions, so there are few tiers, and a simple filter can be "
        "tuned to lead. The human value is the mean observer's, judged by the other observers.",
    ),
    MASKING: (("masking_r",), "One of the battery's three tests. The human value is the ceiling."),
    GAME: (
        ("choice_bits", "choice_bits_as_drawn"),
        "One of the battery's three tests. The human value is the ceiling.",
    ),
}


def score(submission: Submission, data_dir: Path | None) -> Result:
    try:
        stimuli = stimuli_of(submission.manifest.config, data_dir)
    except SightbenchError as error:
        raise type(error)(f"{submission.source}: {error}") from None
    return score_on(submission, stimuli)


def score_on(submission: Submission, stimuli: StimulusSet) -> Result:
    given = predictions_of(submission, stimuli)
    answered = [item for item in stimuli.items if item.id in given]
    if not answered:
        raise SightbenchError(
            f"{submission.source} has only stimuli of {RESTORED}. Give that as the config."
        )
    is_judged = submission.manifest.protocol["output"] == "judgement"
    report, ceilings = Report(), effect_sizes.ceilings(stimuli)
    ranked = add_directions(report, given, stimuli, is_judged)
    if "masking_r" in ceilings and is_judged:
        report.unsupported["masking_r"] = NO_SIZES
    elif "masking_r" in ceilings:
        effect_sizes.add_matches(report, given, stimuli.items)
    if "choice_bits" in ceilings:
        effect_sizes.add_choices(report, given, stimuli.items)
    if stimuli.config == OWN and "choices" in report.tables:
        report.tables |= psychometric_tables(report.tables["choices"], stimuli.by_id)
    if stimuli.config == OWN and not ceilings:
        effect_sizes.add_relative_differences(report, given, answered)
    for name in ("masking_r", "choice_bits"):
        if name in report.scores and (ceiling := ceilings[name]) is not None:
            report.human[name] = exactly(ceiling, report.scores[name].n, report.scores[name].unit)
    by_part = {name: parts.value for name, parts in report.parts.items()}
    if stimuli.config in (BATTERY, OWN) and ceilings:
        by_part = _add_alignment(report, ceilings) | by_part
    if by_part:
        covers = pd.concat([parts.covers for parts in report.parts.values()]).groupby(level=0).sum()
        report.tables[PARTS] = parts_table(dict(covers), by_part)
    board = _board(stimuli, ceilings)
    first = next(iter(by_part), "agreement")
    invalid = sum(not all(row.get("valid", True) for row in given[i.id].values()) for i in answered)
    missing = len(stimuli.items) - len(answered)
    return Result(
        manifest=submission.manifest,
        board=board,
        coverage=Coverage(
            expected=len(stimuli.items), unit="images", missing=missing, invalid=invalid
        ),
        scores={name: report.scores[name] for name in by_part} | report.scores,
        human=report.human,
        unsupported=report.unsupported,
        unranked=_unranked(stimuli, given, missing, board.ranked_by, report),
        notes=_notes(stimuli, report, invalid),
        tables=report.tables,
        items=ranked[["id", "score"]].rename(columns={"score": "value"})
        if first == "agreement"
        else by_part[first].rename_axis("id").reset_index(name="value"),
    )


def predictions_of(submission: Submission, stimuli: StimulusSet) -> Predictions:
    manifest = submission.manifest
    with placed(submission.source):
        output = checked(BrightnessProtocol, manifest.protocol, "protocol field").output
    if (manifest.dataset.digest, manifest.split) != (stimuli.digest, "test"):
        holder = "the experiment's folder" if stimuli.config == OWN else stimuli.config
        raise SightbenchError(
            f"{submission.source} is for other stimuli (version {manifest.dataset.version}, split "
            f"{manifest.split}) than {holder} has now. Run the model again."
        )
    return checked_predictions(submission, output, stimuli)


def _add_alignment(report: Report, ceilings: Ceilings) -> dict[str, pd.Series]:
    """Gives what each stimulus or condition adds to `alignment`."""
    scales = {}
    for name, ceiling in ceilings.items():
        if name not in report.scores:
            report.unsupported["alignment"] = f"it takes {name}."
            return {}
        if ceiling is None or ceiling <= report.zeros[name].value:
            report.unsupported["alignment"] = (
                f"the answers are too few, or agree too little, to put a ceiling on {name} that "
                "lies above its zero."
            )
            return {}
        scales[name] = Scale(report.zeros[name], ceiling)
    gains = {
        name: parts.weight * (parts.value - parts.zero) / scales[name].span
        for name, parts in report.parts.items()
    }
    shares = pd.concat(gains.values()).groupby(level=0, sort=False).sum() / len(scales)
    tests = [(report.scores[name], scale) for name, scale in scales.items()]
    report.scores["alignment"] = alignment(tests, len(shares))
    report.human["alignment"] = exactly(1.0, len(shares))
    report.tables["tests"] = pd.DataFrame(
        [
            (name, report.scores[name].value, scale.zero.value, scale.ceiling, gains[name].sum())
            for name, scale in scales.items()
        ],
        columns=["score", "value", "zero", "ceiling", "scaled"],
    )
    return {"alignment": shares}


def _board(stimuli: StimulusSet, ceilings: Ceilings) -> Board:
    config = stimuli.config
    is_ranked = config in _BOARDS or (config == OWN and bool(ceilings))
    if config in _BOARDS:
        columns, note = _BOARDS[config]
    elif is_ranked:
        columns = ("alignment",) * (None not in ceilings.values()) + (*ceilings,)
        note = "Ceilings are estimated from this experiment's own observers."
    elif config == OWN:
        columns, note = (effect_sizes.RELATIVE,), "There are no answers to score against."
    else:
        columns = ("agreement", "share_correct") if ceilings else ("target_difference",)
        note = "Without turned copies, always naming one target can win, so nobody is ranked."
    return Board(
        family=digest([stimuli.digest, stimuli.references_digest])[:16],
        variant="targets",
        title=f"Brightness: {config}",
        ranked_by=columns[0] if is_ranked else None,
        columns=columns,
        note=note,
    )


def _unranked(
    stimuli: StimulusSet, given: Predictions, missing: int, ranked_by: str | None, report: Report
) -> str | None:
    if not missing:
        return f"it has no {ranked_by}." if ranked_by and ranked_by not in report.scores else None
    advice = ""
    for kind in ("transposed", "turned"):
        copies = [item.id in given for item in stimuli.items if getattr(item, kind)]
        if copies and not any(copies):
            advice = f", the {kind} copies among them"
    return f"{missing} of {len(stimuli.items)} images have no prediction{advice}."


def _notes(stimuli: StimulusSet, report: Report, invalid: int) -> tuple[str, ...]:
    notes = report.notes + ["An invalid judgement scores 0."] * bool(invalid)
    if at_ceiling := [name for name in ("masking_r", "choice_bits") if name in report.human]:
        notes.append(f"For {' and '.join(at_ceiling)}, the human value is the ceiling.")
    undecided = sum(bool(item.finding.votes and not item.expected_sign) for item in stimuli.items)
    if undecided and stimuli.config == OWN:
        notes.append(
            f"Stimuli on which observers agree on no direction, left out of agreement: {undecided}."
        )
    return (*notes, *(pse_notes(report.tables) if "pse" in report.tables else ()))
