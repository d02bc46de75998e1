"""A workspace: a folder that grows as a build goes on."""

import errno
from pathlib import Path

from msgspec.structs import replace

from ..benchmark.releases.manifest import Search
from ..benchmark.releases.versions import Identity, Version
from ..benchmark.samples import Rejection, Sample, Terms
from ..core.errors import UserError
from ..core.files import PathLike, clear_partials, digest, inside, write_atomic
from ..core.folders import Manifest, kind_of, users_files
from ..core.journal import Journal
from ..core.models import ModelRef
from ..core.pictures import PictureStore
from ..core.records import Record, read_json, to_json
from .painters import Materials
from .recipes.recipe import MAY_BE_PATHS, TERMS, Recipe, without_places
from .sources.choosing import listed
from .streets.surveying import Skipped, Survey

_RELEASES = "releases"
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


class WorkspaceManifest(Manifest, frozen=True, kw_only=True, tag="workspace"):
    recipe: Recipe
    seed: int
    source: Terms
    frames: list[str]
    """The source's scenes when the workspace was started."""
    materials: Materials
    made_with: str

    def binding(self) -> dict[str, object]:
        """What decides pixels and labels. Names and terms may be put right later."""
        recipe = self.recipe
        tables = {"placing": recipe.placing, "painter": recipe.painter}
        # Models and words are known by their content, whatever they are called.
        loose = (*TERMS, *MAY_BE_PATHS) if recipe.painter_name == "inpaint" else TERMS
        chosen = {key: listed(recipe.source.get(key, ())) for key in ("splits", "scenes")}
        return {
            "seed": self.seed,
            "per_scene": recipe.per_scene,
            "max_scenes": recipe.max_scenes,
            "places_per_concept": recipe.places_per_concept,
            "series": recipe.series,
            "controls": recipe.controls,
            "source": chosen,
            **{
                part: {key: value for key, value in table.items() if key not in loose}
                for part, table in tables.items()
            },
            "grid": {key: it for key, it in (recipe.grid or {}).items() if key != "whole"},
            **{name: without_places(table) for name, table in recipe.steps.items()},
            "layout": self.source.name,
            "objects": self.materials.objects_hash,
            "models": [model.revision for model in self.materials.models],
        }


def models_of(path: PathLike) -> tuple[ModelRef, ...]:
    """Those that a workspace was started with, if there is one."""
    is_started = kind_of(Path(path)) == WorkspaceManifest.kind()
    return WorkspaceManifest.read(path).materials.models if is_started else ()


class Extent(Record, frozen=True, omit_defaults=True):
    """What a release takes: the longest plan that was built to its end."""

    finished: bool
    """False while a build is running, or after it was stopped."""
    samples: list[str]
    skipped: list[Skipped]
    search: Search | None = None
    """If a search chose the samples."""
    repainted: int = 0
    """The sum of their rounds. If a line is lost, an earlier painting would stand in for it."""


class Workspace:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = WorkspaceManifest.read(path)
        self.outcomes: Journal[Sample | Rejection] = Journal(
            path / "samples.jsonl", Sample | Rejection
        )
        # Second, so that it has the scene of each sample even while a build runs.
        self.surveys = Journal(path / "scenes.jsonl", Survey)
        self.pictures = PictureStore(
            path / "pictures", "Delete it if it is there, and repeat the `oddroad build` command."
        )
        self._extent = inside(path, "extent.json")

    @property
    def extent(self) -> Extent:
        try:
            return read_json(self._extent, Extent)
        except UserError:  # missing or damaged: the build's command writes it again
            return Extent(False, [], [])

    def declare(self, now: WorkspaceManifest) -> None:
        """Take over the names and terms of a manifest that has the same binding."""
        self.manifest = replace(now, frames=self.manifest.frames, made_with=self.manifest.made_with)
        self.manifest.write(self.path)

    def begin(self) -> None:
        if (extent := self.extent).finished:
            self._set_extent(extent, finished=False)

    def finish(
        self,
        samples: list[str],
        skipped: list[Skipped],
        whole: bool = False,
        search: Search | None = None,
    ) -> None:
        """Unless it is the `whole` plan, a longer one that was built before stays."""
        now = Extent(True, samples, skipped, search)
        extent = now if whole else max(now, self.extent, key=lambda it: len(it.samples))
        taken = set(extent.samples)
        rounds = sum(each.round for each in self.outcomes.current() if each.id in taken)
        self._set_extent(replace(extent, repainted=rounds), finished=True)

    def _set_extent(self, extent: Extent, finished: bool) -> None:
        write_atomic(self._extent, to_json(replace(extent, finished=finished)))

    def finished(self) -> list[Sample | Rejection]:
        """What a release takes, in the plan's order."""
        extent = self.extent
        stored = {each.id: each for each in self.outcomes.current()}
        outcomes = [stored[key] for key in extent.samples if key in stored]
        whole = len(outcomes) == len(extent.samples)
        if not (extent.finished and whole and all(it.scene in self.surveys for it in outcomes)):
            raise UserError(
                f"The build in {self.path} has not finished. "
                "Wait for it, or repeat its `oddroad build` command."
            )
        if sum(each.round for each in outcomes) < extent.repainted:
            raise UserError(
                f"{self.path / 'samples.jsonl'} has lost repainted samples. "
                "Repeat its `oddroad build` command with --repaint."
            )
        return outcomes

    def remember(self, release: Identity) -> None:
        name = f"{release.version}-{digest(release.name.encode())[:8]}.json"
        clear_partials(folder := inside(self.path, _RELEASES))
        try:
            write_atomic(folder / name, to_json(release))
        except OSError as error:
            if error.errno not in _READ_ONLY:  # such a workspace may still be released
                raise

    def release_before(self, release: Identity) -> Identity | None:
        """The highest lower version of this name that was released from here."""
        paths = users_files(inside(self.path, _RELEASES), {".json"})
        cure = "Delete it, and name that release with --previous."
        known = (read_json(path, Identity, cure) for path in paths)
        own = {Version.parse(each.version): each for each in known if each.name == release.name}
        lower = [version for version in own if version < Version.parse(release.version)]
        return own[max(lower)] if lower else None

    def has_scene(self, scene_id: str) -> bool:
        if scene_id not in self.surveys:
            return False
        scene = self.surveys[scene_id].scene
        return all(key in self.pictures for key in scene.pictures)

    def has_sample(self, sample_id: str) -> bool:
        if sample_id not in self.outcomes:
            return False
        outcome = self.outcomes[sample_id]
        patches = outcome.patches if isinstance(outcome, Sample) else ()
        return all(patch.pixels in self.pictures for patch in patches)
