"""The command's side of a Dask cluster: it hands out batches, and keeps what comes back."""

import logging
import pickle
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from distributed import Client, Future, KilledWorker, as_completed
from distributed.utils import silence_logging_cmgr

from ..engine import Attempt, Job, Result, Stage
from ..errors import UserError, log
from . import Scheduler, Work, worker

_SECONDS_TO_CONNECT = 10
_DIED = "Its workers died on it, as they do when memory runs out."


@contextmanager
def connected(scheduler: Scheduler) -> Iterator["Remote"]:
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}.\n"
            "Give the address that it printed, such as tcp://HOST:8786."
        ) from error
    # On a lost connection, Dask would log pages of tracebacks above our one line.
    with (
        silence_logging_cmgr(logging.CRITICAL) if isinstance(scheduler, str) else nullcontext(),
        client,
    ):
        remote = Remote(client)
        try:
            yield remote
        finally:
            remote.unload()


class Remote:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._loader: worker.Loader | None = None

    def stage(
        self,
        label: str,
        load: Callable[[], Work[Job, Result]],
        name_of: Callable[[Job], str] | None,
        batch_key: Callable[[Job], Hashable],
    ) -> Stage[Job, Result]:
        self.unload()
        self._loader = loader = worker.Loader(load)
        if not self._client.nthreads():
            log.info("Waiting for the cluster's first worker.")
            self._client.wait_for_workers(1)
        try:
            self._client.register_plugin(loader)  # which also reaches workers that join later
        except ImportError as error:
            raise UserError(f"Install oddroad on the cluster's machines too: {error}.") from error
        try:
            loading = self._client.map(
                worker.batch_size, [loader.name] * self.size()[0], pure=False
            )
            size = _answer(next(as_completed(loading, loop=self._client.loop)))
        except KilledWorker as error:
            raise UserError(f"{label}: the model did not load. {_DIED}") from error
        return RemoteStage(label, list, size, 0, batch_key, name_of, remote=self)  # pyright: ignore

    def unload(self) -> None:
        if self._loader and self._client.status == "running":
            with suppress(OSError, KeyError, ValueError):  # of workers that are gone or going
                self._client.unregister_worker_plugin(self._loader.name)
        self._loader = None

    def size(self) -> tuple[int, int]:
        """Its workers and their threads just now, and at least one of each."""
        state = self._client.scheduler_info(n_workers=0)
        return state.get("n_workers") or 1, state.get("total_threads") or 1

    def attempts(
        self, batches: Iterator[list[Job]], left: int, most: int | None = None
    ) -> Generator[tuple[list[Job], Attempt[Any] | None]]:
        """As they finish, so that none waits for a slow worker. None if its workers died."""
        assert self._loader
        running: dict[Future, list[Job]] = {}
        finishing = as_completed(loop=self._client.loop)
        try:
            while True:
                workers, threads = self.size()
                room = (most or 2 * threads) - len(running)
                for batch in islice(batches, max(room, 0)):
                    jobs = pickle.dumps(batch)  # or else Dask would search them for tasks
                    left -= len(batch)
                    task = worker.do, self._loader.name, jobs, left // workers
                    future = self._client.submit(*task, pure=False)
                    running[future] = batch
                    finishing.add(future)
                if not running:
                    return
                for future in finishing.next_batch():
                    try:
                        made = _answer(future)
                    except KilledWorker:
                        made = None
                    yield running.pop(future), made
        finally:
            for future in running:
                future.release()


def _answer(future: Any) -> Any:
    try:
        value, notes = future.result()
    except CancelledError as error:
        raise UserError("The Dask scheduler is gone. Repeat the command: it resumes.") from error
    for level, text in notes:
        log.log(level, text)
    return value


@dataclass(frozen=True, kw_only=True)
class RemoteStage(Stage[Job, Result]):
    remote: Remote

    def attempts(self, jobs: Sequence[Job]) -> Generator[tuple[list[Job], Attempt[Result]]]:
        share = -(-len(jobs) // self.remote.size()[0])
        waiting = deque(self.batches(jobs, min(self.batch_size, share)))
        suspects: list[Job] = []

        def until_a_death() -> Iterator[list[Job]]:
            while waiting and not suspects:
                yield waiting.popleft()

        while waiting:
            for batch, made in self.remote.attempts(until_a_death(), sum(map(len, waiting))):
                if made is None:
                    suspects += batch
                else:
                    yield batch, made
            # A death takes all that ran beside its cause. Alone, a job has only itself to blame.
            for batch, made in self.remote.attempts(self.batches(suspects, 1), 0, most=1):
                yield batch, made or Attempt([], {0: UserError(_DIED)})
            suspects.clear()
