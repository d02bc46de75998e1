"""`build` for street scenes: plan a recipe on a source, and paint what a workspace lacks."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from ...benchmark.samples import Rejection, Sample
from ...core import VERSION
from ...core.cluster import Once, Work, Workers
from ...core.engine import Progress, Stage
from ...core.errors import UserError, log, some
from ...core.files import PathLike
from ...core.folders import check_continuable, own_folder
from ...core.models import pinned
from ...core.pictures import PictureStore
from ..curation.decisions import Ledger
from ..curation.review import DECISIONS, painting_of
from ..painters import ModelPainter, Painter, make_painter
from ..placing import make_placer
from ..recipes import Recipe
from ..sources import Source, open_source
from ..summary import Summary, check_any_made
from ..workspace import Workspace, WorkspaceManifest, models_of
from .planning import Job, Planner
from .previewing import Sketcher, preview
from .sampling import Sampler


def build_streets(
    recipe: Recipe,
    source: PathLike | None,
    objects: Path | None,
    out: PathLike,
    *,
    seed: int,
    limit: int | None,
    repaint: bool,
    dry_run: bool,
    needs_model: bool,
    crew: Workers,
    progress: Progress,
) -> Summary:
    """Unless it `needs_model`, a dry run goes on without one that cannot be found."""
    painter = Once(partial(make_painter, recipe.painter, objects))
    with pinned(models_of(out)):
        placer = make_placer(recipe.placing)
        scenes = open_source(source, recipe.source)
        painter()  # a mistake in its settings stops a dry run too
        try:
            manifest = _manifest(recipe, seed, scenes, painter())
        except UserError as error:
            if needs_model or not dry_run:
                raise
            log.warning(f"The build itself would stop here. {error}")
            manifest = None
    planner = Planner(recipe, scenes, placer, seed, limit, progress)
    if manifest and not dry_run:
        with own_folder(out, manifest) as folder, pinned(manifest.materials.models):
            return _fill(Workspace(folder), manifest, planner, painter, crew, repaint)
    if manifest:
        check_continuable(out, manifest)
    plan = planner.plan()
    jobs = sorted(plan.jobs, key=_scene_of)
    return preview(plan.summary(), jobs, Sketcher(scenes, placer, painter()), out)


def _manifest(recipe: Recipe, seed: int, source: Source, painter: Painter) -> WorkspaceManifest:
    if recipe.source.get("scenes"):  # by id, since they may have been named by their paths
        recipe = recipe.with_settings("source", scenes=sorted(source.frames))
    return WorkspaceManifest(
        recipe=recipe.portable(),
        seed=seed,
        source=source.terms,
        frames=sorted(source.frames),
        materials=replace(painter.materials, models=(*painter.materials.models, *source.models)),
        made_with=VERSION,
    )


def _fill(
    workspace: Workspace,
    manifest: WorkspaceManifest,
    planner: Planner,
    painter: Once[Painter],
    crew: Workers,
    repaint: bool,
) -> Summary:
    _check_source(workspace, planner.source)
    workspace.declare(manifest)
    painting = cache(lambda: _painting(planner.recipe, painter, workspace.pictures, crew))
    # Until one sample is made, rejections may be the machine's fault, and are not final.
    is_new = not any(isinstance(each, Sample) for each in workspace.outcomes.current())
    if is_new:
        painting()  # so that broken weights show before all scenes are read
    plan = planner.plan(workspace)
    if due := {job.id: job for job in _due(plan.jobs, workspace, is_new, repaint)}:
        stage = painting()
        workspace.begin()
        stage.run(
            sorted((due.get(job.id, job) for job in plan.jobs), key=_scene_of),
            is_done=lambda job: job.id not in due,
            keep=workspace.outcomes.add,
            progress=planner.progress,
        )
    workspace.finish([job.id for job in plan.jobs], plan.skipped)
    summary = plan.summary().after(len(due), (workspace.outcomes[job.id] for job in plan.jobs))
    check_any_made(summary, "See the settings of [placing] and [painter] in the recipe")
    return summary


def _painting(
    recipe: Recipe, painter: Once[Painter], pictures: PictureStore, crew: Workers
) -> Stage[Job, Sample | Rejection]:
    materials = painter().materials

    def load() -> Work[Job, Sample | Rejection]:
        if (own := painter()).materials != materials:
            raise UserError("A worker finds other objects or weights. Give all the same files.")
        if isinstance(own, ModelPainter):
            own.load()
        sampler = Sampler(make_placer(recipe.placing), own, recipe.painter["use"], pictures)
        return Work(sampler, own.batch_size, own.threads)

    # A scene at a time: each is decoded once, and few are in memory.
    batch_key = (lambda job: None) if isinstance(painter(), ModelPainter) else _scene_of
    return crew.stage("Painting", load, name_of=lambda job: job.id, batch_key=batch_key)


def _due(jobs: list[Job], workspace: Workspace, is_new: bool, repaint: bool) -> Iterator[Job]:
    ledger = Ledger(workspace.path / DECISIONS) if repaint else None
    for job in jobs:
        if (earlier := workspace.outcomes.get(job.id)) is None:
            yield job
        elif ledger is not None and (
            isinstance(earlier, Rejection)
            or ledger.standing(painting_of(earlier)).opinion.verdict == "reject"
        ):
            yield job._replace(round=earlier.round + 1)
        elif is_new or not workspace.has_sample(job.id):
            yield job._replace(round=earlier.round)


def _scene_of(job: Job) -> str:
    return job.scene.id


def _check_source(workspace: Workspace, source: Source) -> None:
    """Frames that gave no scene may be mended or removed. All else must be as it was."""
    changes = [f"added: {name}" for name in source.frames.keys() - workspace.manifest.frames]
    for name, earlier in workspace.surveys.items():
        if name not in source.frames:
            changes.append(f"removed: {name}")
        elif source.frames[name].files_hash() != earlier.files_hash:
            changes.append(f"changed: {source.frames[name].image}, or its mask")
    if changes:
        listed = some(sorted(changes), "\n  ")
        raise UserError(
            f"The workspace {workspace.path} was started on other scenes than {source.root} "
            f"holds:\n  {listed}\nGive the earlier source to continue it, or choose a new folder."
        )
