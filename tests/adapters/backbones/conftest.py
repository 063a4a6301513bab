from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("timm") and find_spec("transformers") else ["test_*.py"]


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Write a transformers model with random weights, and give its folder and the model."""

    def save(config, processor=None):
        import torch
        import transformers

        torch.manual_seed(1)
        model = transformers.AutoModel.from_config(config).eval()
        folder = tmp_path_factory.mktemp("models") / f"tiny-{config.model_type}"
        model.save_pretrained(folder)
        if processor is not None:
            processor.save_pretrained(folder)
        return folder, model

    return save


@pytest.fixture(scope="session")
def tiny_resnet(saved):
    import transformers

    config = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[8, 8, 16, 16], depths=[1] * 4, layer_type="basic"
    )
    return saved(config, transformers.ConvNextImageProcessor())[0]
