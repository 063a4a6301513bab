"""A scientist's own images, masks and answers, as a set of stimuli like ours."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.files import digest
from sightbench.core.progress import progress
from sightbench.loaders.brightness import answers
from sightbench.loaders.brightness.answers import Design
from sightbench.loaders.brightness.configs import OWN
from sightbench.loaders.brightness.human import ASSIMILATION, CONTRAST, NEITHER, NEUTRAL, Finding
from sightbench.loaders.brightness.items import Choices, Item, Matches, StimulusSet
from sightbench.metrics.brightness import border_mean, difference, target_values

LEAST_LEAD = 0.25
"""A stimulus has a direction where one target leads the other by this share of its observers."""
SOURCE = "this experiment"


@dataclass(frozen=True)
class OwnStimulus:
    """`load` gives the checked image and mask. The other fields are as in `items`."""

    name: str
    ppd: float
    load: Callable[[], tuple[np.ndarray, np.ndarray]]
    condition: str = ""
    stands_for: int | None = None
    group: str = ""
    level: float | None = None


def build_experiment(stimuli: Sequence[OwnStimulus], given: answers.Answers) -> StimulusSet:
    """Copies are added as in our own tests."""
    _refuse_repeats([answers.name_key(stimulus.name) for stimulus in stimuli])
    designs = [_measure(each) for each in progress(stimuli, "Reading stimuli", unit="image")]
    _check_conditions(designs)
    directions = answers.read_sides(given, "directions", designs)
    effects = answers.read_matches(given, designs)
    chosen = answers.read_sides(given, "choices", designs)
    samples: Counter[tuple[str, int | None]] = Counter()
    items: list[Item] = []
    for stimulus, seen in zip(stimuli, designs, strict=True):
        name, condition, stands_for = stimulus.name, seen.condition, stimulus.stands_for
        item = Item(
            "",
            name,
            stimulus.ppd,
            Finding(targets=seen.targets),
            group=stimulus.group or ("" if condition in effects else stimulus.condition),
            level=stimulus.level,
            drawn_by=stimulus.load,
            content=seen.content,
        )
        if condition in effects:
            own, sample = effects[condition], samples[condition, stands_for]
            matches = Matches(condition, tuple(own.values()), sample, stands_for, tuple(own))
            samples[condition, stands_for] += 1
            item = replace(item, matches=matches)
        if name in directions:
            votes = {who: int(np.sign(sides.sum())) for who, sides in directions[name].items()}
            border = seen.border_difference
            finding = _finding(Counter(votes.values()), border)
            item = replace(item, finding=finding, border_difference=border, votes_by_observer=votes)
        if name in chosen:
            counts = {who: (int((own > 0).sum()), len(own)) for who, own in chosen[name].items()}
            first, total = map(sum, zip(*counts.values(), strict=True))
            counts.pop("", None)  # Nobody is named.
            item = replace(item, choices=Choices(first, total, seen.pixel_difference, counts))
        # Beside answers, a lone target that nobody matched has nothing to score.
        if item.pairs or item.matches or not given.sources:
            items += _with_copies(item)
    if not items:
        raise SightbenchError(
            "The experiment has nothing to score. Give stimuli with two targets, or matches."
        )
    _refuse_repeats([item.id.casefold() for item in items])
    return StimulusSet(OWN, tuple(items))


def _with_copies(item: Item) -> Iterator[Item]:
    yield item
    if item.finding.stratum:
        yield replace(item, turned=True, matches=None, choices=None)
    if item.choices:
        yield replace(item, transposed=True, finding=Finding(), matches=None)


def _measure(stimulus: OwnStimulus) -> Design:
    image, mask = stimulus.load()
    targets = int(mask.max())
    if targets not in (1, 2):
        raise SightbenchError(
            f"The mask of {stimulus.name} has {targets} targets. Number one or two, as 1 and 2 on "
            "a background of 0. For more, give each pair as a stimulus of its own."
        )
    if stimulus.stands_for is not None and (targets == 2 or stimulus.stands_for not in (1, 2)):
        raise SightbenchError(
            f"{stimulus.name} has stands_for {stimulus.stands_for}. That is for an image with one "
            "target, and says whether it is target 1 or 2 of its condition."
        )
    content = digest([image.shape, digest(image.tobytes()), digest(mask.tobytes())])
    condition = stimulus.condition or stimulus.name
    design = Design(stimulus.name, targets, condition, stimulus.stands_for, content)
    if targets == 1:
        return design
    own = difference(*target_values(image, mask).means)
    border = difference(*(border_mean(image, mask == target) for target in (1, 2)))
    return replace(design, pixel_difference=round(float(own), 8), border_difference=float(border))


def _finding(tally: Counter[int], border_difference: float) -> Finding:
    """`tally` counts the observers who saw target 1 brighter (1), neither (0), or target 2 (-1)."""
    first, neither, second = votes = tally[1], tally[0], tally[-1]
    if first == second or abs(first - second) < LEAST_LEAD * sum(votes):
        basis = "measured" if neither > first + second else "conflicting"
        return Finding(NEITHER, votes=votes, basis=basis, source=SOURCE)
    toward_border = int(np.sign(border_difference * (first - second)))
    stratum = (NEUTRAL, ASSIMILATION, CONTRAST)[toward_border]
    brighter = 1 if first > second else 2
    return Finding(brighter, stratum, votes=votes, basis="measured", source=SOURCE)


def _check_conditions(designs: Sequence[Design]) -> None:
    kinds: dict[str, Counter[tuple[int, int | None]]] = {}
    spellings: dict[str, str] = {}
    for design in designs:
        kinds.setdefault(design.condition, Counter())[design.targets, design.stands_for] += 1
        spelt = spellings.setdefault(answers.name_key(design.condition), design.condition)
        if spelt != design.condition:
            raise SightbenchError(
                f"The conditions {spelt} and {design.condition} differ only in spelling. "
                "Write them alike, or rename one."
            )
    for condition, counts in kinds.items():
        is_paired = set(counts) == {(1, 1), (1, 2)} and counts[1, 1] == counts[1, 2]
        if not is_paired and list(counts) not in ([(1, None)], [(2, None)]):
            raise SightbenchError(
                f"The images of the condition {condition} do not go together. Give them all the "
                "same number of targets, or one each and as many with stands_for 1 as with 2."
            )


def _refuse_repeats(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise SightbenchError(
                f"Two stimuli are called {name}, in some letter case or as a turned or transposed "
                "copy. Rename or remove one."
            )
