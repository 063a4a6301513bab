"""Our models as BRENCH's model functions: `adapter(params, image)` returns `{"image": map}`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sightbench.baselines.brightness.domijan import Domijan
from sightbench.baselines.brightness.odog import Flodog, FlodogPaper, Lodog, LodogPaper, Odog
from sightbench.baselines.brightness.simple import Highpass
from sightbench.core.errors import SightbenchError, unknown_name

_BRENCH_NAMES = {"S": "padding_px"}


@dataclass(frozen=True)
class Adapter:
    """`params` holds the model's parameters, and `ppd` where no stimulus gives it."""

    model_class: type

    def __call__(self, params: Mapping[str, Any] | None, image: ArrayLike) -> dict[str, np.ndarray]:
        return {"image": self._build_model(params).predict(image, (params or {}).get("ppd"))}

    def _build_model(self, params: Mapping[str, Any] | None) -> Any:
        if not isinstance(params, Mapping | None):
            raise SightbenchError(f"params is {params!r:.60}. Give a dictionary, or leave it out.")
        known = [field.name for field in fields(self.model_class)]
        given = {_BRENCH_NAMES.get(name, name): value for name, value in (params or {}).items()}
        given.pop("ppd", None)
        for name in given:
            if name not in known:
                raise unknown_name(f"{self.model_class.__name__} parameter", name, known)
        return self.model_class(**given)


odog = ODOG_RHS2007 = Adapter(Odog)
lodog = LODOG_RHS2007 = Adapter(Lodog)
flodog = FLODOG_RHS2007 = Adapter(Flodog)
lodog_paper = Adapter(LodogPaper)
flodog_paper = Adapter(FlodogPaper)
domijan2015 = Adapter(Domijan)
highpass = Adapter(Highpass)

__all__ = [
    "FLODOG_RHS2007",
    "LODOG_RHS2007",
    "ODOG_RHS2007",
    "domijan2015",
    "flodog",
    "flodog_paper",
    "highpass",
    "lodog",
    "lodog_paper",
    "odog",
]
