"""The detectors from transformers, tiny and random, against its plain calls."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
import torch
import transformers
from detector_checks import (
    ASKED,
    COCO,
    CUP,
    assert_ignores_company,
    assert_same,
    assert_survives_half_precision,
    count_calls,
    loaded,
    offline,
    one_thread,  # noqa: F401
)
from detector_models import KINDS, SMALL, as_published, plain_call, save
from oddroad.benchmark import detect, score
from oddroad.benchmark.detectors import load_detector
from oddroad.benchmark.detectors.generic import ZeroShot
from oddroad.core.errors import UserError

OPEN = ["owlv2", "grounding-dino", "omdet-turbo"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    @cache
    def made(kind):
        folder = tmp_path_factory.mktemp("models") / f"tiny-{kind}"
        parts = save(kind, folder)
        if kind == "omdet-turbo":
            as_published(folder)
        return folder, *parts

    return made


@pytest.fixture(scope="module")
def detector_of(saved):
    @cache
    def made(kind):
        folder = saved(kind)[0]
        prompts = (*ASKED, " . ".join(COCO)) if kind not in ("deformable-detr", "yolos") else ()
        with offline():
            if kind in OPEN:
                return loaded(kind, folder, prompts), prompts
            return loaded(f"hf:{folder}", None, prompts), prompts

    return made


@pytest.mark.parametrize("kind", KINDS)
def test_all_prompts_at_once_equal_a_plain_call_for_each(saved, detector_of, kind):
    detector, prompts = detector_of(kind)
    (found,) = detector.detect([CUP], prompts)
    for ours, prompt in zip(found, prompts or [None], strict=True):
        theirs = plain_call(*saved(kind)[1:], CUP, prompt)
        assert_same(ours, *theirs)
        assert len(ours.scores) == len(theirs[1])
        assert not prompt or set(ours.labels) <= set(prompt.split(" . "))


@pytest.mark.parametrize("kind", KINDS)
def test_the_batch_changes_nothing(detector_of, kind):
    detector, prompts = detector_of(kind)
    assert_ignores_company(detector, CUP, prompts[:2])


@pytest.mark.parametrize(
    ("kind", "backbone"),
    [
        ("owlv2", "owlv2.vision_model"),
        ("grounding-dino", "model.backbone.backbone"),
        ("omdet-turbo", "encoder"),
    ],
)
def test_the_image_is_encoded_once_for_all_prompts(detector_of, kind, backbone):
    detector, prompts = detector_of(kind)
    calls = count_calls(detector.network.get_submodule(backbone))
    detector.detect([CUP], prompts)
    assert len(calls) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_nan_is_an_error(detector_of, kind):
    detector, prompts = detector_of(kind)
    first = next(it for it in detector.network.modules() if isinstance(it, torch.nn.Conv2d))
    spoil = first.register_forward_hook(lambda _, __, output: output * torch.nan)
    with spoil, pytest.raises(UserError, match="NaN"):
        detector.detect([CUP], prompts)


def test_grounding_dino_gets_its_final_dot_and_names_the_best_phrase(saved, detector_of):
    _, model, processor = saved("grounding-dino")
    ((street, three),) = detector_of("grounding-dino")[0].detect([CUP], ASKED)

    def logits(text):
        with torch.inference_mode():
            return model(**processor(images=CUP, text=text, return_tensors="pt")).logits[0]

    def is_ours(text):
        return np.allclose(street.scores, logits(text).amax(1).sigmoid(), atol=1e-5)

    assert is_ours(ASKED[0] + ".") and not is_ours(ASKED[0])
    words = logits("cup. small animal. person.")[:, [1, 3, 4, 6]].argmax(1)
    assert three.labels == [["Cup", "small animal", "small animal", "person"][it] for it in words]
    assert len(set(three.labels)) > 1


@pytest.mark.parametrize(("kind", "limit"), list(zip(OPEN, (16, 256, 77), strict=True)))
def test_a_prompt_is_never_cut_short(saved, kind, limit):
    with pytest.raises(UserError, match=f"reads {limit}"):
        loaded(kind, saved(kind)[0], ["a very " * 150 + "odd thing"])


@pytest.mark.parametrize("kind", ["owlv2", "grounding-dino"])
def test_a_zero_shot_detector_without_an_adapter_runs_by_its_plain_calls(saved, detector_of, kind):
    generic = ZeroShot(str(saved(kind)[0]), device="cpu")
    generic.load(ASKED)
    answers = (it.detect([CUP], ASKED)[0] for it in (generic, detector_of(kind)[0]))
    for ours, special in zip(*answers, strict=True):
        assert_same(
            ours, special.boxes, special.scores, special.labels if kind == "owlv2" else None
        )


@pytest.mark.parametrize("kind", OPEN)
def test_hf_finds_the_adapter_and_a_weights_file_its_folder(saved, detector_of, kind):
    name, detector = load_detector(f"hf:{saved(kind)[0]}/model.safetensors", None, "fp32", "cpu")
    assert name == f"hf:tiny-{kind}"
    assert type(detector) is type(detector_of(kind)[0])
    assert detector.model_ref == detector_of(kind)[0].model_ref


@pytest.mark.parametrize("kind", [*OPEN, "deformable-detr"])
def test_half_precision_gives_nearly_the_same_scores(detector_of, kind):
    detector, prompts = detector_of(kind)
    assert_survives_half_precision(detector, CUP, prompts[:1])


def test_a_run_records_its_model_and_labels_but_no_path(saved, release, tmp_path):
    folder = saved("yolos")[0]
    run = detect(release, f"hf:{folder}", tmp_path / "run", device="cpu")
    assert run.manifest.detector.model.id == "tiny-yolos"
    assert str(folder.parent) not in (run.path / "manifest.json").read_text()
    rows = json.loads((run.path / "results.json").read_text())
    assert len(rows) == 100 * len(release) and all(row["label"] for row in rows)
    assert len(score(release, run).results) == 1
    moved = shutil.copytree(folder, tmp_path / folder.name)
    assert detect(release, f"hf:{moved}", run.path, device="cpu").manifest == run.manifest


def test_models_of_another_kind_are_refused(saved, tmp_path):
    with pytest.raises(UserError, match=r"type yolos, which owlv2 cannot run.*hf:"):
        loaded("owlv2", saved("yolos")[0])
    transformers.BertConfig(**SMALL).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="does not run as an object detector"):
        loaded(f"hf:{tmp_path}")
    (tmp_path / "config.json").write_text("{")
    with pytest.raises(UserError, match="damaged"):
        loaded(f"hf:{tmp_path}")
