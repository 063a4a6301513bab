"""Run a ViSioNS model folder, whose `main.py` has `main(dataset_name[, human_subject_id])`."""

from __future__ import annotations

import os
import re
import shutil
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from filelock import FileLock, Timeout

from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress
from sightbench.core.user_code import is_users
from sightbench.loaders.search.data import SearchData
from sightbench.tracks.search.map_folders import PREDICTIONS, SCANPATHS

_SCORER = "Metrics.scripts.human_scanpath_prediction"


def run_folder(
    model: Path,
    root: Path,
    dataset: str,
    data: SearchData,
    subjects: Sequence[str],
    workers: int,
    resume: bool = False,
) -> Path:
    """Search freely, then follow each subject. Returns the folder of the model's results.

    Each call of `main` has a process of its own. With `resume`, the calls that an interrupted run
    finished are skipped, as long as its results are still there.
    """
    code = [files.digest(path.read_bytes()) for path in sorted(model.rglob("*.py"))]
    settings = [files.digest(path.read_bytes()) for path in sorted(model.rglob("configs/*.json"))]
    key = [str(model), str(root), code, settings, data.digest, data.references_digest]
    unfinished = root / "Results" / ".unfinished" / files.file_stem(f"{model.name} {dataset}")
    marks = unfinished / files.digest(key)[:32]
    files.check_writable(unfinished / "lock")
    lock = FileLock(unfinished / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise SightbenchError(
            f"{model} is running on {dataset} already, and both runs would write the same results. "
            "Wait for that run."
        ) from None
    earlier = f"earlier-{datetime.now():%Y-%m-%d-%H%M%S-%f}"
    try:
        results = _resumed(marks) if resume else None
        if results is None:
            shutil.rmtree(marks, ignore_errors=True)
            results = _search_freely(model, root, dataset)
            files.write_text(marks / "results", f"{results}\n{_stamp(results / SCANPATHS)}")

        def follow(subject: str) -> None:
            mark = marks / f"done-{files.file_stem(subject)}"
            if not (mark.exists() and _files_of(results, subject)):
                for path in _files_of(results, subject):
                    (results / earlier).mkdir(exist_ok=True)
                    path.rename(results / earlier / path.name)
                _call_main(model, root, dataset, subject)
                files.write_text(mark, "")

        followed = parallel_map(follow, subjects, workers, isolated=True)
        list(progress(followed, f"Running {model.name}", len(subjects)))
    except BaseException:
        if (marks / "results").exists():
            print("The finished calls are kept. To go on, add --resume.", file=sys.stderr)
        raise
    finally:
        lock.release()
    shutil.rmtree(marks, ignore_errors=True)
    return results


def _resumed(marks: Path) -> Path | None:
    """The results of the interrupted run, if they are as it left them."""
    with suppress(OSError):
        results, _, stamp = (marks / "results").read_text(encoding="utf-8").rpartition("\n")
        if _stamp(Path(results) / SCANPATHS) == stamp:
            print(f"Resuming an interrupted run, from {results}.", file=sys.stderr)
            return Path(results)
    print(
        "Starting afresh: there is no interrupted run of this code with results.", file=sys.stderr
    )
    return None


def _stamp(path: Path) -> str:
    return f"{path.stat().st_mtime_ns} {path.stat().st_size}"


def _files_of(results: Path, subject: str) -> list[Path]:
    """A person's maps and means. An earlier run's are moved aside, or they would be scored."""
    pattern = rf"subject_0*{re.escape(subject.lstrip('0'))}(_results\.json)?"
    return [path for path in results.glob(f"{PREDICTIONS}/*") if re.fullmatch(pattern, path.name)]


def _call_main(model: Path, root: Path, dataset: str, subject: str) -> None:
    """In the model's own process: offer our scorer under ViSioNS's names, and call `main`."""
    scorer = import_module("sightbench.visions")
    for name in filter(is_users, sys.modules.keys() - {"__main__"}):
        del sys.modules[name]  # The caller's `utils` must not stand in for the model's.
    os.chdir(root)
    os.dup2(2, 1)  # What a model prints is progress, and standard output is kept for results.
    sys.stdout = sys.stderr
    base = root if root in model.parents else model.parent
    sys.path[:0] = [str(base), str(root), str(model)]
    for package in ("Metrics", "Metrics.scripts"):
        if find_spec(package) is None:
            sys.modules[package] = ModuleType(package)
            sys.modules[package].__path__ = []
    parent, _, name = _SCORER.rpartition(".")
    sys.modules[_SCORER] = sys.modules[name] = scorer
    setattr(import_module(parent), name, scorer)
    sys.modules["Metrics"].scripts = sys.modules[parent]  # type: ignore[attr-defined]
    sys.argv = [str(model / "main.py")]
    person = [int(subject) if subject.isdigit() else subject] if subject else []
    try:
        import_module(".".join([*model.relative_to(base).parts, "main"])).main(dataset, *person)
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and not error.code:
            return
        traceback.print_exc()
        raise SightbenchError(
            f"{model / 'main.py'}: main({', '.join(map(repr, [dataset, *person]))}) failed with "
            f"{error!r}. Fix it. For a model that follows no person, give --no-follow."
        ) from None


def _search_freely(model: Path, root: Path, dataset: str) -> Path:
    """Call `main` for no person, and give the folder whose scanpaths that call wrote."""
    parents = [root / "Results" / each for each in (f"{dataset}_dataset", dataset)]

    def stamps() -> dict[Path, str]:
        return {path: _stamp(path) for parent in parents for path in parent.glob(f"*/{SCANPATHS}")}

    before = stamps()
    list(parallel_map(partial(_call_main, model, root, dataset), [""], isolated=True))
    fresh = sorted(path for path, stamp in stamps().items() if before.get(path) != stamp)
    written = [path for path in fresh if path.parent.name == model.name] or fresh
    if len(written) != 1:
        seen = f" It may be any of {listed(written)}." if written else ""
        raise SightbenchError(
            f"{model.name} wrote no new {parents[0] / model.name / SCANPATHS}.{seen} Make it write "
            "that file, or move its earlier results away."
        )
    return written[0].parent
