"""Run a ViSioNS model folder, whose `main.py` has `main(dataset_name[, human_subject_id])`."""

from __future__ import annotations

import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.progress import progress
from sightbench.loaders.search.data import SearchData
from sightbench.tracks.search.map_folders import SCANPATHS

_SCORER = "Metrics.scripts.human_scanpath_prediction"


def run_folder(
    model: Path, root: Path, dataset: str, data: SearchData, subjects: Sequence[str], workers: int
) -> Path:
    """Search freely, then follow each subject. Returns the folder of the model's results.

    Each call of `main` has a process of its own. After a broken run, finished calls are skipped.
    """
    code = [files.digest(path.read_bytes()) for path in sorted(model.rglob("*.py"))]
    settings = [files.digest(path.read_bytes()) for path in sorted(model.rglob("configs/*.json"))]
    key = [str(model), str(root), code, settings, data.digest, data.references_digest]
    marks = files.home() / "runs" / "visions" / files.digest(key)[:32]
    if not (marks / "started").exists() or not (root / "Results").exists():
        shutil.rmtree(marks, ignore_errors=True)
        files.write_text(marks / "started", str(time.time()))

    def call(subject: str) -> None:
        mark = marks / f"done-{files.file_stem(subject)}"
        if not mark.exists():
            _call_in_process(model, root, dataset, subject)
            files.write_text(mark, "")

    call("")
    results = _results_folder(root, dataset, model.name, float((marks / "started").read_text()))
    pool = ThreadPoolExecutor(workers)
    try:
        for _ in progress(pool.map(call, subjects), f"Running {model.name}", len(subjects)):
            pass
    finally:
        pool.shutdown(cancel_futures=True)
    shutil.rmtree(marks, ignore_errors=True)
    return results


def _call_in_process(model: Path, root: Path, dataset: str, subject: str) -> None:
    entry = f"import sys, sightbench.visions as v, {__name__} as m; m.call_main(v, *sys.argv[1:])"
    # What a model prints is progress, and standard output is kept for results.
    command = [sys.executable, "-P", "-c", entry, str(model), dataset, subject]
    if status := subprocess.run(command, cwd=root, stdout=2, check=False).returncode:
        arguments = f"{dataset!r}, {subject}" if subject else repr(dataset)
        raise SightbenchError(
            f"{model / 'main.py'}: main({arguments}) ended with status {status}; its own message "
            "is above. Mend it and run again. For a model that follows no person, give --no-follow."
        )


def call_main(scorer: ModuleType, model_folder: str, dataset: str, subject: str) -> None:
    """In the model's process: offer `scorer` under ViSioNS's names for it, and call `main`."""
    model, root = Path(model_folder), Path.cwd()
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
    main = import_module(".".join([*model.relative_to(base).parts, "main"])).main
    main(dataset, *([int(subject) if subject.isdigit() else subject] if subject else []))


def _results_folder(root: Path, dataset: str, name: str, started: float) -> Path:
    parents = [root / "Results" / each for each in (f"{dataset}_dataset", dataset)]
    written = [path for parent in parents for path in sorted(parent.glob(f"*/{SCANPATHS}"))]
    own = [path for path in written if path.parent.name == name]
    fresh = [path for path in written if path.stat().st_mtime >= started - 2]
    if len(own or fresh) != 1:
        seen = f" It may be any of {listed(own or fresh)}." if own or fresh else ""
        raise SightbenchError(
            f"{name} left no {parents[0] / name / SCANPATHS}.{seen} Make it write that file."
        )
    return (own or fresh)[0].parent
