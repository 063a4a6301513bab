"""Log densities, the ceiling's isolation, and reported values that no map could give."""

import json
from dataclasses import replace

import numpy as np
import pytest

import sightbench as sb


class Bumpy:
    frame, receptive_size = (24, 32), (1, 1)

    def __init__(self, power=1.0, log_density=False):
        self.power, self.log_density = power, log_density

    def start(self, trial):
        pass

    def priority(self, fixations):
        logs = self.power * np.random.default_rng(int(fixations.sum())).normal(size=self.frame)
        logs[0] = -np.inf
        return logs - 2000 if self.log_density else np.exp(logs)


def test_a_log_density_scores_as_its_density(search_folder):
    plain, logs = (
        sb.score(sb.run(Bumpy(log_density=flag), "search", data_dir=search_folder)).to_pandas()
        for flag in (False, True)
    )
    assert logs["value"].to_dict() == pytest.approx(plain["value"].to_dict())


@pytest.mark.parametrize("power", [0, 1e-9, 0.01, 5, 100])
def test_the_values_of_any_true_map_pass(search_folder, power):
    assert "gain" in sb.score(sb.run(Bumpy(power), "search", data_dir=search_folder)).scores


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ({"probability": 0.5, "rank": 0.9, "z": 2.0}, "too high for its rank"),
        ({"probability": 0.01, "rank": 0.999, "z": 100.0}, "too large for the map's size"),
        ({"probability": 0.01, "rank": 0.9, "z": -0.1}, "contradicts its probability"),
        ({"probability": 0.002, "rank": 0.6, "z": 5.0}, "too large for its rank"),
    ],
)
def test_impossible_values_are_refused(search_folder, values, fault):
    submission = sb.run(Bumpy(), "search", data_dir=search_folder)
    tables = {**submission.tables, "fixations": submission.tables["fixations"].assign(**values)}
    with pytest.raises(sb.SightbenchError, match=fault):
        sb.score(replace(submission, tables=tables))


def test_one_map_cannot_be_sure_of_two_places(search_folder):
    for path in (search_folder / "human_scanpaths").iterdir():  # Everyone starts at one place.
        records = json.loads(path.read_text())
        for record in records.values():
            record["X"][0] = record["Y"][0] = 1
        path.write_text(json.dumps(records))
    submission = sb.run(Bumpy(), "search", data_dir=search_folder)
    sure = submission.tables["fixations"].assign(probability=0.99, rank=0.9993, z=27.5)
    with pytest.raises(sb.SightbenchError, match="adds up to over 1"):
        sb.score(replace(submission, tables={**submission.tables, "fixations": sure}))


def test_other_people_never_sees_the_person_whom_it_predicts(search_folder):
    """The simulated people look at random, so only their own fixations could help."""
    ceiling, guided = (
        sb.score(sb.run(name, "search", data_dir=search_folder, workers=1))
        for name in ("other_people", "guided")
    )
    assert ceiling.unranked
    assert ceiling.scores["gain"].value < guided.scores["gain"].value + 0.5
