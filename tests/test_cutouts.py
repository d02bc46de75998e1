import logging

import numpy as np
import pytest
from helpers import blob, save, write_json
from oddroad.benchmark.samples import Terms
from oddroad.builder.cutouts import Wanted, load_cutouts
from oddroad.core.errors import UserError
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask


def load(folder, per_concept=25):
    return load_cutouts(folder, Wanted(1000, per_concept, frozenset({"car"})))


def two_parts():
    image = blob(box=(10, 10, 50, 130))
    ImageDraw.Draw(image).ellipse((70, 10, 110, 130), "red")
    return image


def aslant():
    image = Image.new("RGBA", (140, 140))
    ImageDraw.Draw(image).line((20, 20, 120, 120), "red", 20)
    return image


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (blob(box=(10, 10, 110, 220)), "truncated"),
        (two_parts(), "in fragments"),
        (blob(box=(10, 10, 20, 20)), "too small"),
        (blob(box=(10, 10, 30, 130)), "too thin"),
        (blob().convert("RGB"), "without transparency"),
        (aslant(), "unable to stand"),
    ],
)
def test_unfit_pictures_are_not_used(tmp_path, image, reason):
    save(image, tmp_path / "thing.png")
    with pytest.raises(UserError, match=f"1 {reason}"):
        load(tmp_path)


def test_folders_and_file_names_give_concepts(tmp_path):
    for name in ("Traffic_Cone 02.PNG", "dog/a.png", "dog/b.png", "dog/c.png", "Car-1.png"):
        save(blob().crop(blob().getbbox()), tmp_path / name)
    assert [it.concept for it in load(tmp_path, per_concept=2)] == ["dog", "dog", "traffic cone"]


def test_the_old_background_leaves_no_halo(tmp_path):
    pixels = np.array(blob("red"))
    pixels[pixels[..., 3] == 0] = (0, 255, 0, 0)
    save(pixels, tmp_path / "ball.png")
    assert load(tmp_path)[0].pixels[..., 1].max() == 0


def disc(x, y, radius=40):
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    return np.column_stack([x + radius * np.cos(turn), y + radius * np.sin(turn)]).ravel().tolist()


def write_photo(folder, outlines, size=(800, 200)):
    save(Image.new("RGB", size, "orange"), folder / "photos/a.jpg")
    annotations = []
    for number, outline in enumerate(outlines, start=1):
        rle = outline
        if isinstance(outline, list):
            rle = coco_mask.merge(coco_mask.frPyObjects(outline, 200, 800))
        box = coco_mask.toBbox(rle).tolist()
        keys = {"id": number, "image_id": 1, "category_id": 2_000_000_000}
        annotations.append({**keys, "bbox": box, "segmentation": outline})
    document = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 800, "height": 200, "license": 4}],
        "annotations": annotations,
        "categories": [{"id": 2_000_000_000, "name": "Teddy Bear"}],
        "licenses": [{"id": 4, "name": "CC BY"}],
    }
    write_json(folder / "labels.json", document)


def test_only_whole_instances_are_cut_from_a_photo(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    rle = coco_mask.frPyObjects([disc(740, 100)], 200, 800)[0]
    outlines = [
        [disc(130, 100)],
        [disc(30, 100)],
        [disc(230, 100, 30), disc(300, 100, 30)],
        [disc(400, 100)],
        [disc(450, 100)],
        [[560, 140, 660, 140, 610, 60]],
        {**rle, "counts": rle["counts"].decode()},
    ]
    write_photo(tmp_path, outlines)
    assert [(it.concept, it.terms) for it in load(tmp_path)] == [
        ("teddy bear", Terms("a.jpg#1", "CC BY")),
        ("teddy bear", Terms("a.jpg#7", "CC BY")),
    ]
    assert "2 truncated, 2 partly hidden, 1 in fragments" in caplog.text


def test_a_resized_photo_is_refused(tmp_path):
    write_photo(tmp_path, [[disc(130, 100)]], size=(400, 100))
    with pytest.raises(UserError, match="drawn on 800 × 200, but the picture"):
        load(tmp_path)


@pytest.mark.parametrize("corner", ["null", "1e9", '"x"'])
def test_a_wild_polygon_is_refused_before_it_is_drawn(tmp_path, corner):
    write_photo(tmp_path, [[disc(130, 100)]])
    path = tmp_path / "labels.json"
    path.write_text(path.read_text().replace("[[170.0", f"[[{corner}"), encoding="utf-8-sig")
    with pytest.raises(UserError, match=r"annotation 1 .* is malformed"):
        load(tmp_path)
