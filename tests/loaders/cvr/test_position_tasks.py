"""`agree_on_one`, and what the standard split fixes although the checks allow either way."""

import pytest

from sightbench.loaders.cvr.grammar import agree_on_one
from sightbench.loaders.cvr.problems import make_problem


def answer(*panels, rivals=None):
    return agree_on_one(lambda panel: panel, rivals).answer(panels)


def test_the_odd_panel_departs_from_a_feature_that_the_others_share():
    assert answer({"x": 0, "y": 0}, {"x": 1, "y": 0}, {"x": 0, "y": 1}, {"x": 0, "y": 1}) == 1


def test_a_feature_that_all_four_share_does_no_harm():
    assert answer(*[{"x": 0, "y": 0}] * 3, {"x": 0, "y": 1}) == 3


def test_an_unclear_feature_neither_agrees_nor_differs():
    assert answer({"x": 0}, {"x": 0}, {"x": 0}, {}) is None
    assert answer({"x": 0}, {"x": 0}, {}, {"x": 1}) is None


def test_three_panels_must_share_one_and_the_same_feature():
    pairwise_only = {"x": 0, "y": 0}, {"x": 0, "z": 0}, {"y": 0, "z": 0}
    assert answer(*pairwise_only, {"x": 1, "y": 1, "z": 1}) is None


def test_two_features_that_point_to_different_panels_give_no_answer():
    assert answer({"x": 0, "y": 1}, {"x": 0, "y": 0}, {"x": 0, "y": 0}, {"x": 1, "y": 0}) is None


def test_a_rival_can_spoil_an_answer_but_not_give_one():
    marked, plain = {"x": 0}, {"x": 0}

    def rivals(panel):
        return {"marked": panel is marked}

    assert answer(plain, plain, plain, {"x": 1}, rivals=rivals) == 3
    assert answer(marked, plain, plain, {"x": 1}, rivals=rivals) is None
    assert answer(plain, plain, plain, marked, rivals=rivals) is None


def rank_of_lowest(panel):
    return max(range(len(panel)), key=lambda k: panel[k].y)


def filled_on_the_left(panel):
    return all((shape.x < 0.5) == bool(panel.contents(shape)) for shape in panel.outermost)


def content_on_the_left(panel):
    container, content = panel.nested[0]
    return content.x < container.x


def container_on_top(panel):
    heights = sorted(shape.y for shape in panel.outermost)
    return {heights[0]: True, heights[2]: False}[panel.nested[0][0].y]


def right_column_is_half(panel):
    return 2 * sum(shape.x == panel[-1].x for shape in panel) == len(panel)


@pytest.mark.parametrize(
    ("number", "read", "usual"),
    [
        (14, lambda panel: 2 * sum(shape.x > 0.5 for shape in panel) > len(panel), True),
        (15, rank_of_lowest, None),
        (24, filled_on_the_left, True),
        (25, content_on_the_left, True),
        (27, container_on_top, None),
        (32, right_column_is_half, True),
    ],
)
def test_the_standard_split_keeps_to_the_original_direction(number, read, usual):
    for index in range(30):
        *rule, odd = map(read, make_problem(number, "train", index).panels)
        assert set(rule) == {rule[0] if usual is None else usual}
        assert odd != rule[0]
