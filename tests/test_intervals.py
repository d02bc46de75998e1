import numpy as np
import pytest
from helpers import write_json
from oddroad.benchmark import score
from oddroad.benchmark.scoring import scorer
from oddroad.leaderboard.ranking import shared_ranks

BOX = [100, 100, 50, 50]


def files(folder, images, rows):
    """One object in each of `images`, which are dicts of further keys."""
    truth = {
        "images": [{"id": n, **keys} for n, keys in enumerate(images)],
        "annotations": [{"image_id": n, "bbox": BOX} for n in range(len(images))],
    }
    return write_json(folder / "truth.json", truth), write_json(folder / "rows.json", rows)


def hits(found):
    return [{"image_id": n, "bbox": BOX, "score": 0.9} for n, hit in enumerate(found) if hit]


def width(scores, figure="recall_at_1fp"):
    low, high = scores.results[0].intervals[figure]
    return high - low


def test_twenty_paintings_of_a_drive_are_not_twenty_trials(tmp_path):
    found = [n // 20 % 2 for n in range(400)]
    by_drive = score(*files(tmp_path, [{"group": n // 20} for n in range(400)], hits(found)))
    by_image = score(*files(tmp_path, [{}] * 400, hits(found)))
    assert (by_drive.interval_unit, by_image.interval_unit) == ("drive", "image")
    assert width(by_image) == pytest.approx(2 * 1.96 * 0.5 / 400**0.5, rel=0.1)
    assert width(by_drive) == pytest.approx(2 * 1.96 * 0.5 / 19**0.5, rel=0.15)


@pytest.mark.parametrize("per_scene", [1, 2, 20])
def test_few_drives_are_resampled_within_scenes_at_full_width(tmp_path, per_scene):
    images = [{"group": n // per_scene % 3, "scene": n // per_scene} for n in range(800)]
    scores = score(*files(tmp_path, images, hits(np.random.default_rng(0).random(800) < 0.5)))
    assert "for these scenes only" in scores.interval_meaning
    assert width(scores) == pytest.approx(2 * 1.96 * 0.5 / 800**0.5, rel=0.15)


def test_thinning_the_curves_barely_moves_an_interval(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = [
        {"image_id": n, "bbox": (BOX + rng.normal(0, spread, 4)).clip(1).tolist(), "score": value}
        for n in range(2000)
        for spread, value in ((4, rng.beta(3, 2)), (60, rng.random()), (60, rng.random()))
    ]
    paths = files(tmp_path, [{"group": n % 40} for n in range(2000)], rows)
    thinned = score(*paths).results[0].intervals
    monkeypatch.setattr(scorer, "_POINTS", 10**6)
    monkeypatch.setattr(scorer, "_COCO_POINTS", 10**6)
    for figure, bounds in score(*paths).results[0].intervals.items():
        assert thinned[figure] == pytest.approx(bounds, abs=0.002), figure


def test_only_a_significant_lead_gives_a_better_rank():
    rng = np.random.default_rng(0)
    values = np.array([0.60, 0.595, 0.55, 0.55])
    # Scenes move all entries alike, so only pairing can see the lead of 0.05.
    draws = values[:, None] + rng.normal(0, 0.1, 1000) + rng.normal(0, 0.005, (4, 1000))
    draws[3] = draws[2]
    assert shared_ranks(values, draws) == [1, 1, 3, 3]
    assert shared_ranks(values[:1], draws[:1]) == [1]


def test_many_equal_entries_rarely_get_different_ranks():
    rng = np.random.default_rng(0)
    split = 0
    for _ in range(100):
        values = rng.normal(0.5, 0.01, 12)
        split += max(shared_ranks(values, values[:, None] + rng.normal(0, 0.01, (12, 500)))) > 1
    assert split <= 10


@pytest.mark.parametrize("drives", [3, 13])
def test_rounding_gives_a_perfect_detector_no_doubt(tmp_path, drives):
    images = [{"group": n % drives, "scene": n % 39} for n in range(273)]
    result = score(*files(tmp_path, images, hits([True] * 273))).results[0]
    assert {result.intervals[name] for name in ("auprc", "ap", "recall_at_1fp")} == {(1, 1)}


def test_no_more_objects_are_missed_than_there_are(tmp_path):
    images = [{"group": min(n, 11)} for n in range(40)]  # one long drive, and eleven short ones
    none, every = (score(*files(tmp_path, images, hits([hit] * 40))) for hit in (False, True))
    assert none.results[0].intervals["fn"] == every.results[0].intervals["tp"] == (40, 40)
