"""Commands that train the CVR networks."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from sightbench.cli import arguments
from sightbench.core.errors import SightbenchError, needing_packages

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
    from sightbench import api
    from sightbench.core.outputs import FIGURE, check_output
    from sightbench.tracks.scoring import open_submission, score_submission

    with needing_packages("Training"):
        from sightbench.baselines.training import runs
        from sightbench.runner import outputs
        from sightbench.runner.loading import load_learner

    if model.startswith("--"):
        raise SightbenchError(f"Name the model before {model}, as in: sightbench train scl")
    parameters = arguments.model_parameters(param)
    parameters |= arguments.loading_parameters(model, trust_remote_code)
    learner = load_learner(model, parameters)
    options = _options(context.args)
    trainer = runs.make_trainer(learner, config, data_dir, options)
    settings = {**options, "data_dir": data_dir and data_dir.resolve()}
    words = ["trained", config]
    stem = outputs.default_stem(model, trainer.model, name, words, parameters, settings)
    out = out or Path(f"{stem}.sub")
    check_output(out, overwrite)
    if figure:
        check_output(figure, overwrite, FIGURE)
    submission = open_submission(runs.carry_out(trainer), name=name)
    accelerator = trainer.session.accelerator()
    is_main = accelerator.is_main_process
    accelerator.state.destroy_process_group()
    if is_main:
        submission.save(out, overwrite=overwrite)
        result = score_submission(submission)
        print(f"{result}\nBoard: {result.board.title}\nWrote {out}")
        if figure:
            api.plot(
                result,
                "curriculum" if "gains" in result.tables else None,
                out=figure,
                overwrite=overwrite,
            )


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
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Runs at once; by default one a GPU, or a core."),
    ] = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Send the runs to Slurm.")] = False,
    slurm_param: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Such as partition=gpu or time=600; repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only count the runs and estimate their time.")
    ] = False,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Train every combination of the models and the options' values, skipping what is finished.

    \b
    sightbench grid scl wren --config all --training individual joint --preset paper
    """
    from sightbench.core.outputs import check_output

    with needing_packages("Training"):
        from sightbench.baselines.training.executors import Executor
        from sightbench.runner.grid import Grid, expand

    models, flags = arguments.split_at_options(words)
    if not models:
        raise SightbenchError("Name the models first, as in: sightbench grid scl wren")
    options = _options(flags)
    planned = Grid(expand(models, arguments.model_parameters(param), options))
    logs = next(iter(planned.trainers.values())).session.folder / "logs" / "jobs"
    settings = arguments.model_parameters(slurm_param) if slurm or slurm_param else None
    executor = Executor(logs, jobs, settings)
    count = len(planned.jobs)
    print(
        f"{len(planned.trainers):,} experiments, {planned.run_count:,} runs: "
        f"{planned.run_count - count:,} finished, {count:,} to do."
    )
    if planned.left_out:
        print(f"Left out: {len(planned.left_out):,} with MoCo, whose model has no recipe for it.")
    if dry_run:
        if count:
            print(
                f"Estimate: up to {_duration(planned.seconds_at_most())} of training, one run "
                "after another, as timed on this machine. Early stopping takes from that."
            )
        return
    for experiment in planned.trainers:
        check_output(out / f"{experiment}.sub", overwrite)
    for number, line in enumerate(planned.carry_out(executor), 1):
        print(f"[{number}/{count}] {line}", file=sys.stderr)
    for experiment, trainer in planned.finished().items():
        trainer.submission().save(out / f"{experiment}.sub", overwrite=overwrite)
        print(f"Wrote {out / experiment}.sub")
    if planned.failures:
        print(f"{len(planned.failures):,} of {count:,} runs failed. Run again to retry them.")
        for folder, failure in planned.failures.items():
            print(f"  {planned.jobs[folder].label}: {failure}")
        raise typer.Exit(1)


def _options(words: list[str]) -> dict[str, Any]:
    options = arguments.track_options(words)
    if isinstance(options.get("log_with"), str):
        options["log_with"] = [options["log_with"]]
    return options


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
