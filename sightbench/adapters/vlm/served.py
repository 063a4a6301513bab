"""A model behind an OpenAI-compatible chat server. Nothing here needs torch."""

from __future__ import annotations

import dataclasses
import json
import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from pydantic import Field, JsonValue

from sightbench.adapters.vlm import connection
from sightbench.adapters.vlm.connection import OPENAI_KEY, RESUMES, Connection, RefusalError
from sightbench.adapters.vlm.model import Answer, Settings, Vlm
from sightbench.adapters.vlm.prompts import Question
from sightbench.adapters.vlm.replies import Reply
from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.options import checked

MAX_TOKENS = 16_384
"""Room for hidden reasoning, which counts against the limit."""
FIRST_TOKENS, _MORE_TOKENS = 256, 8
"""Servers count the limit against a rate limit, so it starts low and grows after a cut-off."""
UNCONFIRMED = 500
"""So many questions go to another machine without the user's word."""
CHECKS = 8
"""How many of an earlier run's replies are asked for again, where a name is all we know."""

_DATED = re.compile(r"(?<!\d)20\d\d-?(?:0[1-9]|1[0-2])")
_SAME_SHARE = 0.1
_ALTERNATIVES = 5  # The most that some servers give.
_OUR_FIELDS = {"model", "messages", "stream", "n"}
_UNRECORDED = {"key_variable", "concurrency", "timeout_s", "check_replies", "examples", "yes"}
_SHORTEST_REAL_KEY = 12
_SAMPLED = "were sampled, since the server refuses a temperature of 0"


class _ServedSettings(Settings):
    server: str
    max_tokens: int = Field(MAX_TOKENS, ge=1, strict=True)
    structured: bool = True
    revision: str | None = Field(None, coerce_numbers_to_str=True)
    """Tells apart models of one name."""
    request: dict[str, JsonValue] = {}
    """More fields for each request."""
    key_variable: str | None = None
    concurrency: int = Field(4, ge=1, le=256, strict=True)
    timeout_s: float = Field(600, gt=0, le=86_400)
    check_replies: bool = True
    yes: bool = False


class ServedVlm(Vlm):
    def __init__(self, name: str, /, server: str, **parameters: Any) -> None:
        parameters |= {"server": server}
        self._given = given = checked(_ServedSettings, parameters, "model parameter")
        self._connection = Connection(given.server, given.key_variable, given.timeout_s)
        self._rejected: set[str] = set()
        self._unconfirmed: list[int] = []  # Its copies for the tracks share this.
        settings = given.model_dump(exclude=_UNRECORDED) | {"server": self._connection.url}
        if fixed := sorted(_OUR_FIELDS & given.request.keys()):
            raise SightbenchError(f"The parameter request cannot set {listed(fixed)}. Remove it.")
        key = self._connection.key
        if len(key) >= _SHORTEST_REAL_KEY and key in json.dumps([name, settings]):
            raise SightbenchError(
                "The key is in the server's address or in a parameter, and those are recorded in "
                f"the submission. Keep it in {self._connection.key_variable} only."
            )
        super().__init__(name, settings, given.examples)

    @property
    def revision(self) -> str | None:
        """The user's, or else what the server calls the model, which is often a dated name."""
        served_as = self._tally.served_as
        return self._given.revision or (None if served_as == self.name else served_as)

    @property
    def parameters(self) -> dict[str, Any]:
        structured = sum(reply.structured for reply, _ in self._tally.replies)
        return super().parameters | {"structured_requests": structured}

    def before_run(self, questions: int) -> None:
        super().before_run(questions)
        self._unconfirmed.append(self._tally.expected or 0)
        count, connection = sum(self._unconfirmed), self._connection
        if count > UNCONFIRMED and connection.is_remote and not self._given.yes:
            cost = f"Up to {count:,} questions would go to {connection.url}, which may cost money."
            if not sys.stdin.isatty() or input(f"{cost} Go on? [y/N] ").lower() not in ("y", "yes"):
                raise SightbenchError(f"{cost} To send them, add --yes (in Python, yes=True).")
            self._unconfirmed.clear()

    def _each(self, questions: Sequence[Question]) -> Iterator[Answer]:
        self._connection.stop.clear()
        # The first question goes alone: it finds a wrong key, rejected fields, and who answers.
        given = 0
        while given < len(questions) and self._tally.served_as is None:
            yield self._ask(questions[given])
            given += 1

        def ask_or_stop(question: Question) -> Answer:
            try:
                return self._ask(question)
            except Exception as error:
                failures.append(error)
                self._connection.stop.set()
                raise

        failures: list[Exception] = []
        with ThreadPoolExecutor(self._given.concurrency) as pool:
            try:
                for job in [pool.submit(ask_or_stop, question) for question in questions[given:]]:
                    if job.exception():
                        raise failures[0]  # The later ones only say that the run was stopped.
                    yield job.result()
            finally:
                self._connection.stop.set()

    def _stored_or_new(self, question: Question) -> Reply:
        """Only a new reply tells which model the server has now, so a run starts with one."""
        first = None
        if self._tally.served_as is None:
            files.check_writable(self._place_of(question).path)
            first = self._stamped(self._reply(question))
            if self._tally.served_as is None:
                return first
            self._check_whole_prompt(question, first)
        place = self._place_of(question)
        if (stored := place.read()) is None:
            files.check_writable(place.path)
            place.write(new := first or self._stamped(self._reply(question)))
            return new
        if self._is_to_check(stored):
            is_alike = first and first.structured == stored.structured
            again = first if first and is_alike else self._reply(question, stored.structured)
            self._check_same(stored, again, question.prompt.options)
        return stored

    def _check_whole_prompt(self, question: Question, reply: Reply) -> None:
        """Some servers cut a long prompt in silence, so its tokens must grow with each example."""
        if not (count := len(question.examples)) or not reply.prompt_tokens:
            return
        shorter = (dataclasses.replace(question, examples=question.examples[:n]) for n in (0, 1))
        none, one = (self._reply(each).prompt_tokens for each in shorter)
        if reply.prompt_tokens - none <= (count - 0.5) * (one - none):
            raise SightbenchError(
                f"{self._connection.url} cut the prompt: it read {reply.prompt_tokens:,} tokens "
                f"with {count:,} examples, {one:,} with one and {none:,} with none. Raise its "
                "context length (OLLAMA_CONTEXT_LENGTH in Ollama), or ask for fewer examples."
            )

    def _is_to_check(self, stored: Reply) -> bool:
        """Other weights can be served under one name, unless it is dated or the user vouches."""
        tally, given = self._tally, self._given
        is_known = given.revision or _DATED.search(str(tally.served_as)) or stored.run == tally.run
        if is_known or not given.check_replies or stored.is_cut_off:
            return False
        with tally.lock:
            tally.checked[stored.run] += 1
            return tally.checked[stored.run] <= CHECKS

    def _check_same(self, stored: Reply, again: Reply, options: str) -> None:
        before, now = (
            reply.probabilities(options) or [0.0] * len(options) for reply in (stored, again)
        )
        if not np.allclose(before, now, rtol=0, atol=_SAME_SHARE):
            raise SightbenchError(
                f"{self.name} at {self._connection.url} now answers a question differently than "
                "it did in an earlier run, so its stored replies may be another model's. If the "
                "model has changed, give it a label with --param revision=LABEL, and every "
                "question is asked anew. If it is the same model and its replies vary by chance, "
                "--param check_replies=False reuses them."
            )

    def _reply(self, question: Question, structured: bool = True) -> Reply:
        most, tally = self._given.max_tokens, self._tally
        limit = max(FIRST_TOKENS, tally.token_limit) if most == MAX_TOKENS else most
        while (reply := self._request(question, structured, limit)).is_cut_off and limit < most:
            tally.token_limit = limit = min(most, _MORE_TOKENS * limit)
        return reply

    def _request(self, question: Question, structured: bool, limit: int) -> Reply:
        messages, options = connection.messages(question), question.prompt.options
        rejected, guesses = set(self._rejected), list[set[str]]()
        unwanted = set() if structured else {"response_format"}
        while True:
            left_out = rejected.union(unwanted, *guesses[-1:])
            body = {"model": self.name, "messages": messages} | self._fields(
                options, left_out, limit
            )
            try:
                completion = self._connection.complete(body | self._given.request)
                break
            except RefusalError as refusal:
                if reply := connection.reply_in_refusal(refusal):
                    return reply
                if field := self._named_in(refusal, body):
                    rejected.add(field)
                elif guess := self._next_guess(refusal, options, rejected | unwanted, guesses):
                    guesses.append(guess)
                else:
                    raise self._explained(refusal, question) from None
        self._rejected |= left_out - unwanted
        reply = connection.reply_in_completion(completion, options, self._given.likelihoods)
        if reply is None:
            raise SightbenchError(
                f"{self._connection.url} sent no chat completion, but {str(completion)[:120]!r}. "
                "Name the root of an OpenAI-compatible API, which usually ends in /v1."
            )
        self._check_model(reply.model or self._tally.served_as or self.name)
        remarks = reply.remarks + ((_SAMPLED,) if "temperature" in left_out else ())
        return reply.model_copy(
            update={"remarks": remarks, "structured": "response_format" in body}
        )

    def _check_model(self, served_as: str) -> None:
        self._tally.served_as = before = self._tally.served_as or served_as
        if served_as != before:
            raise SightbenchError(
                f"The model at {self._connection.url} changed from {before!r} to {served_as!r} "
                "during the run, and a submission holds the replies of one model. Run the command "
                "again for the new model, or name a version that the server keeps fixed."
            )

    def _fields(self, options: str, left_out: set[str], tokens: int = 0) -> dict[str, Any]:
        given = self._given
        limit = "max_completion_tokens" if "max_tokens" in left_out else "max_tokens"
        fields: dict[str, Any] = {limit: tokens, "temperature": 0}
        if given.structured:
            fields["response_format"] = connection.answer_format(options)
        if given.likelihoods and "logprobs" not in left_out:
            fields |= {"logprobs": True, "top_logprobs": _ALTERNATIVES}
        return {name: value for name, value in fields.items() if name not in left_out}

    def _named_in(self, refusal: RefusalError, body: dict[str, Any]) -> str | None:
        """The field that the server rejects. A token limit that the user set is never dropped."""
        fixed = set() if self._given.max_tokens == MAX_TOKENS else {"max_completion_tokens"}
        for field, words in connection.OPTIONAL_FIELDS.items():
            if field in body.keys() - fixed and refusal.mentions(*words):
                return field
        return None

    def _next_guess(
        self, refusal: RefusalError, options: str, left_out: set[str], tried: list[set[str]]
    ) -> set[str] | None:
        """The fields to do without next, where a server does not say which it rejects."""
        if refusal.status not in (400, 422, 501) or self._tally.served_as is not None:
            return None
        sent = self._fields(options, left_out).keys()
        guesses = ({"response_format"}, {"logprobs"}, {"response_format", "logprobs"})
        return next((guess for guess in guesses if guess <= sent and guess not in tried), None)

    def _explained(self, refusal: RefusalError, question: Question) -> SightbenchError:
        url, variable = self._connection.url, self._connection.key_variable
        said, name = f"It answered {refusal}.", self.name.removeprefix("models/")
        if refusal.status in (401, 403) or refusal.mentions("api key", "api_key"):
            if variable is None:
                return SightbenchError(
                    f"{url} needs a key. Put it in an environment variable, and name that with "
                    f"--param key_variable=NAME. {OPENAI_KEY} goes only to OpenAI unless you name "
                    f"it so. {said}"
                )
            problem = f"refuses the key in {variable}" if self._connection.key else "needs a key"
            return SightbenchError(
                f"{url} {problem}. Put its key in the environment variable {variable}, or name "
                f"another with --param key_variable=NAME. {said}"
            )
        if refusal.status in (402, 429):
            return SightbenchError(f"The account at {url} has no credit left. {said} {RESUMES}")
        if refusal.mentions("image", "multimodal", "multi-modal", "vision input"):
            if question.examples and refusal.mentions("at most", "too many", "maximum", "limit"):
                return SightbenchError(
                    f"{self.name} at {url} does not take {len(question.examples) + 1} images in a "
                    f"request. Raise the server's limit, or ask for fewer examples. {said}"
                )
            if len(question.pictures) > 1 and refusal.mentions("at most 1", "one image", "single"):
                return SightbenchError(
                    f"{self.name} at {url} takes one image a request, and a judgement needs two. "
                    f"Raise the server's limit, or give --track cvr. {said}"
                )
            if name in (self._connection.models() or [name]):
                return SightbenchError(
                    f"{self.name} at {url} does not take these images. Name a vision-language "
                    f"model. {said}"
                )
        if (known := self._connection.models()) and name not in known:
            return unknown_name(f"model at {url}:", self.name, known, said)
        if refusal.status in (404, 405):
            return SightbenchError(
                f"{url} has no model {self.name!r}, or is not the root of an OpenAI-compatible "
                f"API, which usually ends in /v1. Check both. {said}"
            )
        return SightbenchError(f"{url} refused the request for {self.name}. {said} {RESUMES}")
