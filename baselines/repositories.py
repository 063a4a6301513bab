"""Models in a folder or on the Hugging Face Hub: finding them, and telling what they are.

Only a model's configuration is fetched until its weights are asked for.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.progress import progress_bar

CONFIG = "config.json"

_HUB_ID = re.compile(r"(?P<id>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken", "*.py"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]


class NotOnHub(SightbenchError):
    """The Hub answered that it has no such model, revision or file."""


@dataclass(frozen=True)
class Repository:
    """`revision` is the commit on the Hub, and None for a folder."""

    name: str
    revision: str | None
    config: dict[str, Any]
    _folder: Path

    def folder(self, weights: bool = True) -> Path:
        """Where the model's files are, once they are downloaded."""
        if self.revision is not None:
            self._download(_SMALL_FILES)
            for kind in ("*.safetensors", "pytorch_model*.bin") if weights else ():
                self._download([kind, CONFIG])  # The client warns if no file matches.
                if any(self._folder.glob(kind)):
                    break
        return self._folder

    def _download(self, patterns: list[str]) -> None:
        from huggingface_hub import snapshot_download

        with hub_errors(self.name), progress_bar(f"Downloading {self.name}", None, "B") as bar:
            snapshot_download(
                self.name,
                revision=self.revision,
                allow_patterns=patterns,
                ignore_patterns=_OTHER_RUNTIMES,
                tqdm_class=_reporting_to(bar),
            )


def _reporting_to(bar: tqdm) -> type[tqdm]:
    """The Hub's client has bars for files, bytes received and bytes written. Show the last."""

    class Hidden(tqdm):
        def __init__(self, *arguments: Any, **settings: Any) -> None:
            super().__init__(*arguments, **settings | {"disable": True})
            self._counts_written = settings.get("desc", "").startswith("Reconstruct")

        def update(self, n: float | None = 1) -> None:
            if self._counts_written:
                bar.total = self.total
                bar.update(n or 0)

    return Hidden


def hub_id(name: str) -> tuple[str, str | None] | None:
    """The id and the revision after its @, unless the name is a path."""
    path, match = Path(name).expanduser(), _HUB_ID.fullmatch(name)
    return None if match is None or path.exists() else (match["id"], match["revision"])


def locate(name: str) -> Repository:
    """A model by its folder, or by its Hub id, which may end in @revision."""
    if on_hub := hub_id(name):
        from huggingface_hub import hf_hub_download

        with hub_errors(name):
            folder = Path(hf_hub_download(on_hub[0], CONFIG, revision=on_hub[1])).parent
        return Repository(on_hub[0], folder.name, _config(folder), folder)
    path = Path(name).expanduser()
    if not path.exists():
        raise SightbenchError(f"Unknown model {name!r}: there is no such folder. Check the path.")
    folder = (path if path.is_dir() else path.parent).resolve()
    if not (folder / CONFIG).is_file():
        raise SightbenchError(
            f"{name} is no model: it has no {CONFIG}, nor a checkpoint's sightbench.json. Name a "
            "folder that transformers' save_pretrained, timm's save_for_hf or `sightbench train` "
            "wrote."
        )
    return Repository(folder.name, None, _config(folder), folder)


def _config(folder: Path) -> dict[str, Any]:
    try:
        config = json.loads(files.read_bytes(folder / CONFIG))
    except ValueError:
        config = None
    if not isinstance(config, dict):
        raise SightbenchError(f"{folder / CONFIG} is damaged. Save or download the model again.")
    return config


@contextmanager
def hub_errors(name: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError as error:
        raise SightbenchError(
            f"{name} is gated. Accept its terms on the Hugging Face Hub, and run: hf auth login"
        ) from error
    except errors.RevisionNotFoundError as error:
        raise NotOnHub(f"Unknown revision in {name!r}. Check what follows the @.") from error
    except errors.RemoteEntryNotFoundError as error:
        raise NotOnHub(
            f"{name} has no {CONFIG}, so it is not a timm or transformers model, and it is no "
            "sightbench checkpoint. Name one that is."
        ) from error
    except Exception as error:  # The Hub's client and its transport share no base class.
        if _is_unknown(error):
            raise NotOnHub(
                f"Unknown model {name!r}: it is not a folder, and the Hugging Face Hub shows no "
                "model with that id. Check the spelling. For a private model, run: hf auth login"
            ) from error
        raise SightbenchError(
            f"{name} is not a folder, and cannot be fetched from the Hugging Face Hub "
            f"({first_line(error)}). Check the name and the connection."
        ) from error


def _is_unknown(error: BaseException) -> bool:
    from huggingface_hub.errors import HFValidationError

    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404) or isinstance(error, HFValidationError):
        return True
    return error.__cause__ is not None and _is_unknown(error.__cause__)


def untrusted_code(name: str) -> SightbenchError:
    return SightbenchError(
        f"{name} brings code of its own, which was not run. Read that code, and if you trust it, "
        "add --trust-remote-code."
    )


def missing_weights(name: str, keys: list[str]) -> SightbenchError:
    """transformers would leave them at random."""
    return SightbenchError(
        f"{name} has no weights for {listed(keys, most=3)}, so its files do not fit its "
        "configuration. Save or download it again."
    )


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
