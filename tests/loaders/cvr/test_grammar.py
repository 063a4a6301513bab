from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr import grammar as g
from sightbench.loaders.cvr.problems import make_problem

SQUARE = g.Contour(np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]))


@pytest.fixture
def d():
    return g.Draw(7)


def drawn(shapes, size=128):
    canvas = np.zeros((size, size), np.uint8)
    g.Panel(shapes).paint(canvas, [1] * len(shapes))
    return canvas > 0


def square(pixels, column, row=64):
    return g.Shape(SQUARE, pixels / 128).at(column / 128, row / 128)


@pytest.mark.parametrize(("kind", "vertices", "area"), [(g.FINE, 430, 0.50), (g.ROOMY, 49, 0.61)])
def test_contours_have_the_originals_statistics(d, kind, vertices, area):
    polygons = [d.contour(kind).vertices for _ in range(400)]
    areas = [abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in (p.T for p in polygons)]
    assert np.median([len(p) for p in polygons]) == pytest.approx(vertices, rel=0.06)
    assert np.mean(areas) == pytest.approx(area, abs=0.02)
    assert all(np.allclose([p.min(0), -p.max(0)], -0.5) for p in polygons)


def test_an_outline_follows_pillows_polygon(d):
    for _ in range(20):
        contour, angle, flip = d.contour(g.ROOMY), d.angle(), d.chance()
        points = (
            (contour.vertices * (-1 if flip else 1, 1)) @ (1, 1j) * np.exp(1j * np.radians(angle))
        )
        corners = [(64 + int(64 * z.real), 64 + int(64 * z.imag)) for z in points]
        image = Image.new("1", (128, 128))
        ImageDraw.Draw(image).line([*corners, corners[0]], fill=1)
        theirs, ours = np.asarray(image), drawn([g.Shape(contour, 0.5, angle=angle, flip=flip)])
        assert (ours & theirs).sum() > 0.8 * theirs.sum()
        assert ndimage.maximum_filter(theirs, 3)[ours].all()


def test_rigid_motions_are_exact_in_the_pixels(d):
    for _ in range(20):
        scene = g.scatter(d, [g.Shape(d.contour(), 0.2, angle=d.angle(), flip=d.chance())] * 3)
        pixels = drawn(scene)
        assert np.array_equal(drawn(g.transposed(scene)), pixels.T)
        assert np.array_equal(drawn([s.mirrored(90, g.CENTRE) for s in scene]), pixels[:, ::-1])
        assert np.array_equal(drawn([s.mirrored(0, g.CENTRE) for s in scene]), pixels[::-1])
        assert np.array_equal(drawn([s.turned(90, g.CENTRE) for s in scene]), np.rot90(pixels, -1))


def test_a_panel_accepts_only_clear_relations():
    left = square(20, 40)
    assert g.Panel([left, square(20, 60)]).contacts
    assert len(g.Panel([left, square(20, 63)]).clusters) == 2
    assert g.Panel([left, square(14, 40)]).nested
    muddled = [square(20, 59), square(20, 61), square(20, 62), square(16, 40), left, square(10, 45)]
    for other in [*muddled, square(20, 10), square(20, 117)]:
        with pytest.raises(g.Redraw):
            g.Panel([left, other])


def test_nesting_three_deep(d):
    large, medium, small = (g.Shape(d.contour(g.EXTRA_ROOMY), size) for size in (0.7, 0.3, 0.07))
    large, medium, small = shapes = g.inside(d, large, [g.inside(d, medium, [small])])
    panel = g.Panel(shapes)
    assert set(panel.nested) == {(large, medium), (medium, small)}
    assert set(panel.contents(large)) == {medium, small}
    assert panel.outermost == [large]


def test_contents_go_side_by_side_or_towards_a_wall(d):
    for _ in range(20):
        container, small = g.Shape(d.contour(g.EXTRA_ROOMY), 0.6), g.Shape(d.contour(), 0.07)
        panel = g.Panel(g.inside(d, container, [small] * 4))
        assert [holder for holder, _ in panel.nested] == [container] * 4
        assert g.inside(d, container, [small], towards=180)[1].x < container.x - 0.08
    with pytest.raises(g.Redraw):
        g.inside(d, small, [container])


def test_clusters_are_connected_and_keep_their_direction(d):
    for _ in range(40):
        parts = [[g.Shape(d.contour(), 0.1) for _ in range(count)] for count in (1, 2, 5)]
        shapes = g.scatter(d, [g.cluster(d, part) for part in parts])
        assert g.tally(g.Panel(shapes).clusters) == (1, 2, 5)
        assert ndimage.label(drawn(shapes), np.ones((3, 3)))[1] == 3
        anchor, angle = g.Shape(d.contour(g.ROOMY), 0.3), d.angle()
        other = g.touching(anchor, g.Shape(d.contour(g.ROOMY), 0.25), angle)
        assert g.circular_gap(g.bearing(anchor.centre, other.centre), angle) < 4


@pytest.mark.parametrize("size", [129, 160, 224, 256, 512])
def test_enlarging_keeps_the_narrowest_gap_and_the_slightest_contact(d, size):
    tested = 0
    for _ in range(60):
        anchor, angle = g.Shape(d.contour(), 0.2), d.angle()
        other = g.touching(anchor, g.Shape(d.contour(), 0.2), angle)
        assert ndimage.label(drawn([anchor, other], size), np.ones((3, 3)))[1] == 1
        for step in range(1, 8):
            try:
                apart = [anchor, *g.moved([other], *g.polar(step * g.PIXEL, angle, (0, 0)))]
                if not g.Panel(apart).contacts:
                    widened = ndimage.maximum_filter(drawn(apart, size), 2)
                    assert ndimage.label(widened, np.ones((3, 3)))[1] == 2
                    tested += 1
                    break
            except g.Redraw:
                continue
    assert tested > 40


def test_staggered_columns_read_back_as_columns(d):
    shape = g.Shape(d.contour(), 0.08)
    stacks = [g.stagger(d, [shape] * count, "y", across=0.5) for count in (2, 5, 3)]
    scene = g.stagger(d, stacks, "x", across="keep")
    assert [len(column) for column in g.columns(g.Panel(scene))] == [2, 5, 3]
    assert [len(row) for row in g.rows(g.Panel(g.transposed(scene)))] == [2, 5, 3]
    with pytest.raises(g.Redraw):
        g.stagger(d, [shape] * 12)


def test_scattering_stays_in_its_region_and_gives_up_where_nothing_fits(d):
    left, _, right, _ = g.extent(g.scatter(d, [g.Shape(d.contour(), 0.1)] * 8, (0.6, 0, 1, 1)))
    assert 0.6 <= left < right < 1
    with pytest.raises(g.Redraw):
        g.scatter(d, [g.Shape(SQUARE, 0.6)] * 2)


def test_arrangements_match_after_a_shift_a_turn_or_a_change_of_scale(d):
    shapes = [g.Shape(d.contour(), 0.06)] * 5
    points = g.arrangement(d, 5, 0.4, 0.06)
    first, wide = g.arrange(shapes, points), g.place(d, g.arrange(shapes, points, 2))
    assert g.same_arrangement(first, g.place(d, first))
    assert not g.same_arrangement(first, wide)
    assert g.same_arrangement(wide, first, scale=True)
    turned = [shape.turned(90, g.CENTRE) for shape in first]
    assert g.counterparts(first, turned[::-1], turn=90) == list(zip(first, turned, strict=True))
    assert not g.same_arrangement(first, g.arrange(shapes, g.arrangement(d, 5, 0.4, 0.06)))


def test_shapes_are_compared_by_their_outlines_not_by_how_they_were_made(d):
    """A copy with the pose baked into its vertices looks the same, so is never called different."""
    for _ in range(40):
        contour, other = d.contours(2, asymmetric=True)
        posed = g.Shape(contour, 0.3, angle=d.angle(), flip=d.chance())
        extra, flip = d.angle(), d.chance()
        points = (contour.vertices * (-1 if posed.flip else 1, 1)) @ (1, 1j)
        points *= np.exp(1j * np.radians(posed.angle - extra))
        baked = g.Contour(np.stack([points.real * (-1 if flip else 1), points.imag], axis=1))
        try:
            verdict = g.same_shape(posed, g.Shape(baked, 0.3, angle=extra, flip=flip))
        except g.Redraw:
            verdict = None
        assert verdict is None
        assert not g.same_contour(posed, g.Shape(other, 0.3))
        assert not g.same_shape(posed, posed.mirrored(), turn=True)
        assert g.same_shape(posed, posed.mirrored(), flip=True)
        assert g.same_shape(posed, posed.turned(100), turn=True)
        assert not g.same_shape(posed, posed.turned(100))
        assert g.turn_between(posed, posed.turned(100)) == pytest.approx(100)


def test_comparisons_refuse_what_is_too_close_to_call(d):
    shape = g.Shape(SQUARE, 0.3, g.Colour(0.95, 1, 1))
    assert not g.same_hue(shape, shape.but(colour=g.Colour(0.1, 1, 1)))
    for close in (
        partial(g.same_hue, shape, shape.but(colour=g.Colour(0.05, 1, 1))),
        partial(g.same_size, shape, shape.but(size=0.32)),
        partial(g.same_place, shape, shape.at(0.54, 0.5)),
        partial(g.same_shape, shape, shape.turned(90)),
        partial(g.opposite_hands, shape, shape.mirrored()),
        partial(g.ranked, [0.1, 0.5, 0.11], float),
    ):
        with pytest.raises(g.Redraw):
            close()


def test_samplers_keep_their_margins_and_scopes(d):
    for _ in range(100):
        hues = sorted(d.hues(6))
        assert min(b - a for a, b in pairwise([*hues, hues[0] + 1])) >= 0.15 - 1e-9
        parts = d.split(9, 3, least=2)
        assert (sum(parts), len(parts), min(parts) >= 2) == (9, 3, True)
    samplers = [d.per(d.uniform, scope) for scope in ("problem", "panel", "object")]
    values = []
    for panel in range(4):
        d.begin_panel(panel)
        values += [[sampler() for sampler in samplers] for _ in range(2)]
    assert [len(set(column)) for column in zip(*values, strict=True)] == [1, 4, 8]


def two_sizes(d):
    return lambda odd: g.place(d, g.Shape(d.contour(), 0.1 if odd else 0.2))


def test_no_rival_feature_singles_out_a_rule_panel():
    def lone_rule_panels(rivals):
        check = g.agree(lambda panel: panel[0], g.same_size, rivals)
        task = g.task("Same size.", "size", check)(two_sizes)
        sides = [[p[0].x < 0.5 for p in make_problem(task, "test", k).panels] for k in range(60)]
        return sum(side.count(side[3]) == 3 for side in sides)

    assert lone_rule_panels(None) > 10
    assert lone_rule_panels(lambda panel: {"left": panel[0].x < 0.5}) == 0


def test_an_impossible_task_ends_with_its_obstacle():
    with pytest.raises(SightbenchError, match="the odd panel obeys the rule"):
        make_problem(g.task("Same count.", "count", g.agree(len))(two_sizes), "test", 0)


def test_a_cue_is_exempt_only_for_a_relation_that_it_measures():
    with pytest.raises(SightbenchError, match="size or count"):
        g.task("Same shape.", "shape", g.agree(len), exempt={"ink": "No."})(two_sizes)
    with pytest.raises(SightbenchError, match="'colour'"):
        g.task("Same colour.", "color", g.agree(len))(two_sizes)


def test_a_contour_that_encloses_no_net_area_can_be_compared():
    bow_tie = g.Contour(SQUARE.vertices[[0, 2, 1, 3]])
    assert bow_tie.unlike(SQUARE)


def test_balanced_values_never_set_one_panel_against_three():
    d = g.Draw(0)
    coins = {tuple(d.balanced(lambda odd: d.integer(0, 1))) for _ in range(200)}
    assert sorted(map(sum, coins)) == [0, 2, 2, 2, 2, 2, 2, 4]
    for _ in range(50):
        values = d.balanced(lambda odd: 10 * odd + d.integer(0, 5), lambda value: value % 2)
        assert [value >= 10 for value in values] == [False, False, False, True]
        assert sum(value % 2 for value in values) in (0, 2, 4)


def test_a_mirror_image_is_flipped_left_to_right_and_not_turned():
    contour, other = g.Draw(0).contours(2, asymmetric=True)
    shape = g.Shape(contour, 0.3, angle=20)
    assert g.mirror_image(shape, shape.mirrored().but(size=0.1).at(0.2, 0.7))
    for wrong in (shape, shape.mirrored(0), shape.mirrored().but(contour=other)):
        assert not g.mirror_image(shape, wrong)


def test_a_chain_is_connected_and_has_no_loop():
    d = g.Draw(0)
    for count in [1, 2, 3, 4, 5, 6] * 10:
        shapes = [g.Shape(d.contour(), 0.12, angle=d.angle()) for _ in range(count)]
        panel = g.Panel(g.place(d, g.chain(d, shapes)))
        assert len(panel.clusters) == 1
        assert len(panel.contacts) == count - 1
