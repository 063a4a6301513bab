"""The stimuli of each config. Nothing here draws one, so scoring needs no image."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from itertools import product

from sightbench.core.errors import unknown_name
from sightbench.loaders.brightness import generators, human
from sightbench.loaders.brightness.human import Finding
from sightbench.loaders.brightness.items import Choices, Item, Matches, StimulusSet

BATTERY, ILLUSIONS, MASKING, GAME = "battery", "illusions", "betz2015", "illusion_game"
TESTS = (ILLUSIONS, MASKING, GAME)
RESTORED = "murray2020_restored"
OWN = "experiment"
"""The config of a user's own experiment, which comes from a folder."""
CONFIGS = {
    BATTERY: "illusions, betz2015 and illusion_game together: the main board",
    ILLUSIONS: "42 illusions with a known direction, each as drawn and turned by 180°",
    MASKING: "White's illusion in noise, with people's matches in 21 conditions",
    GAME: "240 pairs of unequal targets with people's choices, each as drawn and transposed",
    "rhs2007": "the 30 stimuli of Robinson, Hammon and de Sa (2007)",
    "domijan2015": "the 15 stimuli of Domijan (2015)",
    "murray2020": "the 12 stimuli of Murray (2020), each stretched to [0, 1]",
    RESTORED: "the same 12 as Murray gave them to models, with 1 standing for 100 cd/m²",
    "bindmann2004": "the 30 bullseyes of Bindman and Chubb (2004)",
    "white_sweep": "270 White's gratings by frequency, target height and target intensity",
    "checkerboard_sweep": "two checkerboards of different heights",
}

NOISE_MASKS = 8
CEILINGS = {
    # The root of the split-half reliability of people's 21 effects.
    "masking_r": 0.95,
    # Of four fitted slopes: on the targets' and on the carriers' difference, in each illusion.
    "choice_bits": 0.411,
}
_PAPERS = {
    "rhs2007": (human.RHS2007, 32),
    "domijan2015": (human.DOMIJAN2015, 10),
    "murray2020": (human.MURRAY2020, 16),
    RESTORED: (human.MURRAY2020, 64),
    "bindmann2004": (human.BINDMANN2004, 58),
}


@cache
def stimulus_set(config: str) -> StimulusSet:
    """Murray's stimuli come with the restored ones, which his pairs need."""
    extras = items_of(RESTORED) if config == "murray2020" else ()
    return StimulusSet(config, items_of(config), CEILINGS, extras)


@cache
def items_of(config: str) -> tuple[Item, ...]:
    if config not in CONFIGS:
        raise unknown_name("brightness config", config, CONFIGS)
    if config in _PAPERS:
        findings, ppd = _PAPERS[config]
        return tuple(Item(config, name, ppd, finding) for name, finding in findings.items())
    if config == BATTERY:
        return tuple(item for test in TESTS for item in items_of(test))
    return tuple(_MAKERS[config]())


def _illusions() -> Iterator[Item]:
    papers = (items_of(paper) for paper in ("rhs2007", "domijan2015", "murray2020"))
    drawn = [item for paper in papers for item in paper if item.finding.stratum]
    yield from drawn
    yield from (replace(item, turned=True) for item in drawn)


def _masking() -> Iterator[Item]:
    """Each of 11 observers' effects in cd/m²: the match in a dark bar minus that in a light bar."""
    finding = Finding(targets=1, basis="measured", source="Betz et al. (2015)")
    for row in _rows(MASKING):
        grating, noise, *effects = map(float, row.values())
        condition = f"g{round(grating * 100):03}_n{round(noise * 100):03}"
        masks = range(NOISE_MASKS if noise else 1)
        for mask, (target, bar) in product(masks, enumerate(("dark", "light"), 1)):
            yield Item(
                MASKING,
                f"{condition}_m{mask}_{bar}",
                generators.MASKING_PPD,
                finding,
                {"grating_cpd": grating, "noise_cpd": noise},
                matches=Matches(f"{MASKING}-{condition}", tuple(effects), mask, target),
                group=f"grating of {grating:g} cycles per degree",
                level=noise,
                drawn_by=partial(generators.masked_grating, grating, noise, mask, bar == "dark"),
            )


def _game() -> Iterator[Item]:
    """The study ran online, so we assume that its greys are sRGB, and an image 20° wide."""
    finding = Finding(basis="measured", source="Makowski et al., the Illusion Game")
    titles = {"contrast": "simultaneous contrast", "white": "White's illusion"}
    for number, row in enumerate(_rows(GAME)):
        illusion, strength = row["illusion"], float(row["strength"])
        targets, carriers = (
            (
                generators.linear(int(row[f"{what}_first"])),
                generators.linear(int(row[f"{what}_second"])),
            )
            for what in ("target", "carrier")
        )
        # The last digits of a power differ between machines, and would change the digest.
        difference = round(targets[0] - targets[1], 8)
        item = Item(
            GAME,
            f"{illusion}_{number:03}",
            generators.GAME_PPD,
            finding,
            {"strength": strength},
            choices=Choices(int(row["chose_first"]), int(row["choices"]), difference),
            group=titles[illusion],
            level=strength,
            drawn_by=partial(generators.game_image, illusion, targets, carriers),
        )
        yield from (item, replace(item, transposed=True))


def _rows(config: str) -> Iterator[dict[str, str]]:
    text = (files(__package__) / f"{config}.csv").read_text(encoding="utf-8")
    return csv.DictReader(text.splitlines())


def _white_sweep() -> Iterator[Item]:
    for cycles, height, grey in product(range(3, 9), range(1, 10, 2), range(1, 10)):
        parameters = {
            "frequency_cpd": cycles / 10,
            "target_height": height / 10,
            "target_intensity": grey / 10,
        }
        name = f"f{cycles:02}_h{height:02}_i{grey:02}"
        drawing = partial(generators.white_grating, **parameters)
        yield Item("white_sweep", name, generators.PPD, parameters=parameters, drawn_by=drawing)


def _checkerboard_sweep() -> Iterator[Item]:
    for rows in (15, 31):
        yield Item(
            "checkerboard_sweep",
            f"board_{rows}x15",
            generators.PPD,
            parameters={"rows": rows, "columns": 15, "check_deg": 1.0},
            drawn_by=partial(generators.checkerboard, rows, 15, 1.0),
        )


_MAKERS = {
    ILLUSIONS: _illusions,
    MASKING: _masking,
    GAME: _game,
    "white_sweep": _white_sweep,
    "checkerboard_sweep": _checkerboard_sweep,
}
