"""Folders that oddroad owns. Each has a manifest that says what it is, in which format version."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Self

import msgspec

from .errors import UserError, log, some
from .files import (
    PARTIAL,
    PathLike,
    clear_partials,
    existing_folder,
    inside,
    is_litter,
    naming,
    read_bytes,
    write_atomic,
)
from .records import Record, check_nesting, differences, from_json, read_json, to_json

MANIFEST = "manifest.json"
OUR_MARK = ".oddroad-"
"""In the name of a file that oddroad writes among the user's."""

MAX_MANIFEST_BYTES = 128 * 2**20

_LOCK = ".oddroad-lock"
_DAMAGED = "is damaged, or not oddroad's"


class _Header(msgspec.Struct):
    oddroad: str
    format: int


class Manifest(Record, frozen=True, kw_only=True, tag_field="oddroad"):
    """The base of all manifests. A subclass names its kind of folder with `tag=`."""

    format: int = 1
    """The default is the version that is written, and the newest that is read."""

    def binding(self) -> dict[str, object]:
        """The settings that a folder is only continued with."""
        return {}

    @classmethod
    def kind(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        folder = existing_folder(path, cls.kind())
        header = _header(folder)
        if header is None:
            state = "is missing"
            if (folder / MANIFEST).exists():
                state = f"{_DAMAGED}. Put back a copy, or make the {cls.kind()} again elsewhere"
            near = [*sorted(folder.glob("*/")), *folder.resolve().parents]
            meant = [str(it) for it in near if kind_of(it) == cls.kind()]
            hint = f" Did you mean {some(meant, ' or ')}?" if meant else ""
            if not (meant or (folder / MANIFEST).exists()):
                hint = " Check the path, and the order of the arguments."
            raise UserError(f"{folder} is no {cls.kind()}: its {MANIFEST} {state}.{hint}")
        if header.oddroad != cls.kind():
            raise UserError(f"{folder} is an oddroad {header.oddroad}. Give the {cls.kind()}.")
        newest = next(it.default for it in msgspec.structs.fields(cls) if it.name == "format")
        if header.format > newest:
            raise UserError(
                f"{folder} has format version {header.format}, and this oddroad reads up to "
                f"{newest}. Upgrade oddroad."
            )
        manifest = read_json(folder / MANIFEST, cls)
        check_nesting(manifest, folder / MANIFEST)
        return manifest

    def write(self, folder: Path) -> None:
        write_atomic(folder / MANIFEST, to_json(self))


def _header(folder: Path) -> _Header | None:
    path = folder / MANIFEST
    with suppress(UserError, OSError):
        if path.is_file():  # a pipe would never end
            return from_json(read_bytes(path, MAX_MANIFEST_BYTES), _Header, path)
    return None


def kind_of(folder: Path) -> str | None:
    """`workspace`, `release`, `run` and so on; None for a folder that is not oddroad's."""
    header = _header(folder)
    return header.oddroad if header else None


def _note_closed(error: OSError) -> None:
    if isinstance(error, PermissionError) and Path(error.filename).name != "lost+found":
        log.warning(f"Cannot read {error.filename}: {error.strerror}. Its files are not used.")


def users_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Files below `folder`, sorted, less hidden ones and whatever oddroad itself wrote there."""
    found: list[Path] = []
    visited: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=_note_closed, followlinks=True):
        here = Path(parent)
        if here.resolve() in visited or (here != folder and MANIFEST in names and kind_of(here)):
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(name for name in folders if name[0] != "." and not is_litter(name))
        found += [here / name for name in names if name[0] != "." and OUR_MARK not in name]
    return sorted((path for path in found if path.suffix.lower() in suffixes), key=Path.as_posix)


def _is_vacant(folder: Path, but_for: str = _LOCK) -> bool:
    if not folder.is_dir():
        return not folder.exists()
    names = {child.name for child in folder.iterdir()} - {_LOCK, but_for}
    return all(is_litter(it) or (it.endswith(PARTIAL) and (folder / it).is_file()) for it in names)


def check_outside_releases(folder: Path) -> None:
    for parent in folder.resolve().parents:
        if kind_of(parent) == "release":
            raise UserError(f"{folder} lies in a release, which never changes. Write elsewhere.")


def _check_target(folder: Path, may_be: str | None = None) -> None:
    check_outside_releases(folder)
    if _is_vacant(folder):
        return
    kind = kind_of(folder)
    if kind is None or kind != may_be:
        holds = f"an oddroad {kind}" if kind else "files that are not oddroad's"
        if not kind and (folder / MANIFEST).exists():
            holds = f"a {MANIFEST} that {_DAMAGED}"
        raise UserError(f"{folder} already holds {holds}. Choose a new or empty folder.")


@contextmanager
def locked(folder: Path, name: Path | str) -> Iterator[None]:
    """The system frees this lock when its process dies, so a kill leaves none behind."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(inside(folder, _LOCK), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(
            f"Another oddroad command is writing to {name}. Wait for it, or choose another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def own_folder(path: PathLike, manifest: Manifest) -> Iterator[Path]:
    """Start a folder with `manifest`, or continue one that agrees with it, as its only writer."""
    folder = Path(path)
    _check_target(folder, may_be=manifest.kind())
    with locked(folder, folder):
        _check_target(folder, may_be=manifest.kind())  # another command may just have had it
        if _is_vacant(folder, but_for=MANIFEST):  # a start that failed binds nobody
            manifest.write(folder)
        _check_same(folder, manifest)
        _sweep(folder)
        yield folder


def check_continuable(path: PathLike, manifest: Manifest) -> None:
    """Raise what `own_folder` would raise, and write nothing."""
    _check_target(Path(path), may_be=manifest.kind())
    if not _is_vacant(Path(path), but_for=MANIFEST):
        _check_same(Path(path), manifest)


def _sweep(folder: Path) -> None:
    """Remove what killed commands left half-written. A locked folder within is not ours."""
    for parent, folders, names in os.walk(folder):
        if _LOCK in names and Path(parent) != folder:
            folders.clear()
        elif any(name.endswith(PARTIAL) for name in names):
            clear_partials(Path(parent))


def _check_same(folder: Path, manifest: Manifest) -> None:
    old, new = (
        msgspec.json.decode(to_json(it.binding())) for it in (manifest.read(folder), manifest)
    )
    if changes := list(differences(old, new)):
        listed = some(changes, "\n  ")
        raise UserError(
            f"The {manifest.kind()} {folder} was started with other settings:\n  {listed}\n"
            "Repeat the earlier settings to continue it, or choose a new folder."
        )


@contextmanager
def new_folder(path: PathLike) -> Iterator[Path]:
    """A folder to fill, which appears at `path` whole or not at all."""
    target = Path(path).resolve()
    name = f".{target.name}{PARTIAL}"
    was_killed = (target.parent / name).is_dir()  # perhaps just after the folder appeared
    _check_target(Path(path), may_be=kind_of(target) if was_killed else None)
    if target == Path.cwd().resolve():  # replacing it would strand the user's shell
        raise UserError(f"{path} is the current folder. Name a new one, such as `release`.")
    staging = inside(target.parent, name)
    content = staging / "content"
    with naming(target), locked(staging, target):
        try:
            shutil.rmtree(content, ignore_errors=True)
            content.mkdir()
            yield content
            if kind_of(target) and read_bytes(target / MANIFEST) == read_bytes(content / MANIFEST):
                return
            _check_target(target)
            if target.exists():
                shutil.rmtree(target)  # only litter, as was just checked
            content.rename(target)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


class Pages(Manifest, frozen=True, kw_only=True):
    """Of a folder whose files are all made anew each time."""

    files: tuple[Annotated[str, msgspec.Meta(pattern=r"\A(\w+/)?[\w-]+\.\w+\Z")], ...] = ()

    @classmethod
    def replace_files(cls, folder: Path, files: Mapping[str, bytes]) -> None:
        for name in set(cls.read(folder).files) - files.keys():
            inside(folder, name).unlink(missing_ok=True)
        cls(files=tuple(files)).write(folder)
        # The index comes last, so that it links to nothing that is missing.
        for name, content in sorted(files.items(), key=lambda it: it[0] == "index.html"):
            write_atomic(inside(folder, name), content)
