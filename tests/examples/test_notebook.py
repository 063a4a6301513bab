import json

import pytest


def test_the_notebook_ends_with_a_table_and_figures(root, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    cells = json.loads((root / "examples/your_network.ipynb").read_text("utf-8"))["cells"]
    options, *others = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    smaller = "options |= dict(track='cvr', config='task_size')"
    exec("\n".join([options, smaller, *others]), scope := {})
    assert list(scope["table"].index) == ["people", "untrained", "step-5", "step-10", "step-15"]
    assert all((tmp_path / name).is_file() for name in ("table.tex", "steps.pdf", "profile.pdf"))
