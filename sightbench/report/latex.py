"""Cells of text as LaTeX that fits an article's page. It needs only the package booktabs."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil

_PAGE_WIDTH_PT = 345  # Of the class article, at 10 points.
_PAGE_LINES = 42
_SMALL = 0.85  # The width of \footnotesize, as a share of 10 points'.
_SPREAD_SIZE = 0.88  # Spreads are in \scriptsize.
_NAME_WIDTH_PT, _TEXT_WIDTH_PT = 112, 62
_NUMBER = re.compile(r"[-−]?\d+\.\d+")
_SPREAD = re.compile(r"\[[−\d., ]+\]|± [\d.]+ \(\d+ seeds\)")
_WIDTHS_PT = {"ijlftr.,:;'[]()| ": 4.0, "0123456789": 5.0, "mwMW%@&#": 10.3, "−±+=<>×": 7.8}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{{{character}}}" for character in "[*"},  # They may follow a line's end.
    **{character: character for character in "“”\u2018\u2019\u2013—ßøØæÆœŒłŁ"},
    **{"\\": r"\textbackslash ", "~": r"\textasciitilde ", "^": r"\textasciicircum "},
    **{"−": "$-$", "±": r"$\pm$", "×": r"$\times$", "°": r"$^\circ$", "²": "$^2$"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def table(
    headings: Sequence[tuple[str, str]],
    rows: Sequence[Sequence[str]],
    aligns: str,
    title: str = "",
    notes: Sequence[str] = (),
) -> str:
    """Each heading has its group's and its own. `aligns` has l, c or r for each column.
    An empty row is a rule.

    A table that is too wide is set smaller with its text wrapped, and if need be in several parts.
    Each part repeats the columns up to the first of text, which name the rows.
    """
    columns = [[heading, *(row[at] for row in rows)] for at, (_, heading) in enumerate(headings)]
    widths = [max(map(_width, column)) for column in columns]
    for at, (group, _) in enumerate(headings):
        share = _width(group) / [each for each, _ in headings].count(group)
        widths[at] = max(widths[at], share)
    keys = max(aligns.find("l"), 0) + 1
    wraps: dict[int, float] = {}
    is_small = sum(widths) + 12 * (len(widths) - 1) > _PAGE_WIDTH_PT
    parts = [list(range(len(widths)))]
    if is_small:
        small = [width * _SMALL for width in widths]
        widths = [min(width, _TEXT_WIDTH_PT) for width in small]
        room = _PAGE_WIDTH_PT - sum(widths) - 6 * (len(widths) - 1) + widths[keys - 1]
        is_enough = room >= min(small[keys - 1], 0.8 * _TEXT_WIDTH_PT)
        widths[keys - 1] = min(small[keys - 1], int(room) if is_enough else _NAME_WIDTH_PT)
        wraps = {at: width for at, width in enumerate(widths) if width < small[at]}
        parts = list(_parts(widths, keys))
    tabulars = [
        _tabular([headings[at] for at in part], page, part, aligns, wraps)
        for part in parts
        for page in _pages(rows, {at: wraps[at] for at in part if at in wraps})
    ]
    body = "\\par\\medskip\\noindent\n".join(tabulars)
    if is_small:
        body = f"{{\\footnotesize\\setlength{{\\tabcolsep}}{{3pt}}%\n{body}\\par}}\n"
    top = f"{{\\raggedright\\bfseries {_wrapped(title)}\\par}}\\smallskip\\noindent\n" * bool(title)
    foot = "".join(f"{_wrapped(note)}\\par\n" for note in notes)
    return top + body + f"\\par\\smallskip{{\\scriptsize\\raggedright\n{foot}}}\n" * bool(foot)


def _parts(widths: Sequence[float], keys: int) -> Iterator[list[int]]:
    part = list(range(keys))
    for at in range(keys, len(widths)):
        if part[keys:] and sum(widths[each] + 6 for each in part) + widths[at] > _PAGE_WIDTH_PT:
            yield part
            part = list(range(keys))
        part.append(at)
    yield part


def _pages(rows: Sequence[Sequence[str]], wraps: dict[int, float]) -> list[list[Sequence[str]]]:
    pages: list[list[Sequence[str]]] = [[]]
    lines = 0
    for row in rows:
        own = max([1, *(ceil(_width(row[at]) * _SMALL / most) for at, most in wraps.items())])
        if lines + own > _PAGE_LINES and pages[-1]:
            pages.append([])
            lines = 0
        pages[-1].append(row)
        lines += own
    return pages


def _tabular(
    headings: Sequence[tuple[str, str]],
    rows: Sequence[Sequence[str]],
    part: Sequence[int],
    aligns: str,
    wraps: dict[int, float],
) -> str:
    def cell(text: str, at: int, share: int = 1, place: str = "t") -> str:
        if _NUMBER.fullmatch(text):
            return f"${text.replace('−', '-')}$"
        if _SPREAD.fullmatch(text):
            return rf"{{\scriptsize {_escaped(text)}}}"
        if at in wraps and _width(text) * _SMALL > wraps[at] * share:
            most = wraps[at] * share
            return rf"\parbox[{place}]{{{most}pt}}{{\raggedright {_wrapped(text, most)}\strut}}"
        return _escaped(text)

    lines = [rf"\begin{{tabular}}{{@{{}}{''.join(aligns[at] for at in part)}@{{}}}}", r"\toprule"]
    if any(group for group, _ in headings):
        tops, rules = [], []
        for group, members in groupby(range(len(part)), lambda at: headings[at][0]):
            first, *others = members
            text = cell(group, part[first], len(others) + 1, "b")
            edge = "@{}" * (first + len(others) + 1 == len(part))
            tops.append(rf"\multicolumn{{{len(others) + 1}}}{{c{edge}}}{{{text}}}")
            rules += [rf"\cmidrule(lr){{{first + 1}-{first + len(others) + 1}}}"] * bool(group)
        lines += [" & ".join(tops) + r" \\", " ".join(rules)]
    own = (cell(heading, at, place="b") for (_, heading), at in zip(headings, part, strict=True))
    lines += [" & ".join(own) + r" \\", r"\midrule"]
    for row in rows:
        if not row[0] and any(map(_SPREAD.fullmatch, row)):  # Close under its scores.
            name, _, rest = lines[-1].partition(" & ")
            if name.startswith(r"\parbox"):  # Its last line goes beside the spreads.
                name = rf"\raisebox{{0pt}}[\height][\dimexpr\depth-8pt]{{{name}}}"
            lines[-1] = f"{name} & {rest}[-3pt]"
        cells = " & ".join(cell(row[at], at) for at in part)
        lines.append(rf"{cells} \\" if any(row) else r"\midrule")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}%", ""])


def _width(text: str) -> float:
    """In points, at most."""

    def own(character: str) -> float:
        if _escaped(character).startswith("{[}U+"):
            return 60
        usual = 5.6 if character.islower() or character in "-_/" else 7.9
        return next((width for each, width in _WIDTHS_PT.items() if character in each), usual)

    return sum(map(own, text)) * (_SPREAD_SIZE if _SPREAD.fullmatch(text) else 1)


def _wrapped(text: str, most: float = _PAGE_WIDTH_PT / 2) -> str:
    """A word that is wider than `most` may break after a sign, and if need be anywhere."""

    def word(letters: str) -> str:
        pieces = re.findall(r"[^/_.-]+[/_.-]?|.", letters)
        if _width(letters) * _SMALL <= most:
            return _escaped(letters)
        return r"\allowbreak{}".join(map(word, pieces if pieces[1:] else letters))

    return " ".join(map(word, text.split()))


def _escaped(text: str) -> str:
    """A character that pdfLaTeX may not know is written as its code, so that any name compiles."""

    def own(character: str) -> str:
        base, *marks = list(unicodedata.normalize("NFD", character))
        if character in _ESCAPES or " " <= character <= "~":
            return _ESCAPES.get(character, character)
        if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
            return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
        if "α" <= character <= "ω" and character not in "ος":
            return f"$\\{unicodedata.name(character).split()[-1].lower().replace('md', 'mbd')}$"
        return f"{{[}}U+{ord(character):04X}]"

    return "".join(map(own, unicodedata.normalize("NFC", text)))
