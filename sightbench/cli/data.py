"""Commands that list, show and export what there is."""

from pathlib import Path
from typing import Annotated

import typer

from sightbench.cli import arguments
from sightbench.core.errors import unknown_name
from sightbench.views import contact_sheet

commands = typer.Typer()


@commands.command("list")
def list_(
    what: Annotated[
        str | None,
        typer.Argument(metavar="[WHAT]", help="datasets, models, metrics, options or figures."),
    ] = None,
) -> None:
    """List the datasets, models and metrics."""
    from sightbench.cli.listings import LISTINGS, formatted

    if what is not None and what not in LISTINGS:
        raise unknown_name("list", what, LISTINGS)
    print("\n\n".join(map(formatted, [what] if what else ["datasets", "models", "metrics"])))


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def show(
    context: typer.Context,
    track: arguments.TrackName,
    config: Annotated[
        str | None, typer.Argument(metavar="[CONFIG]", help="By default, the track's main one.")
    ] = None,
    split: arguments.Split = None,
    data_dir: arguments.DataDir = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, TRACK-CONFIG.png.")
    ] = None,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Draw a contact sheet of a dataset."""
    from sightbench.core import outputs
    from sightbench.core.files import readable_stem
    from sightbench.tracks import get_track
    from sightbench.views.style import save_figure

    words = context.args
    if config is not None and config.startswith("--"):  # A track's option took the empty place.
        words = [config, *words]
        config = None
    chosen = get_track(track)
    selection = chosen.select(config, split, data_dir, arguments.track_options(words))
    path = out or Path(f"{track}-{readable_stem(selection.config)}.png")
    outputs.check_output(path, overwrite, outputs.FIGURE)
    save_figure(contact_sheet(track, selection), path, overwrite)
    print(f"Wrote {path}")


@commands.command(**arguments.WITH_TRACK_OPTIONS)
def export(
    context: typer.Context,
    track: arguments.TrackName,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new or empty folder.")],
    config: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Repeatable. By default, the track's main ones."),
    ] = None,
    split: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeatable. By default, all.")
    ] = None,
    format: Annotated[
        str, typer.Option(metavar="NAME", help="parquet; mat (brightness); original (cvr).")
    ] = "parquet",
    data_dir: arguments.DataDir = None,
) -> None:
    """Write a dataset as files that are read without sightbench."""
    from sightbench.tracks import get_track
    from sightbench.tracks.exporting import export_track

    options = arguments.track_options(context.args)
    export_track(get_track(track), out, format, config, split, data_dir, options)
    print(f"Wrote {out}")
