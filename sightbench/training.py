"""Train a torch network of your own on CVR. This module needs the torch extra."""

from sightbench.core.errors import missing_package

try:
    from sightbench.baselines.training.experiment import train
    from sightbench.baselines.training.learner import NetworkLearner
except ModuleNotFoundError as error:
    raise missing_package(__name__, error) from error

__all__ = ["NetworkLearner", "train"]
