"""Checking that a release is what it was when it was made, and that it is a sound benchmark."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ...core.engine import Progress, Stage, one_by_one, silent
from ...core.errors import UserError, some
from ...core.files import PathLike, file_digest, is_litter
from ...core.folders import MANIFEST
from ..geometry import Box
from ..samples import Label, Sample, Scene
from .files import ReleaseFiles
from .release import SHOWN_FAULTS, Release, fingerprint_of


def verify(release: PathLike | Release, *, progress: Progress = silent) -> str:
    """Check every file, picture and label, and return the fingerprint that they add up to."""
    release = Release.open(release)
    check_files(release.files)

    scenes = {key for it in release.scenes.values() for key in it.pictures}
    patches = {patch.pixels for sample in release.samples for patch in sample.patches}

    def measure(key: str) -> tuple[str, tuple[int, ...]]:
        return key, (release.scene_picture if key in scenes else release.patch_picture)(key).shape

    stage = Stage("Checking pictures", one_by_one(measure), batch_size=16)
    shapes = dict(stage.collect(sorted(scenes | patches), progress))
    release.refuse(_faults(release, shapes))
    fingerprint = fingerprint_of(release.samples, release.scenes)
    if fingerprint != release.fingerprint:
        raise UserError(
            f"The samples of {release.files} do not match its fingerprint. {release.files.cure}"
        )
    return fingerprint


def check_files(files: ReleaseFiles) -> None:
    expected = files.manifest.files
    files.fetch(list(expected))
    present = {
        path.relative_to(files.path).as_posix()
        for path in files.path.rglob("*")
        if not path.is_dir() and not is_litter(path.name)
    }

    def fault(name: str) -> str | None:
        if name not in present:
            return f"missing: {name}"
        if name not in expected:
            return f"added: {name}"
        return None if file_digest(files.path / name) == expected[name] else f"changed: {name}"

    names = sorted((present | set(expected)) - {MANIFEST})
    if faults := list(filter(None, Stage("Hashing", one_by_one(fault)).collect(names))):
        listed = some(faults, "\n  ", SHOWN_FAULTS)
        raise UserError(f"{files} is not as it was released:\n  {listed}\n{files.cure}")


def duplicates(samples: Sequence[Sample], scenes: Mapping[str, Scene]) -> dict[str, str]:
    """The id of each sample whose image an earlier one has, with that one's id."""
    first: dict[object, Sample] = {}
    pairs = ((it, first.setdefault((scenes[it.scene].pixels, it.patches), it)) for it in samples)
    return {sample.id: twin.id for sample, twin in pairs if twin is not sample}


def _faults(release: Release, shapes: Mapping[str, tuple[int, ...]]) -> Iterator[str]:
    samples, scenes = release.samples, release.scenes
    # Ids become file names, whose letter case many systems ignore.
    times = Counter(sample.id.lower() for sample in samples)
    yield from (f"repeated id: {key}" for key, count in times.items() if count > 1)
    for scene in scenes.values():
        if shapes[scene.pixels] != (scene.height, scene.width, 3):
            yield f"{scene.id}: its picture is not {scene.width} × {scene.height} and RGB"
    yield from (
        f"{it}: duplicate image of {twin}" for it, twin in duplicates(samples, scenes).items()
    )
    for sample in samples:
        faults = _sample_faults(sample, scenes[sample.scene].frame, shapes)
        yield from (f"{sample.id}: {fault}" for fault in faults)


def _sample_faults(
    sample: Sample, frame: Box, shapes: Mapping[str, tuple[int, ...]]
) -> Iterator[str]:
    boxes = [*sample.crowd, *(box for it in sample.objects for box in (it.box, it.target))]
    boxes += [Box(it.x, it.y, *shapes[it.pixels][1::-1]) for it in sample.patches]
    boxes += [sample.control.probe] if sample.control else []
    for x, y, width, height in boxes:
        if not (0 <= x < x + width <= frame.width and 0 <= y < y + height <= frame.height):
            yield f"the box {[x, y, width, height]} is empty or outside the frame"
    if any(shapes[patch.pixels][2:] != (4,) for patch in sample.patches):
        yield "a patch is not RGBA"
    yield from mask_faults(sample, frame)


def mask_faults(sample: Sample, frame: Box) -> Iterator[str]:
    return filter(None, (_mask_fault(label, frame) for label in sample.objects))


def _mask_fault(label: Label, frame: Box) -> str | None:
    if label.mask.size != (frame.height, frame.width):
        return "the mask is not of the frame's size"
    try:
        area = label.mask.area
    except ValueError as error:
        return f"the mask is damaged: {error}"
    if not area:
        return "empty mask"
    return (
        None if area == label.area <= label.box.area else "the mask's area does not fit its label"
    )
