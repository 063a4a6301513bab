"""How often each low-level cue finds the odd panel. Exits with 1 if one is a shortcut."""

from __future__ import annotations

import sys

from cvr_common import VARIANTS, heading, parser_for

from sightbench.loaders.cvr.audit import HIGHEST_ACCURACY, cue_accuracies, shortcuts
from sightbench.loaders.cvr.cues import CUES


def main() -> int:
    args = parser_for(__doc__, count=500).parse_args()
    print(" " * 36 + "".join(f"{cue:>11} " for cue in CUES))
    failures = 0
    for task in args.tasks:
        for split in VARIANTS:
            accuracies = cue_accuracies(task, split, args.count)
            failed = shortcuts(task, accuracies)
            failures += len(failed)
            marks = dict.fromkeys(task.exempt, "*") | dict.fromkeys(failed, "!")
            cells = [f"{accuracies[cue]:11.1%}{marks.get(cue, ' ')}" for cue in CUES]
            print(heading(task, split) + "".join(cells), flush=True)
    print(f"* exempt   ! above {HIGHEST_ACCURACY:.0%}   shortcuts found: {failures}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
