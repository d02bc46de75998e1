"""What the outpainter's tests share: stock diffusers, a tiny BLIP-2, and labelled photos."""

import diffusers
import torch


def stock(model, lora=None):
    pipeline = diffusers.StableDiffusionInpaintPipeline.from_pretrained(model)
    pipeline.set_progress_bar_config(disable=True)
    if lora:
        pipeline.load_lora_weights(str(lora))
    return pipeline


@torch.no_grad()
def prediction(pipeline):
    """The UNet's, for a fixed input."""
    generator = torch.Generator().manual_seed(0)
    latents, text = (torch.randn(it, generator=generator) for it in ((1, 9, 8, 8), (1, 77, 32)))
    return pipeline.unet(latents, 500, text).sample
