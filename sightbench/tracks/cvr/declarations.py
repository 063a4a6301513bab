"""What a CVR model or its submission says about its training."""

from __future__ import annotations

from typing import Literal

from pydantic import ValidationInfo, field_validator

from sightbench.core.models import ModelDeclarations
from sightbench.core.options import Typed

Curriculum = Literal["none", "forward", "reverse"]
Weights = Literal["scratch", "pretrained", "engineered", "unstated"]


class CvrProtocol(Typed):
    """With `training` "none" the model saw no problem of these tasks, and `train_size` is 0.

    `preset` is "paper" unless the training followed a shorter or a changed schedule. With the
    forward curriculum, a second table holds the answers of the same model without it. In the
    individual reverse curriculum, each row names the `composition` that its network learned.

    `extra_labels` says that the weights rest on labelled problems beyond `train_size`, through a
    validation set or earlier training. `few_shot` allows neither. A plain file without the column
    `train_size` has `training` "none", but that is not `training_stated`.
    """

    training: Literal["none", "individual", "joint"]
    weights: Weights = "scratch"
    preset: Literal["paper", "quick", "custom"] = "paper"
    curriculum: Curriculum = "none"
    extra_labels: bool = False
    training_stated: bool = True

    @field_validator("preset", "curriculum")
    @classmethod
    def _needs_training(cls, value: str, info: ValidationInfo) -> str:
        if info.data.get("training") == "none" and value not in ("paper", "none"):
            raise ValueError("the model was not trained")
        return value


class Declarations(ModelDeclarations):
    engineered: bool = False
    """Its designers built in what they knew of CVR's kinds of relation."""
    cvr_training: tuple[CvrProtocol, int] | None = None
    """Of a checkpoint: the protocol and the number of problems that it was trained with."""

    @property
    def weights(self) -> Weights:
        return "engineered" if self.engineered else "pretrained" if self.pretrained else "scratch"
