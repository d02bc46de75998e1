"""What goes into a repo for one version: `release/`, `data/` and the card."""

from collections.abc import Iterable
from pathlib import Path

from ...benchmark.exporting.layouts import Frames
from ...benchmark.exporting.parquet import frame_shards
from ...benchmark.exporting.selecting import WHOLE
from ...benchmark.releases.files import IN_REPO, ReleaseFiles
from ...benchmark.releases.release import Release
from ...benchmark.releases.verifying import check_files, verify
from ...benchmark.sharing.licences import object_restrictions, scene_restrictions, scene_terms
from ...cards.dataset import OnHub, dataset_card
from ...cards.showcase import Showcase
from ...core.engine import Progress
from ...core.errors import UserError
from ...core.folders import MANIFEST
from ...core.hub import Repo
from ..recipes.recipe import without_paths
from ..releasing.packing import write_files
from ..releasing.rebuilding import rebuild_commands
from .restoring import LAYOUTS
from .withholding import Withheld

_PATCHES_ONLY = "--patches-only publishes only the painted pixels, and users add their own scenes."


class Parcel:
    def __init__(self, release: Release, patches_only: bool) -> None:
        self._release = release
        self._scenes = scene_terms(release.manifest.origin.scenes, release.scenes)
        self._withheld = Withheld(release) if patches_only else None
        self.content = release.manifest.seal + (", patches only" if patches_only else "")
        recipe = release.manifest.origin.recipe
        if without_paths(recipe) != recipe:
            raise UserError(
                f"The recipe in {release.identity} holds a path of its maker's computer. "
                "Release its workspace again, which leaves that out."
            )

    @property
    def restrictions(self) -> list[str]:
        """Why it may not be public."""
        scenes = () if self._withheld else scene_restrictions(self._scenes)
        objects = object_restrictions(self._release.manifest.origin.objects)
        if self._release.manifest.origin.scenes.name in LAYOUTS:
            scenes = [f"{each} {_PATCHES_ONLY}" for each in scenes]
        return [*scenes, *objects]

    def prepare(self, staging: Path, repo: Repo, is_gated: bool, progress: Progress) -> None:
        """Fill `files`, by their path in the repo, and plan `shards`, which are written later."""
        release, withheld = self._release, self._withheld
        verify(release, progress=progress)
        if withheld:
            (staging / IN_REPO).mkdir()
            own = withheld.write(staging / IN_REPO, progress)
            withheld.check(own, staging / "derived", progress)
            showcase, self.shards = withheld.showcase(), withheld.shards(WHOLE)
        else:
            own = release.files
            showcase = Showcase.of(release.samples, release.scenes, own.picture)
            self.shards = frame_shards(Frames(release), WHOLE, release.by_image_id)
        hub = OnHub(repo.name, repo.url, [shard.path for shard in self.shards], is_gated)
        rebuild = rebuild_commands(own.manifest)
        card = dataset_card(own.manifest, self._scenes, showcase, rebuild, hub)
        write_files(staging, card)
        self.files = {name: staging / name for name in card}
        self.files |= {f"{IN_REPO}/{it}": own.path / it for it in (MANIFEST, *own.manifest.files)}
        _check_no_token(self.files.values(), repo.token)

    def check(self, copy: ReleaseFiles, scratch: Path, progress: Progress) -> None:
        """That this copy of `release/` gives the fingerprint."""
        if copy.manifest.identity != self._release.identity:
            raise UserError(f"{copy} is not {self._release.identity}, as it was just published.")
        if self._withheld:
            check_files(copy)
            self._withheld.check(copy, scratch, progress)
        else:
            verify(Release(copy), progress=progress)


def _check_no_token(files: Iterable[Path], token: str | None) -> None:
    for path in files:
        if token and path.suffix in (".json", ".jsonl") and token.encode() in path.read_bytes():
            raise UserError(
                f"{path} holds your Hub token. Take it out of the recipe, and release again."
            )
