"""What people see in each stimulus, and who found it.

Allaham (2022, B.Sc. thesis, TU Berlin) had 16 observers rate which target was brighter. Murray
(2020, Journal of Vision 20(7):28) had 20 and 17 observers choose the lighter one. Effect sizes are
the brightness matches of Blakeslee, McCourt and colleagues, as stimupy gives them. The sources
speak of left and right: their mapping to mask numbers is model-labelled, as are the families and
every transferred direction.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

ALLAHAM = "Allaham (2022)"
MURRAY = "Murray (2020)"
ASSIMILATION, CONTRAST, NEUTRAL = "assimilation", "contrast", "neutral"
NEITHER = 0


@dataclass(frozen=True)
class Finding:
    """Which of targets 1 and 2 looks `brighter`; of four targets, 3 and 4 go as 1 and 2 do.

    Only stimuli that count toward `agreement` have a `stratum` and a `family`. `votes` are
    Allaham's observers who saw target 1 brighter, neither, and target 2 brighter. `share` is the
    share of Murray's trials on which target 2 was chosen. `size` has no sign and no stated unit.
    """

    brighter: int | None = None
    stratum: str | None = None
    family: str | None = None
    votes: tuple[int, int, int] | None = None
    share: float | None = None
    size: float | None = None
    targets: int = 2
    basis: str = "unknown"
    source: str | None = None

    @property
    def expected_sign(self) -> int | None:
        """The sign that people give to target 1 minus target 2."""
        return None if self.brighter is None else (0, 1, -1)[self.brighter]

    @property
    def observer_score(self) -> float | None:
        """The mean observer's score by the models' rule: 1 for the direction and ½ for a tie.

        Each observer with a vote is judged by the majority of the others.
        """
        if not self.brighter:
            return None
        if self.votes is None:
            return self.share
        first, neither, second = self.votes
        if sum(self.votes) == 1:
            return None
        # By the others' lead for the observer's own target: behind, level or ahead.
        first_score, second_score = (
            ((lead > 0) + (lead >= 0)) / 2 for lead in (first - 1 - second, second - 1 - first)
        )
        return (first * first_score + second * second_score + neither / 2) / sum(self.votes)


_rated = partial(Finding, basis="measured", source=ALLAHAM)
_murray = partial(Finding, basis="measured", source=MURRAY)
_foley = partial(Finding, basis="reported", source="Foley & McCourt (1985)")
_transferred = partial(Finding, basis="transferred", source=ALLAHAM)
_disputed = partial(Finding, basis="conflicting", source=ALLAHAM)

RHS2007 = {
    "WE_thick": _rated(1, ASSIMILATION, "white", votes=(15, 1, 0), size=4.18),
    "WE_thin_wide": _rated(1, ASSIMILATION, "white", votes=(15, 1, 0), size=4.6),
    "WE_dual": _transferred(1, targets=4),
    "WE_anderson": _rated(2, ASSIMILATION, "white", votes=(0, 1, 15), size=6.43),
    "WE_howe": _disputed(
        NEITHER, votes=(0, 5, 11), size=0.0, source=f"{ALLAHAM}; Blakeslee et al. (2005)"
    ),
    "WE_zigzag": _rated(1, ASSIMILATION, "white", votes=(15, 1, 0)),
    "WE_radial_thick_small": _rated(2, ASSIMILATION, "white", votes=(0, 6, 10)),
    "WE_radial_thick": _rated(2, ASSIMILATION, "white", votes=(1, 5, 10)),
    "WE_radial_thin_small": _rated(2, ASSIMILATION, "white", votes=(0, 5, 11)),
    "WE_radial_thin": _rated(2, ASSIMILATION, "white", votes=(0, 5, 11)),
    "WE_circular1": _rated(2, ASSIMILATION, "rings", votes=(1, 0, 15)),
    "WE_circular05": _rated(2, ASSIMILATION, "rings", votes=(1, 0, 15)),
    "WE_circular025": _rated(2, ASSIMILATION, "rings", votes=(1, 0, 15)),
    "grating_induction": _foley(2, CONTRAST, "contrast", size=6.23),
    "sbc_large": _rated(1, CONTRAST, "contrast", votes=(9, 7, 0), size=11.35),
    "sbc_small": _rated(1, CONTRAST, "contrast", votes=(9, 7, 0), size=19.78),
    "todorovic_equal": _rated(2, ASSIMILATION, "junctions", votes=(1, 2, 13), size=2.2),
    "todorovic_in_large": _rated(2, ASSIMILATION, "junctions", votes=(0, 2, 14), size=2.4),
    "todorovic_in_small": _rated(2, CONTRAST, "junctions", votes=(0, 2, 14), size=4.4),
    "todorovic_out": _rated(2, ASSIMILATION, "junctions", votes=(0, 4, 12), size=1.53),
    "checkerboard_016": _rated(2, ASSIMILATION, "checkerboard", votes=(0, 2, 14), size=7.46),
    "checkerboard_094": _rated(2, ASSIMILATION, "checkerboard", votes=(1, 0, 15), size=2.84),
    "checkerboard_21": _rated(2, ASSIMILATION, "checkerboard", votes=(1, 1, 14), size=5.67),
    "corrugated_mondrian": Finding(size=10.85),
    "benary_cross": _rated(1, ASSIMILATION, "junctions", votes=(12, 4, 0), size=9.2),
    "todorovic_benary1_2": _transferred(2, size=11.96),
    "todorovic_benary3_4": _transferred(2, size=9.55),
    "todorovic_benary1_2_3_4": _transferred(2, targets=4),
    "bullseye_thin": _transferred(1),
    "bullseye_thick": _transferred(1),
}

DOMIJAN2015 = {
    "dungeon": _rated(2, ASSIMILATION, "rings", votes=(1, 2, 13)),
    "cube": _disputed(2, votes=(6, 5, 5)),
    "grating": _rated(2, ASSIMILATION, "rings", votes=(2, 4, 10)),
    "rings": _rated(1, ASSIMILATION, "rings", votes=(15, 0, 1)),
    "bullseye": _rated(1, ASSIMILATION, "rings", votes=(14, 1, 1)),
    "simultaneous_brightness_contrast": _rated(2, CONTRAST, "contrast", votes=(0, 8, 8)),
    "white": _rated(1, ASSIMILATION, "white", votes=(15, 1, 0)),
    "benary": _rated(2, NEUTRAL, "junctions", votes=(0, 4, 12)),
    "todorovic": _rated(1, ASSIMILATION, "junctions", votes=(14, 2, 0)),
    "checkerboard_contrast_contrast": Finding(),
    "checkerboard": _rated(2, ASSIMILATION, "checkerboard", votes=(1, 1, 14)),
    "checkerboard_extended": _rated(1, ASSIMILATION, "checkerboard", votes=(11, 4, 1)),
    "white_yazdanbakhsh": _rated(1, ASSIMILATION, "white", votes=(9, 6, 1)),
    "white_anderson": _transferred(2),
    "white_howe": Finding(),
}

# The argyle shares are those of the revised figures, which stimupy draws, read from figure 4.
MURRAY2020 = {
    "argyle": _murray(2, NEUTRAL, "lighting", share=0.84),
    "argyle_control": _murray(NEITHER, share=0.49),
    "argyle_long": _transferred(2, source=MURRAY),
    "snake": _murray(2, CONTRAST, "lighting", share=0.9625),
    "snake_control": _murray(2, CONTRAST, "lighting", votes=(0, 11, 5), share=0.8),
    "koffka_adelson": _murray(2, NEUTRAL, "lighting", votes=(0, 2, 14), share=0.8375),
    "koffka_broken": _murray(2, NEUTRAL, "lighting", votes=(0, 4, 12), share=0.8),
    "koffka_connected": _murray(NEITHER, votes=(0, 15, 1), share=0.6),
    "checkassim": _murray(2, ASSIMILATION, "checkerboard", votes=(1, 2, 13), share=0.8625),
    "simcon": _murray(2, CONTRAST, "contrast", votes=(0, 8, 8), share=0.925),
    "simcon_articulated": _murray(2, CONTRAST, "contrast", share=1.0),
    "white": _murray(2, ASSIMILATION, "white", votes=(0, 0, 16), share=0.95),
}

# Target 1 has a white border. Only bullseyes whose targets are equal have a direction.
BINDMANN2004 = {
    f"bullseye_{band}_gw{white}_gb{white + step}": Finding() if step else _transferred(1)
    for band in ("thin", "thick")
    for white in (45, 60, 75)
    for step in (-14, -7, 0, 7, 14)
}

# (stronger illusion, weaker illusion, share of observers who said so), read from Murray's figure
# 4: experiment 2 for the revised argyle figures and for snake against simcon, else experiment 1.
MURRAY_PAIRS = (
    ("argyle", "argyle_control", 0.88),
    ("snake", "snake_control", 0.98),
    ("koffka_broken", "koffka_connected", 0.95),
    ("koffka_adelson", "koffka_connected", 1.0),
    ("simcon_articulated", "simcon", 0.8),
    ("argyle", "simcon", 0.79),
    ("snake", "simcon", 0.94),
)

# This figure holds two others side by side, so no score counts it.
REPEATED = "todorovic_benary1_2_3_4"
