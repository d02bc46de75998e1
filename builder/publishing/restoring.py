"""`--source`: making a release whole again, from its patches and the user's own download."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from ...benchmark.releases.files import ReleaseFiles
from ...benchmark.releases.release import Release, fingerprint_of
from ...benchmark.samples import Rejection, Sample, Scene
from ...core.engine import Progress, Stage, one_by_one, silent
from ...core.errors import UserError, log, plural, some
from ...core.files import PathLike
from ...core.folders import new_folder
from ...core.pictures import PictureStore, Pixels
from ..releasing.packing import write_release
from ..scenery import Scenery
from ..sources import BUILT_IN, Source, open_source
from ..streets.surveying import Survey, survey
from .stencils import Completer, Stencil, Wanted

LAYOUTS = [name for name in BUILT_IN if name != "photos"]
"""Those that give everyone the same labels. In photos, a model finds the road."""


class Mismatch(UserError):
    pass


def restore(release: PathLike, *, source: PathLike, progress: Progress = silent) -> Release:
    """Open a release that holds only patches. It is cached, and then opens without `source`."""
    files = ReleaseFiles.open(release)
    if not files.manifest.patches_only:
        log.info(f"{files} holds its scenes, so --source is not needed.")
    elif not files.restored.exists():
        layout = files.manifest.origin.scenes.name
        if layout not in LAYOUTS:
            raise UserError(f"{files} names the unknown source '{layout}'. Upgrade oddroad.")
        try:
            scenes = open_source(source, {"use": layout})
        except UserError as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"{cause}\n{files} needs your download of {layout}.") from error
        _restore(files, scenes, progress)
    return Release(files)


def _restore(files: ReleaseFiles, source: Source, progress: Progress) -> None:
    if lacking := [it.id for it in files.records("wanted", Wanted) if it.id not in source.frames]:
        raise UserError(
            f"{source.root} lacks {plural(len(lacking), 'scene')} of {files}: {some(lacking)}.\n"
            "Give the whole download, with all its splits."
        )
    with new_folder(files.restored) as folder, TemporaryDirectory(dir=folder.parent) as scratch:
        store = PictureStore(Path(scratch), "Repeat the command.")
        scenes, samples = complete(
            files, lambda it: _read(it, source, store), Path(scratch), progress
        )

        def png(stem: str, key: str) -> bytes:
            return store.file(key) if key in store else files.png(stem, key)

        manifest = replace(files.manifest, patches_only=False)
        rejections = list(files.records("rejected", Rejection))
        write_release(folder, manifest, scenes, samples, rejections, png, progress)


def _read(wanted: Wanted, source: Source, store: PictureStore) -> Scenery:
    frame, pictures = source.frames[wanted.id], {}

    def keep(pixels: Pixels) -> str:
        pictures[key := store.put(pixels)] = pixels
        return key

    found = survey(frame, source.layout, keep)
    if not isinstance(found, Survey) or found.scene.regions != wanted.regions:
        differing = f"The labels of {frame.image} are not those"
    elif found.scene.pixels != wanted.pixels:
        differing = f"The pixels of {frame.image} are not those"
    else:
        scene = replace(found.scene, group=wanted.group)
        return Scenery(scene, pictures[wanted.pixels], pictures[wanted.regions], found.instances)
    raise UserError(f"{differing} that the release was made from. Use the unchanged download.")


def complete(
    files: ReleaseFiles, scenery_of: Callable[[Wanted], Scenery], scratch: Path, progress: Progress
) -> tuple[dict[str, Scene], list[Sample]]:
    """The scenes and samples, checked by the fingerprint. Computed patches go into `scratch`."""
    stencils = list(files.records("stencils", Stencil))
    in_scene = defaultdict(list)
    for stencil in stencils:
        in_scene[stencil.scene].append(stencil)
    store = PictureStore(scratch, "Repeat the command.")
    completer = Completer(files.manifest, lambda key: files.picture("patches", key), store)

    def work(wanted: Wanted) -> tuple[Scene, list[Sample]]:
        scenery = scenery_of(wanted)
        return scenery.scene, completer(in_scene[wanted.id], scenery)

    stage = Stage("Deriving from the scenes", one_by_one(work))
    done = stage.collect(list(files.records("wanted", Wanted)), progress)
    scenes = {scene.id: scene for scene, _ in done}
    by_id = {sample.id: sample for _, own in done for sample in own}
    samples = [by_id[stencil.id] for stencil in stencils if stencil.id in by_id]
    manifest = files.manifest
    if fingerprint_of(samples, scenes) != manifest.identity.fingerprint:
        raise Mismatch(
            f"The scenes and patches of {manifest.identity} do not add up to its fingerprint.\n"
            "The objects' labels in the download may differ. Or this OpenCV, or this oddroad, "
            f"computes otherwise than that of oddroad {manifest.made_with} did."
        )
    return scenes, samples
