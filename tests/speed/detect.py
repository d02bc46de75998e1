"""`detect` beside one transformers call per image and prompt, loading included.

OWL-ViT and DETR run on their real weights. Grounding DINO and OmDet-Turbo run at full size on
random ones, which take as long. Usage: detect.py [NAME...] [--images N]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import transformers
from oddroad import builder
from oddroad.benchmark import PROMPTS, detect, export_coco
from oddroad.benchmark.detectors import BUILT_IN
from oddroad.core.devices import inference, pick_device
from PIL import Image
from timing import show, timed

sys.path.insert(0, str(Path(__file__).parents[1]))
from detector_models import plain_call, save

IMAGES = {"owlvit": 24, "detr": 24, "grounding-dino": 3, "omdet-turbo": 12}
RANDOM = ("grounding-dino", "omdet-turbo")


def plain_loop(detector, weights, images):
    """The best score for each image and prompt."""
    device = pick_device()
    model = detector.network_class.from_pretrained(weights).eval().to(device)
    processor = transformers.AutoProcessor.from_pretrained(weights)
    with inference(device, "fp32"):
        return [
            [
                plain_call(model, processor, np.array(Image.open(path)), prompt)[1].max().item()
                for prompt in (PROMPTS if detector.open_vocabulary else [None])
            ]
            for path in images
        ]


def best_scores(run, image_ids):
    files = [json.loads((run.path / name).read_text()) for name in run.manifest.detector.files]
    return [
        [max(row["score"] for row in rows if row["image_id"] == image) for rows in files]
        for image in image_ids
    ]


def compare(name, count, source, objects, root):
    builder.build("paste", root / "work", source=source, objects=objects, limit=count)
    release = builder.release(root / "work", root / "release", version="1.0.0")
    coco = export_coco(release, root / "coco")
    records = json.loads((coco / "annotations.json").read_text())["images"]
    images = [coco / "images" / Path(it["file_name"]).name for it in records]
    detector, weights = BUILT_IN[name].adapter_class(), BUILT_IN[name].weights
    if name in RANDOM:
        save(name, weights := str(root / "weights"), full_size=True)
    detector(weights).load(PROMPTS)  # so that neither side pays for the download or the imports

    ours, run = timed(lambda: detect(release, name, root / "run", model=weights))
    theirs, best = timed(lambda: plain_loop(detector, weights, images))
    np.testing.assert_allclose(best_scores(run, [it["id"] for it in records]), best, rtol=5e-3)
    show(f"detect {name}, {count} images, {pick_device()}", ours, "transformers loop", theirs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(IMAGES))
    parser.add_argument("--images", type=int)
    asked = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        source, objects = builder.draw_scenes(root / "s"), builder.draw_objects(root / "o")
        for name in asked.names:
            compare(name, asked.images or IMAGES[name], source, objects, root / name)
