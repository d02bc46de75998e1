"""A worker's side of a Dask cluster. It loads a stage's model once, and holds no other."""

import logging
import os
import pickle
import threading
import traceback
from collections.abc import Callable
from logging.handlers import QueueHandler
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle
from distributed import WorkerPlugin, get_worker

from .. import VERSION
from ..devices import free_memory
from ..engine import Attempt, attempt
from ..errors import UserError, log
from ..models import pinned, pins
from . import Work

Notes = list[tuple[int, str]]
"""What was logged, for the command to show."""


class _Loaded(NamedTuple):
    name: str
    work: Work[Any, Any]
    places: threading.Semaphore


_loaded: list[_Loaded] = []
_loading = threading.Lock()
_logged: "SimpleQueue[logging.LogRecord]" = SimpleQueue()
_LISTENER = QueueHandler(_logged)


class Loader(WorkerPlugin):
    """All that a worker needs to do as the command would."""

    def __init__(self, load: Callable[[], Work[Any, Any]]) -> None:
        self.name = f"oddroad-{uuid4().hex}"
        self._version, self._folder, self._pins = VERSION, Path.cwd(), pins()
        try:
            self._load = cloudpickle.dumps(load)
        except (TypeError, pickle.PicklingError) as error:
            raise UserError(
                f"Your object cannot be sent to a worker: {error}. Name it as module:attribute."
            ) from error

    def load(self) -> Work[Any, Any]:
        if self._version != VERSION:
            raise UserError(f"A worker has oddroad {VERSION}. Install {self._version} there.")
        if not self._folder.is_dir():
            raise UserError(f"A worker cannot see {self._folder}. All need it, at the same path.")
        os.chdir(self._folder)
        log.addHandler(_LISTENER)
        log.setLevel(logging.INFO)
        with pinned(self._pins):
            return pickle.loads(self._load)()

    def teardown(self, worker: object) -> None:
        if any(each.name == self.name for each in _loaded):
            _unload()


def _unload() -> None:
    if _loaded:
        _loaded.clear()
        free_memory()


def _load(name: str) -> _Loaded:
    with _loading:
        if not any(each.name == name for each in _loaded):
            _unload()
            loader: Any = get_worker().plugins[name]
            work = loader.load()
            _loaded.append(_Loaded(name, work, threading.Semaphore(work.threads)))
        return _loaded[0]


def batch_size(name: str) -> tuple[int, Notes]:
    return _load(name).work.batch_size, _notes()


def do(name: str, jobs: bytes, left: int) -> tuple[Attempt[Any], Notes]:
    _, work, places = _load(name)
    with places:
        made = attempt(work.do, pickle.loads(jobs), left)
    return Attempt(made.results, {at: _told(it) for at, it in made.failures.items()}), _notes()


def _told(error: Exception) -> Exception:
    """In words, since not every exception survives the way back."""
    if isinstance(error, UserError):
        return UserError(str(error))
    return UserError("".join(traceback.format_exception(error, limit=-2, chain=False)).rstrip())


def _notes() -> Notes:
    notes: Notes = []
    while True:
        try:
            record = _logged.get_nowait()
        except Empty:
            return notes
        notes.append((record.levelno, record.getMessage()))
