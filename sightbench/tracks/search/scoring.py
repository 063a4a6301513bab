"""The scores of a search submission, its board, and the published rows that belong there."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import resources
from statistics import fmean

import numpy as np
import pandas as pd

from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.options import checked
from sightbench.core.result import PARTS, Board, Coverage, ReportedRow, Result, parts_table
from sightbench.core.stats import Score, mean_score
from sightbench.core.submission import Submission
from sightbench.loaders.search import burden
from sightbench.loaders.search.data import SearchData
from sightbench.metrics.search import efficiency
from sightbench.metrics.search.multimatch import DIMENSIONS, Similarity, similarity
from sightbench.metrics.search.pattern import correlation
from sightbench.metrics.search.scanpaths import Scanpath
from sightbench.metrics.search.sequence import sequence_scores
from sightbench.tracks.search import quadrants
from sightbench.tracks.search.map_scores import MapScores, score_maps
from sightbench.tracks.search.submissions import (
    SearchProtocol,
    read_examples,
    read_people,
    read_scanpaths,
)
from sightbench.tracks.search.trials import spread

MAP_SCORES = ("gain", "AUChsp", "NSShsp", "IGhsp", "LLhsp")
PATH_SCORES = ("AUCperf", "AvgMM", "Corr", "SS", "TFP-AUC", "scanpath_ratio")
_ON_SOLVED_IMAGES = {"AvgMM", "Corr", "scanpath_ratio", *DIMENSIONS}
_OTHER_AXIS = "People's AUCperf is over their four saccade limits, not on the models' axis."

ByImage = Mapping[str, Sequence[Scanpath]]
SOURCES = {
    "2022": "Travi, Ruarte, Bujia and Kamienkowski (2022), NeuroLIAA/visions; all subjects",
    "2025": "NeuroLIAA/ruarte-hs-2024 (January 2025); all subjects",
    "2025, scored here": "the scanpaths in NeuroLIAA/ruarte-hs-2024, scored by sightbench",
}
_BURDEN = "Burden et al. (2025); computed from their models' answers on their own displays"
_GIVEN_THE_BOX = {"nnIBS", "elm_base", "elm_final"}
_ON_EVERY_BOARD = {"Humans", "gold_standard", "center_bias", "uniform"}


def score(submission: Submission, data: SearchData) -> Result:
    manifest = submission.manifest
    protocol = checked(SearchProtocol, manifest.protocol, f"protocol field of {submission.source}")
    if manifest.dataset.digest != data.digest:
        raise SightbenchError(
            f"{submission.source} was made for other trials of {manifest.config} than those in "
            f"{data.folder or 'this version'}. Score it with the data that it ran on."
        )
    scanpaths = read_scanpaths(submission, data)
    if data.cells:
        result = quadrants.score(submission, data, scanpaths, protocol.given_box)
        return replace(result, tables={**result.tables, **_examples(submission, data, scanpaths)})
    maps = score_maps(submission, data)
    if not scanpaths and maps is None:
        raise SightbenchError(
            f"{submission.source} has no scanpath, and follows none of the people in "
            f"{data.title}. Run the model again on this data."
        )
    by_image = maps.by_image if maps else pd.DataFrame()
    defined = {name: column.dropna() for name, column in by_image.items() if column.notna().any()}
    noise = maps.noise if maps else {}
    scores = {name: mean_score(column, "images", noise[name]) for name, column in defined.items()}
    compared = similarity(scanpaths, data.people)
    people = {image: data.people[image] for image in scanpaths if data.people.get(image)}
    scores |= _scanpath_scores(scanpaths, data) | (compared.scores() if compared else {})
    human = _human_scores(people, data) | (compared.human() if compared else {})
    sequences = _sequence_scores(scanpaths, people, data)
    if sequences["human"].notna().any():  # People and the model are scored on the same images.
        sequences = sequences.dropna()
        human["SS"] = mean_score(sequences["human"], "images")
    if len(own := sequences["model"].dropna()):
        scores["SS"] = mean_score(own, "images")
    asked = maps.images if maps and not scanpaths else len(data.trials)
    predicted = set(scanpaths) | set(by_image.index)
    board = _board(data, protocol, "gain" in scores)
    order = [*MAP_SCORES[:1], *PATH_SCORES[:4], *MAP_SCORES[1:], *PATH_SCORES[4:], *scores]
    by_part = {"gain": defined["gain"]} if "gain" in defined else {}
    by_part |= {"AUCperf": _areas(scanpaths, data.limit)} if scanpaths else {}
    first = next(iter(by_part.values()), pd.Series(dtype=np.float64))
    parts = parts_table(dict.fromkeys(predicted, protocol.subjects), by_part)
    return Result(
        manifest=manifest,
        board=board,
        coverage=Coverage(expected=asked, unit="trials", missing=asked - len(predicted)),
        scores={name: _for_pairing(name, scores[name]) for name in order if name in scores},
        human={name: human[name] for name in [*order, *human] if name in human},
        unsupported=_unsupported(scores, data, maps, bool(scanpaths)),
        unranked=_unranked(protocol, data, maps if "gain" in scores else None, scanpaths),
        notes=_notes(submission, protocol, data, maps),
        tables=_tables(submission, data, scanpaths, people, compared) | {PARTS: parts},
        items=pd.DataFrame({"id": first.index, "value": first.to_numpy()}),
    )


def _for_pairing(name: str, score: Score) -> Score:
    """Draws over the images that a model solved cannot be paired with another model's."""
    return replace(score, draws=None) if name in _ON_SOLVED_IMAGES else score


def _scanpath_scores(scanpaths: ByImage, data: SearchData) -> dict[str, Score]:
    if not scanpaths:
        return {}
    targets = {
        image: efficiency.Target(item.box, item.size, item.category)
        for image, item in data.trials.items()
    }
    return efficiency.all_scores(scanpaths, targets, data.limit)


def _sequence_scores(scanpaths: ByImage, people: ByImage, data: SearchData) -> pd.DataFrame:
    rows = []
    for image in sorted(people):
        size = data.trials[image].size
        own, theirs = ([p.in_pixels(size) for p in each[image]] for each in (scanpaths, people))
        rows.append(sequence_scores(own, theirs, size[1]))
    return pd.DataFrame(rows, columns=["model", "human"])


def _ends_early(data: SearchData) -> bool:
    """People on Interiors were stopped after 2, 4, 8 or 12 saccades."""
    limits = {path.limit for paths in data.people.values() for path in paths}
    return data.key == "interiors" and bool(limits) and limits <= {*efficiency.INTERIORS_LIMITS}


def _human_scores(people: ByImage, data: SearchData) -> dict[str, Score]:
    scores = _scanpath_scores(people, data)
    if people and _ends_early(data):
        scores["AUCperf"] = efficiency.auc_at_limits(people)
        scores["AUCperf_2025"] = efficiency.auc_at_limits(people, empty_as_zero=False)
    return scores


def _areas(scanpaths: ByImage, limit: int) -> pd.Series:
    areas = {
        image: np.mean([efficiency.area_of(path, limit) for path in scanpaths[image]])
        for image in sorted(scanpaths)
    }
    return pd.Series(areas, dtype=np.float64)


def _board(data: SearchData, protocol: SearchProtocol, has_gain: bool) -> Board:
    family = files.digest([data.digest, data.references_digest])
    title = f"{data.title}, {len(data.subjects)} people" if data.subjects else data.title
    notes = [f"The people are subjects {listed(data.subjects, most=100)}."] if data.subjects else []
    if data.key == "interiors":
        notes.append(
            "The targets are crops of their scenes, so correlation finds the box in nearly every "
            "trial. The baseline habit never sees the image, so only a gain above it comes from "
            "vision. other_people, which knows where the others looked in the scene, is the "
            "ceiling. " + _OTHER_AXIS
        )
    columns: tuple[str, ...] = (MAP_SCORES[0], *PATH_SCORES[:4], *MAP_SCORES[1:])
    if not data.subjects:
        variant, suffix, columns = "no people", "", ("AUCperf", *PATH_SCORES[4:])
        notes.append("No human data exists for these trials, so nobody is ranked.")
    elif not has_gain:
        variant, suffix, columns = "no maps", ": scanpaths without maps", PATH_SCORES
        notes.append("A scripted path to the box wins these scores, so nobody is ranked.")
    elif protocol.given_box:
        variant, suffix = "given the box", ": given the target's box"
    else:
        variant, suffix = "not given the box", ""
    return Board(
        family=family,
        variant=variant,
        title=title + suffix,
        ranked_by="gain" if has_gain else None,
        columns=columns,
        note=" ".join(notes),
    )


def _unsupported(
    scores: Mapping[str, Score], data: SearchData, maps: MapScores | None, has_paths: bool
) -> dict[str, str]:
    no_people = None if data.subjects else f"{data.title} has no human scanpaths."
    no_paths = None if has_paths else "the entry has no scanpaths of its own."
    no_maps = "the entry has no maps for these people's fixations."
    unmatched = "too few images were solved, in three fixations or more, by it and by two people."
    reasons = {
        **dict.fromkeys(MAP_SCORES, no_people or no_maps),
        **dict.fromkeys(PATH_SCORES, no_paths or "no scanpath reaches the inside of its box."),
        **dict.fromkeys(("AvgMM", "Corr"), no_people or no_paths or unmatched),
        "SS": no_people or no_paths or "nobody has a scanpath on its images.",
    }
    if maps and maps.without_center_bias:
        reasons["IGhsp"] = maps.without_center_bias
    return {name: reason for name, reason in reasons.items() if name not in scores}


def _unranked(
    protocol: SearchProtocol,
    data: SearchData,
    maps: MapScores | None,
    scanpaths: ByImage,
) -> str | None:
    if not data.subjects:
        return "without human data there is no gain to rank by."
    if maps is None:
        return "without maps there is no gain to rank by."
    if maps.missing and protocol.subjects:
        return f"it follows only subjects {listed(protocol.subjects)} of the {len(data.subjects)}."
    if maps.missing:
        return f"it predicts {maps.expected - maps.missing:,} of {maps.expected:,} human fixations."
    if 0 < len(scanpaths) < len(data.trials):
        return f"it has scanpaths for {len(scanpaths):,} of {len(data.trials):,} trials."
    return None


def _notes(
    submission: Submission, protocol: SearchProtocol, data: SearchData, maps: MapScores | None
) -> tuple[str, ...]:
    notes = []
    if protocol.given_box:
        notes.append("The model is given the target's box.")
    if protocol.folds:
        scanpaths = "these trials'" if submission.manifest.quick else "this dataset's"
        notes.append(f"Fitted on {scanpaths} scanpaths in two folds, and scored on the other fold.")
    if "scanpaths" in submission.tables and _ends_early(data):
        notes.append(_OTHER_AXIS)
    if maps and (extra := set(read_people(submission)) - set(data.subjects)):
        notes.append(f"Its data had {len(extra)} more people, who are not scored here.")
    return tuple(notes)


def _tables(
    submission: Submission,
    data: SearchData,
    scanpaths: ByImage,
    people: ByImage,
    compared: Similarity | None,
) -> dict[str, pd.DataFrame]:
    if not scanpaths:
        return {}
    performance = pd.DataFrame({"fixations": np.arange(1, data.limit + 1)})
    performance["model"] = efficiency.cumulative_performance(scanpaths, data.limit)
    if people and _ends_early(data):
        rates = efficiency.rates_at_limits(people)[0]
        performance["human"] = performance["fixations"].map(
            dict(zip(efficiency.INTERIORS_LIMITS, rates, strict=True))
        )
    elif people:
        performance["human"] = efficiency.cumulative_performance(people, data.limit)
    tables = {"performance": performance, **_examples(submission, data, scanpaths)}
    if compared:
        means = {"model": compared.to_people, "human": compared.among_people}
        rounded = {name: values.mean(axis=1).round(5) for name, values in means.items()}
        tables["multimatch"] = pd.DataFrame({"id": compared.images, **rounded})
        spreads = {name: values.std(axis=0).round(5) for name, values in means.items()}
        tables["multimatch_sd"] = pd.DataFrame({"score": DIMENSIONS, **spreads})
    searches = [
        (item.condition, item.set_size, len(path), path.found)
        for image, item in data.trials.items()
        for path in scanpaths.get(image, ())
        if item.set_size
    ]
    if searches:
        table = pd.DataFrame(searches, columns=["condition", "set_size", "fixations", "found"])
        tables["set_size"] = table.groupby(["condition", "set_size"], as_index=False).mean()
    return tables


def _examples(
    submission: Submission, data: SearchData, scanpaths: ByImage
) -> dict[str, pd.DataFrame]:
    """The few searches, and their maps, that figures show."""
    maps = read_examples(submission)
    maps = maps[maps["id"].isin(scanpaths)]
    examples = [
        (image, *data.trials[image].size, list(data.trials[image].box), *points.round(1).T.tolist())
        for image in list(maps["id"].unique()) or spread(scanpaths, 3)
        for points in [scanpaths[image][0].in_pixels(data.trials[image].size)[:100]]
    ]
    tables = {
        "examples": pd.DataFrame(examples, columns=["id", "height", "width", "box", "x", "y"]),
        "maps": maps.reset_index(drop=True),
    }
    return {name: table for name, table in tables.items() if len(table)}


def reported_rows(config: str, variant: str) -> list[ReportedRow]:
    """The published rows that belong beside a board's entries."""
    if config == "burden2025":
        return [] if variant == "given the box" else _burden_rows()
    by_config = json.loads((resources.files(__package__) / "reported.json").read_text())
    return [
        ReportedRow(f"{name} ({release})", scores, SOURCES[release])
        for release, rows in by_config.get(config, {}).items()
        for name, scores in rows.items()
        if (
            "AUCperf" in scores
            if variant == "no maps"
            else name in _ON_EVERY_BOARD or (name in _GIVEN_THE_BOX) == (variant == "given the box")
        )
    ]


def _burden_rows() -> list[ReportedRow]:
    cells = list(burden.cells().values())
    people = [cell.human for cell in cells]
    rows = []
    for model in cells[0].reported:
        accuracy = [cell.reported[model] for cell in cells]
        scores = {"pattern_r": float(correlation(accuracy, people)), "accuracy": fmean(accuracy)}
        rows.append(ReportedRow(model, {n: round(v, 3) for n, v in scores.items()}, _BURDEN))
    return sorted(rows, key=lambda row: -row.scores["pattern_r"])
