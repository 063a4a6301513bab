"""Programs rely on the lines of surface.txt. A release may add lines, and never change one."""

import pytest

from tests import surface


def test_the_public_surface_is_the_pinned_one():
    pytest.importorskip("torch")
    pinned, current = set(surface.PINNED.read_text("utf-8").splitlines()), set(surface.current())
    assert sorted(pinned - current) == [], "Gone or changed, which breaks users' programs."
    assert sorted(current - pinned) == [], "New. If that is meant, run: python tests/surface.py"


def test_the_model_types_load_only_when_named(python):
    code = "import sys, sightbench.protocols; print({'numpy', 'datasets'} & set(sys.modules))"
    assert python(code) == "set()\n"
