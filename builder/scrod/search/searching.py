"""`scrod search`: the strategy on real steps and detectors, with its findings as a release."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from ....benchmark.cars.statistics import Finding, Rate
from ....benchmark.cars.statistics.findings import too_few_cars
from ....benchmark.detectors import Detector, is_built_in
from ....benchmark.releases.manifest import Search, Sought
from ....benchmark.releases.release import Release
from ....benchmark.samples import Sample
from ....core.cluster import Scheduler, Workers
from ....core.engine import Progress, silent
from ....core.errors import UserError
from ....core.files import PathLike
from ....core.folders import Manifest, own_folder
from ....core.records import Record
from ...recipes import Recipe, load_recipe
from ...releasing.freezing import release
from ...workspace import Workspace
from ..building import open_studio, prepare
from ..chain import Chain
from ..grid import OF_THE_CAR, Grid, Shot
from . import strategy
from .panel import Panel

# Seconds on an A100. The paper gives the first two, and no time for the others.
_ROTATION, _OUTPAINTING, _CALL, _REPAINTING = 21, 5, 0.05, 0.05
_FEWEST_PHOTOS = 6


class SearchManifest(Manifest, frozen=True, kw_only=True, tag="search"):
    detectors: list[str]
    budget: float

    def binding(self) -> dict[str, object]:
        return {"detectors": self.detectors, "budget": self.budget}


class Searched(Record, frozen=True, kw_only=True):
    """The systematic errors that a search confirmed, and what it cost."""

    findings: list[Finding]
    means: dict[str, Rate]
    """Each detector's error rate in the first round, which no answer has steered."""
    cost: strategy.Cost
    grid_seconds: float
    """What the whole grid would cost."""
    limit: str | None
    """Which subgroups have too few cars to be confirmed, in a sentence."""
    release: str | None
    """The findings' folder, if there are any."""


def search(
    recipe: PathLike | Recipe,
    out: PathLike,
    *,
    source: PathLike,
    detectors: Sequence[str | Detector],
    budget: float,
    made_from: PathLike | None = None,
    seed: int = 0,
    device: str | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> Searched:
    """Find the subgroups of a SCROD grid on which detectors err, without rendering all of it.

    It spends at most `budget`, in seconds of the paper's GPU. The same call again resumes it.
    """
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    if recipe.grid is None:
        raise UserError(f"{recipe.name} is no SCROD recipe. Take scrod-plain or scrod-photo.")
    grid, steps = prepare(recipe, source)
    detectors = [detectors] if isinstance(detectors, str) else detectors
    is_ours = recipe.is_built_in and all(map(is_built_in, detectors))
    crew = Workers(workers, scheduler, device or recipe.device, is_ours)
    panel = Panel(detectors, device, crew)
    space = _space(grid, steps, panel.names)
    if not (least := 8 * float(space.seconds(1, 4))) <= budget < float("inf"):
        raise UserError(
            f"--budget is {budget:g}. It is in seconds of GPU time: give {least:.0f} or more."
        )
    if not grid.is_random and (photos := sum(grid.seeds.values())) < _FEWEST_PHOTOS:
        raise UserError(
            f"{photos} photos cannot confirm any finding. Give {_FEWEST_PHOTOS} or more."
        )
    with (
        crew,
        own_folder(out, SearchManifest(detectors=panel.names, budget=budget)) as folder,
        open_studio(
            recipe, grid, steps, folder / "work", made_from, seed, crew, progress
        ) as studio,
    ):

        def judge(probes: strategy.Probes) -> dict[str, list[bool | None]]:
            studio.shoot(shots := [Shot(*probe) for probe in probes])
            return panel.judge(studio.workspace, [shot.id for shot in shots], progress)

        outcome, frozen = strategy.search(space, judge, budget, seed), folder / "release"
        if outcome.evidence and not frozen.exists():
            _keep(studio.workspace, outcome, panel.names)
            name = f"{recipe.name}-findings"
            release(folder / "work", frozen, version="1.0.0", name=name, progress=progress)
    return Searched(
        findings=outcome.findings,
        means=outcome.means,
        cost=outcome.cost,
        grid_seconds=strategy.Grid(space).seconds,
        limit=_limit(grid, max(each.rate for each in outcome.means.values())),
        release=str(Release(frozen).path) if outcome.evidence else None,
    )


def _limit(grid: Grid, mean: float) -> str | None:
    halves = {
        kind: sum(grid.half(Shot({"type": kind}, seed)) for seed in range(count))
        for kind, count in grid.seeds.items()
    }
    return None if grid.is_random else too_few_cars(halves, mean)


def _space(grid: Grid, steps: Chain, detectors: list[str]) -> strategy.Space:
    varies = "background" if "outpaint" in steps.random else "car" if grid.is_random else "photo"
    return strategy.Space(
        attributes=grid.values,
        car=[name for name in OF_THE_CAR if name in grid.values],
        detectors=detectors,
        seeds=grid.seeds,
        seed_varies=varies,
        car_seconds=_ROTATION if "rotate" in steps else _REPAINTING,
        outpainting_seconds=_OUTPAINTING if "outpaint" in steps else 0,
        detector_seconds=_CALL,
    )


def _keep(workspace: Workspace, outcome: strategy.Outcome, detectors: list[str]) -> None:
    """Make the confirming images, and those of the cures, what a release takes."""
    roles: dict[str, dict[str, tuple[int, ...]]] = defaultdict(lambda: defaultdict(tuple))
    for number, each in enumerate(outcome.evidence):
        for role, probes in (("confirms", each.confirming), ("cures", each.counterfactual)):
            for probe in probes:
                roles[Shot(*probe).id][role] += (number,)
    samples = (workspace.outcomes[name] for name in roles)
    marked = (it for it in samples if isinstance(it, Sample) and it.trial)
    workspace.outcomes.add([replace(it, trial=replace(it.trial, **roles[it.id])) for it in marked])  # pyright: ignore
    sought = [
        Sought(
            it.detector,
            it.where,
            it.bar,
            (cure.attribute, cure.value) if (cure := it.counterfactual) else None,
        )
        for it in outcome.findings
    ]
    workspace.finish(list(roles), [], whole=True, search=Search(tuple(detectors), tuple(sought)))
