"""Where training runs: the device, the precision, the processes and the trackers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.state import AcceleratorState, is_initialized
from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers
from pydantic import BeforeValidator, Field

from sightbench.adapters.devices import device_kind
from sightbench.core import files
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.options import Typed


class _WithPrecision(Accelerator):
    """accelerate fixes its own mixed precision for a whole process, and each run may choose one."""

    def __init__(self, precision: str, **settings: Any) -> None:
        fixed = AcceleratorState().mixed_precision if is_initialized() else "no"
        super().__init__(mixed_precision=fixed, **settings)
        self.precision, self.native_amp = precision, False
        self.scaler = torch.amp.GradScaler() if precision == "fp16" else None

    def autocast(self, autocast_handler: object = None) -> Any:
        if self.precision == "fp32":
            return nullcontext()
        half = torch.float16 if self.precision == "fp16" else torch.bfloat16
        return torch.autocast(self.device.type, half)


def _as_several(trackers: object) -> object:
    return [trackers] if isinstance(trackers, str) else trackers


class Session(Typed):
    """`log_with` holds accelerate's trackers, by name or as objects. `save_every` is in seconds."""

    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    runs: Path | None = None
    log_with: Annotated[tuple[Any, ...], BeforeValidator(_as_several)] = ()
    save_every: float = Field(60, ge=0)

    @property
    def folder(self) -> Path:
        return self.runs.expanduser().absolute() if self.runs else files.data_home() / "runs"

    def run_folder(self, model: str, run: str) -> Path:
        return self.folder / model / run if self.runs else files.kept("runs", model, run)

    def accelerator(self) -> Accelerator:
        """A new one for each run, because an accelerator holds on to all that it has prepared."""
        self.check_trackers()
        kind = device_kind()
        precision = best_precision(kind) if self.precision == "auto" else self.precision
        if precision == "fp16" and kind != "cuda":
            raise SightbenchError("fp16 needs a CUDA device. Leave out --precision.")
        if kind == "cuda":
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.backends.cudnn.benchmark = False
            torch.backends.cudnn.deterministic = True
        # Without cpu=True, processes launched on a CPU would each train a copy of their own.
        return _WithPrecision(
            precision,
            cpu=kind == "cpu",
            log_with=list(self.log_with) or None,
            project_dir=str(self.folder / "logs"),
            # The others wait for as long as the main process waits for another command's run.
            kwargs_handlers=[InitProcessGroupKwargs(timeout=timedelta(days=7))],
        )

    def check_trackers(self) -> None:
        """accelerate would pass over a tracker that is not installed, without a word."""
        installed = [str(tracker) for tracker in get_available_trackers()]
        for name in (tracker for tracker in self.log_with if isinstance(tracker, str)):
            if name not in LOGGER_TYPE_TO_CLASS:
                raise unknown_name("tracker", name, LOGGER_TYPE_TO_CLASS)
            if name not in installed:
                raise SightbenchError(
                    f"The tracker {name} is not installed. Run: pip install {name}"
                )


def best_precision(kind: str) -> str:
    """Half precision only where the hardware has it: emulated, it is several times slower."""
    if kind == "cuda":
        generation = torch.cuda.get_device_capability()[0]
        return "bf16" if generation >= 8 else "fp16" if generation == 7 else "fp32"
    has_bf16 = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return "bf16" if kind == "cpu" and has_bf16() else "fp32"


def leave_launch() -> bool:
    """Disband the processes of `accelerate launch`, and tell whether this was the main one."""
    state = AcceleratorState()
    state.destroy_process_group()
    return bool(state.is_main_process)


def hardware(accelerator: Accelerator) -> dict[str, Any]:
    return {
        "device": accelerator.device.type,
        "precision": accelerator.precision,
        "processes": accelerator.num_processes,
    }


@contextmanager
def tracked(accelerator: Accelerator, name: str, settings: Mapping[str, Any]) -> Iterator[None]:
    accelerator.init_trackers(name, config=dict(settings))
    try:
        yield
    finally:
        # Not end_training, which would also disband the processes before the next run.
        for tracker in accelerator.trackers:
            tracker.finish()
