"""BRENCH's Domijan2015 configuration: the filling-in model on 12 stimuli of its own article.

python examples/brench/domijan2015.py [FOLDER]
"""

import sys

from sightbench import brench
from sightbench.brench.utils.adapters import domijan2015

models = [{"name": "domijan2015", "model_func": domijan2015, "params": {"S": 20}}]

stimuli = dict(list(brench.stimuli_of("domijan2015").items())[:12])

if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "outputs/domijan2015"
    print(brench.write_report(brench.run(models, stimuli), folder).round(2))
    print(f"Tables and figures are in {folder}")
