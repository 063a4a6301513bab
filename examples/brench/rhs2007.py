"""BRENCH's RHS2007 configuration: the three ODOG models on 21 stimuli of Robinson et al. (2007).

python examples/brench/rhs2007.py [FOLDER]
"""

import sys

from sightbench import brench
from sightbench.brench.utils.adapters import flodog, lodog, odog

models = [
    {"name": name, "model_func": adapter, "params": {"visextent": (-16, 16, -16, 16)}}
    for name, adapter in (("odog", odog), ("lodog", lodog), ("flodog", flodog))
]

NAMES = """
    WE_thick WE_thin_wide WE_dual WE_anderson WE_howe
    WE_radial_thick_small WE_radial_thick WE_radial_thin_small WE_radial_thin
    WE_circular1 WE_circular05 WE_circular025 grating_induction sbc_large sbc_small
    todorovic_equal todorovic_in_large todorovic_in_small
    checkerboard_016 checkerboard_094 checkerboard_21
"""
stimuli = brench.stimuli_of("rhs2007", NAMES.split())

if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "outputs/rhs2007"
    outputs = brench.run(models, stimuli)
    print(brench.write_report(outputs, folder, normalise_by="WE_thick").round(2))
    print(f"Tables and figures are in {folder}")
