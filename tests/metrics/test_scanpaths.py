import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sightbench.metrics.search.scanpaths import (
    CELL,
    GRID,
    Scanpath,
    as_fixations,
    cells,
    crop,
    folds,
    hits,
    merge,
    move_box,
    outside,
)

SCENE = (768, 1024)
BOX = (155, 130, 227, 202)
points = st.lists(st.tuples(st.floats(-50, 1100), st.floats(-50, 800)), max_size=12)


def scanpath(fixations):
    return Scanpath("01", as_fixations(fixations), True, SCENE, (32, 32), BOX, 16)


def test_all_four_edges_of_the_widened_box_are_inside():
    edges = as_fixations([(114, 139), (218, 243), (113.9, 150), (150, 243.1)])
    assert hits(edges, BOX, (33, 32)).tolist() == [True, True, False, False]
    assert hits(as_fixations([(130, 155), (129, 155)]), BOX, CELL).tolist() == [True, False]


def test_merging_compares_the_midpoint_with_what_follows():
    merged, firsts = merge(as_fixations([(0, 0), (8, 0), (16, 4), (26, 2)]), (32, 32))
    assert merged.tolist() == [[10, 2], [26, 2]]
    assert firsts.tolist() == [0, 3]


def test_a_scanpath_ends_at_its_first_hit():
    kept, found = crop(as_fixations([(0, 0), (150, 200), (9, 9), (150, 200)]), BOX, CELL)
    assert (len(kept), found) == (2, True)
    assert crop(as_fixations([]), BOX, CELL)[1] is False


def test_change_of_frame_floors_then_merges_and_crops():
    assert move_box(BOX, SCENE, GRID) == (4, 4, 7, 6)
    moved = scanpath([(515, 113), (540, 100), (-3, 800), (222, 250), (0, 0)]).in_frame(GRID, CELL)
    assert moved.fixations.tolist() == [[16, 3], [-1, 25], [6, 7]]


def test_stray_fixations_go_to_the_nearest_cell():
    strays = as_fixations([(-0.1, 0), (1024, 768), (1023.9, 5000)])
    assert outside(strays, SCENE).all()
    assert cells(strays, SCENE, GRID).tolist() == [0, 767, 767]


def test_folds_alternate_over_sorted_names():
    assert folds(["b", "a10", "a9"]) == {"a10": 0, "a9": 1, "b": 0}


@given(points)
def test_a_followed_scanpath_is_inside_the_frame_and_never_stands_still(fixations):
    followed, firsts = scanpath(fixations).followed(GRID, CELL)
    assert not outside(followed, GRID).any()
    assert np.diff(followed, axis=0).any(axis=1).all()
    assert (
        cells(followed, GRID, GRID) == cells(as_fixations(fixations)[firsts], SCENE, GRID)
    ).all()
