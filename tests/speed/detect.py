"""`detect` beside a script with one transformers call per image and prompt, as whole processes.

OWL-ViT and DETR run on their real weights. Grounding DINO and OmDet-Turbo run at full size on
random ones, which take as long. Usage: detect.py [NAME...] [--images N]
"""

import argparse
import inspect
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import transformers
from detector_models import plain_call, save
from oddroad import builder
from oddroad.benchmark import PROMPTS, Run, export_coco
from oddroad.benchmark.detectors import BUILT_IN
from oddroad.core.devices import pick_device
from timing import ODDROAD, output_of, show, timed

IMAGES = {"owlvit": 24, "detr": 24, "grounding-dino": 3, "omdet-turbo": 12}
RANDOM = ("grounding-dino", "omdet-turbo")


RIVAL = f"""
import json, sys, numpy, torch, transformers
from PIL import Image
{inspect.getsource(plain_call)}
kind, weights, prompts, images = json.loads(sys.argv[1])
torch.backends.cudnn.allow_tf32 = False
model = getattr(transformers, kind).from_pretrained(weights).eval()
model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
processor = transformers.AutoProcessor.from_pretrained(weights)
def best(path, prompt):
    return plain_call(model, processor, numpy.array(Image.open(path)), prompt)[1].max().item()
print(json.dumps([[best(path, prompt) for prompt in prompts] for path in images]))
"""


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
    detector(weights).load(PROMPTS)  # so that neither side pays for the download

    command = "detect", release.path, "--detector", name, "--model", weights, "--out", root / "run"
    ours, _ = timed(lambda: output_of(*ODDROAD, *command))
    prompts = PROMPTS if detector.open_vocabulary else [None]
    job = json.dumps([detector.network_class.__name__, weights, prompts, list(map(str, images))])
    theirs, best = timed(lambda: output_of(sys.executable, "-c", RIVAL, job))
    found = best_scores(Run(root / "run"), [it["id"] for it in records])
    np.testing.assert_allclose(found, json.loads(best), rtol=5e-3)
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
