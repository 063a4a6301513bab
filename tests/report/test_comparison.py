import dataclasses
import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sightbench as sb
from sightbench.core.result import result_from_json, result_to_json
from sightbench.core.stats import mean_score
from sightbench.report.pairs import compare_pair

SIZE = 300
TASK = {"track": "cvr", "config": "task_size", "test_size": SIZE}
HOSTILE = "<script>alert(1)</script><img src=x>&\"'"


@pytest.fixture(scope="module")
def key():
    from sightbench.tracks import get_track
    from sightbench.tracks.cvr.data import sources

    (source,) = sources(get_track("cvr").select("task_size", options={"test_size": SIZE}))
    return pd.Series(source.labels(), source.ids())


@pytest.fixture
def answers(key, tmp_path):
    def write(name, right, rows=slice(None)):
        choices = (key + ~np.asarray(right)) % 4
        path = tmp_path / f"{name}.csv"
        choices.iloc[rows].rename("choice").rename_axis("id").to_frame().assign(
            train_size=0
        ).to_csv(path)
        return path

    return write


@pytest.fixture
def twins():
    """Right on the same problems but for a few, so that only pairing tells them apart."""
    rng = np.random.default_rng(1)
    weaker = rng.random(SIZE) < 0.5
    return weaker | (rng.random(SIZE) < 0.08), weaker


def test_a_single_item_gives_no_interval_and_no_verdict(answers, tmp_path):
    right, wrong = (
        sb.score(answers(name, [name == "right"] * SIZE, slice(1)), **TASK, first_choice=0)
        for name in ("right", "wrong")
    )
    (pair,) = sb.compare(right, wrong).to_dict()["pairs"]
    gap = pair["scores"]["accuracy"]
    assert (gap["difference"], gap["low"], pair["higher"]) == (1, None, None)
    assert sb.plot([right, result_from_json(result_to_json(wrong))], out=tmp_path / "curve.png")


def scipy_interval(*samples):
    def gap(first, second, axis):
        return first.mean(axis=axis) - second.mean(axis=axis)

    rng = np.random.default_rng(0)
    return stats.bootstrap(samples, gap, paired=True, method="percentile", rng=rng)


def assert_like_scipy(gap, first, second):
    peer = scipy_interval(np.asarray(first, float), np.asarray(second, float))
    assert gap.value == pytest.approx(np.mean(first) - np.mean(second), abs=1e-5)
    assert_holds(gap, peer)


def assert_holds(gap, peer):
    """Ours also allows for observers, or for answers that the sample lacks, so is wider."""
    low, high = peer.confidence_interval
    # The 2.5% point of 1,000 draws has a standard error of 0.085 of their spread.
    error = 0.35 * peer.standard_error
    assert gap.low < low + error and gap.high > high - error
    assert gap.high - gap.low < 1.4 * (high - low)


def test_a_paired_interval_is_scipys(answers, twins):
    a, b = (sb.score(answers(name, right), **TASK) for name, right in zip("ab", twins, strict=True))
    pair = compare_pair(a, b)
    assert_like_scipy(pair.differences["accuracy"], *twins)
    assert a.scores["accuracy"].low < b.scores["accuracy"].value
    assert pair.verdict() == "a has a reliably higher accuracy than b."
    assert compare_pair(b, a).verdict() == pair.verdict()


def shipped(name):
    from sightbench.board import Leaderboard

    board = Leaderboard()
    rows = [e for e in board.entries() if e.result.manifest.config in ("illusions", "interiors")]
    return board.submission(next(e.digest for e in rows if e.name == name))


def test_search_intervals_are_scipys_and_unpaired_scores_have_none(reference):
    folder = reference / "search" / "data" / "Interiors"
    a, b = (sb.score(shipped(name), data_dir=folder) for name in ("guided", "template"))
    pair = compare_pair(a, b)
    assert_like_scipy(pair.differences["gain"], a.items["value"], b.items["value"])
    assert pair.differences["AvgMM"].low is None
    assert pair.parts["difference"].abs().is_monotonic_decreasing


def test_stratified_intervals_are_scipys():
    a, b = (sb.score(shipped(name)) for name in ("flodog", "odog"))
    gaps = a.tables["differences"].assign(gap=lambda t: t.score - b.tables["differences"].score)
    by_stimulus = gaps.groupby(["stratum", "stimulus"])["gap"].mean()
    strata = [by_stimulus[name].to_numpy() for name in ("assimilation", "contrast", "neutral")]

    def agreement(assimilation, contrast, neutral, axis):
        return (19 * (assimilation.mean(axis) + contrast.mean(axis)) + 4 * neutral.mean(axis)) / 42

    peer = stats.bootstrap(strata, agreement, method="percentile", rng=np.random.default_rng(0))
    gap = compare_pair(a, b).differences["agreement"]
    assert_holds(gap, peer)


def test_stored_results_are_enough(answers, twins):
    a, b = (sb.score(answers(name, right), **TASK) for name, right in zip("ab", twins, strict=True))
    stored = [result_from_json(result_to_json(result)) for result in (a, b)]
    assert compare_pair(*stored).differences == compare_pair(a, b).differences
    assert compare_pair(*stored).parts["id"].tolist() == ["task_size"]
    itself = compare_pair(a, stored[0])
    assert itself.higher is None and itself.most_different.empty


def test_only_answers_to_the_same_items_are_compared(answers, twins):
    whole = answers("whole", twins[0])
    early, late = (
        answers("early", twins[0], slice(100)),
        answers("late", twins[1], slice(-100, None)),
    )
    for pair in ((whole, early), (early, late)):
        with pytest.raises(sb.SightbenchError, match=r"same items.*100 of 300 answers"):
            sb.compare(*pair, **TASK)
    same = sb.compare(early, answers("too", twins[1], slice(100)), **TASK)
    assert same.to_pandas()["n"].tolist() == [100] and "Both are unranked" in str(same)
    smaller = sb.score(early, **TASK | {"test_size": 100})
    with pytest.raises(sb.SightbenchError, match="different data"):
        sb.compare(sb.score(whole, **TASK), smaller)
    with pytest.raises(sb.SightbenchError, match="no cvr submission of odog"):
        sb.compare(smaller, shipped("odog"))


def test_other_protocols_are_named_and_share_only_what_means_the_same():
    small = {"test_size": 20, "test_gen_size": 20, "val_size": 5}

    class First:
        def choose(self, panels, task):
            return np.zeros((len(panels), 4))

    untrained = sb.score(sb.run(First(), "cvr", "task_size", **small))
    trained = dataclasses.replace(
        untrained,
        board=untrained.board.model_copy(update={"variant": "individual, scratch"}),
        scores={"SES": untrained.scores["accuracy"], **untrained.scores},
    )
    pair = compare_pair(trained, untrained)
    assert list(pair.differences) == ["accuracy"]
    assert "protocols differ" in pair.notes[0]


class Markup(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_folders_of_runs_to_json_and_a_report(cli, answers, twins, tmp_path):
    for folder, right, row in zip("ab", twins, ("flodog", "odog"), strict=True):
        sb.load_submission(answers(folder, right), **TASK, name=HOSTILE).save(
            tmp_path / folder / "cvr.sub"
        )
        shipped(row).save(tmp_path / folder / "brightness.sub")
    shipped("guided").save(tmp_path / "a" / "search.sub")
    done = cli("compare", tmp_path / "a", tmp_path / "b", "--json", "--out", tmp_path / "r.html")
    printed = json.loads(done.stdout)
    cvr, brightness = printed["pairs"]
    assert cvr["higher"] == f"{HOSTILE} ({tmp_path / 'a'})"
    assert (brightness["first"], brightness["second"]) == ("flodog", "odog")
    assert brightness["scores"]["agreement"]["difference"] == pytest.approx(0.137, abs=1e-3)
    assert list(printed["left_out"]) == ["search"]
    page = Markup((tmp_path / "r.html").read_text())
    assert HOSTILE in page.text and "script" not in page.tags
    assert page.addresses and all(each.startswith(("data:image/", "#")) for each in page.addresses)
    assert page.tags.count("details") == 1 + 6


def test_a_plain_file_takes_the_track_of_the_submission_beside_it(cli, answers, twins, tmp_path):
    sb.load_submission(answers("a", twins[0]), **TASK).save(tmp_path / "a.sub")
    others = [answers("b", twins[1]), answers("c", twins[0])]
    done = cli("compare", tmp_path / "a.sub", *others, "--test-size", SIZE)
    assert "a has a reliably higher accuracy than b." in done.stdout
    assert "do not tell a from c" in done.stdout


def test_no_verdict_rests_on_a_difference_without_spread(answers):
    right, wrong = (answers(name, [name == "right"] * SIZE) for name in ("right", "wrong"))
    pair = compare_pair(*(sb.score(path, **TASK, first_choice=0) for path in (right, wrong)))
    gap = pair.differences["accuracy"]
    assert gap.low is None or gap.low < gap.high
    assert ("no verdict" in pair.verdict()) == (gap.low is None) == (pair.higher is None)


def test_many_equal_models_seldom_give_a_winner(answers):
    """Without a correction, one of ten comparisons would be called in about a third of trials."""
    rng, own = np.random.default_rng(0), sb.score(answers("a", [True] * SIZE), **TASK)

    def model():
        score = mean_score(rng.random(SIZE) < 0.6, "problems")
        return dataclasses.replace(own, scores={"accuracy": score}, tables={})

    models, called = [model() for _ in range(200)], []
    for _ in range(100):
        chosen = [models[at] for at in rng.choice(len(models), 11, replace=False)]
        called.append(any(pair["higher"] for pair in sb.compare(*chosen).to_dict()["pairs"]))
    assert np.mean(called) <= 0.1


def test_similarity_to_people_is_tested_too():
    comparison = sb.compare("cues", "scl", track="cvr", config="few_shot")
    gap = comparison.to_pandas().set_index("score").loc["difficulty_r"]
    assert gap["low"] < gap["difference"] < gap["high"]
    assert re.search(r"(higher|by) difficulty_r", repr(comparison))
