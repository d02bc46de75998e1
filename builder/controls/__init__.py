"""Controls: does a detector react to an object, or to any trace of editing?"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

from msgspec.structs import replace

from ...benchmark.samples import Rejection, Sample
from ...core import VERSION
from ...core.cluster import Work, Workers
from ...core.engine import CORES, Progress, Stage, one_by_one
from ...core.errors import UserError
from ...core.files import PathLike
from ...core.folders import own_folder
from ...core.pictures import PictureStore
from ...core.records import settings_from
from ..curation.decisions import Ledger
from ..curation.review import DECISIONS, Review
from ..examining.records import Examinations
from ..painters import Layer
from ..recipes import Recipe
from ..streets.previewing import Sketch, preview
from ..streets.sampling import load_scenery, store_layers
from ..summary import Summary
from ..workspace import Workspace
from .edits import ControlSettings, edit, smoothing
from .planning import Job, plan


def build_controls(
    recipe: Recipe,
    work: PathLike,
    out: PathLike,
    limit: int | None,
    dry_run: bool,
    crew: Workers,
    progress: Progress,
) -> Summary:
    settings = settings_from(recipe.controls or {}, ControlSettings, "controls.")
    review = Review(work)
    parent = review.workspace
    started = parent.manifest
    if started.recipe.grid is not None:
        raise UserError(f"{work} holds SCROD's cars. Controls are for street scenes.")
    if started.recipe.controls is not None:
        raise UserError(f"{work} holds controls already. Give the workspace that they mirror.")
    jobs = list(plan(review, settings.kinds, recipe.per_scene))[:limit]
    if not jobs:
        raise UserError(f"{work} has no sample to mirror.")
    scenes = sorted({job.mirrored.scene for job in jobs})
    summary = Summary(scenes=len(scenes), samples=len(jobs))
    if dry_run:
        kinds = ([job for job in jobs if job.kind == kind] for kind in (None, *settings.kinds))
        shown = [job for alike in kinds for job in alike[:2]]
        return preview(summary, shown, _Maker(settings, parent).sketch, out)

    both = replace(
        started.recipe,
        name=f"{started.recipe.name}-{recipe.name}",
        description=recipe.description,
        limit=len(parent.extent.samples),
        controls={**(recipe.controls or {}), "per_scene": recipe.per_scene},
    )
    manifest = replace(started, recipe=both, made_with=VERSION)
    with own_folder(out, manifest) as folder:
        workspace = Workspace(folder)
        _take_over(workspace, review)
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
        made = _making(settings, parent.path, workspace.pictures, crew).run(
            sorted(jobs, key=lambda job: job.mirrored.scene),
            is_done=partial(_is_made, workspace),
            keep=workspace.outcomes.add,
            progress=progress,
        )
        workspace.finish([job.id for job in jobs], [], whole=limit is None)
        return summary.after(made, (workspace.outcomes[job.id] for job in jobs))


def _making(
    settings: ControlSettings, parent: Path, pictures: PictureStore, crew: Workers
) -> Stage[Job, Sample | Rejection]:
    def load() -> Work[Job, Sample | Rejection]:
        maker = _Maker(settings, Workspace(parent))
        return Work(one_by_one(partial(maker.make, pictures)), 20, CORES)

    return crew.stage(
        "Making controls", load, name_of=lambda it: it.id, batch_key=lambda it: it.mirrored.scene
    )


def _take_over(workspace: Workspace, review: Review) -> None:
    """The mirrored samples bring their review along, since a release asks for it."""
    parent = review.workspace
    review.ledger.check_whole()
    if any(survey != parent.surveys.get(name) for name, survey in workspace.surveys.items()):
        raise UserError(
            f"The controls in {workspace.path} mirror another workspace than {parent.path}. "
            "Choose a new folder."
        )
    Ledger(workspace.path / DECISIONS).merge(review.ledger)
    Examinations(workspace.path).take_from(review.examinations)
    for audit in review.audits:
        audit.store(workspace.path / DECISIONS)


def _is_made(workspace: Workspace, job: Job) -> bool:
    """The sample may have been painted or labelled again since."""
    if not workspace.has_sample(job.id):
        return False
    made = workspace.outcomes[job.id]
    if job.kind is None:
        return made == job.mirrored
    has_same_probe = isinstance(made, Rejection) or made.control == job.control
    return has_same_probe and made.provenance == job.provenance


class _Maker:
    def __init__(self, settings: ControlSettings, parent: Workspace) -> None:
        self._settings, self._mirrored = settings, parent.pictures
        self._scenery = lru_cache(maxsize=2 * CORES)(
            lambda name: load_scenery(parent.surveys[name], parent.pictures)
        )

    def make(self, pictures: PictureStore, job: Job) -> Sample | Rejection:
        sample, kind, _ = job
        for patch in job.kept:
            pictures.take_from(self._mirrored, patch.pixels)
        if kind is None:
            return sample
        if isinstance(added := self._added(job), str):
            return Rejection(job.id, sample.scene, added, job.provenance)
        return Sample(
            job.id,
            sample.scene,
            patches=(*job.kept, *store_layers(added, pictures)),
            objects=(),
            crowd=(self._scenery(sample.scene).scene.frame,),
            provenance=job.provenance,
            control=job.control,
        )

    def sketch(self, job: Job) -> Sketch:
        scenery, added = self._scenery(job.mirrored.scene), self._added(job)
        if isinstance(added, str):
            return Sketch(job.id, added, scenery, job.probe)
        layers = [*(Layer.of(patch, self._mirrored.get) for patch in job.kept), *added]
        return Sketch(job.id, job.kind or "unchanged", scenery, job.probe, layers)

    def _added(self, job: Job) -> list[Layer] | str:
        sample, kind, _ = job
        if kind is None or job.is_empty:
            return []
        scenery, settings = self._scenery(sample.scene), self._settings
        if kind == "smoothed":
            layer = smoothing(sample, scenery, settings.too_bright, self._mirrored.get)
        else:
            layer = edit(kind, job.probe, scenery, settings)
        return layer if isinstance(layer, str) else [layer]
