"""What reports are made from: results, cards, files, folders and the names of shipped rows."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from sightbench.board import Leaderboard
from sightbench.board.store import Entry
from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.files import StrPath, digest, natural_order
from sightbench.core.models import ModelInfo
from sightbench.core.result import Result, with_model
from sightbench.core.submission import Submission, is_submission
from sightbench.tracks import TRACKS, get_track
from sightbench.tracks.base import existing_folder
from sightbench.tracks.own_people import beside_people, marked_trials
from sightbench.tracks.scoring import open_submission, score_submission

_FILE_SUFFIXES = (".sub", ".csv", ".tsv", ".json", ".xlsx", ".parquet", ".mat", ".zip", ".eval")
_NO_PLACE_FOR_PEOPLE = (
    "people is for reasoning and for search's burden2025. On brightness and on scenes, give your "
    "experiment's folder as --data-dir."
)
SEEDS = ("seed", "train_seed")
_SEED_IN_A_NAME = re.compile(r"(?<![a-z])(seed[-_= ]?)\d+", re.IGNORECASE)
_Group = tuple[str, int] | Path | None
"""The name and the number of what the user calls a seed, or the folder that held a source."""

shipped = cache(Leaderboard)


@dataclass(frozen=True)
class Query:
    """What is asked of every source. A plain file needs some of it to be read."""

    track: str | None = None
    config: str | int | None = None
    split: str | None = None
    data_dir: StrPath | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    people: Any = None
    """The user's own participants. The `options` keys and column then say how to read them."""


class LoadedResult:
    """A result, or a submission that is scored when it is needed. `origin` is as the user said."""

    def __init__(
        self, given: Result | Submission, origin: str = "", result: Result | None = None
    ) -> None:
        self.given, self.origin, self._result = given, origin, result
        self.submission = given if isinstance(given, Submission) else None
        self.manifest, self.board = given.manifest, (given.manifest.track, given.manifest.config)
        self.seed_group = given.manifest.model.seed_group

    @cached_property
    def result(self) -> Result:
        if isinstance(self.given, Result):
            return self.given
        return self._result or score_submission(self.given)


def load(sources: Any, query: Query) -> list[list[LoadedResult]]:
    """Each model's results. Plain files and shipped rows follow the data of the others."""
    if query.people is not None:
        reading, rest = people_options(query.options)
        own_results = load(sources, replace(query, people=None, options=rest))
        return with_own_people(own_results, replace(query, options=reading))
    flat = list(_flat(sources))
    models = [_open_ours(source, query) for source, _ in flat]
    names = {at: source for at, (source, _) in enumerate(flat) if _is_name(source)}
    plain = [at for at, model in enumerate(models) if model is None and at not in names]
    if query.options and not plain:
        raise SightbenchError(
            f"Submissions record their options. Leave out {listed(query.options)}."
        )
    known = {each.board: each for model in models for each in model or ()}
    track, config, split = query.track, query.config, query.split
    if len(known) == 1:
        like = next(iter(known.values())).manifest
        track, split = like.track, split or like.split
        config = like.config if config is None else config
    for at in plain:
        source = flat[at][0]
        opened = open_submission(source, track, config, split, query.data_dir, None, query.options)
        models[at] = [LoadedResult(opened, _origin(source))]
    own = {each.board: each for model in reversed(models) for each in model or ()}
    boards = list(own) or _boards_of(list(names.values()), query)
    for at, name in names.items():
        models[at] = rows = _shipped_rows(name, boards, own, query)
        own = {each.board: each for each in rows} | own
    if not any(models):
        raise SightbenchError("There is no result here. Give results, submissions or rows' names.")
    return [
        [_as_member(each, group) for each in model or ()]
        for model, (_, group) in zip(models, flat, strict=True)
    ]


def people_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those for people's files, and the others."""
    given = {name: value for name, value in options.items() if value is not None}
    return {name: given.pop(name) for name in ("keys", "column") if name in given}, given


def with_own_people(models: list[list[LoadedResult]], query: Query) -> list[list[LoadedResult]]:
    """Each model gains a result beside the people, for the boards whose items they answered."""
    read: dict[str, tuple[pd.DataFrame, str] | None] = {}
    errors = []
    for model in models:
        for each in list(model):
            manifest, track = each.manifest, get_track(each.manifest.track)
            if manifest.dataset.digest not in read:
                read[manifest.dataset.digest] = None
                folder = each.submission.data_dir if each.submission else query.data_dir
                try:
                    if key := track.answer_key(manifest, Path(folder) if folder else None):
                        trials = marked_trials(query.people, key, query.options)
                        read[manifest.dataset.digest] = trials, key.groups
                except SightbenchError as error:
                    errors.append(error)
            if found := read[manifest.dataset.digest]:
                model.append(LoadedResult(beside_people(each.result, *found), each.origin))
                model[-1].seed_group = each.seed_group
                model[-1].board = (manifest.track, f"{manifest.config} (own people)")
    if not any(read.values()):
        raise errors[0] if errors else SightbenchError(_NO_PLACE_FOR_PEOPLE)
    return models


def shipped_result(name: str, query: Query) -> Result:
    """On one track's main board, unless a config is asked for."""
    (rows,) = load(name, query)
    if len(tracks := dict.fromkeys(each.manifest.track for each in rows)) > 1:
        raise SightbenchError(f"{name} has rows on {listed(tracks)}. Name one with --track.")
    return rows[0].result


def _flat(sources: Any, group: _Group = None) -> Iterator[tuple[Any, _Group]]:
    """Each model's source. Lists may hold lists, and a study's folder stands for all in it."""
    if isinstance(sources, list | tuple | Iterator):
        for each in sources:
            yield from _flat(each, group)
    elif isinstance(sources, dict) and any(isinstance(each, list) for each in sources.values()):
        for name, seeds in sources.items():
            yield from ((each, (name, at)) for at, (each, _) in enumerate(_flat(seeds)))
    elif (path := _path(sources)) and not _files_of_run(path):
        inside = {*path.glob("*.sub"), *(sub.parent for sub in path.glob("*/*.sub"))}
        ordered = sorted(inside, key=lambda each: natural_order(each.name))
        yield from _flat(ordered, path) if inside else [(sources, group)]
    else:
        yield sources, group


def _as_member(loaded: LoadedResult, group: _Group) -> LoadedResult:
    model = loaded.manifest.model
    if isinstance(group, tuple):
        name, seed = group
        changes = {"seed_group": f"named {name}", "parameters": {**model.parameters, "seed": seed}}
        return LoadedResult(with_model(loaded.result, name=name, **changes), loaded.origin)
    is_old = loaded.manifest.package_version.startswith(("0.1.", "0.2."))
    if group and is_old and not loaded.seed_group and model.parameters.keys() & SEEDS:
        loaded.seed_group = _group_in_a_folder(model, group)
    return loaded


def _group_in_a_folder(model: ModelInfo, folder: Path) -> str:
    """Releases before 0.3 recorded no group. The folder of their study or grid stands for one."""
    others = {name: value for name, value in model.parameters.items() if name not in SEEDS}
    others["checkpoint"] = re.sub(r"\d+", "*", str(others.get("checkpoint")))
    return digest([str(folder), without_seed(model.name), others])


def without_seed(name: str) -> str:
    return _SEED_IN_A_NAME.sub(r"\1*", name)


def _origin(source: object) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else ""


def _path(source: object) -> Path | None:
    return Path(_origin(source)).expanduser() if _origin(source) else None


def _is_name(source: object) -> bool:
    return isinstance(source, str) and not Path(source).expanduser().exists()


def _files_of_run(folder: Path) -> list[Path]:
    """Those that are named for their boards, such as cvr.sub and cvr-quadrilaterals.sub."""
    return [
        path
        for name in TRACKS
        for path in sorted(folder.glob(f"{name}*.sub"), key=lambda path: path.stem)
        if path.stem == name or path.stem.removeprefix(f"{name}-") in get_track(name).configs()
    ]


def _open_ours(source: Any, query: Query) -> list[LoadedResult] | None:
    """None for a plain file or a name. The data folder goes to the track whose data it holds."""
    path = _path(source)
    if isinstance(source, Result):
        return [LoadedResult(source)]
    if isinstance(source, Submission) or (path and is_submission(path)):
        opened = open_submission(source, query.track, query.config, query.split, query.data_dir)
        return [LoadedResult(opened, _origin(source))]
    if isinstance(source, Mapping):
        if not all(isinstance(each, Result | Submission) for each in source.values()):
            raise SightbenchError("A dictionary holds one model's results, or lists of seeds.")
        submissions = getattr(source, "submissions", source)  # A report card has both.
        found = [
            LoadedResult(submissions[key], result=each if isinstance(each, Result) else None)
            for key, each in source.items()
        ]
    elif path and (paths := _files_of_run(path)):
        submissions = [open_submission(each, split=query.split) for each in paths]
        if query.data_dir and (folder := existing_folder(query.data_dir)):
            for at, each in enumerate(submissions):
                if len(paths) == 1 or get_track(each.manifest.track).reads_folder(folder):
                    submissions[at] = replace(each, data_dir=folder)
        found = [LoadedResult(each, _origin(source)) for each in submissions]
    else:
        return None
    if query.track:
        found = [each for each in found if each.manifest.track == get_track(query.track).name]
        if path and not found:
            raise SightbenchError(
                f"{source} has no {query.track}.sub. Run the model on that track."
            )
    return [each for each in found if each.manifest.config == str(query.config)] or found


def _named(name: str) -> list[Entry]:
    """A model's shipped rows, those on the most prominent boards first."""
    entries = [entry for board in shipped().boards() for entry in board.members]
    if named := [entry for entry in entries if entry.name == name]:
        return named
    if Path(name).suffix.lower() in _FILE_SUFFIXES:
        raise SightbenchError(f"{name}: there is no such file or folder. Check the path.")
    hint = "Nor is there such a file or folder."
    raise unknown_name("shipped row", name, sorted({entry.name for entry in entries}), hint)


def _boards_of(names: Sequence[str], query: Query) -> list[tuple[str, str]]:
    """Where names stand alone: each track's main boards, or else the first that they share."""
    boards = []
    for track in map(get_track, [query.track] if query.track else TRACKS):
        rows = (
            [e.result.manifest for e in _named(name) if e.track == track.name] for name in names
        )
        having = [[manifest.config for manifest in own] for own in rows if own]
        main = [track.default_config, *track.further_configs]
        shared = [c for own in having[:1] for c in own if all(c in each for each in having)]
        if query.config is not None:
            chosen = [str(query.config)]
        elif shared:
            chosen = main if {*main} & {*shared} else shared[:1]
        else:
            chosen = [own[0] for own in having]
        boards += [(track.name, config) for config in dict.fromkeys(chosen)]
    return boards


def _shipped_rows(
    name: str,
    boards: Sequence[tuple[str, str]],
    others: Mapping[tuple[str, str], LoadedResult],
    query: Query,
) -> list[LoadedResult]:
    named, rows = _named(name), []
    for board in boards:
        entries = [e for e in named if (e.track, e.result.manifest.config) == board]
        if like := others.get(board):
            data = like.manifest.dataset.digest
            entries = [e for e in entries if e.result.manifest.dataset.digest == data]
        if entries[1:]:
            entries.sort(key=lambda entry: _unlikeness(entry, like))
        for entry in entries[:1]:
            rows.append(on_items_of(entry, like, query.data_dir, rescore=True))
    if not rows:
        places = dict.fromkeys(f"{e.track}/{e.result.manifest.config}" for e in named)
        raise SightbenchError(
            f"No row of {name} is shipped for these data. It has rows on {listed(places)}, with "
            f"the default options. Run it with the options of the others: sightbench run {name}"
        )
    return rows


def _unlikeness(entry: Entry, like: LoadedResult | None) -> tuple[bool, ...]:
    """A name stands for its row on the same board, and by default for one that `run` made."""
    manifest, board = entry.result.manifest, entry.result.board
    is_from_training = "preset" in manifest.protocol
    if like is None:
        return (is_from_training,)
    return (
        board.family != like.result.board.family,
        board.variant != like.result.board.variant,
        is_from_training != ("preset" in like.manifest.protocol),
    )


def peers(result: Result) -> list[Entry]:
    """The shipped rows that would stand on its board, the best first."""
    score, board = result.first_score, result.board
    entries = [
        entry
        for entry in shipped().entries()
        if entry.result.manifest.dataset.digest == result.manifest.dataset.digest
        and score in entry.scores
        and score in board.columns
        and (
            entry.result.board.variant == board.variant
            or (entry.role != "model" and entry.result.board.train_size <= board.train_size)
        )
    ]
    return sorted(entries, key=lambda entry: (-entry.scores[score].value, entry.name))


def on_items_of(
    entry: Entry, like: LoadedResult | None, data_dir: StrPath | None = None, rescore: bool = False
) -> LoadedResult:
    """A shipped row on the items that `like` answered, and on the participants in its folder.

    Its stored result keeps few resamples. `rescore` gets the rest, where that needs no download.
    """
    track, is_subset = get_track(entry.track), False
    rescore &= track.is_built_in(entry.result.manifest.config)
    if like and like.given.ids:
        data_dir = (like.submission and like.submission.data_dir) or data_dir
        has_other_people = data_dir and like.result.board.family != entry.result.board.family
        is_subset = bool(is_partial(like.result) or has_other_people)
    if not rescore and not is_subset:
        return LoadedResult(entry.result, "shipped")
    try:
        submission = shipped().submission(entry.digest)
    except SightbenchError:  # A published package has only the scores of some rows.
        return LoadedResult(entry.result, "shipped")
    if like and is_subset:
        submission = _cut_to(submission, like.given)
    if data_dir and track.reads_folder(existing_folder(data_dir)):
        submission = replace(submission, data_dir=existing_folder(data_dir))
    return LoadedResult(submission, "shipped")


def is_partial(result: Result) -> bool:
    """Whether it leaves out items, or the participants that `--subjects` does not name."""
    return bool(result.coverage.missing or subjects_of(result))


def subjects_of(result: Result | Submission) -> Any:
    return result.manifest.protocol.get("subjects")


def _cut_to(submission: Submission, other: Result | Submission) -> Submission:
    """Without the rows for the items and the participants that the other left out."""
    protocol = dict(submission.manifest.protocol)
    tables = _keeping(submission.tables, "id", other.ids)
    if isinstance(other, Submission) and "people" in other.tables:
        tables = _keeping(tables, "subject", other.tables["people"]["subject"])
    if (subjects := subjects_of(other)) and "fixations" in tables:
        protocol.setdefault("subjects", subjects)
        tables |= _keeping({"fixations": tables["fixations"]}, "subject", subjects)
    changes = {"quick": other.manifest.quick, "protocol": protocol}
    manifest = submission.manifest.model_copy(update=changes)
    return replace(submission, tables=tables, manifest=manifest)


def on_shipped_people(loaded: LoadedResult, entry: Entry) -> LoadedResult:
    """Without the participants whom the data of the shipped row lacks."""
    with suppress(SightbenchError):  # A published package has only the scores of some rows.
        theirs = shipped().submission(entry.digest)
        if (own := loaded.submission) and "people" in own.tables.keys() & theirs.tables.keys():
            known = theirs.tables["people"]["subject"]
            if not own.tables["people"]["subject"].isin(known).all():
                return LoadedResult(replace(own, tables=_keeping(own.tables, "subject", known)))
    return loaded


def _keeping(
    tables: Mapping[str, pd.DataFrame], column: str, values: Collection[str]
) -> dict[str, pd.DataFrame]:
    return {name: t[t[column].isin(values)] if column in t else t for name, t in tables.items()}
