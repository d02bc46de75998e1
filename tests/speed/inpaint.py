"""Painting with a full-size random SD 1.5, beside the loop of diffusers' docs.

Each side goes from source frames to stored samples, loading included. Ours also labels with SAM.
On CUDA, it is also timed beside that loop batched and compiled by hand.
Usage: inpaint.py [DEVICE]... By default, the CPU and the first GPU.
"""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import diffusers
import numpy as np
import torch
import transformers
from checkpoints import full_size
from layouts import CRATE, write_lost_frame
from oddroad import builder
from oddroad.benchmark.samples import compose
from oddroad.builder.workspace import Workspace
from oddroad.core.devices import free_memory, pick_device
from PIL import Image
from timing import show, timed

TARGET, CROP = (900, 600, 260, 200), (774, 444, 1286, 956)


def write_source(root, count):
    drawn = builder.draw_scenes(root / "drawn", count)
    for number, path in enumerate(sorted((drawn / "images").rglob("*.*"))):
        picture = np.asarray(Image.open(path).resize((2048, 1024)))
        scene = picture, np.indices((1024, 2048))[0] > 500
        write_lost_frame(root, f"01_Road_{number:06d}_000000", [(CRATE, TARGET)], scene=scene)
    return root


def plain_loop(model, device, source, samples, steps, out, batch=1):
    dtype = torch.float32 if device == "cpu" else torch.float16
    pipeline = diffusers.AutoPipelineForInpainting.from_pretrained(model, dtype=dtype).to(device)
    pipeline.set_progress_bar_config(disable=True)
    if batch > 1:
        pipeline.unet = torch.compile(pipeline.unet.to(memory_format=torch.channels_last))
    out.mkdir()
    mask = Image.new("L", (2048, 1024))
    mask.paste(255, samples[0].objects[0].target.corners)  # every frame has the same target
    mask = mask.crop(CROP)
    seen = pipeline.mask_processor.get_crop_region(mask, 512, 512, pad=32)
    for first in range(0, len(samples), batch):
        own = samples[first : first + batch]
        frames = [Image.open(next(source.rglob(f"{it.scene}_leftImg8bit.png"))) for it in own]
        crops = [frame.crop(CROP) for frame in frames]
        painted = pipeline(  # `padding_mask_crop` takes no batches
            [it.provenance.prompt for it in own],
            image=[crop.crop(seen) for crop in crops],
            mask_image=[mask.crop(seen)] * len(own),
            width=512,
            height=512,
            num_inference_steps=steps,
            generator=[torch.Generator().manual_seed(it.provenance.seed) for it in own],
        ).images
        for sample, frame, crop, picture in zip(own, frames, crops, painted, strict=True):
            frame.paste(pipeline.image_processor.apply_overlay(mask, crop, picture, seen), CROP)
            frame.save(out / sample.file_name)


@contextmanager
def showing_how_busy(device):
    if "cuda" not in device:
        yield
        return
    name = f"GPU-{torch.cuda.get_device_properties(device).uuid}"
    query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "-lms", "200"]
    with subprocess.Popen(["nvidia-smi", "-i", name, *query], stdout=subprocess.PIPE) as watcher:
        try:
            yield
        finally:
            watcher.terminate()
        shares = list(map(float, watcher.stdout.read().split()))
    print(f"  the GPU was busy {np.mean(np.trim_zeros(shares)):.0f}% of the time after loading")


def compare(root, model, device):
    count, steps = (2, 8) if device == "cpu" else (256, 80)
    source, work = root / f"{device}-source", root / f"{device}-work"
    write_source(source, count)
    recipe = builder.load_recipe("lostandfound-single", [f"painter.steps={steps}"]).on_machine(
        device
    )
    options = {"source": source, "model": model, "limit": count, "workers": 1}
    with showing_how_busy(device):
        ours, _ = timed(lambda: builder.build(recipe, work, **options))
    workspace = Workspace(work)
    first, *_ = samples = workspace.finished()
    scene = workspace.pictures.get(workspace.surveys[first.scene].scene.pixels)
    frame = compose(scene, first.patches, workspace.pictures.get).astype(int)
    name = torch.cuda.get_device_name(device) if "cuda" in device else device
    rivals = {"diffusers loop": 1} | ({"batched and compiled": 16} if "cuda" in device else {})
    for rival, batch in rivals.items():
        free_memory()
        out = root / f"{device}-{batch}"
        theirs, _ = timed(partial(plain_loop, model, device, source, samples, steps, out, batch))
        gap = np.abs(frame - Image.open(out / first.file_name))[
            first.objects[0].target.slices
        ].mean()
        show(f"inpaint {count} × {steps} steps, {name}", ours, rival, theirs)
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
