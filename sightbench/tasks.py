"""Define a CVR task of your own: the vocabulary, `register_task`, and the audit for shortcuts."""

from sightbench.loaders.cvr import grammar as _grammar
from sightbench.loaders.cvr.audit import cue_accuracies
from sightbench.loaders.cvr.grammar import *  # noqa: F403
from sightbench.loaders.cvr.registry import register_task

__all__ = ["cue_accuracies", "register_task"]
__all__ += _grammar.__all__
