"""The replies of one run, and what its submission says about them."""

from __future__ import annotations

import secrets
import threading
from collections import Counter, deque
from dataclasses import dataclass, field

from sightbench.adapters.vlm.replies import Reply

RECENT, MOST_CUT_OFF = 10, 5
"""A run stops when so many of its recent replies were cut off."""
RANKED_CUT_OFF_SHARE = 0.01
_QUOTED, _QUOTE_LENGTH = 3, 100


@dataclass
class Tally:
    """Shared by the threads of a run, and by the copies of its model that were given examples."""

    run: str = field(default_factory=lambda: secrets.token_hex(6))
    expected: int | None = None
    replies: list[tuple[Reply, bool]] = field(default_factory=list)
    """Each with whether it was an answer."""
    reused: int = 0
    served_as: str | None = None
    """What the server calls the model, once it has answered."""
    checked: Counter[str] = field(default_factory=Counter)
    """How many replies of each earlier run were asked for again."""
    recent: deque[bool] = field(default_factory=lambda: deque(maxlen=RECENT))
    lock: threading.Lock = field(default_factory=threading.Lock)

    def keeps_being_cut_off(self, reply: Reply) -> bool:
        with self.lock:
            self.recent.append(reply.is_cut_off)
            return sum(self.recent) >= MOST_CUT_OFF

    def ways_read(self) -> dict[str, int]:
        read = Counter(
            "invalid" if not valid else "likelihoods" if reply.likelihoods else "text"
            for reply, valid in self.replies
        )
        return {way: read[way] for way in ("likelihoods", "text", "invalid")}

    def notes(self) -> list[str]:
        of_all = f"of {len(self.replies):,} replies"
        invalid = Counter(_excerpt(reply.text) for reply, valid in self.replies if not valid)
        quoted = "; ".join(f"{n:,} × {text}" for text, n in invalid.most_common(_QUOTED))
        remarks = Counter(remark for reply, _ in self.replies for remark in reply.remarks)
        notes = [f"{count:,} {of_all} {remark}." for remark, count in remarks.items()]
        if invalid:
            such_as = ", such as" if len(invalid) > _QUOTED else ":"
            notes.insert(0, f"{invalid.total():,} {of_all} were no answer{such_as} {quoted}.")
        return notes

    def unranked(self) -> str | None:
        cut_off = sum(reply.is_cut_off for reply, _ in self.replies)
        if cut_off <= RANKED_CUT_OFF_SHARE * len(self.replies):
            return None
        return (
            f"{cut_off:,} of its {len(self.replies):,} replies were cut off. Run it again with a "
            "higher max_tokens, which asks only those questions."
        )


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return repr(line[:_QUOTE_LENGTH] + "…" * (len(line) > _QUOTE_LENGTH)) if line else "(empty)"
