"""The one engine for heavy work: batched, resumable, parallel, with progress."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

from .errors import UserError, some

Job = TypeVar("Job")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Called with a stage's label, the jobs done and the jobs in all."""

CORES = min(16, os.cpu_count() or 1)
_MAX_FAILURES = 20  # more than a few bad files: the cause is general, and waiting is pointless

_worker = threading.local()


def stop_if_cancelled() -> None:
    """Call this now and then in a batch that takes minutes, so that Ctrl-C need not wait."""
    if (cancelled := getattr(_worker, "cancelled", None)) and cancelled.is_set():
        raise CancelledError


def silent(label: str, done: int, total: int) -> None:
    """The progress of a caller who wants none."""


def one_by_one(work: Callable[[Job], Result]) -> Callable[[Sequence[Job]], Iterable[Result]]:
    """A stage's work, where a batch saves nothing."""
    return lambda jobs: map(work, jobs)


@dataclass(frozen=True)
class Stage(Generic[Job, Result]):
    """One kind of work. `work` must give a job the same result in any batch, on any worker."""

    label: str
    work: Callable[[Sequence[Job]], Iterable[Result]]
    batch_size: int = 1
    threads: int = CORES
    batch_key: Callable[[Job], Hashable] = lambda job: None
    """Neighbouring jobs share a batch only if they agree in this."""

    def run(
        self,
        jobs: Sequence[Job],
        *,
        is_done: Callable[[Job], bool] = lambda job: False,
        keep: Callable[[list[Result]], object] = lambda results: None,
        progress: Progress = silent,
    ) -> int:
        """Do the jobs that are not done, and return how many those were.

        `keep` gets each batch's results, in order, on the calling thread. A batch with bad input
        does not stop the others: all such faults are raised together at the end.
        """
        pending = [job for job in jobs if not is_done(job)]
        done = len(jobs) - len(pending)
        failures: list[str] = []
        progress(self.label, done, len(jobs))
        with closing(self._submit(pending)) as batches:
            for size, future in batches:
                try:
                    results = future.result()
                except UserError as error:
                    failures.append(str(error))
                    if len(failures) == _MAX_FAILURES:
                        break
                    continue
                keep(results)
                done += size
                progress(self.label, done, len(jobs))
        if failures:
            raise UserError(some(list(dict.fromkeys(failures)), "\n"))
        return len(pending)

    def collect(self, jobs: Sequence[Job], progress: Progress = silent) -> list[Result]:
        """The results of all jobs, in order: for work that stores nothing."""
        results: list[Result] = []
        self.run(jobs, keep=results.extend, progress=progress)
        return results

    def _batches(self, jobs: Sequence[Job]) -> Iterator[list[Job]]:
        for _, neighbours in groupby(jobs, self.batch_key):
            alike = list(neighbours)
            for start in range(0, len(alike), self.batch_size):
                yield alike[start : start + self.batch_size]

    def _submit(self, jobs: Sequence[Job]) -> Generator[tuple[int, Future[list[Result]]]]:
        """Stay only a little ahead of the caller, so that results do not pile up in memory."""
        ahead: deque[tuple[int, Future[list[Result]]]] = deque()
        cancelled = threading.Event()
        pool = ThreadPoolExecutor(self.threads, "", setattr, (_worker, "cancelled", cancelled))
        try:
            for batch in self._batches(jobs):
                ahead.append((len(batch), pool.submit(lambda b: list(self.work(b)), batch)))
                if len(ahead) > 2 * self.threads:
                    yield ahead.popleft()
            yield from ahead
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
