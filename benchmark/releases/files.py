"""A release's files, in a folder or on the Hub. Each is fetched when it is first needed."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from ...core.engine import Stage, one_by_one
from ...core.errors import UserError, some
from ...core.files import PathLike, digest, inside, read_bytes
from ...core.folders import MANIFEST, kind_of
from ...core.hub import Address, NotFound, Repo, Unreachable, cache_folder, is_in_cache
from ...core.pictures import Pixels, decode_stored
from ...core.shards import MAX_SHARD_BYTES, ShardReader
from .manifest import UNSEALED, ReleaseManifest
from .versions import Version

T = TypeVar("T")

IN_REPO = "release"
"""The folder of a Hub repo that holds the release."""

_DOWNLOADS = 4
_CURE = "Get a fresh copy of the release."


class ReleaseFiles:
    def __init__(self, path: Path, repo: Repo | None = None, cure: str = _CURE) -> None:
        """With a `repo`, `path` lies in its cache, in a folder that is named after the commit."""
        self.path, self._repo = path, repo
        self._own(MANIFEST)
        self.manifest = manifest = ReleaseManifest.read(path)
        self.address = repo and Address(repo.name, f"v{manifest.identity.version}")
        self.cure = cure
        if repo:
            self.cure = f"Clear its download with `hf cache rm dataset/{repo.name}`."
        unsealed = read_bytes(path / MANIFEST).replace(manifest.seal.encode(), UNSEALED.encode())
        if digest(unsealed) != manifest.seal:
            raise UserError(f"{path / MANIFEST} has changed. {self.cure}")
        self._readers: dict[str, ShardReader] = {}
        self._opening = threading.Lock()

    @classmethod
    def open(cls, place: PathLike) -> Self:
        if address := Address.parse(place):
            repo = Repo(address.repo)
            if address.revision:
                return cls.on_hub(repo, Version.parse(address.revision))
            try:
                if newest := cls.newest(repo):
                    return newest
            except Unreachable as error:
                raise UserError(f"{error}\nOffline, name the version: {address}@v1.0.0.") from error
            raise UserError(f"{repo.name} holds no oddroad release under a tag such as v1.0.0.")
        if re.fullmatch(r"\w[\w.-]*/[\w.-]+(@.+)?", str(place)) and not Path(place).parent.exists():
            raise UserError(f"{place} does not exist. For a release on the Hub, give hf://{place}.")
        is_clone = not kind_of(Path(place)) and kind_of(Path(place, IN_REPO)) == "release"
        return cls(Path(place, IN_REPO) if is_clone else Path(place))

    @classmethod
    def newest(cls, repo: Repo) -> Self | None:
        for version in Version.among(repo.tags())[::-1]:
            with suppress(NotFound):  # the owner may have tags of their own
                return cls.on_hub(repo, version)
        return None

    @classmethod
    def on_hub(cls, repo: Repo, version: Version) -> Self:
        address = Address(repo.name, version.tag)
        try:
            files = cls(repo.download(f"{IN_REPO}/{MANIFEST}", version.tag).parent, repo)
        except Unreachable as error:
            raise UserError(f"{address} is not in the cache. {error}") from error
        except NotFound as error:
            known = some([it.tag for it in Version.among(repo.tags())[::-1]]) or "none"
            raise NotFound(f"There is no release {address}. Its versions: {known}.") from error
        if files.address != address:
            raise NotFound(
                f"{address} holds version {files.manifest.identity.version}, so its tag was moved. "
                "Tell its owner."
            )
        return files

    def __str__(self) -> str:
        return str(self.address or self.path)

    @property
    def restored(self) -> Path:
        """Where patches are kept once they are whole again."""
        return cache_folder("restored") / self.manifest.seal[:16]

    def fetch(self, names: Sequence[str]) -> list[Path]:
        if (repo := self._repo) and (lacking := [n for n in names if not (self.path / n).exists()]):
            commit = self.path.parent.name
            download = one_by_one(lambda name: repo.download(f"{IN_REPO}/{name}", commit))
            Stage("Downloading", download, threads=_DOWNLOADS).run(lacking)
        return [self._own(name) for name in names]

    def _own(self, name: str) -> Path:
        path = self.path / name
        is_download = path.is_symlink() and (self._repo or is_in_cache(self.path))
        return path if is_download else inside(self.path, name)

    def records(self, stem: str, shape: type[T]) -> Iterator[T]:
        for path in self._shards(stem, ".jsonl"):
            data = read_bytes(path, MAX_SHARD_BYTES)
            if digest(data) != self.manifest.files[path.name]:
                raise UserError(f"{path} has changed. {self.cure}")
            try:
                yield from msgspec.json.Decoder(shape).decode_lines(data)
            except ValueError as error:
                raise UserError(f"{path} has the wrong content: {error}. {self.cure}") from error

    def pictures(self, stem: str) -> ShardReader:
        with self._opening:
            if stem not in self._readers:
                self._readers[stem] = ShardReader(self._shards(stem, ".zip"), self.cure)
        return self._readers[stem]

    def png(self, stem: str, key: str) -> bytes:
        """As it is stored, unchecked."""
        return self.pictures(stem).read(f"{key}.png")

    def picture(self, stem: str, key: str) -> Pixels:
        return decode_stored(self.png(stem, key), key, f"{key}.png in {self}", self.cure)

    def _shards(self, stem: str, suffix: str) -> list[Path]:
        names = sorted(self.manifest.files)
        return self.fetch([it for it in names if it.startswith(stem) and it.endswith(suffix)])
