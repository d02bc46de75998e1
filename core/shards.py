"""Many small things packed into a few files of bounded size."""

import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, Self

from .errors import UserError
from .files import atomic_file

SHARD_BYTES = 256 * 2**20
MAX_SHARD_BYTES = 2 * SHARD_BYTES
"""What is read. One large picture, and a ZIP file's index, take a shard past its size."""

_UNSOUND = (zipfile.BadZipFile, OSError, EOFError, ValueError, RuntimeError, OverflowError)


class ShardWriter:
    """Writes `STEM-00000.SUFFIX`, `STEM-00001.SUFFIX`, …: lines, or members of ZIP archives."""

    def __init__(self, folder: Path, name: str, max_bytes: int = SHARD_BYTES) -> None:
        self._template = folder / name
        self._max_bytes = max_bytes
        self._count = 0
        self._closer = ExitStack()
        self._file: BinaryIO | None = None
        self._archive: zipfile.ZipFile | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._closer.__exit__(*exception)

    def _file_with_room(self, size: int) -> BinaryIO:
        if self._file is None or self._file.tell() + size > self._max_bytes:
            self._closer.close()
            path = self._template.with_stem(f"{self._template.stem}-{self._count:05d}")
            self._file, self._archive = self._closer.enter_context(atomic_file(path)), None
            self._count += 1
        return self._file

    def add_line(self, line: bytes) -> None:
        self._file_with_room(len(line)).write(line + b"\n")

    def add_member(self, name: str, data: bytes) -> None:
        file = self._file_with_room(len(data))
        if self._archive is None:
            self._archive = self._closer.enter_context(zipfile.ZipFile(file, "w"))
        self._archive.writestr(zipfile.ZipInfo(name), data)  # a bare ZipInfo has a fixed date


class ShardReader:
    """Reads members by name from ZIP shards. Safe to share between threads."""

    def __init__(self, paths: Iterable[Path], cure: str) -> None:
        self._cure = cure
        self._archives: dict[str, zipfile.ZipFile] = {}
        for path in paths:
            try:
                if (size := path.stat().st_size) > MAX_SHARD_BYTES:
                    raise ValueError(f"it is over the limit of {MAX_SHARD_BYTES >> 20} MiB")
                archive = zipfile.ZipFile(path)
            except _UNSOUND as error:
                raise UserError(f"Cannot read {path}: {error}. {cure}") from error
            for member in archive.infolist():
                # We never compress, so a member cannot unpack to more than its file's size.
                if member.compress_type == zipfile.ZIP_STORED and member.compress_size <= size:
                    self._archives[member.filename] = archive

    def _archive(self, name: str) -> zipfile.ZipFile:
        if name not in self._archives:
            raise UserError(f"No shard holds {name}. {self._cure}")
        return self._archives[name]

    def size(self, name: str) -> int:
        return self._archive(name).getinfo(name).file_size

    def read(self, name: str) -> bytes:
        archive = self._archive(name)
        try:
            return archive.read(name)
        except _UNSOUND as error:
            raise UserError(f"{archive.filename} is damaged: {error}. {self._cure}") from error
