"""What a model said, and which option that is."""

from __future__ import annotations

import re

from sightbench.core.options import Typed

_THOUGHTS = re.compile(r"\A.*</think>|<think>.*\Z", re.S)
_DECORATION = re.compile(r"\\(?:boxed|text\w*)|</?answer>|<\|\w+\|>|[*_`#$\"“”{}()\[\]\\]")
_LIST_LETTER = re.compile(r"^\W*([A-Z])\)", re.M)
_CLAUSE_END = re.compile(r"[.!;\n]| because | since |, as ")
_NOUN = r"(?:(?i:panel|region|option|picture|image|letter) )?"
_PLACE = r"(?i:[:,]? (?:top|bottom)[ -](?:left|right)| red| blue)?"
_VERDICT = r"(?:odd[ -](?:one|panel)(?:[ -]out)?|(?:slightly )?brighter(?: one| region)?)"
_OPENING = r"(?i:(?:(?:so|therefore|thus|no|in the first picture|I think|I believe|I'd say),? )*)"
# Each form is a whole clause, so "not B", "A or B" and "B is darker" are none of them.
_FORMS = [
    re.compile(form)
    for form in (
        rf"{_NOUN}([A-Z]){_PLACE}",
        rf"{_OPENING}(?i:(?:the |my )?(?:final |correct )?(?:answer|choice|{_VERDICT})"
        rf"(?: is:?|:) ?|it's |it is |I (?:choose|pick) ){_NOUN}([A-Z]){_PLACE}",
        rf"{_OPENING}{_NOUN}([A-Z]){_PLACE} "
        rf"(?:is|looks|appears)(?: to be)? (?:the )?{_VERDICT}(?: than {_NOUN}[A-Z]{_PLACE})?",
    )
]


class Reply(Typed):
    """`likelihoods` are the options' probabilities, where known. `model` is who answered.

    `processed` says what became of the pictures. `remarks` say what was unusual about the reply,
    in words that follow "3 replies".
    """

    text: str
    likelihoods: dict[str, float] | None = None
    model: str | None = None
    processed: str | None = None
    remarks: tuple[str, ...] = ()

    def shares(self, options: str) -> list[float] | None:
        """How the reply divides among the options, or None if it is no answer."""
        weights = self.likelihoods or {named_option(self.text, options) or "": 1.0}
        total = sum(weights.get(option, 0.0) for option in options)
        return [weights.get(option, 0.0) / total for option in options] if total > 0 else None


CUT_OFF = "ran out of tokens, which the parameter max_tokens limits"


def named_option(text: str, options: str) -> str | None:
    """The one option that the text gives as its answer. A mere mention of a letter is none."""
    plain = _DECORATION.sub("", _LIST_LETTER.sub(r"\1.", _THOUGHTS.sub("", text))).strip()
    if len(bare := plain.strip(".!'").upper()) == 1:
        return bare if bare in set(options) else None
    parts = _CLAUSE_END.split(re.sub(r"(?<=\w:)\s+", " ", plain))
    clauses = [clause for part in parts if (clause := " ".join(part.split()).rstrip(","))]
    found = [
        [match[1] for clause in clauses if (match := form.fullmatch(clause))] for form in _FORMS
    ]
    letters, verdicts = set(found[0]), set(found[1] + found[2])
    # A lone letter may head an entry in a list of the options, so it counts only at either end.
    at_an_end = any(_FORMS[0].fullmatch(clause) for clause in clauses[:1] + clauses[-1:])
    named = verdicts | letters if len(letters) == 1 and at_an_end else verdicts
    return named.pop() if len(named) == 1 and named <= set(options) else None
