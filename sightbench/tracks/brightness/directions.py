"""The scores of which target looks brighter: agreement, and those that are reported beside it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sightbench.core.stats import Score, correlation_score, mean_score, share_score
from sightbench.loaders.brightness import configs
from sightbench.loaders.brightness.experiments import LEAST_LEAD
from sightbench.loaders.brightness.human import MURRAY_PAIRS, REPEATED
from sightbench.loaders.brightness.items import Item, StimulusSet
from sightbench.metrics import brightness as metrics
from sightbench.metrics.brightness import UNIT
from sightbench.tracks.brightness.report import NO_SIZES, Report, exactly
from sightbench.tracks.brightness.submissions import Predictions, pair_difference

NORMALISED_BY = "rhs2007-WE_thick"
HUMAN_STIMULI = "agreement_human_stimuli"
_NUMBERS = dict.fromkeys(("mean", "median", "expected_sign", "human_size", "human_score"), float)
_COLUMNS = (
    *("id", "stimulus", "collection", "name", "turned", "targets", "mean", "median"),
    *("expected_sign", "basis", "stratum", "family", "human_size", "human_score"),
)


def differences_of(given: Predictions, items: Iterable[Item]) -> pd.DataFrame:
    """First minus second target, by `mean` and by `median`, beside what people see."""
    rows, parameters = [], []
    for item in (item for item in items if item.id in given):
        finding = item.finding
        for first, second in item.pairs:
            sizes = (pair_difference(given[item.id], first, read) for read in ("mean", "median"))
            about = item.id, item.stimulus, item.collection, item.name, item.turned
            seen = item.expected_sign, finding.basis, finding.stratum, finding.family
            rows.append(
                (*about, f"{first} − {second}", *sizes, *seen, finding.size, finding.observer_score)
            )
            parameters.append(dict(item.parameters))
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_NUMBERS | {"turned": bool})
    table = table.join(pd.DataFrame(parameters))
    scores = metrics.direction_scores(table["mean"], table.expected_sign)
    return table.assign(score=np.where(table.expected_sign.abs() == 1, scores, np.nan))


def add_directions(
    report: Report, given: Predictions, stimuli: StimulusSet, is_judged: bool
) -> pd.DataFrame:
    """Gives the comparisons that count toward `agreement`."""
    items = [i for i in stimuli.items if i.finding.votes or not (i.matches or i.choices)]
    table = differences_of(given, items)
    ranked = table[table.stratum.notna()]
    if table.empty:
        return ranked
    report.tables["differences"] = _normalised(table)
    if len(ranked):
        votes = _votes(items)
        _add_agreement(report, ranked, votes)
        if stimuli.config == configs.OWN:
            ranked = ranked.assign(human_score=ranked.stimulus.map(_left_out(items)))
        _add_people(report, ranked)
    _add_doubtful(report, table)
    _add_sizes(report, table, is_judged)
    _add_controls(report, table)
    if stimuli.config in ("murray2020", configs.RESTORED):
        _add_pairs(report, differences_of(given, configs.items_of(configs.RESTORED)), is_judged)
    if stimuli.config == configs.ILLUSIONS:
        apart = "they are scored on the config murray2020."
        report.unsupported |= {"control_effect": apart, "murray_pairs": apart}
    if not len(ranked) and table["mean"].notna().any():
        report.scores["target_difference"] = mean_score(table["mean"].dropna(), "comparisons")
    return ranked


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


def _votes(items: Iterable[Item]) -> pd.DataFrame:
    """As (stimulus, observer): 1 for a vote with the majority, -1 against it, and 0 for neither."""
    votes = {
        item.stimulus: pd.Series(item.votes_by_observer, dtype=float) * item.expected_sign
        for item in items
        if item.votes_by_observer and item.expected_sign and not item.is_copy
    }
    return pd.DataFrame(votes).T


def _overall(
    stimuli: pd.DataFrame, suffix: str = "", votes: pd.DataFrame | None = None
) -> dict[str, Score]:
    by_observer = None
    if votes is not None and len(votes):
        by_observer = 0.5 + votes.loc[stimuli.stimulus].mul(stimuli.value.to_numpy() - 0.5, axis=0)
    return {
        f"agreement{suffix}": metrics.agreement(stimuli.value, stimuli.stratum, by_observer),
        f"share_correct{suffix}": share_score(stimuli.value, UNIT),
    }


def _by_group(stimuli: pd.DataFrame) -> dict[str, Score]:
    return {
        f"{prefix}{group}": share_score(members.value, UNIT)
        for column, prefix in (("stratum", ""), ("family", "family_"))
        for group, members in stimuli.groupby(column)
    }


def _add_agreement(report: Report, ranked: pd.DataFrame, votes: pd.DataFrame) -> None:
    parts = {"": ranked}
    if ranked.collection.nunique() > 1 or ranked.turned.any():
        parts["_as_drawn"] = ranked[~ranked.turned]
    for suffix, rows in parts.items():
        if rows.empty:
            continue
        report.scores |= _overall(_by_stimulus(rows, rows.score), suffix, votes)
        if rows["median"].notna().all():
            by_median = metrics.direction_scores(rows["median"], rows.expected_sign)
            stimuli = _by_stimulus(rows, by_median)
            by_median_score = metrics.agreement(stimuli.value, stimuli.stratum)
            report.scores[f"agreement_by_median{suffix}"] = by_median_score
        else:
            report.unsupported["agreement_by_median"] = "the predictions hold no medians."
    stimuli = _by_stimulus(ranked, ranked.score).set_index("stimulus")
    report.scores |= _by_group(stimuli)
    report.zeros["agreement"] = exactly(0.5)
    report.parts["agreement"] = stimuli[["value"]].assign(
        covers=ranked.groupby("stimulus")["id"].agg(sorted),
        weight=metrics.stratum_weights(stimuli.stratum),
        zero=0.5,
    )


def _add_people(report: Report, ranked: pd.DataFrame) -> None:
    """People's value stands only beside a score of the model's on the same stimuli."""
    observed = ranked[ranked.human_score.notna()]
    if observed.empty:
        return
    people = _by_stimulus(observed, observed.human_score)
    scores = _overall(people) | _by_group(people)
    if not observed.turned.all():
        scores |= _overall(people[people.stimulus.isin(observed["id"])], "_as_drawn")
    for name, own in scores.items():
        if name in report.scores and own.n == report.scores[name].n:
            report.human[name] = own
    if len(observed) < len(ranked):
        report.scores[HUMAN_STIMULI] = _overall(_by_stimulus(observed, observed.score))["agreement"]
        report.human[HUMAN_STIMULI] = scores["agreement"]


def _left_out(items: Iterable[Item]) -> pd.Series:
    """By stimulus, the observers' scores against the majority of the others.

    A vote counts only where the stimulus would have its direction whatever that vote had been.
    Stimuli that were picked with the observer's own vote would flatter them.
    """
    rows, sides = [], np.array([1, 0, -1])
    for item in items:
        if (votes := item.finding.votes) and item.finding.stratum and not item.is_copy:
            own = sides * np.sign(sides @ votes)
            least_lead = own @ votes - own - 1
            shares = np.divide(votes, sum(votes)) * (least_lead >= LEAST_LEAD * sum(votes))
            rows.append((item.stimulus, item.finding.stratum, shares.sum(), shares @ (1 + own) / 2))
    counted = pd.DataFrame(rows, columns=["stimulus", "stratum", "share", "points"])
    counted = counted[counted.share > 0].set_index("stimulus")
    # Values whose plain mean in a stratum, and its spread, are those of the mean weighted by share.
    usual = counted.groupby("stratum")[["share", "points"]].transform("mean")
    mean = usual.points / usual.share
    return mean + (counted.points - mean * counted.share) / usual.share


def _add_doubtful(report: Report, table: pd.DataFrame) -> None:
    for basis in ("transferred", "conflicting"):
        rows = table[(table.basis == basis) & table.score.notna() & (table["name"] != REPEATED)]
        if len(rows):
            report.scores[f"share_{basis}"] = share_score(
                _by_stimulus(rows, rows.score).value, UNIT
            )


def _add_sizes(report: Report, table: pd.DataFrame, is_judged: bool) -> None:
    rows = table[table.human_size.notna() & table.score.notna() & ~table.turned]
    effects = rows["median"].fillna(rows["mean"]) * rows.expected_sign
    for name, ranks in (("size_pearson", False), ("size_spearman", True)) if len(rows) else ():
        if is_judged:
            report.unsupported[name] = NO_SIZES
        elif correlation := correlation_score(effects, rows.human_size, UNIT, ranks):
            report.scores[name] = correlation
        else:
            report.unsupported[name] = "it takes three stimuli whose differences are not all equal."


def _add_controls(report: Report, table: pd.DataFrame) -> None:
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


def _add_pairs(report: Report, restored: pd.DataFrame, is_judged: bool) -> None:
    # People see target 2 as the lighter in every one of Murray's figures.
    effects = dict(zip(restored["name"], -restored["mean"], strict=True))
    pairs = pd.DataFrame(MURRAY_PAIRS, columns=["stronger", "weaker", "human_share"])
    stronger, weaker = pairs.stronger.map(effects), pairs.weaker.map(effects)
    if is_judged:
        report.unsupported["murray_pairs"] = NO_SIZES
    elif stronger.isna().any() or weaker.isna().any():
        report.unsupported["murray_pairs"] = f"it takes the stimuli of {configs.RESTORED}."
    else:
        passed = metrics.difference(stronger, weaker, restored["mean"].abs().mean()) > 0
        report.scores["murray_pairs"] = share_score(passed, "pairs")
        report.human["murray_pairs"] = share_score(pairs.human_share, "pairs")
        report.tables["pairs"] = pairs.assign(
            stronger_effect=stronger, weaker_effect=weaker, passed=passed
        )
