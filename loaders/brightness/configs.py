"""The stimuli of each config. Nothing here draws one, so scoring needs no image."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from itertools import product

from sightbench.core.errors import unknown_name
from sightbench.core.files import digest
from sightbench.loaders.brightness import human, sweeps
from sightbench.loaders.brightness.human import Finding

VERSION = "1.0.0"
RANKED = "illusions"
RESTORED = "murray2020_restored"
CONFIGS = {
    RANKED: "42 illusions with a known direction, each as drawn and turned by 180°",
    "rhs2007": "the 30 stimuli of Robinson, Hammon and de Sa (2007)",
    "domijan2015": "the 15 stimuli of Domijan (2015)",
    "murray2020": "the 12 stimuli of Murray (2020), each stretched to [0, 1]",
    RESTORED: "the same 12 as Murray gave them to models, with 1 standing for 100 cd/m²",
    "bindmann2004": "the 30 bullseyes of Bindman and Chubb (2004)",
    "white_sweep": "270 White's gratings by frequency, target height and target intensity",
    "checkerboard_sweep": "two checkerboards of different heights",
}

_PAPERS = {
    "rhs2007": (human.RHS2007, 32),
    "domijan2015": (human.DOMIJAN2015, 10),
    "murray2020": (human.MURRAY2020, 16),
    RESTORED: (human.MURRAY2020, 64),
    "bindmann2004": (human.BINDMANN2004, 58),
}


@dataclass(frozen=True)
class Item:
    """One stimulus. A `turned` one is rotated by 180° and has its target numbers exchanged."""

    collection: str
    name: str
    ppd: float
    finding: Finding = field(default_factory=Finding)
    parameters: Mapping[str, float] = field(default_factory=dict)
    turned: bool = False

    @property
    def stimulus(self) -> str:
        """The id that both copies share."""
        return f"{self.collection}-{self.name}"

    @property
    def id(self) -> str:
        return f"{self.stimulus}-turned" if self.turned else self.stimulus

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The targets that are compared."""
        return [(first, first + 1) for first in range(1, self.finding.targets, 2)]

    @property
    def expected_sign(self) -> int | None:
        sign = self.finding.expected_sign
        return -sign if sign and self.turned else sign


@cache
def items_of(config: str) -> tuple[Item, ...]:
    if config not in CONFIGS:
        raise unknown_name("brightness config", config, CONFIGS)
    if config in _PAPERS:
        findings, ppd = _PAPERS[config]
        return tuple(Item(config, name, ppd, finding) for name, finding in findings.items())
    if config == RANKED:
        papers = (items_of(paper) for paper in ("rhs2007", "domijan2015", "murray2020"))
        drawn = [item for paper in papers for item in paper if item.finding.stratum]
        return (*drawn, *(replace(item, turned=True) for item in drawn))
    return _white_sweep() if config == "white_sweep" else _checkerboard_sweep()


def config_digest(config: str) -> str:
    """Names the images. What people see in them has a digest of its own."""
    drawn = [[item.id, item.ppd, dict(item.parameters)] for item in items_of(config)]
    return digest([VERSION, drawn])


def references_digest(config: str) -> str:
    return digest([asdict(item.finding) for item in items_of(config)])


def _white_sweep() -> tuple[Item, ...]:
    return tuple(
        Item(
            "white_sweep",
            f"f{cycles:02}_h{height:02}_i{grey:02}",
            sweeps.PPD,
            parameters={
                "frequency_cpd": cycles / 10,
                "target_height": height / 10,
                "target_intensity": grey / 10,
            },
        )
        for cycles, height, grey in product(range(3, 9), range(1, 10, 2), range(1, 10))
    )


def _checkerboard_sweep() -> tuple[Item, ...]:
    return tuple(
        Item(
            "checkerboard_sweep",
            f"board_{rows}x15",
            sweeps.PPD,
            parameters={"rows": rows, "columns": 15, "check_deg": 1.0},
        )
        for rows in (15, 31)
    )
