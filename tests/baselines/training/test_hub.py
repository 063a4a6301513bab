"""Checkpoints by Hub id, from a Hub on the loopback interface."""

import huggingface_hub.constants
import pytest

import sightbench as sb
from tests.hub.loopback import running_hub


@pytest.fixture
def hub(root, tmp_path):
    checkpoint = root / "tests" / "formats" / "checkpoint-1"
    files = {path.name: path.read_bytes() for path in checkpoint.iterdir()}
    with running_hub(tmp_path) as running:
        tiny = running.create("model", "lab/tiny", files)
        tiny.tags["v1"] = tiny.head
        running.create("model", "lab/other")
        yield


def test_a_checkpoint_loads_by_its_hub_id_and_then_offline(hub, root, tiny):
    local = sb.load_model(root / "tests" / "formats" / "checkpoint-1", architecture=tiny)
    for name in ("lab/tiny", "lab/tiny@v1"):
        assert sb.load_model(name, architecture=tiny).revision == local.revision
    huggingface_hub.constants.HF_HUB_OFFLINE = True  # The fixture restores it.
    assert sb.load_model("lab/tiny", architecture=tiny).revision == local.revision
    with pytest.raises(sb.SightbenchError, match="cannot be fetched"):
        sb.load_model("lab/uncached")


@pytest.mark.parametrize(
    ("name", "message"),
    [("lab/other", "no timm, transformers or sightbench model"), ("lab/absent", "Unknown model")],
)
def test_another_model_or_none_is_no_checkpoint(hub, name, message):
    with pytest.raises(sb.SightbenchError, match=message):
        sb.load_model(name)
