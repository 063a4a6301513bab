"""The public surface as text. After a deliberate change, run: python tests/surface.py"""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

import typer

PINNED = Path(__file__).with_name("surface.txt")
MODULES = (
    "sightbench",
    "sightbench.protocols",
    "sightbench.tasks",
    "sightbench.training",
    "sightbench.brench",
    "sightbench.brench.utils.adapters",
    "sightbench.visions",
)
# Users get or subclass these, and only the members named here are theirs to rely on.
MEMBERS = {
    "Comparison": "save to_dict to_pandas",
    "Result": "coverage human items manifest notes scores tables to_dict to_pandas unranked "
    "unsupported",
    "ReportCard": "failures name save submissions",
    "Score": "high low n unit value",
    "Submission": "digest manifest save tables",
    "NetworkLearner": "build choose fit learning_rate weight_decay",
    "Problems": "batches labels panels tasks",
    "Trial": "box box_px center_bias frame id limit mean_target_size others receptive_size "
    "saliency scene size start target target_category",
    "TrainingTrial": "scanpaths trial",
    "Contour": "",
    "Task": "name rule",
    "Panel": "clusters contacts contents holder nested outermost",
    "Shape": "__init__ angle at but centre colour contour flip mirrored size turned x y",
    "Draw": "angle balanced by chance choice colour contour contours gen hues integer muted "
    "other_hue panel per sample shuffled sign spaced split uniform until vivid",
}


def signature(function):
    """Without annotations, which may name private types."""

    def bare(parameter):
        default = parameter.default
        if inspect.isroutine(default):
            default = ...
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = inspect.signature(function).parameters.values()
    shown = inspect.Signature([bare(each) for each in parameters if each.name != "self"])
    return str(shown).replace("Ellipsis", "...")


def members(kind):
    if kind.__name__ not in MEMBERS:
        if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
            yield signature(kind)
        methods = (name for name, value in vars(kind).items() if inspect.isfunction(value))
        yield from (f".{n}{signature(getattr(kind, n))}" for n in methods if n[0] != "_")
        return
    set_when_built = kind.__init__.__code__.co_names if "__init__" in vars(kind) else ()
    present = {*dir(kind), *inspect.get_annotations(kind), *set_when_built}
    for name in MEMBERS[kind.__name__].split():
        assert name in present, f"{kind.__name__} has no {name}"
        value = inspect.getattr_static(kind, name, None)
        if name == "__init__":
            yield signature(kind)
        else:
            yield f".{name}" + (signature(value) if inspect.isfunction(value) else "")


def python_names():
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__):
            value, full = getattr(module, name), f"{module.__name__}.{name}"
            yield full + (signature(value) if inspect.isfunction(value) else "")
            if inspect.isclass(value) and value.__module__.startswith("sightbench"):
                yield from (full + member for member in members(value))


def record_fields():
    """Of the objects that users meet inside a submission or a result, or declare on a searcher."""
    from sightbench.core.models import ModelInfo
    from sightbench.core.result import Coverage
    from sightbench.core.submission import Manifest
    from sightbench.tracks.search.protocol import Declarations

    kinds = {"manifest": Manifest, "manifest.model": ModelInfo, "coverage": Coverage}
    for label, kind in (kinds | {"a searcher": Declarations}).items():
        yield from (f"{label} has {name}" for name in sorted(inspect.get_annotations(kind)))


def flags_of(*models):
    return {f"--{name.replace('_', '-')}" for model in models for name in model.model_fields}


def track_flags():
    from sightbench.tracks import all_tracks

    return {track.name: flags_of(track.options) for track in all_tracks()}


def training_flags():
    from sightbench.baselines.training.session import Session
    from sightbench.tracks.cvr.experiments import Experiment

    return flags_of(Session, Experiment)


def commands():
    from sightbench.cli import app

    return dict(sorted(typer.main.get_command(app).commands.items()))


def own_flags(command):
    spellings = (word for each in command.params for word in (*each.opts, *each.secondary_opts))
    return {word for word in spellings if word.startswith("-")}


def takes_more_flags(command):
    return command.context_settings.get("ignore_unknown_options", False)


def command_lines():
    for name, command in commands().items():
        places = [each for each in command.params if not each.opts[0].startswith("-")]
        more = ["[OPTIONS OF THE TRACK]"] * takes_more_flags(command)
        yield " ".join(["sightbench", name, *(each.metavar or each.name for each in places), *more])
        yield from (f"sightbench {name} {flag}" for flag in sorted(own_flags(command)))
    options = {**track_flags(), "training": training_flags() - track_flags()["cvr"]}
    for name, flags in options.items():
        yield from (f"{name} option {flag}" for flag in sorted(flags))


def current():
    return [*python_names(), *record_fields(), *command_lines()]


if __name__ == "__main__":
    PINNED.write_text("\n".join(current()) + "\n", encoding="utf-8")
