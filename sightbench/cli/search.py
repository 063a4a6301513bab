"""Commands for search data, and for ViSioNS's model folders."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sightbench.core.errors import SightbenchError, listed, unknown_name

commands = typer.Typer()

_IMPORT_OPTIONS = {
    "interiors": (),
    "cocosearch18": (),
    "mcs": ("trials", "limit"),
    "table": ("trials", "name", "limit", "receptive_size", "coordinates"),
}


def _folder(text: str) -> Any:
    return typer.Option(metavar="FOLDER", help=text)


@commands.command()
def download(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="interiors, cocosearch18, unrestricted or people.")
    ],
) -> None:
    """Fetch a search dataset into the cache, and print its folder."""
    from sightbench.loaders.search import folder, named
    from sightbench.loaders.search.data import config_name

    path = named.download(config_name(name))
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
            "tables, or your own table with image, x, y and optionally subject, index, duration.",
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
    coordinates: Annotated[
        str | None, typer.Option(metavar="UNIT", help="table: pixels or fractions.")
    ] = None,
) -> None:
    """Convert eye-tracking recordings to a ViSioNS folder for --data-dir."""
    from sightbench.loaders.search import folder, lab, mcs, native
    from sightbench.tracks.base import existing_folder

    if kind not in _IMPORT_OPTIONS:
        raise unknown_name("kind of recording", kind, _IMPORT_OPTIONS)
    every = {"trials": trials, "name": name, "limit": limit}
    every |= {"receptive_size": receptive_size, "coordinates": coordinates}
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
    if coordinates not in (None, "pixels", "fractions"):
        raise unknown_name("unit of coordinates", coordinates, ["pixels", "fractions"])
    given["scenes"] = scenes and existing_folder(scenes)
    given["targets"] = targets and existing_folder(targets)
    if kind == "interiors":
        data = native.import_interiors(existing_folder(source[0]), **given)
    elif kind == "cocosearch18":
        data = native.import_cocosearch18(source[0], **given)
    elif kind == "mcs":
        data = mcs.import_mcs(source, **given)
    else:
        data = lab.import_table(source[0], **{"name": out.resolve().name, **given})
    folder.write_folder(data, out)
    folder.warn_of_absent_scenes(folder.read_folder(out))
    scanpaths = sum(map(len, data.people.values()))
    print(
        f"Wrote {out}: {len(data.trials):,} trials, {len(data.subjects):,} people, "
        f"{scanpaths:,} scanpaths"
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
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, named after the model.")
    ] = None,
    metrics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also put its row in this Metrics.json.")
    ] = None,
) -> None:
    """Run a ViSioNS model folder, write its submission and print its scores."""
    from sightbench import api
    from sightbench import visions as interface
    from sightbench.core import files

    path = out or Path(f"{files.readable_stem(model.resolve().name)}.sub")
    for written in filter(None, (path, metrics)):
        files.check_writable(written)
    submission = interface.run(
        model,
        dataset,
        root=root,
        follow=follow,
        subjects=subject,
        given_box=given_box,
        workers=workers,
    )
    submission.save(path)
    result = api.score(submission)
    if metrics:
        interface.write_metrics(result, metrics)
    print(f"{result}\nWrote {path}")
