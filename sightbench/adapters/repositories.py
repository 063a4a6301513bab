"""Models in a folder or on the Hugging Face Hub: finding them, and telling what they are.

Only a model's configuration is fetched until its weights are asked for.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sightbench.core import files
from sightbench.core import hub_errors as hub
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.progress import progress_bar

CONFIG = "config.json"
RECORD, WEIGHTS = "sightbench.json", "model.safetensors"
"""The files of a checkpoint that `sightbench train` wrote."""

_HUB_ID = re.compile(r"(?P<id>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")
_SAYS_NO_MODEL = re.compile(
    r"(final|best|last|latest|checkpoints?|ckpts?|models?|pytorch|weights|state|dict|saved|ema"
    r"|global|steps?|epoch|iter|seed|[-_=.\d])+",
    re.IGNORECASE,
)
_SAVED_WEIGHTS = ("model.safetensors", "model-", "pytorch_model")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken", "*.py"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_SEEING = ("vision", "visual", "image_token", "img_", "image_start", "vit_")
_WRITING = (
    "ConditionalGeneration",
    "CausalLM",
    "LMHead",
    "Text2Text",
    "ImageTextToText",
    "Vision2Seq",
)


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


def path_name(path: Path) -> str:
    """A checkpoint's name. One like "final" or "step-100" also gets the folders that say whose."""
    whole = Path(os.path.normpath((path if path.is_dir() else path.with_suffix("")).absolute()))
    name = whole.name
    for folder in whole.parents[:-1]:
        is_whole_run = folder == Path.cwd() and re.search(r"\d", name)
        if is_whole_run or not _SAYS_NO_MODEL.fullmatch(name.partition("/")[0]):
            break
        name = f"{folder.name}/{name}"
    return name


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
    if path.is_file() and not (path.name == CONFIG or path.name.startswith(_SAVED_WEIGHTS)):
        raise SightbenchError(
            f"{name} is a file, and a file of weights does not say which network it is for. Write "
            f"a function that builds the network, and run: net.py:build --checkpoint {name}"
        )
    if not (folder / CONFIG).is_file():
        raise SightbenchError(
            f"{name} is no model: it has no {CONFIG}, nor a checkpoint's sightbench.json. Name a "
            "folder that transformers' save_pretrained, timm's save_for_hf or `sightbench train` "
            "wrote. For other weights, run: net.py:build --checkpoint FILE"
        )
    return Repository(folder.name, None, _config(folder), folder)


def is_vision_language(config: Mapping[str, Any]) -> bool:
    """Whether a config.json is of a model that reads images and writes text. CLIP's is not."""
    classes = [*(config.get("architectures") or ()), *(config.get("auto_map") or ())]
    keys = [key for key, value in config.items() if value is not None]
    sees = any(word in key for key in keys for word in _SEEING)
    has_place_for_images = any("image_token" in key for key in keys)
    writes = any(word in str(name) for name in classes for word in _WRITING)
    return sees and (writes or (has_place_for_images and not classes))


def find_checkpoint(name: str) -> Path | None:
    """The folder of a checkpoint of ours, by its path or Hub id. None if the name is no such."""
    folder = Path(name).expanduser()
    if folder.name in (RECORD, WEIGHTS):
        folder = folder.parent
    if (folder / RECORD).is_file():
        return folder
    if on_hub := hub_id(name):
        from huggingface_hub import hf_hub_download

        with suppress(NotOnHub), hub_errors(name):
            folder = Path(hf_hub_download(on_hub[0], RECORD, revision=on_hub[1])).parent
            # The folder is named by its commit, so both files are from the same one.
            hf_hub_download(on_hub[0], WEIGHTS, revision=folder.name)
            return folder
    return None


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
        subject = f"{name} is not a folder, and cannot be fetched from the Hugging Face Hub"
        with hub.hub_errors(subject, otherwise="Check the name and the connection."):
            yield
    except hub.HubError as error:
        if isinstance(error.__cause__, errors.GatedRepoError):
            raise SightbenchError(
                f"{name} is gated. Accept its terms on the Hugging Face Hub, and run: hf auth login"
            ) from error
        if error.status not in (401, 403, 404):
            raise
        raise NotOnHub(
            f"Unknown model {name!r}: it is not a folder, and the Hugging Face Hub shows no timm, "
            "transformers or sightbench model with that id and revision. Check the spelling. For a "
            "private model, run: hf auth login"
        ) from error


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
