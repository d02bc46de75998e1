"""People's decisions: append-only files that merge in any order, without trusting any clock."""

import json
import os
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from ...benchmark.geometry import Box
from ...core.errors import UserError, log, plural
from ...core.files import clear_partials, inside, naming, read_text, write_atomic
from ...core.folders import users_files
from ...core.records import Record, read_json, to_json
from ..sources import scene_id

MAX_BYTES = 2**30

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


class Decision(Record, frozen=True, kw_only=True):
    """One act on a painting: a new box, an undoing, or else a verdict, which may be none."""

    format: Literal[1]
    id: Text
    sample: Text
    patch: str
    by: Text
    at: datetime
    verdict: Verdict | None = None
    reason: Text | None = None
    box: Box | None = None
    replaces: tuple[str, ...] = ()
    """The verdicts, or the boxes, that stood when it was made."""
    undoes: str | None = None
    """A decision that is to count as never made."""

    @property
    def painting(self) -> Painting:
        return Painting(self.sample, self.patch)

    def __post_init__(self) -> None:
        if self.box and (min(self.box[:2]) < 0 or min(self.box[2:]) < 1):
            raise ValueError("the box is empty, or outside the frame")


class Standing(NamedTuple):
    opinion: Opinion = Opinion()
    by: str | None = None
    """Who gave the verdict."""
    conflict: tuple[Decision, ...] = ()
    """Decisions that disagree, made without knowledge of each other. They leave no verdict."""


class Ledger:
    """Each writer has a file of its own, so none needs a lock, and copying overwrites nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = inside(folder.parent, folder.name)
        self._tally = inside(folder.parent, "decided.json")
        self._name = secrets.token_hex(4)
        self._sizes: dict[Path, int] = {}
        self._counts: dict[str, int] = {}
        """The decisions in each file."""
        self._of: dict[Painting, dict[str, Decision]] = defaultdict(dict)
        self.refresh()

    def refresh(self) -> set[str]:
        """Read what others have written since, and return the samples that it is about."""
        news = []
        for path in users_files(self._folder, {".jsonl"}):
            if (size := path.stat().st_size) != self._sizes.get(path):
                name = path.relative_to(self._folder).as_posix()
                news += self._learn(found := read_decisions(inside(self._folder, name)))
                self._sizes[path], self._counts[name] = size, len(found)
        return {each.sample for each in news}

    def standing(self, painting: Painting) -> Standing:
        if painting not in self._of:
            return Standing()
        verdicts, boxes = self._heads(painting)
        verdicts, box = [it for it in verdicts if it.verdict], boxes[-1].box if boxes else None
        given = {each.verdict for each in verdicts}
        if len(given) > 1 or ("reject" not in given and len({it.box for it in boxes}) > 1):
            return Standing(Opinion(box=box), conflict=(*verdicts, *boxes))
        if not verdicts:
            return Standing(Opinion(box=box))
        return Standing(Opinion(verdicts[-1].verdict, verdicts[-1].reason, box), verdicts[-1].by)

    def last_rejection(self, painting: Painting) -> Decision | None:
        return next((it for it in self._valid(painting)[::-1] if it.verdict == "reject"), None)

    def record(self, opinions: Mapping[Painting, Opinion], by: str) -> list[Decision]:
        """Only what differs from the standing opinion is signed. It is on disk on return."""
        decisions = []
        for painting, (verdict, reason, box) in opinions.items():
            now = self.standing(painting).opinion
            verdicts, boxes = (tuple(it.id for it in each) for each in self._heads(painting))
            if (verdict, reason) != (now.verdict, now.reason):
                decisions.append(
                    _new(painting, by, verdict=verdict, reason=reason, replaces=verdicts)
                )
            if box and (box != now.box or (verdict == "keep" and len(boxes) > 1)):
                decisions.append(_new(painting, by, box=box, replaces=boxes))
        self._append(decisions)
        return decisions

    def undo(self, decisions: Iterable[Decision], by: str) -> None:
        self._append([_new(each.painting, by, undoes=each.id) for each in decisions])

    def _append(self, decisions: list[Decision]) -> None:
        if not decisions:
            return
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"{scene_id(decisions[0].by)[:40]}-{self._name}.jsonl"
        try:
            with naming(path), path.open("ab") as file:
                file.write(_lines(decisions))
                file.flush()
                os.fsync(file.fileno())
                self._sizes[path] = file.tell()
        except OSError:
            self._name = secrets.token_hex(4)  # nothing may follow a torn line
            raise
        self._learn(decisions)
        self._counts[path.name] = self._counts.get(path.name, 0) + len(decisions)
        with suppress(OSError):  # the decisions themselves are safe
            self._note_counts()

    def merge(self, decisions: Iterable[Decision]) -> int:
        """Take over those that are new here, and return how many they were."""
        for folder in (self._folder, self._tally.parent):
            clear_partials(folder)
        if new := self._learn(decisions):
            name = f"merged-{secrets.token_hex(4)}.jsonl"
            write_atomic(self._folder / name, _lines(new))
            self._counts[name] = len(new)
        self._note_counts()
        return len(new)

    def check_whole(self) -> None:
        """A file that was cut short looks sound, and would let rejected paintings through."""
        noted = self._noted_counts()
        self.refresh()
        for name, count in self._counts.items():
            if count < noted.get(name, 0):
                raise UserError(
                    f"{self._folder / name} has lost {plural(noted[name] - count, 'decision')}. "
                    f"Put back a copy of it.\nTo go on without them, delete {self._tally}."
                )

    def _noted_counts(self) -> dict[str, int]:
        try:
            return read_json(self._tally, dict[str, int])
        except UserError:
            return {}

    def _note_counts(self) -> None:
        noted = self._noted_counts()
        if grown := {name: it for name, it in self._counts.items() if it > noted.get(name, 0)}:
            write_atomic(self._tally, to_json(noted | grown))

    def __iter__(self) -> Iterator[Decision]:
        return (decision for known in self._of.values() for decision in known.values())

    def _learn(self, decisions: Iterable[Decision]) -> list[Decision]:
        return [it for it in decisions if self._of[it.painting].setdefault(it.id, it) is it]

    def _valid(self, painting: Painting) -> list[Decision]:
        """The latest last."""
        known = self._of.get(painting, {}).values()
        undone = {each.undoes for each in known}
        valid = (each for each in known if not each.undoes and each.id not in undone)
        return sorted(valid, key=lambda each: (each.at.timestamp(), each.id))

    def _heads(self, painting: Painting) -> tuple[list[Decision], list[Decision]]:
        """The verdicts and the boxes that no other replaces."""
        valid = self._valid(painting)
        replaced = {earlier for each in valid for earlier in each.replaces}
        heads = [each for each in valid if each.id not in replaced]
        return [it for it in heads if not it.box], [it for it in heads if it.box]


def _new(painting: Painting, by: str, **act: Any) -> Decision:
    now = datetime.now(UTC)
    return Decision(format=1, id=secrets.token_hex(8), **painting._asdict(), by=by, at=now, **act)


def read_decisions(path: Path, is_sent: bool = False) -> list[Decision]:
    """A kill may tear a last line. In a file that was sent, more may be missing."""
    decoder, decisions = msgspec.json.Decoder(Decision), []
    lines = re.split(r"\r\n?|\n", read_text(path, MAX_BYTES))
    for number, line in enumerate(lines, start=1):
        try:
            decisions += [decoder.decode(line)] if line.strip() else []
        except ValueError as error:
            is_torn = number == len(lines) and not isinstance(error, msgspec.ValidationError)
            if not (is_torn and line.startswith("{")):
                raise UserError(
                    f"{path}, line {number} is no decision: {error}. Mend or remove that line."
                ) from error
            if is_sent:
                log.warning(f"{path} breaks off in line {number}. Did all of it arrive?")
    return decisions


def _lines(decisions: Iterable[Decision]) -> bytes:
    """In ASCII, so that a line torn at any byte is still text."""
    return "".join(f"{json.dumps(msgspec.to_builtins(it))}\n" for it in decisions).encode()
