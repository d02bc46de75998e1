"""Cut-outs that are pictures with transparency, named by their folder or their file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...benchmark.samples import Terms
from ...core.engine import Stage
from ...core.pictures import read_picture
from .cutout import EXCLUDED, SURPLUS, TRUNCATED, Cutout, Wanted, concept_name, shape_fault, trimmed

# A tight crop touches every edge, but a whole object does not run along one.
_MAX_EDGE_SHARE = 0.3


def read_rgba(folder: Path, pictures: Sequence[Path], wanted: Wanted) -> list[Cutout | str]:
    """For each picture, its cut-out or the reason why it has none."""

    def read(paths: Sequence[Path]) -> Iterator[Cutout | str]:
        for path in paths:
            name = Path(unicodedata.normalize("NFC", str(path.relative_to(folder))))
            yield _read(path, name, wanted, Terms(name.as_posix()))

    found: list[Cutout | str] = []
    taken: Counter[str] = Counter()

    def keep(results: list[Cutout | str]) -> None:
        for each in results:
            if isinstance(each, Cutout):
                taken[each.concept] += 1
                if taken[each.concept] > wanted.per_concept:
                    each = SURPLUS
            found.append(each)

    Stage("Reading cut-outs", read).run(pictures, keep=keep)
    return found


def _read(path: Path, name: Path, wanted: Wanted, terms: Terms) -> Cutout | str:
    concept = concept_name(name.parent.name or re.sub(r"[\W\d_]+$", "", name.stem)) or "object"
    if concept in wanted.exclude:
        return EXCLUDED
    pixels = read_picture(path, "RGBA")
    mask = pixels[..., 3] >= 128
    if mask.all():
        return "without transparency"
    if max(edge.mean() for edge in (mask[0], mask[-1], mask[:, 0], mask[:, -1])) > _MAX_EDGE_SHARE:
        return TRUNCATED
    return shape_fault(mask, wanted) or Cutout(
        concept, trimmed(pixels[..., :3], pixels[..., 3]), terms
    )
