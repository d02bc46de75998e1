"""Our Zero-1-to-3 against the pipeline of github.com/kxhit/zero123-hf, on the same random weights.

That pipeline needs kornia and einops. It is run unchanged, with the names that the libraries have
since moved put back.
"""

import argparse
import importlib
import sys
import tempfile
from itertools import product
from pathlib import Path

import diffusers
import numpy as np
import torch
import transformers
from diffusers.utils.torch_utils import randn_tensor
from oddroad.builder.scrod.steps import Task
from oddroad.builder.scrod.steps.zero123 import Zero123, model_input
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1]))
import scrod_checkpoints

SIDE, STEPS, ANGLES = 256, 5, (-50, 90)
CASES = {
    "defaults": {},
    "eta 1": {"eta": 1},
    "no guidance": {"guidance": 1},
    "stable": {"stable": True},
}


def upstream_pipeline(checkout, folder):
    importlib.import_module("diffusers.pipelines.stable_diffusion.safety_checker")
    diffusers.utils.randn_tensor = randn_tensor
    sys.modules["transformers"].CLIPFeatureExtractor = transformers.CLIPImageProcessor
    sys.path.insert(0, str(checkout))
    upstream = importlib.import_module("pipeline_zero1to3")
    state = torch.load(folder / "cc_projection/diffusion_pytorch_model.bin")
    projection = upstream.CCProjection(*state["projection.weight"].shape[::-1])
    projection.load_state_dict(state)
    pipeline = upstream.Zero1to3StableDiffusionPipeline(
        vae=diffusers.AutoencoderKL.from_pretrained(folder / "vae"),
        image_encoder=transformers.CLIPVisionModelWithProjection.from_pretrained(
            folder / "image_encoder"
        ),
        unet=diffusers.UNet2DConditionModel.from_pretrained(folder / "unet"),
        scheduler=diffusers.DDIMScheduler.from_pretrained(folder / "scheduler"),
        cc_projection=projection,
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def upstream_view(pipeline, task, azimuth, eta=0, guidance=3, stable=False):
    pipeline.stable_zero123 = stable
    picture = Image.fromarray(model_input(task.picture, SIDE))
    output = pipeline(
        picture,
        picture,
        [0, azimuth, 0],
        height=SIDE,
        width=SIDE,
        num_inference_steps=STEPS,
        guidance_scale=guidance,
        eta=eta,
        generator=torch.Generator().manual_seed(task.seed),
    )
    return np.asarray(output.images[0]).astype(int)


def compare(checkout, folder):
    """Prints the gaps in 8-bit levels, and returns the largest."""
    tables = {
        layout: scrod_checkpoints.zero123(folder / layout, layout, SIDE, clip_side=224)
        for layout in scrod_checkpoints.LAYOUTS
    }
    pipeline = upstream_pipeline(checkout, folder / "kxic")
    cutout = np.random.default_rng(0).integers(256, size=(120, 300, 4), dtype=np.uint8)
    tasks = [Task(cutout, seed, angle=angle) for seed, angle in enumerate(ANGLES)]
    theirs = {
        case: np.stack([upstream_view(pipeline, it, -it.angle, **changes) for it in tasks])
        for case, changes in CASES.items()
    }
    worst = 0
    for layout, case in product(tables, CASES):
        step = Zero123(tables[layout] | CASES[case] | {"steps": STEPS, "batch_size": len(tasks)})
        step.load()
        gaps = np.abs(np.stack(step(tasks)) - theirs[case])
        worst = max(worst, gaps.max())
        print(f"{layout:<10}{case:<14}largest gap {gaps.max()}, {(gaps > 0).mean():.4%} differ")
    mirrored = upstream_view(pipeline, tasks[0], tasks[0].angle)
    print(f"With the other sign, the largest gap is {abs(mirrored - theirs['defaults'][0]).max()}.")
    return worst


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(int(compare(parser.parse_args().checkout, Path(scratch)) > 1))
