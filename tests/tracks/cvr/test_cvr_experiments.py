"""Presets, curricula and their scores. None of this needs torch."""

import dataclasses
import re

import numpy as np
import pandas as pd
import pytest

import sightbench as sb
from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.loaders.cvr.registry import TASK_NAMES
from sightbench.metrics.cvr import REGIMES, ses_weights
from sightbench.tracks.cvr import curricula, experiments, submissions
from sightbench.tracks.cvr.presets import Paper, Quick, Schedule


def selection(config, **options):
    return Selection(config, "test", None, experiments.Experiment(**options))


def test_the_paper_preset_is_the_published_table():
    found = []
    for size in REGIMES:
        schedule, epoch = Paper().individual(size), -(-size // 64)
        found.append(
            (schedule.steps / epoch, schedule.validate_every / epoch, schedule.rate_factor)
        )
        assert (schedule.batch_size, schedule.patience) == (64, 20)
    assert found == [(800, 8, 0.3), (800, 8, 0.78), (400, 4, 1), (200, 2, 1), *[(100, 1, 1)] * 2]
    assert Paper().joint(20, 103, 30) == Schedule(64, 3300, 33, 30)
    assert Paper().moco(1_030_000, 1536).steps == 100 * 670


def test_quick_never_tests_a_network_before_step_100():
    schedules = [Quick().joint(size, tasks, 20) for size in REGIMES for tasks in (1, 2, 9, 103)]
    assert min(min(each.steps, each.validate_every) for each in schedules) == 100


@pytest.mark.parametrize(
    ("accuracies", "stops"),
    [
        ([], False),
        ([0.99], False),
        ([0.3, 0.992], True),
        ([0.5, 0.4], False),
        ([0.5, 0.4, 0.5], True),
        ([0.5, 0.4, 0.6], False),
    ],
)
def test_the_stopping_rule(accuracies, stops):
    assert Schedule(64, 100, 1, patience=2).stops(accuracies) is stops


def test_the_pairs_are_the_published_ones(reference):
    text = (reference / "cvr" / "protocol.md").read_text()
    published = {
        TASK_NAMES[int(composition)]: (TASK_NAMES[int(first)], TASK_NAMES[int(second)])
        for first, second, listed in re.findall(r"(\d+)\+(\d+) \| ([\d,]+)", text)
        for composition in listed.split(",")
    }
    assert published == curricula.COMPONENTS


@pytest.mark.parametrize(
    ("config", "options", "count"),
    [
        ("all", {}, 103 * 6),
        ("all", {"training": "joint"}, 6),
        ("compositions", {"curriculum": "forward"}, 41 + 2 * 70 * 6),
        ("compositions", {"curriculum": "forward", "training": "joint"}, 1 + 2 * 6),
        ("compositions", {"curriculum": "reverse"}, 70),
        ("compositions", {"curriculum": "reverse", "training": "joint"}, 1),
    ],
)
def test_each_experiment_has_its_runs(config, options, count):
    runs = experiments.plan(selection(config, preset="paper", **options), 30, None)
    assert len(runs) == count
    assert all(runs.index(run.after) < at for at, run in enumerate(runs) if run.after)
    if "curriculum" in options:
        assert (runs[0].size, runs[0].schedule.patience) == (5000, 30)
    if options == {"curriculum": "reverse", "training": "joint"}:
        assert (runs[0].tasks, runs[0].tested) == (TASK_NAMES[9:], TASK_NAMES[:9])


def test_moco_sees_every_task_in_the_paper_preset():
    first, *rest = experiments.plan(selection("task_pos", preset="paper", moco=True), 20, 1024)
    assert (first.moco, len(first.tasks) * first.size) == (True, 1_030_000)
    assert [run.after for run in rest] == [first] * 6


def submitted(chosen, share_right):
    """A submission in which each run gets that share of each task's first problems right."""
    rows = {submissions.TABLE: [], submissions.SCRATCH_TABLE: []}
    for run in experiments.plan(chosen, 20, None):
        for source in experiments.tested_sources(chosen, run):
            wrong = np.arange(source.size) >= round(share_right(run) * source.size)
            part = submissions.answers(source, run.size, (source.labels() + wrong) % 4)
            reverse = chosen.options.curriculum == "reverse"
            rows[run.table].append(part.assign(composition=run.tasks[0]) if reverse else part)
    protocol = chosen.options.protocol("scratch")
    return submissions.make_submission(ModelInfo(name="m"), chosen, protocol, *rows.values())


def test_presets_share_a_board_and_a_curriculum_has_its_own():
    settings = [{}, {"preset": "paper"}, {"max_steps": 5}, {"curriculum": "forward"}]
    chosen = [selection("task_pos_contact", test_size=20, test_gen_size=20, **s) for s in settings]
    results = [sb.score(submitted(each, lambda run: 0.5)) for each in chosen]
    assert [result.board.variant for result in results] == [
        *["six regimes"] * 3,
        "forward curriculum",
    ]
    assert [result.unranked is None for result in results] == [True, True, False, True]


def test_the_gain_is_a_paired_difference_from_scratch():
    chosen = selection("task_pos_contact", curriculum="forward", test_size=400, test_gen_size=20)
    submission = submitted(chosen, lambda run: 0.6 if run.after and run.size == 20 else 0.5)
    result = sb.score(submission)
    gain = result.scores["curriculum_gain"]
    assert gain.value == pytest.approx(0.1 * ses_weights(REGIMES)[0])
    assert 0 < gain.low < gain.value < gain.high < 0.05
    assert result.tables["gains"]["gain"].tolist() == pytest.approx([0.1, 0, 0, 0, 0, 0])
    assert sb.plot(result, "curriculum").axes[0].lines[0].get_ydata()[0] == pytest.approx(0.1)
    fewer = {**submission.tables, "scratch": submission.tables["scratch"].iloc[1:]}
    assert "curriculum_gain" in sb.score(dataclasses.replace(submission, tables=fewer)).unsupported


def test_the_reverse_curriculum_averages_the_compositions_of_each_task():
    chosen = selection("compositions", curriculum="reverse", test_size=20, test_gen_size=20)
    submission = submitted(chosen, lambda run: 1 if run.tasks == ("task_size_sym_2",) else 0.25)
    result = sb.score(submission)
    assert (result.coverage.expected, result.coverage.missing, result.unranked) == (2800, 0, None)
    by_task = result.tables["tasks"].set_index("task")["accuracy"]
    assert (by_task["task_sym_rot"], by_task["task_pos"]) == (0.625, 0.25)
    assert result.scores["accuracy"].value == pytest.approx(by_task.mean())
    assert result.scores["curriculum_gain"].value == pytest.approx(by_task.mean() - 0.25)
    table = submission.tables["choices"]
    for changed, message in [
        (pd.concat([table, table.iloc[:1]]), "is repeated"),
        (table.assign(composition="task_pos"), "not among this config's compositions"),
        (table.drop(columns="composition"), "lacks composition"),
    ]:
        with pytest.raises(sb.SightbenchError, match=message):
            sb.score(dataclasses.replace(submission, tables={"choices": changed}))
