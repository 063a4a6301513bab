"""From the files of several models to their comparison, track by track."""

from __future__ import annotations

import dataclasses
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from sightbench.core import outputs
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.result import Result
from sightbench.core.submission import Submission, is_submission
from sightbench.report.comparison import Pair, compare_pair
from sightbench.report.comparison_text import pair_dict, pair_text
from sightbench.report.seeds import pooled, seed_groups
from sightbench.tracks import TRACKS, get_track
from sightbench.tracks.base import existing_folder
from sightbench.tracks.scoring import open_submission, score_submission
from sightbench.views import gallery_of

Opened = Result | Submission
Source: TypeAlias = Opened | Mapping[str, Opened] | StrPath | pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The first model against each of the others, on each track. It prints as tables."""

    _names: Sequence[str]
    _pairs: Sequence[Pair]
    _submissions: Mapping[Result, Submission]
    _left_out: Mapping[str, str]

    def to_pandas(self) -> pd.DataFrame:
        """One row for each track, other model and score. `difference` is `first` less `second`."""
        return pd.DataFrame(
            {"track": pair["track"], "model": pair["first"], "other": pair["second"]}
            | {"score": name, **figures}
            for pair in map(pair_dict, self._pairs)
            for name, figures in pair["scores"].items()
        )

    def to_dict(self) -> dict[str, Any]:
        """What `sightbench compare --json` prints."""
        pairs = [pair_dict(pair) for pair in self._pairs]
        return {"models": list(self._names), "pairs": pairs, "left_out": dict(self._left_out)}

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the report, as one HTML file."""
        from sightbench.report.comparison_html import Chapter, report_html

        outputs.check_output(path, overwrite, outputs.REPORT)
        chapters = [
            Chapter(track.title, track.question, track.glossary, pair, self._pictures(pair))
            for pair in self._pairs
            for track in [get_track(pair.first.manifest.track)]
        ]
        outputs.write_output(path, report_html(self._names, chapters, self._remarks()), overwrite)

    def __repr__(self) -> str:
        return "\n\n".join([*map(pair_text, self._pairs), *self._remarks()])

    def _remarks(self) -> list[str]:
        return [f"{track} is left out. {reason}" for track, reason in self._left_out.items()]

    def _pictures(self, pair: Pair) -> dict[str, str]:
        """Of each part that differs most, the item that shows its difference best."""
        from sightbench.views.gallery import ShownEntry
        from sightbench.views.item_view import item_html

        results = (pair.first, pair.second)
        if pair.most_different.empty or not all(each in self._submissions for each in results):
            return {}
        entries = [
            ShownEntry(result, partial(self._submissions.__getitem__, result), name=name)
            for result, name in zip(results, pair.names, strict=True)
        ]
        gallery = gallery_of(entries[0], self._submissions[pair.first].data_dir)
        if gallery is None:
            return {}
        return {
            part: item_html(gallery.view(gallery.example(part, entries), entries))
            for part in pair.most_different["id"]
        }


def compare_models(sources: Sequence[object], models: Sequence[Mapping[str, Opened]]) -> Comparison:
    """A track that cannot be compared is left out, with its reason, unless it is the only one."""
    if not all(models):
        raise SightbenchError("One of the report cards has no result. Leave it out.")
    labels = _distinct_names(sources, [next(iter(model.values())) for model in models])
    pairs: list[Pair] = []
    submissions: dict[Result, Submission] = {}
    left_out = {}
    for name in (name for name in TRACKS if any(name in model for model in models)):
        if without := [who for who, model in zip(labels, models, strict=True) if name not in model]:
            left_out[name] = f"There is no {name} submission of {listed(without)}."
            continue
        entries = [model[name] for model in models]
        names = _distinct_names(sources, entries)
        try:
            results = [_scored(entry, submissions) for entry in entries]
            if 1 < len(groups := seed_groups(results)) < len(results):
                named, results = dict(zip(results, names, strict=True)), list(map(pooled, groups))
                names = [named.get(each, each.manifest.model.name) for each in results]
            first, *others = results
            pairs += [
                compare_pair(first, other, (names[0], who))
                for who, other in zip(names[1:], others, strict=True)
            ]
        except SightbenchError as error:
            left_out[name] = str(error)
    if not pairs:
        lines = [f"\n  {name}: {reason}" for name, reason in left_out.items()]
        only = next(iter(left_out.values()))
        raise SightbenchError("No track can be compared." + "".join(lines) if lines[1:] else only)
    return Comparison(labels, pairs, submissions, left_out)


def _scored(opened: Opened, submissions: dict[Result, Submission]) -> Result:
    if isinstance(opened, Result):
        return opened
    result = score_submission(opened)
    submissions[result] = opened
    return result


def open_models(
    sources: Sequence[Source],
    track: str | None,
    config: str | int | None,
    split: str | None,
    data_dir: StrPath | None,
    options: Mapping[str, Any],
) -> list[dict[str, Opened]]:
    """Each model's entries by track. A plain file takes the track and config of the others."""
    wanted = None if track is None else get_track(track).name
    folder = None if data_dir is None else existing_folder(data_dir)
    ours = [_open_ours(source, wanted, config, split, folder) for source in sources]
    if options and all(ours):
        raise SightbenchError(f"Submissions record their own options. Leave out {listed(options)}.")
    known = {name: entry.manifest for model in ours for name, entry in model.items()}
    if len(known) == 1:
        (like,) = known.values()
        wanted, split = like.track, split or like.split
        config = like.config if config is None else config
    for source, model in zip(sources, ours, strict=True):
        if not model and not isinstance(source, Result | Mapping):
            plain = open_submission(source, wanted, config, split, folder, None, options)
            model[plain.manifest.track] = plain
    return ours


def _open_ours(
    source: Source,
    track: str | None,
    config: str | int | None,
    split: str | None,
    folder: Path | None,
) -> dict[str, Opened]:
    """Nothing for a plain file. The data folder goes to the track whose data it holds."""
    if isinstance(source, Result):
        return {source.manifest.track: source}
    if isinstance(source, Mapping):
        if not all(isinstance(entry, Opened) for entry in source.values()):
            raise SightbenchError("A dictionary must hold one model's results, by track.")
        return {name: entry for name, entry in source.items() if track in (None, name)}
    found: Sequence[Submission | Path] = []
    if isinstance(source, Submission):
        found = [source]
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        written = [each for name in TRACKS if is_submission(each := path / f"{name}.sub")]
        found = [each for each in written if track in (None, each.stem)]
        if written and not found:
            raise SightbenchError(f"{source} has no {track}.sub. Run the model on that track.")
        found = [path] if is_submission(path) else found
    opened: dict[str, Opened] = {}
    for entry in found:
        submission = open_submission(entry, track, config, split)
        name = submission.manifest.track
        if folder and (len(found) == 1 or get_track(name).reads_folder(folder)):
            submission = dataclasses.replace(submission, data_dir=folder)
        opened[name] = submission
    return opened


def _distinct_names(sources: Sequence[object], entries: Sequence[Opened]) -> list[str]:
    """Models of one name are told apart by their paths, or else by their places."""
    names = [entry.manifest.model.name for entry in entries]
    paths = [str(each) if isinstance(each, str | os.PathLike) else "" for each in sources]
    labels = paths if all(paths) and len(set(paths)) == len(paths) else range(1, len(names) + 1)
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} ({label})"
        for name, label in zip(names, labels, strict=True)
    ]
