"""How long a reader waits for a board of 1,000 entries, against one of 100. The target is 2.

Two real servers take turns, and are asked over HTTP for the board's HTML, as the page asks.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import pandas as pd
from gradio_client import Client, handle_file

import sightbench as sb
from sightbench.board import Scored, score_for_store
from sightbench.board.store import Entry, Store
from sightbench.core import files
from sightbench.core.result import with_model

SIZES = (100, 1000)
TARGET = 2
CONFIG = "task_size"
_names = (f"model {number}" for number in count())


class Board:
    def __init__(self, store: Store, url: str, key: str) -> None:
        self.store = store
        self.uploader = Client(url, verbose=False, analytics_enabled=False, token=False)
        self._reader = httpx.Client(base_url=url, timeout=120)
        parts = self._reader.get("config").json()["components"]
        view = next(part["id"] for part in parts if part["props"].get("elem_id") == "view-cvr")
        self._request = {"component_id": view, "fn_name": "render", "session_hash": "reader"}
        self._request["data"] = {"tab": "cvr", "board": key}

    def read(self) -> float:
        start = time.perf_counter()
        answer = self._reader.post("gradio_api/component_server", json=self._request)
        seconds = time.perf_counter() - start
        assert "unverified" in answer.raise_for_status().text
        return seconds


def answer_files(folder: Path) -> list[Path]:
    """Twenty models, each right on other problems, from chance to nearly all."""
    data = sb.load_dataset("cvr", CONFIG, split="test")
    labels, rng = np.array(data["label"][:]), np.random.default_rng(0)
    paths = [folder / f"{number}.csv" for number in range(20)]
    for path, accuracy in zip(paths, np.linspace(0.25, 0.95, len(paths)), strict=True):
        choices = (labels + (rng.random(len(labels)) > accuracy)) % 4
        pd.DataFrame({"id": data["id"][:], "choice": choices, "train_size": 0}).to_csv(
            path, index=False
        )
    return paths


def add_copy(store: Store, scored: Scored) -> None:
    """A board reads results alone, so a renamed one stands for another model."""
    name = next(_names)
    store.add(Scored(files.digest(name), scored.packed, with_model(scored.result, name=name)))


@contextmanager
def served(store: Store, key: str) -> Iterator[Board]:
    command = [sys.executable, "-m", "sightbench", "serve", "--store", str(store.folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            board = Board(store, re.search(r"http://\S+", server.stdout.readline())[0], key)
            yield board
            board.uploader.close()
        finally:
            server.terminate()
            server.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=21)
    repeats = parser.parse_args().repeats
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        paths = answer_files(folder)
        models = [score_for_store(sb.load_submission(path, "cvr", CONFIG), {}) for path in paths]
        boards = []
        for size in SIZES:
            store = Store(folder / str(size))
            for number in range(size):
                add_copy(store, models[number % len(models)])
            key = Entry(models[0].digest, models[0].result).board_key
            boards.append(stack.enter_context(served(store, key)))

        def upload(board: Board) -> None:
            file = handle_file(paths[-1])
            board.uploader.predict(file, next(_names), "cvr", CONFIG, api_name="/submit")

        cases: dict[str, Callable[[Board], object]] = {
            "at rest": Board.read,
            "just after an upload": upload,
            "just after another process adds an entry": lambda own: add_copy(own.store, models[-1]),
        }
        ratios = []
        for case, before in cases.items():
            times: list[list[float]] = [[] for _ in boards]
            for _ in range(repeats):
                for board, own in zip(boards, times, strict=True):
                    before(board)
                    own.append(board.read())
            small, large = map(median, times)
            ratios.append(large / small)
            print(
                f"{case}: {1000 * small:.1f} ms and {1000 * large:.1f} ms, {ratios[-1]:.2f} times"
            )
    raise SystemExit(max(ratios) > TARGET)


if __name__ == "__main__":
    main()
