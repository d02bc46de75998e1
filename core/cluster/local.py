"""Workers on this machine, one for each GPU.

Dask's own would be started by `multiprocessing`, which runs the user's script again in each.
"""

import asyncio
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import dask.config
from distributed import LocalCluster, Security, Worker

from ..errors import UserError, log

_SECONDS_TO_RESTART = 0.5
_HOST = "127.0.0.1"
_ON_LOOPBACK = {"host": _HOST, "protocol": "tls://", "dashboard_address": f"{_HOST}:0"}
_SETTINGS = {
    "distributed.scheduler.allowed-failures": 1,  # each death costs a model's loading
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def local_cluster(count: int, gpus: Sequence[str]) -> Iterator[LocalCluster]:
    """It has keys of its own: whoever can talk to a Dask worker can run code on it."""
    security, closing = Security.temporary(), threading.Event()
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        options: dict[str, Any] = {"scheduler_kwargs": {"dashboard": False}, **_ON_LOOPBACK}
        cluster: Any = stack.enter_context(
            LocalCluster(n_workers=0, security=security, silence_logs=logging.CRITICAL, **options)
        )
        secret = pickle.dumps((cluster.scheduler_address, security))
        workers = [_Process(secret, _environment(at, count, gpus), closing) for at in range(count)]
        for worker in workers:
            stack.callback(worker.stop)
        while len(cluster.scheduler.workers) < count:
            if any(worker.deaths for worker in workers):
                raise UserError("A worker did not start. See above, or add --workers 1.")
            time.sleep(0.02)
        log.info(
            f"Started {count} workers" + (f" on GPUs {', '.join(gpus[:count])}." if gpus else ".")
        )
        yield cluster


def _environment(number: int, count: int, gpus: Sequence[str]) -> dict[str, str]:
    threads = {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // count))}
    gpu = {"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {}
    return threads | os.environ | gpu | {"PYTHONPATH": os.pathsep.join(sys.path)}


class _Process:
    """A worker that is started again whenever it dies."""

    def __init__(
        self, secret: bytes, environment: dict[str, str], closing: threading.Event
    ) -> None:
        self.deaths, self._closing, self._starting = 0, closing, threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._keeper = threading.Thread(target=self._keep, args=(secret, environment), daemon=True)
        self._keeper.start()

    def _keep(self, secret: bytes, environment: dict[str, str]) -> None:
        while True:
            with self._starting:
                if self._closing.is_set():
                    return
                self._process = process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=2,  # a detector may print, and standard output is for results
                    env=environment,
                    start_new_session=True,  # Ctrl-C is for the command
                )
            assert process.stdin
            with suppress(BrokenPipeError), process:
                process.stdin.write(secret)
                process.stdin.flush()
                process.wait()
            self.deaths += 1
            self._closing.wait(_SECONDS_TO_RESTART)

    def stop(self) -> None:
        with self._starting:
            self._closing.set()
            if self._process:
                self._process.kill()
        self._keeper.join()


async def _work() -> None:
    address, security = pickle.load(sys.stdin.buffer)
    # The pipe closes with the command, also if that is killed, and then the GPU must be free.
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    dask.config.set(_SETTINGS)
    options: dict[str, Any] = {"nthreads": 2, "memory_limit": 0, **_ON_LOOPBACK}
    async with Worker(address, security=security, **options) as worker:
        await worker.finished()


if __name__ == "__main__":
    asyncio.run(_work())
