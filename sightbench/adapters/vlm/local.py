"""A vision-language model that runs here. Importing this loads neither torch nor transformers."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from sightbench.adapters.repositories import locate
from sightbench.adapters.vlm.model import Settings, Vlm
from sightbench.adapters.vlm.prompts import Question
from sightbench.adapters.vlm.replies import Reply
from sightbench.core import files
from sightbench.core.options import checked

ANSWER_START = "Answer:"
"""The reply is begun for the model, so that its next token is the letter."""

_SEEING = ("vision", "visual", "image_token", "img_", "image_start", "vit_")
_WRITING = (
    "ConditionalGeneration",
    "CausalLM",
    "LMHead",
    "Text2Text",
    "ImageTextToText",
    "Vision2Seq",
)
_MODEL_FILES = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt", ".py")


def is_vision_language(config: Mapping[str, Any]) -> bool:
    """Whether a config.json is of a model that reads images and writes text. CLIP's is not."""
    classes = [*(config.get("architectures") or ()), *(config.get("auto_map") or ())]
    keys = [key for key, value in config.items() if value is not None]
    sees = any(word in key for key in keys for word in _SEEING)
    has_place_for_images = any("image_token" in key for key in keys)
    writes = any(word in str(name) for name in classes for word in _WRITING)
    return sees and (writes or (has_place_for_images and not classes))


class _LocalSettings(Settings):
    trust_remote_code: bool = False
    processor: dict[str, JsonValue] = {}
    """Changes to the image processor's settings."""


class LocalVlm(Vlm):
    """A model from the Hub or a folder."""

    def __init__(self, name: str, /, **parameters: Any) -> None:
        self._given = given = checked(_LocalSettings, parameters, "model parameter")
        repository = locate(name)
        from sightbench.adapters.vlm.network import ChatNetwork

        self._network = ChatNetwork(repository, given.trust_remote_code, given.processor)
        self.revision = repository.revision or f"sha256:{_digest_of(repository.folder())[:16]}"
        settings = given.model_dump(exclude={"examples"}) | self._network.record
        settings |= {"revision": self.revision}
        settings |= {"answer_start": ANSWER_START} if given.likelihoods else {}
        super().__init__(repository.name, settings, given.examples)

    @property
    def parameters(self) -> dict[str, Any]:
        processed = {reply.processed for reply, _ in self._tally.replies if reply.processed}
        return super().parameters | {"processed_pictures": sorted(processed)}

    def _reply(self, question: Question) -> Reply:
        if self._given.likelihoods:
            return self._network.option_likelihoods(question, ANSWER_START)
        return self._network.write(question, self._given.max_tokens)


def _digest_of(folder: Path) -> str:
    digests = {}
    for path in folder.iterdir():
        if path.suffix in _MODEL_FILES and path.is_file():
            with path.open("rb") as content:
                digests[path.name] = hashlib.file_digest(content, "sha256").hexdigest()
    return files.digest(digests)
