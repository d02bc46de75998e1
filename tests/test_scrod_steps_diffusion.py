"""Recolouring, rotating and upscaling, on tiny random checkpoints."""

import gc
import shutil
import subprocess
import sys
import weakref
from dataclasses import replace
from pathlib import Path

import diffusers
import numpy as np
import pytest
import scrod_checkpoints
import torch
import transformers
from oddroad.builder.diffusion.pipelines import FLAGGED, NOT_FINITE
from oddroad.builder.scrod.steps import Task
from oddroad.builder.scrod.steps.controlnet import ControlNet, edges_of
from oddroad.builder.scrod.steps.cutouts import NO_CAR
from oddroad.builder.scrod.steps.upscaling import Upscaler
from oddroad.builder.scrod.steps.zero123 import Zero123, model_input
from oddroad.core.errors import UserError
from PIL import Image
from safetensors.torch import load_file, save_file
from scrod_checkpoints import one_thread  # noqa: F401

UNET = diffusers.UNet2DConditionModel
NAMES = {ControlNet: "recolour", Zero123: "rotate", Upscaler: "upscale"}
each_step = pytest.mark.parametrize("kind", NAMES)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return {
        kind: getattr(scrod_checkpoints, kind.__name__.lower())(tmp_path_factory.mktemp("model"))
        for kind in NAMES
    }


def loaded(kind, table, **changes):
    step = kind(table | changes)
    step.load()
    return step


def task(seed=0, shape=(24, 40), **changes):
    picture = np.random.default_rng(seed).integers(256, size=(*shape, 4), dtype=np.uint8)
    picture[..., 3] = 0
    picture[6:-4, 3:-5, 3] = 255
    return Task(picture, seed, **{"prompt": "a red car", "angle": 30, **changes})


def gap(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).max()


def seeded(seed):
    return torch.Generator().manual_seed(seed)


def test_making_a_step_imports_no_torch():
    code = (
        "import sys, pkgutil\n"
        "from oddroad.builder.scrod.steps import BUILT_IN, facing\n"
        "[pkgutil.resolve_name(it)({}) for it in BUILT_IN.values()]\n"
        "assert not {'torch', 'huggingface_hub'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parent)


@each_step
def test_wrong_settings_are_named(kind):
    with pytest.raises(UserError, match=rf"Did you mean '{NAMES[kind]}.steps'"):
        kind({"step": 3})
    with pytest.raises(UserError, match=rf"{NAMES[kind]}.steps"):
        kind({"steps": 0})


@each_step
def test_a_task_gives_the_same_in_any_batch(tables, kind):
    changes = {ControlNet: {"sampler": "euler-a"}, Zero123: {"eta": 1}}.get(kind, {})
    step = loaded(kind, tables[kind], batch_size=4, **changes)
    tasks = [task(0), task(1, prompt="a long blue van", angle=-70), task(2), task(3, (21, 30))]
    together = step(tasks)
    for index in (1, 3):
        assert gap(together[index], step([tasks[index]])[0]) <= 1
    other = {"angle": -30} if kind is Zero123 else {"prompt": "a blue car"}
    for changed in ({"seed": 9}, {"picture": tasks[2].picture}, other):
        assert gap(together[0], step([replace(tasks[0], **changed)])[0]) > 1, list(changed)


@each_step
def test_nan_is_a_failure_and_only_nan_an_error(tables, kind, monkeypatch):
    step, forward = loaded(kind, tables[kind], batch_size=7, steps=1), UNET.forward
    monkeypatch.setattr(UNET, "forward", lambda it, x, *a, **k: forward(it, x * torch.nan, *a, **k))
    assert step([task()]) == [NOT_FINITE]
    with pytest.raises(UserError, match=f"{NAMES[kind]}.precision=fp32"):
        step([task()] * 7)


@each_step
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_runs_and_dropping_frees_the_model(tables, kind, precision):
    step = loaded(kind, tables[kind], precision=precision, steps=1)
    (picture,) = step([task(shape=(16, 16))])
    assert picture.shape == (64, 64, 3) and picture.std() > 1
    unet = weakref.ref(step._in_batches._unet)
    gc.disable()
    try:
        del step
        assert unet() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("kind", [ControlNet, Zero123])
def test_an_empty_cutout_fails_alone(tables, kind):
    empty, picture = loaded(kind, tables[kind])([Task(np.zeros((8, 8, 4), np.uint8)), task()])
    assert empty == NO_CAR and picture.shape == (64, 64, 3)


@pytest.mark.parametrize(
    ("kind", "other", "cure"),
    [
        (ControlNet, Upscaler, "text-to-image"),
        (Zero123, ControlNet, "Give a Zero-1-to-3"),
        (Upscaler, Zero123, "x4 upscaler"),
    ],
)
def test_a_model_of_another_kind_is_refused_before_loading(tables, kind, other, cure):
    with pytest.raises(UserError, match=cure):
        _ = kind(tables[kind] | {"model": tables[other]["model"]}).models


def test_controlnet_equals_the_librarys_call(tables):
    table, job = tables[ControlNet], task(5)
    network = diffusers.ControlNetModel.from_pretrained(table["controlnet"])
    plain = diffusers.StableDiffusionControlNetPipeline.from_pretrained(
        table["model"], controlnet=network
    )
    edges = edges_of(job.picture, 64, (100, 200))
    (expected,) = plain(job.prompt, edges, num_inference_steps=2, generator=seeded(5)).images
    assert gap(loaded(ControlNet, table)([job])[0], np.asarray(expected)) <= 1


def test_a_white_car_has_an_outline_and_its_background_no_edges():
    picture = task(shape=(50, 100)).picture
    picture[picture[..., 3] > 0] = 255
    edges = np.asarray(edges_of(picture, 128, (100, 200)))[..., 0] > 0
    assert edges[:, 64].sum() == edges[64].sum() == 2


def test_a_flagged_picture_is_a_failure(tmp_path):
    assert loaded(ControlNet, scrod_checkpoints.controlnet(tmp_path, True))([task()]) == [FLAGGED]


def test_a_controlnet_for_another_model_is_refused(tables, tmp_path):
    config = diffusers.ControlNetModel.load_config(tables[ControlNet]["controlnet"])
    diffusers.ControlNetModel.from_config(config, cross_attention_dim=16).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="was not made for"):
        loaded(ControlNet, tables[ControlNet], controlnet=str(tmp_path))


def test_upscaler_equals_the_librarys_call(tables):
    table, job = tables[Upscaler], task(5)
    job = replace(job, picture=job.picture[..., :3])
    plain = diffusers.StableDiffusionUpscalePipeline.from_pretrained(table["model"])
    image = Image.fromarray(job.picture)
    (expected,) = plain(job.prompt, image, num_inference_steps=2, generator=seeded(5)).images
    assert gap(loaded(Upscaler, table)([job])[0], np.asarray(expected)) <= 1


def test_upscaler_takes_any_size_and_decodes_a_large_one_in_tiles(tables):
    step, seen = loaded(Upscaler, tables[Upscaler], side=160, steps=1), []
    step._pipeline.vae.decoder.register_forward_pre_hook(lambda _, it: seen.extend(it[0].shape))
    pictures = step([task(shape=(13, 21)), task(shape=(32, 320))])
    assert [it.shape for it in pictures] == [(52, 84, 3), (64, 640, 3)]
    assert max(seen) == 128


def test_zero123_sees_the_car_on_white_200_px_long():
    picture = task(shape=(40, 108)).picture
    picture[picture[..., 3] > 0, :3] = 0
    rows, columns = np.nonzero((model_input(picture, 256) < 255).any(axis=2))
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (28, 227, 98, 157)


@pytest.mark.parametrize(("stable", "last"), [(None, 0), (True, np.pi / 2)])
@torch.no_grad()
def test_zero123_follows_the_papers_equations(tables, stable, last):
    """Two steps of DDIM, by hand. At 90 degrees the camera has gone to the left."""
    folder, job = Path(tables[Zero123]["model"]), task(5, angle=90)
    unet = UNET.from_pretrained(folder / "unet")
    vae = diffusers.AutoencoderKL.from_pretrained(folder / "vae")
    clip = transformers.CLIPVisionModelWithProjection.from_pretrained(folder / "image_encoder")
    weight, bias = torch.load(folder / "cc_projection/diffusion_pytorch_model.bin").values()

    image = torch.tensor(model_input(job.picture, 64)).permute(2, 0, 1)[None] / 255
    small = torch.nn.functional.interpolate(image, 32, mode="bicubic", align_corners=True)
    scaled = transformers.CLIPImageProcessor(
        do_resize=False, do_center_crop=False, do_rescale=False
    )(small, return_tensors="pt")
    seen = clip(**scaled).image_embeds[0]
    context = (weight @ torch.cat([seen, torch.tensor([0, -1, 0, last])]) + bias)[None, None]
    source = vae.encode(2 * image - 1).latent_dist.mean
    kept = (1 - torch.linspace(0.00085**0.5, 0.012**0.5, 1000) ** 2).cumprod(0)
    x = torch.randn(source.shape, generator=seeded(5))
    for now, then in ((501, 1), (1, 0)):
        free, led = (
            unet(torch.cat([x, on * source], 1), now, on * context).sample for on in (0, 1)
        )
        noise = free + 3 * (led - free)
        clean = (x - (1 - kept[now]).sqrt() * noise) / kept[now].sqrt()
        x = kept[then].sqrt() * clean + (1 - kept[then]).sqrt() * noise
    expected = (127.5 * (vae.decode(x / 0.18215).sample + 1)).clamp(0, 255).round()
    (picture,) = loaded(Zero123, tables[Zero123], stable=stable)([job])
    assert gap(picture, expected[0].permute(1, 2, 0).numpy()) <= 1


def test_zero123_loads_both_layouts_and_knows_stable_by_name(tables, tmp_path):
    other = scrod_checkpoints.zero123(tmp_path / "stable-zero123", "ashawkey")
    (expected,) = loaded(Zero123, tables[Zero123], stable=True)([task()])
    assert gap(loaded(Zero123, other)([task()])[0], expected) == 0
    assert gap(loaded(Zero123, other, stable=False)([task()])[0], expected) > 1


def test_zero123_loads_parts_in_any_format(tables, tmp_path):
    folder = shutil.copytree(tables[Zero123]["model"], tmp_path / "model")
    unet, vae = (folder / it / "diffusion_pytorch_model.safetensors" for it in ("unet", "vae"))
    unet.rename(unet.with_suffix(".fp16.safetensors"))
    torch.save(load_file(vae), vae.with_suffix(".bin"))
    vae.unlink()
    (expected,) = loaded(Zero123, tables[Zero123])([task()])
    assert gap(loaded(Zero123, tables[Zero123], model=str(folder))([task()])[0], expected) == 0


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_zero123_refuses_damaged_parts_and_pickled_code(tables, tmp_path):
    folder = shutil.copytree(tables[Zero123]["model"], tmp_path / "model")

    def refused(cause):
        with pytest.raises(UserError, match=cause):
            loaded(Zero123, tables[Zero123], model=str(folder))

    unet = folder / "unet/diffusion_pytorch_model.safetensors"
    save_file({k: v.clone() for k, v in load_file(unet).items() if k != "conv_in.bias"}, unet)
    refused("lacks 1 of the weights")
    layer = folder / "cc_projection/diffusion_pytorch_model.bin"
    torch.save(Trap(tmp_path / "ran"), layer)
    refused("Cannot load")
    assert not (tmp_path / "ran").exists()
    layer.write_bytes(b"")
    refused("Cannot load")
    layer.unlink()
    refused("no weights in cc_projection/")
