"""Arguments that several commands share."""

from __future__ import annotations

import ast
import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import typer

from sightbench.core.errors import SightbenchError, unknown_name

WITH_TRACK_OPTIONS: dict[str, Any] = {
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
    "epilog": "A track's own options may follow, such as --seed 1 or --priors FOLDER. "
    "To see them all, run: sightbench list options",
}

TrackName = Annotated[str, typer.Argument(metavar="TRACK", help="cvr, brightness or search.")]
Track = Annotated[str | None, typer.Option(metavar="NAME", help="cvr, brightness or search.")]
Config = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of those in `sightbench list datasets`.")
]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="By default, test.")]
DataDir = Annotated[
    Path | None,
    typer.Option(
        "--data-dir", metavar="FOLDER", help="A ViSioNS dataset, or the original CVR's folders."
    ),
]
Predictions = Annotated[
    Path, typer.Argument(metavar="FILE", help="A submission, or a track's plain file or folder.")
]
ModelName = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The model's name in results and on boards.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="NAME=VALUE", help="A parameter of the model; repeatable."),
]
Quick = Annotated[
    bool, typer.Option("--quick", help="Answer a small, fixed subset. It takes no rank.")
]
People = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH",
        help="Your own participants' answers: a table or a folder; repeatable. To read them, "
        "--keys KEY=ANSWER,... and --column NAME=HEADING,... may follow.",
    ),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file even if sightbench did not write it.")
]
Controls = Annotated[
    bool,
    typer.Option("--controls", help="Also run the network with random weights, and give the gain."),
]
Resume = Annotated[
    bool,
    typer.Option("--resume", help="Go on from an interrupted run of your own, unchanged model."),
]
Jobs = Annotated[int | None, typer.Option(metavar="N", min=1, help="Processes to run at once.")]
Slurm = Annotated[bool, typer.Option("--slurm", help="Send the jobs to Slurm.")]
SlurmParameters = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Such as partition=gpu or time=600; repeatable."),
]
TrustRemoteCode = Annotated[
    bool, typer.Option("--trust-remote-code", help="Let the model's repository run its code.")
]


def people_of(paths: list[Path] | None) -> Path | list[Path] | None:
    return paths[0] if paths and not paths[1:] else paths


def split_at_options(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words before the first flag, and the rest."""
    names = list(takewhile(lambda word: not word.startswith("--"), words))
    return names, list(words[len(names) :])


def track_options(words: Sequence[str]) -> dict[str, Any]:
    """Read `--name value`, `--name=value`, `--name a b` and a bare `--name`.

    Values stay text: the track's own types convert them.
    """
    given: dict[str, list[str]] = {}
    values: list[str] | None = None
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            values = given.setdefault(name.replace("-", "_"), [])
            values += [value] if equals else []
        elif values is None:
            raise SightbenchError(
                f"Unexpected argument {word!r}. Name the file or the model before a track's own "
                "options, and see the command's --help."
            )
        else:
            values.append(word)
    return {name: v if len(v) > 1 else v[0] if v else True for name, v in given.items()}


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def run_options(words: Sequence[str]) -> dict[str, Any]:
    """As `track_options`. A flag that no track has is refused before a model is loaded."""
    from sightbench.tracks import all_tracks

    options = track_options(words)
    known = {option for track in all_tracks() for option in track.options.model_fields}
    for option in options.keys() - known:
        raise unknown_name("option", flag(option), map(flag, sorted(known)))
    return options


def assignments(words: Sequence[str] | None, flag: str) -> dict[str, str]:
    pairs = {}
    for word in words or ():
        name, equals, value = word.partition("=")
        if not equals or not name.strip():
            raise SightbenchError(f"{flag} takes NAME=VALUE, not {word!r}.")
        pairs[name.strip()] = value
    return pairs


def model_parameters(words: Sequence[str] | None, **flags: Any) -> dict[str, Any]:
    """Values are Python or JSON literals, or else text. Those `flags` that are set join them."""

    def parsed(text: str) -> Any:
        for parse in (ast.literal_eval, json.loads):
            with suppress(ValueError, SyntaxError, TypeError):
                return parse(text.strip())
        return None if text == "none" else text

    given = {name: parsed(text) for name, text in assignments(words, "--param").items()}
    return given | {name: value for name, value in flags.items() if value not in (None, False)}
