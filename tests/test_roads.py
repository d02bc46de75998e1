import cv2
import numpy as np
import pytest
from helpers import save
from oddroad import builder
from oddroad.builder.sam import Sam
from oddroad.builder.sources import Region, open_source
from oddroad.builder.sources.roads import SIDE, find_road
from oddroad.core.devices import best_precision, pick_device
from oddroad.core.models import Weights
from oddroad.core.pictures import read_picture


@pytest.fixture(scope="module")
def sam(data):
    device = pick_device()
    return Sam(Weights.find("facebook/sam-vit-base"), device, best_precision(device), SIDE)


def first_frame(folder, prefix):
    source = open_source(folder, {})
    frame = source.frames[min(name for name in source.frames if name.startswith(prefix))]
    return read_picture(frame.image), source.layout.regions(frame)


def assert_is_the_road(found, regions):
    road = regions == Region.ROAD
    assert found.shape == road.shape and found.dtype == bool
    assert road[found].mean() > 0.95
    assert found[road].mean() > 0.8


def test_finds_the_road_between_pavements_in_a_large_picture(sam, data):
    picture, regions = (
        cv2.resize(each, (3001, 2250), interpolation=cv2.INTER_NEAREST)
        for each in first_frame(data / "camvid", "0016E5")
    )
    assert_is_the_road(find_road(sam, picture), regions)


def test_a_bonnet_is_no_road_even_where_it_fills_a_third_of_the_picture(sam, data):
    picture, regions = (each[220:] for each in first_frame(data / "comma10k", "0000"))
    found = find_road(sam, picture)
    assert_is_the_road(found, regions)
    assert found[regions == Region.KEEP_CLEAR].mean() < 0.03


def test_a_picture_of_something_else_has_no_road(sam, data):
    picture = read_picture(min((data / "coco/train2017").iterdir()))
    assert np.array_equal(find_road(sam, picture), np.zeros(picture.shape[:2], bool))


def test_a_sliver_of_a_picture_has_no_road(sam):
    assert not find_road(sam, np.full((1, 2000, 3), 90, np.uint8)).any()


def test_a_folder_of_photos_is_a_source(data, objects, tmp_path):
    picture, regions = first_frame(data / "comma10k", "0004")
    save(picture, tmp_path / "photos/Monday/IMG 1.JPG", quality=95)
    save(np.full((90, 120, 3), (200, 30, 30), np.uint8), tmp_path / "photos/red.png")
    work = tmp_path / "photos/work"  # its contact sheet then lies among the photos
    plan = builder.build("paste", work, source=work.parent, objects=objects, dry_run=True)
    assert plan.skipped_scenes == {"red": "no road"}
    assert builder.build("paste", work, source=work.parent, objects=objects).unused_frames == {
        "with no road": 1
    }
    release = builder.release(work, tmp_path / "rel", version="1.0.0")
    assert [scene.group for scene in release.scenes.values()] == ["Monday"]
    assert release.manifest.origin.models[0].id == "facebook/sam-vit-base"
    feet = [regions[sample.objects[0].box.slices][-1] for sample in release.samples]
    assert np.mean([(foot == Region.ROAD).all() for foot in feet]) >= 0.9
