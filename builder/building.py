"""`build`: plan a recipe on a source, and make the samples that a workspace lacks."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..benchmark.samples import Rejection
from ..core import VERSION
from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError, log, plural, some
from ..core.files import PathLike
from ..core.folders import own_folder
from ..core.pictures import pixel_hash
from ..core.records import Record
from .painters import make_painter
from .placing import make_placer
from .planning import Job, Plan, make_plan
from .recipes import Recipe, load_recipe
from .sampling import Sampler
from .scenery import Skipped, Survey, survey
from .sources import Frame, Source, open_source
from .workspace import Workspace, WorkspaceManifest


class Summary(Record, frozen=True):
    scenes: int
    samples: int
    """In the plan, rejected ones included."""
    made: int
    """By this call; the others were there already."""
    rejected: dict[str, int]
    skipped_scenes: dict[str, str]


def build(
    recipe: PathLike | Recipe,
    out: PathLike,
    *,
    source: PathLike,
    objects: PathLike | None = None,
    seed: int = 0,
    limit: int | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Summary:
    """Fill the workspace `out`. The same call again resumes it; a higher `limit` extends it."""
    if limit is not None and limit < 1:
        raise UserError(f"--limit is {limit}. Give a number of samples, 1 or more.")
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    placer = make_placer(recipe.placing)
    scenes = open_source(source, recipe.source)
    painter = make_painter(recipe.painter, None if objects is None else Path(objects))

    def plan_for(workspace: Workspace | None) -> Plan:
        read = partial(_survey_all, source=scenes, workspace=workspace, progress=progress)
        plan = make_plan(scenes.frames.values(), read, recipe.per_scene, seed, limit)
        _report(plan, scenes, limit)
        return plan

    if dry_run:
        return _summary(plan_for(None), 0, [])

    manifest = WorkspaceManifest(
        recipe=recipe,
        seed=seed,
        source=scenes.terms,
        frames=sorted(scenes.frames),
        materials=painter.materials,
        made_with=VERSION,
    )
    with own_folder(out, manifest) as folder:
        workspace = Workspace(folder)
        _check_source(workspace, scenes)
        workspace.declare(manifest)
        plan = plan_for(workspace)
        workspace.begin()
        sampler = Sampler(placer, painter, recipe.painter["use"], workspace.pictures)
        # A scene at a time: each is decoded once, and few are in memory.
        made = Stage("Painting", sampler, painter.batch_size, painter.threads, _scene_of).run(
            sorted(plan.jobs, key=_scene_of),
            is_done=lambda job: workspace.has_sample(job.id),
            keep=workspace.outcomes.add,
            progress=progress,
        )
        workspace.finish([job.id for job in plan.jobs], plan.skipped)
        outcomes = (workspace.outcomes[job.id] for job in plan.jobs)
        summary = _summary(plan, made, [each for each in outcomes if isinstance(each, Rejection)])
    if sum(summary.rejected.values()) == summary.samples:
        raise UserError(
            f"Every sample was rejected ({some(list(summary.rejected))}). The road may be too dark "
            "or too small for these objects: see the settings in `oddroad recipes paste`."
        )
    return summary


def _scene_of(job: Job) -> str:
    return job.scene.id


def _survey_all(
    frames: Sequence[Frame], source: Source, workspace: Workspace | None, progress: Progress
) -> list[Survey | Skipped]:
    """Read the frames that the workspace lacks into it. Without one, store nothing."""
    store = workspace.pictures.put if workspace else pixel_hash
    found: dict[str, Survey | Skipped] = {
        frame.id: workspace.surveys[frame.id]
        for frame in frames
        if workspace and workspace.has_scene(frame.id)
    }

    def read(batch: Sequence[Frame]) -> list[Survey | Skipped]:
        return [survey(frame, source.layout, store) for frame in batch]

    def keep(results: list[Survey | Skipped]) -> None:
        found.update((each.id, each) for each in results)
        if workspace:
            workspace.surveys.add([each for each in results if isinstance(each, Survey)])

    Stage("Reading scenes", read).run(
        frames, is_done=lambda frame: frame.id in found, keep=keep, progress=progress
    )
    return [found[frame.id] for frame in frames]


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


def _report(plan: Plan, source: Source, limit: int | None) -> None:
    masks = [str(source.frames[each.id].labels[0]) for each in plan.skipped]
    if not plan.jobs:
        raise UserError(f"No scene in {source.root} has any road. Check the masks: {some(masks)}.")
    if masks:
        log.warning(f"Skipped {plural(len(masks), 'scene')} with no road: {some(masks)}.")
    if limit is not None and len(plan.jobs) < limit:
        log.warning(
            f"The whole plan has {plural(len(plan.jobs), 'sample')}, fewer than --limit. "
            "For more, start a new workspace with --set per_scene=N."
        )


def _summary(plan: Plan, made: int, rejections: Sequence[Rejection]) -> Summary:
    return Summary(
        scenes=len({job.scene.id for job in plan.jobs}),
        samples=len(plan.jobs),
        made=made,
        rejected=dict(Counter(each.reason for each in rejections).most_common()),
        skipped_scenes={each.id: each.reason for each in plan.skipped},
    )
