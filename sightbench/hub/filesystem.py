"""The files `sightbench://TRACK/CONFIG/SPLIT-KEY.parquet`, which are made when they are opened.

The cards in `loaders/` list them, and fsspec finds this class by an entry point. So plain
`datasets.load_dataset("loaders/cvr")` works with no data in the clone. `datasets` caches a folder
by its card alone, so KEY covers all that the rows depend on, and an outdated card is refused.
"""

from __future__ import annotations

import tempfile
from functools import cache
from typing import Any

from fsspec import AbstractFileSystem

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.loaders.export import write_parquet
from sightbench.tracks import get_track


@cache
def path_of(track: str, config: str, split: str) -> str:
    chosen = get_track(track)
    keys = [builder.hash for builder in chosen.builders(chosen.select(config, split))]
    return f"{track}/{config}/{split}-{files.digest(keys)[:10]}.parquet"


class GeneratedFiles(AbstractFileSystem):
    protocol = "sightbench"

    def exists(self, path: str, **options: Any) -> bool:
        return bool(self.info(path))  # fsspec's own would swallow the reason.

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        name = self._strip_protocol(path)
        if name != path_of(*_parsed(name)):
            raise SightbenchError(
                "This dataset card is for other data than the installed sightbench makes. In the "
                "clone, run `pip install -e .`, or if the data changed, `python -m tools.cards`."
            )
        return {"name": name, "type": "file", "size": None}

    def _open(self, path: str, mode: str = "rb", **options: Any) -> Any:
        track, config, split = _parsed(self.info(path)["name"])
        chosen, file = get_track(track), tempfile.TemporaryFile(dir=files.home())  # noqa: SIM115
        write_parquet(chosen.load_dataset(chosen.select(config, split)), file)
        return file


def _parsed(path: str) -> list[str]:
    return path.rpartition("-")[0].split("/")
