"""What the outpainter's tests share: stock diffusers, a tiny BLIP-2, and labelled photos."""

import diffusers
import numpy as np
import pytest
import torch
import transformers
from checkpoints import TINY_TEXT, tokenizer
from helpers import WIDTH, save, street
from oddroad.builder.scrod.training.adapter import add_adapter, save_adapter


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On models this small, more threads only wait for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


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


def write_lora(model, folder):
    """One of rank 4 and alpha 8 that is not zero. Returns the pipeline that it was saved from."""
    pipeline = stock(model)
    add_adapter(pipeline.unet, rank=4, alpha=8, seed=0)
    torch.manual_seed(0)
    for name, weight in pipeline.unet.named_parameters():
        if "lora_B" in name:
            weight.data.normal_(std=0.1)
    save_adapter(pipeline, folder)
    return pipeline


def write_captioner(folder):
    torch.manual_seed(0)
    words = tokenizer()
    pixels = transformers.BlipImageProcessor(size={"height": 32, "width": 32})
    transformers.Blip2Processor(pixels, words, num_query_tokens=4).save_pretrained(folder)
    # Wide initial weights, or every photo would get the same caption.
    sizes = {**TINY_TEXT, "num_attention_heads": 4, "initializer_range": 0.5}
    ends = {"bos_token_id": words.bos_token_id, "eos_token_id": words.eos_token_id}
    text = {"hidden_size": 16, "ffn_dim": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Blip2Config(
        vision_config={**sizes, "image_size": 32, "patch_size": 16},
        qformer_config=sizes,
        text_config={
            "model_type": "opt",
            "vocab_size": len(words),
            "init_std": 1.0,
            **text,
            **ends,
        },
        num_query_tokens=4,
        image_token_index=words.convert_tokens_to_ids("<image>"),
        initializer_range=0.5,
    )
    transformers.Blip2ForConditionalGeneration(config).save_pretrained(folder)
    return folder


def write_bdd100k(folder, frames=3):
    """As its two archives unpack. Each frame has a red car, a pedestrian and a crowd of cars.

    One more has no car of its own, and the last has no mask.
    """
    for number in range(frames + 2):
        picture, bitmask = street(number)[0][:180], np.zeros((180, WIDTH, 4), np.uint8)
        bitmask[20:60, 10:30], bitmask[10:30, 200:300] = (1, 0, 0, 1), (3, 2, 0, 2)
        if number != frames:
            car = np.s_[90:150, 40 + 30 * number : 140 + 30 * number]
            picture[car], bitmask[car] = (255, 0, 0), (3, 0, 1, 0)
        name = f"{'val' if number == 1 else 'train'}/drive{number}-00000000"
        save(picture, folder / f"bdd100k/images/10k/{name}.jpg", quality=95)
        if number <= frames:
            save(bitmask, folder / f"bdd100k/labels/ins_seg/bitmasks/{name}.png")
    return folder
