"""Reading, listing and hashing files, and writing them so that none is ever half there."""

import hashlib
import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import UserError

PathLike = str | os.PathLike[str]

PARTIAL = ".oddroad-partial"
MAX_FILE_BYTES = 4 * 2**30
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX", "@eaDir"}


def is_litter(name: str) -> bool:
    """Whether a file manager or an archiver left this file, and no person."""
    return name.startswith("._") or name in _LITTER


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        cure = "Unpack it." if _is_archive(path) else "Save it as UTF-8."
        raise UserError(f"{path} is not UTF-8 text. {cure}") from error


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() in (".zip", ".tar", ".tgz", ".gz", ".7z", ".rar")


def existing_folder(path: PathLike, what: str) -> Path:
    folder = Path(path)
    if not folder.is_dir():
        state = "is a file" if folder.exists() else "does not exist"
        state += " that is not unpacked" if folder.is_file() and _is_archive(folder) else ""
        raise UserError(f"{folder} {state}. Give the folder that holds the {what}.")
    return folder


def subfolder(folder: Path, names: Collection[str]) -> Path | None:
    """The folder in `folder` that has one of these lower-case names, in any letter case."""
    matches = (child for child in sorted(folder.iterdir()) if child.name.lower() in names)
    return next((child for child in matches if child.is_dir()), None)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}-{threading.get_ident()}-{path.name}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomic(path: Path, data: bytes) -> None:
    with atomic_file(path) as file:
        file.write(data)
