"""Where a model's work runs: in this process, on local workers, or on a Dask cluster."""

import logging
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from ..devices import visible_gpus
from ..engine import Job, Result, Stage
from ..errors import UserError, log, missing_modules, require_extra

if TYPE_CHECKING:
    from .remote import Remote

T = TypeVar("T")

Scheduler = Any
"""A scheduler's address, or a Dask cluster."""

_MOST_WORKERS = 256


@dataclass(frozen=True)
class Work(Generic[Job, Result]):
    """A loaded model, at its job."""

    do: Callable[[Sequence[Job]], Iterable[Result]]
    batch_size: int
    threads: int = 2
    """One reads and stores while the other has the model."""


class Once(Generic[T]):
    """Made at first use, once in each process: only the way to make it travels to a worker."""

    def __init__(self, make: Callable[[], T], *at_hand: T) -> None:
        self._make, self._made = make, list(at_hand)

    def __call__(self) -> T:
        if not self._made:
            self._made.append(self._make())
        return self._made[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Once, (self._make,)


class Workers:
    """Nothing starts before the first stage. A worker holds one stage's model at a time."""

    def __init__(
        self, count: int | None, scheduler: Scheduler, device: str | None, is_built_in: bool = True
    ) -> None:
        """With no `count`, each GPU gets a worker, unless a user's own code may have chosen one."""
        if count is not None and scheduler is not None:
            raise UserError(
                "Give --workers for this machine or --scheduler for a cluster, not both."
            )
        if count is not None and not 1 <= count <= _MOST_WORKERS:
            raise UserError(f"--workers is {count}. Give a number from 1 to {_MOST_WORKERS}.")
        if scheduler is not None or (count or 1) > 1:
            require_extra("cluster")
        self._count, self._scheduler = count if is_built_in else count or 1, scheduler
        self._on_any_gpu = (device or "cuda").lower() == "cuda"
        self._closer, self._said = ExitStack(), set[str]()

    def __enter__(self) -> Self:
        log.addFilter(self._is_news)
        self._closer.callback(log.removeFilter, self._is_news)
        return self

    def __exit__(self, *exception: object) -> None:
        self._closer.close()

    def _is_news(self, record: logging.LogRecord) -> bool:
        """Each worker says what this process has said."""
        is_new = (text := record.getMessage()) not in self._said
        self._said.add(text)
        return is_new

    def stage(
        self,
        label: str,
        load: Callable[[], Work[Job, Result]],
        *,
        name_of: Callable[[Job], str] | None = None,
        batch_key: Callable[[Job], Hashable] = lambda job: None,
    ) -> Stage[Job, Result]:
        """`load` is called once by each that works, and so it must survive cloudpickle."""
        if self._remote:
            return self._remote.stage(label, load, name_of, batch_key)
        work = load()
        return Stage(label, work.do, work.batch_size, work.threads, batch_key, name_of)

    @cached_property
    def _remote(self) -> "Remote | None":
        if (where := self._scheduler) is None:
            gpus = visible_gpus() if self._on_any_gpu and self._count != 1 else []
            if (count := self._count or len(gpus)) <= 1:
                return None
            if missing_modules("cluster"):
                log.warning(f"Using one of {count} GPUs. The `cluster` extra uses them all.")
                return None
            from .local import local_cluster

            where = self._closer.enter_context(local_cluster(count, gpus))
        from .remote import connected

        return self._closer.enter_context(connected(where))
