"""From a job to a stored sample: choose, place, paint, label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...benchmark.geometry import Box, Rle
from ...benchmark.samples import Label, Patch, Provenance, Rejection, Sample
from ...core.pictures import PictureStore
from ...core.seeds import derive_seed
from ..painters import Failure, Layer, Order, Painter, Painting
from ..painters.checking import paint
from ..placing import Placer
from ..scenery import Scenery
from .crowd import crowd_around
from .planning import Job
from .surveying import Survey

_SUBJECTS_TRIED = 10  # an elephant may not fit where a dog does


def draw_order(
    job: Job, scenery: Scenery, placer: Placer, painter: Painter, attempt: int = 0
) -> Order | None:
    """What to paint where; None if there is no room."""
    seed = derive_seed(
        derive_seed(job.seed, "round", job.round) if job.round else job.seed, attempt
    )
    rng = np.random.default_rng(derive_seed(seed, "placing"))
    concepts = rng if job.concept_seed is None else np.random.default_rng(job.concept_seed)
    for _ in range(_SUBJECTS_TRIED):
        subject = replace(painter.choose(concepts), turn=job.turn)
        if target := placer.place(scenery, subject, rng):
            return Order(scenery, subject, target, seed)
    return None


def load_scenery(survey: Survey, pictures: PictureStore) -> Scenery:
    scene = survey.scene
    assert scene.regions, "every source gives regions"
    return Scenery(scene, pictures.get(scene.pixels), pictures.get(scene.regions), survey.instances)


def store_layers(layers: Iterable[Layer], pictures: PictureStore) -> tuple[Patch, ...]:
    visible = (layer for layer in layers if layer.pixels[..., 3].any())
    return tuple(Patch(pictures.put(it.cleared()), it.place.x, it.place.y) for it in visible)


def label_of(order: Order, painting: Painting) -> Label:
    place = painting.place
    return Label(
        painting.concept or order.subject.concept,
        Box.around(painting.mask).moved(place.x, place.y),
        Rle.encode(painting.mask, place, order.scenery.scene.frame),
        int(np.count_nonzero(painting.mask)),
        order.target,
    )


class Sampler:
    def __init__(
        self, placer: Placer, painter: Painter, painter_name: str, pictures: PictureStore
    ) -> None:
        self._placer = placer
        self._painter = painter
        self._painter_name = painter_name
        self._pictures = pictures
        self._scenery = lru_cache(maxsize=2 * painter.threads)(load_scenery)

    def __call__(self, jobs: Sequence[Job]) -> Iterator[Sample | Rejection]:
        rejections: dict[str, Rejection] = {}
        for attempt in range(self._painter.attempts):
            placed = {job.id: order for job in jobs if (order := self._order(job, attempt))}
            paintings = dict(zip(placed, paint(self._painter, list(placed.values())), strict=True))
            rejections = {}
            for job in jobs:
                painting = paintings.get(job.id, Failure("no room on the road"))
                if isinstance(painting, Failure):
                    rejections[job.id] = self._reject(job, placed.get(job.id), painting)
                else:
                    yield self._store(job, placed[job.id], painting)
            if not (jobs := [job for job in jobs if job.id in rejections]):
                break
        yield from rejections.values()

    def _order(self, job: Job, attempt: int) -> Order | None:
        scenery = self._scenery(job.survey, self._pictures)
        return draw_order(job, scenery, self._placer, self._painter, attempt)

    def _reject(self, job: Job, order: Order | None, failure: Failure) -> Rejection:
        seed = order.seed if order else job.seed
        provenance = Provenance(seed, self._painter_name, failure.prompt, round=job.round)
        return Rejection(job.id, job.scene.id, failure.reason, provenance)

    def _store(self, job: Job, order: Order, painting: Painting) -> Sample:
        scene = job.scene
        label = label_of(order, painting)
        return Sample(
            job.id,
            scene.id,
            patches=store_layers(painting.layers, self._pictures),
            objects=(label,),
            crowd=crowd_around(label, scene),
            provenance=Provenance(
                order.seed,
                self._painter_name,
                painting.prompt,
                painting.cutout,
                painting.steps,
                painting.precision,
                job.round,
            ),
            review=painting.review,
        )
