"""What triage measured, kept in the workspace."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from ...benchmark.samples import Sample
from ...core.journal import Journal
from ...core.models import ModelRef
from ...core.records import Record
from .evidence import VERSION, Evidence


class Examination(Record, frozen=True):
    id: str
    patch: str
    version: int
    model: ModelRef
    evidence: msgspec.Raw
    """Left unread unless it is of this version."""


class Examinations:
    def __init__(self, workspace: Path) -> None:
        self._journal = Journal(workspace / "triage.jsonl", Examination)
        self._known: dict[tuple[str, str], Evidence] = {}
        self.model: ModelRef | None = None
        self._learn(self._journal.current())

    def of(self, samples: Iterable[Sample]) -> dict[str, Evidence]:
        """For those that were examined as they are painted now."""
        keys = ((sample.id, sample.patch_hash) for sample in samples)
        return {key[0]: self._known[key] for key in keys if key in self._known}

    def add(self, examinations: list[Examination]) -> None:
        self._journal.add(examinations)
        self._learn(examinations)

    def take_from(self, other: "Examinations") -> None:
        self.add([it for it in other._journal.current() if (it.id, it.patch) not in self._known])

    def _learn(self, examinations: Iterable[Examination]) -> None:
        for each in examinations:
            if each.version == VERSION:
                self._known[each.id, each.patch] = msgspec.json.decode(each.evidence, type=Evidence)
                self.model = each.model
