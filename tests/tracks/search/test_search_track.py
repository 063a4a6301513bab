import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sightbench as sb
from sightbench.core.result import result_from_json, result_to_json
from sightbench.tracks.base import DataUnavailable
from sightbench.views import figures_of

PERSON = "human_scanpaths/subj01_scanpaths.json"


class Brightest:
    """The least that a model can be."""

    def start(self, trial):
        self.trial = trial

    def priority(self, fixations):
        return self.trial.scene


class Nearby(Brightest):
    sampled = True

    def __init__(self, frame=(24, 32), **declared):
        vars(self).update(frame=frame, **declared)

    def priority(self, fixations):
        rows, columns = np.indices(self.trial.frame)
        return 1 / (1 + np.hypot(columns - fixations[-1, 0], rows - fixations[-1, 1]))


@pytest.fixture
def run(search_folder):
    return lambda model, **options: sb.run(model, "search", data_dir=search_folder, **options)


def edit(path, image, **fields):
    records = json.loads(path.read_text())
    records[image].update(fields)
    path.write_text(json.dumps(records))


def test_a_minimal_model_is_ranked_and_saving_changes_nothing(run, search_folder, tmp_path):
    submission = run(Brightest())
    result = sb.score(submission)
    assert result.scores["AUCperf"].value == pytest.approx(6.5 / 7)
    assert (result.board.ranked_by, result.unranked) == ("gain", None)
    assert "center_bias" in result.unsupported["IGhsp"]
    assert not {"x", "y"} & set(submission.tables["fixations"])
    submission.save(tmp_path / "a.sub")
    assert sb.score(tmp_path / "a.sub", data_dir=search_folder).to_dict() == result.to_dict()
    with pytest.raises(DataUnavailable, match="--data-dir"):
        sb.score(tmp_path / "a.sub")


def test_the_stored_format_stays_readable(root, search_folder, run):
    stored = sb.score(root / "tests/formats/search-1.sub", data_dir=search_folder)
    assert stored.scores["gain"].value == pytest.approx(
        sb.score(run(Nearby())).scores["gain"].value
    )


def test_only_a_model_that_declares_it_gets_the_box_and_another_board(run):
    unaware, told = Nearby(), Nearby(given_box=True)
    boards = [sb.score(run(model, images=1)).board for model in (unaware, told)]
    assert (unaware.trial.box, unaware.trial.box_px, unaware.trial.others) == (None, None, None)
    assert (told.trial.box, told.trial.box_px) == ((2, 26, 5, 29), (8, 104, 20, 116))
    assert boards[0].family == boards[1].family
    assert boards[0].variant != boards[1].variant


@pytest.mark.parametrize("frame", [None, (24, 32), (6, 8), (50, 70)])
def test_a_map_never_depends_on_the_fixation_that_it_predicts(run, search_folder, frame):
    class Recording(Nearby):
        free_search = False

        def priority(self, fixations):
            self.seen.append((self.trial.id, fixations.tolist()))
            return super().priority(fixations)

    histories = []
    for last in (20, 80):
        edit(search_folder / PERSON, "room0.png", X=[10, 50, 54, last], Y=[10, 50, 52, 90])
        model = Recording(frame, seen=[])
        assert sb.score(run(model)).unranked is None
        histories.append(model.seen)
    assert histories[0] == histories[1]


def test_gain_is_measured_on_the_same_fixations_in_every_frame(run, search_folder):
    class Ramp(Brightest):
        def __init__(self, frame, zoom):
            self.frame, self.zoom = frame, zoom

        def priority(self, fixations):
            return np.kron(np.arange(768.0).reshape(24, 32), np.ones((self.zoom,) * 2))

    edit(
        search_folder / PERSON, "room0.png", X=[10, 11, 50, 58, 100, 110], Y=[9, 10, 50, 50, 9, 14]
    )
    models = [Ramp((24, 32), 1), Ramp(None, 4), Ramp(None, 1), Ramp((6, 8), 3)]
    gains = [sb.score(run(model)).scores["gain"].value for model in models]
    assert gains == pytest.approx([gains[0]] * 4, abs=1e-6)


def test_each_fold_is_scored_by_a_copy_that_never_saw_it(run):
    class Learner(Nearby):
        def fit(self, training_trials):
            self.known = [seen.trial.id for seen in training_trials]

        def start(self, trial):
            self.trial, self.notes = trial, f"{trial.id} after {' '.join(self.known)}"

    model = Learner()
    submission = run(model)
    assert "room0.png after room1.png room3.png" in submission.manifest.model.notes
    assert "room3.png after room0.png room2.png" in submission.manifest.model.notes
    assert submission.manifest.protocol["folds"] == 2
    assert not hasattr(model, "known")


def test_a_reference_gets_only_the_others_and_takes_no_rank(run):
    class Reference(Nearby):
        def start(self, trial):
            self.trial, self.notes = trial, f"{len(trial.others)} others"

    result = sb.score(run(Reference(reference=True)))
    assert result.manifest.model.notes == ("2 others",)
    assert "reference" in result.unranked
    assert "AUCperf" in result.unsupported


def test_the_seed_decides_and_the_workers_do_not(run):
    first = run("blind", samples=2, workers=1)
    assert run("blind", samples=2, workers=2).digest == first.digest
    assert len(first.tables["scanpaths"]) == 8
    other = run("blind", samples=2, seed=1, workers=1).tables["scanpaths"]
    assert other["x"].map(list).tolist() != first.tables["scanpaths"]["x"].map(list).tolist()


def test_subsets_are_scored_and_unranked(run):
    class Picky(Nearby):
        def accepts(self, trial):
            return trial.target_category is not None

    assert "only subjects 01, 10" in sb.score(run(Nearby(), subjects="1,10")).unranked
    for submission, missing in ((run(Nearby(), images=2), 2), (run(Picky()), 1)):
        result = sb.score(submission)
        assert (result.coverage.missing, result.scores["gain"].n) == (missing, 4 - missing)
        assert "human fixations" in result.unranked


def test_an_entry_that_follows_more_people_is_ranked_on_the_boards(run, search_folder, tmp_path):
    fewer = shutil.copytree(search_folder, tmp_path / "fewer")
    (fewer / PERSON).unlink()
    own = sb.run(Nearby(), "search", data_dir=fewer)
    wider, native = sb.score(run(Nearby()), data_dir=fewer), sb.score(own)
    assert (wider.scores, wider.board, wider.unranked) == (native.scores, native.board, None)
    assert sb.score(own, data_dir=search_folder).board.title == "Rooms, 2 people"


def test_other_scanpaths_or_trials_are_refused(run, search_folder):
    submission = run(Nearby())
    edit(search_folder / PERSON, "room0.png", Y=[1, 2, 30, 40, 14])
    with pytest.raises(sb.SightbenchError, match="other scanpaths of subject 01"):
        sb.score(submission)
    edit(search_folder / "trials_properties.json", 0, target_height=13)
    with pytest.raises(sb.SightbenchError, match="other trials"):
        sb.score(submission)


def test_whole_scanpaths_are_ended_by_the_track(run):
    class Sweep:
        def scanpaths(self, trial):
            return [[trial.start, (110, 14), (110, 34)], [(0, 0)] * 20]

    submission = run(Sweep())
    table = submission.tables["scanpaths"]
    assert table["x"].map(len).tolist() == [2, 8, 3, 8, 3, 8, 3, 8]
    assert table["found"].tolist() == [True, False, True] + [False] * 5
    assert sb.score(submission).board.ranked_by is None


@pytest.mark.parametrize(("misses", "area"), [(1, 14.5 / 15), (20, 0)])
def test_a_search_ends_at_its_find_or_the_limit_by_every_route(tmp_path, misses, area):
    row = sb.load_dataset("search", "arrays", split="test")[0]
    top, left, bottom, right = row["target_box"]
    x, y = (left + right) // 2, (top + bottom) // 2
    away = [((x + 500) % 1024, y)]
    points = away * misses + [(x, y)] * 3 + away * 5

    class Script:
        def scanpaths(self, trial):
            return [points]

    table = pd.DataFrame(points, columns=["x", "y"]).assign(image=row["id"])
    sources = [sb.run(Script(), "search", "arrays", images=1), table]
    for number, claim in enumerate(({}, {"target_found": True})):
        record = {"X": table["x"].tolist(), "Y": table["y"].tolist(), **claim}
        sources.append(tmp_path / f"{number}.json")
        sources[-1].write_text(json.dumps({row["id"]: record}))
    for source in sources:
        stated = {} if isinstance(source, sb.Submission) else {"coordinates": "pixels"}
        scores = sb.score(source, "search", "arrays", **stated).scores
        assert scores["AUCperf"].value == pytest.approx(area)
        assert ("scanpath_ratio" in scores) == bool(area)
    module = sb.load_metric("search_performance")
    values = module.compute(predictions=[points], references=[row["target_box"]])
    assert values["AUCperf"] == pytest.approx(area)
    assert ("scanpath_ratio" in values) == bool(area)


def test_arrays_have_no_rank_and_a_set_size_figure():
    result = sb.score(sb.run(Nearby(), "search", "arrays", images=12))
    assert (result.board.ranked_by, result.human) == (None, {})
    assert len(sb.plot(result, "set_size").axes) == 5


@pytest.mark.parametrize("frame", [None, (24, 32)])
def test_untidy_scanpaths_are_scored(run, search_folder, frame):
    many = np.random.default_rng(0).uniform(0, 90, (2, 2000)).tolist()
    edit(search_folder / PERSON, "room0.png", X=[-5, 128, 300, 110], Y=[-5, 96, 50, 14])
    edit(search_folder / PERSON, "room1.png", X=[], Y=[])
    edit(search_folder / PERSON, "room2.png", X=5, Y=5, target_found=False)
    edit(search_folder / PERSON, "room3.png", X=many[0], Y=many[1])
    with (
        pytest.warns(sb.SightbenchWarning, match="1 of the searches marked as found"),
        pytest.warns(sb.SightbenchWarning, match="3 fixations lie on or beyond"),
    ):
        submission = run(Nearby(frame))
        result = sb.score(submission)
        own = sb.score(search_folder / PERSON, data_dir=search_folder, recount_finds=True)
    assert result.unranked is None
    assert submission.tables["fixations"]["index"].max() == 1999
    assert own.scores["AUCperf"].value == pytest.approx(4.5 / 7 / 4)
    assert own.scores["AvgMM"].n == 1  # The 2,000 fixations claim a find, and make none.
    assert result_from_json(result_to_json(own)).scores == own.scores


def test_an_image_that_nobody_saw_costs_no_rank(run, search_folder):
    for path in (search_folder / "human_scanpaths").iterdir():
        path.write_text(json.dumps(dict(list(json.loads(path.read_text()).items())[1:])))
    result = sb.score(run(Nearby(free_search=False)))
    assert (result.unranked, result.coverage.missing, result.scores["gain"].n) == (None, 0, 3)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.full((3, 3), np.nan), "room0.png: the map for fixation 1 holds nan"),
        (-np.ones((3, 3)), "log_density = True"),
        (np.ones(9), r"shape \(9,\)"),
        (None, "Give a 2-D array"),
    ],
)
def test_a_bad_map_is_named(run, answer, message):
    model = Brightest()
    model.priority = lambda fixations: answer
    with pytest.raises(sb.SightbenchError, match=message):
        run(model)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("fixations", lambda t: t.assign(probability=np.nan), "has the probability nan"),
        ("fixations", lambda t: t.assign(probability=2.0), "from 0 to 1"),
        ("fixations", lambda t: pd.concat([t, t[:1]]), "is repeated"),
        ("fixations", lambda t: t.assign(index=t["index"] + 50), "is not scored here"),
        ("fixations", lambda t: t.replace("room1.png", "hall.png"), "Unknown image"),
        ("fixations", lambda t: t.replace("01", "77"), "subject '77'"),
        ("maps", lambda t: t.assign(map_height=10**8), "the limit"),
        ("maps", lambda t: t[1:], "is not scored here"),
        ("scanpaths", lambda t: pd.concat([t, t[:1]]), "is repeated"),
        ("scanpaths", lambda t: t.assign(x=[[np.nan]] * 4), "entry 1 of X"),
        ("scanpaths", lambda t: t.assign(frame_width=0), "frame_width is 0"),
    ],
)
def test_a_tampered_submission_is_refused(run, name, change, message):
    submission = run(Nearby())
    tables = {**submission.tables, name: change(submission.tables[name])}
    with pytest.raises(sb.SightbenchError, match=message):
        sb.score(replace(submission, tables=tables))


@pytest.mark.parametrize("frame", [(24, 32), (48, 64)])
def test_written_map_folders_score_as_the_run_did(run, search_folder, tmp_path, frame):
    direct = sb.score(run(Nearby(frame), maps=tmp_path / "Mine"))
    first = tmp_path / "Mine/subjects_predictions/subject_01/probability_maps/room0/fixation_1.csv"
    assert pd.read_csv(first).shape == frame
    read = sb.score(tmp_path / "Mine", data_dir=search_folder, workers=1)
    assert (read.scores, read.unranked) == (direct.scores, None)
    first.with_name("fixation_4.csv").unlink()
    assert (
        "human fixations" in sb.score(tmp_path / "Mine", data_dir=search_folder, workers=1).unranked
    )
    np.savetxt(first, np.ones(frame), delimiter=",")
    with pytest.raises(sb.SightbenchError, match=r"fixation_1\.csv, line 1"):
        sb.score(tmp_path / "Mine", data_dir=search_folder, workers=1)


@pytest.mark.parametrize(
    "text",
    [
        "image,x,y\nroom0.png,10,48\nroom0.png,110.5,14\nroom0.png,3,3\nroom1.png,10,48\n",
        "Index;Y;X;Image\r\n2;14;110,5;room0\r\n1;48;10;room0\r\n1;48;10;room1\r\n",
        '{"image":"room0.png","x":10,"y":48}\n{"image":"room0.png","x":110,"y":14}\n'
        '{"image":"room1.png","x":10,"y":48}\n',
        '{"room0.png": {"X": [10, 110], "Y": [48, 14]}, "room1.png": {"X": [], "Y": []}}',
    ],
)
def test_plain_files_in_each_form(search_folder, tmp_path, text):
    (tmp_path / "mine.txt").write_text(text)
    result = sb.score(tmp_path / "mine.txt", data_dir=search_folder)
    assert result.scores["AUCperf"].value == pytest.approx(6.5 / 7 / 2)
    assert result.coverage.missing == 2


def test_a_trivial_row_does_not_stand_in_for_a_model_without_scanpaths():
    whole = sb.score("guided", config="interiors")
    tables = {name: table for name, table in whole.tables.items() if name == "parts"}
    assert sb.plot(replace(whole, tables=tables)).axes[0].get_xlabel().startswith("gain")


def test_every_figure_draws_from_a_stored_result(run, search_folder, tmp_path, cli):
    model = Nearby(name="_$a$")
    result = result_from_json(result_to_json(sb.score(run(model, samples=30))))
    panels = {"performance": 1, "gain": 1, "multimatch": 1, "scanpaths": 6, "maps": 12}
    assert {*panels, "set_size"} == set(figures_of("search"))
    for kind, count in panels.items():
        figure = sb.plot(result, kind, out=tmp_path / "figure.png", data_dir=search_folder)
        assert len(figure.axes) == count
    assert len(sb.plot(result, "scanpaths").axes) == 3
    assert (
        cli("show", "search", "--data-dir", search_folder, "--out", tmp_path / "a.png").returncode
        == 0
    )


def test_a_missing_scene_says_where_to_fetch_it(reference):
    with pytest.raises(sb.SightbenchError, match=r"drive\.google\.com.*Scoring works without"):
        sb.run(Brightest(), "search", data_dir=reference / "search/data/Unrestricted")


def test_a_fit_for_odd_panels_is_not_given_scanpaths(run):
    class Both(Nearby):
        def choose(self, panels, task):
            return np.zeros((len(panels), 4))

        def fit(self, train, validation):
            raise AssertionError

    assert "folds" not in run(Both(), images=1).manifest.protocol


def test_absent_targets_are_named(run, search_folder):
    shutil.rmtree(search_folder / "targets")
    with pytest.raises(sb.SightbenchError, match=r"targets.room0\.png"):
        run("greedy", images=1)
