"""The steps that a recipe names, and what is known of them before any is loaded."""

from collections.abc import Callable, Mapping
from functools import partial

import msgspec

from ...core.models import ModelRef
from ..recipes import Table
from ..recipes.recipe import without_places
from .steps import Step, make_step


class Chain:
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self._tables = tables
        self._unloaded = {name: make_step(name, table) for name, table in tables.items()}
        self.random = {name for name, step in self._unloaded.items() if step.is_random}

    def __contains__(self, name: str) -> bool:
        return name in self._tables

    def maker(self, name: str) -> Callable[[], Step]:
        """Makes a fresh step, whose model goes when it is dropped. It can be sent to a worker."""
        return partial(make_step, name, self._tables[name])

    def models(self, name: str | None = None) -> tuple[ModelRef, ...]:
        own = (step for key, step in self._unloaded.items() if name in (None, key))
        return tuple(dict.fromkeys(model for step in own for model in step.models))

    def identity(self, name: str) -> bytes:
        """All but its input that decides a step's answer."""
        revisions = [model.revision for model in self.models(name)]
        return msgspec.json.encode((without_places(self._tables[name]), revisions), order="sorted")
