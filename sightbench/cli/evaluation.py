"""Commands that run, score and compare models."""

import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError

if TYPE_CHECKING:
    from sightbench.report.card import ReportCard

commands = typer.Typer()


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def run(
    context: typer.Context,
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="A Hugging Face model by its Hub id or folder, a name from `sightbench list "
            "models`, FILE.py:ClassName, or FILE.py:build for a function that returns a module.",
        ),
    ],
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    param: arguments.Parameters = None,
    name: arguments.ModelName = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="The submission to write. Without --track, a folder for TRACK.sub files. "
            "By default it is named after the model and its settings.",
        ),
    ] = None,
    quick: arguments.Quick = False,
    controls: arguments.Controls = False,
    checkpoint: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Weights for the torch module of FILE.py:build."),
    ] = None,
    layers: Annotated[
        str | None, typer.Option(metavar="A,B", help="The layers of a network that are read.")
    ] = None,
    resume: arguments.Resume = False,
    trust_remote_code: arguments.TrustRemoteCode = False,
    server: Annotated[
        str | None,
        typer.Option(metavar="URL", help="An OpenAI-compatible server that has MODEL."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Send over 500 questions to a remote server unasked.")
    ] = False,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Run a model on each track that it can do, write submissions and print its report card."""
    import sightbench as sb
    from sightbench.core.models import describe
    from sightbench.runner.identity import default_stem
    from sightbench.runner.running import tracks_for

    options = arguments.run_options(context.args)
    flags = {"checkpoint": checkpoint, "layers": layers, "server": server}
    parameters = arguments.model_parameters(param, **flags, trust_remote_code=trust_remote_code)
    loaded = sb.load_model(model, **parameters | ({"yes": True} if yes and server else {}))
    words = [track if len(tracks_for(loaded, None)) > 1 else None, config, split]
    settings = {**options, "data_dir": data_dir and data_dir.resolve()}
    stem = default_stem(model, describe(loaded), name, words, parameters, settings)
    stem += "-quick" * quick
    card = sb.evaluate(
        loaded,
        track,
        config,
        split or "test",
        data_dir=data_dir,
        name=name,
        quick=quick,
        controls=controls,
        resume=resume,
        out=out or Path(f"{stem}.sub" if track else stem),
        overwrite=overwrite,
        **options,
    )
    _print_card(card)
    raise typer.Exit(exit_status(card))


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def score(
    context: typer.Context,
    file: arguments.Predictions,
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    name: arguments.ModelName = None,
    people: arguments.People = None,
    json: arguments.Json = False,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw it, as .png, .svg or .pdf.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save the scores: .csv, .md or .tex.")
    ] = None,
    eval_results: Annotated[
        str | None,
        typer.Option(
            metavar="NAMESPACE",
            help="Also write .eval_results/ for a model's Hub repository. NAMESPACE is the Hub "
            "account that published the datasets.",
        ),
    ] = None,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Score a submission or a plain file of predictions, or show a shipped row by its name."""
    from json import dumps

    from sightbench import api
    from sightbench.core import outputs
    from sightbench.report.tables import save_table

    options = arguments.track_options(context.args)
    if table:
        outputs.check_output(table, overwrite, outputs.TABLE)
    result = api.score(
        str(file),
        track,
        config,
        split,
        data_dir=data_dir,
        name=name,
        people=arguments.people_of(people),
        **options,
    )
    if figure:
        reading = {key: options[key] for key in ("keys", "column") if people and key in options}
        api.plot(
            result,
            out=figure,
            data_dir=data_dir,
            overwrite=overwrite,
            people=arguments.people_of(people),
            **reading,
        )
    if table:
        save_table(result.to_pandas(), table, overwrite=overwrite)
    if eval_results:
        api.save_eval_results(result, Path(), eval_results, overwrite=overwrite)
    print(dumps(result.to_dict(), allow_nan=False) if json else result)


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def compare(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="A B...",
            help="Submissions, plain files, folders that `run` wrote, or shipped rows by name. The "
            "first is compared with each of the others.",
        ),
    ],
    track: arguments.Track = None,
    config: arguments.Config = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    people: arguments.People = None,
    json: arguments.Json = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a report, as one .html file.")
    ] = None,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Compare models: paired differences, and the items on which they differ most."""
    from json import dumps

    from sightbench import api
    from sightbench.core import outputs

    sources, flags = arguments.split_at_options(words)
    options = arguments.track_options(flags)
    if out:
        outputs.check_output(out, overwrite, outputs.REPORT)
    comparison = api.compare(
        *sources,
        track=track,
        config=config,
        split=split,
        data_dir=data_dir,
        people=arguments.people_of(people),
        **options,
    )
    if out:
        comparison.save(out, overwrite=overwrite)
    print(dumps(comparison.to_dict(), allow_nan=False) if json else comparison)
    if out and not json:
        print(f"\nWrote {out}")


def _print_card(card: "ReportCard") -> None:
    """A run on one board shows every score, and one on several the leading scores."""
    from sightbench.core.result import aligned
    from sightbench.report.tables import wrapped

    for error in card.failures.values():
        if not isinstance(error, SightbenchError):
            traceback.print_exception(error)
    if len(card.paths) == 1:
        (board,) = card
        cells, notes = card.section(board)
        print(card[board], "", aligned(cells), *map(wrapped, notes), _where(card, board), sep="\n")
    else:
        blocks = (f"{card.text(board)}\n{wrapped(_where(card, board))}" for board in card.paths)
        print(card.heading, *blocks, sep="\n\n")


def _where(card: "ReportCard", board: str) -> str:
    if board in card.failures:
        flags = f"--track {board}".replace("/", " --config ")
        return f"To run this alone, add: {flags} --out {card.paths[board]}"
    written = (each.paths[board] for each in (card, card.untrained) if each and board in each)
    return f"Wrote {' and '.join(map(str, written))}"


def exit_status(*cards: "ReportCard") -> int:
    """2 where only a user's mistakes made tracks fail, and 1 for any other error."""
    every = [each for card in cards for each in (card, card.untrained) if each is not None]
    errors = [error for card in every for error in card.failures.values()]
    return min((2 if isinstance(error, SightbenchError) else 1 for error in errors), default=0)
