"""What Explore and `compare` show: the stimuli, with the target that each sees as brighter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sightbench.core.submission import Submission
from sightbench.loaders.brightness.configs import BATTERY, ILLUSIONS, OWN, TESTS
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.human import ALLAHAM, MURRAY
from sightbench.loaders.brightness.items import Item, StimulusSet
from sightbench.metrics.brightness import direction_scores
from sightbench.tracks.brightness.options import stimuli_of
from sightbench.tracks.brightness.scoring import predictions_of
from sightbench.tracks.brightness.submissions import Predictions, pair_difference
from sightbench.views.brightness.drawings import grey_drawing, marked_drawing
from sightbench.views.gallery import ALL, NO_ANSWER, Gallery, Outcome, ShownEntry
from sightbench.views.item_view import Answer, ItemView, Verdict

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


def gallery_of(entry: ShownEntry, data_dir: Path | None) -> BrightnessGallery | None:
    config = entry.manifest.config
    is_absent = config == OWN and data_dir is None
    return None if is_absent else BrightnessGallery(stimuli_of(config, data_dir))


def galleries(entries: Sequence[ShownEntry], data: Mapping[str, Path]) -> list[BrightnessGallery]:
    """The battery is shown as its three tests, on whose boards its entries stand too."""
    answered = {entry.manifest.config: None for entry in entries}
    configs = dict.fromkeys([ILLUSIONS, *(name for name in TESTS if name in answered), *answered])
    shown = [name for name in configs if name != BATTERY and (name != OWN or name in data)]
    return [BrightnessGallery(stimuli_of(name, data.get(name))) for name in shown]


class BrightnessGallery(Gallery):
    group_noun = "Family"
    item_noun = "Stimulus"
    mistake = "sees the opposite way from people"

    def __init__(self, stimuli: StimulusSet) -> None:
        self.stimuli = stimuli
        self.key = self.title = stimuli.config

    def groups(self) -> Mapping[str, str]:
        families = (item.finding.family or item.group for item in self.stimuli.items)
        return {ALL: ALL} | {family: family for family in families if family}

    def items(self, group: str) -> Mapping[str, str]:
        return {
            item.id: item.id.removeprefix(f"{self.stimuli.config}-")
            for item in self.stimuli.items
            if group in (ALL, item.finding.family or item.group)
        }

    def answered_by(self, entry: ShownEntry, group: str) -> bool:
        return entry.manifest.dataset.digest == self.stimuli.digest

    def example(self, part: str, entries: Sequence[ShownEntry]) -> str:
        shown_in = (i.id for i in self.stimuli.items if i.matches and i.matches.condition == part)
        return next(shown_in, part)

    def outcomes(self, entry: ShownEntry, group: str) -> Mapping[str, Outcome]:
        """The directions of an entry's effects, whatever their sizes."""
        given, outcomes = entry.extract(_Reader(self.stimuli)) or {}, {}
        for item in (item for item in self.stimuli.items if item.id in given):
            sizes = [pair_difference(given[item.id], first) for first, _ in item.pairs]
            sizes = sizes or _effects(entry, item)
            people_sign = _peoples_sign(item)
            if sizes:
                wrong = bool(people_sign) and not direction_scores(sizes, people_sign).any()
                outcomes[item.id] = Outcome(tuple(map(brighter, sizes)), wrong)
        return outcomes

    def view(self, item: str, entries: Sequence[ShownEntry]) -> ItemView:
        stimulus = self.stimuli.by_id[item]
        image, mask = draw(stimulus)
        height_deg, width_deg = np.divide(image.shape, stimulus.ppd)
        note = f"It spans {width_deg:.3g}° × {height_deg:.3g}°. " + (
            "A tick marks people's direction. Differences are between the targets' means, in "
            "each model's own units."
            if stimulus.pairs
            else "Each image has one target. An effect is target 1 minus target 2 (in betz2015, "
            "dark bar minus light bar), over this condition's images. People and each model have "
            "their own units, so compare how effects change between conditions, not their sizes."
        )
        if stimulus.finding.family:
            note += (
                " Families, and the matching of the studies' targets to these numbers, are "
                "model-labelled."
            )
        outlines = {1: "The target is blue", 2: "Target 1 is blue, and 2 orange"}.get(
            int(mask.max()), "Targets 1 and 3 are blue, and 2 and 4 orange"
        )
        answers = [_answer(entry, stimulus, self.stimuli) for entry in entries]
        return ItemView(
            title=item,
            lead=_STRATA.get(stimulus.finding.stratum or "", ""),
            drawings=[grey_drawing(image, "The stimulus"), marked_drawing(image, mask, outlines)],
            columns=(1, 1),
            answers=[people(stimulus), *answers],
            notes=[note],
        )


def brighter(sign: float, first: int = 1) -> str:
    """In words, the sign of the first target of a pair minus the second."""
    if np.isnan(sign):
        return "invalid"
    return f"{first + (sign < 0)} is brighter" if sign else "no difference"


def people(item: Item) -> Answer:
    finding = item.finding
    if item.matches and not finding.votes:
        effects = pd.Series(item.matches.effects, dtype=float).dropna()
        detail = f"The mean of {len(effects)} observers in {item.matches.condition}."
        return Answer("People", f"an effect of {_signed(effects.mean())}", "people", detail)
    if item.choices and not finding.votes:
        detail = f"Target 1 was chosen in {item.choices.first} of {item.choices.total} choices."
        detail += " They saw the figure untransposed." * item.transposed
        return Answer("People", brighter(_peoples_sign(item)), "people", detail)
    details = [_BASES[finding.basis].format(finding.source)]
    if finding.votes:
        study = ALLAHAM if item.collection else finding.source
        first, neither, second = finding.votes[:: -1 if item.turned else 1]
        details.append(
            f"Of {sum(finding.votes)} observers in {study}, "
            f"{first} chose target 1, {second} target 2 and {neither} neither."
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


def _peoples_sign(item: Item) -> float:
    if item.finding.votes or not (item.choices or item.matches):
        return item.expected_sign or 0
    if item.choices:
        return float(np.sign(2 * item.choices.first - item.choices.total))
    return float(np.sign(np.nanmean(np.array(item.matches and item.matches.effects, float))))


def _answer(entry: ShownEntry, item: Item, stimuli: StimulusSet) -> Answer:
    given = entry.extract(_Reader(stimuli))
    if given is None or item.id not in given:
        return Answer(entry.name, NO_ANSWER, tag=entry.tag)
    if item.matches and not item.pairs:
        own = _effects(entry, item)
        seen = f"an effect of {_signed(own[0])}" if own else NO_ANSWER
        detail = f"this image's target has {_signed(given[item.id][1]['mean'])}"
        return Answer(entry.name, seen, detail=detail, tag=entry.tag)
    means = {pair: pair_difference(given[item.id], pair[0]) for pair in item.pairs}
    seen = ", ".join(brighter(mean, first) for (first, _), mean in means.items())
    sizes = [f"{first} − {second} = {_signed(mean)}" for (first, second), mean in means.items()]
    is_judged = entry.manifest.protocol["output"] == "judgement"
    sign = _peoples_sign(item)
    score = direction_scores(list(means.values()), sign).mean() if sign else 0.5
    verdict: Verdict = "right" if score == 1 else "wrong" if score == 0 else "neither"
    detail = "a judgement, without a map" if is_judged else f"target {'; '.join(sizes)}"
    return Answer(entry.name, seen, verdict, detail, entry.tag)


def _effects(entry: ShownEntry, item: Item) -> list[float]:
    """The entry's effect in the item's condition of matching, if it has one."""
    table = entry.result.tables.get("matches")
    if table is None or item.matches is None:
        return []
    return list(table.effect[table.condition == item.matches.condition])


def _signed(value: float) -> str:
    return f"{value:z.3g}".replace("-", "−")


@dataclass(frozen=True)
class _Reader:
    """Readers of the same stimuli are equal, so an entry is read only once."""

    stimuli: StimulusSet

    def __call__(self, submission: Submission) -> Predictions:
        return predictions_of(submission, self.stimuli)
