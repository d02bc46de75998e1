"""From a job to a stored sample: choose, place, paint, label."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..benchmark.geometry import Box, Rle
from ..benchmark.samples import Label, Patch, Provenance, Rejection, Sample, Scene
from ..core.pictures import PictureStore
from ..core.seeds import derive_seed
from .crowd import cut_back
from .painters import Failure, Order, Painter, Painting
from .placing import Placer
from .planning import Job
from .scenery import Scenery

_SUBJECTS_TRIED = 10  # an elephant may not fit where a dog does


class Sampler:
    def __init__(
        self, placer: Placer, painter: Painter, painter_name: str, pictures: PictureStore
    ) -> None:
        self._placer = placer
        self._painter = painter
        self._painter_name = painter_name
        self._pictures = pictures
        self._scenery = lru_cache(maxsize=2 * painter.threads)(self._load)

    def __call__(self, jobs: Sequence[Job]) -> Iterator[Sample | Rejection]:
        reasons: dict[str, str] = {}
        for attempt in range(self._painter.attempts):
            orders = {job: self._order(job, attempt) for job in jobs}
            placed = {job: order for job, order in orders.items() if order}
            paintings = dict(zip(placed, self._painter.paint(list(placed.values())), strict=True))
            for job in jobs:
                painting = paintings.get(job, Failure("no room on the road"))
                if isinstance(painting, Failure):
                    reasons[job.id] = painting.reason
                else:
                    reasons.pop(job.id, None)
                    yield self._store(job, placed[job], painting)
            jobs = [job for job in jobs if job.id in reasons]
            if not jobs:
                return
        yield from (Rejection(job.id, job.scene.id, reasons[job.id]) for job in jobs)

    def _load(self, scene: Scene) -> Scenery:
        assert scene.regions, "every source gives regions"
        return Scenery(scene, self._pictures.get(scene.pixels), self._pictures.get(scene.regions))

    def _order(self, job: Job, attempt: int) -> Order | None:
        scenery = self._scenery(job.scene)
        seed = derive_seed(job.seed, attempt)
        rng = np.random.default_rng(derive_seed(seed, "placing"))
        for _ in range(_SUBJECTS_TRIED):
            subject = self._painter.choose(rng)
            if target := self._placer.place(scenery, subject, rng):
                return Order(scenery, subject, target, seed)
        return None

    def _store(self, job: Job, order: Order, painting: Painting) -> Sample:
        scene, place = job.scene, painting.place
        label = Label(
            order.subject.concept,
            Box.around(painting.mask).moved(place.x, place.y),
            Rle.encode(painting.mask, place, scene.frame),
            int(np.count_nonzero(painting.mask)),
            order.target,
        )
        # Colours under alpha 0 could leak the scene, or a cut-out's photo.
        pixels = painting.pixels * (painting.pixels[..., 3:] > 0)
        return Sample(
            job.id,
            scene.id,
            patches=(Patch(self._pictures.put(pixels), place.x, place.y),),
            objects=(label,),
            crowd=cut_back((*scene.real_objects, *scene.off_road), [label.box]),
            provenance=Provenance(order.seed, self._painter_name, painting.prompt, painting.cutout),
        )
