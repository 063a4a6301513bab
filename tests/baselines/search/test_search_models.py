"""What every search model of the catalogue must do."""

import pytest

import sightbench as sb
from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search import MODELS
from sightbench.core.errors import SightbenchError

ON_A_BACKBONE = ("ivsn", "nnibs", "elm_base", "elm_final", "deep_guided")
WITHOUT_TORCH = [
    entry.name for entry in MODELS if not entry.name.startswith((*ON_A_BACKBONE, "eccnet"))
]
ONLY_FOLLOW = ("center_bias", "gold_standard", "other_people")


# sibs differs from cibs only in its similarity, which takes seconds on a colour scene.
@pytest.mark.parametrize(
    "name", [*(n for n in WITHOUT_TORCH if n not in (*ONLY_FOLLOW, "sibs")), *ON_A_BACKBONE]
)
def test_it_searches_a_generated_display(name):
    parameters = {}
    if name in ON_A_BACKBONE:
        pytest.importorskip("timm")
        parameters["backbone"] = Backbone("test_resnet", pretrained=False)
    submission = sb.run(sb.load_model(name, **parameters), "search", "arrays", images=1, workers=1)
    score = sb.score(submission).scores["AUCperf"]
    assert score.n == 1
    assert 0 <= score.value <= 1


def test_without_stored_priors_the_submission_names_the_one_used():
    for parameters, said in (({}, "built-in"), ({"prior": "flat"}, "flat")):
        model = sb.load_model("greedy", **parameters)
        submission = sb.run(model, "search", "arrays", images=1, workers=1)
        assert said in " ".join(submission.manifest.model.notes)


def test_the_classical_models_never_import_torch(python):
    code = (
        "import sys, sightbench as sb\n"
        "for name in sys.argv[1:]: sb.load_model(name)\n"
        "sb.run(sb.load_model('guided'), 'search', 'arrays', images=1, workers=1)\n"
        "print('torch' in sys.modules)"
    )
    assert python(code, *WITHOUT_TORCH).split()[-1] == "False"


def test_center_bias_says_what_it_lacks(textured_trial):
    with pytest.raises(SightbenchError, match="cat2000_fixations"):
        sb.load_model("center_bias").start(textured_trial())


@pytest.mark.parametrize(
    ("name", "expected", "within"),
    [
        ("blind", {"gain": 0, "LLhsp": 1.114, "AUChsp": 0.832}, 1e-3),
        ("greedy", {"AUCperf": 0.426119, "AUChsp": 0.705062, "NSShsp": 1.003584}, 1e-5),
        ("center_bias", {"AUChsp": 0.670151, "NSShsp": 0.732298, "LLhsp": -0.362459}, 1e-4),
        ("jump_to_box", {"AUCperf": 0.967}, 1e-3),
    ],
)
def test_it_reaches_the_reference_scores_on_interiors(reference, name, expected, within):
    folder = reference / "search/data/Interiors"
    submission = sb.run(sb.load_model(name), "search", data_dir=folder, workers=1)
    scores = sb.score(submission, data_dir=folder).scores
    assert {key: scores[key].value for key in expected} == pytest.approx(expected, abs=within)
