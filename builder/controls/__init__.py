"""Controls: does a detector react to an object, or to any trace of editing?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...benchmark.geometry import Box
from ...benchmark.samples import (
    NOTHING_FOUND,
    Control,
    ControlKind,
    Patch,
    Provenance,
    Rejection,
    Sample,
)
from ...core import VERSION
from ...core.engine import CORES, Progress, Stage, one_by_one
from ...core.errors import UserError
from ...core.files import PathLike
from ...core.folders import own_folder
from ...core.pictures import PictureStore
from ...core.records import settings_from
from ..painters import Layer
from ..previewing import Sketch, preview
from ..recipes import Recipe
from ..sampling import load_scenery, store_layers
from ..summary import Summary
from ..workspace import Workspace
from .edits import ControlSettings, edit


class _Job(NamedTuple):
    mirrored: Sample
    kind: ControlKind | None
    """None for the sample itself: it gives the score at which reactions are counted."""

    @property
    def id(self) -> str:
        return "-".join([self.mirrored.id, *(self.kind or "").split()])

    @property
    def kept(self) -> tuple[Patch, ...]:
        """Those of the sample's patches that show."""
        shows_painting = self.kind in (None, "smoothed") or self.mirrored.review
        return self.mirrored.patches if shows_painting else ()

    @property
    def probe(self) -> Box:
        return self.mirrored.objects[0].box_in("tight" if self.kind == "smoothed" else "paper")


def build_controls(
    recipe: Recipe,
    work: PathLike,
    out: PathLike,
    limit: int | None,
    dry_run: bool,
    progress: Progress,
) -> Summary:
    settings = settings_from(recipe.controls or {}, ControlSettings, "controls.")
    parent = Workspace(Path(work))
    started = parent.manifest
    if started.recipe.controls is not None:
        raise UserError(f"{work} holds controls already. Give the workspace that they mirror.")
    samples = [each for each in parent.finished() if isinstance(each, Sample)]
    jobs = list(_plan(samples, settings.kinds, recipe.per_scene))[:limit]
    if not jobs:
        raise UserError(f"{work} has no sample to mirror.")
    scenes = sorted({job.mirrored.scene for job in jobs})
    summary = Summary(scenes=len(scenes), samples=len(jobs))
    maker = _Maker(settings, parent)
    if dry_run:
        return preview(summary, jobs, maker.sketch, out)

    both = replace(
        started.recipe,
        name=f"{started.recipe.name}-{recipe.name}",
        description=recipe.description,
        controls={**(recipe.controls or {}), "per_scene": recipe.per_scene},
    )
    manifest = replace(started, recipe=both, made_with=VERSION)
    with own_folder(out, manifest) as folder:
        workspace = Workspace(folder)
        _check_parent(workspace, parent, samples)
        workspace.declare(manifest)
        workspace.begin()

        def copy(names: Sequence[str]) -> Iterator[object]:
            for survey in (parent.surveys[name] for name in names):
                for key in survey.scene.pictures:
                    workspace.pictures.take_from(parent.pictures, key)
                yield survey

        Stage("Copying scenes", copy).run(
            scenes, is_done=workspace.has_scene, keep=workspace.surveys.add, progress=progress
        )
        make = one_by_one(partial(maker.make, workspace.pictures))
        made = Stage("Making controls", make, 20, batch_key=lambda job: job.mirrored.scene).run(
            sorted(jobs, key=lambda job: job.mirrored.scene),
            is_done=lambda job: workspace.has_sample(job.id),
            keep=workspace.outcomes.add,
            progress=progress,
        )
        workspace.finish([job.id for job in jobs], [])
        return summary.after(made, (workspace.outcomes[job.id] for job in jobs))


def _plan(samples: Sequence[Sample], kinds: list[ControlKind], per_scene: int) -> Iterator[_Job]:
    """Paintings of one target have the same ovals, pattern and removal: those are made once."""
    has_empty = any(sample.review == NOTHING_FOUND for sample in samples)
    taken, targets = Counter[str](), set()
    for sample in samples:
        taken[sample.scene] += 1
        if taken[sample.scene] > per_scene:
            continue
        if sample.review:
            yield from (_Job(sample, kind) for kind in set(kinds) & {"removed"})
            continue
        yield _Job(sample, None)
        target = sample.scene, sample.objects[0].target
        for kind in dict.fromkeys(kinds):
            if kind == "smoothed" or not (target in targets or (kind == "removed" and has_empty)):
                yield _Job(sample, kind)
        targets.add(target)


def _check_parent(workspace: Workspace, parent: Workspace, samples: Sequence[Sample]) -> None:
    """The same settings may have painted other pixels, or painted on other frames."""
    now = {sample.id: sample for sample in samples}
    copies = (workspace.outcomes[key] == now[key] for key in workspace.outcomes if key in now)
    scenes = (it == parent.surveys.get(key) for key, it in workspace.surveys.items())
    if not (all(copies) and all(scenes)):
        raise UserError(
            f"The controls in {workspace.path} mirror another workspace than {parent.path}. "
            "Choose a new folder."
        )


class _Maker:
    def __init__(self, settings: ControlSettings, parent: Workspace) -> None:
        self._settings, self._mirrored = settings, parent.pictures
        self._scenery = lru_cache(maxsize=2 * CORES)(
            lambda name: load_scenery(parent.surveys[name], parent.pictures)
        )

    def make(self, pictures: PictureStore, job: _Job) -> Sample | Rejection:
        sample, kind = job
        for patch in job.kept:
            pictures.take_from(self._mirrored, patch.pixels)
        if kind is None:
            return sample
        if isinstance(added := self._added(job), str):
            return Rejection(job.id, sample.scene, added)
        return Sample(
            job.id,
            sample.scene,
            patches=(*job.kept, *store_layers(added, pictures)),
            objects=(),
            crowd=(self._scenery(sample.scene).scene.frame,),
            provenance=sample.provenance if job.kept else Provenance(0, "controls"),
            control=Control(kind, sample.id, job.probe),
        )

    def sketch(self, job: _Job) -> Sketch:
        scenery, added = self._scenery(job.mirrored.scene), self._added(job)
        if isinstance(added, str):
            return Sketch(job.id, added, scenery, job.probe)
        layers = [*(Layer.of(patch, self._mirrored) for patch in job.kept), *added]
        return Sketch(job.id, job.kind or "unchanged", scenery, job.probe, layers)

    def _added(self, job: _Job) -> list[Layer] | str:
        sample, kind = job
        if kind is None or sample.review:
            return []
        layer = edit(kind, sample, self._scenery(sample.scene), self._settings, self._mirrored)
        return layer if isinstance(layer, str) else [layer]
