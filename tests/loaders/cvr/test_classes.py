"""The repairs to the tasks that sort objects by size, shape or colour."""

from collections import Counter
from itertools import pairwise

import pytest

from sightbench.loaders.cvr.problems import make_problem

pytestmark = pytest.mark.parametrize("split", ["test", "test_gen"])


def problems(task, split, count=40):
    return [make_problem(task, split, index).panels for index in range(count)]


def hue(shape):
    return shape.colour.hue


@pytest.mark.parametrize("task", [60, 61, 62, 83])
def test_size_classes_differ_in_drawn_pixels(task, split):
    for panels in problems(task, split):
        for panel in panels:
            widths = {s.size: s.pixel_box[2] - s.pixel_box[0] + 1 for s in panel}
            assert min(widths.values()) >= 7
            assert all(b - a >= 2 for a, b in pairwise(sorted(widths.values())))


@pytest.mark.parametrize(
    ("task", "feature"), [(61, lambda s: s.size), (68, lambda s: s.contour), (77, hue)]
)
def test_a_class_of_one_is_as_common_in_rule_panels_as_in_odd_ones(task, feature, split):
    lone = [
        [1 in Counter(map(feature, panel)).values() for panel in (rule, odd)]
        for rule, _, _, odd in problems(task, split, 200)
    ]
    in_rule, in_odd = map(sum, zip(*lone, strict=True))
    assert abs(in_rule - in_odd) < 40


@pytest.mark.parametrize("task", [64, 70, 94])
def test_only_the_odd_panel_shows_a_contour_in_two_hues(task, split):
    for panels in problems(task, split):
        mixed = [len({(s.contour, hue(s)) for s in p}) > len(set(map(hue, p))) for p in panels]
        assert mixed == [False, False, False, True]


def test_the_number_of_hues_does_not_replace_contact(split):
    for panels in problems("task_color_contact", split):
        assert len({len(set(map(hue, panel))) for panel in panels}) == 1
