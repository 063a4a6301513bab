"""LaTeX tables compile with pdfLaTeX, fit an article's page, and say what they show."""

import shutil
import subprocess

import pandas as pd
import pytest

import sightbench as sb
from sightbench.report.boards import BoardTable
from sightbench.report.sources import shipped
from sightbench.report.tables import to_latex

NAMES = [
    r"[a_b] \x{5%} ~^#$&<|>*",
    "W" * 200,
    "org/" + "verylongname" * 8,
    "Kümmerer þąő λ-net 視覚 🙂 \x07\u202e",
    "".join(map(chr, range(0xA1, 0x180, 3))),
]
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")


def compile_all(tables, folder):
    pages = "\\clearpage\n".join(f"\\noindent\n{text}" for text in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "paper.tex").write_text(f"{preamble}\n{pages}\\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


@needs_tex
def test_every_board_s_download_compiles_and_fits(tmp_path):
    compile_all([BoardTable(board).file(".tex") for board in shipped().boards()], tmp_path)


@needs_tex
def test_any_name_compiles_and_fits(tmp_path):
    models = sb.table(["cues", "highpass", "habit"])
    assert len(models.columns.unique("track")) >= 3
    tables = [models, sb.table("scl", config="elementary", layout="paper")]
    for name in NAMES:
        tables.append(models.rename(index={"cues": name}, columns={"cvr": name}))
        tables[-1].attrs = {"title": name, "notes": [name]}
    tables.append(pd.DataFrame({"model": NAMES * 2, "by": NAMES[::-1] * 2, "score": -0.5}))
    tables.append(pd.DataFrame({"model": ["a"] * 99, "score": 0.5}))
    compile_all(map(to_latex, tables), tmp_path)


def test_a_download_has_its_title_sources_and_notes():
    board = next(each for each in shipped().boards("cvr") if each.lead.manifest.config == "all")
    text = BoardTable(board).file(".tex").replace(r"\allowbreak{}", "")
    for words in (board.title, "Zerroug et al. 2022", "Chance is 0.25", "sightbench"):
        assert words in text
