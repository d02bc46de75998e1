"""Which samples an export takes, and in which split."""

from collections import Counter

from ...core.errors import UserError, log
from ...core.files import PathLike
from ...core.seeds import derive_seed
from ..cars import CarAssessment
from ..evaluating import assess
from ..releases.release import Release
from ..samples import Sample

Splits = dict[str, dict[int, Sample]]
"""Each split's samples, by COCO image id."""

WHOLE = "test"

_VAL_SHARE = 0.2


def select(release: Release, missed_by: PathLike | None) -> Splits:
    if missed_by is None:
        return {WHOLE: release.by_image_id}
    assessment = assess(missed_by, release)
    if isinstance(assessment, CarAssessment):
        images = set(assessment.scorer.counted[assessment.errors].tolist())
    else:
        images = set(assessment.objects.image[assessment.missed() > 0].tolist())
    if not images:
        raise UserError(f"{missed_by} misses nothing in {release.identity}: nothing to export.")
    numbered = enumerate(release.by_image_id.items())
    return _by_drive(release, dict(each for position, each in numbered if position in images))


def _by_drive(release: Release, samples: dict[int, Sample]) -> Splits:
    """Frames of one drive are alike: on both sides, they would flatter the validation."""
    drive = {
        key: it.trial.car if it.trial else release.scenes[it.scene].group
        for key, it in samples.items()
    }
    sizes = Counter(drive.values())
    if len(sizes) == 1:
        log.warning("All these images are from one drive, so there is no validation split.")
        return {"train": samples}
    wanted, held_out, count = _VAL_SHARE * len(samples), set(), 0
    for name in sorted(sizes, key=derive_seed):
        if abs(count + sizes[name] - wanted) < abs(count - wanted):
            held_out.add(name)
            count += sizes[name]
    held_out = held_out or {min(sizes, key=sizes.__getitem__)}
    return {
        split: {key: it for key, it in samples.items() if (drive[key] in held_out) == is_held_out}
        for split, is_held_out in (("train", False), ("val", True))
    }
