"""Reading, listing and hashing files, and writing them so that none is ever half there."""

import hashlib
import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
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


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.is_char_device() or path.is_block_device():  # it has no size, and may have no end
            raise UserError(f"{path} is a device. Give a file.")
        if path.stat().st_size > limit:
            raise UserError(f"{path} is larger than the limit of {limit >> 20:,} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except MemoryError:
        raise UserError(f"{path} does not fit into this computer's memory.") from None


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        cure = "Unpack it." if _is_archive(path) else "Save it as UTF-8."
        raise UserError(f"{path} is not UTF-8 text. {cure}") from error


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() in (".zip", ".tar", ".tgz", ".gz", ".7z", ".rar")


def inside(folder: Path, name: PathLike) -> Path:
    """`folder / name`, for a folder that a stranger may have made. It need not exist."""
    path = folder / name
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise UserError(
            f"{path} leads out of {folder}, through a link. "
            "If you made that link, put what it points to in its place."
        )
    if path.is_fifo() or path.is_char_device() or path.is_block_device():  # it may never end
        raise UserError(f"{path} is no plain file. Delete it, or get a fresh copy of {folder}.")
    return path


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
def naming(path: Path) -> Iterator[None]:
    """The system names no file when a write fails, and the user must know which disk is full."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(PARTIAL)):
            error.filename = str(path)
        raise


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Process ids repeat between machines and containers that share a folder.
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL}")
    try:
        with naming(path):
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def write_atomic(path: Path, data: bytes) -> None:
    """It needs no lock: any number of processes may write beside it, or `clear_partials`."""
    for is_last in (False, False, True):
        with suppress(*() if is_last else (FileNotFoundError,)):
            with atomic_file(path) as file:
                file.write(data)
            return


def clear_partials(folder: Path) -> None:
    """Remove what killed commands left half-written in this very folder."""
    for path in folder.glob(f".*{PARTIAL}"):
        with suppress(OSError):  # its writer has finished, or on Windows still has it open
            path.unlink()
