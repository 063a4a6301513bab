"""BRENCH's combined configuration: the models of the two articles on the stimuli of both.

python examples/brench/combined.py [FOLDER]
"""

import sys

import domijan2015
import rhs2007

from sightbench import brench

models = rhs2007.models + domijan2015.models
stimuli = rhs2007.stimuli | domijan2015.stimuli

if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "outputs/combined"
    outputs = brench.run(models, stimuli)
    print(brench.write_report(outputs, folder, normalise_by="WE_thick", each=False).round(2))
    print(f"Tables and figures are in {folder}")
