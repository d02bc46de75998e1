"""The plan: which samples a build makes. It depends on recipe, source and seed alone."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice, product
from typing import NamedTuple

from ..benchmark.samples import Scene
from ..core.seeds import derive_seed
from .scenery import Skipped, Survey
from .sources import Frame


class Job(NamedTuple):
    id: str
    scene: Scene
    seed: int


class Plan(NamedTuple):
    jobs: list[Job]
    skipped: list[Skipped]


def make_plan(
    frames: Iterable[Frame],
    survey: Callable[[Sequence[Frame]], Sequence[Survey | Skipped]],
    per_scene: int,
    seed: int,
    limit: int | None,
) -> Plan:
    """Go round the scenes in a seeded order, reading no more of them than `limit` needs.

    A sample's id and seed come from its own scene's name, so other scenes cannot change them.
    """
    waiting = iter(sorted(frames, key=lambda frame: derive_seed(seed, frame.id)))
    scenes: list[Scene] = []
    skipped: list[Skipped] = []
    while batch := list(islice(waiting, None if limit is None else limit - len(scenes))):
        for each in survey(batch):
            if isinstance(each, Survey):
                scenes.append(each.scene)
            else:
                skipped.append(each)
    jobs = [
        Job(f"{scene.id}-{turn:03d}", scene, derive_seed(seed, scene.id, turn))
        for turn, scene in islice(product(range(per_scene), scenes), limit)
    ]
    return Plan(jobs, skipped)
