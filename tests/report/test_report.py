import csv
import io

import pandas as pd
import pytest

from sightbench import SightbenchError
from sightbench.report.tables import to_csv, to_latex
from sightbench.views import style as figures

TABLE = pd.DataFrame({"model": ["=1+1", r"a_b & \input{x} 5%"], "score": [-0.5, float("nan")]})


def test_a_name_is_no_formula_and_a_number_stays_a_number():
    rows = list(csv.reader(io.StringIO(to_csv(TABLE))))
    assert rows == [["model", "score"], ["'=1+1", "-0.5"], [TABLE["model"][1], ""]]


def test_latex_is_escaped():
    text = to_latex(TABLE)
    assert r"a\_b \& \textbackslash input\{x\} 5\% &  \\" in text
    assert r"=1+1 & $-0.500$ \\" in text
    assert "(3 $-$ 4)" in to_latex(pd.DataFrame({"stimulus": ["dual (3 − 4)"]}))


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_figures_save_with_any_title(tmp_path, suffix, start):
    figure = figures.new_figure(2, 1)
    figure.suptitle(figures.literal(r"$\nonsense$"))
    figures.save_figure(figure, tmp_path / f"a.{suffix}")
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


def test_an_unknown_figure_format_is_named(tmp_path):
    with pytest.raises(SightbenchError, match=r"must end in \.png"):
        figures.save_figure(figures.new_figure(1, 1), tmp_path / "a.doc")
