import gc
import json
import shutil
import threading

import numpy as np
import pytest
import torch
import transformers
import typer
from helpers import snapshot
from huggingface_hub import constants
from oddroad.builder.scrod.steps.outpainting import Outpainter
from oddroad.builder.scrod.training import loop, measure_growth, photos, state, train_outpainter
from oddroad.builder.scrod.training.captions import read_captions
from oddroad.builder.scrod.training.examples import Example, Examples, after_dropping, augmented
from oddroad.builder.scrod.training.manifest import ADAPTER, LOSSES, STATE, OutpainterManifest
from oddroad.builder.scrod.training.objective import Objective
from oddroad.cli import outpainting as commands
from oddroad.core.errors import UserError
from oddroad.core.files import write_atomic
from oddroad.core.models import ModelRef
from oddroad.core.pictures import read_picture
from outpainting_inputs import (
    one_thread,  # noqa: F401
    prediction,
    stock,
    write_bdd100k,
    write_captioner,
)
from PIL import Image
from pycocotools.coco import COCO
from safetensors.torch import load_file
from typer.testing import CliRunner


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def bdd100k(tmp_path_factory):
    return write_bdd100k(tmp_path_factory.mktemp("bdd"))


@pytest.fixture(scope="module")
def settings(checkpoint, bdd100k, tmp_path_factory):
    return {
        "bdd100k": bdd100k,
        "model": str(checkpoint()),
        "captioner": str(write_captioner(tmp_path_factory.mktemp("blip"))),
        **{"steps": 4, "every": 2, "batch_size": 2, "at_once": 2, "rank": 4, "alpha": 8},
        **{"rate": 0.01, "samples": 0, "device": "cpu", "precision": "fp32"},
    }


@pytest.fixture(scope="module")
def unbroken(settings, tmp_path_factory):
    """Its folder; its pipeline as training left it; the BLIP-2s alive when that was loaded."""
    seen, load = [], Outpainter.load

    def watched(self):
        kind = transformers.Blip2ForConditionalGeneration
        load(self)
        seen.extend((self.pipeline, sum(type(it) is kind for it in gc.get_objects())))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Outpainter, "load", watched)
        train_outpainter(folder := tmp_path_factory.mktemp("lora"), **settings)
    return folder, *seen


@pytest.fixture
def folder(unbroken, tmp_path):
    return shutil.copytree(unbroken[0], tmp_path / "lora")


@pytest.fixture
def captioned(folder):
    (folder / STATE).unlink()
    (folder / ADAPTER).unlink()
    return folder


def assert_same_adapter(first, second, tolerance=0):
    weights = (load_file(it / ADAPTER) for it in (first, second))
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)


def test_coco_gives_the_papers_classes_without_crowds(data):
    expected = {}
    for path in data.glob("coco/annotations/*.json"):
        coco = COCO(path)
        for it in coco.loadAnns(coco.getAnnIds(catIds=[1, 2, 3, 4, 6, 8, 10], iscrowd=False)):
            name = coco.imgs[it["image_id"]]["file_name"]
            expected.setdefault(name, []).append(coco.annToMask(it).sum())
    listed = photos.list_photos(data / "coco", None)
    found = {it.path.name: sorted(mask.sum() for mask in it.masks()) for it in listed}
    assert found == {name: sorted(areas) for name, areas in expected.items()}
    assert len(found) > 20


def test_bdd100k_gives_cars_but_no_pedestrians_or_crowds(bdd100k, tmp_path):
    listed = photos.list_photos(None, bdd100k)
    usable = photos.with_objects(listed, tmp_path, lambda *_: None)
    assert (len(listed), len(usable)) == (4, 3)
    for photo in usable:
        picture, [mask] = photo.read()
        assert mask.sum() == 6000
        assert np.median(picture[mask], axis=0) == pytest.approx((255, 0, 0), abs=3)


@pytest.mark.parametrize(("shape", "side"), [((90, 300), 90), ((90, 300), 64), ((200, 50), 64)])
def test_a_mask_stays_on_its_object_through_crop_and_flip(shape, side):
    mask = np.zeros(shape, bool)
    mask[12:36, 5:29] = True
    picture = np.where(mask[..., None], (255, 0, 0), (0, 0, 255)).astype(np.uint8)
    crops = [augmented(picture, [mask], side, np.random.default_rng(it)) for it in range(30)]
    for cropped, shown in crops:
        assert shown.shape == (side, side)
        assert (shown == (cropped[..., 0] > 127)).all()
    on_the_left = [it[:, : side // 2].sum() > it.sum() / 2 for _, it in crops]
    assert 5 < sum(on_the_left) < 25
    assert len({it.tobytes() for _, it in crops}) > 8
    assert sum(it.any() for _, it in crops) >= 28


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ((50,), [1]),
        ((9, 9), [1, 1]),
        ((10, 2), [1, 0.5]),
        ((20, 20), [0.625, 0.625]),  # the second to be tossed for may go only if the first stayed
    ],
)
def test_an_object_is_dropped_by_half_if_the_others_cover_a_tenth(rows, kept):
    owners = np.repeat(np.arange(len(rows) + 1), (*rows, 100 - sum(rows)))
    masks, rng = [(owners == it)[:, None] for it in range(len(rows))], np.random.default_rng(0)
    draws = [after_dropping(masks, rng) for _ in range(600)]
    assert [np.mean([it[mask].all() for it in draws]) for mask in masks] == pytest.approx(
        kept, abs=0.06
    )
    assert min(it.mean() for it in draws) >= 0.1


def test_every_photo_comes_once_in_an_epoch(bdd100k):
    listed = photos.list_photos(None, bdd100k)[:3]
    examples = Examples(listed, {it.id: it.id for it in listed}, 16, seed=0)
    epochs = [tuple(examples[3 * at + it].caption for it in range(3)) for at in range(5)]
    assert all(sorted(it) == [photo.id for photo in listed] for it in epochs)
    assert len(set(epochs)) > 1


def test_the_unet_learns_from_what_the_pipeline_will_give_it(checkpoint):
    pipeline, given = stock(checkpoint()), []
    pipeline.vae.quant_conv.bias.data[4:] = -30  # no chance in the encoding
    pipeline.unet.register_forward_pre_hook(
        lambda _, args, named: given.append((args[0], [*args, *named.values()][2])),
        with_kwargs=True,
    )
    picture = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    shown = np.zeros((64, 64), bool)
    shown[10:37, 21:60] = True
    Objective(pipeline)([Example(picture, shown, "a car", 0)])
    images = map(Image.fromarray, (picture, ~shown * np.uint8(255)))
    pipeline("a car", *images, num_inference_steps=1, guidance_scale=1)
    (ours, our_text), (theirs, their_text) = given[:2]
    torch.testing.assert_close(ours[:, 4:], theirs[:, 4:], atol=1e-5, rtol=0)
    torch.testing.assert_close(our_text, their_text)


def test_the_loss_falls_on_coco(data, settings, tmp_path):
    changes = {"coco": data / "coco", "bdd100k": None, "steps": 30, "every": 30, "rank": 8}
    trained = train_outpainter(tmp_path, **{**settings, **changes})
    losses = np.loadtxt(tmp_path / LOSSES, delimiter=",", skiprows=1)[:, 1]
    assert trained.photos == len(read_captions(tmp_path)) == 48
    assert trained.last_loss < trained.first_loss
    assert losses[-10:].mean() < 0.95 * losses[:10].mean()


def test_stock_diffusers_gives_the_trained_output(settings, unbroken):
    folder, trained, _ = unbroken
    reloaded = prediction(stock(settings["model"], folder))
    torch.testing.assert_close(reloaded, prediction(trained), atol=1e-5, rtol=0)
    assert (reloaded - prediction(stock(settings["model"]))).abs().max() > 0.01


def test_captions_are_made_first_and_the_captioner_is_dropped(unbroken):
    folder, _, captioners = unbroken
    assert captioners == 0
    assert len(set(read_captions(folder).values())) == 3


def test_a_killed_run_ends_as_an_unbroken_one(settings, unbroken, captioned, monkeypatch):
    def killed_at_step_3(label, done, total):
        if (label, done) == ("Training", 3):
            raise Killed

    def killed(*_):
        raise Killed

    monkeypatch.setattr(transformers.Blip2ForConditionalGeneration, "from_pretrained", killed)
    with pytest.raises(Killed):
        train_outpainter(captioned, **settings, progress=killed_at_step_3)
    with monkeypatch.context() as patch:  # between the last checkpoint and its adapter
        patch.setattr(loop, "save_adapter", killed)
        with pytest.raises(Killed):
            train_outpainter(captioned, **settings)
    assert train_outpainter(captioned, **settings).resumed_at == 4
    assert_same_adapter(captioned, unbroken[0])
    assert (captioned / LOSSES).read_text() == (unbroken[0] / LOSSES).read_text()


def test_more_steps_and_smaller_parts_give_the_same(settings, unbroken, captioned, monkeypatch):
    whole, threads, read = Objective.__call__, set(), photos.read_picture

    def cramped(self, examples):
        if len(examples) > 1:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return whole(self, examples)

    monkeypatch.setattr(Objective, "__call__", cramped)
    monkeypatch.setattr(
        photos, "read_picture", lambda it: threads.add(threading.current_thread()) or read(it)
    )
    train_outpainter(captioned, **{**settings, "steps": 1})
    assert train_outpainter(captioned, **settings).resumed_at == 1
    assert_same_adapter(captioned, unbroken[0], 2e-3)
    assert threads and threading.current_thread() not in threads


def test_fp16_resumes_with_its_scale(settings, captioned):
    for steps in (1, 2):
        train_outpainter(captioned, **{**settings, "precision": "fp16", "steps": steps})
    saved = state.State.read(captioned)
    assert saved.position.scaler["_growth_tracker"] == 2
    assert {it.dtype for it in saved.tensors.values()} == {torch.float32}


def test_nan_is_not_stored(settings, folder, monkeypatch):
    whole, before = Objective.__call__, (folder / STATE).read_bytes()
    monkeypatch.setattr(Objective, "__call__", lambda *given: whole(*given) * np.nan)
    with pytest.raises(UserError, match="Step 5 gave NaN"):
        train_outpainter(folder, **{**settings, "steps": 5})
    assert (folder / STATE).read_bytes() == before


def test_a_finished_run_loads_no_model_and_changes_nothing(settings, folder, monkeypatch):
    before = snapshot(folder)
    monkeypatch.delattr(Outpainter, "load")
    assert train_outpainter(folder, **settings).resumed_at == 4
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rank": 8}, "rank: was 4, now 8"),
        ({"seed": 1}, "seed: was 0, now 1"),
        ({"steps": 3}, "has had 4 steps"),
        ({"rate": 0}, "Wrong setting in rate"),
        ({"bdd100k": None}, "--coco, --bdd100k or both"),
    ],
)
def test_other_settings_are_refused(settings, folder, changes, message):
    before = snapshot(folder)
    with pytest.raises(UserError, match=message):
        train_outpainter(folder, **{**settings, **changes})
    assert snapshot(folder) == before


def test_wrong_inputs_are_refused(settings, folder, checkpoint, bdd100k, tmp_path):
    more, broken = write_bdd100k(tmp_path / "more", 4), write_bdd100k(tmp_path / "broken")
    next(broken.rglob("drive1*.jpg")).write_text("no picture")
    for changes, message in (
        ({"bdd100k": more}, "other photos"),
        ({"bdd100k": broken}, "Cannot read .*drive1"),
        ({"bdd100k": folder}, "no images/10k"),
        ({"coco": bdd100k}, "no COCO instances file"),
        ({"model": str(checkpoint(channels=4))}, "no SD 1.5 or SD 2 inpainting"),
        ({"captioner": str(checkpoint() / "text_encoder")}, "Give a BLIP-2"),
    ):
        with pytest.raises(UserError, match=message):
            train_outpainter(folder, **{**settings, **changes})
    with pytest.raises(UserError, match="not oddroad's"):
        train_outpainter(more, **settings)
    (folder / STATE).write_bytes(b"damaged")
    with pytest.raises(UserError, match="Remove it"):
        train_outpainter(folder, **settings)


def test_an_unfinished_lora_is_told(settings, folder, caplog):
    def use(**changes):
        manifest = json.loads((folder / "manifest.json").read_text())
        (folder / "manifest.json").write_text(json.dumps(manifest | changes))
        return Outpainter({"model": settings["model"], "lora": str(folder)}).models

    assert use(steps=9)[1].id == "lora"
    assert "4 of 9 steps" in caplog.text
    with pytest.raises(UserError, match="no trained LoRA"):
        use(trained=0)
    with pytest.raises(UserError, match="format version 2"):
        use(format=2)


def test_models_from_the_hub_stay_at_their_commits(settings, unbroken, tmp_path, monkeypatch):
    def cache(name, commit, folder):
        shutil.copytree(folder, tmp_path / f"models--owner--{name}/snapshots" / commit)
        write_atomic(tmp_path / f"models--owner--{name}/refs/main", commit.encode())

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    cache("lora", "c" * 40, unbroken[0])
    for steps, commit in ((1, "a" * 40), (2, "b" * 40)):
        cache("sd", commit, settings["model"])
        train_outpainter(tmp_path / "out", **{**settings, "model": "owner/sd", "steps": steps})
    assert OutpainterManifest.read(tmp_path / "out").model == ModelRef("owner/sd", "a" * 40)
    hardware = {"device": "cpu", "precision": "fp32"}
    outpainter = Outpainter({"model": "owner/sd", "lora": "owner/lora", **hardware})
    outpainter.load()
    assert outpainter.models[1] == ModelRef("owner/lora", "c" * 40)
    torch.testing.assert_close(prediction(outpainter.pipeline), prediction(unbroken[1]))


def test_the_command_continues_and_paints_samples(settings, folder):
    (app := typer.Typer()).command()(commands.train_outpainter)
    given = {**settings, "out": folder, "steps": 5, "samples": 1}
    arguments = [f"--{key.replace('_', '-')}={it}" for key, it in given.items()]
    result = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
    assert json.loads(result.stdout).items() >= {"steps": 5, "resumed_at": 4, "photos": 3}.items()
    sheet = read_picture(folder / "samples/step-000005.png")
    seen = sheet[30:330, 340:650]
    assert (seen[..., 1] < 20).any() and (seen == 128).all(axis=2).mean() > 0.5  # red on grey
    assert sheet[30:330, 670:980].std() > 5


@pytest.mark.weights
def test_a_lora_on_the_real_models_does_not_make_cars_grow(data, tmp_path):
    train_outpainter(tmp_path / "lora", coco=data / "coco", steps=200)
    outpaint = {"lora": str(tmp_path / "lora")}
    result = measure_growth(data / "cars", tmp_path / "growth", outpaint=outpaint, scenes=2)
    assert result.pairs >= 24
    assert result.difference.growth.interval[0] < 0, "the LoRA makes cars grow more"
