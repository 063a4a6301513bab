"""Checkpoints, layers and seeds of a tiny network."""

import collections

import numpy as np
import pytest

import sightbench as sb

torch = pytest.importorskip("torch")

SMALL = {"config": "task_size", "test_size": 20, "skip_test_gen": True}
NET = """
from torch import nn

def build():
    return nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.ReLU(), nn.Conv2d(4, 8, 2, 2))
"""


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.py").write_text(NET)
    exec(NET, scope := {"__name__": "net"})
    return scope["build"]


def saved(build, tmp_path, *names):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        torch.save(build().state_dict(), tmp_path / name)


def test_layers_share_each_pass_and_answer_as_they_do_alone(
    build, search_folder, tmp_path, monkeypatch
):
    from sightbench.adapters.backbones import network, sharing

    counts, maps = collections.Counter(), network.Network.maps

    def counted(self, images, layers):
        counts.update(image.tobytes() for image in images if image.shape[:2] == (128, 128))
        return maps(self, images, layers)

    monkeypatch.setattr(sharing, "_KEPT_BYTES", 1)
    monkeypatch.setattr(network.Network, "maps", counted)
    net, data = build(), {"track": ["cvr", "search"], "data_dir": search_folder, **SMALL}
    cards = sb.study(net, layers="auto", **data)
    assert [card.name for card in cards] == ["Sequential (1)", "Sequential (2)"]
    assert len(counts) == 80 and set(counts.values()) == {1}
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path / "empty"))
    for card, layer in zip(cards, "12", strict=True):
        alone = sb.evaluate(sb.backbone(net, layers=layer), **data)
        assert all(alone.submissions[t].digest == card.submissions[t].digest for t in data["track"])
    axes = sb.plot(cards).axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "2"]
    assert axes.lines[0].get_ydata().tolist() == [c["cvr"].scores["accuracy"].value for c in cards]


def test_layers_in_several_workers_answer_as_in_one(build, monkeypatch):
    from sightbench.adapters.backbones import sharing

    monkeypatch.setattr(sharing, "_KEPT_BYTES", 1)
    data = {"layers": "auto", "track": "cvr", **SMALL, "test_size": 100}
    one, two = (sb.study(net, workers=n, **data) for net in [build()] for n in (1, 2))
    assert [c.submissions["cvr"].digest for c in one] == [c.submissions["cvr"].digest for c in two]


def test_two_read_outs_of_one_network_get_a_folder_each(build, tmp_path):
    net = build()
    sb.study([sb.backbone(net), sb.backbone(net, examples=False)], track="cvr", out="s", **SMALL)
    assert len(list(tmp_path.glob("s/*/cvr.sub"))) == 2


def test_a_builders_own_parameter_is_recorded_as_it_was_given(build):
    model = sb.load_model(lambda architecture: build(), architecture="wide", size=64)
    assert (model.parameters["architecture"], model.parameters["size"]) == ("wide", 64)


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("s{seed}-step*.pt", ["s{seed}-step1.pt", "s{seed}-step11.pt"]),
        ("s{seed}-step[!2].pt", ["s{seed}-step1.pt"]),
        ("*{seed}-step?1.pt", ["s{seed}-step11.pt"]),
    ],
)
def test_a_pattern_keeps_its_place_for_the_seed(build, tmp_path, pattern, found):
    from sightbench.runner.study import _files

    for name in ("s1-step1.pt", "s1-step11.pt", "s2-step1.pt", "s3-step3.pt"):
        (tmp_path / name).touch()
    assert _files(pattern, [1, 2]) == found


def test_seeds_pool_and_steps_are_drawn_in_order(build, tmp_path):
    saved(build, tmp_path, *(f"run{s}/step-{n}.pt" for s in range(3) for n in (20, 100)))
    patterns = ["run{seed}/step-1*.pt", "run{seed}/step-20.pt"]
    cards = sb.study(build(), checkpoints=patterns, seeds=range(3), track="cvr", **SMALL)
    values = np.reshape([card["cvr"].scores["accuracy"].value for card in cards], (2, 3))
    table = sb.table(cards)["cvr/task_size"].drop("people")
    assert table.index.tolist() == ["run*/step-100", "run*/step-20"]
    assert np.allclose(table["accuracy"], values.mean(axis=1)) and table["seeds"].tolist() == [3, 3]
    assert np.allclose(table["sd"], values.std(axis=1, ddof=1))
    assert np.allclose(
        sb.plot(cards).axes[0].lines[0].get_xydata().T, [[20, 100], values.mean(1)[::-1]]
    )
    (pair,) = sb.compare(*cards).to_dict()["pairs"]
    assert pair["scores"]["accuracy"]["difference"] == pytest.approx(-np.diff(values.mean(1))[0])


def test_the_seeds_of_two_experiments_are_two_rows_named_by_their_folders(build, tmp_path):
    cards = []
    for folder, seeds in (("baseline", [0, 1]), ("augmented", [2, 3])):
        (tmp_path / folder).mkdir()
        saved(build, tmp_path, *(f"{folder}/run{seed}/final.pt" for seed in seeds))
        pattern = folder + "/run{seed}/final.pt"
        cards += sb.study(build, checkpoints=pattern, seeds=seeds, track="cvr", **SMALL)
    seeds = sb.table(cards).drop("people").droplevel(0, axis=1)["seeds"]
    assert seeds.to_dict() == {"baseline/run*/final": 2, "augmented/run*/final": 2}


def test_other_weights_under_one_name_are_not_pooled(build):
    cards = [sb.evaluate(build(), "cvr", **SMALL) for _ in range(2)]
    assert sb.table(cards).index.str.startswith("Sequential (revision ").sum() == 2
    with pytest.raises(sb.SightbenchError, match="every seed would give the same"):
        sb.study(build(), seeds=[0, 1])
    first, other, again = (sb.load_model(build, seed=seed).revision for seed in (0, 1, 0))
    assert first == again != other


def test_only_the_seeds_of_one_architecture_on_the_same_items_are_pooled(build):
    def tanh_net():
        return torch.nn.Sequential(torch.nn.Conv2d(3, 4, 8, 8), torch.nn.Tanh())

    def rows(*cards):
        return sb.table(cards).drop("people")

    small = {"track": "cvr", **SMALL}
    first = sb.study(build, seeds=[0, 1], **small)
    unnamed = sb.study(lambda: tanh_net(), seeds=[2, 3], **small)
    named = sb.study(tanh_net, seeds=[0, 1], **small)
    table = rows(first, unnamed, named)
    assert table["cvr/task_size", "seeds"].tolist() == [2, 2, 2]
    assert table.index.str[:18].tolist() == ["Sequential (layers"] * 2 + ["tanh_net"]
    elsewhere = sb.study(lambda: tanh_net(), **small | {"config": "task_pos"})
    assert len(rows(first, elsewhere)) == 2
    fewer = sb.study(build, seeds=[0, 1], **small | {"test_size": 8})
    assert rows(first, fewer).xs("seeds", axis=1, level="score").to_numpy().tolist() == [[2, 2]]


def test_checkpoints_take_the_name_that_is_given(build, tmp_path):
    saved(build, tmp_path, "run/step-200.pt", "run/step-1000.pt")
    given = {"parameters": {"name": "ours"}, "track": "cvr", **SMALL}
    assert sb.study(build(), checkpoints="run/step-200.pt", **given)[0].name == "ours"
    sb.study(build(), checkpoints="run/*.pt", out="study", **given)
    assert sb.table("study").index[1:].tolist() == ["ours/run/step-200", "ours/run/step-1000"]


def test_the_command_s_study_loses_nothing_to_a_bad_checkpoint(build, cli, tmp_path):
    saved(build, tmp_path, "a/net.pt", "c/net.pt")
    (tmp_path / "b").mkdir()
    (tmp_path / "b/net.pt").write_bytes(b"cut short")
    small = ["--track", "cvr", "--config", "task_size", "--test-size", 20, "--skip-test-gen"]
    done = cli("study", "net.py:build", "--checkpoint", "a/net.pt", "b/net.pt", "c/net.pt", *small)
    assert done.returncode == 2 and "b/net.pt failed on cvr" in done.stdout, done.stderr
    done = cli("table", "study", "--out", "t.csv", "--figure", "f.png")
    assert done.returncode == 0, done.stderr
    rows = [line.partition(",")[0] for line in (tmp_path / "t.csv").read_text().splitlines()]
    assert rows == ["model", "people", "a/net.pt", "c/net.pt"]


def test_a_study_on_slurm_gives_the_cards_of_one_here(build, slurm):
    net, data = build(), {"track": "cvr", "layers": ["0", "2"], **SMALL}
    there = sb.study(net, out="study", slurm={"partition": "gpu"}, **data)
    assert "#SBATCH --partition=gpu" in slurm.read_text()
    for sent, kept in zip(there, sb.study(net, **data), strict=True):
        assert sent.name == kept.name
        assert (
            sent.submissions["cvr"]
            .tables["choices"]
            .equals(kept.submissions["cvr"].tables["choices"])
        )


def test_a_job_hands_back_the_controls_of_its_card(build, search_folder):
    (card,) = sb.study(build(), track="search", data_dir=search_folder, out="study", jobs=2)
    assert "guided (no likeness)" in card._controls["search"]


def test_rows_of_different_sizes_go_into_one_batch(search_folder):
    def batch(rows):
        return next(iter(torch.utils.data.DataLoader(rows, len(rows), collate_fn=sb.collate)))

    stimuli = sb.load_dataset("brightness", "domijan2015", "test").select([0, 1, 4])
    trials = sb.load_dataset("search", split="test", data_dir=search_folder)
    problems = sb.load_dataset("cvr", "task_size", "test", test_size=20)
    for rows, column in ((stimuli, "image"), (trials, "image"), (problems, "panels")):
        plain = batch(rows)[column]
        assert all(
            torch.equal(batch(rows.with_format(f))[column], plain) for f in ("numpy", "torch")
        )
    joined = batch(stimuli)
    assert len(joined["image_size"].unique(dim=0)) > 1
    for image, (height, width), row in zip(
        joined["image"], joined["image_size"], stimuli, strict=True
    ):
        assert np.array_equal(image[0, :height, :width], np.float32(row["image"]))
    assert np.array_equal(plain[3, 2].movedim(0, 2), problems[3]["panels"][2].convert("RGB"))
    assert batch(problems)["label"].tolist() == problems["label"][:]


def test_the_models_of_a_study_cannot_share_a_folder_of_figures(tmp_path):
    with pytest.raises(sb.SightbenchError, match="each other's figures"):
        sb.study(["pixels", "highpass"], track="brightness", figures=tmp_path)
