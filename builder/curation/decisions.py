"""People's decisions: append-only files that merge in any order, without trusting any clock."""

import json
import os
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from ...benchmark.geometry import Box
from ...core.errors import UserError
from ...core.files import read_text, write_atomic
from ...core.folders import users_files
from ...core.records import Record
from ..sources import scene_id

Verdict = Literal["keep", "reject"]
Text = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]


class Painting(NamedTuple):
    """A sample as it is painted now. Painted again, it is another."""

    sample: str
    patch: str


class Opinion(NamedTuple):
    verdict: Verdict | None = None
    reason: str | None = None
    box: Box | None = None
    """In place of the label's."""


class Decision(Record, frozen=True):
    """A person's whole opinion of a painting."""

    format: Literal[1]
    id: Text
    sample: Text
    patch: str
    verdict: Verdict | None
    reason: Text | None
    box: Box | None
    by: Text
    at: datetime
    replaces: tuple[str, ...]
    """The decisions that stood when it was made."""

    def __post_init__(self) -> None:
        if self.box and (min(self.box[:2]) < 0 or min(self.box[2:]) < 1):
            raise ValueError("the box is empty, or outside the frame")


class Standing(NamedTuple):
    opinion: Opinion = Opinion()
    by: str | None = None
    conflict: tuple[Decision, ...] = ()
    """Decisions that disagree, made without knowledge of each other. They leave no verdict."""


class Ledger:
    """Each writer has a file of its own, so none needs a lock, and copying overwrites nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = secrets.token_hex(4)
        self._sizes: dict[Path, int] = {}
        self._of: dict[Painting, dict[str, Decision]] = defaultdict(dict)
        self.refresh()

    def refresh(self) -> set[str]:
        """Read what others have written since, and return the samples that it is about."""
        news = []
        for path in users_files(self._folder, {".jsonl"}):
            if (size := path.stat().st_size) != self._sizes.get(path):
                news += self._learn(read_decisions(path))
                self._sizes[path] = size
        return {each.sample for each in news}

    def standing(self, painting: Painting) -> Standing:
        if painting not in self._of:
            return Standing()
        heads = self._heads(painting)
        verdicts = {each.verdict for each in heads} - {None}
        boxes = {each.box for each in heads} - {None}
        if len(verdicts) > 1 or (len(boxes) > 1 and "reject" not in verdicts):
            return Standing(conflict=tuple(heads))
        if not (verdicts or boxes):
            return Standing()
        last = [each for each in heads if each.verdict or not verdicts][-1]
        box = next((each.box for each in heads if each.box), None)
        return Standing(Opinion(last.verdict, last.reason, box), last.by)

    def record(self, opinions: Mapping[Painting, Opinion], by: str) -> None:
        """They are on disk when this returns."""
        now = datetime.now(UTC)
        decisions = [
            Decision(1, secrets.token_hex(8), *painting, *opinion, by, now, replaced)
            for painting, opinion in opinions.items()
            for replaced in [tuple(each.id for each in self._heads(painting))]
        ]
        if not decisions:
            return
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"{scene_id(by)[:40]}-{self._name}.jsonl"
        try:
            with path.open("ab") as file:
                file.write(_lines(decisions))
                file.flush()
                os.fsync(file.fileno())
                self._sizes[path] = file.tell()
        except OSError:
            self._name = secrets.token_hex(4)  # nothing may follow a torn line
            raise
        self._learn(decisions)

    def merge(self, decisions: Iterable[Decision]) -> int:
        """Take over those that are new here, and return how many they were."""
        if new := self._learn(decisions):
            write_atomic(self._folder / f"merged-{secrets.token_hex(4)}.jsonl", _lines(new))
        return len(new)

    def __iter__(self) -> Iterator[Decision]:
        return (decision for known in self._of.values() for decision in known.values())

    def _learn(self, decisions: Iterable[Decision]) -> list[Decision]:
        return [
            each
            for each in decisions
            if self._of[Painting(each.sample, each.patch)].setdefault(each.id, each) is each
        ]

    def _heads(self, painting: Painting) -> list[Decision]:
        """Those that no other replaces, the latest last."""
        known = self._of.get(painting, {}).values()
        replaced = {earlier for each in known for earlier in each.replaces}
        heads = (each for each in known if each.id not in replaced)
        return sorted(heads, key=lambda each: (each.at.timestamp(), each.id))


def read_decisions(path: Path) -> list[Decision]:
    decoder, decisions = msgspec.json.Decoder(Decision), []
    lines = read_text(path).split("\n")
    for number, line in enumerate(lines, start=1):
        try:
            decisions += [decoder.decode(line)] if line.strip() else []
        except ValueError as error:
            is_torn = number == len(lines) and not isinstance(error, msgspec.ValidationError)
            if not (is_torn and line.startswith("{")):  # as a kill leaves a last line
                raise UserError(
                    f"{path}, line {number} is no decision: {error}. Mend or remove that line."
                ) from error
    return decisions


def _lines(decisions: Iterable[Decision]) -> bytes:
    """In ASCII, so that a line torn at any byte is still text."""
    return "".join(f"{json.dumps(msgspec.to_builtins(it))}\n" for it in decisions).encode()
