"""The pictures of a measurement, kept so that it resumes."""

from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path

from ....core.devices import free_memory
from ....core.engine import Progress, Stage
from ....core.journal import Journal
from ....core.pictures import PictureStore, Pixels
from ....core.records import Record
from ..cache import recording
from ..steps import Step, Task


class _Made(Record, frozen=True):
    id: str
    picture: str | None = None
    failure: str | None = None


class Results:
    """What steps have made, by name, kept in a folder."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        self._journal: Journal[_Made] = Journal(folder / "results.jsonl", _Made)
        self._pictures = PictureStore(folder / "pictures", "Measure again in a new folder.")
        self._progress = progress

    def __getitem__(self, name: str) -> Pixels | str:
        made = self._journal[name]
        return self._pictures.get(made.picture) if made.picture else str(made.failure)

    def failure(self, name: str) -> str | None:
        return self._journal[name].failure

    def make(self, label: str, step: Step, tasks: dict[str, Callable[[], Task]]) -> None:
        """A step is loaded only if it has work, and a copy of it, so that its model is dropped."""
        if all(name in self._journal for name in tasks):
            return
        free_memory()
        step = copy(step)
        step.load()

        def work(names: Sequence[str]) -> list[_Made]:
            return list(map(self._stored, names, step([tasks[name]() for name in names])))

        with recording(self._journal) as keep:
            Stage(label, work, step.batch_size, threads=1).run(
                list(tasks), is_done=self._journal.__contains__, keep=keep, progress=self._progress
            )

    def _stored(self, name: str, answer: Pixels | str) -> _Made:
        if isinstance(answer, str):
            return _Made(name, failure=answer)
        return _Made(name, self._pictures.put(answer))
