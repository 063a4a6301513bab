"""A vision-language model that runs here. It is a chat model of transformers'."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from pydantic import JsonValue

from sightbench.adapters.backbones.from_transformers import quiet
from sightbench.adapters.devices import check_fits, device_kind, running
from sightbench.adapters.repositories import (
    Repository,
    first_line,
    locate,
    missing_weights,
    untrusted_code,
)
from sightbench.adapters.vlm.model import Settings, Vlm
from sightbench.adapters.vlm.prompts import Question
from sightbench.adapters.vlm.replies import CUT_OFF, Reply
from sightbench.core import files
from sightbench.core.errors import SightbenchError, needing_packages, unknown_name
from sightbench.core.options import checked

ANSWER_START = "Answer:"
"""The reply is begun for the model, so that its next token is the letter."""

_UNLIKELY = (
    "gave the options under half of their probability, and count for the likeliest option; "
    "likelihoods=False reads what the model writes instead"
)
_MODEL_FILES = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt", ".py")


class _LocalSettings(Settings):
    trust_remote_code: bool = False
    processor: dict[str, JsonValue] = {}
    """Changes to the image processor's settings."""


class LocalVlm(Vlm):
    """From the Hub or a folder. It takes one question at a time, so no batch changes a reply."""

    def __init__(self, name: str, /, **parameters: Any) -> None:
        self._given = given = checked(_LocalSettings, parameters, "model parameter")
        repository = locate(name)
        self.name, trust = repository.name, {"trust_remote_code": given.trust_remote_code}
        with self._errors("cannot be loaded"):
            folder = repository.folder(weights=False)
            config = transformers.AutoConfig.from_pretrained(folder, **trust)
            self._processor = self._load_processor(folder, trust, given.processor)
            self._model = self._load_model(repository, config, trust)
        self.revision = repository.revision or f"sha256:{_digest_of(folder)[:16]}"
        settings = given.model_dump(exclude={"examples"}) | {
            "image_processor": json.loads(self._processor.image_processor.to_json_string()),
            "dtype": str(self._model.dtype).removeprefix("torch."),
            "device": self._model.device.type,
            "transformers": transformers.__version__,
            "revision": self.revision,
        }
        settings |= {"answer_start": ANSWER_START} if given.likelihoods else {}
        super().__init__(repository.name, settings, given.examples)

    @property
    def parameters(self) -> dict[str, Any]:
        processed = {reply.processed for reply, _ in self._tally.replies if reply.processed}
        return super().parameters | {"processed_pictures": sorted(processed)}

    def _reply(self, question: Question) -> Reply:
        return self._likelihoods(question) if self._given.likelihoods else self._written(question)

    def _likelihoods(self, question: Question) -> Reply:
        """The options' probabilities as the token that follows `ANSWER_START`."""
        spellings = self._spellings(question.prompt.options, ANSWER_START)
        inputs, output = self._generate(
            question, ANSWER_START, max_new_tokens=1, output_logits=True
        )
        probabilities = output.logits[0][0].cpu().double().softmax(dim=-1)
        if not probabilities.isfinite().all():
            return Reply(text="(likelihoods that are not numbers)")
        found = {option: float(probabilities[tokens].sum()) for option, tokens in spellings.items()}
        return Reply(
            text=ANSWER_START + self._processor.tokenizer.decode([int(probabilities.argmax())]),
            likelihoods=found,
            processed=_processed(question, inputs),
            remarks=(_UNLIKELY,) if sum(found.values()) < 0.5 else (),
        )

    def _written(self, question: Question) -> Reply:
        max_tokens = self._given.max_tokens
        inputs, output = self._generate(question, None, max_new_tokens=max_tokens)
        first = 1 if self._model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        written = output.sequences[0, first:]
        ends = self._model.generation_config.eos_token_id
        has_ended = int(written[-1]) in (ends if isinstance(ends, list) else [ends])
        # Special tokens stay, since they mark the model's thoughts.
        text = self._processor.tokenizer.decode(written[:-1] if has_ended else written)
        remarks = (CUT_OFF,) if len(written) >= max_tokens and not has_ended else ()
        return Reply(text=text, processed=_processed(question, inputs), remarks=remarks)

    def _generate(self, question: Question, start: str | None, **options: Any) -> tuple[Any, Any]:
        """What the processor makes of the question, and what the model makes of that."""
        content = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image", "image": Image.fromarray(part)}
            for part in question.parts
        ]
        messages = [{"role": "user", "content": content}]
        if start is not None:
            messages.append({"role": "assistant", "content": [{"type": "text", "text": start}]})
        with self._errors("failed on a question"), torch.inference_mode():
            inputs = self._processor.apply_chat_template(
                messages,
                add_generation_prompt=start is None,
                continue_final_message=start is not None,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            ).to(self._model.device, dtype=self._model.dtype)
            return inputs, self._model.generate(
                **inputs, do_sample=False, num_beams=1, return_dict_in_generate=True, **options
            )

    def _spellings(self, options: str, start: str) -> dict[str, list[int]]:
        """The single tokens that spell each option after `start`, with a space or without."""
        tokenizer = self._processor.tokenizer
        before = tokenizer.encode(start, add_special_tokens=False)
        spellings = {}
        for option in options:
            texts = [start + option, f"{start} {option}"]
            encoded = tokenizer(texts, add_special_tokens=False)["input_ids"]
            tokens = {ids[-1] for ids in encoded if ids[:-1] == before} - {tokenizer.unk_token_id}
            if not tokens or self._model.config.is_encoder_decoder:
                raise SightbenchError(
                    f"{self.name} has no next token that stands for the option {option}. Add "
                    "--param likelihoods=False to read what it writes."
                )
            spellings[option] = sorted(tokens)
        return spellings

    def _load_processor(self, folder: Path, trust: dict[str, bool], changes: dict[str, Any]) -> Any:
        processor = transformers.AutoProcessor.from_pretrained(folder, **trust)
        if not hasattr(processor, "image_processor") or not hasattr(processor, "tokenizer"):
            raise SightbenchError(
                f"{self.name} has no processor for both images and text. Save its processor in "
                "the same folder, or serve it and give --server URL."
            )
        if not getattr(processor, "chat_template", None):
            processor.chat_template = processor.tokenizer.chat_template
        if not processor.chat_template:
            raise SightbenchError(
                f"{self.name} has no chat template, so it cannot be asked a question. Name a "
                "model that was tuned for chat, often called Instruct."
            )
        images = processor.image_processor
        settings = json.loads(images.to_json_string())
        for name in changes.keys() - settings.keys():
            raise unknown_name("processor setting", name, settings)
        if changes:
            processor.image_processor = type(images).from_dict(settings | changes)
        return processor

    def _load_model(self, repository: Repository, config: Any, trust: dict[str, bool]) -> Any:
        kind: Any = transformers.AutoModelForImageTextToText
        own = repository.config.get("auto_map") or {}
        if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            kind = kind if kind.__name__ in own else transformers.AutoModelForCausalLM
        # Half precision is slow on most CPUs.
        dtype = stated_dtype(config) if device_kind() == "cuda" else torch.float32
        check_fits(self.name, lambda: kind.from_config(config, **trust), dtype.itemsize)
        model, loading = kind.from_pretrained(
            repository.folder(),
            dtype=dtype,
            device_map={"": device_kind()},
            output_loading_info=True,
            **trust,
        )
        if missing := sorted(loading["missing_keys"]):
            raise missing_weights(self.name, missing)
        return model

    @contextmanager
    def _errors(self, what: str) -> Iterator[None]:
        try:
            with quiet(), needing_packages(self.name), running(self.name):
                yield
        except SightbenchError:
            raise
        except Exception as error:  # transformers raises all kinds.
            if "trust_remote_code" in str(error):
                raise untrusted_code(self.name) from error
            raise SightbenchError(
                f"{self.name} {what} with transformers {transformers.__version__} "
                f"({first_line(error)}). Check its files, or serve it and give --server URL."
            ) from error


def stated_dtype(config: Any) -> torch.dtype:
    """Some models state their precision only for their language part."""
    return config.dtype or config.get_text_config().dtype or torch.float32


def _processed(question: Question, inputs: Any) -> str:
    height, width, _ = question.pictures[0].shape
    shape = tuple(getattr(inputs.get("pixel_values"), "shape", ()))
    tokens = inputs["input_ids"].shape[1]
    count = len(question.examples) + len(question.pictures)
    return f"{count} of {width} × {height}: pixel_values {shape}, {tokens} tokens"


def _digest_of(folder: Path) -> str:
    digests = {}
    for path in folder.iterdir():
        if path.suffix in _MODEL_FILES and path.is_file():
            with path.open("rb") as content:
                digests[path.name] = hashlib.file_digest(content, "sha256").hexdigest()
    return files.digest(digests)
