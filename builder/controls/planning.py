"""Which controls mirror which samples."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...benchmark.geometry import Box
from ...benchmark.samples import Control, ControlKind, Patch, Provenance, Sample
from ..curation.review import NO_OBJECT, Review
from ..curation.selecting import corrected


class Job(NamedTuple):
    mirrored: Sample
    kind: ControlKind | None
    """None for the sample itself: it gives the score at which reactions are counted."""
    is_empty: bool = False
    """Whether the sample is a painting that failed by showing no object."""

    @property
    def id(self) -> str:
        return "-".join([self.mirrored.id, *(self.kind or "").split()])

    @property
    def shows_painting(self) -> bool:
        return self.kind in (None, "smoothed") or self.is_empty

    @property
    def kept(self) -> tuple[Patch, ...]:
        """The sample's patches that show. What hid a replaced object does so under an oval too."""
        if self.kind in ("white oval", "grey oval"):
            return self.mirrored.patches[:-1]
        return self.mirrored.patches if self.shows_painting else ()

    @property
    def probe(self) -> Box:
        return self.mirrored.objects[0].box_in("tight" if self.kind == "smoothed" else "paper")

    @property
    def control(self) -> Control | None:
        return self.kind and Control(self.kind, self.mirrored.id, self.probe)

    @property
    def provenance(self) -> Provenance:
        return self.mirrored.provenance if self.shows_painting else Provenance(0, "controls")


def plan(review: Review, kinds: list[ControlKind], per_scene: int) -> Iterator[Job]:
    """Paintings of one target have the same ovals, pattern and removal: those are made once."""
    samples = [each for each in review.workspace.finished() if isinstance(each, Sample)]
    faults = {sample.id: _fault(review, sample) for sample in samples}
    has_empty = NO_OBJECT in faults.values()
    taken, targets = Counter[tuple[str | None, str]](), set()
    for sample in samples:
        taken[kind_in_scene := (faults[sample.id], sample.scene)] += 1
        if taken[kind_in_scene] > per_scene:
            continue
        if faults[sample.id] == NO_OBJECT and "removed" in kinds:
            yield Job(sample, "removed", is_empty=True)
        if faults[sample.id]:
            continue
        yield Job(sample := corrected(review, sample), None)
        target = sample.scene, sample.objects[0].target
        for kind in dict.fromkeys(kinds):
            if kind == "smoothed" or not (target in targets or (kind == "removed" and has_empty)):
                yield Job(sample, kind)
        targets.add(target)


def _fault(review: Review, sample: Sample) -> str | None:
    """Only a person can say that a painting is empty: SAM also overlooks faint objects."""
    verdict, reason, _ = review.standing(sample.id).opinion
    return reason if verdict or not sample.review else "unreviewed"
