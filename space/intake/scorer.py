"""Uploads are scored in a process of their own.

There a file holds no reader up, and the worst that it can do is to end that process. A request is
a line of JSON. A reply is a line of JSON and then the submission's bytes.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from sightbench.core import limits
from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.core.result import result_from_json, result_to_json
from sightbench.space.intake.uploads import Upload, score_upload, without_paths
from sightbench.space.leaderboard import Scored

_SECRETS = ("HF_TOKEN", "OAUTH_CLIENT_SECRET")
_NICENESS = 5
_UNREADABLE = "could not be scored. Check it with `sightbench score`, which says more."


class Scorer:
    """One upload at a time. The process starts with the first, and ends when this one does."""

    def __init__(self, data: Mapping[str, Path]) -> None:
        self._data = {config: str(folder) for config, folder in data.items()}
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def score(self, upload: Upload) -> Scored:
        request = json.dumps({"upload": upload.model_dump(mode="json"), "data": self._data})
        with self._lock:
            process = self._running()
            started = time.monotonic()
            timer = threading.Timer(limits.SCORING_SECONDS, process.kill)
            timer.daemon = True
            timer.start()
            try:
                reply, packed = _exchange(process, request)
            except (OSError, ValueError):
                self.close()
                if time.monotonic() - started >= limits.SCORING_SECONDS:
                    raise SightbenchError(
                        f"{upload.path.name} takes over {limits.SCORING_SECONDS} seconds to score, "
                        "the limit. Send fewer tasks or samples."
                    ) from None
                raise SightbenchError(f"{upload.path.name} {_UNREADABLE}") from None
            finally:
                timer.cancel()
        if "error" in reply:
            raise SightbenchError(reply["error"])
        result = result_from_json(reply["result"])
        return Scored(reply["digest"], packed, result, tuple(reply["warnings"]))

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError):
                process.communicate()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.close()
            environment = {name: text for name, text in os.environ.items() if name not in _SECRETS}
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl+C is for the server.
            )
        return self._process


def _exchange(process: subprocess.Popen[bytes], request: str) -> tuple[dict[str, Any], bytes]:
    assert process.stdin and process.stdout
    process.stdin.write(f"{request}\n".encode())
    process.stdin.flush()
    reply = json.loads(process.stdout.readline())
    packed = process.stdout.read(reply["size"])
    if len(packed) != reply["size"]:
        raise ValueError("the reply was cut off")
    return reply, packed


def _answer(request: Mapping[str, Any]) -> tuple[dict[str, Any], bytes]:
    upload = Upload.model_validate(request["upload"])
    data = {config: Path(folder) for config, folder in request["data"].items()}
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SightbenchWarning)
            scored = score_upload(upload, data)
    except SightbenchError as error:
        return {"error": without_paths(str(error), upload, data)}, b""
    except Exception:
        traceback.print_exc()
        return {"error": f"{upload.path.name} {_UNREADABLE}"}, b""
    told = [str(each.message) for each in caught if each.category is SightbenchWarning]
    return {
        "digest": scored.digest,
        "result": result_to_json(scored.result),
        "warnings": [without_paths(text, upload, data) for text in dict.fromkeys(told)],
    }, scored.packed


def _work(requests: IO[bytes], replies: IO[bytes]) -> None:
    for line in requests:
        reply, packed = _answer(json.loads(line))
        replies.write(json.dumps(reply | {"size": len(packed)}).encode() + b"\n" + packed)
        replies.flush()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # What a library prints must not pass for a reply.
        _work(sys.stdin.buffer, pipe)
