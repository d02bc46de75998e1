"""`build`: check the options, and hand a recipe to street scenes, controls or SCROD."""

from pathlib import Path

from ..benchmark.analyses import misses_per_scene
from ..benchmark.evaluating import assess
from ..benchmark.run import Run
from ..core.cluster import Scheduler, Workers
from ..core.engine import Progress, silent
from ..core.errors import UserError, log
from ..core.files import PathLike
from .controls import build_controls
from .recipes import Recipe, load_recipe
from .scrod.building import build_scrod
from .streets.building import build_streets
from .summary import Summary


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
    """Make a recipe's samples in the workspace `out`. The same call again resumes it.

    A higher `limit` extends it.
    `made_from` is the workspace that controls mirror, or the run whose misses choose the scenes,
    or a SCROD workspace whose cars are reused.
    `repaint` draws each rejected sample afresh, with a new seed.
    Each GPU gets a worker, unless `workers` or a Dask `scheduler` says otherwise.
    """
    if limit is not None and limit < 1:
        raise UserError(f"--limit is {limit}. Give a number of samples, 1 or more.")
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    with Workers(workers, scheduler, recipe.device, recipe.is_built_in) as crew:
        if recipe.controls is not None:
            tables = recipe.source, recipe.placing, recipe.painter
            if not made_from or any((source, objects, model, seed, repaint, *tables)):
                raise UserError(
                    "Controls need --from WORK, and take their scenes, objects and settings "
                    "from it."
                )
            limit = limit or recipe.limit
            return build_controls(recipe, made_from, out, limit, dry_run, crew, progress)
        if recipe.grid is not None:
            if objects or model or repaint:
                raise UserError(
                    "SCROD takes no --objects, --model or --repaint. Give its photos as --source, "
                    "and a step's model such as --set rotate.model=ID."
                )
            return build_scrod(recipe, source, out, made_from, seed, limit, dry_run, crew, progress)
        _check_painter(recipe, model)
        recipe = recipe.with_settings("painter", model=model and str(model))
        return build_streets(
            _with_scenes_of(recipe, made_from) if made_from else recipe,
            source,
            None if objects is None else Path(objects),
            out,
            seed=seed,
            limit=limit,
            repaint=repaint,
            dry_run=dry_run,
            needs_model=bool(model),
            crew=crew,
            progress=progress,
        )


def _check_painter(recipe: Recipe, model: PathLike | None) -> None:
    if model and recipe.painter_name in ("paste", "none"):
        raise UserError(
            f"The recipe {recipe.name} uses no model. Leave out --model, or add "
            "--set painter.use=inpaint."
        )
    if recipe.painter_name == "none" and recipe.per_scene > 1:
        raise UserError("Unpainted samples of a scene are all one image. Add --set per_scene=1.")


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
