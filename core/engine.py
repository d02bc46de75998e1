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
_MOST_FRUITLESS = 20  # batches in a row: then the cause is general, and waiting is pointless

_worker = threading.local()


def stop_if_cancelled() -> None:
    """Call this now and then in a batch that takes minutes, so that Ctrl-C need not wait."""
    if (cancelled := getattr(_worker, "cancelled", None)) and cancelled.is_set():
        raise CancelledError


def jobs_left() -> int:
    """About how many more this process will get after the batch in hand."""
    return getattr(_worker, "left", 0)


def silent(label: str, done: int, total: int) -> None:
    """The progress of a caller who wants none."""


def one_by_one(work: Callable[[Job], Result]) -> Callable[[Sequence[Job]], Iterable[Result]]:
    """A stage's work, where a batch saves nothing."""
    return lambda jobs: map(work, jobs)


@dataclass
class Attempt(Generic[Result]):
    """How a batch went."""

    results: list[Result]
    failures: dict[int, Exception]
    """By the job's place in the batch."""


def attempt(
    work: Callable[[Sequence[Job]], Iterable[Result]], batch: Sequence[Job], left: int
) -> Attempt[Result]:
    """A job that fails takes no other with it: its batch is done again, one by one."""
    _worker.left = left
    try:
        return Attempt(list(work(batch)), {})
    except (OSError, MemoryError, CancelledError):  # no fault of the job
        raise
    except Exception as error:
        if len(batch) == 1:
            return Attempt([], {0: error})
    alone = [attempt(work, [job], left) for job in batch]
    return Attempt(
        [result for each in alone for result in each.results],
        {at: each.failures[0] for at, each in enumerate(alone) if each.failures},
    )


@dataclass(frozen=True)
class Stage(Generic[Job, Result]):
    """One kind of work. `work` must give a job the same result in any batch, on any worker."""

    label: str
    work: Callable[[Sequence[Job]], Iterable[Result]]
    batch_size: int = 1
    threads: int = CORES
    batch_key: Callable[[Job], Hashable] = lambda job: None
    """Neighbouring jobs share a batch only if they agree in this."""
    name_of: Callable[[Job], str] | None = None
    """For the list of those that failed."""

    def run(
        self,
        jobs: Sequence[Job],
        *,
        is_done: Callable[[Job], bool] = lambda job: False,
        keep: Callable[[list[Result]], object] = lambda results: None,
        progress: Progress = silent,
    ) -> int:
        """Do the jobs that are not done, and return how many those were.

        `keep` gets each batch's results on the calling thread: in order, unless a cluster makes
        them. Jobs that fail do not stop the others, and are raised together at the end.
        """
        pending = [job for job in jobs if not is_done(job)]
        done, fruitless, failures = len(jobs) - len(pending), 0, _Failures()
        progress(self.label, done, len(jobs))
        with closing(self.attempts(pending)) as attempts:
            for batch, made in attempts:
                for at, error in made.failures.items():
                    failures.add(error, self.name_of and self.name_of(batch[at]))
                if sound := len(batch) - len(made.failures):
                    keep(made.results)
                    done, fruitless = done + sound, 0
                    progress(self.label, done, len(jobs))
                elif (fruitless := fruitless + 1) == _MOST_FRUITLESS:
                    break
        failures.raise_any(f"{self.label}: {done:,} of {len(jobs):,} are done.")
        return len(pending)

    def collect(self, jobs: Sequence[Job], progress: Progress = silent) -> list[Result]:
        """The results of all jobs: for work that stores nothing."""
        results: list[Result] = []
        self.run(jobs, keep=results.extend, progress=progress)
        return results

    def batches(self, jobs: Sequence[Job], size: int) -> Iterator[list[Job]]:
        for _, neighbours in groupby(jobs, self.batch_key):
            alike = list(neighbours)
            for start in range(0, len(alike), size):
                yield alike[start : start + size]

    def attempts(self, jobs: Sequence[Job]) -> Generator[tuple[list[Job], Attempt[Result]]]:
        """Stay only a little ahead of the caller, so that results do not pile up in memory."""
        ahead: deque[tuple[list[Job], Future[Attempt[Result]]]] = deque()
        cancelled, left = threading.Event(), len(jobs)
        pool = ThreadPoolExecutor(self.threads, "", setattr, (_worker, "cancelled", cancelled))
        try:
            for batch in self.batches(jobs, self.batch_size):
                left -= len(batch)
                ahead.append((batch, pool.submit(attempt, self.work, batch, left)))
                if len(ahead) > 2 * self.threads:
                    oldest, future = ahead.popleft()
                    yield oldest, future.result()
            yield from ((batch, future.result()) for batch, future in ahead)
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


class _Failures:
    """It holds words, since each exception would keep its frames' pictures in memory."""

    def __init__(self) -> None:
        self._causes: dict[str, None] = {}
        self._names: list[str] = []
        self._bug: Exception | None = None

    def add(self, error: Exception, name: str | None) -> None:
        self._names += [name] if name else []
        if isinstance(error, UserError):
            self._causes[str(error)] = None
        elif self._bug is None:
            self._bug = error

    def raise_any(self, state: str) -> None:
        listed = [f"{state} Failed: {some(self._names)}."] if self._names else []
        if self._bug is not None:
            for line in listed:
                self._bug.add_note(line)
            raise self._bug
        if self._causes:
            raise UserError("\n".join([some(list(self._causes), "\n"), *listed]))
