"""A comparison as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from sightbench.core.stats import RESAMPLES, Score, sample_size
from sightbench.core.version import VERSION
from sightbench.report import exhibits
from sightbench.report.comparison import Pair
from sightbench.report.comparison_text import remarks

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --first: #2B83BA; --second: #D5651A; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
h1, h2, h3, p, li, summary { overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; } h3 { font-size: 1.05rem; margin-top: 1.8rem; }
h2 { font-size: 1.3rem; margin: 2.5rem 0 0; padding-top: 1rem; border-top: 1px solid var(--line); }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem 1.1rem .3rem 0; text-align: right; white-space: nowrap; }
th { white-space: normal; vertical-align: bottom; max-width: 14rem; overflow-wrap: break-word; }
td:first-child, th:first-child { text-align: left; }
tr { border-bottom: 1px solid var(--line); }
.muted, footer { opacity: .75; font-size: .9rem; } footer { margin-top: 3rem; }
.first { color: var(--first); } .second { color: var(--second); }
.gap { width: 160px; height: 14px; stroke: currentColor; fill: currentColor; }
details { margin: .8rem 0; } summary { cursor: pointer; font-weight: 600; }
"""


@dataclass(frozen=True)
class Chapter:
    """`pictures` has markup that is safe already, for some of the pair's parts."""

    title: str
    question: str
    glossary: Mapping[str, str]
    pair: Pair
    pictures: Mapping[str, str]


def report_html(names: Sequence[str], chapters: Sequence[Chapter], left_out: Sequence[str]) -> str:
    title = escape(f"{names[0]} compared with {', '.join(names[1:])}")
    verdicts = [f"{chapter.title}: {chapter.pair.verdict()}" for chapter in chapters]
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{title}</title><style>{_STYLE}{exhibits.STYLE}</style></head>
<body><h1>{title}</h1>
{_list([*verdicts, *left_out])}
{"".join(map(_chapter, chapters))}
<footer>Intervals are 95% percentile intervals from {RESAMPLES:,} bootstrap resamples, the same for
both models, with no correction for the number of comparisons. Items that are picked for a large
difference overstate it. Made with sightbench {VERSION}.</footer></body></html>
"""


def _chapter(chapter: Chapter) -> str:
    pair = chapter.pair
    a, b = map(escape, pair.names)
    heads = [f'<span class="first">{a}</span>', f'<span class="second">{b}</span>', "Difference"]
    ends = [abs(end or 0) for gap in pair.differences.values() for end in (gap.low, gap.high)]
    scores = [
        [
            f'<abbr title="{escape(chapter.glossary.get(name, ""))}">{escape(name)}</abbr>',
            *(f"{result.scores[name].value:z.3f}" for result in (pair.first, pair.second)),
            str(gap),
            _interval(gap, max(ends) or 1),
            escape(sample_size(gap)),
        ]
        for name, gap in pair.differences.items()
    ]
    meaning = f"{pair.leading}: {chapter.glossary.get(pair.leading, '')}"
    return f"""<section><h2>{escape(f"{chapter.title} ({pair.first.manifest.config})")}</h2>
<p class="muted">{escape(chapter.question)}</p>
<p><b>{escape(pair.verdict())}</b> Differences are {a} minus {b}.</p>
{_table(["Score", *heads[:2], "Difference [95% interval]", "", "n"], scores)}
<div class="muted">{_list([meaning, *remarks(pair)])}</div>
{_parts(chapter, heads)}</section>
"""


def _parts(chapter: Chapter, heads: Sequence[str]) -> str:
    pair = chapter.pair
    if pair.most_different.empty:
        return ""
    rows = [
        [escape(part), *(f"{value:z.3f}" for value in values)]
        for part, *values in pair.most_different.itertuples(index=False)
    ]
    pictures = [
        f"<details{'' if place else ' open'}><summary>{escape(part)}</summary>{picture}</details>"
        for place, (part, picture) in enumerate(chapter.pictures.items())
    ]
    heading = f"<h3>Where they differ most in {escape(str(pair.parts_score))}</h3>"
    return "".join([heading, _table(["", *heads], rows), *pictures])


def _interval(gap: Score, reach: float) -> str:
    """The interval about a line at zero, in the colour of the model that it favours."""
    if gap.low is None or gap.high is None:
        return ""
    low, value, high = (80 + 74 * x / reach for x in (gap.low, gap.value, gap.high))
    side = "first" if gap.low > 0 else "second" if gap.high < 0 else ""
    return (
        f'<svg class="gap {side}" viewBox="0 0 160 14" aria-hidden="true">'
        f'<path d="M80 0v14" stroke="#888"/><path d="M{low:.1f} 7H{high:.1f}" stroke-width="2"/>'
        f'<circle cx="{value:.1f}" cy="7" r="3"/></svg>'
    )


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Of cells that are markup already."""
    lines = ["".join(f"<th>{cell}</th>" for cell in head)]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    return (
        f'<div class="scroll"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table></div>'
    )


def _list(texts: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in texts)}</ul>"
