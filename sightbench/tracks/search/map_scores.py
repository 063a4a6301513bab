"""The next-fixation scores of a submission, from what its maps gave people's fixations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError
from sightbench.core.stats import Floats
from sightbench.core.submission import Submission
from sightbench.loaders.search.data import SearchData
from sightbench.loaders.search.records import known_item
from sightbench.metrics.search import maps as search_maps
from sightbench.metrics.search.densities import held_out_blind
from sightbench.metrics.search.scanpaths import CELL, GRID, Size, cells
from sightbench.tracks.search.next_fixation import Steps, is_grid, steps_of
from sightbench.tracks.search.submissions import read_fixations, read_map_sizes, read_people
from sightbench.tracks.search.trials import center_bias

_KEY = ["id", "subject", "index"]
_MOST_SHAPES = 4
_ROUNDING = 1e-3
_RANGES = {"probability": (0, 1), "rank": (0, 1), "z": (-1e4, 1e4), "cell_probability": (0, 1)}


@dataclass(frozen=True)
class MapScores:
    """`by_image` has a column a score, with gaps where an image has no fixation for it.

    The data has `expected` fixations to predict, on so many `images`. `noise` is what resampling
    the people adds to each score.
    """

    by_image: pd.DataFrame
    noise: Mapping[str, Floats]
    images: int
    expected: int
    missing: int
    without_center_bias: str | None


def score_maps(submission: Submission, data: SearchData) -> MapScores | None:
    """None where the submission follows none of this data's people."""
    if "fixations" not in submission.tables:
        return None
    sizes = read_map_sizes(submission, data)
    given = _for_these_people(submission, data)
    if given.empty:
        return None
    no_center = None
    if data.center_bias_file is None:
        no_center = "center_bias/cat2000_fixations.json is neither beside the data nor downloaded."
    elif len({shape for *_, shape in sizes.values()}) > _MOST_SHAPES:
        no_center = f"the maps have over {_MOST_SHAPES} shapes, and each needs a centre bias."
    elif any(prod(sizes[name][2]) > 4 * prod(data.trials[name].size) for name in sizes):
        no_center = "the maps have over four entries for each pixel of the scene."
    expected = _expected(data, sizes, with_center=no_center is None)
    table = given.merge(expected, on=_KEY, how="left", indicator=True)
    stray = table[(table["_merge"] != "both") | ~table["id"].isin(sizes)]
    for row in stray.head(1).to_dict("records"):
        known_item(row["id"], data, submission.source)
        raise SightbenchError(
            f"{_place(submission, row)} is not scored here. Run the model again on this data."
        )
    table["cell_probability"] = table["cell_probability"].mask(
        table["is_grid"], table["probability"]
    )
    own, on_grid = table[table["in_frame"]], table[table["blind"].notna()]
    for column, (low, high) in _RANGES.items():
        rows = on_grid if column == "cell_probability" else own
        for row in rows[~rows[column].between(low, high + 1e-6)].head(1).to_dict("records"):
            raise SightbenchError(
                f"{_place(submission, row)} has the {column} {row[column]}. "
                f"Give a number from {low:g} to {high:g}."
            )
    _refuse_impossible(submission, own)
    readings = (own[column].to_numpy() for column in ("probability", "rank", "z", "entries"))
    center = None if no_center else own["center"].to_numpy()
    published = search_maps.fixation_scores(*readings, center)  # type: ignore[call-arg]
    gain = search_maps.gain(on_grid["cell_probability"].to_numpy(), on_grid["blind"].to_numpy())
    means, noise = [], dict[str, Floats]()
    for rows, scores in ((on_grid, {"gain": gain}), (own, published)):
        who = rows["id"], rows["subject"]
        means.append(search_maps.image_means(*who, scores))
        noise |= {
            name: search_maps.subject_noise(*who, scores[name]) for name in scores if len(rows)
        }
    by_image, missing = pd.concat(means, axis=1).sort_index(), len(expected) - len(table)
    return MapScores(by_image, noise, expected["id"].nunique(), len(expected), missing, no_center)


def _refuse_impossible(submission: Submission, own: pd.DataFrame) -> None:
    """A submission holds the model's report of its maps. Some reports fit no distribution."""
    entries, z = own["entries"], own["z"]
    excess = own["probability"] * entries - 1  # over the map's mean, as a share of it
    uneven = abs(excess) > _ROUNDING
    at_least_as_high = (1 - own["rank"] - _ROUNDING) * entries
    as_extreme = own["rank"].where(z < 0, 1 - own["rank"])
    faults = {
        "its probability is too high for its rank": own["probability"] * at_least_as_high > 1,
        "its z-score is too large for the map's size": z**2 > entries * (1 + _ROUNDING),
        "its z-score contradicts its probability": uneven
        & (z * np.sign(excess) * np.sqrt(entries) < abs(excess) * (1 - _ROUNDING) - _ROUNDING),
        # Cantelli's inequality.
        "its z-score is too large for its rank": uneven & (as_extreme > 1 / (1 + z**2) + _ROUNDING),
    }
    if submission.manifest.model.role != "reference":  # which has a map for each person
        for column, place in (("probability", "entry"), ("cell_probability", "cell")):
            places = own.drop_duplicates(["id", "history", place])
            totals = places.groupby(["id", "history"])[column].transform("sum")
            fault = f"with the others' after the same fixations, its {column} adds up to over 1"
            faults[fault] = (totals > 1 + _ROUNDING).reindex(own.index, fill_value=False)
    for fault, is_impossible in faults.items():
        for row in own[is_impossible].head(1).to_dict("records"):
            raise SightbenchError(
                f"{_place(submission, row)} has values that no map could give: {fault}. "
                "Run the model again."
            )


def _for_these_people(submission: Submission, data: SearchData) -> pd.DataFrame:
    """An entry that follows more people than the data has is scored on the data's."""
    table = read_fixations(submission)
    digests = read_people(submission)
    for subject in table["subject"].unique():
        if subject not in digests:
            raise SightbenchError(
                f"{submission.source}: subject {subject!r} is not in its table of people. "
                "Run the model again."
            )
        if data.subject_digests.get(subject, digests[subject]) != digests[subject]:
            raise SightbenchError(
                f"{submission.source} followed other scanpaths of subject {subject} than "
                f"{data.folder} has. Score it with the data that it ran on, or run the model again."
            )
    return table[table["subject"].isin(data.subjects)]


def _expected(
    data: SearchData, sizes: Mapping[str, tuple[Size, Size, Size]], with_center: bool
) -> pd.DataFrame:
    """A row for each fixation to be predicted, with the baselines' probabilities of it."""
    frames = {image: sizes.get(image, (GRID, CELL, GRID)) for image in sorted(data.trials)}
    plans: dict[str, list[Steps]] = {
        image: [steps_of(path, frame, window) for path in data.people.get(image, ())]
        for image, (frame, window, _) in frames.items()
    }
    blind = held_out_blind({image: [plan.grid for plan in plans[image]] for image in plans})
    parts = []
    for image, (frame, window, shape) in frames.items():
        own = plans[image]
        if not any(len(plan.index) for plan in own):
            continue
        part = {
            "subject": np.repeat(
                [path.subject for path in data.people[image]], [len(plan.index) for plan in own]
            ),
            "index": np.concatenate([plan.index for plan in own]),
            "in_frame": np.concatenate([plan.number for plan in own]) > 0,
        }
        count = len(part["index"])
        part["blind"] = np.full(count, np.nan)
        on_grid = np.concatenate([plan.grid_number for plan in own]) > 0
        part["blind"][on_grid] = np.concatenate(blind[image])
        density = (
            center_bias(data.center_bias_file, shape) if with_center and image in sizes else None
        )
        positions = np.concatenate([plan.own[plan.number] for plan in own])
        part["entry"] = cells(positions, frame, shape)
        part["cell"] = cells(np.concatenate([p.grid[p.grid_number] for p in own]), GRID, GRID)
        histories = [plan.own[:number].tobytes() for plan in own for number in plan.number]
        part["history"] = pd.factorize(np.array(histories, object))[0]
        part["center"] = np.full(count, np.nan) if density is None else density.flat[part["entry"]]
        same = {
            "id": image,
            "entries": shape[0] * shape[1],
            "is_grid": is_grid(frame, window, shape),
        }
        parts.append(part | {name: np.full(count, value) for name, value in same.items()})
    if not parts:
        raise SightbenchError(f"Nobody makes a saccade in {data.title}, so no map can be scored.")
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _place(submission: Submission, row: Mapping[str, object]) -> str:
    return (
        f"{submission.source}: fixation {row['index']} of subject {row['subject']} on {row['id']}"
    )
