"""How often an object that is placed on the found road stands on the true one.

Reads ODDROAD_TEST_DATA. Arguments choose sets by the start of their names: `roads.py tuned`.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from oddroad import builder
from oddroad.benchmark.samples import Sample
from oddroad.builder.sam import Sam
from oddroad.builder.sources import Region, open_source
from oddroad.builder.sources.roads import SIDE, find_road
from oddroad.builder.workspace import Workspace
from oddroad.core.devices import best_precision, pick_device
from oddroad.core.models import Weights
from oddroad.core.pictures import encode_png, read_picture
from PIL import Image
from pycocotools import mask as coco_mask

DATA = Path(os.environ["ODDROAD_TEST_DATA"])
FOOT_ON_ROAD = 0.9
COLUMNS = ("frames", "no road", "samples", "on road", "precision", "recall", "IoU")


def labelled(name, group=""):
    source = open_source(DATA / name, {})
    return [
        (frame.image, source.layout.regions(frame) == Region.ROAD)
        for _, frame in sorted(source.frames.items())
        if frame.group.startswith(group)
    ]


def bdd100k():
    folder = DATA / "bdd100k/segment"
    return [
        (folder / "images" / frame["name"], coco_mask.decode(label["rle"]) > 0)
        for frame in json.loads((folder / "labels/annotation.json").read_text())
        for label in frame["labels"]
        if label["category"] == "road"
    ]


def measure(sam, frames, folder):
    truths = [truth for _, truth in frames]
    roads = []
    for name in ("images", "masks"):
        (folder / name).mkdir()
    for number, (image, _) in enumerate(frames):
        picture = read_picture(image)
        roads.append(find_road(sam, picture))
        (folder / f"images/{number}.png").write_bytes(encode_png(picture))
        Image.fromarray(roads[-1]).save(folder / f"masks/{number}.png")

    builder.build("paste", folder / "built", source=folder, objects=DATA / "coco")
    standing = [
        truths[int(sample.scene)][label.box.slices][-1].mean() >= FOOT_ON_ROAD
        for sample in Workspace(folder / "built").outcomes.values()
        if isinstance(sample, Sample)
        for label in sample.objects
    ]
    found, true, both = (
        sum(map(np.sum, it)) for it in (roads, truths, map(np.minimum, roads, truths))
    )
    counts = len(frames), sum(not road.any() for road in roads), len(standing)
    shares = np.mean(standing), both / found, both / true, both / (found + true - both)
    return *counts, *(f"{share:.1%}" for share in shares)


def show(name, cells):
    print(f"{name:24}", *(f"{cell:>9}" for cell in cells), flush=True)


def main(sam, chosen):
    sets = {
        "tuned CamVid 0016E5": labelled("camvid", "0016E5"),
        "tuned comma10k": labelled("comma10k")[:5],
        "held-out CamVid 0001TP": labelled("camvid", "0001TP"),
        "held-out CamVid 0006R0": labelled("camvid", "0006R0"),
        "held-out comma10k": labelled("comma10k")[5:],
        "held-out BDD100K": bdd100k(),
    }
    show("", COLUMNS)
    for name, frames in sets.items():
        if name.startswith(chosen):
            with tempfile.TemporaryDirectory() as folder:
                show(name, measure(sam, frames, Path(folder)))


if __name__ == "__main__":
    device = pick_device()
    weights = Weights.find("facebook/sam-vit-base")
    main(Sam(weights, device, best_precision(device), SIDE), tuple(sys.argv[1:]) or "")
