"""Running one step for many cars. Each result is kept under the hash of all that went into it."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from ...benchmark.samples import Patch
from ...core.cluster import Work, Workers
from ...core.devices import free_memory
from ...core.engine import Progress
from ...core.errors import UserError
from ...core.files import digest
from ...core.journal import Journal
from ...core.pictures import PictureStore, Pixels
from ...core.records import Record
from ..diffusion import NOT_FINITE
from ..workspace import Workspace
from .chain import Chain
from .steps import Step, Task

K = TypeVar("K")


class Call(NamedTuple):
    """A task, with its picture by hash."""

    picture: str
    seed: int = 0
    prompt: str = ""
    colour: str = ""
    angle: float = 0
    layers: tuple[Patch, ...] = ()
    """The cars that stand on the picture."""


class Done(Record, frozen=True, omit_defaults=True):
    id: str
    picture: str = ""
    is_cut: bool = False
    """Whether the picture has alpha."""
    failure: str | None = None
    growth: float = 0


Prepare = Callable[[PictureStore, Call], Pixels]
"""Gives a step the picture of a call."""

Finish = Callable[[PictureStore, str, Task, Pixels], Done]
"""Makes the record of a key, from its task and the step's answer."""


def as_stored(pictures: PictureStore, call: Call) -> Pixels:
    return pictures.get(call.picture)


class Cache:
    def __init__(
        self,
        steps: Chain,
        workspace: Workspace,
        lender: Workspace | None,
        crew: Workers,
        progress: Progress,
    ) -> None:
        """What `lender` has made is copied, and not made again."""
        self._steps, self._lender, self._crew, self._progress = steps, lender, crew, progress
        self._pictures, self._done = workspace.pictures, _journal(workspace.path)
        self._lent = _journal(lender.path) if lender else {}

    def run(
        self,
        name: str,
        label: str,
        calls: Mapping[K, Call],
        finish: Finish,
        prepare: Prepare = as_stored,
    ) -> dict[K, Done]:
        """Equal calls are made once, and the model is loaded only if any is new."""
        identity = self._steps.identity(name)
        if name not in self._steps.random:
            calls = {at: call._replace(seed=0) for at, call in calls.items()}
        keys = {at: digest(identity + msgspec.json.encode(it))[:32] for at, it in calls.items()}
        distinct = {key: calls[at] for at, key in keys.items()}
        if due := [(key, call) for key, call in distinct.items() if not self._has(key)]:
            load = partial(_loaded, self._steps.maker(name), self._pictures, prepare, finish)
            with recording(self._done) as keep:
                self._crew.stage(label, load).run(due, keep=keep, progress=self._progress)
            free_memory()
        done = {key: self._done[key] for key in distinct}
        return {at: done[key] for at, key in keys.items()}

    def _has(self, key: str) -> bool:
        if self._lender and key not in self._done and (lent := self._lent.get(key)):
            if lent.picture:
                self._pictures.take_from(self._lender.pictures, lent.picture)
            self._done.add([lent])
        done = self._done.get(key)
        return bool(done and (not done.picture or done.picture in self._pictures))


@contextmanager
def recording(journal: Journal[Any]) -> Iterator[Callable[[list[Any]], None]]:
    """A NaN is recorded only if its step ends well: one that gives up is repeated in fp32."""
    doubtful = []

    def keep(results: list[Any]) -> None:
        doubtful.extend(it for it in results if it.failure == NOT_FINITE)
        journal.add([it for it in results if it.failure != NOT_FINITE])

    yield keep
    journal.add(doubtful)


def _loaded(
    make: Callable[[], Step], pictures: PictureStore, prepare: Prepare, finish: Finish
) -> Work[tuple[str, Call], Done]:
    step, in_use = make(), threading.Lock()
    step.load()

    def work(batch: Sequence[tuple[str, Call]]) -> Iterator[Done]:
        tasks = [
            Task(prepare(pictures, it), it.seed, it.prompt, it.colour, it.angle) for _, it in batch
        ]
        with in_use:
            answers = step(tasks)
        for (key, _), task, answer in zip(batch, tasks, answers, strict=True):
            if isinstance(answer, str):
                yield Done(key, failure=answer)
            elif answer.dtype != np.uint8 or answer.shape[2:] not in ((3,), (4,)):
                raise UserError(f"{type(step).__name__} must return RGB or RGBA of uint8.")
            else:
                yield finish(pictures, key, task, answer)

    return Work(work, step.batch_size)


def _journal(work: Path) -> Journal[Done]:
    return Journal(work / "steps.jsonl", Done)
