"""A backbone on all three tracks, through one fixed read-out for each."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sightbench.baselines.backbones import Backbone
from sightbench.baselines.brightness.decoder import Decoder
from sightbench.baselines.cvr.frozen import LeastAlike
from sightbench.baselines.search.features import GuidedByFeatures, LikenessAlone
from sightbench.core.errors import SightbenchError
from sightbench.tracks.cvr.protocol import Panels


class BackboneModel:
    """`likeness_alone` searches by the features only, as IVSN does, and takes no rank."""

    def __init__(
        self,
        source: str,
        pretrained: bool = True,
        likeness_alone: bool = False,
        trust_remote_code: bool = False,
    ) -> None:
        if not isinstance(likeness_alone, bool):
            raise SightbenchError(f"likeness_alone is {likeness_alone!r}. Give True or False.")
        self._backbone = backbone = Backbone(source, pretrained, trust_remote_code)
        self._read_outs: dict[str, Any] = {
            "cvr": LeastAlike(backbone),
            "brightness": Decoder(backbone),
            "search": (LikenessAlone if likeness_alone else GuidedByFeatures)(backbone),
        }
        # The name is that of the default output, where likeness alone must not replace the other.
        self.name, self.revision = self._read_outs["search"].name, backbone.revision
        untrained, alone = f"{backbone.name} (untrained)", f"{backbone.name} (likeness alone)"
        # The rows that show what the features add, for the report card.
        self._read_outs["brightness"].controls = (untrained, "pixel_decoder")
        self._read_outs["search"].controls = (untrained, "guided (no likeness)", alone)

    def choose(self, panels: Panels, task: str) -> np.ndarray:
        return self._read_outs["cvr"].choose(panels, task)

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        return self._read_outs["brightness"].predict(image, ppd)

    def _read_out_for(self, track: str) -> Any:
        return self._read_outs.get(track)
