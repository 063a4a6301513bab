"""Uploads are scored in a process of their own.

There a file holds no reader up, and the worst that it can do is to end that process.
"""

from __future__ import annotations

import dataclasses
import logging
import multiprocessing
import os
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path

from pebble import ProcessPool

from sightbench.board import Scored
from sightbench.core import limits
from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.space.uploads.reading import Upload, score_upload

SPAWN = multiprocessing.get_context("spawn")  # A fork would copy the server's threads' locks.
_SECRETS = ("HF_TOKEN", "OAUTH_CLIENT_SECRET")
_NICENESS = 5


class Scorer:
    """One upload at a time. The process starts with the first, and ends when this one does."""

    def __init__(self, data: Mapping[str, Path]) -> None:
        self._data = dict(data)
        self._pool = ProcessPool(1, initializer=_confine, context=SPAWN)

    def score(self, upload: Upload) -> Scored:
        seconds = limits.SCORING_SECONDS
        try:
            return self._pool.schedule(_score, [upload, self._data], timeout=seconds).result()
        except SightbenchError:
            raise
        except TimeoutError:
            raise SightbenchError(
                f"{upload.path} takes over {seconds} seconds to score, the limit. Send fewer "
                "tasks or samples."
            ) from None
        except Exception:
            logging.getLogger(__name__).exception("An upload could not be scored.")
            raise SightbenchError(
                f"{upload.path} could not be scored. Check it with `sightbench score`, which says "
                "more."
            ) from None


def step_back() -> None:
    """Make this process yield to the server's readers, and forget the server's secrets."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    for name in _SECRETS:
        os.environ.pop(name, None)


def _confine() -> None:
    """A small file can unpack to far more than it states, which only this limit stops."""
    step_back()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (limits.SCORING_BYTES,) * 2)


def _score(upload: Upload, data: Mapping[str, Path]) -> Scored:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SightbenchWarning)
        scored = score_upload(upload, data)
    told = (str(each.message) for each in caught if each.category is SightbenchWarning)
    return dataclasses.replace(scored, warnings=tuple(dict.fromkeys(told)))
