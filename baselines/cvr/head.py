"""The read-out that `sightbench train` fits on a backbone's frozen, cached features."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from accelerate import Accelerator
from numpy.typing import ArrayLike
from torch import Tensor, nn

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.cvr.frozen import BLOCK, panel_features
from sightbench.baselines.cvr.networks import TaskEmbedding, mlp, oddness
from sightbench.baselines.training.learner import NetworkLearner
from sightbench.core.progress import progress
from sightbench.tracks.cvr.protocol import Panels, Problems

READ_OUT = "trained head, version 1"


class HeadNetwork(nn.Module):
    """Standardises each panel's features, embeds them, and picks the least similar."""

    def __init__(self, channels: int, joint: bool) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(channels, momentum=None, affine=False)
        self.task_embedding = TaskEmbedding(joint)
        self.head = mlp(channels + self.task_embedding.width, 256, 128)

    def forward(self, features: Tensor, tasks: Tensor) -> Tensor:
        standard = self.standardise(features.flatten(0, 1)).unflatten(0, (-1, 4))
        return oddness(self.head(self.task_embedding(standard, tasks)))


@dataclass
class Head(NetworkLearner):
    learning_rate: float = 1e-3
    _backbone: Backbone = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        backbone = self._backbone
        self.name, self.revision = backbone.row_name, backbone.revision
        self.pretrained, self.trained_on = backbone.pretrained, backbone.trained_on
        self.notes = backbone.notes
        self.parameters = {
            "read_out": READ_OUT,
            "backbone": backbone.name,
            "pretrained": backbone.pretrained,
            "backbone_sha256": backbone.fingerprint,
        }

    def build(self, joint: bool) -> nn.Module:
        return HeadNetwork(self._backbone.stages[-1].channels, joint)

    def _inputs(self, panels: Panels) -> np.ndarray:
        return panel_features(self._backbone, panels)

    def _prepared(self, problems: Problems, accelerator: Accelerator) -> Problems:
        """The processes share the encoding, through the cache."""
        blocks = np.split(np.arange(len(problems)), range(BLOCK, len(problems), BLOCK))
        if accelerator.num_processes > 1:
            for block in blocks[accelerator.process_index :: accelerator.num_processes]:
                self._inputs(problems.panels(block))
            accelerator.wait_for_everyone()
        encoded = [self._inputs(problems.panels(block)) for block in progress(blocks, "Encoding")]
        return _Encoded(problems, np.concatenate(encoded))


class _Encoded(Problems):
    """Problems whose panels are features."""

    def __init__(self, problems: Problems, features: np.ndarray) -> None:
        vars(self).update(vars(problems))
        self._features = features

    def panels(self, indices: ArrayLike) -> np.ndarray:
        return self._features[np.asarray(indices)]
