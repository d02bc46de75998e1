"""`build`: plan a recipe on a source, and make the samples that a workspace lacks."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from ..benchmark.analyses import misses_per_scene
from ..benchmark.evaluating import assess
from ..benchmark.run import Run
from ..benchmark.samples import Rejection, Sample
from ..core import VERSION
from ..core.cluster import Once, Scheduler, Work, Workers
from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError, log, some
from ..core.files import PathLike
from ..core.folders import check_continuable, kind_of, own_folder
from ..core.models import pinned
from ..core.pictures import PictureStore
from .controls import build_controls
from .curation.decisions import Ledger
from .curation.review import DECISIONS, painting_of
from .painters import ModelPainter, Painter, make_painter
from .placing import make_placer
from .planning import Job, Planner
from .previewing import Sketcher, preview
from .recipes import Recipe, load_recipe
from .sampling import Sampler
from .scrod.building import build_scrod
from .sources import Source, open_source
from .summary import Summary
from .workspace import Workspace, WorkspaceManifest


def build(
    recipe: PathLike | Recipe,
    out: PathLike,
    *,
    source: PathLike | None = None,
    objects: PathLike | None = None,
    model: PathLike | None = None,
    made_from: PathLike | None = None,
    seed: int = 0,
    limit: int | None = None,
    repaint: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> Summary:
    """Fill the workspace `out`. The same call again resumes it; a higher `limit` extends it.

    `made_from` is the workspace that controls mirror, or the run whose misses choose the scenes,
    or a SCROD workspace whose cars are reused.
    `repaint` draws each rejected sample afresh, with a new seed.
    Each GPU gets a worker, unless `workers` or a Dask `scheduler` says otherwise.
    """
    if limit is not None and limit < 1:
        raise UserError(f"--limit is {limit}. Give a number of samples, 1 or more.")
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    crew = Workers(workers, scheduler, recipe.device, recipe.is_built_in)
    if recipe.controls is not None:
        others = (
            source,
            objects,
            model,
            seed,
            repaint,
            recipe.source,
            recipe.placing,
            recipe.painter,
        )
        if not made_from or any(others):
            raise UserError(
                "Controls need --from WORK, and take their scenes, objects and settings from it."
            )
        with crew:
            limit = limit or recipe.limit
            return build_controls(recipe, made_from, out, limit, dry_run, crew, progress)
    if recipe.grid is not None:
        if objects or model or repaint:
            raise UserError(
                "SCROD takes no --objects, --model or --repaint. Give its photos as --source, and "
                "a step's model such as --set rotate.model=ID."
            )
        with crew:
            return build_scrod(recipe, source, out, made_from, seed, limit, dry_run, crew, progress)
    _check_painter(recipe, model)
    recipe = recipe.with_settings("painter", model=model and str(model))
    recipe = _with_scenes_of(recipe, made_from) if made_from else recipe

    is_started = kind_of(Path(out)) == "workspace"
    table, folder_of_objects = recipe.painter, None if objects is None else Path(objects)
    painter = Once(lambda: make_painter(table, folder_of_objects))
    with crew:
        with pinned(WorkspaceManifest.read(out).materials.models if is_started else ()):
            placer = make_placer(recipe.placing)
            scenes = open_source(source, recipe.source)
            painter()
            try:
                manifest = _manifest(recipe, seed, scenes, painter())
            except UserError as error:
                if model or not dry_run:
                    raise
                log.warning(f"The build itself would stop here. {error}")  # a plan needs no model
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


def _check_painter(recipe: Recipe, model: PathLike | None) -> None:
    if model and recipe.painter_name in ("paste", "none"):
        raise UserError(
            f"The recipe {recipe.name} uses no model. Leave out --model, or add "
            "--set painter.use=inpaint."
        )
    if recipe.painter_name == "none" and recipe.per_scene > 1:
        raise UserError("Unpainted samples of a scene are all one image. Add --set per_scene=1.")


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
    if sum(summary.rejected.values()) == summary.samples:
        raise UserError(
            f"Every sample was rejected ({some(list(summary.rejected))}). See the settings of "
            "[placing] and [painter] in the recipe, and build again in a new folder."
        )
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


def _with_scenes_of(recipe: Recipe, run: PathLike) -> Recipe:
    if not recipe.max_scenes or recipe.source.get("scenes"):
        raise UserError(
            "--from RUN chooses scenes by a run's misses, for a recipe with `max_scenes`, such as "
            "locations. It does not go with --scene."
        )
    release = Run.open(run).find_release(cure="Put it back there.")
    ranked, fewest = list(misses_per_scene(assess(run, release)).items()), recipe.max_scenes // 2
    rates = dict(ranked[: recipe.max_scenes - fewest] + ranked[::-1][:fewest])
    log.info(f"Scenes: {', '.join(f'{name} ({rate:.0%} missed)' for name, rate in rates.items())}.")
    return recipe.with_settings("source", scenes=sorted(rates))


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
