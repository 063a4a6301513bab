"""Building a transformers vision encoder, alone or out of a larger model such as CLIP."""

from __future__ import annotations

import inspect
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from sightbench.adapters.backbones.layers import Forward, Size, as_size
from sightbench.adapters.backbones.network import IMAGENET, Built
from sightbench.adapters.devices import check_fits
from sightbench.adapters.repositories import Repository, missing_weights, untrusted_code
from sightbench.core.errors import SightbenchError

_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
_NO_PROCESSOR = "The model has no image processor, so images were normalised as for ImageNet."
_USUAL_SIDE = 224
_AUTO_CLASSES = {
    "vision-encoder-decoder": "AutoModelForImageTextToText",
    "depth_anything": "AutoModelForDepthEstimation",
}
_OTHER_INPUTS = {"input_ids": "a text-only model", "inputs_embeds": "a text-only model"}


def from_repository(repository: Repository, pretrained: bool, trust_remote_code: bool) -> Built:
    name, folder = repository.name, repository.folder(weights=False)
    trust = {"trust_remote_code": trust_remote_code}
    if repository.config.get("model_type") not in transformers.CONFIG_MAPPING:
        _check_may_run_its_code(repository, trust_remote_code)
    with quiet():
        config = transformers.AutoConfig.from_pretrained(folder, **trust)
        if hasattr(config, "mask_ratio"):  # A masked autoencoder would drop most patches.
            config.mask_ratio = 0.0
        kind = getattr(transformers, _AUTO_CLASSES.get(config.model_type, "AutoModel"))

        def untrained() -> Any:
            return kind.from_config(config, dtype=torch.float32, **trust)

        check_fits(name, lambda: _encoder(name, untrained()))
        if pretrained:
            whole, loading = kind.from_pretrained(
                repository.folder(),
                config=config,
                dtype=torch.float32,
                output_loading_info=True,
                **trust,
            )
            _check_loaded(name, whole, loading["missing_keys"])
        module = _encoder(name, whole if pretrained else untrained())
        has_processor = any((folder / file).is_file() for file in _PROCESSOR_FILES)
        processor = _processor(folder, trust) if has_processor else None
    flips = getattr(processor, "do_flip_channel_order", False)

    forward = partial(_forward, module, flips)

    def layers(images: torch.Tensor) -> list[torch.Tensor]:
        return _hidden_states(forward(images, output_hidden_states=True))

    mean, sd = _normalisation(processor) if processor else IMAGENET
    size = _size(processor, module.config)
    notes = () if processor else (_NO_PROCESSOR,)
    architecture = [repository.config, flips]
    return Built(module, forward, layers, mean, sd, size, architecture, repository.revision, notes)


def in_memory(model: Any, name: str) -> tuple[Forward, Any, Size]:
    """A loaded model's pass, its normalisation if it came with a processor, and its size."""
    module, processor = _encoder(name, model), None
    if hasattr(module.config, "mask_ratio"):
        module.config.mask_ratio = 0.0
    if model.name_or_path:
        with quiet(), suppress(OSError, ValueError):
            processor = _processor(model.name_or_path, {"trust_remote_code": False})
    forward = partial(_forward, module, getattr(processor, "do_flip_channel_order", False))
    return forward, processor and _normalisation(processor), _size(processor, module.config)


def _check_may_run_its_code(repository: Repository, trust_remote_code: bool) -> None:
    if "auto_map" not in repository.config:
        raise SightbenchError(
            f"{repository.name} is of a kind that neither timm nor transformers "
            f"{transformers.__version__} knows ({repository.config.get('model_type')!r}). "
            "Upgrade them, or name a class of your own as FILE.py:ClassName."
        )
    if not trust_remote_code:
        raise untrusted_code(repository.name)


def _encoder(name: str, model: Any) -> Any:
    for part in ("vision_model", "vision_encoder", "vision_tower"):
        model = getattr(model, part, model)
    if model.config.model_type == "vision-encoder-decoder":
        model = model.encoder
    elif model.config.model_type == "depth_anything":
        model = model.backbone
    inputs = inspect.signature(model.forward).parameters
    if "pixel_values" not in inputs:
        kind = _OTHER_INPUTS.get(next(iter(inputs), ""), "not a vision model")
        raise SightbenchError(
            f"{name} is {kind}: it takes no images. Name a vision model, such as "
            "timm/resnet18.a1_in1k."
        )
    return model


def _check_loaded(name: str, whole: Any, missing: list[str]) -> None:
    """The files may lack only weights that go unused here, such as the pooler's."""
    used = {id(weights) for weights in _encoder(name, whole).parameters()}
    random = [
        key
        for key, weights in whole.named_parameters()
        if key in missing and id(weights) in used and "pooler" not in key
    ]
    # A model that pools by the mean has no final norm, and a new one changes no direction.
    if random := [key for key in random if not key.startswith("layernorm.")]:
        raise missing_weights(name, random)


def _processor(folder: Path | str, trust: dict[str, bool]) -> Any:
    return transformers.AutoImageProcessor.from_pretrained(folder, **trust)


def _normalisation(processor: Any) -> tuple[Any, Any]:
    """The processor's steps, as one mean and deviation for values from 0 to 1."""
    scale, offset = 255.0, 0.0
    if getattr(processor, "do_rescale", True):
        scale *= getattr(processor, "rescale_factor", None) or 1 / 255
        offset = float(bool(getattr(processor, "rescale_offset", False)))
    mean, sd = np.zeros(3), np.ones(3)
    if getattr(processor, "do_normalize", False):
        mean, sd = mean + processor.image_mean, sd * processor.image_std
    if getattr(processor, "include_top", False):  # EfficientNet divides a second time.
        sd = sd * processor.image_std
    return (mean + offset) / scale, sd / scale


def _size(processor: Any, config: Any) -> Size:
    """The size that the processor would give it."""
    sizes = [getattr(processor, "size", None)]
    if getattr(processor, "do_center_crop", False):
        sizes.insert(0, getattr(processor, "crop_size", None))
    for size in filter(None, sizes):
        if side := size.get("height"):
            return side, size.get("width") or side
    if getattr(config, "model_type", None) == "siglip2_vision_model":
        return as_size(math.isqrt(config.num_patches) * config.patch_size)
    return as_size(getattr(config, "image_size", None) or _USUAL_SIDE)


def _forward(module: Any, flips: bool, images: torch.Tensor, **extra: Any) -> Any:
    inputs = inspect.signature(module.forward).parameters
    images = images.flip(1) if flips else images
    if "interpolate_pos_encoding" in inputs:
        extra["interpolate_pos_encoding"] = True
    if "output_hidden_states_before_downsampling" in inputs:
        extra["output_hidden_states_before_downsampling"] = True
    if module.config.model_type == "vit_mae":  # Rising noise keeps its patches in order.
        patches = images[0, 0].numel() // module.config.patch_size**2
        extra["noise"] = torch.arange(patches, device=images.device).expand(len(images), -1)
    if "spatial_shapes" in inputs:  # SigLIP 2's NaFlex takes an image as a list of patches.
        side = module.config.patch_size
        grid = images.unfold(2, side, side).unfold(3, side, side).permute(0, 2, 3, 4, 5, 1)
        images = grid.flatten(3).flatten(1, 2)
        extra["spatial_shapes"] = torch.tensor([grid.shape[1:3]] * len(grid))
        extra["pixel_attention_mask"] = images.new_ones(images.shape[:2], dtype=torch.int64)
    return module(pixel_values=images, **extra)


def _hidden_states(output: Any) -> list[torch.Tensor]:
    # A detector's last state is its decoder's, whose queries have no places in the image.
    part = "encoder_" if output.get("encoder_hidden_states") else ""
    states = list(output.get("reshaped_hidden_states") or output.get(f"{part}hidden_states") or ())
    last = output.get(f"{part}last_hidden_state")
    if states and last is not None and last.shape == states[-1].shape:
        states[-1] = last  # It has been through the final norm.
    # A plain transformer's first state is its patches' embedding, which is no depth.
    is_plain = len(states) > 1 and states[0].shape == states[-1].shape
    return states[1:] if is_plain else states


@contextmanager
def quiet() -> Iterator[None]:
    """Its report of the unused classifier would read as a fault."""
    logging = transformers.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(
        lambda make, args, kwargs: make(*args, **kwargs | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
