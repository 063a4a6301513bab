"""BRENCH's ECVP21 configuration: six model settings on five stimuli of each article.

BRENCH's eleventh stimulus, Adelson's checker-shadow picture, has no licence and is left out.

python examples/brench/ecvp21.py [FOLDER]
"""

import sys

from sightbench import brench
from sightbench.brench.utils.adapters import domijan2015, flodog, lodog, odog

# As in BRENCH, each extent is applied to every image, whatever its own size.
WIDE = {"visextent": (-16, 16, -16, 16)}
NARROW = {"visextent": (-1.6, 1.6, -1.6, 1.6)}

models = [
    {"name": "odog_32deg", "model_func": odog, "params": WIDE},
    {"name": "lodog_32deg", "model_func": lodog, "params": WIDE},
    {"name": "flodog_32deg", "model_func": flodog, "params": WIDE},
    {"name": "odog_3deg", "model_func": odog, "params": NARROW},
    {"name": "flodog_3deg", "model_func": flodog, "params": NARROW},
    {"name": "domijan2015", "model_func": domijan2015, "params": {"S": 20}},
]

LARGE = ["sbc_large", "checkerboard_21", "WE_thick", "todorovic_in_large", "WE_circular1"]
SMALL = ["simultaneous_brightness_contrast", "checkerboard", "white", "todorovic", "dungeon"]
stimuli = brench.stimuli_of("rhs2007", LARGE) | brench.stimuli_of("domijan2015", SMALL)

if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "outputs/ecvp21"
    table = brench.write_report(brench.run(models, stimuli), folder, normalise_by="WE_thick")
    print(table.round(2).to_string())
    print(f"Tables and figures are in {folder}")
