"""Cut-outs that are pictures with transparency, named by their folder or their file."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ...benchmark.samples import Terms
from ...core.engine import Stage, one_by_one
from ...core.names import name_below
from ...core.pictures import read_picture
from .cutout import EXCLUDED, SURPLUS, TRUNCATED, Cutout, Wanted, concept_name, shape_fault, trimmed

# A tight crop touches every edge, but a whole object does not run along one.
_MAX_EDGE_SHARE = 0.3


def read_rgba(folder: Path, pictures: Sequence[Path], wanted: Wanted) -> list[Cutout | str]:
    """For each picture, its cut-out or the reason why it has none."""

    found: list[Cutout | str] = []
    taken: Counter[str] = Counter()

    def keep(results: list[Cutout | str]) -> None:
        for each in results:
            if isinstance(each, Cutout):
                taken[each.concept] += 1
                if taken[each.concept] > wanted.per_concept:
                    each = SURPLUS
            found.append(each)

    def read(each: tuple[str, Path]) -> Cutout | str:
        return _read(*each, wanted)

    named = sorted((name_below(folder, path), path) for path in pictures)
    Stage("Reading cut-outs", one_by_one(read)).run(named, keep=keep)
    return found


def _read(name: str, path: Path, wanted: Wanted) -> Cutout | str:
    place = PurePosixPath(name)
    concept = concept_name(place.parent.name or re.sub(r"[\W\d_]+$", "", place.stem)) or "object"
    if concept in wanted.exclude:
        return EXCLUDED
    pixels = read_picture(path, "RGBA")
    mask = pixels[..., 3] >= 128
    if mask.all():
        return "without transparency"
    if max(edge.mean() for edge in (mask[0], mask[-1], mask[:, 0], mask[:, -1])) > _MAX_EDGE_SHARE:
        return TRUNCATED
    return shape_fault(mask, wanted) or Cutout(
        concept, trimmed(pixels[..., :3], pixels[..., 3]), Terms(name)
    )
