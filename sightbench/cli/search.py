"""Commands for search data, and for ViSioNS's model folders."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError, counted, listed, unknown_name

commands = typer.Typer()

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
    if unused := [
        f"--{key.replace('_', '-')}" for key in given if key not in _IMPORT_OPTIONS[kind]
    ]:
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


@commands.command()
def visions(
    model: Annotated[Path, typer.Argument(metavar="FOLDER", help="A ViSioNS model with main.py.")],
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="A folder in Datasets/.")],
    root: Annotated[Path | None, _folder("Holds Datasets/. By default, above the model.")] = None,
    follow: Annotated[bool, typer.Option(help="Also follow people's scanpaths.")] = True,
    subject: Annotated[
        list[str] | None, typer.Option(metavar="NN", help="Follow only these; repeatable.")
    ] = None,
    given_box: Annotated[
        bool, typer.Option("--given-box", help="The model uses the target's box.")
    ] = False,
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="People followed at once.")] = 1,
    resume: arguments.Resume = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, named after the model.")
    ] = None,
    metrics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also put its row in this Metrics.json.")
    ] = None,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Run a ViSioNS model folder, write its submission and print its scores."""
    from sightbench import api
    from sightbench import visions as interface
    from sightbench.core import files
    from sightbench.core.models import ModelInfo
    from sightbench.core.outputs import check_output
    from sightbench.runner.identity import default_stem

    name = model.resolve().name
    settings = {"subjects": subject, "follow": None if follow else False, "box": given_box or None}
    stem = default_stem(str(model.resolve()), ModelInfo(name=name), None, [dataset], {}, settings)
    path = out or Path(f"{stem}.sub")
    check_output(path, overwrite)
    if metrics:
        files.check_writable(metrics)
    submission = interface.run(
        model,
        dataset,
        root=root,
        follow=follow,
        subjects=subject,
        given_box=given_box,
        workers=workers,
        resume=resume,
    )
    submission.save(path, overwrite=overwrite)
    result = api.score(submission)
    if metrics:
        interface.write_metrics(result, metrics)
    print(f"{result}\nWrote {path}")
