"""Hypotheses in words."""

from __future__ import annotations

from sightbench.baselines.cvr.objects.evidence import Hypothesis
from sightbench.baselines.cvr.objects.measures import Matching, Statistic

_SUMMARIES = {
    "number": "the number of {of}",
    "share": "the number of {of}, as a share of all objects,",
    "range": "the range of the {term} {among}",
    "worst best": "the least {term} {among}, at its worst,",
    "trend across": "the left-to-right trend in the {term} {among}",
    "trend down": "the top-to-bottom trend in the {term} {among}",
    "trend with size": "the small-to-large trend in the {term} {among}",
}
_CLAIMS = {
    "different": "differs from the other three",
    "unusual": "departs from its usual value",
    "higher": "is higher",
    "lower": "is lower",
}
_FITS = {
    "mean": "the objects do not match those of the other three",
    "worst": "not every object matches one in the other three",
    "best": "even the closest object does not match one in the other three",
}


def in_words(hypothesis: Hypothesis) -> str:
    """A clause that can follow "In the odd panel,"."""
    measure = hypothesis.measure
    if isinstance(measure, Matching):
        both = "" if measure.first == measure.second else f" together with {measure.second}"
        return f"{_FITS[measure.fit]} in {measure.first}{both}"
    if measure.summary == "parity":
        return f"the number of {measure.subset} {_parity(hypothesis)}"
    return f"{_statistic(measure)} {_CLAIMS[hypothesis.claim]}"


def _parity(hypothesis: Hypothesis) -> str:
    if hypothesis.claim == "different":
        return "is odd where the other three's is even, or the reverse"
    is_odd = hypothesis.claim == "higher" or (
        hypothesis.claim == "unusual" and not hypothesis.usual
    )
    return "is odd" if is_odd else "is even"


def _statistic(statistic: Statistic) -> str:
    summary, term, subset, link = statistic
    each = "each object" if subset == "objects" else f"each of the {subset}"
    if not link:
        among = f"of {each}" if term.startswith("number") else f"of the {subset}"
    elif term.startswith(("difference", "departure", "distance", "angle seen")):
        among = f"between {each} and {link}"
    else:
        among = f"from {each} to {link}"
    term, comma, qualifier = term.partition(", ")
    among += f" ({qualifier})" if comma else ""
    template = _SUMMARIES.get(summary, f"the {summary} {{term}} {{among}}")
    return template.format(of=subset, term=term, among=among)
