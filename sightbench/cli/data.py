"""Commands that list, show, fetch, import and export data."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError, counted, listed, unknown_name
from sightbench.tracks import TRACKS, all_tracks, get_track
from sightbench.views import contact_sheet, figures_of

commands = typer.Typer()

Groups = dict[str, list[tuple[str, str]]]

_LAYOUT = ("column", "screen", "frame", "origin", "coordinates", "ppd")
_IMPORT_OPTIONS = {
    "interiors": (),
    "cocosearch18": (),
    "mcs": ("trials", "limit"),
    "table": ("trials", "name", "limit", "receptive_size", "repeats", "boxes", *_LAYOUT),
}


def _folder(text: str) -> Any:
    return typer.Option(metavar="FOLDER", help=text)


def _table(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"table: {text}")


@commands.command("list")
def list_(
    what: Annotated[
        str | None,
        typer.Argument(metavar="[WHAT]", help="datasets, models, metrics, options or figures."),
    ] = None,
) -> None:
    """List the datasets, models and metrics."""
    listings = {
        "datasets": _datasets,
        "models": _models,
        "metrics": _metrics,
        "options": _options,
        "figures": _figures,
    }
    if what is not None and what not in listings:
        raise unknown_name("list", what, listings)
    blocks = []
    for name in [what] if what else ["datasets", "models", "metrics"]:
        for title, rows in listings[name]().items():
            if rows:
                width = max(len(name) for name, _ in rows)
                blocks.append("\n".join([f"{title}:", *(f"  {n:<{width}}  {s}" for n, s in rows)]))
    print("\n\n".join(blocks))


def _datasets() -> Groups:
    return {f"{track.name} datasets": list(track.configs().items()) for track in all_tracks()}


def _models() -> Groups:
    from sightbench.runner import catalog

    entries = {f"{track} models": list(catalog.built_in(track)) for track in TRACKS}
    entries["models of other packages"] = catalog.registered()
    return {title: [(e.name, e.summary) for e in group] for title, group in entries.items()}


def _metrics() -> Groups:
    from sightbench.metrics import catalog as metrics

    return {"metrics": [(name, metrics.summary(name)) for name in metrics.folders()]}


def _options() -> Groups:
    def line(description: str | None, default: object) -> str:
        is_plain = default is None or default is False or default == ()
        return f"{description or ''}{'' if is_plain else f' (default: {default})'}"

    return {
        f"{track.name} options": [
            (arguments.flag(name), line(field.description, field.default))
            for name, field in track.options.model_fields.items()
        ]
        for track in all_tracks()
    }


def _figures() -> Groups:
    from sightbench.report.figures import FIGURES

    groups: dict[str, Any] = {f"{track} figures": figures_of(track) for track in TRACKS}
    return {
        title: [(kind, (draw.__doc__ or "").partition("\n")[0]) for kind, draw in kinds.items()]
        for title, kinds in (groups | {"figures of several models": FIGURES}).items()
    }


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
        list[str] | None,
        typer.Option(metavar="NAME", help="Repeatable. By default all; for png, test."),
    ] = None,
    format: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="parquet; png, for a display; mat (brightness); original."
        ),
    ] = "parquet",
    data_dir: arguments.DataDir = None,
    gamma: Annotated[
        float | None, typer.Option(min=0.1, max=10, metavar="N", help="png: the display's gamma.")
    ] = None,
    calibration: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="png: the display's measured grey and luminance."),
    ] = None,
) -> None:
    """Write a dataset as files that are read without sightbench."""
    from sightbench.tracks.exporting import export_track, selections_of

    options = arguments.track_options(context.args)
    split = split or (["test"] if format == "png" else None)
    selections = selections_of(get_track(track), config, split, data_dir, options)
    if format == "png":
        from sightbench.views.for_display import export_png

        export_png(track, [*selections.values()], out, gamma, calibration)
    elif gamma or calibration:
        raise SightbenchError("--gamma and --calibration are for a display. Add --format png.")
    else:
        export_track(get_track(track), out, format, selections)
    print(f"Wrote {out}")


@commands.command()
def download(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="interiors, cocosearch18, unrestricted or people.")
    ],
) -> None:
    """Fetch a search dataset into the cache, and print its folder."""
    from sightbench.loaders.search import datasets, folder
    from sightbench.loaders.search.data import config_name

    path = datasets.download(config_name(name))
    folder.warn_of_absent_scenes(folder.read_folder(path))
    print(path)


@commands.command("import")
def import_(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="interiors, cocosearch18, mcs or table.")
    ],
    source: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE",
            help="The folder of Interiors recordings, a COCO-Search18 JSON file, MCS's fixation "
            "tables, or a table of fixations: an EyeLink or Tobii export, a list of scanpaths, "
            "or your own with the columns subject, image, x and y.",
        ),
    ],
    out: Annotated[Path, _folder("A new or empty folder.")],
    trials: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="mcs, table: a row a trial, with image, top, left, height, width."
        ),
    ] = None,
    scenes: Annotated[Path | None, _folder("The scenes. Scoring works without them.")] = None,
    targets: Annotated[Path | None, _folder("Pictures of the targets.")] = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="table: by default, the name of --out.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="mcs, table: most fixations; 16.")
    ] = None,
    receptive_size: Annotated[
        int | None, typer.Option(min=1, metavar="PX", help="table: the hit test's window; 32.")
    ] = None,
    column: Annotated[
        list[str] | None, _table("NAME=HEADING", "your heading, as in subject=vp; repeatable.")
    ] = None,
    screen: Annotated[
        str | None, _table("WxH", "x and y are on this screen, with the scene at its centre.")
    ] = None,
    frame: Annotated[
        str | None, _table("WxH", "the size at which the scene was shown, or fit.")
    ] = None,
    origin: Annotated[
        str | None, _table("PLACE", "top-left, bottom-left, centre (y up) or centre-down.")
    ] = None,
    coordinates: Annotated[
        str | None, _table("UNIT", "pixels, fractions, percent or degrees.")
    ] = None,
    ppd: Annotated[float | None, _table("N", "pixels per degree, for degrees.")] = None,
    repeats: Annotated[
        str | None, _table("WHICH", "keep the first or last showing of an image to a person.")
    ] = None,
    boxes: Annotated[
        str | None, _table("UNIT", "of the boxes: pixels, percent, fractions or as-fixations.")
    ] = None,
) -> None:
    """Convert eye-tracking recordings to a ViSioNS folder for --data-dir."""
    from sightbench.core.options import checked
    from sightbench.loaders.search import folder, import_table, mcs, native
    from sightbench.loaders.search.coordinates import Layout
    from sightbench.tracks.base import existing_folder

    if kind not in _IMPORT_OPTIONS:
        raise unknown_name("kind of recording", kind, _IMPORT_OPTIONS)
    every: dict[str, Any] = {"trials": trials, "name": name, "limit": limit, "repeats": repeats}
    every |= dict(zip(_LAYOUT, (column, screen, frame, origin, coordinates, ppd), strict=True))
    every |= {"receptive_size": receptive_size, "boxes": boxes}
    given: dict[str, Any] = {key: value for key, value in every.items() if value is not None}
    if unused := [arguments.flag(key) for key in given if key not in _IMPORT_OPTIONS[kind]]:
        raise SightbenchError(
            f"{kind} recordings fix their own settings. Leave out {listed(unused)}."
        )
    if "trials" in _IMPORT_OPTIONS[kind] and trials is None:
        raise SightbenchError("A fixation table holds no boxes. Name the trial list with --trials.")
    if len(source) > 1 and kind != "mcs":
        raise SightbenchError(f"`import {kind}` reads one source, not {len(source)}. Name one.")
    if repeats not in (None, "first", "last"):
        raise unknown_name("value of --repeats", repeats, ["first", "last"])
    given["scenes"] = scenes and existing_folder(scenes)
    given["targets"] = targets and existing_folder(targets)
    if kind == "interiors":
        data = native.import_interiors(existing_folder(source[0]), **given)
    elif kind == "cocosearch18":
        data = native.import_cocosearch18(source[0], **given)
    elif kind == "mcs":
        data = mcs.import_mcs(source, **given)
    else:
        layout = checked(Layout, {key: given.pop(key, None) for key in _LAYOUT}, "option")
        data = import_table.import_table(
            source[0], layout=layout, **{"name": out.resolve().name, **given}
        )
    folder.write_folder(data, out)
    folder.warn_of_absent_scenes(folder.read_folder(out))
    scanpaths = sum(map(len, data.people.values()))
    print(
        f"Wrote {out}: {counted(len(data.trials), 'trial')}, "
        f"{counted(len(data.subjects), 'person', 'people')}, {counted(scanpaths, 'scanpath')}"
    )
