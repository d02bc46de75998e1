"""A board: a folder with each release's labels, and each entry's raw predictions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

from msgspec import Meta

from ..benchmark.releases.coco import write_annotations
from ..benchmark.releases.manifest import Counts
from ..benchmark.releases.release import Release
from ..benchmark.releases.versions import Identity, Sha256
from ..benchmark.samples import Terms
from ..benchmark.sharing.guarding import label_restrictions
from ..benchmark.sharing.licences import scene_restrictions, scene_terms
from ..core.errors import UserError, some
from ..core.files import PathLike, digest, file_digest, inside, read_bytes, write_atomic
from ..core.folders import Manifest, own_folder
from ..core.hub import Address, cache_folder
from ..core.records import Record, read_json, to_json
from .entries import EntryFile, blamed_on
from .entries.limits import Limits
from .entries.text import slug

T = TypeVar("T")

LABELS = "annotations.json"
ENTRY_PATH = re.compile(r"releases/([0-9a-f]{16})/entries/[a-z0-9][a-z0-9-]{0,110}\.parquet")
BOARD_PATH = re.compile(
    r"(manifest|settings|verified)\.json|releases/[0-9a-f]{16}/(release|annotations)\.json"
    f"|{ENTRY_PATH.pattern}"
)
"""All that travels between a board's folder and its repo."""

_REPO = r"\w[\w.-]*/\w[\w.-]*"


class BoardManifest(Manifest, frozen=True, kw_only=True, tag="board"):
    format: int = 2


class BoardSettings(Record, frozen=True, kw_only=True):
    title: str | None = None
    overall: tuple[Sha256, ...] = ()
    """The releases that the overall table is a mean over."""
    repo: Annotated[str, Meta(pattern=rf"\A{_REPO}\Z")] | None = None
    """The dataset repo that takes its submissions."""
    git: Annotated[str, Meta(pattern=r"\Ahttps://[\w./~-]+\Z")] | None = None
    """Or the git repository that does."""


class BoardRelease(Record, frozen=True, omit_defaults=True):
    identity: Identity
    counts: Counts
    scenes: Terms
    annotations_hash: str | None
    """None if the labels are withheld: each user derives them from the release at `address`."""
    address: Annotated[str, Meta(pattern=rf"\Ahf://{_REPO}@v[\d.]+\Z")] | None = None
    is_scrod: bool = False


class Track:
    """A board's folder for one release. With its labels there, the board needs no release."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.key = folder, folder.name
        for name in ("release.json", LABELS, "entries"):
            inside(folder.parents[1], f"releases/{self.key}/{name}")
        cure = "Delete it, and write it again: oddroad leaderboard init BOARD --release REL"
        self.release = read_json(folder / "release.json", BoardRelease, cure)
        self.identity = self.release.identity
        if self.key != self.identity.fingerprint[:16]:
            raise UserError(f"{folder} is not named by its release's fingerprint. Rename it.")

    @classmethod
    def write(cls, board: Path, release: Release) -> "Track":
        """Restricted labels stay out of git; if their release has an address, out of the board."""
        folder, manifest = inside(board, f"releases/{release.fingerprint[:16]}"), release.manifest
        scenes = scene_terms(manifest.origin.scenes, release.scenes)
        address, labels = release.address and str(release.address), folder / LABELS
        is_restricted = any(scene_restrictions(scenes))
        if is_restricted:
            _hide_from_git(folder)
        else:
            (folder / ".gitignore").unlink(missing_ok=True)
        if is_restricted and address:
            labels.unlink(missing_ok=True)
        else:
            write_annotations(release, "tight", labels)
        held = file_digest(labels) if labels.exists() else None
        record = BoardRelease(
            release.identity, manifest.counts, scenes, held, address, release.is_scrod
        )
        write_atomic(folder / "release.json", to_json(record))
        return cls(folder)

    @property
    def is_withheld(self) -> bool:
        return self.release.annotations_hash is None

    def restrictions(self) -> list[str]:
        """Why its labels may not be public. Format 1 tells of known frames only in the labels."""
        declared = list(scene_restrictions(scene_terms(self.release.scenes)))
        return declared or label_restrictions(self.folder / LABELS)

    def labels(self, release: Release | None = None) -> Path:
        """`release` saves opening its address, if they are withheld."""
        if self.is_withheld:
            return self._derived_labels(release)
        labels = self.folder / LABELS
        if not labels.exists() or file_digest(labels) != self.release.annotations_hash:
            raise UserError(
                f"{labels} {'has changed' if labels.exists() else 'is missing'}. Write it again: "
                f"oddroad leaderboard init BOARD --release REL, where REL is {self.identity}."
            )
        return labels

    def _derived_labels(self, release: Release | None) -> Path:
        key = digest(to_json((self.identity, self.release.address)))
        path = cache_folder("labels") / f"{key[:32]}.json"
        if not path.exists():
            if not self.release.address:
                raise UserError(f"{self.folder} has neither labels nor an address. Add it again.")
            if release is None or release.identity != self.identity:
                release = Release(self.release.address)
            if release.fingerprint != self.identity.fingerprint:
                raise UserError(
                    f"{self.release.address} is not the board's {self.identity}: its fingerprint "
                    "differs. Tell the board's maintainer."
                )
            write_annotations(release, "tight", path)
        return path

    def entry_files(self) -> list[Path]:
        return sorted(self.folder.glob("entries/[!.]*.parquet"))

    def entry_file(self, name: str) -> Path:
        return self.folder / "entries" / f"{slug(name)}.parquet"

    def place(self, file: Path) -> str:
        """An entry's path in the board."""
        return f"releases/{self.key}/entries/{file.name}"

    @property
    def limits(self) -> Limits:
        return Limits.of(self.release.counts.samples)

    def content(self, file: Path) -> bytes:
        """An entry's bytes, unless they are too many."""
        with blamed_on(file.name):
            return self.limits.read(file)

    def parse(self, file_name: str, data: bytes) -> EntryFile:
        return EntryFile(file_name, data, self.identity.fingerprint, self.release.counts.samples)

    def read(self, file: Path) -> EntryFile:
        return self.parse(file.name, self.content(file))


def _hide_from_git(track: Path) -> None:
    write_atomic(track / ".gitignore", f"{LABELS}\n".encode())


def check_folder(path: PathLike) -> None:
    if Address.parse(path):
        raise UserError(
            "This needs the board's folder, and not its address. An author uses `submit`; the "
            "maintainer gets a folder with `sync FOLDER OWNER/NAME`."
        )


class Board:
    def __init__(self, path: PathLike) -> None:
        check_folder(path)
        BoardManifest.read(path)
        self.folder = folder = Path(path)
        found = map(Track, sorted(it.parent for it in folder.glob("releases/*/release.json")))
        self.tracks = sorted(found, key=lambda it: (it.release.is_scrod, str(it.identity)))
        self.settings = self._stored("settings.json", BoardSettings, "init") or BoardSettings()
        self.verified = self._stored("verified.json", dict[str, Sha256], "vouch") or {}
        """The hash of each entry that the maintainer vouches for. Another file there is not it."""

    def _stored(self, name: str, shape: type[T], command: str) -> T | None:
        path = inside(self.folder, name)
        cure = f"Put back a copy. Or delete it, and repeat `oddroad leaderboard {command}`."
        return read_json(path, shape, cure) if path.exists() else None

    @classmethod
    @contextmanager
    def for_writing(cls, path: PathLike) -> Iterator["Board"]:
        """It is started if it is new. Format 1 only needs its number raised."""
        check_folder(path)
        with own_folder(path, manifest := BoardManifest()) as folder:
            if BoardManifest.read(folder) != manifest:
                manifest.write(folder)
            yield cls(folder)

    def track(self, fingerprint: str) -> Track | None:
        return next((it for it in self.tracks if it.key == fingerprint[:16]), None)

    def entries_named(self, name: str, release: str | None = None) -> list[tuple[Track, Path]]:
        """On all releases, or on one: by name, name and version, or the fingerprint's start."""

        def is_meant(it: Identity) -> bool:
            return release in (None, it.name, str(it)) or it.fingerprint.startswith(release or "-")

        tracks = [it for it in self.tracks if is_meant(it.identity)]
        files = [(it, it.entry_file(name)) for it in tracks]
        # A damaged entry has no name but its file's.
        files += [(it, file) for it in tracks for file in it.entry_files() if file.name == name]
        if found := [(track, file) for track, file in files if file.exists()]:
            return found
        known = some([str(it.identity) for it in self.tracks]) or "none"
        raise UserError(
            f"The board has no entry '{name}'{f' on {release}' if release else ''}. "
            f"Check the name on its page. Its releases: {known}."
        )

    def keep_restricted_out_of_git(self) -> None:
        for track in self.tracks:
            if track.restrictions():
                _hide_from_git(track.folder)

    def mark(self, place: str, verified: bool, entry: bytes | None = None) -> None:
        """`entry` is the file's content, if that is yet to be written."""
        marks = {path: it for path, it in self.verified.items() if path != place}
        if verified:
            marks[place] = digest(entry or read_bytes(inside(self.folder, place)))
        if marks != self.verified:
            self.verified = dict(sorted(marks.items()))
            write_atomic(self.folder / "verified.json", to_json(self.verified))

    def write_settings(self, settings: BoardSettings) -> None:
        self.settings = settings
        write_atomic(self.folder / "settings.json", to_json(settings))
