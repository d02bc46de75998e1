"""The plan: which samples a build makes. It depends on recipe, source and seed alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

from ...benchmark.samples import Scene
from ...core.engine import Progress, Stage
from ...core.errors import UserError, log, plural, some
from ...core.pictures import pixel_hash
from ...core.seeds import derive_seed
from ..placing import Placer
from ..recipes import Recipe
from ..sources import Frame, Source
from ..summary import Summary
from ..workspace import Workspace
from .surveying import NO_ROAD, Skipped, Survey, survey

_UNREAD = "not needed"


class Job(NamedTuple):
    id: str
    survey: Survey
    turn: int
    seed: int
    concept_seed: int | None
    """Shared by samples that are to show the same concept."""
    round: int = 0

    @property
    def scene(self) -> Scene:
        return self.survey.scene


class Plan(NamedTuple):
    jobs: list[Job]
    scenes: list[Survey]
    skipped: list[Skipped]
    unused: dict[str, int]

    def summary(self) -> Summary:
        return Summary(
            scenes=len(self.scenes),
            samples=len(self.jobs),
            skipped_scenes={each.id: each.reason for each in self.skipped},
            unused_frames=self.unused,
        )


@dataclass(frozen=True)
class Planner:
    recipe: Recipe
    source: Source
    placer: Placer
    seed: int
    limit: int | None
    progress: Progress

    def plan(self, workspace: Workspace | None = None) -> Plan:
        """Go round the scenes in a seeded order, reading no more of them than the limit needs.

        What is read goes into the workspace, if there is one.
        """
        limit = self.limit or self.recipe.limit
        most = None if self.recipe.source.get("scenes") else self.recipe.max_scenes
        wanted = min(filter(None, (limit, most)), default=None)
        found = self._survey(wanted, workspace)
        scenes = [each for each in found if isinstance(each, Survey)]
        skipped = [each for each in found if isinstance(each, Skipped)]
        unused = self.source.left_out + Counter(f"with {each.reason}" for each in skipped)
        unused += Counter({_UNREAD: len(self.source.frames) - len(found)})
        plan = Plan(list(islice(self._jobs(scenes), limit)), scenes, skipped, dict(unused))
        self._report(plan)
        return plan

    def _jobs(self, scenes: Sequence[Survey]) -> Iterator[Job]:
        """A sample's id and seed come from its scene's name, so other scenes cannot change them."""
        recipe = self.recipe
        seed = derive_seed(self.seed, recipe.series) if recipe.series else self.seed
        for turn, scene in product(range(recipe.per_scene), scenes):
            block = recipe.places_per_concept
            concept = derive_seed(seed, "concept", turn // block) if block else None
            own = derive_seed(seed, scene.id, turn)
            yield Job(f"{scene.id}-{turn:03d}", scene, turn, own, concept)

    def _survey(self, wanted: int | None, workspace: Workspace | None) -> list[Survey | Skipped]:
        waiting = [
            frame
            for tier in self.source.tiers
            for frame in sorted(tier, key=lambda frame: derive_seed(self.seed, frame.id))
        ]
        store = workspace.pictures.put if workspace else pixel_hash
        total = min(wanted or len(waiting), len(waiting))
        found: list[Survey | Skipped] = []
        kept = 0

        def read(batch: Sequence[Frame]) -> Iterator[Survey | Skipped]:
            for frame in batch:
                if workspace and workspace.has_scene(frame.id):
                    yield workspace.surveys[frame.id]
                else:
                    yield survey(frame, self.source.layout, store, self.placer)

        def keep(results: list[Survey | Skipped]) -> None:
            nonlocal kept
            scenes = [each for each in results if isinstance(each, Survey)]
            if workspace:
                workspace.surveys.add([it for it in scenes if workspace.surveys.get(it.id) != it])
            found.extend(results)
            kept += len(scenes)
            # Reading ends with enough scenes or with the last frame, whichever comes first.
            self.progress(stage.label, max(kept, total * len(found) // len(waiting)), total)

        stage = Stage("Reading scenes", read)
        self.progress(stage.label, 0, total)
        while batch := waiting[len(found) : len(found) + total - kept]:
            stage.run(batch, keep=keep)
        return found

    def _report(self, plan: Plan) -> None:
        source, paper = self.source, self.source.paper
        frames = (source.frames[each.id] for each in plan.skipped if each.reason == NO_ROAD)
        roadless = [str((*frame.labels, frame.image)[0]) for frame in frames]
        if len(roadless) == len(source.frames):
            raise UserError(f"No scene in {source.root} has any road. Check {some(roadless)}.")
        if not plan.jobs:
            reasons = ", ".join(f"{count:,} {why}" for why, count in plan.unused.items())
            raise UserError(
                f"No frame in {source.root} suits this recipe: {reasons}.\n"
                "See the settings of its [placing]."
            )
        if roadless:
            log.warning(f"Skipped {plural(len(roadless), 'scene')} with no road: {some(roadless)}.")
        if self.limit and len(plan.jobs) < self.limit:
            log.warning(
                f"The whole plan has {plural(len(plan.jobs), 'sample')}, fewer than --limit. "
                "For more, start a new workspace with --set per_scene=N."
            )
        elif len(plan.jobs) < (self.limit or self.recipe.limit or 0):
            log.warning(
                f"The recipe asks for {self.recipe.limit:,} samples; the source gives fewer."
            )
        is_whole = paper and paper.frames == len(source.frames) and _UNREAD not in plan.unused
        if paper and is_whole and paper.kept != len(plan.scenes):
            log.warning(
                f"The paper kept {paper.kept} of these {paper.frames:,} frames, and this plan "
                f"keeps {len(plan.scenes)}. It does not say how it measured an object: "
                "--set placing.area_of=box is the other reading."
            )
