"""Random Stable Diffusion checkpoints of diffusers' real classes, for plumbing and speed."""

import diffusers
import torch
import transformers
from diffusers.pipelines.stable_diffusion import StableDiffusionSafetyChecker

BETAS = {"beta_start": 0.00085, "beta_end": 0.012, "beta_schedule": "scaled_linear"}
TINY_TEXT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
TINY_UNET = {
    "block_out_channels": (32, 32),
    "layers_per_block": 1,
    "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D"),
    "up_block_types": ("CrossAttnUpBlock2D", "UpBlock2D"),
}


def vae(channels, layers, groups=32):
    return diffusers.AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=channels,
        layers_per_block=layers,
        norm_num_groups=groups,
    )


def tokenizer():
    """CLIP's own, which OWL-ViT carries."""
    name = "google/owlvit-base-patch32"
    return transformers.CLIPTokenizer.from_pretrained(name, model_max_length=77)


def text_config(**sizes):
    return transformers.CLIPTextConfig(**{"num_attention_heads": 4, "projection_dim": 32, **sizes})


def scheduler(**changes):
    return diffusers.PNDMScheduler(**BETAS, skip_prk_steps=True, steps_offset=1, **changes)


def checker(flags_all):
    vision = {**TINY_TEXT, "num_attention_heads": 4, "image_size": 32, "patch_size": 16}
    config = transformers.CLIPConfig(vision_config=vision, projection_dim=32)
    network = StableDiffusionSafetyChecker(config)
    network.concept_embeds_weights.data.fill_(-2 if flags_all else 2)  # cosines are within ±1
    extractor = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    return {"safety_checker": network, "feature_extractor": extractor}


def tiny(kind="sd15", side=64, channels=9, flags_all=False):
    torch.manual_seed(0)
    parts = {
        "vae": vae((8, 8, 16, 16), 1, groups=4),
        "text_encoder": transformers.CLIPTextModel(text_config(**TINY_TEXT)),
        "tokenizer": tokenizer(),
        "scheduler": scheduler(prediction_type="v_prediction" if kind == "sd2" else "epsilon"),
    }
    unet = {**TINY_UNET, "in_channels": channels, "sample_size": side // 8}
    if kind == "sdxl":
        return diffusers.StableDiffusionXLInpaintPipeline(
            **parts,
            text_encoder_2=transformers.CLIPTextModelWithProjection(text_config(**TINY_TEXT)),
            tokenizer_2=tokenizer(),
            unet=diffusers.UNet2DConditionModel(
                **unet,
                cross_attention_dim=64,
                addition_embed_type="text_time",
                addition_time_embed_dim=8,
                projection_class_embeddings_input_dim=80,
            ),
        )
    unchecked = {"safety_checker": None, "feature_extractor": None}
    return diffusers.StableDiffusionInpaintPipeline(
        **parts,
        **(unchecked if kind == "sd2" else checker(flags_all)),
        requires_safety_checker=False,
        unet=diffusers.UNet2DConditionModel(
            **unet, cross_attention_dim=32, use_linear_projection=kind == "sd2"
        ),
    )


def full_size():
    """SD 1.5 inpainting: 860, 84 and 123 million weights."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12}
    return diffusers.StableDiffusionInpaintPipeline(
        vae=vae((128, 256, 512, 512), 2),
        text_encoder=transformers.CLIPTextModel(text_config(**sizes)),
        tokenizer=tokenizer(),
        unet=diffusers.UNet2DConditionModel(in_channels=9, cross_attention_dim=768, sample_size=64),
        scheduler=scheduler(),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
