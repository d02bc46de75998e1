"""Version numbers. Releases that differ only in the last number have one fingerprint."""

import re
from collections.abc import Iterable
from typing import Annotated, NamedTuple, Self

import msgspec

from ...core.errors import UserError
from ...core.records import Record

Sha256 = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]

_NUMBER = "(0|[1-9][0-9]{0,8})"


class Identity(Record, frozen=True):
    """How runs and boards refer to a release. The fingerprint alone decides."""

    name: str
    version: str
    fingerprint: Sha256

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    @classmethod
    def read(cls, text: str) -> Self | None:
        match = re.fullmatch(rf"[vV]?{_NUMBER}\.{_NUMBER}\.{_NUMBER}", text.strip())
        return cls(*map(int, match.groups())) if match else None

    @classmethod
    def parse(cls, text: str) -> Self:
        if (version := cls.read(text)) is None:
            raise UserError(f"The version '{text}' is not three numbers, such as 1.0.0.")
        return version

    @classmethod
    def among(cls, tags: Iterable[str]) -> list[Self]:
        """The tags that are versions, lowest first."""
        return sorted(it for tag in tags if (it := cls.read(tag)) and it.tag == tag)

    @property
    def tag(self) -> str:
        return f"v{self}"

    def __str__(self) -> str:
        return ".".join(map(str, self))


def least_version_after(earlier: Identity, fingerprint: str) -> Version:
    major, minor, patch = Version.parse(earlier.version)
    if fingerprint == earlier.fingerprint:
        return Version(major, minor, patch + 1)
    return Version(major, minor + 1, 0)


def check_follows(earlier: Identity, later: Identity) -> None:
    least = least_version_after(earlier, later.fingerprint)
    if Version.parse(later.version) < least:
        cause = "a version must rise"
        if Version.parse(later.version) > Version.parse(earlier.version):
            cause = "other pixels or labels are never a patch version"
        raise UserError(
            f"{later.version} cannot follow {earlier}: {cause}.\n"
            f"Release it with --version {least}, or higher."
        )
