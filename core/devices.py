"""Devices, their precisions, and batches that fit their memory."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

from .errors import UserError, log

if TYPE_CHECKING:
    import torch

Job = TypeVar("Job")
Result = TypeVar("Result")

Precision = Literal["fp32", "bf16", "fp16"]

_MAX_BATCH = 32  # a kill loses the batch in hand


def pick_device(name: str | None = None) -> "torch.device":
    """The device of that name, or else the fastest one present."""
    import torch

    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name.lower()).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(
            f"There is no device '{name}' here. Leave out --device to use the best."
        ) from error


def visible_gpus() -> list[str]:
    """What `CUDA_VISIBLE_DEVICES` must be for a process to see just one of them."""
    if find_spec("torch") is None:
        return []
    import torch

    count = torch.cuda.device_count()
    named = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
    return [name.strip() for name in named.split(",")][:count]


@contextmanager
def in_precision(device: "torch.device", precision: Precision) -> Iterator[None]:
    """Inference that touches nothing outside its own thread."""
    import torch

    half = dtype_of("fp16" if precision == "fp16" else "bf16")
    with torch.inference_mode(), torch.autocast(device.type, half, enabled=precision != "fp32"):
        yield


@contextmanager
def inference(device: "torch.device", precision: Precision) -> Iterator[None]:
    """For figures that are reported: by default, CUDA convolutions round fp32 to TF32."""
    import torch

    with in_precision(device, precision), torch.backends.cudnn.flags(True, allow_tf32=False):
        yield


def best_precision(device: "torch.device") -> Precision:
    """The fastest that the device computes natively. Of two halves, fp16 has the finer steps."""
    import torch

    if device.type != "cpu":
        return "fp16"
    features = torch.cpu.get_capabilities()
    return "bf16" if features.get("avx512_bf16") or features.get("amx_bf16") else "fp32"


def dtype_of(precision: Precision) -> "torch.dtype":
    import torch

    return {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[precision]


def fitting_batch(device: "torch.device", bytes_each: float) -> int:
    """How many jobs fill the device's free memory. One alone keeps a CPU busy."""
    import torch

    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[0]
    elif device.type == "mps":  # it shares the system's memory, and swaps before it fails
        free = (torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()) / 4
    else:
        return 1
    return int(min(max(free // bytes_each, 1), _MAX_BATCH))


class OutOfMemory(UserError):
    """`Shrinking` answers it with smaller batches."""


@contextmanager
def needing_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not any(it in str(error) for it in ("out of memory", "can't allocate memory")):
            raise
        raise OutOfMemory(
            "The device has too little memory for the model and one image. Close what else uses "
            "it, or choose another device."
        ) from None


class Shrinking(Generic[Job, Result]):
    """Does work in batches, which are halved for good whenever memory runs out."""

    def __init__(self, work: Callable[[Sequence[Job]], list[Result]], size: int) -> None:
        self._work = work
        self.size = size

    def __call__(self, jobs: Sequence[Job]) -> list[Result]:
        results: list[Result] = []
        while batch := jobs[len(results) : len(results) + self.size]:
            try:
                with needing_memory():
                    results += self._work(batch)
            except OutOfMemory:
                if len(batch) == 1:
                    raise
                self.size = len(batch) // 2
                log.info(f"Memory ran out: going on in batches of {self.size}.")
        return results


def free_memory() -> None:
    """After a model was dropped, so that the next one has the device to itself."""
    gc.collect()
    if (torch := sys.modules.get("torch")) and torch.accelerator.is_available():
        torch.accelerator.empty_cache()
