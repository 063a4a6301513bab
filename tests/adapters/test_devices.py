import runpy
from unittest.mock import Mock

import numpy as np
import pytest

import sightbench as sb
from sightbench.runner import running

torch = pytest.importorskip("torch")

from sightbench.adapters import devices  # noqa: E402


@pytest.mark.parametrize(("name", "index"), [("cuda", 1), ("cuda:0", 0)])
def test_a_gpu_is_seeded_with_or_without_its_number(monkeypatch, name, index):
    """In a single process, accelerate names the GPU without a number."""
    generators = (Mock(), Mock())
    monkeypatch.setattr(torch.cuda, "default_generators", generators)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", Mock())
    monkeypatch.setattr(torch.cuda, "set_rng_state", Mock())
    with devices.seeded(7, torch.device(name)):
        generators[index].manual_seed.assert_called_once_with(7)
        generators[1 - index].manual_seed.assert_not_called()


def test_tf32_is_off_while_a_backbone_runs_and_afterwards_as_it_was():
    seen = set()

    class Watched(torch.nn.Conv2d):
        def forward(self, images):
            seen.add(torch.backends.cudnn.allow_tf32)
            return super().forward(images)

    model = sb.backbone(Watched(3, 4, 8, 8), size=32)
    seen.clear()
    model._backbone.maps(np.zeros((1, 32, 32, 3), np.uint8))
    assert seen == {False} and torch.backends.cudnn.allow_tf32


def test_a_plain_tensor_moves_with_its_module():
    module = torch.nn.Sequential(torch.nn.Linear(1, 1))
    module[0].gain = torch.ones(1)
    devices.move(module, torch.device("meta"))
    assert module[0].gain.is_meta and module[0].weight.is_meta


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("CUDA error: no kernel image is available for execution on the device", "build of torch"),
        ("Expected all tensors to be on the same device, but found two", "register_buffer"),
    ],
)
def test_a_gpu_s_fault_is_named_with_the_way_to_the_cpu(error, cause):
    with (
        pytest.raises(sb.SightbenchError, match=f"{cause}.*ACCELERATE_USE_CPU"),
        devices.running("net"),
    ):
        raise RuntimeError(error)


def test_memory_that_torch_has_cached_counts_as_free(monkeypatch):
    monkeypatch.setattr(devices, "device_kind", lambda: "cuda")
    monkeypatch.setattr(devices, "own_device", lambda: torch.device("cuda:0"))
    for name, value in {
        "mem_get_info": (1, 99),
        "memory_reserved": 50,
        "memory_allocated": 20,
    }.items():
        monkeypatch.setattr(torch.cuda, name, lambda _, value=value: value)
    assert devices.free_bytes() == 31


def test_a_model_on_a_gpu_gets_no_worker_for_each_core(monkeypatch):
    asked = []
    monkeypatch.setattr(running, "core_count", lambda: asked.append("cores") or 1)
    for allocated, expected in ((1, []), (0, ["cores"])):
        monkeypatch.setattr(torch.cuda, "memory_allocated", lambda own=allocated: own)
        sb.run("habit", "search", "arrays", images=1)
        assert asked == expected


def test_the_command_for_a_gpu_runs_on_a_cpu_at_a_tiny_size(root, tmp_path, capsys):
    runpy.run_path(root / "benchmarks/gpu.py")["main"](["--tiny", "--out", str(tmp_path)])
    printed = capsys.readouterr().out
    for path in ("backbone", "module", "study", "searcher", "training", "scl resumes", "scl takes"):
        assert f"ok     {path}" in printed
    assert (
        "MoCo" in printed
        and sb.score(tmp_path / "scl.sub").manifest.protocol["training"] == "joint"
    )
