"""Compiling a UNet, once a job has shown that it is long enough to repay that."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any
from weakref import ref

import torch

from ...core.engine import jobs_left
from ...core.errors import log

_SECONDS_TO_COMPILE, _SHARE_SAVED = 120, 0.15  # cautious guesses for SD 1.5 on CUDA

NOT_COMPILING = threading.Lock()
"""Hold it to run a model beside a UNet: compiling breaks the networks of all other threads."""


def repays(seconds_left: float) -> bool:
    return seconds_left * _SHARE_SAVED > _SECONDS_TO_COMPILE


class Compiler:
    def __init__(self, unet: Any) -> None:
        self._unet, self._batches = unet, 0

    @contextmanager
    def timing(self, jobs: int) -> Iterator[None]:
        """The second batch decides, since the first also warms the device up."""
        start = time.monotonic()
        yield
        self._batches += 1
        left = (time.monotonic() - start) / max(jobs, 1) * jobs_left()
        if self._batches == 2 and self._unet.device.type == "cuda" and repays(left):
            log.info("Compiling the model, which takes a minute or two and then saves more.")
            compile_in_place(self._unet)


def compile_in_place(network: Any) -> None:
    """For the next call's shape. A last, shorter batch is not worth compiling again."""
    plain, own = type(network).forward, ref(network)  # a cycle would keep it on the device
    once: Any = {"recompile_limit": 1, "isolate_recompiles": True}
    compiled, shapes = torch.compile(plain, dynamic=False, **once), []

    def forward(sample: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        alone = nullcontext() if shapes else NOT_COMPILING
        shapes[:] = shapes or [sample.shape]
        if sample.shape == shapes[0]:
            try:
                with alone:
                    return compiled(own(), sample, *args, **kwargs)
            except torch._dynamo.exc.TorchDynamoException as error:  # pyright: ignore
                log.info(f"Going on without compiling: {str(error).splitlines()[0]}")
                shapes[0] = None
        return plain(own(), sample, *args, **kwargs)

    network.forward = forward
