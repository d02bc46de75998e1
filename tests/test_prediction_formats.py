"""The same boxes give the same scores in every format."""

import csv

import numpy as np
import pytest
from helpers import write_json
from oddroad.benchmark import score
from oddroad.benchmark.readers import coco_results, read_files
from oddroad.benchmark.scoring import Scorer
from oddroad.core.errors import UserError


def draw(rng):
    """Images, objects and detections. Sides are powers of two, so that fractions are exact."""
    count = int(rng.integers(3, 9))
    pattern = rng.choice(["{:04d}.png", "{}.jpg", "drive.1/frame.{}.png", "Straße, {}.PNG"])
    images = [
        {"id": key, "file_name": pattern.format(n), "width": 2048, "height": 512 << n % 2}
        for n, key in enumerate(rng.permutation(count).tolist())
    ]

    def box():
        return rng.integers((0, 0, 80, 80), (7000, 1500, 400, 400)) / 4

    objects = [(image, box()) for image in images for _ in range(rng.integers(1, 3))]
    near = [(image, it + rng.integers(0, 12, 4) / 4) for image, it in objects[1:]]
    stray = [(images[rng.integers(1, count)], box()) for _ in range(rng.integers(20))]
    found = [(image, it.tolist(), int(rng.integers(1, 20)) / 20) for image, it in near + stray]
    return images, objects, [found[at] for at in rng.permutation(len(found))]


def stem(image):
    return image["file_name"].rpartition("/")[2].rpartition(".")[0]


def as_results(folder, images, found):
    rows = [{"image_id": image["id"], "bbox": box, "score": value} for image, box, value in found]
    return write_json(folder / "results.json", rows)


def as_document(folder, images, found):
    own = [{**image, "id": number} for number, image in enumerate(images)]
    rows = [{"image_id": images.index(it), "bbox": box, "score": value} for it, box, value in found]
    return write_json(folder / "document.json", {"images": own, "annotations": rows})


def as_val_output(folder, images, found):
    rows = [
        {
            "image_id": int(stem(image)) if stem(image).isdecimal() else stem(image),
            "file_name": image["file_name"].rpartition("/")[2],
            "bbox": box,
            "score": value,
        }
        for image, box, value in found
    ]
    (folder / "val").mkdir()
    return write_json(folder / "val/predictions.json", rows).parent


def as_text_files(folder, images, found):
    (folder / "predict/labels").mkdir(parents=True)
    for image, (x, y, w, h), value in found:
        shares = np.divide([x + w / 2, y + h / 2, w, h], [image["width"], image["height"]] * 2)
        with (folder / f"predict/labels/{stem(image)}.txt").open("a") as file:
            print(0, *shares, value, file=file)
    return folder / "predict"


def write_table(path, header, rows, **dialect):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, **dialect).writerows([header.split(), *rows])
    return path


def as_supervision(folder, images, found):
    header = "x_min y_min x_max y_max class_id confidence tracker_id image_path"
    rows = [
        (x, y, x + w, y + h, 0, value, "", f"/data/{image['file_name']}")
        for image, (x, y, w, h), value in found
    ]
    return write_table(folder / "sink.csv", header, rows)


def as_spreadsheet(folder, images, found):
    rows = [
        (image["id"], *(str(it).replace(".", ",") for it in (*box, value)))
        for image, box, value in found
    ]
    return write_table(folder / "sheet.csv", "Image_ID X Y Width Height Score", rows, delimiter=";")


def as_centres(folder, images, found):
    rows = [(stem(it), x + w / 2, y + h / 2, w, h, value) for it, (x, y, w, h), value in found]
    return write_table(folder / "centres.tsv", "stem cx cy w h conf", rows, delimiter="\t")


OTHERS = [as_document, as_val_output, as_text_files, as_supervision, as_spreadsheet, as_centres]


@pytest.mark.parametrize("seed", range(12))
def test_every_format_gives_the_same_scores(seed, tmp_path):
    images, objects, found = draw(np.random.default_rng(seed))
    labels = [{"image_id": image["id"], "bbox": box.tolist()} for image, box in objects]
    scorer = Scorer(write_json(tmp_path / "truth.json", {"images": images, "annotations": labels}))

    def result(writer):
        (predictions,) = read_files(writer(tmp_path, images, found), scorer.truth, None)
        return scorer.evaluate(predictions).result

    expected = result(as_results)
    assert 0 < expected.ap < 1
    for writer in OTHERS:
        assert result(writer) == expected, writer.__name__


@pytest.fixture
def case(data):
    if not (folder := data.parent / "cases/predictions").is_dir():
        pytest.skip("No cases/predictions lies beside ODDROAD_TEST_DATA")

    def run(name, truth="truth.json", **options):
        return score(folder / truth, folder / name, **options).results[0]

    return run


def test_the_reference_cases_that_score(case):
    perfect = ["exact", "other-classes", "ids-are-file-names", "ultralytics", "renumbered-export"]
    for name in [*(f"{it}.json" for it in perfect), "yolo", "supervision.csv"]:
        assert case(name).ap == 1, name
    assert case("exact.json", "truth-id-zero-no-info.json").ap == 1
    assert case("normalised.json", box_format="xywh-normalised").ap == 1
    assert case("corners-as-sizes.json", box_format="xyxy").ap == 1
    assert (case("empty.json").ap, case("empty.json").fn) == (0, 2)
    half = case("one-image-only.json")
    assert (round(half.ap, 3), half.auprc) == (0.505, 0.5)
    assert case("tie-hit-first.json") == case("tie-miss-first.json")
    assert case("tie-hit-first.json").auprc == 0.25


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nan-boxes", "row 1: .* not all finite"),
        ("negative-width", "row 1: the box's width is -20"),
        ("unknown-image", "row 2: the image 77"),
        ("no-scores", "row 1 has no `score`"),
        ("normalised", "--box-format xywh-normalised"),
        ("corners-as-sizes", "--box-format xyxy"),
    ],
)
def test_the_reference_cases_that_are_refused(case, name, message):
    with pytest.raises(UserError, match=message):
        case(f"{name}.json")


@pytest.mark.parametrize("label", ["car", "a},{b", [{"a": 1}, {"b": 2}]])
def test_a_long_list_is_read_in_pieces_as_it_is_whole(tmp_path, monkeypatch, label):
    images, objects, found = draw(np.random.default_rng(1))
    annotations = [{"image_id": image["id"], "bbox": box.tolist()} for image, box in objects]
    truth = write_json(tmp_path / "truth.json", {"images": images, "annotations": annotations})
    rows = [
        {"image_id": it["id"], "bbox": box, "score": value, "note": label}
        for it, box, value in found
    ]
    rows[3] |= {"image_id": None, "file_name": found[3][0]["file_name"]}
    whole = score(truth, path := write_json(tmp_path / "results.json", rows))
    monkeypatch.setattr(coco_results, "_PIECE_BYTES", 20)
    assert score(truth, path) == whole
    del rows[-1]["score"]
    with pytest.raises(UserError, match=f"row {len(rows)} has no `score`"):
        score(truth, write_json(path, rows))
