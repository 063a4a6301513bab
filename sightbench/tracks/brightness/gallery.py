"""What Explore and `compare` show: the stimuli, with the target that each sees as brighter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sightbench.core.submission import Submission
from sightbench.loaders.brightness.configs import RANKED, Item, items_of
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.human import ALLAHAM, MURRAY
from sightbench.report.exhibits import Answer, Exhibit, Verdict
from sightbench.tracks.brightness.differences import differences_of
from sightbench.tracks.brightness.drawings import grey_drawing, marked_drawing
from sightbench.tracks.brightness.lookup import scored_items
from sightbench.tracks.brightness.submissions import BrightnessProtocol
from sightbench.tracks.exploring import NO_ANSWER, Entrant, Gallery

_ALL = "all"
_BASES = {
    "measured": "",
    "reported": "The direction is as {} report it, without counts of observers.",
    "transferred": "Not measured on this figure: the direction is model-labelled, from a related "
    "figure in {}.",
    "conflicting": "The evidence conflicts: see {}.",
    "unknown": "We know of no measurement on this figure.",
}
_STRATA = {
    "assimilation": "People see each target shift toward its border: assimilation.",
    "contrast": "People see each target shift away from its border: contrast.",
    "neutral": "The two targets have equally bright borders.",
}


def gallery_of(entrant: Entrant) -> BrightnessGallery:
    return BrightnessGallery(entrant.manifest.config)


def galleries(entrants: Sequence[Entrant]) -> list[BrightnessGallery]:
    configs = dict.fromkeys([RANKED, *(entrant.manifest.config for entrant in entrants)])
    return [BrightnessGallery(config) for config in configs]


class BrightnessGallery(Gallery):
    group_noun = "Family"
    item_noun = "Stimulus"

    def __init__(self, config: str) -> None:
        self.key = self.title = config

    def groups(self) -> Mapping[str, str]:
        families = (item.finding.family for item in items_of(self.key))
        return {_ALL: _ALL} | {family: family for family in families if family}

    def items(self, group: str) -> Mapping[str, str]:
        return {
            item.id: f"{item.name} ({item.collection}{', turned' * item.turned})"
            for item in items_of(self.key)
            if group in (_ALL, item.finding.family)
        }

    def answered_by(self, entrant: Entrant, group: str) -> bool:
        return entrant.manifest.config == self.key

    def exhibit(self, item: str, entrants: Sequence[Entrant]) -> Exhibit:
        stimulus = next(each for each in scored_items(self.key) if each.id == item)
        image, mask = draw(stimulus)
        notes = [
            f"It spans {image.shape[1] / stimulus.ppd:.3g}° × {image.shape[0] / stimulus.ppd:.3g}°."
            " A tick marks people's direction. Differences are between the targets' means, in "
            "each model's own units. Families, and the matching of the studies' targets to these "
            "numbers, are model-labelled."
        ]
        return Exhibit(
            title=item,
            lead=_STRATA.get(stimulus.finding.stratum or "", ""),
            drawings=[grey_drawing(image, "The stimulus"), marked_drawing(image, mask)],
            columns=(1, 1),
            answers=[people(stimulus), *(_answer(entrant, item) for entrant in entrants)],
            notes=notes,
        )


def brighter(sign: float, first: int = 1) -> str:
    """In words, the sign of the first target of a pair minus the second."""
    if np.isnan(sign):
        return "invalid"
    return f"{first + (sign < 0)} is brighter" if sign else "no difference"


def people(item: Item) -> Answer:
    finding = item.finding
    details = [_BASES[finding.basis].format(finding.source)]
    if finding.votes:
        first, neither, second = finding.votes[:: -1 if item.turned else 1]
        details.append(
            f"Of {sum(finding.votes)} observers in {ALLAHAM}, {first} chose target 1, {second} "
            f"target 2 and {neither} neither."
        )
    if finding.share is not None:
        details.append(
            f"In {MURRAY}, target {1 if item.turned else 2} was chosen on {finding.share:.0%} of "
            "trials."
        )
    if item.turned:
        details.append("They saw the figure unturned.")
    sign = item.expected_sign
    seen = "no data" if sign is None else ", ".join(brighter(sign, a) for a, _ in item.pairs)
    tag = "" if finding.basis in ("measured", "unknown") else finding.basis
    return Answer("People", seen, "people", " ".join(filter(None, details)), tag)


def _answer(entrant: Entrant, item: str) -> Answer:
    table = entrant.extract(_differences)
    if table is None or (rows := table[table["id"] == item]).empty:
        return Answer(entrant.name, NO_ANSWER, tag=entrant.tag)
    seen = [brighter(mean, 2 * pair + 1) for pair, mean in enumerate(rows["mean"])]
    sizes = [f"{row.targets} = {row.mean:z.3g}".replace("-", "−") for row in rows.itertuples()]
    is_judged = entrant.manifest.protocol["output"] == "judgement"
    score = rows["score"].mean()
    verdict: Verdict = "right" if score == 1 else "wrong" if score == 0 else "neither"
    detail = "a judgement, without a map" if is_judged else f"target {'; '.join(sizes)}"
    return Answer(entrant.name, ", ".join(seen), verdict, detail, entrant.tag)


def _differences(submission: Submission) -> pd.DataFrame:
    output = BrightnessProtocol.model_validate(submission.manifest.protocol).output
    return differences_of(submission, output)[["id", "targets", "mean", "score"]]
