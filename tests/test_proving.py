"""`doctor --weights`: real weights pass, random ones fail, and a right picture would pass."""

import json
import sys
import weakref

import cv2
import numpy as np
import pytest
import scrod_checkpoints
import torch
import transformers
from detector_models import save
from helpers import ROOT, oddroad
from oddroad.benchmark.detectors import BUILT_IN
from oddroad.benchmark.samples import blend
from oddroad.builder import PROOFS, prove
from oddroad.builder.diffusion.inpainter import Inpainter
from oddroad.builder.proving import painting
from oddroad.builder.scrod.steps.cutouts import centred, on_white
from oddroad.core.errors import UserError, missing_modules
from outpainting_inputs import write_captioner
from scrod_checkpoints import one_thread  # noqa: F401
from skimage import data as photos

QUICK = "owlvit", "sam", "dinov2"
MEASURED = "Do not trust"  # the cure for a wrong result, and not for a crash


def proof(name, model=None, *overrides):
    (check,) = prove([name], model=model and str(model), overrides=overrides, device="cpu")
    return check


@pytest.mark.parametrize(
    "name", [pytest.param(it, marks=() if it in QUICK else pytest.mark.weights) for it in PROOFS]
)
def test_the_published_weights_pass(name):
    if missing := [it for it in PROOFS[name].extras if missing_modules(it)]:
        pytest.skip(f"needs the `{missing[0]}` extra")
    (check,) = prove([name])
    assert check.state == "ok", check


def assert_wrong(check):
    assert check.state == "failed" and check.cure.startswith(MEASURED), check


def test_a_random_detector_fails(tmp_path):
    save("owlv2", tmp_path)
    assert_wrong(proof("owlv2", tmp_path))


def test_a_random_sam_fails(tmp_path):
    torch.manual_seed(0)
    vision = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "mlp_dim": 32}
    config = transformers.SamConfig(vision_config={**vision, "initializer_range": 0.02})
    transformers.SamModel(config).save_pretrained(tmp_path)
    for name in ("sam", "road"):
        assert_wrong(proof(name, tmp_path))


def test_a_random_dinov2_fails(tmp_path):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, mlp_ratio=1)
    transformers.Dinov2Model(config).save_pretrained(tmp_path)
    assert_wrong(proof("dinov2", tmp_path))


def test_a_random_captioner_fails(tmp_path):
    assert_wrong(proof("captioner", write_captioner(tmp_path)))


@pytest.mark.parametrize(
    ("name", "kind"), [("recolour", "controlnet"), ("rotate", "zero123"), ("upscale", "upscaler")]
)
def test_a_random_step_fails(name, kind, tmp_path):
    table = getattr(scrod_checkpoints, kind)(tmp_path) | ({"side": 96} if name == "upscale" else {})
    assert_wrong(proof(name, None, *(f"{name}.{key}={it}" for key, it in table.items())))


def test_a_random_outpainter_fails(checkpoint):
    assert_wrong(proof("outpaint", checkpoint(), "outpaint.steps=2"))


def test_a_painter_passes_only_with_a_cat_and_leaves_before_the_judge(checkpoint, monkeypatch):
    painters, paint, judge = [], Inpainter.__call__, painting.sightings

    def last_with_a_cat(self, requests):
        painters.append(weakref.ref(self))
        picture, (left, top, right, bottom) = requests[0].picture, requests[0].mask.getbbox()
        cat = np.array(picture)
        cat[top:bottom, left:right] = cv2.resize(photos.chelsea(), (right - left, bottom - top))
        return [*paint(self, requests[:1]), cat]

    def judging_alone(*arguments):
        assert [it() for it in painters] == [None]
        return judge(*arguments)

    monkeypatch.setattr(Inpainter, "__call__", last_with_a_cat)
    monkeypatch.setattr(painting, "sightings", judging_alone)
    check = proof("inpaint-single", checkpoint(side=128), "painter.steps=1")
    assert check.state == "ok" and "1 of 2" in check.detail, check


def test_a_random_painter_fails(checkpoint, monkeypatch):
    monkeypatch.setattr(painting, "_SEEDS", range(1))
    assert_wrong(proof("inpaint-hybrid", checkpoint(), "painter.steps=2"))


class Step:
    """Each of these does by geometry what its model should do."""

    def __init__(self, table):
        pass

    def load(self):
        pass

    def __call__(self, tasks):
        return list(map(self.make, tasks))


class Squeezer(Step):
    def make(self, task):
        narrower = cv2.resize(task.picture, None, fx=1 - task.angle / 180, fy=1)
        return on_white(centred(narrower, 256, 0.8))


class Enlarger(Step):
    def make(self, task):
        return cv2.resize(task.picture, None, fx=4, fy=4)


class Lighter(Step):
    def make(self, task):
        level = 200 if "noon" in task.prompt else 40
        return blend(np.full_like(task.picture[..., :3], level), task.picture)


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("recolour", "transfer"),
        ("rotate", f"{__name__}:Squeezer"),
        ("upscale", f"{__name__}:Enlarger"),
        ("outpaint", f"{__name__}:Lighter"),
    ],
)
def test_a_right_picture_passes(name, use):
    assert (check := proof(name, None, f"{name}.use={use}")).state == "ok", check


OWN = """
from oddroad.benchmark import Detections

class Stuck:  # it has learnt where the cup is
    open_vocabulary = False

    def detect(self, images, prompts):
        print("chatter")
        return [[Detections([(171, 18, 410, 300)], [0.9], ["cup"])] for _ in images]

class Broken(Stuck):
    def detect(self, images, prompts):
        raise IndexError("out of range")
"""


def test_one_failure_does_not_stop_the_rest(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    done = oddroad("doctor", "--weights", "own:Broken", "own:Stuck", "--json", cwd=tmp_path)
    broken, stuck = json.loads(done.stdout)["checks"]
    assert (done.returncode, broken["detail"]) == (1, "IndexError: out of range")
    assert stuck["cure"].startswith(MEASURED) and "Traceback" not in done.stderr
    assert "GB" in done.stderr.splitlines()[0]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["owlvot"], {}, "Did you mean 'owlvit'"),
        ([], {"model": "folder"}, "for one model"),
        (["sam"], {"overrides": ["steps=1"]}, "no settings"),
        (["sam"], {"device": "abacus"}, "no device"),
    ],
)
def test_a_mistake_is_told_before_any_download(names, options, message):
    with pytest.raises(UserError, match=message):
        prove(names, **options)


def test_a_missing_extra_is_a_note_unless_its_model_was_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    check = next(prove())
    assert check.state == "note" and "oddroad[detect]" in check.cure
    with pytest.raises(UserError, match="`detect` extra"):
        prove(["detr"])


def test_the_help_and_the_docs_name_every_proof():
    texts = oddroad("doctor", "--help").stdout, (ROOT / "docs/doctor.md").read_text("utf-8")
    assert [it for it in PROOFS if it not in BUILT_IN and it not in texts[0]] == []
    assert [it for it in PROOFS if f"`{it}`" not in texts[1]] == []
