"""Doubting paintings, with DINOv2's real weights."""

from dataclasses import replace
from itertools import islice

import msgspec
import numpy as np
import pytest
from failings import FAILED, stand_ins
from oddroad.benchmark.geometry import Box
from oddroad.builder.examining.doubting import REASONS, TRUSTED, doubts
from oddroad.builder.examining.evidence import Case, Evidence
from oddroad.builder.examining.examiner import MODEL, Examiner
from oddroad.core.devices import best_precision, pick_device
from oddroad.core.models import Weights
from repaintings import materials

EACH = 5


@pytest.fixture(scope="module")
def examiner():
    device = pick_device()
    return Examiner(Weights.find(MODEL), device, best_precision(device))


@pytest.fixture(scope="module")
def examined(examiner, data):
    """Evidence of real frames, with the masks that a faultless SAM would give."""
    tuning = materials(data, held_out=False)

    def labelled(each):
        mask = each.shape[each.case.place.slices] & each.opaque
        return replace(each.case, mask=mask if mask.any() else None)

    return lambda kind, count=EACH: examiner(
        [labelled(each) for each in islice(stand_ins(*tuning, kind, seed=3), count)]
    )


def filled_with(colour, frame, place):
    before = np.random.default_rng(0).normal(100, 3, (*frame[::-1], 3)).astype(np.uint8)
    after, painted = before.copy(), np.ones((place.height, place.width), bool)
    after[place.slices] = colour
    return Case(before, after, np.ones(frame[::-1], bool), place, painted, painted, None)


@pytest.mark.parametrize("kind", ["inpainted", "unchanged", "original", "flat", "grown"])
def test_failures_are_doubted_for_their_reason(examined, kind):
    chances, reasons = doubts(examined(kind), {})
    assert chances.min() > TRUSTED
    assert reasons.count(FAILED[kind]) > EACH / 2


@pytest.mark.parametrize("kind", ["ordinary", "pasted"])
def test_sound_paintings_are_trusted(examined, kind):
    assert np.median(doubts(examined(kind), {})[0]) < TRUSTED


def test_verdicts_raise_a_new_kind_of_failure(examined):
    evidence = examined("scrambled", 12) + examined("faint", 12)
    verdicts = {index: index < 12 for index in range(0, 24, 2)}

    def in_order(chances):
        return np.mean(chances[1:12:2, None] > chances[13::2])

    refitted, _ = doubts(evidence, verdicts)
    assert in_order(refitted) > in_order(doubts(evidence, {})[0])
    assert np.array_equal(refitted, doubts(evidence, dict(reversed(verdicts.items())))[0])


@pytest.mark.parametrize("failed", [True, False])
def test_verdicts_that_are_all_alike_are_followed(examined, failed):
    evidence = (examined("ordinary", 2) + examined("flat", 2)) * 500
    chances, _ = doubts(evidence, dict.fromkeys(range(1000), failed))
    assert np.all((chances > 0.5) == failed)


def test_a_black_area_is_blank(examiner):
    chances, reasons = doubts(examiner([filled_with(0, (200, 150), Box(60, 40, 70, 60))]), {})
    assert chances[0] > 0.5 and reasons == ["blank"]


@pytest.mark.parametrize(
    ("frame", "place"),
    [((1, 1), Box(0, 0, 1, 1)), ((9, 6), Box(0, 0, 9, 6)), ((900, 600), Box(0, 599, 900, 1))],
)
def test_odd_cases_give_evidence_that_can_be_stored(examiner, frame, place):
    case = filled_with(200, frame, place)
    evidence = examiner(
        [
            replace(case, road=~case.road, replaced=Box(0, 0, *frame)),
            replace(case, after=case.before, painted=~case.painted, mask=None),
        ]
    )
    assert msgspec.json.decode(msgspec.json.encode(evidence), type=list[Evidence]) == evidence
    chances, reasons = doubts(evidence, {0: True})
    assert np.isfinite(chances).all() and set(reasons) <= set(REASONS)


def test_no_paintings_give_no_doubts(examiner):
    chances, reasons = doubts(examiner([]), {})
    assert not len(chances) and not reasons
