"""Pictures, labels and recipes as cameras, archivers and other systems leave them."""

import unicodedata

import numpy as np
import pytest
from helpers import blob, make_release, save, street, write_json
from oddroad.builder import built_in_recipes, load_recipe, recipe_text
from oddroad.builder.cutouts import Wanted, load_cutouts
from oddroad.builder.scrod.photos import photos_by_type
from oddroad.builder.scrod.training.photos import list_photos
from oddroad.builder.scrod.training.trials import list_cars
from oddroad.builder.sources import open_source, photos
from oddroad.builder.sources.id_maps import read_ids
from oddroad.builder.streets.surveying import survey
from oddroad.builder.words import read_words
from oddroad.core.errors import UserError
from oddroad.core.names import composed
from oddroad.core.pictures import pixel_hash, read_picture
from PIL import Image

PICTURE, ROAD, CAR = street()


def load(folder):
    return load_cutouts(folder, Wanted(1000, 25, frozenset()))


def save_turned(picture, path, quarters):
    exif = Image.Exif()
    exif[0x0112] = {1: 6, 2: 3}[quarters]
    return save(np.rot90(picture, quarters).copy(), path, exif=exif)


def only_scene(folder):
    source = open_source(folder, {})
    (frame,) = source.frames.values()
    return survey(frame, source.layout, pixel_hash).scene


def write_coco(folder, name, concept="car", size=(320, 240), kind_of_id=int):
    outline = [100, 60, 130, 100, 100, 140, 70, 100]
    keys = {"id": 1, "image_id": kind_of_id(1), "category_id": kind_of_id(3)}
    document = {
        "images": [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}],
        "annotations": [{**keys, "bbox": [70, 60, 60, 80], "segmentation": [outline]}],
        "categories": [{"id": 3, "name": concept}],
    }
    write_json(folder / "instances.json", document)


@pytest.mark.parametrize(("quarters", "cause"), [(1, "EXIF tag turns"), (2, "upside down")])
def test_a_mask_must_fit_the_turned_photo(tmp_path, quarters, cause):
    save_turned(PICTURE, tmp_path / "images/a.png", quarters)
    save(ROAD, tmp_path / "masks/a.png")
    assert only_scene(tmp_path).pixels == pixel_hash(PICTURE)
    save(np.rot90(ROAD, quarters).copy(), tmp_path / "masks/a.png")
    with pytest.raises(UserError, match=cause):
        only_scene(tmp_path)


@pytest.mark.parametrize("read", [load, lambda folder: list_photos(folder, None)[0].read()])
def test_outlines_must_fit_the_turned_photo(tmp_path, read):
    save_turned(PICTURE, tmp_path / "a.jpg", 1)
    write_coco(tmp_path, "a.jpg", size=(240, 320))
    with pytest.raises(UserError, match="Its EXIF tag turns the picture"):
        read(tmp_path)


@pytest.mark.parametrize("exif", [b"Exif\0\0garbage", b"Exif\0\0II*\0"])
def test_damaged_exif_turns_nothing(tmp_path, exif):
    assert np.array_equal(read_picture(save(PICTURE, tmp_path / "a.png", exif=exif)), PICTURE)


@pytest.mark.parametrize("pixels", [PICTURE.astype(np.int32), np.float32(PICTURE / 255)])
def test_32_bits_do_not_pass_as_black(tmp_path, pixels):
    with pytest.raises(UserError, match="32 bits"):
        read_picture(save(pixels[..., 0], tmp_path / "a.tif"))


@pytest.mark.parametrize(
    ("places", "palette"),
    [(ROAD, [10, 10, 10, 3, 3, 3]), (np.where(ROAD, 3, 10), list(range(33)))],
    ids=["optimised greys", "colours for display"],
)
def test_class_ids_with_a_palette(tmp_path, places, palette):
    image = Image.fromarray(places.astype(np.uint8))
    image.putpalette(palette)
    assert np.array_equal(read_ids(save(image, tmp_path / "a.png")), np.where(ROAD, 3, 10))


@pytest.mark.parametrize(
    "mask", [CAR.astype(np.uint16), np.dstack([np.ones_like(CAR), CAR]) * np.uint8(255)]
)
def test_a_cars_mask_may_be_deep_or_lie_in_its_alpha(tmp_path, mask):
    save(PICTURE, tmp_path / "a.jpg")
    save(mask, tmp_path / "a_mask.png")
    assert np.array_equal(list_cars(tmp_path)[0].read()[..., 3] > 0, CAR)


@pytest.mark.parametrize("read", [lambda it: open_source(it, {}), load, photos_by_type, list_cars])
def test_what_is_not_read_is_named(tmp_path, caplog, read):
    save(blob(), tmp_path / "images/a.png")
    save(ROAD, tmp_path / "masks/a_mask.png")
    for name in ("images/a.DNG", "images/a.mov", "images/b.HEIC", "images.zip", "day2.tar.gz"):
        (tmp_path / name).touch()
    read(tmp_path)
    assert [it.getMessage() for it in caplog.records if it.levelname == "WARNING"] == [
        f"1 file in {tmp_path} not read: images/b.HEIC. Save such pictures as JPEG or PNG.",
        f"1 file in {tmp_path} not read: day2.tar.gz. Unpack such archives.",
    ]


def test_a_folder_of_videos_is_explained(tmp_path, caplog):
    (tmp_path / "drive.MP4").touch()
    with pytest.raises(UserError, match="Found no street scenes"):
        open_source(tmp_path, {})
    assert "drive.MP4. Save frames" in caplog.text


def test_photos_beside_the_images_folder_are_named(tmp_path, caplog):
    write_json(tmp_path / "config.json", {})  # of a SAM that is never loaded
    save(PICTURE, tmp_path / "s/images/a.png")
    save(PICTURE, tmp_path / "s/day2/b.png")
    assert list(open_source(tmp_path / "s", {"sam": str(tmp_path)}).frames) == ["a"]
    assert "1 picture beside it: day2/b.png" in caplog.text


@pytest.mark.parametrize(
    ("images", "labels"), [("samples/CAM_FRONT", "v1.0-val"), ("images/10k/val", "labels")]
)
def test_a_data_sets_images_do_not_pass_as_unlabelled_photos(tmp_path, images, labels):
    save(PICTURE, tmp_path / images / "a.jpg")
    assert not photos.seems_labelled(tmp_path / images)
    (tmp_path / labels).mkdir()
    assert photos.seems_labelled(tmp_path / images)


def test_a_copy_through_macos_gives_the_same_release(tmp_path):
    def made(form):
        def spelt(name):
            return tmp_path / form / unicodedata.normalize(form, name)

        save(PICTURE, spelt("s [1]/images/Köln/é.png"))
        save(ROAD, tmp_path / form / "s [1]/masks/Köln/é.png")
        save(blob("red"), spelt("o/piñata/é.png"))
        save(blob("blue"), spelt("o/piñata/f.png"))
        settings = ["painter.per_concept=1", "source.scenes=Köln/é.png"]
        return make_release(spelt("out"), spelt("s [1]"), spelt("o"), settings, limit=2)

    assert made("NFC").fingerprint == made("NFD").fingerprint


@pytest.mark.parametrize(("on_disk", "listed"), [("e\u0301", "é"), ("é", "e\u0301")])
def test_a_coco_file_finds_its_photos_and_classes(tmp_path, on_disk, listed):
    save(PICTURE, tmp_path / f"{on_disk}.JPG")
    write_coco(tmp_path, f"{listed}.jpg", "Car", kind_of_id=str)
    assert [(it.concept, it.terms.name) for it in load(tmp_path)] == [("car", "é.JPG#1")]
    assert list_photos(tmp_path, None)[0].id.startswith("coco/é.JPG#")


def test_a_name_that_is_no_text_can_be_stored():
    assert composed("K\udcc3\udcb6ln, caf\udce9") == "Köln, caf\ufffd"


def test_words_are_one_however_their_accents_are_spelt():
    assert read_words(["Café", "cafe\u0301"]) == ["café"]


def test_training_photos_without_a_bitmask_are_counted(tmp_path, caplog):
    for name in ("images/10k/val/a", "images/10k/val/b", "labels/ins_seg/bitmasks/val/a"):
        save(PICTURE, tmp_path / f"{name}.png")
    assert len(list_photos(None, tmp_path)) == 1
    assert "no bitmask for 1 photo" in caplog.text


@pytest.mark.parametrize(
    ("text", "cure"),
    [('painter.words = "C:\\Users\\words.txt"', "single quotes"), ("per_scene = 3", "extends =")],
)
def test_a_first_recipe_gets_its_cure(tmp_path, text, cure):
    (tmp_path / "mine.toml").write_text(text, "utf-8")
    with pytest.raises(UserError, match=cure):
        load_recipe(tmp_path / "mine.toml")


def test_a_recipe_survives_a_redirection_in_any_code_page():
    assert [name for name in built_in_recipes() if not recipe_text(name).isascii()] == []


def test_a_key_may_be_quoted_as_in_the_recipe():
    recipe = load_recipe("paste", 'painter.heights."dining table"=2')
    assert recipe.painter["heights"]["dining table"] == 2
