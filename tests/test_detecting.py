import json

import numpy as np
import pytest
import torch
from helpers import PromptedRedFinder, RedFinder, make_release, snapshot
from oddroad import builder
from oddroad.benchmark import PROMPTS, Detections, Run, detect, score
from oddroad.core.errors import UserError
from oddroad.core.models import ModelRef


class Counting(RedFinder):
    model_ref = ModelRef("counting", "1")

    def __init__(self, crash_at=None):
        self.calls, self.crash_at = 0, crash_at

    def find(self, image):
        self.calls += 1
        if self.crash_at and self.calls >= self.crash_at:
            raise KeyboardInterrupt
        return super().find(image)


class Fixed(RedFinder):
    def __init__(self, detections):
        self.find = lambda image: detections


def test_a_detector_that_sees_the_objects_scores_well(release, run):
    (result,) = score(release, run).results
    assert (result.prompt, result.auprc, result.recall_at_1fp) == (None, 1, 1)
    assert result.ap > 0.8


def test_each_prompt_gets_a_result(release, tmp_path):
    run = detect(release, "helpers:PromptedRedFinder", tmp_path / "five")
    assert tuple(it.prompt for it in score(release, run).results) == PROMPTS
    own = detect(release, PromptedRedFinder(), tmp_path / "own", prompts=["../red", "../red"])
    assert list(own.manifest.files) == ["p1.json"]


def test_a_stopped_run_resumes_and_is_not_scored_before(release, run, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        detect(release, Counting(crash_at=11), tmp_path)
    with pytest.raises(UserError, match="not finished"):
        Run(tmp_path)
    resumed, again = Counting(), Counting()
    assert detect(release, resumed, tmp_path).manifest.files == run.manifest.files
    detect(release, again, tmp_path)
    assert 14 <= resumed.calls <= 16  # the batches in flight may be lost
    assert again.calls == 0


def test_a_run_belongs_to_its_release_and_settings(release, run, source, objects, tmp_path):
    other = make_release(tmp_path, source, objects, limit=24, seed=1)
    before = snapshot(run.path)
    with pytest.raises(UserError, match="was made on"):
        score(other, run)
    with pytest.raises(UserError, match=r"release: was"):
        detect(other, RedFinder(), run.path)
    with pytest.raises(UserError, match=r"detector\.name: was 'RedFinder'"):
        detect(release, Counting(), run.path)
    assert snapshot(run.path) == before


def test_a_damaged_run_is_refused_and_then_mended(release, run, tmp_path):
    detect(release, RedFinder(), tmp_path)
    (tmp_path / "results.json").write_text("[]")
    with pytest.raises(UserError, match="has changed"):
        score(release, tmp_path)
    assert score(release, detect(release, RedFinder(), tmp_path)) == score(release, run)


def test_the_best_hundred_boxes_are_stored_in_order_with_no_floor(release, tmp_path):
    scores = np.random.default_rng(0).random(150) * 1e-6
    detect(release, Fixed(Detections([[1, 2, 11, 22]] * 150, scores)), tmp_path)
    rows = json.loads((tmp_path / "results.json").read_text())
    assert [row["score"] for row in rows] == sorted(scores, reverse=True)[:100] * 24
    assert rows[0]["bbox"] == [1, 2, 10, 20]


@pytest.mark.parametrize("labels", [torch.tensor([3]), list(torch.tensor([3]))])
def test_tensors_are_taken_as_a_model_gives_them(release, tmp_path, labels):
    boxes = torch.tensor([[1.0, 2, 11, 22]], requires_grad=True)
    detect(release, Fixed(Detections(boxes, torch.tensor([0.5]).bfloat16(), labels)), tmp_path)
    row = json.loads((tmp_path / "results.json").read_text())[0]
    assert (row["bbox"], row["score"], row["label"]) == ([1, 2, 10, 20], 0.5, "3")


@pytest.mark.parametrize(
    ("detections", "message"),
    [
        (Detections([[0, 0, 5, 5]], [np.nan]), "NaN"),
        (Detections([[0.1, 0.1, 0.5, 0.6]], [0.5]), "in pixels"),
        (([[0, 0, 5, 5]], [0.5]), "one `Detections` for each"),
        (Detections([[9, 9, 5, 5]], [0.5]), "left, top, right, bottom"),
        (Detections([[0, 0, 5, 5]], [0.5, 0.4]), "one score for each"),
        (Detections([[0, 0, 5, 5]], [0.5], []), "labels that do not match"),
        (Detections([[0, 0, 5, 5, 0.9]] * 4, [0.5] * 5), "left, top, right, bottom"),
    ],
)
def test_faulty_output_is_an_error_and_not_an_empty_image(release, tmp_path, detections, message):
    with pytest.raises(UserError, match=message):
        detect(release, Fixed(detections), tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("owl-vit", {}, "Did you mean 'owlvit'"),
        ("test_detecting:Fixed", {}, "Name an instance"),
        (RedFinder(), {"precision": "bf16"}, "for built-in detectors"),
        ("./helpers.py:RedFinder", {}, "not its file: helpers:RedFinder"),
        ("helpers:redfinder", {}, r"helpers\.py defines"),
        ("helpers:CAR", {}, "is no detector"),
        ("helpers:RedFinder", {"prompts": ["cat"]}, "takes no prompt"),
        ("helpers:PromptedRedFinder", {"prompts": [" "]}, "prompt is empty"),
        ("detr", {"device": "abacus"}, "no device 'abacus'"),
        ("detr", {"model": "./no/such/folder"}, "Cannot load the model"),
        ("fcos", {"model": "no/such/file.pth"}, "does not exist"),
        ("hf:./no/such/folder", {}, "Cannot load the model"),
        ("hf:", {}, "Name the model once"),
        ("hf:one/model", {"model": "another/model"}, "Name the model once"),
    ],
)
def test_wrong_requests_write_nothing(release, tmp_path, name, options, message):
    with pytest.raises(UserError, match=message):
        detect(release, name, tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_new_weights_under_an_old_name_never_get_the_old_results(release, tmp_path):
    old, new = (Fixed(Detections([[x, 0, 50, 50]], [0.5])) for x in (5, 9))
    old.model = new.model = object()  # a natural name for a network, and none of our business
    detect(release, old, tmp_path)
    detect(release, old, tmp_path)
    with pytest.raises(UserError, match="now finds other boxes"):
        detect(release, new, tmp_path)


def test_a_bare_file_from_another_release_is_refused(release, run, source, objects, tmp_path):
    longer = make_release(tmp_path, source, objects, limit=27)
    with pytest.raises(UserError, match="another release"):
        score(longer, run.path / "results.json")
    assert max(release.by_image_id) < 2**31


def test_workers_detect_on_a_release_from_the_hub(hub, versions, tmp_path):
    address = builder.publish(versions[1], "me/roads").address
    shared = detect(address, "helpers:RedFinder", tmp_path / "shared", workers=2)
    alone = detect(versions[1], RedFinder(), tmp_path / "alone")
    assert shared.manifest.files == alone.manifest.files
    assert shared.manifest.release_paths == (address,)


def test_scoring_reports_its_progress(release, run):
    steps = []
    score(release, run, progress=lambda *step: steps.append(step))
    assert steps == [
        (label, done, 1) for label in ("Reading predictions", "Scoring") for done in (0, 1)
    ]
