"""The diffusion painter, on diffusers' real classes with tiny random weights, and the real SAM."""

import json
import os
import shutil
from itertools import count

import cv2
import diffusers
import numpy as np
import pytest
import torch
from checkpoints import tiny
from helpers import RedFinder, oddroad
from layouts import CRATE, write_lost_frame
from oddroad import builder
from oddroad.benchmark import detect, score, verify
from oddroad.benchmark.samples import Rejection, compose
from oddroad.builder.diffusion import Checkpoint
from oddroad.builder.diffusion.samplers import scheduler_for
from oddroad.builder.painters import labelling
from oddroad.builder.painters.filling import filled
from oddroad.builder.workspace import Workspace
from oddroad.core.errors import UserError
from oddroad.core.models import Weights
from PIL import Image
from skimage import data as photos
from transformers import SamModel

INPAINTED = [name for name in builder.built_in_recipes() if name.startswith(("lo", "nu"))]
UNET = diffusers.UNet2DConditionModel


@pytest.fixture
def paint(tmp_path, lostandfound, checkpoint, monkeypatch):
    """Build a few samples, in a few steps, and without the seconds that SAM takes."""
    monkeypatch.setattr(labelling, "find_object", lambda sam, frame, painted, place: painted)
    numbers = count()

    def build(*settings, recipe="lostandfound-hybrid", out=None, **options):
        quick = ["painter.steps=3", "painter.precision=fp32", "painter.device=cpu", *settings]
        options = {"source": lostandfound, "limit": 1, "model": checkpoint(), **options}
        out = tmp_path / (out or f"work{next(numbers)}")
        builder.build(builder.load_recipe(recipe, quick), out, **options)
        return Workspace(out)

    return build


def frame_of(workspace, sample):
    scene = workspace.pictures.get(workspace.surveys[sample.scene].scene.pixels)
    return compose(scene, sample.patches, workspace.pictures.get).astype(int)


def assert_alike(one, other):
    for sample in other.finished():
        twin = one.outcomes[sample.id]
        assert twin.provenance == sample.provenance
        np.testing.assert_allclose(frame_of(one, twin), frame_of(other, sample), atol=1)


@pytest.mark.parametrize("name", INPAINTED)
def test_every_recipe_runs_to_a_score(name, tmp_path, lostandfound, nuimages, checkpoint):
    is_real, source = name.endswith("real"), nuimages if "nu" in name else lostandfound
    recipe = builder.load_recipe(name, [] if is_real else ["painter.steps=3"])
    model = None if is_real else checkpoint()
    builder.build(recipe, tmp_path / "work", source=source, model=model, limit=2)
    release = builder.release(tmp_path / "work", tmp_path / "rel", version="1.0.0", unreviewed=True)
    verify(release)
    scores = score(release, detect(release, RedFinder(), tmp_path / "run"))
    assert scores.objects == 2 and (scores.headline.auprc > 0 or not is_real)
    assert str(tmp_path.parent) not in (release.path / "manifest.json").read_text()
    if not is_real:
        assert [it.id for it in release.manifest.origin.models] == [
            model.name,
            "facebook/sam-vit-base",
        ]
        assert all(it.objects[0].concept in it.provenance.prompt for it in release.samples)


@pytest.fixture
def photo(tmp_path):
    """A source of one 512 px frame with one hazard, and that frame."""
    scene = photos.astronaut(), np.ones((512, 512), bool)
    write_lost_frame(
        tmp_path / "photo", "01_Here_000000_000000", [(CRATE, (100, 90, 260, 200))], scene=scene
    )
    return tmp_path / "photo", Image.open(next(tmp_path.rglob("*leftImg8bit.png")))


def plain_call(model, sample, sampler="checkpoint", **arguments):
    pipeline = diffusers.AutoPipelineForInpainting.from_pretrained(model)
    pipeline.scheduler = scheduler_for(sampler, pipeline.scheduler)
    generator = torch.Generator().manual_seed(sample.provenance.seed)
    prompt = sample.provenance.prompt
    return pipeline(prompt, generator=generator, num_inference_steps=3, **arguments).images[0]


@pytest.mark.parametrize("kind", ["sd15", "sd2", "sdxl"])
def test_single_concepts_equal_a_plain_call_with_padding_mask_crop(paint, photo, checkpoint, kind):
    workspace = paint(recipe="lostandfound-single", source=photo[0], model=checkpoint(kind))
    (sample,) = workspace.finished()
    mask = Image.new("L", (512, 512))
    mask.paste(255, sample.objects[0].target.corners)
    arguments = {"padding_mask_crop": 32, "strength": 1.0, "guidance_scale": 7.5}
    expected = plain_call(checkpoint(kind), sample, image=photo[1], mask_image=mask, **arguments)
    np.testing.assert_allclose(frame_of(workspace, sample), expected, atol=1)


@pytest.mark.parametrize(("version", "strength"), [("", 1.0), ("-v2", 0.7), ("-v3", 0.7)])
def test_hybrids_equal_a_plain_call_on_the_filled_crop(paint, photo, checkpoint, version, strength):
    workspace = paint(recipe=f"lostandfound-hybrid{version}", source=photo[0])
    (sample,) = workspace.finished()
    y, x = np.indices((512, 512)) + 0.5
    inside = ((x - 230) / 130) ** 2 + ((y - 190) / 100) ** 2 <= 1
    soft = Image.fromarray(cv2.GaussianBlur(inside * np.uint8(255), (21, 21), 4))
    picture, mask = (it.resize((64, 64), Image.LANCZOS) for it in (photo[1], soft))
    expected = plain_call(
        checkpoint(),
        sample,
        "euler-a" if version == "-v2" else "dpm++-2s-a",
        image=Image.fromarray(filled(np.asarray(picture), np.asarray(mask))),
        mask_image=mask,
        strength=strength,
        guidance_scale=7,
    )
    ours, soft = frame_of(workspace, sample), np.asarray(soft)
    expected = np.asarray(expected.resize((512, 512), Image.LANCZOS))
    np.testing.assert_allclose(ours[soft >= 128], expected[soft >= 128], atol=1)
    np.testing.assert_array_equal(ours[soft == 0], np.asarray(photo[1])[soft == 0])
    assert sample.provenance.steps == int(3 * strength)


@pytest.mark.parametrize("recipe", ["lostandfound-hybrid-v2", "lostandfound-hybrid-v3"])
def test_noise_does_not_depend_on_the_batch(paint, recipe):
    together = paint("painter.batch_size=4", recipe=recipe, limit=4)
    paint("painter.batch_size=2", recipe=recipe, limit=2, out="parts")
    assert_alike(together, paint("painter.batch_size=1", recipe=recipe, limit=3, out="parts"))
    assert len({each.provenance.seed for each in together.finished()}) == 4


def test_each_version_draws_its_own_prompts(paint):
    first, second = (paint(recipe=f"lostandfound-hybrid-v{n}").finished()[0] for n in (1, 2))
    assert first.id == second.id and first.provenance.prompt != second.provenance.prompt


def tamper(monkeypatch, change):
    forward = UNET.forward

    def changed(self, latents, *arguments, **options):
        return (change(forward(self, latents, *arguments, **options)[0]),)

    monkeypatch.setattr(UNET, "forward", changed)


def test_batches_shrink_when_memory_runs_out(paint, monkeypatch):
    roomy, room = paint("painter.batch_size=4", limit=4), [4]  # guidance doubles a batch

    def refuse(output):
        if len(output) > room[0]:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")
        return output

    tamper(monkeypatch, refuse)
    assert_alike(roomy, paint("painter.batch_size=4", limit=4))
    room[0] = 1
    with pytest.raises(UserError, match="too little memory"):
        paint()


def test_labelling_waits_for_memory(paint, monkeypatch):
    errors = [torch.OutOfMemoryError("CUDA out of memory")]

    def find(sam, frame, painted, place):
        if errors:
            raise errors.pop()
        return painted

    monkeypatch.setattr(labelling, "find_object", find)
    assert paint().finished()[0].objects and not errors


def assert_first_rejected(workspace, reason):
    outcomes = sorted(workspace.finished(), key=lambda each: each.id)
    assert [isinstance(each, Rejection) for each in outcomes] == [True, False]
    assert outcomes[0].reason == reason and outcomes[0].provenance.prompt.endswith("_hybrid")
    release = builder.release(
        workspace.path, workspace.path / "rel", version="1.0.0", unreviewed=True
    )
    assert (len(release), release.manifest.counts.rejected) == (1, {reason: 1})


def test_a_flagged_image_is_rejected(paint, checkpoint, monkeypatch):
    with pytest.raises(UserError, match="flagged by the safety checker"):
        paint(model=checkpoint(flags_all=True))
    checker = diffusers.pipelines.stable_diffusion.StableDiffusionSafetyChecker
    monkeypatch.setattr(checker, "forward", lambda _, clip_input, images: (images, [True, False]))
    assert_first_rejected(paint("painter.batch_size=2", limit=2), "flagged by the safety checker")


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_nan_image_is_rejected(paint, monkeypatch):
    tamper(monkeypatch, lambda output: output.index_fill(0, torch.tensor([0]), torch.nan))
    assert_first_rejected(paint("painter.batch_size=2", limit=2), "NaN from the model")


@pytest.mark.filterwarnings("ignore:invalid value")
def test_nothing_but_nan_stops_the_build_and_can_be_mended(paint, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(UserError, match="--precision fp32"):
        tamper(patch, lambda output: output * torch.nan)
        paint("painter.precision=bf16", limit=60, out="work")
    assert not any(isinstance(it, Rejection) for it in paint(limit=3, out="work").finished())


def test_a_painting_without_an_object_awaits_review(paint, monkeypatch, tmp_path):
    paint(out="work")
    monkeypatch.setattr(labelling, "find_object", lambda *_: None)
    work = paint(limit=2, out="work")
    assert [each.review for each in work.finished()] == [None, "no object found"]
    strict = builder.release(work.path, tmp_path / "a", version="1.0.0", unreviewed=True)
    assert (len(strict), strict.manifest.counts.rejected) == (1, {"no object found": 1})

    def removed():
        builder.build("controls", tmp_path / "controls", made_from=work.path)
        (found,) = (it for it in Workspace(tmp_path / "controls").finished() if "removed" in it.id)
        return found

    empty = work.finished()[1]
    assert removed().control.mirrors != empty.id  # SAM's word is not enough
    builder.Review(work.path).decide(empty.id, "reject", "no object")
    assert removed().patches == empty.patches


@pytest.mark.parametrize(
    "saving", [{"safe_serialization": False}, {"variant": "fp16"}, {"variant": "ema"}]
)
def test_any_weight_variant_loads(paint, tmp_path, saving):
    tiny().save_pretrained(tmp_path / "model", **saving)
    assert_alike(paint(), paint(model=tmp_path / "model"))


def test_half_precision_takes_half_weights(tmp_path):
    for variant in (None, "fp16"):
        tiny().save_pretrained(tmp_path, variant=variant)
    found = Checkpoint.find(str(tmp_path))
    assert [found.variant(it) for it in ("fp32", "fp16", "bf16")] == [None, "fp16", "fp16"]


@pytest.mark.parametrize("device", ["cpu", "cuda", "mps"])
def test_half_precision_paints_nearly_the_same(paint, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"no {device} here")
    half = "bf16" if device == "cpu" else "fp16"
    exact, quick = paint(), paint(f"painter.precision={half}", f"painter.device={device}")
    (one,), (other,) = exact.finished(), quick.finished()
    difference = np.abs(frame_of(exact, one) - frame_of(quick, other))
    assert difference[one.objects[0].target.slices].mean() < 4
    assert other.provenance.precision == half


def test_a_workspace_is_bound_to_its_model_and_words(paint, checkpoint, tmp_path):
    model = shutil.copytree(checkpoint(), tmp_path / "first/model")
    (words := tmp_path / "words.txt").write_text("Okapi\r\n\r\n# none\r\nteapot \r\n", "utf-8-sig")
    options = {"out": "work", "model": shutil.move(model, tmp_path / "model")}
    (sample,) = paint(f"painter.words={words}", "painter.joined=[2,2]", **options).finished()
    assert sample.provenance.prompt in ("okapi_teapot_hybrid", "teapot_okapi_hybrid")
    options["model"] = shutil.move(options["model"], tmp_path / "renamed")
    paint(f"painter.words={words}", "painter.joined=[2,2]", **options)
    words.write_text("okapi\nfern\n")
    tiny(side=128).save_pretrained(options["model"])
    with pytest.raises(UserError, match=r"(?s)other settings.*objects.*models"):
        paint(f"painter.words={words}", "painter.joined=[2,2]", **options)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["painter.steps=2", "painter.strength=0.3"], "leaves no step"),
        (["painter.sampler=euler"], "Choose from: euler-a, dpm"),
        (["painter.step=3"], "Did you mean 'painter.steps'"),
        (["painter.prompt=a robot"], "needs {concept}"),
        (["painter.words=noun"], "Did you mean 'nouns'"),
        ([], "does not exist"),
    ],
)
def test_wrong_settings_are_refused_before_any_model_is_read(paint, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        paint(*settings, model=tmp_path / "nowhere", out="work")
    assert not (tmp_path / "work").exists()


def test_other_and_broken_checkpoints_are_refused(paint, checkpoint, tmp_path):
    model = shutil.copytree(checkpoint(), tmp_path / "model")
    for lost in (
        "tokenizer/tokenizer.json",
        "tokenizer/tokenizer_config.json",
        "text_encoder/config.json",
    ):
        (model / lost).unlink()
        with pytest.raises(UserError, match="Cannot load the model"):
            paint(model=model)
        shutil.copy(checkpoint() / lost, model / lost)
    for part in ("text_encoder", "unet"):
        next((model / part).glob("*.safetensors")).write_text("version https://git-lfs…")
        with pytest.raises(UserError, match="Cannot load the model"):
            paint(model=model)
    (model / "model_index.json").write_text('{"_class_name": "FluxFillPipeline"}')
    with pytest.raises(UserError, match="is a FluxFillPipeline"):
        paint(model=model)


def test_a_model_by_hub_id_is_pinned_and_a_missing_one_explained(
    tmp_path, lostandfound, checkpoint
):
    cache, commit = tmp_path / "hub", "0123456789" * 4
    shutil.copytree(checkpoint(), cache / f"models--some--model/snapshots/{commit}")
    (refs := cache / "models--some--model/refs").mkdir()
    (refs / "main").write_text(commit)
    sam = Weights.find("facebook/sam-vit-base")
    sam.load_network(SamModel, "cpu")  # so that it is downloaded
    env = {**os.environ, "HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
    build = ["build", "lostandfound-hybrid-v2", "--source", lostandfound, "--out", tmp_path / "w"]
    build += ["--limit", 1, "--set", "painter.steps=20", "--set", "painter.strength=0.3"]
    build += ["--set", f"painter.sam={sam.index.parent}"]

    missing = oddroad(*build, env=env)
    assert missing.returncode == 2 and "hf download Lykon/dreamshaper-8" in missing.stderr
    planned = oddroad(*build, "--dry-run", "--json", env=env)
    assert "would stop here" in planned.stderr
    assert Image.open(json.loads(planned.stdout)["sheet"]).width > 1000

    built = oddroad(*build, "--model", "some/model", env=env)
    assert "6 of the 20 steps run" in built.stderr and built.returncode == 0
    assert Workspace(tmp_path / "w").manifest.materials.models[0].revision == commit

    shutil.copytree(checkpoint(), cache / f"models--some--model/snapshots/{commit[::-1]}")
    (refs / "main").write_text(commit[::-1])  # a new commit does not strand the workspace
    assert oddroad(*build, "--model", "some/model", env=env).returncode == 0
