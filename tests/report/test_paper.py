import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import sightbench as sb
from sightbench.core.references import references
from sightbench.core.result import with_model
from sightbench.report.sources import shipped


def stored(name, config, variant=""):
    results = (entry.result for entry in shipped().entries() if entry.name == name)
    return next(r for r in results if r.manifest.config == config and variant in r.board.variant)


def keys(text):
    return set(re.findall(r"^@\w+\{(.+),$", text, re.MULTILINE))


def test_methods_cite_exactly_what_was_used(cli):
    result = stored("odog", "betz2015")
    text = sb.methods(result)
    assert keys(text) == {"sightbench", "blakeslee1999", "betz2015", "schmittwilken2023"}
    assert f"masking_r was {result.scores['masking_r']}" in text
    assert "We evaluated habit" in cli("methods", "habit").stdout


def test_methods_give_a_backbone_s_revision_and_read_out():
    result = stored("timm/resnet18.a1_in1k", "few_shot")
    text, model = sb.methods(result), result.manifest.model
    assert keys(text) == {"sightbench", "timm_resnet18_a1_in1k", "zerroug2022"}
    for fact in (model.revision, model.parameters["read_out"], result.manifest.dataset.version):
        assert fact in text.partition("@")[0]


@pytest.mark.skipif(not shutil.which("bibtex"), reason="TeX is not installed")
def test_bibtex_reads_every_entry(root, tmp_path):
    whole = (root / "sightbench" / "core" / "references.bib").read_text("utf-8")
    topics = " ".join(re.findall(r"^% (.+)\n@", whole, re.MULTILINE)).split()
    assert set(references(*topics)) == keys(whole)
    own = sb.methods(stored("timm/resnet18.a1_in1k", "few_shot")).split("\n\n")[1:3]
    (tmp_path / "all.bib").write_text("\n".join([whole, *own]))
    (tmp_path / "paper.aux").write_text("\\citation{*}\n\\bibstyle{plain}\n\\bibdata{all}\n")
    subprocess.run(["bibtex", "paper"], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "paper.bbl").read_text().count("\\bibitem") == len(keys(whole)) + 2


def test_the_paper_s_layout_sets_ours_above_the_reported():
    alone = stored("scl", "elementary")
    protocol = {**alone.manifest.protocol, "training": "joint"}
    joint = replace(
        stored("wren", "elementary"),
        manifest=alone.manifest.model_copy(update={"protocol": protocol}),
    )
    table = sb.table(alone, joint, with_model(alone, name="mine"), layout="paper")
    assert table.index[2:4].tolist() == ["SCL", "SCL (reported)"] and table.index[-1] == "mine"
    ours = [r.scores[name].value for r in (alone, joint) for name in ("SES", "AUC")]
    assert table.loc["SCL"].dropna().tolist() == ours
    assert table.loc["ResNet-50 (reported)", "SSL joint"].tolist() == pytest.approx([0.57, 0.596])
    with pytest.raises(sb.SightbenchError, match="six regimes"):
        sb.table("odog", layout="paper")
