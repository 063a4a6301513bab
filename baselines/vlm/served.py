"""A model behind an OpenAI-compatible chat server. Nothing here needs torch."""

from __future__ import annotations

import base64
import io
import json
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Any

from PIL import Image
from pydantic import Field, JsonValue

from sightbench.baselines.vlm.connection import KEY_VARIABLE, RESUMES, Connection, RefusalError
from sightbench.baselines.vlm.model import MAX_TOKENS, Settings, Vlm
from sightbench.baselines.vlm.pictures import Picture
from sightbench.baselines.vlm.prompts import Question
from sightbench.baselines.vlm.replies import CUT_OFF, Reply, named_option
from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.options import checked

_ALTERNATIVES = 5  # The most that some servers give.
_OPTIONAL_FIELDS = ("logprobs", "temperature", "max_tokens")
_OUR_FIELDS = {"model", "messages", "stream", "n"}
_SHORTEST_REAL_KEY = 12


class _ServedSettings(Settings):
    server: str
    revision: str | None = Field(coerce_numbers_to_str=True)
    request: dict[str, JsonValue]
    key_variable: str
    concurrency: int = Field(ge=1, le=256, strict=True)
    timeout_s: float = Field(gt=0, le=86_400)


class ServedVlm(Vlm):
    """`request` holds more fields for each request. `revision` tells apart models of one name."""

    def __init__(
        self,
        name: str,
        server: str,
        likelihoods: bool = True,
        max_tokens: int = MAX_TOKENS,
        revision: str | None = None,
        request: dict[str, Any] | None = None,
        key_variable: str = KEY_VARIABLE,
        concurrency: int = 4,
        timeout_s: float = 300,
    ) -> None:
        asked = {"server": server, "likelihoods": likelihoods, "max_tokens": max_tokens}
        asked |= {"revision": revision, "request": {} if request is None else request}
        transport = {
            "key_variable": key_variable,
            "concurrency": concurrency,
            "timeout_s": timeout_s,
        }
        self._given = given = checked(_ServedSettings, asked | transport, "model parameter")
        self._connection = Connection(given.server, given.key_variable, given.timeout_s)
        self._refused: set[str] = set()
        settings = given.model_dump(exclude=set(transport)) | {"server": self._connection.url}
        if fixed := sorted(_OUR_FIELDS & given.request.keys()):
            raise SightbenchError(f"The parameter request cannot set {listed(fixed)}. Remove it.")
        key = self._connection.key
        if len(key) >= _SHORTEST_REAL_KEY and key in json.dumps([name, settings]):
            raise SightbenchError(
                "The key is in the server's address or in a parameter, and those are recorded in "
                f"the submission. Keep it in {key_variable} only."
            )
        super().__init__(name, settings)

    @property
    def revision(self) -> str | None:
        """The user's, or else what the server calls the model, which is often a dated name."""
        names = {reply.model for reply, _ in self._heard if reply.model} - {self.name}
        return self._given.revision or listed(sorted(names), most=3) or None

    def _each(
        self, work: Callable[[Question], Reply], questions: Sequence[Question]
    ) -> Iterator[Reply]:
        self._connection.stop.clear()
        # The first question goes alone: it finds a wrong key, and the fields that are refused.
        alone = 0 if self._heard else 1
        yield from map(work, questions[:alone])
        with ThreadPoolExecutor(self._given.concurrency) as pool:
            try:
                jobs = [pool.submit(work, question) for question in questions[alone:]]
                given = 0
                for finished in as_completed(jobs):
                    finished.result()  # A failure ends the run now, and not when its turn comes.
                    while given < len(jobs) and jobs[given].done():
                        yield jobs[given].result()
                        given += 1
            finally:
                self._connection.stop.set()

    def _reply(self, question: Question) -> Reply:
        pictures = [
            {"type": "image_url", "image_url": {"url": _data_url(picture), "detail": "high"}}
            for picture in question.pictures
        ]
        content = [*pictures, {"type": "text", "text": question.prompt.text}]
        refused = set(self._refused)
        while True:
            try:
                answer = self._connection.post("chat/completions", self._body(content, refused))
            except RefusalError as refusal:
                if refusal.mentions("content_filter", "content_policy"):
                    return Reply(text=f"The server answered {refusal}")
                if not (field := self._suspect(refusal, refused)):
                    raise self._explained(refusal, question) from None
                refused.add(field)
            else:
                self._refused |= refused
                return self._read(answer, question.prompt.options, refused)

    def _body(self, content: list[Any], refused: set[str]) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.name}
        body["messages"] = [{"role": "user", "content": content}]
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        body[limit] = self._given.max_tokens
        if "temperature" not in refused:
            body["temperature"] = 0
        if self._given.likelihoods and "logprobs" not in refused:
            body |= {"logprobs": True, "top_logprobs": _ALTERNATIVES}
        return body | self._given.request

    def _suspect(self, refusal: RefusalError, refused: set[str]) -> str | None:
        """The field to do without next. Not every server says which one it rejects."""
        untried = [field for field in _OPTIONAL_FIELDS if field not in refused]
        if not self._given.likelihoods:
            untried = [field for field in untried if field != "logprobs"]
        if named := [field for field in untried if refusal.mentions(field)]:
            return named[0]
        return "logprobs" if "logprobs" in untried and refusal.status in (400, 422, 501) else None

    def _read(self, answer: Any, options: str, refused: set[str]) -> Reply:
        try:
            choice = answer["choices"][0]
            said = choice["message"].get("content") or choice["message"].get("refusal") or ""
            text = said if isinstance(said, str) else "".join(p.get("text", "") for p in said)
        except (LookupError, TypeError, AttributeError):
            raise SightbenchError(
                f"{self._connection.url} sent no chat completion, but {str(answer)[:120]!r}. Name "
                "the root of an OpenAI-compatible API, which usually ends in /v1."
            ) from None
        remarks = [CUT_OFF] if choice.get("finish_reason") == "length" else []
        if "temperature" in refused:
            remarks.append("were sampled, since the server refuses a temperature of 0")
        letter = named_option(text, options) if self._given.likelihoods else None
        model = answer.get("model")
        return Reply(
            text=text,
            likelihoods=_likelihoods(choice, letter, options) if letter else None,
            model=model[:100] if isinstance(model, str) else None,
            remarks=tuple(remarks),
        )

    def _explained(self, refusal: RefusalError, question: Question) -> SightbenchError:
        url, variable = self._connection.url, self._given.key_variable
        said = f"It answered {refusal}."
        if refusal.status in (401, 403) or refusal.mentions("api key", "api_key"):
            problem = f"refuses the key in {variable}" if self._connection.key else "needs a key"
            return SightbenchError(
                f"{url} {problem}. Put its key in the environment variable {variable}, or name "
                f"another with --param key_variable=NAME. {said}"
            )
        if refusal.status in (402, 429):
            return SightbenchError(f"The account at {url} has no credit left. {said} {RESUMES}")
        if refusal.mentions("image", "multimodal", "multi-modal", "vision input"):
            if len(question.pictures) > 1 and refusal.mentions("at most 1", "one image", "single"):
                return SightbenchError(
                    f"{self.name} at {url} takes one image a request, and a judgement needs two. "
                    f"Raise the server's limit, or give --track cvr. {said}"
                )
            if self.name in (self._connection.models() or [self.name]):
                return SightbenchError(
                    f"{self.name} at {url} does not take these images. Name a vision-language "
                    f"model. {said}"
                )
        if (known := self._connection.models()) and self.name not in known:
            return unknown_name(f"model at {url}:", self.name, known, said)
        if refusal.status in (404, 405):
            return SightbenchError(
                f"{url} has no model {self.name!r}, or is not the root of an OpenAI-compatible "
                f"API, which usually ends in /v1. Check both. {said}"
            )
        return SightbenchError(f"{url} refused the request for {self.name}. {said} {RESUMES}")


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
    return token.strip(" \n*.()\"'Ġ▁")


def _data_url(picture: Picture) -> str:
    png = io.BytesIO()
    Image.fromarray(picture).save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
