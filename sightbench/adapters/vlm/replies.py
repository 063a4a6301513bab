"""What a model said: one reply, the file that keeps it, and the tally of a run's replies."""

from __future__ import annotations

import secrets
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from sightbench.adapters.vlm.prompts import Question
from sightbench.adapters.vlm.reading import named_option
from sightbench.core import files
from sightbench.core.options import Typed

CUT_OFF = "ran out of tokens, which the parameter max_tokens limits"
_VERSION_1_LIMIT = 1024
RANKED_CUT_OFF_SHARE = 0.01
_QUOTED, _QUOTE_LENGTH = 3, 100


class Reply(Typed):
    """`likelihoods` are the options' probabilities, where known.

    `processed` says what became of the pictures. `remarks` say what was unusual about the reply,
    in words that follow "3 replies".
    """

    text: str
    likelihoods: dict[str, Annotated[float, Field(ge=0)]] | None = None
    model: str | None = None
    """What a server called the model that answered."""
    processed: str | None = None
    remarks: tuple[str, ...] = ()
    structured: bool = False
    """Whether it was asked for as JSON."""
    max_tokens: int = 0
    prompt_tokens: int = Field(0, exclude=True)
    run: str = ""
    """The same for all the replies that one run got."""

    @property
    def is_cut_off(self) -> bool:
        return CUT_OFF in self.remarks

    def probabilities(self, options: str) -> list[float] | None:
        """Each option's probability, or None if it is no answer."""
        if self.is_cut_off:
            return None
        weights = self.likelihoods or {named_option(self.text, options) or "": 1.0}
        total = sum(weights.get(option, 0.0) for option in options)
        return [weights.get(option, 0.0) / total for option in options] if total > 0 else None


class StoredReply:
    """The file for one model's reply to one question. `served_as` is a server's name for it."""

    def __init__(
        self, name: str, served_as: str | None, settings: dict[str, Any], question: Question
    ) -> None:
        self._name, self._served_as, self._settings = name, served_as, settings
        self._question = question
        self._limit = settings["max_tokens"]

    @cached_property
    def path(self) -> Path:
        return self._path_for(self._settings | {"max_tokens": None, "served_as": self._served_as})

    def read(self) -> Reply | None:
        """A finished reply holds for any higher limit, and a cut-off one only for its own."""
        for reply in self._candidates():
            if reply.max_tokens == self._limit or (
                reply.max_tokens < self._limit and not reply.is_cut_off
            ):
                return reply
        return None

    def write(self, reply: Reply) -> None:
        """A lower limit never costs a longer reply that is there."""
        if not (reply.is_cut_off and (there := _load(self.path)) and not there.is_cut_off):
            files.write_text(self.path, reply.model_dump_json(exclude_defaults=True))

    def _candidates(self) -> Iterator[Reply]:
        if reply := _load(self.path):
            yield reply
        # Replies that users stored with 0.1.0 are filed by token limit, and not by who gave them.
        settings = {name: value for name, value in self._settings.items() if name != "structured"}
        for limit in (self._limit, _VERSION_1_LIMIT):
            reply = _load(self._path_for(settings | {"max_tokens": limit}))
            if reply and self._served_as in (None, reply.model or self._name):
                yield reply.model_copy(update={"max_tokens": limit})

    def _path_for(self, settings: dict[str, Any]) -> Path:
        prompt = self._question.prompt
        key = files.digest([settings, prompt.version, prompt.text, self._question.shown])
        return files.kept("replies", files.file_stem(self._name), key[:2], f"{key[:32]}.json")


def _load(path: Path) -> Reply | None:
    with suppress(OSError, ValueError):
        return Reply.model_validate_json(path.read_bytes())
    return None


@dataclass
class Tally:
    """Shared by the threads of a run, and by the copies of its model that were given examples."""

    run: str = field(default_factory=lambda: secrets.token_hex(6))
    expected: int | None = None
    replies: list[tuple[Reply, bool]] = field(default_factory=list)
    """As they came in, each with whether it was an answer."""
    reused: int = 0
    served_as: str | None = None
    """What the server calls the model, once it has answered."""
    checked: Counter[str] = field(default_factory=Counter)
    """How many replies of each earlier run were asked for again."""
    token_limit: int = 0
    """The limit that replies have needed so far."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def ways_read(self) -> dict[str, int]:
        read = Counter(
            "invalid" if not valid else "likelihoods" if reply.likelihoods else "text"
            for reply, valid in self.replies
        )
        return {way: read[way] for way in ("likelihoods", "text", "invalid")}

    def notes(self) -> list[str]:
        of_all = f"of {len(self.replies):,} replies"
        remarks = Counter(remark for reply, _ in self.replies for remark in reply.remarks)
        notes = [f"{count:,} {of_all} {remark}." for remark, count in sorted(remarks.items())]
        if invalid := [reply for reply, valid in self.replies if not valid]:
            notes.insert(0, f"{len(invalid):,} {of_all} were no answer{quoted(invalid)}.")
        return notes

    def unranked(self) -> str | None:
        cut_off = sum(reply.is_cut_off for reply, _ in self.replies)
        if cut_off <= RANKED_CUT_OFF_SHARE * len(self.replies):
            return None
        return (
            f"{cut_off:,} of its {len(self.replies):,} replies were cut off. Run it again with a "
            "higher max_tokens, which asks only those questions."
        )


def quoted(replies: Iterable[Reply]) -> str:
    counts = Counter(sorted(_excerpt(reply.text) for reply in replies))
    commonest = "; ".join(f"{n:,} × {text}" for text, n in counts.most_common(_QUOTED))
    return f"{', such as' if len(counts) > _QUOTED else ':'} {commonest}"


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return repr(line[:_QUOTE_LENGTH] + "…" * (len(line) > _QUOTE_LENGTH)) if line else "(empty)"
