"""The readers of LostAndFound, nuImages, Cityscapes and BDD100K."""

import csv
import json
import shutil

import numpy as np
import pytest
from helpers import save, street
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from layouts import (
    CRATE,
    LARGE,
    SMALL,
    NuTables,
    cut,
    nu_name,
    real_scenes,
    write_cityscapes_like,
    write_lost_frame,
)
from oddroad import builder
from oddroad.benchmark.geometry import Rle
from oddroad.builder.sources import Region, open_source
from oddroad.builder.streets.surveying import survey
from oddroad.core.errors import UserError
from oddroad.core.pictures import pixel_hash
from pycocotools import mask as coco_mask

FIRST = "04_Maurener_Weg_8_000000_000000"


@pytest.fixture
def plan(tmp_path):
    def dry_run(recipe, source, *settings, **options):
        recipe = builder.load_recipe(recipe, ["painter.use=none", "per_scene=1", *settings])
        return builder.build(recipe, tmp_path / "work", source=source, dry_run=True, **options)

    return dry_run


def read(folder, name=None):
    source = open_source(folder, {})
    frame = source.frames[name or min(source.frames)]
    return source.layout.regions(frame), survey(frame, source.layout, pixel_hash)


def test_lostandfound_filters_are_counted(plan, lostandfound):
    summary = plan("lostandfound-hybrid", lostandfound)
    assert (summary.scenes, summary.samples) == (3, 3)
    assert summary.unused_frames == {
        "in other splits": 1,
        "with no road": 1,
        "with no object": 1,
        "with several objects": 1,
        "with no object of 3,000 px": 1,
    }


def test_size_is_the_mask_or_the_box(plan, tmp_path):
    corner = [(CRATE, (100, 130, 70, 10)), (CRATE, (100, 130, 10, 60))]
    write_lost_frame(tmp_path / "laf", FIRST, corner)
    (numbers,) = (tmp_path / "laf").rglob("*instanceIds.png")
    save(np.full((240, 320), 2000, np.uint16), numbers)  # one object, shaped like an L
    assert plan("lostandfound-real", tmp_path / "laf", "placing.area_of=box").scenes == 1
    with pytest.raises(UserError, match="1 with no object of 3,000 px"):
        plan("lostandfound-real", tmp_path / "laf")


def test_real_hazards_keep_their_pixels_and_masks(lostandfound, tmp_path):
    builder.build("lostandfound-real", tmp_path / "work", source=lostandfound)
    release = builder.release(tmp_path / "work", tmp_path / "rel", version="1.0.0")
    crate, pylon, child = release.samples
    assert release.identity.name == "lostandfound-real"
    assert [it.objects[0].concept for it in release.samples] == ["crate", "pylon", "child"]
    assert (crate.patches, crate.objects[0].box, crate.objects[0].area) == ((), LARGE, 70 * 60)
    assert LARGE not in crate.crowd and SMALL in pylon.crowd  # the pole is no hazard, but real
    assert release.scenes[child.scene].group == "04_Maurener_Weg_8_000001"


def test_hazards_are_those_of_the_label_table(data, tmp_path):
    with (data / "lostandfound/label_ids.csv").open() as file:
        rows = list(csv.DictReader(file))[1:]
    boxes = {int(row["label_id"]): (7 * at, 200, 5, 5) for at, row in enumerate(rows)}
    write_lost_frame(tmp_path, FIRST, [*boxes.items(), (255, (150, 150, 20, 20))])
    _, found = read(tmp_path)
    hazards = {boxes[int(row["label_id"])] for row in rows if row["train_id"] == "2"}
    assert {each.box for each in found.instances} == hazards
    assert set(found.scene.real_objects) == set(boxes.values())


def test_all_real_frame_names(plan, data, tmp_path, caplog):
    names = json.loads((data / "lostandfound/tfdsLAF_index.json").read_text())
    empty = json.loads((data / "lostandfound/empty_label_frames.json").read_text())
    scene = np.full((24, 32, 3), 99, np.uint8), np.ones((24, 32), bool)
    for split in ("train", "test"):
        for name in names[split]:
            things = None if name in empty[split] else [(CRATE, (4, 4, 8, 8))]
            write_lost_frame(tmp_path / "laf", name, things, split, scene)
    summary = plan("lostandfound-real", tmp_path / "laf", "placing.min_area=64")
    assert summary.unused_frames == {"in other splits": 1036, "with no road": 17}
    assert "The paper kept 179 of these 1,203 frames, and this plan keeps 1186" in caplog.text
    frames = open_source(tmp_path / "laf", {"splits": "test"}).frames.values()
    assert len({frame.group for frame in frames}) == 67


def test_archives_may_lie_in_folders_of_their_own(plan, lostandfound, tmp_path):
    for name in ("leftImg8bit", "gtCoarse"):
        shutil.copytree(lostandfound / name, tmp_path / "laf" / name / name.upper())
    assert plan("lostandfound-real", tmp_path / "laf").scenes == 3


def test_instances_that_lost_their_depth_are_refused(tmp_path):
    write_lost_frame(tmp_path, FIRST, [(CRATE, LARGE)])
    save(np.full((240, 320), 2000 % 256, np.uint8), next(tmp_path.rglob("*instanceIds.png")))
    with pytest.raises(UserError, match="8 bits"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("recipe", "kept", "cure"),
    [
        ("lostandfound-hybrid", "leftImg8bit", "gtCoarse.zip"),
        ("lostandfound-hybrid", "gtCoarse", "leftImg8bit.zip"),
        ("lostandfound-hybrid", None, "leftImg8bit.zip"),
        ("nuimages-single", "samples", "all-metadata.tgz"),
        ("nuimages-single", "v1.0-val", "all-samples.tgz"),
        ("nuimages-single", None, "nuscenes.org"),
    ],
)
def test_a_missing_download_is_named(plan, request, tmp_path, recipe, kept, cure):
    if kept:
        whole = request.getfixturevalue(recipe.partition("-")[0])
        shutil.copytree(whole / kept, tmp_path / "part" / kept)
    with pytest.raises(UserError, match=cure):
        plan(recipe, tmp_path / "part")


def test_nuimages_takes_the_front_camera_and_val_before_train(plan, nuimages, tmp_path):
    assert plan("nuimages-single", nuimages).unused_frames == {
        "from other cameras": 2,
        "with no road": 2,
        "with no large object on the road": 2,
    }
    recipe = builder.load_recipe("nuimages-single", "painter.use=none")
    builder.build(recipe, tmp_path / "work", source=nuimages, limit=2)
    release = builder.release(tmp_path / "work", tmp_path / "rel", version="1.0.0")
    assert sorted(release.scenes) == [nu_name(number).removesuffix(".jpg") for number in (0, 1)]
    for sample in release.samples:
        assert (sample.objects[0].target, sample.objects[0].box) == (LARGE, (127, 130, 63, 60))


def test_nuimages_regions(nuimages):
    regions, found = read(nuimages, nu_name(0).removesuffix(".jpg"))
    expected = street()[1] * np.uint8(Region.ROAD)
    for box in ((127, 130, 63, 60), (42, 195, 18, 15), (250, 150, 60, 55)):  # the last has no mask
        expected[cut(box)] = Region.OBJECT
    expected[-24:] = Region.KEEP_CLEAR
    np.testing.assert_array_equal(regions, expected)
    assert set(found.scene.real_objects) == {LARGE, SMALL, (250, 150, 60, 55)}
    assert found.scene.group == "n003-2018-01-01-11-48-43+0800"


def test_real_nuimages_frames(plan, data, tmp_path):
    tables = NuTables(tmp_path / "nu", "mini")
    for name, picture, road in real_scenes(data):
        tables.street(name, picture, road, [(700, 550, 120, 90)])
    tables.write()
    frames = open_source(tmp_path / "nu", {}).frames.values()
    assert len({frame.group for frame in frames}) == 24
    assert plan("nuimages-single", tmp_path / "nu", limit=3).scenes == 3


@pytest.mark.parametrize("counts", ["NQ==", "not base64!", ""])
def test_a_malformed_mask_is_refused(tmp_path, counts):
    tables = NuTables(tmp_path, "val")
    tables.street(nu_name(0), *street()[:2], [LARGE])
    tables.rows["object_ann"][0]["mask"]["counts"] = counts
    tables.write()
    with pytest.raises(UserError, match="malformed"):
        read(tmp_path)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=60)))
def test_run_lengths_are_read_as_pycocotools_writes_them(mask):
    rle = Rle(mask.shape, coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode())
    np.testing.assert_array_equal(rle.decode(), mask)
    assert rle.area == mask.sum()


def test_cityscapes(tmp_path):
    picture, road, _ = street()
    classes = road * 7
    classes[cut(LARGE)], classes[cut(SMALL)], classes[-20:] = 26, 24, 1
    numbers = classes.copy()  # the people are a group
    numbers[cut(LARGE)] = 26_000 + (np.arange(70) >= 30)  # two cars that touch
    for name, split in (("bad-honnef_000000_000019", "train"), ("berlin_000000_000019", "test")):
        write_cityscapes_like(tmp_path, name, split, "gtFine", picture, classes, numbers)
    regions, found = read(tmp_path)
    assert list(open_source(tmp_path, {}).frames) == [found.id]
    assert [each.box for each in found.instances] == [(120, 130, 30, 60), (150, 130, 40, 60)]
    assert SMALL in found.scene.real_objects and found.scene.group == "bad-honnef"
    assert (regions[-1, 0], regions[200, 200]) == (Region.KEEP_CLEAR, Region.ROAD)


def test_bdd100k_from_its_real_masks(data, tmp_path):
    def masks(task):
        frame = json.loads((data / f"bdd100k/{task}/labels/annotation.json").read_text())[0]
        return [(it["category"], coco_mask.decode(it["rle"]) > 0) for it in frame["labels"]]

    name, road = "913b47b8-3cf1b886", dict(masks("segment"))["road"]
    cars = [mask for category, mask in masks("panoptic") if category == "car"]
    bitmask = np.zeros((720, 1280, 4), np.uint8)
    for number, car in enumerate(cars):
        bitmask[car] = 3, 2 * (number == 0), 1, number  # the first is a crowd
    classes = np.select([np.any(cars, axis=0), road], [13, 0], 255).astype(np.uint8)
    for path, pixels in {"sem_seg/masks": classes, "ins_seg/bitmasks": bitmask}.items():
        save(pixels, tmp_path / f"bdd100k/labels/{path}/val/{name}.png")
    shutil.copytree(data / "bdd100k/segment/images", tmp_path / "bdd100k/images/10k/val")

    regions, found = read(tmp_path)
    np.testing.assert_array_equal(regions == Region.ROAD, classes == 0)
    assert [each.mask.area for each in found.instances] == [car.sum() for car in cars[1:]]
    assert open_source(tmp_path, {}).left_out == {"without a mask": 1}


def test_bdd100k_drivable_areas(tmp_path):
    picture, road, _ = street()
    save(picture, tmp_path / "images/100k/train/ride-1.jpg")
    lanes = np.where(road, np.arange(320) > 160, 2).astype(np.uint8)
    save(lanes, tmp_path / "labels/drivable/masks/train/ride-1.png")
    regions, found = read(tmp_path)
    np.testing.assert_array_equal(regions == Region.ROAD, road)
    assert found.scene.group == "ride"


def test_splits_and_scenes_are_chosen_by_name(plan, lostandfound):
    assert plan("lostandfound-real", lostandfound, "source.splits=Train, test").scenes == 4
    for name in (FIRST.lower(), f"{FIRST}_leftImg8bit.png", "10_Schlossberg_9_000000_000170"):
        assert plan("lostandfound-real", lostandfound, f"source.scenes='{name}'").scenes == 1
    with pytest.raises(UserError, match="has test, train"):
        plan("lostandfound-real", lostandfound, "source.splits=test,trian")
    with pytest.raises(UserError, match="no scene 'nowhere'"):
        plan("lostandfound-real", lostandfound, "source.scenes=nowhere")


def test_a_partial_download_is_noted(plan, lostandfound, nuimages, tmp_path, caplog):
    next(shutil.copytree(lostandfound, tmp_path / "laf").rglob(f"{FIRST}_leftImg8bit.png")).unlink()
    plan("lostandfound-real", tmp_path / "laf")
    shutil.rmtree(shutil.copytree(nuimages, tmp_path / "nu") / "v1.0-val")
    plan("nuimages-single", tmp_path / "nu")
    for note in ("no image for 1 frame", "lacks the split val", "asks for 5,000 samples"):
        assert note in caplog.text


def test_unpainted_frames_are_not_repeated(plan, lostandfound):
    with pytest.raises(UserError, match="per_scene=1"):
        plan("lostandfound-real", lostandfound, "per_scene=5")


def test_a_scenes_path_is_not_stored(lostandfound, tmp_path):
    path = str(next(lostandfound.rglob(f"{FIRST}_leftImg8bit.png")))
    recipe = builder.load_recipe("lostandfound-real").with_settings("source", scenes=[path])
    builder.build(recipe, tmp_path, source=lostandfound)
    assert json.loads((tmp_path / "manifest.json").read_text())["recipe"]["source"]["scenes"] == [
        FIRST
    ]
    with pytest.raises(UserError, match="seed: was 0"):
        builder.build(recipe, tmp_path, source=lostandfound, seed=1, dry_run=True)
