"""Painting with a full-size random SD 1.5, beside the loop of diffusers' docs.

Each side goes from source frames to stored samples, loading included. Ours also labels with SAM.
Usage: inpaint.py [DEVICE]... By default, the CPU and any GPU.
"""

import sys
import tempfile
from pathlib import Path

import diffusers
import numpy as np
import torch
import transformers
from oddroad import builder
from oddroad.benchmark.samples import compose
from oddroad.builder.workspace import Workspace
from oddroad.core.devices import pick_device
from PIL import Image
from timing import show, timed

sys.path.append(str(Path(__file__).parents[1]))
from checkpoints import full_size
from layouts import CRATE, write_lost_frame

TARGET, CROP = (900, 600, 260, 200), (774, 444, 1286, 956)


def write_source(root, count):
    drawn = builder.draw_scenes(root / "drawn", count)
    for number, path in enumerate(sorted((drawn / "images").rglob("*.*"))):
        picture = np.asarray(Image.open(path).resize((2048, 1024)))
        scene = picture, np.indices((1024, 2048))[0] > 500
        write_lost_frame(root, f"01_Road_{number:06d}_000000", [(CRATE, TARGET)], scene=scene)
    return root


def plain_loop(model, device, source, samples, steps, out):
    dtype = torch.float32 if device == "cpu" else torch.float16
    pipeline = diffusers.AutoPipelineForInpainting.from_pretrained(model, dtype=dtype).to(device)
    pipeline.set_progress_bar_config(disable=True)
    out.mkdir()
    for sample in samples:
        frame = Image.open(next(source.rglob(f"{sample.scene}_leftImg8bit.png")))
        mask = Image.new("L", frame.size)
        mask.paste(255, sample.objects[0].target.corners)
        (painted,) = pipeline(
            sample.provenance.prompt,
            image=frame.crop(CROP),
            mask_image=mask.crop(CROP),
            padding_mask_crop=32,
            num_inference_steps=steps,
            generator=torch.Generator().manual_seed(sample.provenance.seed),
        ).images
        frame.paste(painted, CROP)
        frame.save(out / sample.file_name)


def compare(root, model, device):
    count, steps = (2, 8) if device == "cpu" else (64, 80)
    source, work, out = (root / f"{device}-{name}" for name in ("source", "work", "plain"))
    write_source(source, min(count, 8))
    recipe = builder.load_recipe(
        "lostandfound-single", [f"painter.steps={steps}", f"painter.device={device}"]
    )
    ours, _ = timed(lambda: builder.build(recipe, work, source=source, model=model, limit=count))
    workspace = Workspace(work)
    samples = workspace.finished()
    theirs, _ = timed(lambda: plain_loop(model, device, source, samples, steps, out))

    first = samples[0]
    scene = workspace.pictures.get(workspace.surveys[first.scene].scene.pixels)
    frame = compose(scene, first.patches, workspace.pictures.get).astype(int)
    gap = np.abs(frame - Image.open(out / first.file_name))[first.objects[0].target.slices].mean()
    name = torch.cuda.get_device_name(device) if "cuda" in device else device
    show(f"inpaint {count} × {steps} steps, {name}", ours, "diffusers loop", theirs)
    print(f"  ours in {first.provenance.precision}; the paintings differ by {gap:.1f} of 255")
    assert gap < 8


if __name__ == "__main__":
    for library in (diffusers.utils, transformers):
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        full_size().save_pretrained(root / "model")
        for device in sys.argv[1:] or dict.fromkeys(["cpu", pick_device().type]):
            compare(root, root / "model", device)
