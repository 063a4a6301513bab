"""Several boards of one track in one run, and the untrained control."""

import numpy as np
import pytest

import sightbench as sb
from sightbench.tracks import get_track


class Contrast:
    def __init__(self, sign=1, revision=None):
        self.sign, self.revision = sign, revision

    def predict(self, image, ppd):
        return image - self.sign * np.roll(image, int(ppd), axis=1)


class WithControl(Contrast):
    def untrained(self):
        return Contrast(-self.sign)


@pytest.fixture(autouse=True)
def two_boards(monkeypatch, tmp_path):
    configs = ["domijan2015", "illusions"]
    monkeypatch.setattr(type(get_track("brightness")), "configs_for", lambda *_: configs)
    monkeypatch.chdir(tmp_path)


def written(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.sub"))


def test_a_further_board_goes_by_its_config_and_gets_none_of_the_options(tmp_path):
    card = sb.evaluate(Contrast(), stimuli="domijan2015-white", out="mine")
    assert list(card) == ["brightness", "brightness/illusions"]
    assert card["brightness/domijan2015"] is card["brightness"]
    assert card["brightness"].coverage.missing and not card["brightness/illusions"].coverage.missing
    assert written(tmp_path) == ["mine/brightness-illusions.sub", "mine/brightness.sub"]
    assert "brightness/illusions" in repr(card)


def test_one_submission_is_of_the_main_board_or_the_named_one(tmp_path):
    assert sb.run(Contrast()).manifest.config == "domijan2015"
    assert list(sb.evaluate(Contrast(), out="one.sub")) == ["brightness"]
    assert written(tmp_path) == ["one.sub"]
    named = sb.evaluate(Contrast(), config="illusions", quick=True)
    assert list(named) == ["brightness"] and named["brightness/illusions"] is named["brightness"]


def test_controls_give_the_paired_gain_and_are_saved_with_the_card(tmp_path):
    card = sb.evaluate(WithControl(), config="domijan2015", controls=True, name="mine")
    own, other = (sb.score(sb.run(Contrast(sign))).scores["agreement"].value for sign in (1, -1))
    assert own != other and card.gain("brightness").value == pytest.approx(own - other)
    assert "mine (untrained)" in repr(card)
    card.save("mine")
    assert written(tmp_path) == ["mine/brightness.sub", "mine/untrained/brightness.sub"]
    with pytest.raises(sb.SightbenchError, match="Contrast is no backbone"):
        sb.evaluate(Contrast(), controls=True)


def test_a_folder_never_holds_the_results_of_two_networks(tmp_path):
    sb.evaluate(Contrast(revision="old"), quick=True).save("mine")
    before = (tmp_path / "mine/brightness.sub").read_bytes()
    with pytest.raises(sb.SightbenchError, match=r"illusions\.sub is of another model"):
        sb.evaluate(Contrast(revision="new"), config="domijan2015").save("mine")
    assert (tmp_path / "mine/brightness.sub").read_bytes() == before
    sb.evaluate(Contrast(revision="old"), config="domijan2015").save("mine")
    sb.evaluate(Contrast(revision="new"), quick=True).save("mine")
    revisions = {sb.load_submission(p).manifest.model.revision for p in tmp_path.glob("mine/*")}
    assert revisions == {"new"}


def test_the_control_s_figures_do_not_replace_the_model_s(tmp_path):
    asked = {"config": "domijan2015", "stimuli": "white", "workers": 1}
    for controls in (False, True):
        sb.evaluate(WithControl(), controls=controls, figures=tmp_path / str(controls), **asked)
    alone, beside = (path.read_bytes() for path in tmp_path.glob("*/*.png"))
    assert alone == beside
