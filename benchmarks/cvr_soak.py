"""Draw many problems of every task, and count failures and redraws. Exits with 1 on a failure.

With --log, finished rows are kept, and are not drawn again while the generator's code for that
task is unchanged.
"""

from __future__ import annotations

import hashlib
import inspect
import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from cvr_common import VARIANTS, heading, parser_for

from sightbench.loaders.cvr import order, problems
from sightbench.loaders.cvr.grammar import Task


def run_key(task: Task, split: str, count: int) -> str:
    family = Path(inspect.getfile(task.sample))
    shared = [*family.parent.glob("_*.py"), *family.parent.with_name("grammar").glob("*.py")]
    sources = [family, Path(problems.__file__), Path(order.__file__), *sorted(shared)]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return f"{task.name}/{split}/{count}/{digest[:16]}"


def soak(task: Task, split: str, count: int) -> dict[str, Any]:
    reasons: Counter[str] = Counter()
    failures = []
    most, slowest = 0, 0.0
    for index in range(count):
        start = time.process_time()
        try:
            redraws = problems.make_problem(task, split, index).redraws
        except Exception as error:
            failures.append(f"problem {index}: {error!r}")
            continue
        reasons.update(redraws)
        most, slowest = max(most, len(redraws)), max(slowest, time.process_time() - start)
    return {"failures": failures, "reasons": dict(reasons), "most": most, "slowest": slowest}


def main() -> int:
    parser = parser_for(__doc__, count=10_000)
    parser.add_argument("--log", type=Path, help="a folder in which to keep finished rows")
    args = parser.parse_args()
    print(f"{'':36} failures  restarts  redraws each   most  slowest ms  commonest reasons")
    failures = 0
    for task in args.tasks:
        for split in VARIANTS:
            kept = args.log and args.log / f"{run_key(task, split, args.count)}.json"
            if kept and kept.exists():
                row = json.loads(kept.read_text())
            else:
                row = soak(task, split, args.count)
                if kept:
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    kept.with_suffix(".part").write_text(json.dumps(row))
                    kept.with_suffix(".part").replace(kept)
            reasons = Counter(row["reasons"])
            restarts = sum(n for reason, n in reasons.items() if reason.startswith("problem"))
            commonest = [f"{why} ({n / args.count:.2f})" for why, n in reasons.most_common(2)]
            print(
                f"{heading(task, split)}{len(row['failures']):9}{restarts:10}"
                f"{reasons.total() / args.count:14.2f}{row['most']:7}"
                f"{1000 * row['slowest']:12.0f}  " + "; ".join(row["failures"][:1] or commonest),
                flush=True,
            )
            failures += len(row["failures"])
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
