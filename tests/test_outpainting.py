import shutil
import subprocess
import sys

import diffusers
import numpy as np
import pytest
import torch
from helpers import blob
from oddroad.builder.diffusion.pipelines import FLAGGED
from oddroad.builder.scrod.steps import Task
from oddroad.builder.scrod.steps.growth import GROWN, growth
from oddroad.builder.scrod.steps.outpainting import TOO_SMALL, Outpainter
from oddroad.builder.scrod.training.manifest import ADAPTER
from oddroad.core.errors import UserError
from outpainting_inputs import (
    one_thread,  # noqa: F401
    prediction,
    stock,
    write_lora,
)
from PIL import Image
from safetensors.torch import load_file, save_file


def canvas(side=128, colour="red"):
    return np.asarray(blob(colour, (20, 50, 100, 100)).resize((side, side), Image.NEAREST))


def loaded(model, **table):
    table = {"model": str(model), "steps": 2, "device": "cpu", "precision": "fp32", **table}
    outpainter = Outpainter(table)
    outpainter.load()
    return outpainter


def apart(first, second):
    return np.abs(first.astype(int) - second).max()


@pytest.fixture(scope="module")
def plain(checkpoint):
    return loaded(checkpoint(), batch_size=4)


@pytest.fixture(scope="module")
def adapted(checkpoint, tmp_path_factory):
    """A pipeline with a LoRA, and the LoRA's folder."""
    folder = tmp_path_factory.mktemp("lora")
    return write_lora(checkpoint(), folder), folder


def test_making_one_imports_no_torch():
    code = (
        "import sys; from oddroad.builder.scrod.steps.outpainting import Outpainter; "
        "Outpainter({'lora': 'some/lora'}); print({'torch', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("table", [{"steps": 0}, {"stepz": 3}, {"precision": "int8"}])
def test_wrong_settings_are_named(table):
    with pytest.raises(UserError, match=f"outpaint.{next(iter(table))}"):
        Outpainter(table)


def test_it_paints_what_a_plain_pipeline_call_paints_around_the_car(checkpoint):
    picture = canvas(64)
    [scene] = loaded(checkpoint(), sampler="checkpoint")([Task(picture, 5, "a beach")])
    expected = stock(checkpoint())(
        "a beach",
        Image.fromarray(picture[..., :3]),
        Image.fromarray(255 - picture[..., 3]),
        num_inference_steps=2,
        generator=torch.Generator().manual_seed(5),
    ).images[0]
    assert apart(scene, np.asarray(expected)) <= 1


def test_a_scene_is_the_same_in_any_batch(plain):
    tasks = [Task(canvas(128 + 8 * seed), seed, "a street " * seed) for seed in range(4)]
    tasks[1] = Task(np.zeros((128, 128, 4), np.uint8))
    scenes = plain(tasks)
    assert scenes[1] == TOO_SMALL
    assert [scenes[it].shape for it in (0, 2, 3)] == [(it, it, 3) for it in (128, 144, 152)]
    assert apart(scenes[2], plain(tasks[2:3])[0]) <= 2
    assert apart(scenes[0], plain([Task(canvas(), 1)])[0]) > 20


def test_only_the_car_is_seen(plain):
    hiding = canvas().copy()
    hiding[hiding[..., 3] == 0, :3] = (0, 255, 0)
    first, same, other = (plain([Task(it)])[0] for it in (canvas(), hiding, canvas(colour="blue")))
    assert apart(first, same) == 0
    assert apart(first, other) > 0


def test_a_picture_that_is_no_canvas_is_refused(plain):
    for picture in (canvas()[:100], canvas()[..., :3]):
        with pytest.raises(UserError, match="square RGBA"):
            plain([Task(picture)])


def test_a_flagged_scene_is_a_failure(checkpoint):
    assert loaded(checkpoint(flags_all=True))([Task(canvas())]) == [FLAGGED]


def test_a_lora_keeps_its_alpha_through_saving(checkpoint, adapted, plain):
    pipeline, folder = adapted
    reloaded, ours = stock(checkpoint(), folder), loaded(checkpoint(), lora=str(folder))
    for each in (reloaded, ours.pipeline):
        torch.testing.assert_close(prediction(each), prediction(pipeline), atol=1e-5, rtol=0)
    assert (prediction(pipeline) - prediction(plain.pipeline)).abs().max() > 0.01
    assert apart(ours([Task(canvas())])[0], plain([Task(canvas())])[0]) > 2


def test_a_lora_is_recorded_by_name_and_content(checkpoint, adapted, tmp_path):
    def models(folder):
        return Outpainter({"model": str(checkpoint()), "lora": str(folder)}).models

    copy = shutil.copytree(adapted[1], tmp_path / "mine")
    (copy / "notes.txt").write_text("Beside the point.")
    assert [it.id for it in models(copy)] == [checkpoint().name, "mine"]
    assert models(copy)[1].revision == models(adapted[1])[1].revision
    save_file({"other": torch.ones(1)}, copy / ADAPTER)
    assert models(copy)[1].revision != models(adapted[1])[1].revision


def renamed(old, new):
    return lambda weights: {name.replace(old, new): it for name, it in weights.items()}


def scaled(factor):
    return lambda weights: {name: it * factor for name, it in weights.items()}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (renamed("unet.", ""), "only 0 of"),  # as `unet.save_lora_adapter` writes it
        (renamed("up_blocks.0", "up_blocks.7"), r"only [1-9]\d* of"),
        (renamed("lora", "other"), "only 0 of"),
        (scaled(0), "all zeros"),
        (scaled(np.nan), "NaN"),
        (lambda weights: {name: it.repeat(2, 2) for name, it in weights.items()}, "Cannot load"),
    ],
)
def test_a_lora_that_would_not_work_is_refused(checkpoint, adapted, tmp_path, spoil, cause):
    save_file(spoil(load_file(adapted[1] / ADAPTER)), tmp_path / ADAPTER)
    with pytest.raises(UserError, match=cause):
        loaded(checkpoint(), lora=str(tmp_path))


def test_a_pickled_lora_is_not_read(checkpoint, adapted, tmp_path):
    diffusers.StableDiffusionInpaintPipeline.save_lora_weights(
        tmp_path, load_file(adapted[1] / ADAPTER), safe_serialization=False
    )
    with pytest.raises(UserError, match=ADAPTER):
        loaded(checkpoint(), lora=str(tmp_path))


def test_growth_is_the_share_beyond_a_thin_rim():
    def box(left, top, right, bottom):
        mask = np.zeros((400, 600), bool)
        mask[top:bottom, left:right] = True
        return mask

    car = box(100, 100, 500, 200)  # its rim is 6 px
    assert growth(car, box(96, 96, 504, 204)) == growth(car, box(0, 0, 0, 0)) == 0
    assert growth(car, box(100, 74, 500, 200)) == pytest.approx(0.2)
    assert growth(car, box(100, 74, 500, 150)) == pytest.approx(0.2)
    assert growth(car, box(100, 100, 510, 200)) < GROWN < 0.2
