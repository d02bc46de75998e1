"""The models that only look: SAM, DINOv2 and the captioner."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from skimage import data

from ...core.engine import silent
from ...core.models import Weights
from ...core.pictures import encode_png
from ..examining.evidence import Case
from ..sources.photos import DEFAULT_SAM
from .known import PLACE, iou, street, with_horse
from .trial import Outcome, Setup

if TYPE_CHECKING:
    from ..sam import Sam

_LEAST_IOU = 0.8
_LEAST_ODDS = 1  # as logarithms, for an object and against one
_AREA = np.ones(PLACE[:1:-1], bool)
_SUBJECTS = {"coffee": "cup|coffee|espresso", "chelsea": "cat|kitten"}


def outlines_an_object(setup: Setup) -> Outcome:
    from ..painters.labelling import SIDE, find_object

    frame, horse = with_horse(street()[0])
    found = find_object(_sam(setup, SIDE), frame, _AREA, PLACE)
    return _matches("the horse", 0 if found is None else iou(found, horse))


def finds_the_road(setup: Setup) -> Outcome:
    from ..sources.roads import SIDE, find_road

    frame, road = street()
    return _matches("the road", iou(find_road(_sam(setup, SIDE), frame), road))


def _sam(setup: Setup, side: int) -> "Sam":
    from ..sam import Sam

    return Sam(Weights.find(setup.model or DEFAULT_SAM), *setup.hardware(), side)


def _matches(what: str, overlap: float) -> Outcome:
    return Outcome(overlap > _LEAST_IOU, f"{what}'s mask has IoU {overlap:.2f}, needs {_LEAST_IOU}")


def tells_object_from_road(setup: Setup) -> Outcome:
    """Through triage's probes, which fit only the features of the published weights."""
    from ..examining.examiner import MODEL, Examiner

    before, road = street()
    after, horse = with_horse(before)
    cases = [
        Case(before, after, road, PLACE, _AREA, horse, None),
        Case(before, before, road, PLACE, _AREA, None, None),
    ]
    examiner = Examiner(Weights.find(setup.model or MODEL), *setup.hardware())
    on_horse, on_road = (it.measures.thing for it in examiner(cases))
    return Outcome(
        min(on_horse, -on_road) > _LEAST_ODDS,
        f"log odds of an object are {on_horse:+.1f} on a horse and {on_road:+.1f} on a road, "
        f"need +{_LEAST_ODDS} and -{_LEAST_ODDS}",
    )


def captions(setup: Setup) -> Outcome:
    from ..scrod.training.captions import CAPTIONER, find_captioner, read_captions, write_captions
    from ..scrod.training.photos import Labelled

    weights = find_captioner(setup.model or CAPTIONER)
    with TemporaryDirectory() as scratch:
        photos = [Labelled(name, Path(scratch, f"{name}.png"), list) for name in _SUBJECTS]
        for photo in photos:
            photo.path.write_bytes(encode_png(getattr(data, photo.id)()))
        write_captions(photos, Path(scratch), weights, setup.hardware(), silent)
        said = read_captions(Path(scratch))
    return Outcome(
        all(re.search(rf"\b({words})\b", said[name], re.I) for name, words in _SUBJECTS.items()),
        f"it calls a cup {said['coffee']!r} and a cat {said['chelsea']!r}",
    )
