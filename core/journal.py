"""An append-only file of finished work, which survives a kill at any moment."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .errors import UserError
from .files import inside, naming

T = TypeVar("T")

MAX_LINE_BYTES = 64 * 2**20


class _Keyed(msgspec.Struct):
    id: str


class Journal(Mapping[str, T]):
    """Records by their `id`, one JSON line each. A later line replaces an earlier one.

    Only each line's place is held in memory. Whoever adds must hold the folder's lock.
    """

    def __init__(self, path: Path, shape: type[T] | Any) -> None:
        self._path = inside(path.parent, path.name)
        self._decoder = msgspec.json.Decoder(shape)
        self._offsets: dict[str, int] = {}
        self._end = 0
        if path.exists():
            self._index()

    def _index(self) -> None:
        keyed = msgspec.json.Decoder(_Keyed)
        with self._path.open("rb") as file:
            while line := file.readline(MAX_LINE_BYTES + 1):
                if len(line) > MAX_LINE_BYTES:
                    raise self._damaged(line, f"it is over the limit of {MAX_LINE_BYTES >> 20} MiB")
                if not line.endswith(b"\n"):
                    break  # torn by a kill; the next `add` writes over it
                self._offsets[self._decode(keyed, line).id] = self._end
                self._end += len(line)

    def _decode(self, decoder: msgspec.json.Decoder, line: bytes) -> Any:
        try:
            return decoder.decode(line)
        except (ValueError, RecursionError) as error:
            raise self._damaged(line, error) from error

    def _damaged(self, line: bytes, cause: object) -> UserError:
        return UserError(
            f"{self._path} has a damaged line, which starts {line[:40]!r}: {cause}.\n"
            "Delete that line, and run the command that made the folder again."
        )

    def add(self, records: Collection[Any]) -> None:
        if not records:
            return
        lines = [msgspec.json.encode(record) + b"\n" for record in records]
        with naming(self._path), self._path.open("ab") as file:
            file.truncate(self._end)
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        for record, line in zip(records, lines, strict=True):  # only now are they done
            self._offsets[record.id] = self._end
            self._end += len(line)

    def history(self) -> Iterator[T]:
        """Every record in the order of writing, replaced ones too."""
        return (self._decode(self._decoder, line) for _, line in self._lines())

    def current(self) -> Iterator[T]:
        """The same as `values`, in one pass over the file."""
        places = set(self._offsets.values())
        return (self._decode(self._decoder, line) for at, line in self._lines() if at in places)

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        if self._end:
            with self._path.open("rb") as file:
                while (at := file.tell()) < self._end:
                    yield at, file.readline()

    def __getitem__(self, key: str) -> T:
        offset = self._offsets[key]
        with self._path.open("rb") as file:
            file.seek(offset)
            return self._decode(self._decoder, file.readline())

    def __contains__(self, key: object) -> bool:
        return key in self._offsets

    def __iter__(self) -> Iterator[str]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)
