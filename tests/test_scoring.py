import json
import random

import numpy as np
import pytest
from helpers import write_json
from hypothesis import given, settings
from hypothesis import strategies as st
from oddroad.benchmark import Settings, score
from oddroad.benchmark.predictions import Predictions
from oddroad.benchmark.scoring import matching
from oddroad.core.errors import UserError
from reference import iou, own_figures, pycocotools_figures

# On a coarse grid, ties in score and in IoU are the rule, and so is IoU right at a threshold.
boxes = st.tuples(*[st.sampled_from([0, 5, 10, 20])] * 2, *[st.sampled_from([0, 10, 15, 20])] * 2)
image_ids = st.sampled_from([3, 1, 7, 20])
labels = st.lists(st.tuples(image_ids, boxes, st.booleans()), max_size=12)
detections = st.lists(
    st.tuples(image_ids, boxes, st.sampled_from([0.05, 0.1, 0.3, 0.6, 0.9])),
    min_size=1,
    max_size=40,
)


def case(labels, detections, images=(20, 3, 9, 1, 7)):
    annotations = [
        {"image_id": image, "bbox": list(box), "area": box[2] * box[3], "iscrowd": int(crowd)}
        for image, box, crowd in labels
    ]
    rows = [{"image_id": i, "bbox": list(box), "score": value} for i, box, value in detections]
    return {"images": [{"id": each} for each in images], "annotations": annotations}, rows


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")

    def run(document, rows, **options):
        files = write_json(folder / "truth.json", document), write_json(folder / "rows.json", rows)
        return score(*files, Settings(**options), box_format="xywh").results[0]

    return run


ONE_OBJECT = (3, (5, 5, 15, 15), False)


@given(labels, detections)
@settings(max_examples=200)
def test_coco_figures_equal_pycocotools(scored, labels, detections):
    document, rows = case([ONE_OBJECT, *labels], detections)
    result = scored(document, rows)
    expected = pycocotools_figures(document, rows)
    assert [result.ap, result.ap50, result.ar] == pytest.approx(expected, abs=1e-9)


@given(labels, detections, st.sampled_from([0, 0.1, 0.5, 0.75]), st.booleans())
@settings(max_examples=200)
def test_own_figures_equal_their_definitions(scored, labels, detections, iou, paper):
    document, rows = case([ONE_OBJECT, *labels], detections)
    result = scored(document, rows, iou=iou, protocol="paper" if paper else "oddroad")
    counted = [row for row in rows if row["score"] >= 0.1 or not paper]
    expected = own_figures(document, counted, iou, trapezoid=paper)
    assert {name: getattr(result, name) for name in expected} == pytest.approx(expected, abs=1e-9)


@given(labels, detections)
@settings(max_examples=30)
def test_row_order_changes_nothing(scored, labels, detections):
    document, rows = case([ONE_OBJECT, *labels], detections)
    assert scored(document, rows) == scored(document, random.Random(0).sample(rows, len(rows)))


def test_many_boxes_in_many_chunks_equal_pycocotools(scored, monkeypatch):
    monkeypatch.setattr(matching, "_PAIRS_AT_ONCE", 5000)
    rng = np.random.default_rng(0)

    def some(count, last):
        return [
            (int(rng.integers(20)), rng.uniform((0, 0, 20, 20), 40).tolist(), last())
            for _ in range(count)
        ]

    document, rows = case(
        some(300, lambda: rng.random() < 0.05), some(2400, rng.random), images=range(20)
    )
    result = scored(document, rows)
    expected = pycocotools_figures(document, rows)
    assert [result.ap, result.ap50, result.ar] == pytest.approx(expected, abs=1e-9)
    assert result.auprc == pytest.approx(own_figures(document, rows)["auprc"], abs=1e-9)


@pytest.mark.parametrize(
    ("truth", "results"),
    [
        ("voc100/instances_default.json", "voc100/results_aligned.json"),
        (
            "coco100/sampled_gts_bbox_area.json",
            "coco100/instances_val2014_fakebbox100_results.json",
        ),
    ],
)
def test_real_files_equal_pycocotools(data, truth, results):
    files = data / "coco_eval" / truth, data / "coco_eval" / results
    result = score(*files).results[0]
    expected = pycocotools_figures(*(json.loads(path.read_text()) for path in files))
    assert [result.ap, result.ap50, result.ar] == pytest.approx(expected, abs=1e-9)


def test_a_real_document_with_other_ids_scores_like_its_results(data):
    folder = data / "coco_eval/voc100"
    truth = folder / "instances_default.json"
    assert score(truth, folder / "coco_dets.json") == score(truth, folder / "results_aligned.json")


def test_the_papers_protocol_gives_its_figure_for_22_hits_of_179(scored):
    box = (0, 0, 10, 10)
    found = [(n, box, 0.9 - n / 100) for n in range(22)] + [(30, box, 0.09)]
    document, rows = case([(n, box, False) for n in range(179)], found, images=range(179))
    result = scored(document, rows, protocol="paper")
    assert (result.auprc, result.tp, result.fn) == (pytest.approx(21 / 179), 22, 157)


def test_a_box_half_in_a_crowd_is_ignored_and_counted(scored):
    crowd = (3, (100, 0, 50, 50), True)
    found = [(3, (90, 0, 20, 10), 0.9), (3, (89, 20, 20, 10), 0.8), (3, ONE_OBJECT[1], 0.7)]
    result = scored(*case([ONE_OBJECT, crowd], found))
    assert (result.tp, result.fp, result.ignored, result.auprc) == (1, 1, 1, 0.5)
    assert result.ignored_at_1fp == 1


def test_a_truth_without_objects_is_refused(scored):
    with pytest.raises(UserError, match="no objects"):
        scored(*case([(3, (0, 0, 5, 5), True)], []))


@pytest.mark.parametrize(
    "options", [{"iou": 50}, {"iou": -1}, {"threshold": float("nan")}, {"labels": "tihgt"}]
)
def test_senseless_settings_are_refused(options):
    with pytest.raises(UserError):
        Settings(**options)


@pytest.mark.parametrize("reach", [30, 1e7])
def test_suppression_finds_every_rival_wherever_the_boxes_lie(monkeypatch, reach):
    rng = np.random.default_rng(0)
    corners = rng.choice([-reach, 0, reach], (600, 2)) + rng.integers(0, 6, (600, 2))
    boxes = np.hstack([corners, rng.integers(0, 14, (600, 2))]).astype(float)
    found = Predictions.ordered(None, rng.integers(0, 3, 600), boxes, rng.random(600))
    kept = []
    for row, box in enumerate(found.boxes):
        rivals = (found.boxes[it] for it in kept if found.image[it] == found.image[row])
        kept += [row] * all(iou(box, other) <= 0.5 for other in rivals)
    monkeypatch.setattr(matching, "_PAIRS_AT_ONCE", 7)
    assert np.flatnonzero(matching.survivors(found)).tolist() == kept and len(kept) < 500
