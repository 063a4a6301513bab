"""The scores of a brightness submission, and its board."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError
from sightbench.core.files import digest
from sightbench.core.options import checked
from sightbench.core.result import Board, Coverage, Result
from sightbench.core.stats import Score, mean_score
from sightbench.core.submission import Submission
from sightbench.loaders.brightness import configs
from sightbench.loaders.brightness.human import MURRAY_PAIRS, REPEATED
from sightbench.metrics import brightness as metrics
from sightbench.metrics.brightness import STRATA, UNIT
from sightbench.report.comparison import PARTS, parts_table
from sightbench.tracks.brightness.differences import differences_of
from sightbench.tracks.brightness.submissions import BrightnessProtocol, Output

NORMALISED_BY = "rhs2007-WE_thick"
_BOARD_COLUMNS = ("agreement", "agreement_as_drawn", *STRATA, "share_correct")
_NO_SIZES = "a judgement has no size."


@dataclass
class _Report:
    scores: dict[str, Score] = field(default_factory=dict)
    human: dict[str, Score] = field(default_factory=dict)
    unsupported: dict[str, str] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def score(submission: Submission) -> Result:
    config, output = submission.manifest.config, _checked_output(submission)
    everything = differences_of(submission, output)
    expected = [item.id for item in configs.items_of(config)]
    table = everything[everything["id"].isin(expected)]
    if table.empty:
        raise SightbenchError(
            f"{submission.source} has only stimuli of {configs.RESTORED}. Give that as the config."
        )
    report = _Report(tables={"differences": _normalised(table)})
    ranked = table[table.stratum.notna()]
    if len(ranked):
        _add_agreement(report, ranked)
        report.tables[PARTS] = _parts(ranked)
    _add_doubtful(report, table)
    _add_sizes(report, table, output)
    _add_controls(report, table)
    if config in ("murray2020", configs.RESTORED):
        _add_pairs(report, everything[everything.collection == configs.RESTORED], output)
    if config == configs.RANKED:
        apart = "they are scored on the config murray2020."
        report.unsupported |= {"control_effect": apart, "murray_pairs": apart}
    if not len(ranked) and table["mean"].notna().any():
        report.scores["target_difference"] = mean_score(table["mean"].dropna(), "comparisons")
    coverage = Coverage(
        expected=len(expected),
        unit="images",
        missing=len(expected) - table["id"].nunique(),
        invalid=table["id"][table["mean"].isna()].nunique(),
    )
    return Result(
        manifest=submission.manifest,
        board=_board(config),
        coverage=coverage,
        unranked=_unranked(config, coverage, table),
        notes=("An invalid judgement scores 0.",) if coverage.invalid else (),
        items=ranked[["id", "score"]].rename(columns={"score": "value"}),
        **vars(report),
    )


def _checked_output(submission: Submission) -> Output:
    manifest = submission.manifest
    try:
        current = configs.config_digest(manifest.config)
        output = checked(BrightnessProtocol, manifest.protocol, "protocol field").output
    except SightbenchError as error:
        raise SightbenchError(f"{submission.source}: {error}") from None
    if (manifest.dataset.digest, manifest.split) != (current, "test"):
        raise SightbenchError(
            f"{submission.source} is for other stimuli (version {manifest.dataset.version}, split "
            f"{manifest.split}) than {manifest.config} has now. Run the model again."
        )
    return output


def _board(config: str) -> Board:
    is_ranked = config == configs.RANKED
    has_directions = any(item.finding.stratum for item in configs.items_of(config))
    return Board(
        family=digest([configs.config_digest(config), configs.references_digest(config)])[:16],
        variant="targets",
        title=f"Brightness: {config}",
        ranked_by="agreement" if is_ranked else None,
        columns=_BOARD_COLUMNS if is_ranked else _columns_apart(has_directions),
        note="Intervals are wide on 42 illusions, so there are few tiers. The human value is the "
        "mean observer's, from the studies that gave the directions."
        if is_ranked
        else "Without turned copies, always naming one target can win, so nobody is ranked.",
    )


def _columns_apart(has_directions: bool) -> tuple[str, ...]:
    return ("agreement", "share_correct") if has_directions else ("target_difference",)


def _unranked(config: str, coverage: Coverage, table: pd.DataFrame) -> str | None:
    if not coverage.missing:
        return None
    unturned = config == configs.RANKED and not table.turned.any()
    advice = ", the turned copies among them" if unturned else ""
    return f"{coverage.missing} of {coverage.expected} images have no prediction{advice}."


def _normalised(table: pd.DataFrame) -> pd.DataFrame:
    """BRENCH's column, which exists only where its divisor does."""
    divisor = table["median"][table["id"] == NORMALISED_BY].fillna(0)
    if not divisor.any():
        return table
    relative = metrics.normalised(table["median"], divisor.iloc[0], NORMALISED_BY)
    return table.assign(median_over_WE_thick=relative)


def _by_stimulus(rows: pd.DataFrame, values: object) -> pd.DataFrame:
    """One row a stimulus, whose `value` is the mean over its copies."""
    means, first = metrics.per_stimulus(np.asarray(values), list(rows.stimulus))
    return rows.iloc[first].assign(value=means)


def _overall(stimuli: pd.DataFrame, suffix: str = "") -> dict[str, Score]:
    return {
        f"agreement{suffix}": metrics.agreement(stimuli.value, stimuli.stratum),
        f"share_correct{suffix}": mean_score(stimuli.value, UNIT),
    }


def _by_group(stimuli: pd.DataFrame) -> dict[str, Score]:
    return {
        f"{prefix}{group}": mean_score(members.value, UNIT)
        for column, prefix in (("stratum", ""), ("family", "family_"))
        for group, members in stimuli.groupby(column)
    }


def _add_agreement(report: _Report, ranked: pd.DataFrame) -> None:
    parts = {"": ranked}
    if ranked.collection.nunique() > 1 or ranked.turned.any():
        parts["_as_drawn"] = ranked[~ranked.turned]
    for suffix, rows in parts.items():
        if rows.empty:
            continue
        report.scores |= _overall(_by_stimulus(rows, rows.score), suffix)
        if rows["median"].notna().all():
            by_median = metrics.direction_scores(rows["median"], rows.expected_sign)
            stimuli = _by_stimulus(rows, by_median)
            by_median_score = metrics.agreement(stimuli.value, stimuli.stratum)
            report.scores[f"agreement_by_median{suffix}"] = by_median_score
        else:
            report.unsupported["agreement_by_median"] = "the predictions hold no medians."
    report.scores |= _by_group(_by_stimulus(ranked, ranked.score))
    if len(observed := ranked[ranked.human_score.notna()]):
        people = _by_stimulus(observed, observed.human_score)
        report.human |= _overall(people) | _by_group(people)
        if "agreement_as_drawn" in report.scores:
            report.human |= _overall(people, "_as_drawn")


def _parts(ranked: pd.DataFrame) -> pd.DataFrame:
    stimuli = ranked.groupby("stimulus")
    return parts_table(dict(stimuli["id"].agg(sorted)), {"agreement": stimuli["score"].mean()})


def _add_doubtful(report: _Report, table: pd.DataFrame) -> None:
    for basis in ("transferred", "conflicting"):
        rows = table[(table.basis == basis) & table.score.notna() & (table["name"] != REPEATED)]
        if len(rows):
            report.scores[f"share_{basis}"] = mean_score(_by_stimulus(rows, rows.score).value, UNIT)


def _add_sizes(report: _Report, table: pd.DataFrame, output: Output) -> None:
    rows = table[table.human_size.notna() & table.score.notna() & ~table.turned]
    effects = rows["median"].fillna(rows["mean"]) * rows.expected_sign
    for name, ranks in (("size_pearson", False), ("size_spearman", True)) if len(rows) else ():
        if output == "judgement":
            report.unsupported[name] = _NO_SIZES
        elif correlation := metrics.size_correlation(effects, rows.human_size, ranks):
            report.scores[name] = correlation
        else:
            report.unsupported[name] = "it takes three stimuli whose differences are not all equal."


def _add_controls(report: _Report, table: pd.DataFrame) -> None:
    controls = table[(table.expected_sign == 0) & (table.basis == "measured")]
    if controls.empty:
        return
    usual = table["mean"][table.stratum.notna()].abs().mean()
    if not usual > 0 or controls["mean"].isna().any():
        reason = "it takes valid answers on the controls, and an effect elsewhere to compare with."
        report.unsupported["control_effect"] = reason
        return
    relative = controls["mean"].abs() / usual
    report.scores["control_effect"] = mean_score(relative, UNIT)
    report.tables["controls"] = controls[["name", "mean"]].assign(control_effect=relative)


def _add_pairs(report: _Report, restored: pd.DataFrame, output: Output) -> None:
    # People see target 2 as the lighter in every one of Murray's figures.
    effects = dict(zip(restored["name"], -restored["mean"], strict=True))
    pairs = pd.DataFrame(MURRAY_PAIRS, columns=["stronger", "weaker", "human_share"])
    stronger, weaker = pairs.stronger.map(effects), pairs.weaker.map(effects)
    if output == "judgement":
        report.unsupported["murray_pairs"] = _NO_SIZES
    elif stronger.isna().any() or weaker.isna().any():
        report.unsupported["murray_pairs"] = f"it takes the stimuli of {configs.RESTORED}."
    else:
        passed = metrics.difference(stronger, weaker, restored["mean"].abs().mean()) > 0
        report.scores["murray_pairs"] = mean_score(passed, "pairs")
        report.human["murray_pairs"] = mean_score(pairs.human_share, "pairs")
        report.tables["pairs"] = pairs.assign(
            stronger_effect=stronger, weaker_effect=weaker, passed=passed
        )
