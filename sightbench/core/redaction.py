"""Keeping keys, tokens and passwords out of what is recorded about a model."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

_HIDDEN = "[hidden]"
_SHORTEST_SECRET = 8
_PASSWORD = re.compile(r"password|passwd|passphrase|_pwd$")
_SECRET = re.compile(
    r"(^|_)(auth|authorization|bearer|cookies?|credentials?|secrets?)(_|$)"
    r"|(^|_|api|access|auth|secret)(keys?|token|pass)_?\d*$"
)
# Networks and experiments have keys and tokens of their own, which tell one model from another.
_HARMLESS = re.compile(
    r"(^|_)(weights?|dict|features?|layer|input|output|cache|sort|response|answer|cls|class|eos|bos"
    r"|pad|sep|unk|mask|image|start|stop|end|high|low|band|forward|backward)_(keys?|token|pass)$"
)
_LOGIN = re.compile(r"(?<=://)[^\s/]*@")
_QUERY = re.compile(r"([?&](?!id=|v=|[\w-]*version=)[\w.-]+=)[^\s&#]+")
_ASSIGNED = re.compile(
    r"\b([\w-]*(?:key|token|pass|secret|auth|credential)[\w-]*)"
    r"""(["']?\s*[=:]\s*["']?)((?:Bearer |Basic )?[^\s"',;&)}]+)""",
    re.IGNORECASE,
)
_KNOWN_FORMS = re.compile(
    r"\b(Bearer [\w.~+/=-]{8,}|sk-[\w-]{20,}|hf_[A-Za-z]{30,}|gh[a-z]_\w{30,}|AIza[\w-]{30,}"
    r"|AKIA[A-Z0-9]{16})"
)


def without_secrets(value: Any, *holders: object) -> Any:
    """Plain data without the entries that are named as secrets, and with none left in its text.

    A secret in the value, in a holder's attributes or in the environment is found in any text.
    """
    attributes = [getattr(each, "__dict__", {}) for own in holders for each in (own, type(own))]
    found = {text for each in (value, os.environ, *attributes) for text in _secrets_in(each)}
    known = sorted((text for text in found if len(text) >= _SHORTEST_SECRET), key=len, reverse=True)
    return _cleaned(value, known)


def _is_secret(name: object, value: object) -> bool:
    """A flag or a count, such as `use_token=True`, holds none."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", str(name)).lower().strip("_")
    if value is None or isinstance(value, bool) or _HARMLESS.search(words):
        return False
    is_number = isinstance(value, int | float)
    return bool(_PASSWORD.search(words) or (_SECRET.search(words) and not is_number))


def _secrets_in(value: Any, is_secret: bool = False, depth: int = 3) -> Iterator[str]:
    if isinstance(value, str) and is_secret:
        yield value.removeprefix("Bearer ")
    elif isinstance(value, Mapping) and depth:
        for name, each in list(value.items()):
            if isinstance(name, str):
                yield from _secrets_in(each, is_secret or _is_secret(name, each), depth - 1)
    elif isinstance(value, list | tuple) and is_secret:
        yield from (each for each in value if isinstance(each, str))


def _cleaned(value: Any, known: list[str]) -> Any:
    if isinstance(value, Mapping):
        return {k: _cleaned(v, known) for k, v in value.items() if not _is_secret(k, v)}
    if isinstance(value, list | tuple):
        return [_cleaned(each, known) for each in value]
    if not isinstance(value, str):
        return value
    text = _KNOWN_FORMS.sub(_HIDDEN, _QUERY.sub(rf"\1{_HIDDEN}", _LOGIN.sub("", value)))
    for secret in known:
        text = text.replace(secret, _HIDDEN)
    return _ASSIGNED.sub(_hide_assigned, text)


def _hide_assigned(match: re.Match[str]) -> str:
    name, sign, value = match.groups()
    is_prose = re.fullmatch(r"(key|token|pass): [a-z]+\.?", match[0], re.IGNORECASE)
    return name + sign + _HIDDEN if _is_secret(name, value) and not is_prose else match[0]
