"""A release's copy with patches only: the painted pixels, and their own labels."""

from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...benchmark.exporting.parquet import Row, Shard, object_columns, plan_shards, schema_with
from ...benchmark.releases.files import ReleaseFiles
from ...benchmark.releases.release import Release
from ...cards.showcase import Exhibit, Showcase
from ...core.engine import Progress
from ...core.errors import UserError
from ..releasing.packing import pack, seal, write_records
from ..scenery import Scenery
from ..sources import Instance
from .restoring import LAYOUTS, Mismatch, complete
from .stencils import Stencil, Wanted, stencils_of


class Withheld:
    """All that is published of the release is made from its stencils."""

    def __init__(self, release: Release) -> None:
        _check_possible(release)
        self._release = release
        self.manifest = replace(release.manifest, format=2, patches_only=True)
        self._stencils = list(stencils_of(release))

    def write(self, folder: Path, progress: Progress) -> ReleaseFiles:
        release = self._release
        scenes = (
            Wanted(it.id, it.group, it.pixels, it.regions, it.width, it.height)
            for it in release.scenes.values()
        )
        write_records(folder, "wanted", scenes)
        write_records(folder, "stencils", self._stencils)
        write_records(folder, "rejected", release.rejections)
        keys = (patch.pixels for stencil in self._stencils for patch in stencil.patches)
        pack(folder, "patches", keys, release.files.png, progress)
        seal(folder, self.manifest)
        return ReleaseFiles(folder)

    def check(self, copy: ReleaseFiles, scratch: Path, progress: Progress) -> None:
        """Do what a user will, with the release's own scenes in place of their download."""
        release = self._release
        real = {it.scene: it.objects[0] for it in release.samples if it.objects and not it.patches}

        def scenery(wanted: Wanted) -> Scenery:
            scene, label = release.scenes[wanted.id], real.get(wanted.id)
            instances = (Instance(label.concept, label.target, label.mask),) if label else ()
            pixels, regions = map(release.scene_picture, scene.pictures)
            return Scenery(scene, pixels, regions, instances)

        try:
            complete(copy, scenery, scratch, progress)
        except Mismatch as error:
            raise UserError(
                f"Users could not restore {release.identity} from its patches. Repeat its build "
                "and its release with this oddroad."
            ) from error

    def showcase(self) -> Showcase:
        scenes = self._release.scenes
        exhibits = [
            Exhibit(it.painted.concept, it.painted.box, scenes[it.scene].frame, it.patches, None)
            for it in self._stencils
            if it.painted
        ]
        return Showcase(exhibits, self._release.files.picture)

    def shards(self, split: str) -> list[Shard[Any]]:
        files = self._release.files
        stencils = [each for each in self._stencils if not each.control]
        size = files.pictures("patches").size
        sizes = [sum(size(f"{it.pixels}.png") for it in each.patches) for each in stencils]
        schema = schema_with({}, x="int64", y="int64")
        return plan_shards(split, stencils, sizes, partial(_row, files), schema)


def _row(files: ReleaseFiles, stencil: Stencil) -> Row:
    own, patches = stencil.painted, stencil.patches
    row = {
        "image": None,
        "id": stencil.id,
        "objects": object_columns([(own.concept, own.box, own.mask)] if own else []),
        "scene": stencil.scene,
        "prompt": stencil.provenance.prompt,
    }
    for key, x, y in ((it.pixels, it.x, it.y) for it in patches):
        row |= {"image": {"bytes": files.png("patches", key), "path": f"{key}.png"}, "x": x, "y": y}
    return row


def _check_possible(release: Release) -> None:
    origin = release.manifest.origin
    painter = origin.recipe.get("painter", {})
    if origin.scenes.name not in LAYOUTS:
        raise UserError(
            f"Others could not derive the labels of {release.identity} from their own copy of its "
            f"scenes ({origin.scenes.name}). --patches-only takes: {', '.join(LAYOUTS)}."
        )
    if painter.get("fill") is False and painter.get("strength", 1) < 1:
        raise UserError(
            f"The patches of {release.identity} show their scenes: they were painted with no fill, "
            "at a strength under 1. Build with painter.fill=true or painter.strength=1."
        )
