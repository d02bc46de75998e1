"""Our MDETR against its authors' code, at full size, on the same random weights.

Their code runs in a process of its own with the timm of its day, since it silently drops most of
the backbone's activations with a later one.

    pip install --no-deps --target OLD_TIMM timm==0.4.12
    python tests/quality/mdetr.py CHECKOUT_OF_ASHKAMATH_MDETR OLD_TIMM [efficientnetB3|resnet101]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parents[1]))
from detector_checks import ASKED, COCO, CUP, gaps, loaded

PROMPTS = (*ASKED, " . ".join(COCO))

UPSTREAM = """
import argparse, sys
from unittest import mock
import numpy as np, timm.models, torch, torchvision, transformers
from PIL import Image
from torchvision.transforms.functional import normalize, to_tensor

variant, out, *prompts = sys.argv[1:]
assert timm.__version__.startswith("0.4"), timm.__version__
create, resnet = timm.models.create_model, torchvision.models.resnet101
timm.models.create_model = lambda name, pretrained, **options: create(name, **options)
torchvision.models.resnet101 = lambda pretrained, **options: resnet(**options)
transformers.RobertaTokenizerFast.batch_encode_plus = transformers.RobertaTokenizerFast.__call__
import hubconf, runpy
from models.backbone import FrozenBatchNorm2d

torch.manual_seed(0)
torch.set_grad_enabled(False)
backbone = variant if variant == "resnet101" else f"timm_tf_efficientnet_{variant[-2:].lower()}_ns"
model = hubconf._make_detr(backbone, text_encoder="FacebookAI/roberta-base").eval()
image = Image.fromarray(np.load(f"{out}/image.npy"))
resized = runpy.run_path("datasets/transforms.py")["resize"](image, None, 800, 1333)[0]
pixels = normalize(to_tensor(resized), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])[None]

def call(prompt):
    memory = model(pixels, [prompt], encode_and_save=True)
    output = model(pixels, [prompt], encode_and_save=False, memory_cache=memory)
    return hubconf.PostProcess()(output, torch.tensor([image.size[::-1]]))[0]

def calibrate(norm, inputs):
    spread = inputs[0].var((0, 2, 3))
    norm.running_mean.copy_(inputs[0].mean((0, 2, 3)))
    norm.running_var.copy_(spread + 0.05 * spread.mean())

# As they come, the weights let neither image nor text reach the output.
for name, weight in model.named_parameters():
    if weight.dim() == 1 and "text_encoder" not in name:
        weight += 0.05 * torch.randn_like(weight)
    elif "in_proj_weight" in name:
        weight[:512] *= 2
model.class_embed.bias[-1] = 6
norms = [it for it in model.modules() if isinstance(it, FrozenBatchNorm2d)]
hooks = [norm.register_forward_pre_hook(calibrate) for norm in norms]
call("object")
for hook in hooks:
    hook.remove()

state = model.state_dict()
state["transformer.text_encoder.embeddings.position_ids"] = torch.arange(514)[None]
torch.save({"model": state, "args": argparse.Namespace(backbone=backbone)}, f"{out}/weights.pth")
torch.save([call(prompt) for prompt in prompts], f"{out}/found.pt")
"""

if __name__ == "__main__":
    checkout, old_timm, variant = (*sys.argv[1:], "efficientnetB5")[:3]
    with tempfile.TemporaryDirectory() as out:
        np.save(f"{out}/image.npy", CUP)
        subprocess.run(
            [sys.executable, "-c", UPSTREAM, variant, out, *PROMPTS],
            cwd=checkout,
            env=os.environ | {"PYTHONPATH": str(Path(old_timm).resolve())},
            check=True,
        )
        detector = loaded("mdetr", f"{out}/weights.pth", PROMPTS)
        found, control = detector.detect([CUP, CUP[:, ::-1]], PROMPTS)
        for prompt, ours, mirrored, theirs in zip(
            PROMPTS, found, control, torch.load(f"{out}/found.pt"), strict=True
        ):
            (pixels, score), (other_pixels, other_score) = (
                gaps(it, theirs["boxes"], theirs["scores"], best=100) for it in (ours, mirrored)
            )
            print(
                f"{prompt[:30]:<30} boxes within {pixels:.1e} px, scores within {score:.1e}; "
                f"on the mirrored image, {other_pixels:.1e} px and {other_score:.1e}"
            )
            assert pixels < 0.05 < other_pixels and score < 1e-3
