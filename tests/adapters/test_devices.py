from unittest.mock import Mock

import pytest

torch = pytest.importorskip("torch")

from sightbench.adapters.devices import seeded  # noqa: E402


@pytest.mark.parametrize(("name", "index"), [("cuda", 1), ("cuda:0", 0)])
def test_a_gpu_is_seeded_with_or_without_its_number(monkeypatch, name, index):
    """In a single process, accelerate names the GPU without a number."""
    generators = (Mock(), Mock())
    monkeypatch.setattr(torch.cuda, "default_generators", generators)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", Mock())
    monkeypatch.setattr(torch.cuda, "set_rng_state", Mock())
    with seeded(7, torch.device(name)):
        generators[index].manual_seed.assert_called_once_with(7)
        generators[1 - index].manual_seed.assert_not_called()
