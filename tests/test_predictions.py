"""An ordinary file scores as the clean one does; a doubtful one is refused."""

import json

import pytest
from helpers import write_json
from oddroad.benchmark import score
from oddroad.core.errors import UserError

# Ids are not the numbers in the names, so that reading one as the other shows.
IMAGES = [
    {"id": 8, "file_name": "day/07.png", "width": 800, "height": 400},
    {"id": 7, "file_name": "day/08.png", "width": 800, "height": 400},
]
BOXES = [[80, 40, 40, 80], [600, 240, 80, 40]]


@pytest.fixture
def scored(tmp_path):
    labels = [
        {"id": n, "image_id": image["id"], "bbox": box}
        for n, (image, box) in enumerate(zip(IMAGES, BOXES, strict=True))
    ]
    truth = write_json(tmp_path / "truth.json", {"images": IMAGES, "annotations": labels})

    def run(content, **options):
        path = tmp_path / "predictions.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return score(truth, path, **options).results[0]

    return run


def rows(**columns):
    columns = {"image_id": [8, 7], "bbox": BOXES, "score": [0.9, 0.8], **columns}
    return [{key: each[n] for key, each in columns.items() if each} for n in (0, 1)]


@pytest.mark.parametrize(
    "content",
    [
        rows(),
        rows(category_id=[0, 2_000_000_000]),
        rows(image_id=["8", "7"]),
        rows(image_id=[8.0, 7.0]),
        rows(image_id=["07.PNG", "C:\\data\\day\\08.png"]),
        rows(image_id=["07", "08"]),
        rows(image_id=[7, 8], file_name=["07.png", "08.jpg"]),
        rows(score=["0.9", "0.8"]),
        {
            "images": [{"id": 1, "file_name": "07.png"}, {"id": 2, "file_name": "08.png"}],
            "annotations": rows(image_id=[1, 2]),
        },
        json.dumps(rows(), indent=1).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(rows()).encode("utf-16"),
    ],
)
def test_ordinary_files_score_as_the_clean_one(scored, content):
    assert scored(content) == scored(rows())
    assert scored(content).ap == 1


CORNERS = [[80, 40, 120, 120], [600, 240, 680, 280]]
FRACTIONS = [[0.1, 0.1, 0.05, 0.2], [0.75, 0.6, 0.1, 0.1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (rows(bbox=[BOXES[0], [float("nan")] * 4]), "row 2: the box .* not all finite"),
        (rows(bbox=[BOXES[0], [5, 5, -20, 5]]), "row 2: the box's width is -20"),
        (rows(bbox=[BOXES[0], [5, 5, 5]]), r"length 4.*\[1\].bbox"),
        (rows(score=[0.9, float("inf")]), "row 2 has the score inf"),
        (rows(score=None), "row 1 has no `score`"),
        (rows(image_id=[8, 77]), "row 2: the image 77 is not in"),
        (rows(image_id=None), "row 1: the image None is not in"),
        (rows(bbox=CORNERS), "--box-format xyxy"),
        (rows(bbox=FRACTIONS), "cxcywh-normalised"),
        (b"", "not valid JSON"),
        (b"x_min,y_min\n1,2\n", "not valid JSON"),
        (b"[" * 100_000, "predictions.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_doubtful_files_are_refused(scored, content, message):
    with pytest.raises(UserError, match=message):
        scored(content)


@pytest.mark.parametrize(("boxes", "form"), [(CORNERS, "xyxy"), (FRACTIONS, "xywh-normalised")])
def test_a_declared_box_format_is_read(scored, boxes, form):
    assert scored(rows(bbox=boxes), box_format=form).ap == 1


def test_images_without_predictions_count_as_missed(scored, caplog):
    assert (scored([]).ap, scored([]).fn) == (0, 2)
    half = scored(rows()[:1])
    assert (half.ap, half.auprc) == (pytest.approx(51 / 101), 0.5)
    assert "1 of 2 images" in caplog.text


def test_equal_scores_count_together(scored):
    tied = rows(image_id=[8, 8], score=[0.5, 0.5])
    assert scored(tied).auprc == scored(tied[::-1]).auprc == 0.25


def test_boxes_past_the_hundredth_are_dropped_with_a_note(scored, caplog):
    junk = [{"image_id": 8, "bbox": [300 + 4 * n, 9, 3, 3], "score": 0.95} for n in range(100)]
    assert scored(junk + rows()).tp == 1
    assert "1 row left out" in caplog.text


def test_swapped_arguments_are_named(tmp_path):
    path = write_json(tmp_path / "rows.json", rows())
    with pytest.raises(UserError, match="ground truth first"):
        score(path, path)


@pytest.mark.parametrize(
    ("images", "label", "message"),
    [
        ([{"id": 1}, {"id": 1}], {}, "one id to several"),
        ([{"id": 2}], {}, "has no id 1"),
        ([{"id": 1}], {"bbox": [0, 0, 5, -5]}, "height is -5"),
    ],
)
def test_a_faulty_truth_is_refused(tmp_path, images, label, message):
    truth = {"images": images, "annotations": [{"image_id": 1, "bbox": [0, 0, 5, 5], **label}]}
    with pytest.raises(UserError, match=message):
        score(write_json(tmp_path / "truth.json", truth), write_json(tmp_path / "rows.json", []))


def test_centres_are_told_from_corners_by_what_they_fit(release, tmp_path):
    labels = {key: sample.objects[0].box for key, sample in release.by_image_id.items()}
    centred = [
        {"image_id": key, "bbox": [x + w / 2, y + h / 2, w, h], "score": 0.5}
        for key, (x, y, w, h) in labels.items()
    ]
    path = write_json(tmp_path / "centred.json", centred)
    with pytest.raises(UserError, match="--box-format cxcywh"):
        score(release, path)
    assert score(release, path, box_format="cxcywh").results[0].ap == 1


def test_boxes_on_resized_images_are_refused(scored):
    with pytest.raises(UserError, match="outside their image"):
        scored(rows(bbox=[[900, 40, 40, 80], [2400, 960, 320, 160]]))
    halved = [{**image, "width": 400, "height": 200} for image in IMAGES]
    with pytest.raises(UserError, match="400 × 200 there, but 800 × 400"):
        scored({"images": halved, "annotations": rows()})
