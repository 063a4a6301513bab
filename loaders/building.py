"""The base of our `datasets` builders. A builder makes one split, so only that split is built."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
import zlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import datasets
from filelock import FileLock

from sightbench.core import files, limits
from sightbench.core.errors import SightbenchError
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress

Row = dict[str, Any]

_CHECKSUMS = "checksums"


class SplitBuilder(datasets.GeneratorBasedBuilder):
    """Subclasses set their own attributes, then call `__init__`, and give the three methods below.

    `key` is plain data that covers everything the rows depend on, the code's version included:
    `datasets` does not hash the code of an imported builder.
    """

    info: datasets.DatasetInfo

    def __init__(self, track: str, config: str, split: str, key: object) -> None:
        self.split = split
        self.workers: int | None = 1
        settings = {"dataset_name": track, "config_name": files.file_stem(config)}
        settings["hash"] = files.digest([split, key])[:24]
        with _cache_errors():
            root = str(_cache_root(files.home() / "datasets", track))
            try:
                super().__init__(cache_dir=root, **settings)
            except (TypeError, ValueError):  # Its record of the cached rows is damaged.
                shutil.rmtree(self.cache_dir)
                super().__init__(cache_dir=root, **settings)

    @abstractmethod
    def columns(self) -> datasets.Features: ...

    @abstractmethod
    def shards(self) -> list[Any]:
        """Picklable pieces of work, in order, each small enough to hold its rows in memory."""

    @abstractmethod
    def rows(self, shard: Any) -> Iterable[Row]: ...

    def load(self, streaming: bool = False, workers: int | None = 1) -> Any:
        """The `Dataset`, built once by `workers` processes, or an `IterableDataset`."""
        if streaming:
            return self.as_streaming_dataset(split=self.split)
        self.prepare(workers)
        return self.as_dataset(split=self.split)

    def warm_up(self) -> None:
        """Load or compile here whatever each worker would otherwise have to."""

    def is_cached(self) -> bool:
        """Whether the cached files are there, and are those that were written."""
        with suppress(OSError):
            return (Path(self.cache_dir) / _CHECKSUMS).read_bytes() == self._checksums()
        return False

    def prepare(self, workers: int | None = 1) -> None:
        folder = Path(self.cache_dir)
        if not self.is_cached():
            with _cache_errors(), quiet_datasets(), FileLock(f"{folder}.building"):
                if not self.is_cached():  # Another process may have built it meanwhile.
                    shutil.rmtree(folder, ignore_errors=True)
                    self.workers, self.info.splits = workers, None
                    try:
                        self.download_and_prepare()
                    finally:
                        self.workers = 1
                    files.write_bytes(folder / _CHECKSUMS, self._checksums())
        if not self.info.splits:
            self.info = datasets.DatasetInfo.from_directory(self.cache_dir)

    def _checksums(self) -> bytes:
        folder = Path(self.cache_dir)
        rows = sorted(folder.glob(f"{self.dataset_name}-*.arrow"))
        paths = [folder / datasets.config.DATASET_INFO_FILENAME, *rows]
        return repr([_checksum(p, p.stat().st_size, p.stat().st_mtime_ns) for p in paths]).encode()

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=self.columns())

    def _split_generators(self, dl_manager: object) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(self.split, gen_kwargs={"shards": self.shards()})]

    def _generate_examples(self, shards: list[Any]) -> Iterator[tuple[str, Row]]:
        made = parallel_map(lambda shard: list(self.rows(shard)), shards, self.workers)
        if self.workers != 1:
            made = progress(made, f"Building {self.config.name}", len(shards), "shard")
        for rows in made:
            for row in rows:
                yield row["id"], row


@cache
def _checksum(path: Path, _size: int, _modified: int) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(limits.MIB):
            checksum = zlib.crc32(block, checksum)
    return checksum


@cache
def _cache_root(root: Path, track: str) -> Path:
    """`datasets` writes a lock even to read, so a read-only cache is reached through a link."""
    if not (root / track).is_dir() or os.access(root, os.W_OK):
        return root
    linked = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, linked, ignore_errors=True)
    (linked / track).symlink_to(root.absolute() / track)
    return linked


def load_parts(parts: Sequence[SplitBuilder], streaming: bool, workers: int | None) -> Any:
    """One dataset from several builders. Each part is cached alone, so a broken build resumes."""
    if not streaming:
        prepare_parts(parts, workers)
    loaded = [part.load(streaming) for part in parts]
    if len(loaded) == 1:
        return loaded[0]
    return datasets.concatenate_datasets(loaded, split=datasets.NamedSplit(parts[0].split))


def prepare_parts(parts: Sequence[SplitBuilder], workers: int | None) -> None:
    """Build those that are not cached: one with all workers, or several with a worker each."""
    unbuilt = [part for part in parts if not part.is_cached()]
    if not unbuilt:
        return
    unbuilt[0].warm_up()
    if len(unbuilt) == 1:
        unbuilt[0].prepare(workers)
        return
    built = parallel_map(lambda index: unbuilt[index].prepare(), range(len(unbuilt)), workers)
    for _ in progress(built, f"Building {parts[0].dataset_name}", len(unbuilt), "part"):
        pass


@contextmanager
def quiet_datasets() -> Iterator[None]:
    """Hide the library's own bars, which would print a line for every part."""
    was_shown = not datasets.utils.are_progress_bars_disabled()
    datasets.disable_progress_bars()
    try:
        yield
    finally:
        if was_shown:
            datasets.enable_progress_bars()


@contextmanager
def _cache_errors() -> Iterator[None]:
    try:
        yield
    except (datasets.exceptions.DatasetGenerationError, OSError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if isinstance(cause, SightbenchError):
            raise cause from None
        if isinstance(cause, OSError):
            raise SightbenchError(
                f"The dataset cannot be built in {files.home()} ({cause}). "
                "Free some space, or set SIGHTBENCH_HOME to another folder."
            ) from error
        raise
