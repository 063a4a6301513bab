"""Commands that evaluate several models, and set them side by side."""

from pathlib import Path
from typing import Annotated

import typer

from sightbench.cli import arguments
from sightbench.cli.evaluation import exit_status

commands = typer.Typer()

_WEIGHTS = (".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".tar")


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def study(
    words: Annotated[
        list[str],
        typer.Argument(metavar="MODEL...", help="One or more models, named as for `run`."),
    ],
    checkpoint: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE...", help="Weights for FILE.py:build, such as run/step-*.pt."),
    ] = None,
    layers: Annotated[
        str | None, typer.Option(metavar="A,B", help="Evaluate each of these layers, or auto.")
    ] = None,
    seeds: Annotated[
        str | None,
        typer.Option(metavar="0,1,2", help="Each fills {seed} in the paths, or seeds the model."),
    ] = None,
    track: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this track; repeatable.")
    ] = None,
    config: arguments.Config = None,
    data_dir: arguments.DataDir = None,
    param: arguments.Parameters = None,
    quick: arguments.Quick = False,
    controls: arguments.Controls = False,
    resume: arguments.Resume = False,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For the submissions.")] = Path(
        "study"
    ),
    jobs: arguments.Jobs = None,
    slurm: arguments.Slurm = False,
    slurm_param: arguments.SlurmParameters = None,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Evaluate several checkpoints, layers or seeds, write their submissions and print a table.

    \b
    sightbench study net.py:build --checkpoint run/step-*.pt --layers layer2,layer4
    """
    import sightbench as sb
    from sightbench.report.tables import to_text

    names, flags = arguments.split_at_options(words)
    # A shell turns a pattern into several words, of which the flag gets only the first.
    more = [name for name in names if checkpoint and name.endswith(_WEIGHTS)]
    cards = sb.study(
        [name for name in names if name not in more],
        checkpoints=[*checkpoint, *more] if checkpoint else None,
        layers=layers,
        seeds=seeds,
        parameters=arguments.model_parameters(param),
        track=track,
        config=config,
        data_dir=data_dir,
        quick=quick,
        controls=controls,
        resume=resume,
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        slurm=arguments.model_parameters(slurm_param) or slurm,
        **arguments.run_options(flags),
    )
    print(f"{to_text(sb.table(cards))}\n\nWrote the submissions to {out}")
    raise typer.Exit(exit_status(*cards))


@commands.command()
def table(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE_OR_NAME...",
            help="Submissions, folders that `run`, `study` or `grid` wrote, and the names of "
            "shipped rows.",
        ),
    ] = None,
    pool: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B", help="Pool these as seeds of one model; repeatable."),
    ] = None,
    track: arguments.Track = None,
    config: arguments.Config = None,
    data_dir: arguments.DataDir = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save it, as .tex, .md or .csv.")
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw it, as .png, .svg or .pdf.")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The figure: profile, steps or layers."),
    ] = None,
    people: arguments.People = None,
    keys: Annotated[
        str | None, typer.Option(metavar="KEY=ANSWER,...", help="What people's keys meant.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME=HEADING,...", help="The headings in people's files.")
    ] = None,
    layout: Annotated[
        str, typer.Option(metavar="NAME", help="tracks, or paper for the CVR paper's table.")
    ] = "tracks",
    decimals: Annotated[int, typer.Option(metavar="N", min=0, max=12)] = 3,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Set models side by side: a row for each model, and a column for each track."""
    from sightbench import api
    from sightbench.core import outputs
    from sightbench.report import figures, paper
    from sightbench.report.tables import save_table, to_text
    from sightbench.views.style import save_figure

    if out:
        outputs.check_output(out, overwrite, outputs.TABLE)
    if figure:
        outputs.check_output(figure, overwrite, outputs.FIGURE)
    seeds = {
        name: paths.split(",") for name, paths in arguments.assignments(pool, "--pool").items()
    }
    options = {name: text for name, text in (("keys", keys), ("column", column)) if text}
    query = {"track": track, "config": config, "data_dir": data_dir, "options": options}
    given = [sources or [], *[seeds] * bool(seeds)]
    found = api.side_by_side(given, people=arguments.people_of(people), **query)
    frame = paper.laid_out(found, layout)
    if figure:
        save_figure(figures.draw(found, kind or figures.fitting_kind(found)), figure, overwrite)
    if out:
        save_table(frame, out, decimals, overwrite=overwrite)
    print(to_text(frame, decimals), *(f"Wrote {path}" for path in (out, figure) if path), sep="\n")


@commands.command()
def methods(
    sources: Annotated[
        list[str], typer.Argument(metavar="FILE_OR_NAME...", help="Whatever `table` takes.")
    ],
    track: arguments.Track = None,
    data_dir: arguments.DataDir = None,
) -> None:
    """Print a methods paragraph for results, and the BibTeX of what they used."""
    from sightbench import api

    print(api.methods(sources, track=track, data_dir=data_dir))
