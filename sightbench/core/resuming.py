"""Running a model over pieces of work, so that an interrupted run goes on where it stopped."""

from __future__ import annotations

import inspect
import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sightbench.core import files
from sightbench.core.models import describe
from sightbench.core.options import Options, Selection
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress
from sightbench.core.version import VERSION


def run_pieces(
    model: object,
    work: Callable[[str], Any],
    pieces: Sequence[str],
    *,
    selection: Selection[Options],
    data_key: object,
    unit: str,
) -> list[Any]:
    """`work(piece)` for each piece, in order. It returns plain data, which is kept until the end.

    `data_key` covers the data. The options and the model's settings and code are added here, but
    its weights cannot be seen: so a resumed run does one finished piece again, and starts afresh
    unless the outcome is the same.

    A model stays in this process unless `workers` is given or it declares `parallel = True`.
    One that keeps its own replies resumes by itself, and has to see every piece to tally them.
    """
    info, options = describe(model), selection.options
    if getattr(model, "_caches_replies", False):
        return [work(piece) for piece in progress(pieces, info.name, unit=unit)]
    identity = [
        [VERSION, info.model_dump(mode="json", exclude={"notes"}), code_digests(model)],
        [data_key, options.model_dump(mode="json", exclude={"workers"}), selection.quick],
    ]
    folder = files.home() / "runs" / files.digest(identity)[:32]

    def path(piece: str) -> Path:
        return folder / f"{files.file_stem(piece)}.json"

    def do(piece: str) -> str:
        outcome = json.dumps(work(piece))
        files.write_text(path(piece), outcome)
        return outcome

    done = {piece: text for piece in pieces if (text := _whole_json(path(piece)))}
    if done:
        piece = next(iter(done))
        if (again := json.dumps(work(piece))) != done[piece]:
            shutil.rmtree(folder, ignore_errors=True)
            done = {piece: again}
    waiting = [piece for piece in pieces if piece not in done]
    processes = options.workers or (None if getattr(model, "parallel", False) is True else 1)
    outcomes = progress(parallel_map(do, waiting, processes), info.name, len(waiting), unit)
    done.update(zip(waiting, outcomes, strict=True))
    shutil.rmtree(folder, ignore_errors=True)
    return [json.loads(done[piece]) for piece in pieces]


def _whole_json(path: Path) -> str | None:
    try:
        text = path.read_text(encoding="utf-8")
        json.loads(text)
    except (OSError, ValueError):
        return None
    return text


def code_digests(model: object) -> list[str]:
    digests = []
    for kind in type(model).__mro__:
        with suppress(OSError, TypeError):
            digests.append(files.digest(Path(inspect.getfile(kind)).read_bytes()))
    return digests
