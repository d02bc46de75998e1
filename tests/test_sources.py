import numpy as np
import pytest
from helpers import CAR, make_release, save, street
from oddroad.builder.sources import Region, open_source
from oddroad.builder.streets.surveying import survey
from oddroad.core.errors import UserError
from oddroad.core.pictures import pixel_hash, read_picture
from PIL import Image

PICTURE, ROAD, REAL = street()
WHITE = ROAD * np.uint8(255)


def only_frame(folder):
    source = open_source(folder, {})
    (frame,) = source.frames.values()
    return source, frame, source.layout.regions(frame)


def palette_mask():
    image = Image.fromarray(ROAD.astype(np.uint8)).convert("P")
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("a.png", ROAD),
        ("a.png", ROAD.astype(np.uint8)),
        ("a.png", ROAD.astype(np.uint16)),
        ("a.png", ROAD * np.uint16(65535)),
        ("A.PNG", np.dstack([WHITE] * 3)),
        ("a_mask.png", np.dstack([np.full_like(WHITE, 255)] * 3 + [WHITE])),
        ("a.png", np.dstack([np.zeros_like(WHITE)] * 3 + [WHITE])),
        ("a.gif", palette_mask()),
        ("a.jpg", WHITE),
    ],
)
def test_masks_as_people_save_them(tmp_path, name, mask):
    save(PICTURE, tmp_path / "Images/a.JPG")
    save(mask, tmp_path / "Masks" / name)
    (tmp_path / "Images/._a.JPG").write_bytes(b"resource fork")
    (tmp_path / "Images/notes.txt").write_text("sunny")
    assert np.array_equal(only_frame(tmp_path)[2] == Region.ROAD, ROAD)


@pytest.mark.parametrize(
    "mask",
    [
        ROAD * np.uint8(3) + REAL * np.uint8(8),
        ROAD * np.uint8(1) + REAL * np.uint8(255),
        ROAD * np.uint8(19) + REAL * np.uint8(20),
        np.dstack([WHITE, REAL * np.uint8(255), 0 * WHITE]),
    ],
)
def test_a_mask_with_several_classes_is_refused(tmp_path, mask):
    save(PICTURE, tmp_path / "images/a.png")
    save(mask, tmp_path / "masks/a.png")
    with pytest.raises(UserError, match="several classes"):
        only_frame(tmp_path)


def test_without_object_masks_what_hides_the_road_is_an_object(tmp_path):
    save(PICTURE, tmp_path / "images/a.png")
    save(ROAD, tmp_path / "masks/a.png")
    regions = only_frame(tmp_path)[2]
    assert regions[CAR[3] - 3, CAR[0] + 5] == Region.OBJECT
    assert not (regions == Region.OBJECT)[~REAL].any()


def test_subfolders_are_drives_and_odd_names_become_safe(tmp_path, objects):
    for name in ("Köln tour/a b.png", "Köln tour/c.d.png", "lone.png"):
        save(PICTURE, tmp_path / "s/images" / name)
        save(ROAD, tmp_path / "s/masks" / name)
    scenes = make_release(tmp_path, tmp_path / "s", objects, limit=3).scenes
    assert {key: scene.group for key, scene in scenes.items()} == {
        "Köln_tour_a_b": "Köln_tour",
        "Köln_tour_c_d": "Köln_tour",
        "lone": "lone",
    }


def test_two_pictures_of_one_name_are_refused(source):
    save(PICTURE, source / "images/scene0.jpg")
    with pytest.raises(UserError, match="same name"):
        open_source(source, {})


def test_rotated_and_deep_pictures_are_read_as_they_look(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = save(np.rot90(PICTURE).copy(), tmp_path / "turned.png", exif=exif)
    assert np.array_equal(read_picture(turned), PICTURE)
    deep = save(PICTURE[..., 0] * np.uint16(257), tmp_path / "deep.png")
    assert np.array_equal(read_picture(deep)[..., 1], PICTURE[..., 0])


def test_a_huge_picture_is_refused_before_it_is_decoded(tmp_path):
    with pytest.raises(UserError, match="more than 64,000,000 pixels"):
        read_picture(save(Image.new("1", (9000, 8000)), tmp_path / "huge.png"))


def test_comma10k_layout(tmp_path):
    colours = np.full_like(PICTURE, (0x80, 0x80, 0x60))
    colours[ROAD], colours[REAL], colours[220:] = (0x40, 0x20, 0x20), (0, 255, 0x66), (204, 0, 255)
    colours[200, 100] = (255, 0, 0)
    name = "0042_00000000000000ab_2020-01-02--03-04-05_6_7.png"
    save(PICTURE, tmp_path / "imgs" / name)
    save(Image.fromarray(colours).convert("RGBA"), tmp_path / "masks" / name)
    source, frame, regions = only_frame(tmp_path)
    assert (source.terms.name, frame.group) == ("comma10k", "00000000000000ab_2020-01-02--03-04-05")
    assert np.array_equal(regions == Region.ROAD, ROAD)
    assert np.array_equal(regions == Region.OBJECT, REAL)
    assert (regions[220:] == Region.KEEP_CLEAR).all()


def test_a_plain_folder_may_call_its_images_imgs(tmp_path):
    save(PICTURE, tmp_path / "imgs/a.png")
    save(ROAD, tmp_path / "masks/a.png")
    assert only_frame(tmp_path)[0].terms.name == "folder"


def test_camvid_layout(tmp_path):
    save(PICTURE, tmp_path / "val/0001TP_000030.png")
    save(ROAD * np.uint8(3) + REAL * np.uint8(8), tmp_path / "valannot/0001TP_000030.png")
    source, frame, regions = only_frame(tmp_path)
    assert (source.terms.name, frame.group) == ("camvid", "0001TP")
    assert np.array_equal(regions == Region.ROAD, ROAD)
    assert np.array_equal(regions == Region.OBJECT, REAL)


@pytest.mark.parametrize(("name", "frames", "drives"), [("comma10k", 11, 11), ("camvid", 86, 3)])
def test_real_sources(data, name, frames, drives):
    source = open_source(data / name, {})
    scenes = [survey(it, source.layout, pixel_hash).scene for it in source.frames.values()]
    assert (len(scenes), len({scene.group for scene in scenes})) == (frames, drives)
    assert sum(bool(scene.real_objects) for scene in scenes) > 0.8 * frames


@pytest.mark.parametrize("wrong", ["..", "images"])
def test_a_folder_too_high_or_too_low_is_explained(source, wrong):
    with pytest.raises(UserError, match="images/ and masks/"):
        open_source(source / wrong, {})


def test_an_inverted_mask_is_refused(tmp_path):
    save(PICTURE, tmp_path / "images/a.png")
    save(~ROAD, tmp_path / "masks/a.png")
    with pytest.raises(UserError, match="inverted"):
        only_frame(tmp_path)
