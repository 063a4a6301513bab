"""The chat API: its messages and completions, and requests to the server that the user named."""

from __future__ import annotations

import math
import os
import re
import sys
import threading
import warnings
from contextlib import suppress
from itertools import accumulate
from typing import Any
from urllib.parse import SplitResult, urljoin, urlsplit

import openai
from PIL import Image

from sightbench.adapters.vlm.pictures import Picture
from sightbench.adapters.vlm.prompts import Question
from sightbench.adapters.vlm.reading import end_of_thoughts, named_option
from sightbench.adapters.vlm.replies import CUT_OFF, Reply
from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.readers.images import data_uri, file_content

OPENAI_KEY = "OPENAI_API_KEY"
RETRIES = 12
"""With the client's growing pauses, enough to outlast a limit of requests per minute."""
RESUMES = "The replies so far are kept, and the same command goes on from there."

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PLAIN_HEADERS = ("host", "content-length", "content-type")
_LASTING = ("insufficient_quota", "not support", "unsupported")
_SHORTEST_SECRET = 4
_STRUCTURED = re.compile(r'\s*\{\s*"answer"\s*:\s*"[A-D]"\s*\}\s*')
_TOO_LONG = ("context length", "context size", "context window", "max_new_tokens")
OPTIONAL_FIELDS = {
    "response_format": ("response_format", "json_schema", "json schema", "json mode", "structured"),
    "logprobs": ("logprobs",),
    "temperature": ("temperature",),
    "max_tokens": ("max_tokens", *_TOO_LONG),
    "max_completion_tokens": ("max_completion_tokens", "max_tokens", *_TOO_LONG),
}
"""The fields that a request can do without, and the words in which servers reject each."""


class RefusalError(Exception):
    """An answer that asking again would not change."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message[:300]!r}" if message else str(status))
        self.status, self.message = status, message.lower()

    def mentions(self, *words: str) -> bool:
        return any(word in self.message for word in words)


class Connection:
    """It may be shared by threads. Once `stop` is set, they send nothing more."""

    def __init__(self, server: str, key_variable: str | None, timeout_s: float) -> None:
        address = _checked_address(server)
        path = address.path.rstrip("/")
        path = path.removesuffix("/chat/completions") if path else "/v1"
        self.url = f"{address.scheme}://{address.netloc}{path}"
        host = str(address.hostname)
        self.is_remote = host not in _LOOPBACK
        self._is_openai = address.scheme == "https" and f".{host}".endswith(".api.openai.com")
        self.key_variable = key_variable or (OPENAI_KEY if self._is_openai else None)
        self.key = _key_from(self.key_variable, required=bool(key_variable))
        self.stop = threading.Event()
        self._timeout_s = timeout_s
        self._reached = False
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=self.key or "none",
            timeout=timeout_s,
            max_retries=RETRIES,
            on_retry=self._announce_wait,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                mounts={f"all://{own}": None for own in ("localhost", "127.0.0.1", "[::1]")},
                event_hooks={"request": [self._before_sending], "response": [self._on_response]},
            ),
        )
        if self.key and address.scheme == "http" and self.is_remote:
            warnings.warn(
                f"The key in {key_variable} goes unencrypted to {self.url}. Use https, or leave "
                "out key_variable if the server needs no key.",
                SightbenchWarning,
                stacklevel=2,
            )

    def complete(self, body: dict[str, Any]) -> Any:
        """The server's chat completion as plain data, since few servers keep to every type."""
        if not self._reached:
            self.models()  # A mistyped address is not worth a minute of retries.
        try:
            return self._without_key(
                self._client.post("chat/completions", body=body, cast_to=object)
            )
        except openai.APIStatusError as error:
            raise self._failure(error) from None
        except openai.APITimeoutError:
            problem = f"gave no reply in time (the parameter timeout_s is {self._timeout_s:g})"
        except (openai.APIConnectionError, ValueError) as error:
            problem = f"gave no whole reply ({self._without_key(str(error.__cause__ or error))})"
        raise SightbenchError(f"{self.url} {problem}. {RESUMES}")

    def models(self) -> list[str]:
        """The server's list of models, which is empty if it gives none."""
        try:
            listing: Any = self._client.get("models", cast_to=object, options={"max_retries": 0})
            names = [str(entry["id"]) for entry in self._without_key(listing)["data"]]
            return [name.removeprefix("models/") for name in names]  # As Gemini lists them.
        except openai.APIConnectionError as error:
            raise SightbenchError(
                f"{self.url} cannot be reached ({self._without_key(str(error.__cause__))}). Check "
                "the address, and that the server is running."
            ) from None
        except (openai.APIStatusError, LookupError, TypeError, ValueError):
            return []

    def _before_sending(self, request: Any) -> None:
        """The client fills headers from OPENAI_* variables, which are for OpenAI alone."""
        if self.stop.is_set():
            raise SightbenchError(f"The run was stopped. {RESUMES}")
        if not self._is_openai:
            for name in set(request.headers) - set(_PLAIN_HEADERS):
                del request.headers[name]
            request.headers["User-Agent"] = "sightbench"
        request.headers.pop("Authorization", None)
        if self.key:
            request.headers["Authorization"] = f"Bearer {self.key}"

    def _on_response(self, response: Any) -> None:
        """Tell the client what to try again, where a server's status would mislead it."""
        self._reached = True
        response.read()
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            if response.is_success and (error := response.json()["error"]):
                code = error.get("code") if isinstance(error, dict) else None
                response.status_code = code if isinstance(code, int) and code >= 400 else 400
        if response.is_error and any(word in response.text.lower() for word in _LASTING):
            response.headers["x-should-retry"] = "false"

    def _announce_wait(self, retry: Any) -> None:
        if retry.planned_delay >= 3:
            cause = f"answered {retry.status_code}" if retry.status_code else "gave no reply"
            wait = f"Trying again in {retry.planned_delay:.0f} s."
            print(f"{self.url} {cause}. {wait}", file=sys.stderr)

    def _failure(self, error: openai.APIStatusError) -> Exception:
        status, headers = error.status_code, error.response.headers
        if status < 400:
            target = urljoin(self.url, self._without_key(headers.get("Location", "")))
            return SightbenchError(
                f"{self.url} redirects to {target.partition('?')[0]!r}. Redirects are not "
                "followed, since the key would go along. If you trust that address, name it."
            )
        refusal = RefusalError(status, _message_of(self._without_key(error.body)))
        if (status in (408, 409, 429) or status >= 500) and not refusal.mentions(*_LASTING):
            wait = headers.get("Retry-After")
            asks = f", and asks for a wait (Retry-After: {wait})" if wait else " again and again"
            return SightbenchError(f"{self.url} answered {refusal}{asks}. {RESUMES}")
        return refusal

    def _without_key(self, value: Any) -> Any:
        """Servers repeat a wrong key in their errors, and a reply could do so too."""
        if isinstance(value, dict):
            return {name: self._without_key(entry) for name, entry in value.items()}
        if isinstance(value, list):
            return [self._without_key(entry) for entry in value]
        if not isinstance(value, str):
            return value
        text = value.encode(errors="replace").decode()  # JSON can hold half a character.
        return text.replace(self.key, "<key>") if len(self.key) >= _SHORTEST_SECRET else text


def _checked_address(server: str) -> SplitResult:
    """No message repeats the address, which might hold a secret."""
    if any(sign in server for sign in "@?#"):
        raise SightbenchError(
            "The server's address is recorded in the submission, so it may hold no user, password "
            "or query. Put the key in an environment variable, and give --param key_variable=NAME."
        )
    with suppress(ValueError):
        address = urlsplit(server)
        plain = server.isascii() and server.isprintable() and not set(server) & set(" \\")
        if address.scheme in ("http", "https") and address.hostname and address.port != 0 and plain:
            address.hostname.encode("idna")
            return address
    raise SightbenchError("The server must be an http or https address, as in https://HOST/v1.")


def _key_from(variable: str | None, required: bool) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if required and not key:
        raise SightbenchError(
            "The environment variable that key_variable names is not set. Give the name of a "
            "variable that holds the key, and never the key itself."
        )
    if not (key.isascii() and key.isprintable()):
        raise SightbenchError(f"{variable} holds a character that no key has. Set it again.")
    return key


def _message_of(error: Any) -> str:
    if isinstance(error, dict) and isinstance(message := error.get("message"), str):
        labels = [error[name] for name in ("param", "code") if isinstance(error.get(name), str)]
        error = f"{message} ({', '.join(labels)})" if labels else message
    return " ".join(str(error or "").split())


def messages(question: Question) -> list[dict[str, Any]]:
    content = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": data_url(part), "detail": "high"}}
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
        text = said if isinstance(said, str) else "".join(map(_text_of, said))
        # Some servers file a structured answer as reasoning. Anything else there is a thought.
        filed = str(message.get("reasoning_content") or message.get("reasoning"))
        text = filed if not text.strip() and _STRUCTURED.fullmatch(filed) else text
        prompt_tokens = (completion.get("usage") or {}).get("prompt_tokens")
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
        prompt_tokens=prompt_tokens if isinstance(prompt_tokens, int) else 0,
    )


def _text_of(part: dict[str, Any]) -> str:
    is_thought = part.get("thought") or part.get("type") in ("thinking", "reasoning")
    return "" if is_thought else part.get("text", "")


def _likelihoods(choice: Any, letter: str, options: str) -> dict[str, float] | None:
    """The options' probabilities at the token that gives the answer, if just one token does."""
    with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError):
        tokens = choice["logprobs"]["content"]
        texts = [each["token"] for each in tokens]
        start = end_of_thoughts("".join(texts))
        ends = zip(tokens, accumulate(map(len, texts)), strict=True)
        [token] = [each for each, end in ends if end > start and _bare(each["token"]) == letter]
        spellings = {t["token"]: math.exp(t["logprob"]) for t in (token, *token["top_logprobs"])}
        found = {o: sum(p for s, p in spellings.items() if _bare(s) == o) for o in options}
        if len(spellings) > 1 and 0 < sum(found.values()) < math.inf:
            return found
    return None


def _bare(token: str) -> str:
    # The last two are how byte-level and SentencePiece vocabularies write a space.
    return token.strip(" \n*.:(){}\"'Ġ▁")


def data_url(picture: Picture) -> str:
    return data_uri(file_content(Image.fromarray(picture)))
