"""`sightbench run`: one model through each track that it can do, and its report card."""

from __future__ import annotations

import sys
import traceback
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sightbench import api
from sightbench.cli.card import beside_baselines
from sightbench.core.errors import SightbenchError, SightbenchWarning, listed, unknown_name
from sightbench.core.models import describe, for_track
from sightbench.report.card import Section, card_section, card_table, wrapped
from sightbench.tracks import all_tracks, get_track
from sightbench.tracks.base import Track, existing_folder
from sightbench.tracks.scoring import open_submission, score_submission

Request = dict[str, Any]


def requests_by_track(
    names: list[str],
    config: str | None,
    split: str | None,
    data_dir: Path | None,
    options: Mapping[str, Any],
) -> dict[str, Request]:
    """Checked arguments of `api.run` by track. Of several, each track gets what it understands."""
    tracks = [get_track(name) for name in names]
    alone = len(tracks) == 1
    known = {option for track in tracks for option in track.options.model_fields}
    for option in options.keys() - known:
        raise unknown_name("option", _flag(option), map(_flag, sorted(known)))
    reader = names[0] if alone or data_dir is None else _reader_of(data_dir, names)
    owners = [track for track in tracks if alone or (config and _takes(track, config, data_dir))]
    if config and not owners:
        raise unknown_name("config", config, [name for t in tracks for name in t.configs()])
    requests = {}
    for track in tracks:
        own = {name: value for name, value in options.items() if name in track.options.model_fields}
        folder = data_dir if track.name == reader else None
        chosen = track.select(config if track in owners else None, split, folder, own)
        requests[track.name] = dict(
            config=chosen.config, split=chosen.split, data_dir=folder, **own
        )
    return requests


def _takes(track: Track[Any], config: str, data_dir: Path | None) -> bool:
    """A config may also be a task's index, or the name of the dataset in the folder."""
    try:
        track.resolve_config(
            config, data_dir if data_dir and track.reads_folder(data_dir) else None
        )
    except SightbenchError:
        return False
    return True


def _reader_of(data_dir: Path, names: list[str]) -> str:
    folder = existing_folder(data_dir)
    for track in all_tracks():
        if track.reads_folder(folder):
            if track.name not in names:
                warnings.warn(
                    f"{data_dir} is not used: this model cannot run on {track.name}.",
                    SightbenchWarning,
                    stacklevel=1,
                )
            return track.name
    inside = [
        child
        for child in sorted(folder.iterdir())
        if child.is_dir() and any(track.reads_folder(child) for track in all_tracks())
    ]
    advice = f"Name one dataset, such as {inside[0]}." if inside else "Check the folder."
    raise SightbenchError(f"{data_dir} holds no data for {listed(names)}. {advice}")


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def output_paths(tracks: list[str], out: Path, named_track: str | None) -> dict[str, Path]:
    names_a_file = (named_track is not None or out.suffix == ".sub") and not out.is_dir()
    if names_a_file and len(tracks) > 1:
        raise SightbenchError(
            f"This model runs on {listed(tracks)}, and {out} can hold only one. "
            "Give --track, or a folder as --out."
        )
    return {track: out if names_a_file else out / f"{track}.sub" for track in tracks}


def run_one(model: Any, track: str, request: Request, name: str | None, path: Path) -> None:
    """Print every score, and the model beside the baselines."""
    section = _run(model, track, request, name, path)
    beside = [card_table(section)] if section.pairs else []
    print(section.result, "", *beside, *map(wrapped, section.notes), f"Wrote {path}", sep="\n")


def run_several(
    model: Any, requests: Mapping[str, Request], name: str | None, paths: Mapping[str, Path]
) -> int:
    """Print the report card, and give the exit status. A track that fails loses no other."""
    blocks, status = [], 0
    for track, request in requests.items():
        title = get_track(track).title
        print(f"Running {track}/{request['config']}", file=sys.stderr)
        try:
            section = _run(model, track, request, name, paths[track])
        except Exception as error:
            is_mistake = isinstance(error, SightbenchError)
            status = (status or 2) if is_mistake else 1
            reason = str(error) if is_mistake else f"{type(error).__name__}: {error}"
            print(f"Error: {reason}" if is_mistake else traceback.format_exc(), file=sys.stderr)
            again = f"To run this track alone, add: --track {track} --out {paths[track]}"
            blocks.append(f"{title}: failed\n{wrapped(reason)}\n{wrapped(again)}")
        else:
            blocks.append(f"{card_section(title, section)}\n{wrapped(f'Wrote {paths[track]}')}")
    is_quick = any(request["quick"] for request in requests.values())
    heading = f"Report card for {name or describe(model).name}"
    print(f"{heading} (quick run)" if is_quick else heading, *blocks, sep="\n\n")
    return status


def _run(model: Any, track: str, request: Request, name: str | None, path: Path) -> Section:
    read_out = for_track(model, track)
    submission = open_submission(api.run(read_out, track, **request), name=name)
    submission.save(path)
    named = getattr(read_out, "controls", ())
    controls = (named,) if isinstance(named, str) else tuple(named)
    return beside_baselines(submission, score_submission(submission), controls)
