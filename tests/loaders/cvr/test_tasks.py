"""What must be true of every task. Choose a family with `-k <its module's name>`."""

from itertools import combinations

import numpy as np
import pytest
from scipy import ndimage

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr.grammar import Panel
from sightbench.loaders.cvr.grammar.declaration import AgreementOnOne
from sightbench.loaders.cvr.problems import SPLITS, make_problem
from sightbench.loaders.cvr.registry import TASK_NAMES, get_task

EIGHT_WAYS = np.ones((3, 3), bool)


def family_and_name(name):
    try:
        return f"{get_task(name).sample.__module__.rpartition('.')[2]}-{name}"
    except SightbenchError:
        return f"undeclared-{name}"


@pytest.fixture(params=TASK_NAMES, ids=family_and_name)
def task(request):
    return get_task(request.param)


def problems_of(task, count):
    return [make_problem(task, split, k) for split in ("test", "test_gen") for k in range(count)]


def outline_mask(shape):
    canvas = np.zeros((128, 128), np.uint8)
    Panel([shape]).paint(canvas, [1])
    return canvas > 0


def relations_by_scipy(panel):
    """Touching pairs and (container, content) pairs. Fails on a pair that is neither nor apart."""
    outline = {shape: outline_mask(shape) for shape in panel}
    halo = {shape: ndimage.maximum_filter(outline[shape], 5) for shape in panel}
    interior = {}
    for shape in panel:
        regions, _ = ndimage.label(~outline[shape])
        interior[shape] = regions > 1
    touching, nested = set(), set()
    for a, b in combinations(panel, 2):
        if (outline[a] & outline[b]).any():
            assert not (outline[a] & interior[b]).any()
            assert not (outline[b] & interior[a]).any()
            touching.add(frozenset((a, b)))
        else:
            assert not (halo[a] & outline[b]).any()
            nested |= {(p, q) for p, q in ((a, b), (b, a)) if interior[p][outline[q]].all()}
    return touching, nested, np.any(list(outline.values()), axis=0)


def pieces(pixels):
    """The number of pieces of ink, having checked that two white pixels separate any two."""
    ink = pixels.min(axis=2) < 255
    count = ndimage.label(ink, EIGHT_WAYS)[1]
    assert ndimage.label(ndimage.maximum_filter(ink, 2), EIGHT_WAYS)[1] == count
    assert ink[1:-1, 1:-1].sum() == ink.sum()
    return count


def test_it_is_described(task):
    assert TASK_NAMES[task.index] == task.name
    assert task.relations
    for sentence in (task.rule, *task.departures, *task.exempt.values()):
        assert sentence[0].isupper()
        assert sentence.endswith(".")


def test_the_checker_finds_the_odd_panel_wherever_it_is(task):
    for k, problem in enumerate(problems_of(task, 8)):
        panels = [task.panel(reversed(panel.shapes)) for panel in problem.panels]
        panels.insert(k % 4, panels.pop())
        assert task.check.answer(panels) == k % 4


def test_the_checker_refuses_tampered_problems(task):
    for problem in problems_of(task, 4):
        first, second, third, odd = problem.panels
        if isinstance(task.check, AgreementOnOne):
            # One copy can give three panels another feature in common, which is a valid problem.
            second = third = first
        assert task.check.answer([first, second, third, first]) is None
        assert task.check.answer([first, second, odd, odd]) is None


def test_contact_containment_and_gaps_hold_in_the_pixels(task):
    for problem in problems_of(task, 2):
        for panel, pixels in zip(problem.panels, problem.render(), strict=True):
            touching, nested, ink = relations_by_scipy(panel)
            assert touching == set(map(frozenset, panel.contacts))
            assert nested == {(shape, held) for shape in panel for held in panel.contents(shape)}
            assert not touching or "contact" in task.relations
            assert not nested or "inside" in task.relations
            assert np.array_equal(ink, pixels.min(axis=2) < 255)


def test_a_larger_image_has_the_same_pieces(task):
    size = (150, 224, 256, 300)[task.index % 4]
    for problem in problems_of(task, 1):
        assert list(map(pieces, problem.render(size))) == list(map(pieces, problem.render()))


def test_problems_repeat_exactly_and_no_two_splits_or_seeds_share_one(task):
    keys = [(split, index, seed) for split in SPLITS for index in (0, 1) for seed in (0, 1)]
    made = {key: make_problem(task, *key).panel_pngs() for key in keys}
    assert len({file for files in made.values() for file in set(files)}) == sum(
        len(set(files)) for files in made.values()
    )
    for key in keys[::-5]:
        assert make_problem(task, *key).panel_pngs() == made[key]
