"""Pasted objects look as if they stood there, and their labels are exact."""

import numpy as np
import pytest
from helpers import blob, make_release, save, write_source
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oddroad.benchmark.geometry import Box, Rle
from oddroad.builder.sources import Region
from oddroad.builder.streets.crowd import cut_back, object_boxes, off_road_boxes
from pycocotools import mask as coco_mask


def mask_of(label):
    return coco_mask.decode({"size": list(label.mask.size), "counts": label.mask.counts}) > 0


def check_samples(release):
    for sample in release.samples:
        scene, (label,), (patch,) = release.scenes[sample.scene], sample.objects, sample.patches
        before, regions = map(release.scene_picture, scene.pictures)
        mask, pixels = mask_of(label), release.patch_picture(patch.pixels)
        painted = np.zeros_like(mask)
        painted[Box(patch.x, patch.y, *pixels.shape[1::-1]).slices] = pixels[..., 3] > 0

        assert np.array_equal(release.image(sample)[~painted], before[~painted])
        assert not pixels[pixels[..., 3] == 0].any()
        assert (Box.around(mask), mask.sum()) == (label.box, label.area)
        assert painted[mask].all()
        assert (regions[label.box.bottom - 1, label.box.x : label.box.right] == Region.ROAD).all()
        assert (regions[painted] < Region.OBJECT).all()
        assert not any(box.within(label.box).area for box in sample.crowd)
        assert not any((regions[box.slices] == Region.ROAD).any() for box in scene.off_road)


def test_samples_stand_on_the_road_and_change_nothing_else(release):
    assert len(release) == 24
    check_samples(release)


@pytest.mark.parametrize("name", ["comma10k", "camvid"])
def test_the_same_on_real_scenes(data, tmp_path, name):
    release = make_release(tmp_path, data / name, data / "coco", limit=100)
    assert len(release) == 100
    check_samples(release)


def test_farther_objects_are_smaller(tmp_path, source):
    save(blob(), tmp_path / "objects/ball.png")
    release = make_release(tmp_path, source, tmp_path / "objects", ["painter.size=[0.6, 0.6]"])
    boxes = [sample.objects[0].box for sample in release.samples]
    slope, _ = np.polyfit([box.bottom for box in boxes], [box.height for box in boxes], 1)
    assert slope == pytest.approx(0.6 / 1.3, rel=0.05)


def test_objects_are_dark_at_night(tmp_path, objects):
    def red_at(brightness):
        folder = tmp_path / str(brightness)
        release = make_release(folder, write_source(folder / "s", 1, brightness), objects, limit=5)
        return np.mean(
            [release.image(it)[mask_of(it.objects[0]), 0].mean() for it in release.samples]
        )

    assert red_at(30) < 0.4 * red_at(130)


def test_a_shadow_lies_under_each_object(release):
    for sample in release.samples:
        box, frame = sample.objects[0].box, release.image(sample)
        assert frame[box.bottom + 1, box.x + box.width // 2, 1] < 0.85 * 120


def test_a_pitch_dark_road_gets_no_object(tmp_path, source, objects):
    save(np.full((240, 320, 3), 3, np.uint8), source / "images/scene0.png")
    counts = make_release(tmp_path, source, objects, limit=6).manifest.counts
    assert (counts.samples, counts.rejected) == (4, {"no room on the road": 2})


@given(arrays(bool, (4, 3)), st.integers(0, 2), st.integers(0, 2), st.integers(0, 1))
def test_run_lengths_equal_those_of_pycocotools(mask, x, y, slack):
    place, frame = Box(x, y, 3, 4), Box(0, 0, x + 3 + slack, y + 4 + slack)
    whole = np.zeros((frame.height, frame.width), np.uint8, order="F")
    whole[place.slices] = mask
    assert Rle.encode(mask, place, frame).counts == coco_mask.encode(whole)["counts"].decode()


def test_a_row_of_parked_cars_is_split_until_it_covers_little_road():
    rows, columns = np.mgrid[:200, :400]
    cars = np.abs(rows - (180 - 0.4 * columns)) < 20
    road = rows >= 200 - 0.4 * columns
    covered = np.zeros_like(cars)
    for box in object_boxes(cars, road):
        assert road[box.slices].mean() <= 0.2
        covered[box.slices] = True
    assert covered[cars].all()


def test_off_road_boxes_are_few_maximal_and_cover_most():
    rows, columns = np.mgrid[:300, :500]
    road = (np.abs(columns - 250) < 1.5 * (rows - 130)) & (rows < 270)
    boxes, covered = off_road_boxes(road), np.zeros_like(road)
    walled = np.pad(road, 1, constant_values=True)
    for box in boxes:
        covered[box.slices] = True
        ring = walled[box.moved(1, 1).grown(1, 1).slices]
        assert not ring[1:-1, 1:-1].any()
        assert all(
            it.any() for it in (ring[0, 1:-1], ring[-1, 1:-1], ring[1:-1, 0], ring[1:-1, -1])
        )
    assert len(boxes) <= 8
    assert covered[~road].mean() > 0.9


def test_crowd_boxes_are_cut_back_around_an_object():
    assert cut_back([Box(0, 0, 100, 50)], [Box(40, 30, 20, 40)]) == (
        Box(0, 0, 39, 50),
        Box(61, 0, 39, 50),
        Box(0, 0, 100, 29),
    )
