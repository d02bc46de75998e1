"""The statistics, on simulated detectors whose truth is known."""

from collections import Counter

import numpy as np
import pytest
from helpers import write_json
from oddroad.benchmark.analyses import (
    Assessment,
    compare,
    distinct_ends,
    place_against_meaning,
    recall_by_concept,
    recall_by_size,
)
from oddroad.benchmark.analyses.blind_spots import confirmed
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.predictions import Predictions
from oddroad.benchmark.scoring import Scorer

PER_DRIVE = 10
FIGURES = ("auprc", "ap", "ap50", "ar", "recall_at_1fp")


def scorer_of(folder, boxes, images, concepts=None, **options):
    truth = {
        "images": [{"id": n, "file_name": f"{n}.png", **keys} for n, keys in enumerate(images)],
        "annotations": [
            {
                "image_id": n,
                "bbox": box,
                "concept": "object" if concepts is None else str(concepts[n]),
            }
            for n, box in enumerate(np.asarray(boxes).tolist())
        ],
    }
    return Scorer(write_json(folder / "truth.json", truth), **options)


def drives(folder, count, **options):
    images = [{"group": n // PER_DRIVE} for n in range(count * PER_DRIVE)]
    boxes = [[100, 100, *[(40, 80)[n % 2]] * 2] for n in range(len(images))]
    return scorer_of(folder, boxes, images, **options)


def two_detectors(scorer, rng):
    """Drives differ in how well objects show, and in how much clutter they have."""
    count = len(scorer.truth.images)
    ease, clutter = np.repeat(rng.normal(0, 0.7, (2, count // PER_DRIVE)), PER_DRIVE, axis=1)
    for name, skill in (("good", 1.5), ("poor", 0.8)):
        own = np.repeat(rng.normal(0, 0.3, count // PER_DRIVE), PER_DRIVE)
        boxes = scorer.truth.boxes + rng.normal(0, 4, (count, 4))
        alarms = np.tile([[300.0, 300, 30, 30], [400, 300, 30, 30], [500, 300, 30, 30]], (count, 1))
        scores = rng.normal(0, 1, 4 * count) + np.concatenate(
            [skill + ease + own, np.repeat(clutter, 3)]
        )
        image = np.concatenate([np.arange(count), np.repeat(np.arange(count), 3)])
        yield Assessment(
            name, scorer, [Predictions.ordered(None, image, np.vstack([boxes, alarms]), scores)]
        )


def estimates(good, poor):
    (result,), duel, small = good.scores.results, compare(good, poor), recall_by_size(good)[0]
    return {name: (getattr(result, name), result.intervals[name]) for name in FIGURES} | {
        "paired lead": (duel.lead, duel.interval),
        "recall by size": (small.recall, small.interval),
    }


def test_intervals_cover_the_truth_on_30_drives_that_differ(tmp_path):
    rng, trials, covered = np.random.default_rng(0), 300, Counter()
    world = drives(tmp_path, 6000, resamples=2)
    truth = {name: value for name, (value, _) in estimates(*two_detectors(world, rng)).items()}
    scorer = drives(tmp_path, 30)
    for _ in range(trials):
        for name, (_, (low, high)) in estimates(*two_detectors(scorer, rng)).items():
            covered[name] += low <= truth[name] <= high
    assert all(0.9 <= count / trials <= 0.98 for count in covered.values()), covered


SPOT = Box(700, 520, 250, 90)


def scenes(rng, base, in_spot, prompts=1):
    """Two scenes of 500 places. Concepts differ in difficulty, and come in runs of 20."""
    for name in ("first", "second"):
        places = rng.uniform((100, 450), (1100, 650), (500, 2))
        chance = np.repeat(rng.beta(8 * base, 8 * (1 - base), 25), 20)
        inside = ((places >= SPOT.corners[:2]) & (places < SPOT.corners[2:])).all(axis=1)
        chance[inside & (name == "second")] += in_spot
        yield name, (places, rng.binomial(prompts, chance.clip(0, 1)) / prompts)


@pytest.mark.parametrize("prompts", [1, 5])
def test_a_planted_blind_spot_is_found_where_it_is(prompts):
    rng, found = np.random.default_rng(0), 0
    for _ in range(30):
        spots = confirmed(dict(scenes(rng, 0.2, 0.55, prompts)))
        found += any(
            it.scene == "second" and it.region.within(SPOT).area > SPOT.area / 2 for it in spots
        )
    assert found >= 24


@pytest.mark.parametrize(("base", "prompts"), [(0.05, 1), (0.4, 1), (0.3, 5)])
def test_a_detector_without_one_rarely_gets_one(base, prompts):
    rng = np.random.default_rng(0)
    false = [bool(confirmed(dict(scenes(rng, base, 0, prompts)))) for _ in range(150)]
    assert np.mean(false) <= 0.05


def explained(folder, chance, concepts=None, count=800):
    rng = np.random.default_rng(0)
    concepts = np.arange(count) // 20 % 20 if concepts is None else concepts
    sides = rng.uniform(40, 120, count)
    boxes = np.column_stack([rng.uniform((0, 300), (1000, 500), (count, 2)), sides, sides])
    scorer = scorer_of(
        folder, boxes, [{"group": 0, "scene": n % 2} for n in range(count)], concepts
    )
    hit = np.flatnonzero(rng.random(count) >= chance(boxes, concepts))
    return place_against_meaning(
        Assessment("", scorer, [Predictions.ordered(None, hit, boxes[hit], np.ones(len(hit)))])
    )


def test_place_and_meaning_are_told_apart(tmp_path):
    by_place = explained(tmp_path, lambda boxes, _: np.where(boxes[:, 0] > 600, 0.8, 0.2))
    assert by_place.stronger == "place" and by_place.concept.value < 0.02
    assert 0.25 < by_place.position.value < 0.4  # the truth is 0.35
    by_concept = explained(tmp_path, lambda _, concepts: np.where(concepts % 2, 0.8, 0.2))
    assert by_concept.stronger == "concept" and by_concept.place.value < 0.02
    assert 0.28 < by_concept.concept.value < 0.42  # 0.36


def test_size_passes_for_neither(tmp_path):
    found = explained(tmp_path, lambda boxes, _: (120 - boxes[:, 2]) / 80)
    assert found.stronger is None and max(found.place.value, found.concept.value) < 0.02


@pytest.mark.parametrize(
    ("concepts", "why"), [(np.arange(800), "do not repeat"), (np.zeros(800), "one concept")]
)
def test_concepts_that_do_not_repeat_are_not_estimable(tmp_path, concepts, why):
    found = explained(tmp_path, lambda boxes, _: boxes[:, 0] / 1000, concepts)
    assert (
        found.concept is found.stronger is None
        and why in found.obstacle
        and found.place.value > 0.2
    )


def test_concepts_are_not_said_to_differ_by_luck(tmp_path):
    rng, count = np.random.default_rng(0), 2000
    boxes, concepts = np.tile([100.0, 100, 50, 50], (count, 1)), np.arange(count) // 20
    scorer = scorer_of(tmp_path, boxes, [{}] * count, concepts, resamples=200)

    def differ(chance):
        hit = np.flatnonzero(rng.random(count) < chance)
        found = Predictions.ordered(None, hit, boxes[hit], np.ones(len(hit)))
        return distinct_ends(recall_by_concept(Assessment("", scorer, [found])))

    assert sum(bool(differ(0.5)) for _ in range(20)) <= 1
    assert [it.group for it in differ(np.select([concepts == 7, concepts == 9], [0, 1], 0.5))] == [
        "7",
        "9",
    ]
