"""The device that a network runs on, and whether the network fits on it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import torch

from sightbench.adapters.repositories import first_line
from sightbench.core.errors import SightbenchError

_GIB = 1024**3
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_DEVICE_FAULTS = {
    "MPS": "it needs what this Mac's GPU lacks",
    "no kernel image": "this build of torch does not support the card, so install one that does",
    "same device": "it keeps a tensor on the CPU, so make that a buffer with register_buffer",
}
_ADVICE = "Choose a smaller model, or a machine with more memory."


def device_kind() -> str:
    if os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true"):
        return "cpu"
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def own_device() -> torch.device:
    """Where a launcher starts a process for each GPU, this process's own."""
    if (kind := device_kind()) != "cuda":
        return torch.device(kind)
    rank = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))
    return torch.device(kind, max(rank, 0) % torch.cuda.device_count())


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    visible, count = os.environ.get("CUDA_VISIBLE_DEVICES"), torch.cuda.device_count()
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """torch's generators start from `seed`, and afterwards go on from where they were."""
    gpus = [device] if device and device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            index = torch.cuda.current_device() if gpu.index is None else gpu.index
            torch.cuda.default_generators[index].manual_seed(seed)
        yield


def free_bytes() -> int:
    if device_kind() == "cuda":
        device = own_device()  # What torch has cached is free for the next model.
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return int(torch.cuda.mem_get_info(device)[0] + cached)
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):
        return min(free, int(_CONTAINER_LIMIT.read_text()))
    return free


def check_fits(name: str, build: Callable[[], torch.nn.Module], bytes_a_weight: int = 4) -> None:
    """Count a network's weights without making them, so before they are downloaded."""
    with torch.device("meta"):
        count = sum(weights.numel() for weights in build().parameters())
    needed, free = count * bytes_a_weight, free_bytes()
    if needed > free:
        raise SightbenchError(
            f"{name} is too large for memory: its {count:,} weights need {needed / _GIB:,.1f} "
            f"GiB, and {free / _GIB:,.1f} GiB are free. {_ADVICE}"
        )


@contextmanager
def running(name: str, memory_advice: str = _ADVICE) -> Iterator[None]:
    """In full precision, and with a message where memory runs out or the device is at fault."""
    try:
        with without_tf32():
            yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, torch reports a lack of memory as a plain RuntimeError.
        ran_out = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if ran_out or "can't allocate memory" in str(error):
            raise SightbenchError(
                f"{name} is too large for memory: it ran out. {memory_advice}"
            ) from error
        for words, cause in _DEVICE_FAULTS.items():
            if words in str(error):
                raise SightbenchError(
                    f"{name} cannot run on the GPU: {cause} ({first_line(error)[:200]}). "
                    "To run it on the CPU, set ACCELERATE_USE_CPU=1."
                ) from error
        raise


@contextmanager
def without_tf32() -> Iterator[None]:
    """cuDNN would round float32 to TF32's ten bits, and a GPU would not give the CPU's answers."""
    with ExitStack() as restore:
        for backend in (torch.backends.cudnn, torch.backends.cuda.matmul):
            with suppress(RuntimeError):  # It cannot be read once torch's newer setting was used.
                restore.callback(setattr, backend, "allow_tf32", backend.allow_tf32)
            backend.allow_tf32 = False
        yield


def move(module: torch.nn.Module, device: torch.device) -> None:
    """With the tensors that are plain attributes, which `to` leaves behind."""
    for part in module.to(device).modules():
        tensors = {name: each for name, each in vars(part).items() if torch.is_tensor(each)}
        vars(part).update({name: each.to(device) for name, each in tensors.items()})


def image_layout(device: torch.device) -> torch.memory_format:
    """Convolutions are quickest with channels last, but batch norm on MPS may fail to train so."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last
