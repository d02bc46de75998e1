"""`detect` beside one transformers call per image and prompt, on real weights, loading included."""

import json
import tempfile
from pathlib import Path

import torch
import transformers
from oddroad import builder
from oddroad.benchmark import PROMPTS, detect, export_coco
from oddroad.benchmark.detectors.detr import Detr
from oddroad.benchmark.detectors.owlvit import OwlVit
from oddroad.core.devices import pick_device
from PIL import Image
from timing import show, timed

IMAGES = 24


def plain_loop(detector, images):
    """The best score for each image and prompt."""
    device = pick_device()
    model = detector.network_class.from_pretrained(detector.default_model).eval().to(device)
    processor = transformers.AutoProcessor.from_pretrained(detector.default_model)
    best = []
    for path in sorted(images.iterdir()):
        image = Image.open(path)
        for prompt in PROMPTS if detector.open_vocabulary else [None]:
            text = {"text": [prompt.split(" . ")]} if prompt else {}
            with torch.inference_mode():
                output = model(**processor(images=image, return_tensors="pt", **text).to(device))
            finish = "post_process_" + ("grounded_" if prompt else "") + "object_detection"
            found = getattr(processor, finish)(output, threshold=0, target_sizes=[image.size[::-1]])
            best.append(found[0]["scores"].max().item())
    return best


def compare(name, detector, release, images, out):
    ours, run = timed(lambda: detect(release, name, out))
    theirs, best = timed(lambda: plain_loop(detector, images))
    first = json.loads((run.path / next(iter(run.manifest.files))).read_text())[0]
    assert abs(first["score"] - best[0]) < 1e-3
    show(f"detect {name}, {IMAGES} images, {pick_device()}", ours, "transformers loop", theirs)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        source, objects = builder.draw_scenes(root / "s"), builder.draw_objects(root / "o")
        builder.build("paste", root / "work", source=source, objects=objects, limit=IMAGES)
        release = builder.release(root / "work", root / "release", version="1.0.0")
        images = export_coco(release, root / "coco") / "images"
        for title, detector in {"owlvit": OwlVit, "detr": Detr}.items():
            detector().load(PROMPTS)  # so that neither side pays for the download or the imports
            compare(title, detector, release, images, root / title)
