"""The chat API's requests and completions, in the variants that servers have."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

from PIL import Image

from sightbench.adapters.vlm.connection import RefusalError
from sightbench.adapters.vlm.pictures import Picture
from sightbench.adapters.vlm.prompts import Question
from sightbench.adapters.vlm.reading import named_option
from sightbench.adapters.vlm.replies import CUT_OFF, Reply
from sightbench.core.pictures import data_uri, file_content

_TOO_LONG = ("context length", "context size", "context window", "max_new_tokens")
OPTIONAL_FIELDS = {
    "response_format": ("response_format", "json_schema", "json schema", "json mode", "structured"),
    "logprobs": ("logprobs",),
    "temperature": ("temperature",),
    "max_tokens": ("max_tokens", *_TOO_LONG),
    "max_completion_tokens": ("max_completion_tokens", "max_tokens", *_TOO_LONG),
}
"""The fields that a request can do without, and the words in which servers reject each."""


def messages(question: Question) -> list[dict[str, Any]]:
    content = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": _data_url(part), "detail": "high"}}
        for part in question.parts
    ]
    return [{"role": "user", "content": content}]


def answer_format(options: str) -> dict[str, Any]:
    """Structured output that allows only {"answer": LETTER}."""
    schema = {
        "type": "object",
        "properties": {"answer": {"type": "string", "enum": list(options)}},
        "required": ["answer"],
        "additionalProperties": False,
    }
    named = {"name": "answer", "strict": True, "schema": schema}
    return {"type": "json_schema", "json_schema": named}


def reply_in_refusal(refusal: RefusalError) -> Reply | None:
    """Some servers send an error where others send a filtered or a cut-off reply."""
    if refusal.mentions("content_filter", "content_policy"):
        return Reply(text=f"The server answered {refusal}")
    if refusal.mentions("limit was reached", "could not finish the message", "tokens reached"):
        return Reply(text="", remarks=(CUT_OFF,))
    return None


def reply_in_completion(completion: Any, options: str, likelihoods: bool) -> Reply | None:
    """None if it is no chat completion."""
    try:
        choice = completion["choices"][0]
        message, ending = choice.get("message") or {}, str(choice.get("finish_reason")).lower()
        said = message.get("content") or message.get("refusal") or ""
        text = said if isinstance(said, str) else "".join(p.get("text", "") for p in said)
    except (LookupError, TypeError, AttributeError):
        return None
    is_cut_off = ending in ("length", "max_tokens") or not (message or "filter" in ending)
    letter = named_option(text, options) if likelihoods and not is_cut_off else None
    model = completion.get("model")
    return Reply(
        text=text,
        likelihoods=_likelihoods(choice, letter, options) if letter else None,
        model=model[:100] if isinstance(model, str) else None,
        remarks=(CUT_OFF,) if is_cut_off else (),
    )


def _likelihoods(choice: Any, letter: str, options: str) -> dict[str, float] | None:
    """The options' probabilities at the token that gives the answer, if just one token does."""
    with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError):
        [token] = [t for t in choice["logprobs"]["content"] if _bare(t["token"]) == letter]
        spellings = {t["token"]: math.exp(t["logprob"]) for t in (token, *token["top_logprobs"])}
        found = {o: sum(p for s, p in spellings.items() if _bare(s) == o) for o in options}
        if len(spellings) > 1 and 0 < sum(found.values()) < math.inf:
            return found
    return None


def _bare(token: str) -> str:
    # The last two are how byte-level and SentencePiece vocabularies write a space.
    return token.strip(" \n*.:(){}\"'Ġ▁")


def _data_url(picture: Picture) -> str:
    return data_uri(file_content(Image.fromarray(picture)))
