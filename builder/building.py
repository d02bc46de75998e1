"""`build`: plan a recipe on a source, and make the samples that a workspace lacks."""

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from ..benchmark.outcomes import most_and_least_missed
from ..benchmark.samples import Sample
from ..core import VERSION
from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError, log, some
from ..core.files import PathLike
from ..core.folders import own_folder
from .controls import build_controls
from .painters import ModelPainter, make_painter
from .placing import make_placer
from .planning import Job, Planner
from .previewing import Sketcher, preview
from .recipes import Recipe, load_recipe
from .sampling import Sampler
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
    dry_run: bool = False,
    progress: Progress = silent,
) -> Summary:
    """Fill the workspace `out`. The same call again resumes it; a higher `limit` extends it.

    `made_from` is the workspace that controls mirror, or the run whose misses choose the scenes.
    """
    if limit is not None and limit < 1:
        raise UserError(f"--limit is {limit}. Give a number of samples, 1 or more.")
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    if recipe.controls is not None:
        if not made_from or source or objects or model:
            raise UserError("Controls need --from WORK, and take their scenes and objects from it.")
        return build_controls(recipe, made_from, out, limit or recipe.limit, dry_run, progress)
    recipe = _with_model(recipe, model) if model else recipe
    recipe = _with_scenes_of(recipe, made_from) if made_from else recipe

    placer = make_placer(recipe.placing)
    scenes = open_source(source, recipe.source)
    painter = make_painter(recipe.painter, None if objects is None else Path(objects))
    planner = Planner(recipe, scenes, placer, seed, limit, progress)
    if dry_run:
        try:
            painter.materials  # noqa: B018
        except UserError as error:
            if model:
                raise
            log.warning(f"The build itself would stop here. {error}")  # a plan needs no model
        plan, sketch = planner.plan(), Sketcher(scenes, placer, painter)
        return preview(plan.summary(), sorted(plan.jobs, key=_scene_of), sketch, out)

    manifest = WorkspaceManifest(
        recipe=recipe.portable(),
        seed=seed,
        source=scenes.terms,
        frames=sorted(scenes.frames),
        materials=replace(painter.materials, models=(*painter.materials.models, *scenes.models)),
        made_with=VERSION,
    )
    has_model = isinstance(painter, ModelPainter)
    load = cache(painter.load) if has_model else lambda: None
    with own_folder(out, manifest) as folder:
        workspace = Workspace(folder)
        _check_source(workspace, scenes)
        workspace.declare(manifest)
        # Until one sample is made, rejections may be the machine's fault, and are not final.
        is_new = not any(isinstance(each, Sample) for each in workspace.outcomes.values())
        if is_new:
            load()  # so that broken weights show before all scenes are read
        plan = planner.plan(workspace)
        done = {job.id for job in plan.jobs if not is_new and workspace.has_sample(job.id)}
        if len(done) < len(plan.jobs):
            load()
        workspace.begin()
        sampler = Sampler(placer, painter, recipe.painter["use"], workspace.pictures)
        # A scene at a time: each is decoded once, and few are in memory.
        batch_key = (lambda job: None) if has_model else _scene_of
        made = Stage("Painting", sampler, painter.batch_size, painter.threads, batch_key).run(
            sorted(plan.jobs, key=_scene_of),
            is_done=lambda job: job.id in done,
            keep=workspace.outcomes.add,
            progress=progress,
        )
        workspace.finish([job.id for job in plan.jobs], plan.skipped)
        summary = plan.summary().after(made, (workspace.outcomes[job.id] for job in plan.jobs))
    if sum(summary.rejected.values()) == summary.samples:
        raise UserError(
            f"Every sample was rejected ({some(list(summary.rejected))}). See the settings of "
            "[placing] and [painter] in the recipe, and build again in a new folder."
        )
    return summary


def _scene_of(job: Job) -> str:
    return job.scene.id


def _with_model(recipe: Recipe, model: PathLike) -> Recipe:
    if str(recipe.painter.get("use")).lower() in ("paste", "none"):
        raise UserError(
            f"The recipe {recipe.name} uses no model. Leave out --model, or add "
            "--set painter.use=inpaint."
        )
    return recipe.with_settings("painter", model=str(model))


def _with_scenes_of(recipe: Recipe, run: PathLike) -> Recipe:
    if not recipe.max_scenes or recipe.source.get("scenes"):
        raise UserError(
            "--from RUN chooses scenes by a run's misses, for a recipe with `max_scenes`, such as "
            "locations. It does not go with --scene."
        )
    rates = most_and_least_missed(run, recipe.max_scenes)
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
