"""Scores by the hash of all that decides them. They lie outside any board, so none is submitted."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import msgspec

from ... import core
from ...core.files import clear_partials, digest, write_atomic
from ...core.hub import cache_folder

T = TypeVar("T")

_FOLDERS = ("benchmark", "cards", "core", "leaderboard")
_LIBRARIES = ("numpy", "pillow", "pycocotools")
_KEPT_FOR = 30 * 24 * 3600  # seconds


@cache
def scorer_version() -> str:
    """The hash of the code itself: nobody can forget to raise it."""
    root = Path(core.__file__).parents[1]
    files = (file for name in _FOLDERS for file in sorted((root / name).rglob("*")))
    parts = [digest(it.read_bytes()) for it in files if it.suffix in (".py", ".jinja")]
    return digest(" ".join([*parts, *map(version, _LIBRARIES)]).encode())[:16]


def _folder() -> Path:
    return cache_folder("scores") / scorer_version()


def tidy_cache() -> None:
    clear_partials(_folder())


def remembered(key: object, shape: type[T], compute: Callable[[], T]) -> T:
    """A cache that is damaged, or cannot be written, only costs time."""
    path = _folder() / digest(msgspec.json.encode(key))
    with suppress(OSError, msgspec.DecodeError):
        stored = path.read_bytes()
        if digest(stored[64:]).encode() == stored[:64]:
            return msgspec.msgpack.decode(stored[64:], type=shape)
    data = msgspec.msgpack.encode(compute(), enc_hook=lambda number: number.item())
    with suppress(OSError):
        if not path.parent.exists():
            _drop_old_versions(path.parents[1])
        write_atomic(path, digest(data).encode() + data)
    return msgspec.msgpack.decode(data, type=shape)  # so a first build equals a later one


def _drop_old_versions(folder: Path) -> None:
    for each in folder.glob("*"):
        if time.time() - each.stat().st_mtime > _KEPT_FOR:
            shutil.rmtree(each, ignore_errors=True)
