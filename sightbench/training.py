"""Train a torch network of your own on CVR. This module needs the torch extra."""

from __future__ import annotations

from typing import Any

from sightbench.core.errors import needing_packages
from sightbench.core.files import StrPath
from sightbench.core.models import describe
from sightbench.core.submission import Submission
from sightbench.runner.loading import load_learner

with needing_packages(__name__):
    from sightbench.baselines.training.learner import NetworkLearner
    from sightbench.baselines.training.runs import carry_out, make_trainer
    from sightbench.runner.learners import as_learner

__all__ = ["NetworkLearner", "train"]


def train(
    model: NetworkLearner | str,
    config: str | int | None = None,
    *,
    data_dir: StrPath | None = None,
    **options: Any,
) -> Submission:
    """Train a network on CVR, and test it.

    Args:
        model: A `NetworkLearner`, or a name that `sightbench train` takes.
        config: The tasks. By default, `few_shot`.
        data_dir: Folders in the original CVR's layout.
        options: The flags of `sightbench train`, such as preset="paper".

    Returns:
        The trained networks' answers, as a `Submission`.

    Example:
        >>> submission = train("scl", "task_size", samples=[20, 50])
    """
    if isinstance(model, str):
        learner = load_learner(model, {})
    else:
        learner = as_learner(model, describe(model).name)
    return carry_out(make_trainer(learner, config, data_dir, options))
