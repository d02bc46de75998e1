"""What triage measured, kept in the workspace."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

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
        self.evidence: dict[tuple[str, str], Evidence] = {}
        """By sample and patch. Paintings that were replaced stay, to learn from."""
        self.model: ModelRef | None = None
        self._learn(self._journal.history())

    def add(self, examinations: list[Examination]) -> None:
        self._journal.add(examinations)
        self._learn(examinations)

    def take_from(self, other: "Examinations") -> None:
        self.add([it for it in other._journal.history() if (it.id, it.patch) not in self.evidence])

    def _learn(self, examinations: Iterable[Examination]) -> None:
        for each in examinations:
            if each.version == VERSION:
                evidence = msgspec.json.decode(each.evidence, type=Evidence)
                self.evidence[each.id, each.patch], self.model = evidence, each.model
