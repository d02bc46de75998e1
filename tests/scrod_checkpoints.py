"""Tiny random checkpoints for SCROD's steps. Each is saved to a folder, and gives its table."""

import json

import diffusers
import pytest
import torch
import transformers
from checkpoints import BETAS, TINY_TEXT, TINY_UNET, text_config, tiny, tokenizer, vae
from safetensors.torch import save_file

QUICK = {"steps": 2, "device": "cpu", "precision": "fp32"}
LAYOUTS = {
    "kxic": ("Zero1to3StableDiffusionPipeline", "cc_projection", "CCProjection", "projection"),
    "ashawkey": ("Zero123Pipeline", "clip_camera_projection", "CLIPCameraProjection", "proj"),
}


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On small inputs, threads spend more time waiting for each other than working."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def ddim(**changes):
    return diffusers.DDIMScheduler(
        **BETAS, clip_sample=False, set_alpha_to_one=False, steps_offset=1, **changes
    )


def controlnet(folder, flags_all=False):
    """It draws 64 px."""
    parts = tiny(channels=4, flags_all=flags_all).components
    diffusers.StableDiffusionPipeline(**parts).save_pretrained(folder / "base")
    network = diffusers.ControlNetModel.from_unet(
        parts["unet"], conditioning_embedding_out_channels=(8, 8, 8, 8)
    )
    for weights in network.parameters():  # a fresh one's last layers are zero, and do nothing
        if weights.ndim == 4:
            torch.nn.init.kaiming_normal_(weights)
    network.save_pretrained(folder / "canny")
    return {"model": str(folder / "base"), "controlnet": str(folder / "canny"), **QUICK}


def zero123(folder, layout="kxic", side=64, clip_side=32):
    """Both layouts hold the same weights. The code that their index names fails if it is run."""
    torch.manual_seed(0)
    vision = transformers.CLIPVisionConfig(
        **TINY_TEXT, num_attention_heads=4, image_size=clip_side, patch_size=16, projection_dim=24
    )
    parts = {
        "vae": vae((8, 8, 16, 16), 1, groups=4),
        "unet": diffusers.UNet2DConditionModel(
            **TINY_UNET, in_channels=8, cross_attention_dim=32, sample_size=side // 8
        ),
        "image_encoder": transformers.CLIPVisionModelWithProjection(vision),
        "scheduler": ddim(),
    }
    pipeline, projection, kind, layer = LAYOUTS[layout]
    index = {"_class_name": pipeline, projection: ["own_code", kind]}
    for name, part in parts.items():
        part.save_pretrained(folder / name)
        index[name] = [type(part).__module__.partition(".")[0], type(part).__name__]
    (folder / "model_index.json").write_text(json.dumps(index))

    (place := folder / projection).mkdir(exist_ok=True)
    state = {f"{layer}.weight": torch.randn(32, 24 + 4), f"{layer}.bias": torch.randn(32)}
    (place / "config.json").write_text(json.dumps({"_class_name": kind}))
    if layout == "kxic":
        torch.save(state, place / "diffusion_pytorch_model.bin")
    else:
        save_file(state, place / "diffusion_pytorch_model.safetensors")
        (place / "own_code.py").write_text("raise SystemExit('code from the checkpoint ran')")
    return {"model": str(folder), "side": side, **QUICK}


def upscaler(folder):
    """It takes up to 64 px."""
    torch.manual_seed(0)
    diffusers.StableDiffusionUpscalePipeline(
        vae=diffusers.AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 3,
            up_block_types=("UpDecoderBlock2D",) * 3,
            block_out_channels=(8, 8, 8),
            norm_num_groups=4,
            scaling_factor=0.08333,
        ),
        text_encoder=transformers.CLIPTextModel(text_config(**TINY_TEXT)),
        tokenizer=tokenizer(),
        unet=diffusers.UNet2DConditionModel(
            block_out_channels=(8, 8, 16),
            layers_per_block=1,
            norm_num_groups=4,
            attention_head_dim=2,
            down_block_types=("DownBlock2D", "DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D", "UpBlock2D"),
            in_channels=7,
            cross_attention_dim=32,
            num_class_embeds=1000,
        ),
        low_res_scheduler=diffusers.DDPMScheduler(),
        scheduler=ddim(prediction_type="v_prediction"),
    ).save_pretrained(folder)
    return {"model": str(folder), "side": 64, **QUICK}
