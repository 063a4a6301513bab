"""Which option a written reply gives as its answer."""

from __future__ import annotations

import re

_THOUGHT = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|analysis|scratchpad)"
_THOUGHTS = re.compile(
    rf"\A.*(?:[<\[◁]\|?(?:/|end_(?:of_)?){_THOUGHT}\|?[>\]▷]|<channel\|>|<unused95>|assistantfinal"
    r"|<\|channel\|>final.*?<\|message\|>)",
    re.S | re.I,
)
# A thought that is never closed, or the end of the turn: nothing from there on is the answer.
_REST = re.compile(
    rf"(?:[<\[◁]\|?(?:begin_of_|start_)?{_THOUGHT}\|?[>\]▷]|<\|channel\|?>|<unused94>|</s>|<eos>"
    r"|<[|\uff5c]?(?:im_end|eot(?:_id)?|end|return|turn|endoftext"
    r"|end[_▁]of[_▁](?:turn|text|utterance|sentence)\w*)[|\uff5c]?>).*",
    re.S | re.I,
)
_ANSWER_MARK = re.compile(r"\\boxed|<answer>|<\|begin_of_box\|>")
_DECORATION = re.compile(
    r"```\w*|\\text\w*|</answer>|<\|\w+\|>|<(?:s|pad)>|[*_`#$\"“”{}()\[\]\\]"
    r"|(?<!\w)['\u2018]|['’](?!\w)"
)
_LIST_LETTER = re.compile(r"^[^\w\n]*([A-Z])\)(?= +[A-Z][a-z]| +[a-z]+$)", re.M)
_PLACES = [
    f"(?:{row})[ -]{side}" for row in ("top|upper", "bottom|lower") for side in ("left", "right")
]
_COLOURS = ("red", "blue")

_NOUN = "(?:panel|region|option|picture|image|letter|quadrant|quarter|corner|target|one)"
_POINTER = "|".join((*_PLACES, *_COLOURS))
_NAME = rf"(?:the )?(?:(?:{_POINTER}) )?(?:{_NOUN},? )?(?:labell?ed |marked )?"
# Not the article "A", the pronoun "I", or the first of "A or B" and "A, B and C".
_LETTER = (
    r"(?P<letter>(?-i:[A-H]))(?![\w'’]|-\w)"
    r"(?!,? ?(?:or|and|/)(?: maybe| perhaps| possibly)? ?"
    rf"{_NAME}(?-i:[A-H])\b(?! (?:is|are|has)\b))"
    r"(?!, (?-i:[A-H])(?:[.,]| or| and|$))"
)
_OPTION = (
    rf"(?!(?-i:A) (?!(?:because|since|as|which|is|looks|appears|seems|in|at|with|and|it|red|blue"
    rf"|top|bottom|upper|lower|differs|stands|does|breaks|contains|has)\b)(?-i:[a-z])){_NAME}{_LETTER}"
    rf"(?:[:,]? (?:in |at )?(?:the )?(?:{_POINTER})(?: {_NOUN})?,?)?"
)
_ADVERB = r"(?:(?:\w+ly|therefore|thus|then|most|much|a bit|a little|somewhat) ){0,4}"
_IS = r"(?:is|(?:would|must|should|will|has to) be|(?:looks|appears|seems)(?: to be)?)\b"
_ODD = r"(?:odd[ -](?:one|panel)(?:[ -]out)?|outlier|(?:brighter|lighter)(?! (?:backgr|surround)))"
_ANSWER = r"(?:answer|choice|guess)"
_DIFFERS = (
    r"(?:differs|stands out|breaks the|does(?: not|n't) (?:follow|fit|belong)"
    rf"|{_IS} {_ADVERB}different)"
)
_OPENING = re.compile(rf"{_OPTION}(?= ?(?:$|[.,:;!—–]|- |because|since|as ))", re.I | re.M)
_CLOSING = re.compile(
    rf"(?:^ ?|[.!:] |\b(?:so|thus|therefore|I think),? ){_OPTION}[.!]?\Z", re.I | re.M
)
_ENTRY = re.compile(rf"(?:^[^\w\n]*|[.,;] ){_OPTION} ?[:.—–-] ?\w", re.I | re.M)

_STATED = (
    rf"\b{_ANSWER}(?: \w+){{0,4}}?(?: {_IS}:?|:| -) ?{_ADVERB}{_OPTION}",
    rf"\b(?:I|I'd|I'll|I would|I will) (?:choose|pick|select|say|go with) {_OPTION}"
    r"(?! (?:is|has|looks|appears|seems)\b)",
    rf"\b{_OPTION} {_IS} {_ADVERB}(?:the |my )?(?:correct |right |best |final )?{_ANSWER}",
    rf"\b(?:the correct|the right|the best|^ ?the) {_NOUN} {_IS}:? {_ADVERB}{_OPTION}",
    rf"\b{_OPTION} {_IS} {_ADVERB}(?:correct(?= ?(?:[.,;:!]|$|because|since))|the correct {_NOUN})",
)
_DESCRIBED = (
    rf"\b{_ODD}(?: (?!than)\w+){{0,4}}?(?: {_IS}:?|:) ?{_ADVERB}{_OPTION}"
    r"(?! (?:is|has|looks|appears|seems)\b)",
    rf"\b{_OPTION} {_ADVERB}{_IS} {_ADVERB}(?:the )?{_ODD}",
    rf"\bit(?:'s| {_IS}) {_ADVERB}{_OPTION}(?! that| which)",
    rf"\b{_NOUN} (?:that|which) {_DIFFERS}(?: \w+){{0,4}}? {_IS}:? {_ADVERB}{_OPTION}",
)
_IMPLIED = (
    rf"\b{_OPTION} (?:{_DIFFERS}|{_IS} {_ADVERB}the (?:only|one)|contains the (?!same))",
    rf"\b(?:is|lies|appears|located|found|it's) (?:in|at) {_OPTION}",
)
# In front of a statement and in its clause, these take it back or make it about something else.
_WITHDRAWN = re.compile(
    r"(?:\b(?:not|cannot|if|whether|unless|neither|nor)\b|n['’]t\b)(?:(?!\bbut\b)[^,;:])*$"
    rf"|\b(?:of|around|surrounding|behind|than|or|nor) {_NAME}$|(?-i:\b[A-H]) ?(?:and|/) ?$",
    re.I,
)
_CORRECTION = re.compile(
    r"\b(?:final|actually|wait|but it|however|correction|no[,.]|on (?:second thought|closer))", re.I
)
_DOUBT = re.compile(r"\b(?:wait|hmm+|let me re|on second thought|or (?:maybe|perhaps))", re.I)


def named_option(text: str, options: str) -> str | None:
    """The option that a reply settles on, or None if it hedges, refuses or only mentions letters.

    A stated answer ("Answer: B") outweighs a description ("B looks brighter"), and that outweighs
    a hint ("B differs in size"). Statements of equal weight must agree, unless the last one
    corrects the others.

    >>> named_option("Based on the image, the answer is B.", "ABCD")
    'B'
    """
    plain = _plain(text, options)
    if len(bare := plain.strip(".!").upper()) == 1:
        return bare if bare in set(options) else None
    headings = _headings(plain)
    stated, described, implied = (_find(forms, plain) for forms in (_STATED, _DESCRIBED, _IMPLIED))
    corrections = [
        (end, letter)
        for end, letter in described
        if stated and _corrects(plain, stated[-1][0], end)
    ]
    found = sorted([*(stated + corrections or described), *headings]) or implied
    if not found or _DOUBT.search(plain, found[-1][0]):
        return None
    end, letter = found[-1]
    rivals = [place for place, other in found if other != letter]
    settled = not rivals or _corrects(plain, rivals[-1], end)
    return letter if settled and letter in options else None


def end_of_thoughts(text: str) -> int:
    return thoughts.end() if (thoughts := _THOUGHTS.match(text)) else 0


def _plain(text: str, options: str) -> str:
    """Without reasoning and markup. A reply with no letter gets that of its corner or colour."""
    text = _ANSWER_MARK.sub(" Answer: ", _REST.sub("", text[end_of_thoughts(text) :]))
    text = _DECORATION.sub("", _LIST_LETTER.sub(r"\1.", text))
    text = re.sub(r"[^\S\n]+", " ", re.sub(r"(?<=[a-z]:)\s+", " ", text)).strip()
    small = r"(?i)\b(answer(?::| is) )([a-d])\b(?! \w)"
    text = re.sub(small, lambda own: own[1] + own[2].upper(), text)
    if not re.search(r"\b[B-D]\b|\bA\b(?! (?!is )[a-z])", text):
        pointers = _PLACES if len(options) == len(_PLACES) else _COLOURS
        for pointer, letter in zip(pointers, options, strict=False):
            text = re.sub(rf"(?i)(?:the )?\b{pointer}\b(?: {_NOUN})?", f"panel {letter}", text)
    return text


def _find(forms: tuple[str, ...], text: str) -> list[tuple[int, str]]:
    """Where each statement of these forms ends, and its letter. A question states nothing."""
    return sorted(
        (sentence.start() + match.end(), match["letter"])
        for sentence in re.finditer(r"[^.!?\n]+[.!?]?", text)
        if not sentence[0].endswith("?")
        for form in forms
        for match in re.finditer(form, sentence[0], re.I)
        if not _WITHDRAWN.search(sentence[0], max(0, match.start() - 80), match.start())
    )


def _headings(text: str) -> list[tuple[int, str]]:
    """A letter that opens the reply or stands alone at its end, unless it heads a list's entry."""
    opening, closing = _OPENING.match(text), _CLOSING.search(text)
    entries = {match.start("letter"): match["letter"] for match in _ENTRY.finditer(text)}
    listed = entries if len(set(entries.values())) > 1 else {}
    ends = [match for match in (opening, closing) if match and match.start("letter") not in listed]
    return [(match.end(), match["letter"]) for match in ends]


def _corrects(text: str, earlier: int, later: int) -> bool:
    return bool(_CORRECTION.search(text, earlier, later))
