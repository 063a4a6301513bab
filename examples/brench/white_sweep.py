"""BRENCH's sweep of White's illusion: ODOG on 270 gratings.

python examples/brench/white_sweep.py [FOLDER]
"""

import sys
from pathlib import Path

import sightbench as sb

if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "outputs/white_sweep")
    result = sb.score(sb.run("odog", "brightness", "white_sweep"))
    for readout in ("median", "mean"):
        table = result.tables["differences"].pivot_table(
            readout, ["frequency_cpd", "target_height"], "target_intensity"
        )
        for suffix in ("csv", "tex"):
            sb.save_table(table, folder / f"{readout}_differences.{suffix}", decimals=2)
    for name in ("sweep.png", "sweep.svg", "sweep.pdf"):
        sb.plot(result, "sweep", out=folder / name)
    print("Differences of means", table.round(2), f"Tables and figures are in {folder}", sep="\n")
