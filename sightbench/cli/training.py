"""Commands that train the CVR networks."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError

commands = typer.Typer()

_OPTIONS = """\b
Training options:
  --samples N...         sizes of training set; by default 20 in few_shot, and in
                         other configs 20 50 100 200 500 1000
  --preset NAME          quick (the default, for a CPU) or paper (as published)
  --training KIND        individual (the default, a network a task) or joint
  --curriculum KIND      forward or reverse; --config names the compositions
  --moco                 pretrain by MoCo-v3 first (resnet50 and vit_small)
  --init CHECKPOINT      start from a checkpoint's weights: a folder or a Hub id
  --train-seed N         for the weights and the batches; --seed is the dataset's
  --max-steps N          these three change the preset, so the entry takes no rank
  --batch-size N
  --pretrain-size N
  --precision KIND       auto (the default), fp32, bf16 or fp16
  --log-with TRACKER...  accelerate's trackers, such as tensorboard or wandb
  --runs FOLDER          where checkpoints go; by default SIGHTBENCH_DATA_HOME/runs
  --save-every SECONDS   between saves to resume from; by default 60

The track's own options may follow too, such as --test-size: see `sightbench list options`."""

_WITH_OPTIONS: dict[str, Any] = {**arguments.WITH_TRACK_OPTIONS, "epilog": _OPTIONS}


@commands.command(**_WITH_OPTIONS)
def train(
    context: typer.Context,
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="scl, wren, scl_resnet18, resnet50, vit_small, FILE.py:ClassName, or a backbone "
            "by its Hub id or folder, for a head on its frozen features.",
        ),
    ],
    config: arguments.Config = None,
    data_dir: arguments.DataDir = None,
    param: arguments.Parameters = None,
    name: arguments.ModelName = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The submission to write; by default named after the run."
        ),
    ] = None,
    figure: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also draw the result, or what the curriculum gains."),
    ] = None,
    trust_remote_code: arguments.TrustRemoteCode = False,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Train a network on CVR, write its submission and print its scores. Run again to resume."""
    import sightbench as sb
    from sightbench import training
    from sightbench.baselines.training.session import leave_launch
    from sightbench.core.models import describe
    from sightbench.core.outputs import FIGURE, check_output
    from sightbench.runner.identity import default_stem
    from sightbench.tracks.scoring import open_submission

    if model.startswith("--"):
        raise SightbenchError(f"Name the model before {model}, as in: sightbench train scl")
    parameters = arguments.model_parameters(param, trust_remote_code=trust_remote_code)
    learner = training.load_learner(model, parameters)
    options = arguments.track_options(context.args)
    settings = {**options, "data_dir": data_dir and data_dir.resolve()}
    stem = default_stem(model, describe(learner), name, ["trained", config], parameters, settings)
    out = out or Path(f"{stem}.sub")
    check_output(out, overwrite)
    if figure:
        check_output(figure, overwrite, FIGURE)
    submission = training.train(learner, config, data_dir=data_dir, **options)
    if leave_launch():
        submission = open_submission(submission, name=name)
        submission.save(out, overwrite=overwrite)
        result = sb.score(submission)
        print(f"{result}\nBoard: {result.board.title}\nWrote {out}")
        if figure:
            kind = "curriculum" if "gains" in result.tables else None
            sb.plot(result, kind, out=figure, overwrite=overwrite)


@commands.command(**_WITH_OPTIONS)
def grid(
    words: Annotated[
        list[str],
        typer.Argument(metavar="MODEL...", help="Models, and then the options of `train`."),
    ],
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B", help="A parameter of the models, and its values."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For the submissions.")] = Path(
        "grid"
    ),
    jobs: arguments.Jobs = None,
    slurm: arguments.Slurm = False,
    slurm_param: arguments.SlurmParameters = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only count the runs, their passes and disk space.")
    ] = False,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Train every combination of the models and the options' values, skipping what is finished.

    \b
    sightbench grid scl wren --config all --training individual joint --preset paper
    """
    from sightbench import training

    models, flags = arguments.split_at_options(words)
    done = training.grid(
        models,
        parameters=arguments.model_parameters(param),
        out=out,
        jobs=jobs,
        slurm=arguments.model_parameters(slurm_param) or slurm,
        dry_run=dry_run,
        overwrite=overwrite,
        **arguments.track_options(flags),
    )
    print(done)
    raise typer.Exit(1 if done.failures else 0)
