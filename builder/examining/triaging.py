"""`triage`: examine a workspace's paintings, and say which are likely to have failed."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import msgspec
import numpy as np

from ...benchmark.samples import Sample, compose
from ...core.cluster import Scheduler, Work, Workers
from ...core.devices import best_precision, pick_device
from ...core.engine import Progress, Stage, silent
from ...core.errors import UserError, require_extra
from ...core.files import PathLike
from ...core.folders import own_folder
from ...core.models import Weights
from ...core.pictures import PictureStore
from ...core.records import Record
from ..curation.review import Review, State, painting_of
from ..painters import Layer
from ..scenery import Scenery
from ..streets.sampling import load_scenery
from ..workspace import Workspace, WorkspaceManifest
from .evidence import VERSION, Case
from .records import Examination


class Proposal(Record, frozen=True):
    sample: str
    probability: float
    """That the painting failed."""
    reason: str
    """The likeliest, if it did."""
    state: State


def triage(
    work: PathLike,
    *,
    model: str | None = None,
    device: str | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> list[Proposal]:
    """Estimate which of a workspace's paintings failed, and list the most doubtful first.

    Only paintings that are new since the last call are examined.
    """
    if (manifest := WorkspaceManifest.read(work)).recipe.grid is not None:
        raise UserError(f"{work} needs no triage: `oddroad curate` shows the cars that grew first.")
    with own_folder(work, manifest), Workers(workers, scheduler, device) as crew:
        review = Review(work)
        known, samples = review.examinations.evidence, review.samples.values()
        if new := [sample for sample in samples if painting_of(sample) not in known]:
            _examining(review.workspace, model, device, crew).run(
                sorted(new, key=lambda sample: sample.scene),
                keep=review.examinations.add,
                progress=progress,
            )
    proposals = (Proposal(name, *it, review.state(name)) for name, it in review.doubts.items())
    return sorted(proposals, key=lambda each: (-each.probability, each.sample))


def _examining(
    workspace: Workspace, model: str | None, device: str | None, crew: Workers
) -> Stage[Sample, Examination]:
    require_extra("build")
    from .examiner import MODEL, Examiner

    weights, path = Weights.find(model or MODEL), workspace.path

    def load() -> Work[Sample, Examination]:
        chosen, own = pick_device(device), Workspace(path)
        examiner = Examiner(weights, chosen, best_precision(chosen))
        scenery = lru_cache(maxsize=2)(lambda name: load_scenery(own.surveys[name], own.pictures))

        def examine(batch: Sequence[Sample]) -> Iterator[Examination]:
            cases = [_case(sample, scenery(sample.scene), own.pictures) for sample in batch]
            for sample, evidence in zip(batch, examiner(cases), strict=True):
                encoded = msgspec.Raw(msgspec.json.encode(evidence))
                yield Examination(sample.id, sample.patch_hash, VERSION, weights.ref, encoded)

        return Work(examine, batch_size=16, threads=1)

    return crew.stage("Examining", load, name_of=lambda sample: sample.id)


def _case(sample: Sample, scenery: Scenery, pictures: PictureStore) -> Case:
    label = sample.objects[0]
    place, painted = label.box, np.ones((label.box.height, label.box.width), bool)
    for patch in sample.patches[-1:]:
        pixels, place = Layer.of(patch, pictures.get)
        painted = pixels[..., 3] > 0
    return Case(
        before=scenery.pixels,
        after=compose(scenery.pixels, sample.patches, pictures.get),
        road=scenery.road,
        place=place,
        painted=painted,
        mask=None if sample.review else np.ascontiguousarray(label.mask.decode()[place.slices]),
        replaced=label.target if scenery.replaced_by(label.target) else None,
    )
