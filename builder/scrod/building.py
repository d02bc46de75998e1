"""`build` for a SCROD recipe."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from ...benchmark.samples import Terms
from ...core import VERSION
from ...core.cluster import Workers
from ...core.engine import Progress
from ...core.errors import UserError, log, some
from ...core.files import PathLike, digest
from ...core.folders import own_folder
from ...core.models import pinned
from ...core.records import Record, settings_from
from ..painters import Materials
from ..recipes import Recipe
from ..summary import Summary, check_any_made
from ..workspace import Workspace, WorkspaceManifest, models_of
from .cache import Cache
from .chain import Chain
from .grid import OF_THE_CAR, OF_THE_PROMPT, Grid, GridSettings, Shot
from .photos import photos_by_type
from .studio import Studio


class _PhotoSettings(Record, frozen=True):
    licence: str | None = None
    credit: str | None = None


def build_scrod(
    recipe: Recipe,
    source: PathLike | None,
    out: PathLike,
    lender: PathLike | None,
    seed: int,
    limit: int | None,
    dry_run: bool,
    crew: Workers,
    progress: Progress,
) -> Summary:
    grid, steps = prepare(recipe, source)
    shots = list(islice(grid.shots(seed), limit or (None if grid.settings.whole else recipe.limit)))
    backdrops = set(map(grid.backdrop, shots))
    summary = Summary(
        scenes=len(backdrops), samples=len(shots), of_grid=len(grid), cars=_cars(steps, shots)
    )
    if dry_run:
        return summary
    with open_studio(recipe, grid, steps, out, lender, seed, crew, progress) as studio:
        workspace = studio.workspace
        workspace.begin()
        made = studio.shoot(shots)
        workspace.finish([shot.id for shot in shots], [])
        summary = summary.after(made, (workspace.outcomes[shot.id] for shot in shots))
    check_any_made(summary, "Check the photos and the recipe")
    return summary


def prepare(recipe: Recipe, source: PathLike | None) -> tuple[Grid, Chain]:
    settings, tables = settings_from(recipe.grid or {}, GridSettings, "grid."), recipe.steps
    is_prompted = any(getattr(settings, name) for name in OF_THE_PROMPT)
    needs = {
        "[cut] and [recolour]": "cut" in tables and "recolour" in tables,
        "[rotate] if it has grid.angles, and only then": ("rotate" in tables)
        == bool(settings.angles),
        "either grid.backgrounds or [outpaint]": ("outpaint" in tables)
        != bool(settings.backgrounds),
        "[outpaint] for its prompts": "outpaint" in tables or not is_prompted,
        "grid.prompt for [outpaint]": "outpaint" not in tables or settings.prompt,
        "no [placing] and no [painter]": not (recipe.placing or recipe.painter),
    }
    if unmet := [need for need, is_met in needs.items() if not is_met]:
        raise UserError(
            f"A SCROD recipe needs {some(unmet, '; ')}. See `oddroad recipes scrod-plain`."
        )
    steps = Chain(tables)
    photos = photos_by_type(source)
    if "outpaint" in steps.random and any(len(own) > 1 for own in photos.values()):
        log.warning("Here a seed changes only the background, so each type's first photo is used.")
        photos = {kind: own[:1] for kind, own in photos.items()}
    grid = Grid(settings, photos, is_random=bool(steps.random - {"cut"}))
    if unknown := set(re.findall(r"\{(\w+)\}", settings.prompt)) - {*grid.values, *OF_THE_PROMPT}:
        raise UserError(f"grid.prompt names {some(sorted(unknown))}, which is no attribute.")
    return grid, steps


@contextmanager
def open_studio(
    recipe: Recipe,
    grid: Grid,
    steps: Chain,
    out: PathLike,
    lender: PathLike | None,
    seed: int,
    crew: Workers,
    progress: Progress,
) -> Iterator[Studio]:
    """In the workspace `out`, which is started or continued."""
    terms = settings_from(recipe.source, _PhotoSettings, "source.")
    photos = [photo for own in grid.photos.values() for photo in own]
    content = "".join(photo.name + photo.digest for photo in photos)
    lent = Workspace(Path(lender)) if lender else None
    with pinned(models_of(out) or (lent.manifest.materials.models if lent else ())):
        models = steps.models()
    manifest = WorkspaceManifest(
        recipe=recipe.portable(),
        seed=seed,
        source=Terms("cars", terms.licence, terms.credit),
        frames=[photo.name for photo in photos],
        materials=Materials(digest(content.encode())[:32], models),
        made_with=VERSION,
    )
    with own_folder(out, manifest) as folder, pinned(models):
        workspace = Workspace(folder)
        workspace.declare(manifest)
        cache = Cache(steps, workspace, lent, crew, progress)
        yield Studio(grid, steps, workspace, cache, progress)


def _cars(steps: Chain, shots: list[Shot]) -> int:
    def car(shot: Shot) -> tuple[object, ...]:
        seed = 0 if "outpaint" in steps.random else shot.seed
        return seed, *(shot.attributes.get(name) for name in OF_THE_CAR)

    return len(set(map(car, shots)))
