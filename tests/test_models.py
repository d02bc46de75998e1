"""The built-in detectors, on their real weights, against transformers' plain calls."""

import numpy as np
import pytest
import torch
from oddroad.benchmark import PROMPTS, detect
from oddroad.benchmark.detectors.detr import Detr
from oddroad.benchmark.detectors.owlvit import OwlVit
from oddroad.core.errors import UserError
from skimage import data as photos
from transformers import AutoProcessor

CUP = photos.coffee()  # 600 × 400: not square


def plain_calls(detector, prompts):
    model = detector.network_class.from_pretrained(detector.default_model).eval()
    processor = AutoProcessor.from_pretrained(detector.default_model)
    for prompt in prompts:
        text = {"text": [prompt.split(" . ")]} if prompt else {}
        with torch.inference_mode():
            output = model(**processor(images=CUP, return_tensors="pt", **text))
        finish = getattr(processor, f"post_process_{'grounded_' if prompt else ''}object_detection")
        yield finish(output, threshold=0, target_sizes=[CUP.shape[:2]])[0]


def assert_same(ours, theirs):
    np.testing.assert_allclose(ours.scores, theirs["scores"], rtol=2e-3, atol=1e-6)
    np.testing.assert_allclose(ours.boxes, theirs["boxes"], atol=0.05)


def test_owlvit_in_one_pass_equals_a_call_for_each_prompt():
    detector, prompts = OwlVit(device="cpu"), (*PROMPTS, "a cup")
    detector.load(prompts)
    _, found = detector.detect([CUP[::-1].copy(), CUP], prompts)
    for ours, theirs in zip(found, plain_calls(OwlVit, prompts), strict=True):
        assert_same(ours, theirs)
    left, top, right, bottom = found[-1].boxes[found[-1].scores.argmax()]
    assert left < 290 < right and top < 120 < bottom


def test_detr_equals_its_plain_call():
    detector = Detr(device="cpu")
    detector.load(())
    ((found,),) = detector.detect([CUP], ())
    assert_same(found, *plain_calls(Detr, [None]))
    assert "cup" in {name for name, it in zip(found.labels, found.scores, strict=True) if it > 0.9}


def test_a_prompt_that_is_too_long_is_refused(release, tmp_path):
    with pytest.raises(UserError, match="OWL-ViT reads 16"):
        detect(release, "owlvit", tmp_path, prompts=["a very " * 10 + "odd thing"])


def test_weights_of_another_kind_are_refused(release, tmp_path):
    with pytest.raises(UserError, match="facebook/detr-resnet-50"):
        detect(release, "owlvit", tmp_path, model=Detr.default_model)
