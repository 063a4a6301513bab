"""BRENCH's checkerboard sweep: ODOG on boards of two heights. Add to the three lists to widen it.

python examples/brench/checkerboard_sweep.py [FOLDER]
"""

import sys
from itertools import product

from sightbench import brench

ROWS, COLUMNS, CHECKS_DEG = [15, 31], [15], [1.0]

models = [{"name": "odog", "model_func": brench.adapters.odog}]
stimuli = {
    "{} x {} checks of {} deg".format(*board): brench.checkerboard(*board)
    for board in product(ROWS, COLUMNS, CHECKS_DEG)
}

if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "outputs/checkerboard_sweep"
    print(brench.write_report(brench.run(models, stimuli), folder).round(2))
    print(f"Tables and figures are in {folder}")
