"""Checking that a release is still what it was when it was made."""

from collections.abc import Iterator, Sequence

from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError, some
from ..core.files import PathLike, file_digest, is_litter
from ..core.folders import MANIFEST
from .release import CURE, Release, fingerprint_of


def verify(release: PathLike | Release, *, progress: Progress = silent) -> str:
    """Check every file and picture, and return the fingerprint that they add up to."""
    release = Release.open(release)
    if faults := list(_file_faults(release)):
        listed = some(faults, "\n  ", shown=20)
        raise UserError(f"{release.path} is not as it was released:\n  {listed}\n{CURE}")

    scenes = {key for it in release.scenes.values() for key in it.pictures}
    patches = {patch.pixels for sample in release.samples for patch in sample.patches}

    def check(keys: Sequence[str]) -> Iterator[int]:
        for key in keys:
            yield (release.scene_picture if key in scenes else release.patch_picture)(key).size

    Stage("Checking pictures", check, batch_size=16).run(
        sorted(scenes | patches), progress=progress
    )
    fingerprint = fingerprint_of(release.samples, release.scenes)
    if fingerprint != release.fingerprint:
        raise UserError(f"The samples of {release.path} do not match its fingerprint. {CURE}")
    return fingerprint


def _file_faults(release: Release) -> Iterator[str]:
    expected = release.manifest.files
    present = {
        path.relative_to(release.path).as_posix()
        for path in release.path.rglob("*")
        if not path.is_dir() and not is_litter(path.name)
    }
    for name in sorted((present | set(expected)) - {MANIFEST}):
        if name not in present:
            yield f"missing: {name}"
        elif name not in expected:
            yield f"added: {name}"
        elif file_digest(release.path / name) != expected[name]:
            yield f"changed: {name}"
