"""Commands for users of the originals: CVR's generator with its flags, and ViSioNS's models."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError

commands = typer.Typer()


def _flag(name: str, text: str, metavar: str = "N", **limits: Any) -> Any:
    spellings = dict.fromkeys([f"--{name}", arguments.flag(name)])
    return typer.Option(*spellings, help=text, metavar=metavar, **limits)


@commands.command()
def generate(
    data_dir: Annotated[Path, _flag("data_dir", "Where to write.", "FOLDER")],
    task_idx: Annotated[
        str, _flag("task_idx", "0 to 102, a name or a group; a for all.", "TASK")
    ] = "0",
    seed: Annotated[int, _flag("seed", "The dataset's seed.")] = 0,
    train_size: Annotated[int, _flag("train_size", "Problems a task.", min=0)] = 10_000,
    val_size: Annotated[int, _flag("val_size", "Problems a task.", min=0)] = 500,
    test_size: Annotated[int, _flag("test_size", "Problems a task.", min=0)] = 1000,
    test_gen_size: Annotated[int, _flag("test_gen_size", "Problems a task.", min=0)] = 1000,
    image_size: Annotated[int, _flag("image_size", "A panel's side in pixels.")] = 128,
    workers: Annotated[int | None, _flag("workers", "By default, one a core.")] = None,
    shard: Annotated[
        str, _flag("shard", "Do part I of N. Number the parts from 0 or from 1.", "I/N")
    ] = "1/1",
) -> None:
    """Write CVR problems in the original's folders. Run it again to resume."""
    from sightbench.tracks.cvr.data import write_original
    from sightbench.tracks.cvr.options import SIZE_OPTIONS
    from sightbench.tracks.cvr.track import TRACK

    part = _parse_shard(shard)
    sizes = dict(zip(SIZE_OPTIONS, (train_size, val_size, test_size, test_gen_size), strict=True))
    shared = {"seed": seed, "image_size": image_size, "workers": workers}
    config = "all" if task_idx == "a" else task_idx
    selections = [
        TRACK.select(config, split, None, {SIZE_OPTIONS[split]: size, **shared})
        for split, size in sizes.items()
        if size
    ]
    if not selections:
        raise SightbenchError("All four sizes are 0. Ask for some problems.")
    written, kept = write_original(selections, data_dir, part)
    print(f"Wrote {written:,} problems to {data_dir}" + (f"; {kept:,} were there" if kept else ""))


def _parse_shard(text: str) -> tuple[int, int]:
    """Part N is part 0, so that 0 to N − 1 and 1 to N both cover everything."""
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or not 0 <= int(match[1]) <= int(match[2]) or int(match[2]) == 0:
        raise SightbenchError(
            f"--shard takes I/N with I no more than N, such as 2/8, not {text!r}."
        )
    return int(match[1]) % int(match[2]), int(match[2])


@commands.command()
def visions(
    model: Annotated[Path, typer.Argument(metavar="FOLDER", help="A ViSioNS model with main.py.")],
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="A folder in Datasets/.")],
    root: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Holds Datasets/. By default, above the model."),
    ] = None,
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
