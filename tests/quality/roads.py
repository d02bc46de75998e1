"""How often an object that is placed on the found road stands on the true one.

Reads ODDROAD_TEST_DATA. Arguments choose sets by the start of their names: `roads.py tuned`.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from oddroad import builder
from oddroad.benchmark.samples import Sample
from oddroad.builder.sources import Region, open_source
from oddroad.builder.workspace import Workspace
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


def measure(frames, folder):
    (folder / "photos").mkdir()
    for number, (image, _) in enumerate(frames):
        shutil.copy(image, folder / f"photos/{number}{image.suffix}")
    builder.build("paste", folder / "built", source=folder / "photos", objects=DATA / "coco")

    workspace, truths = Workspace(folder / "built"), [truth for _, truth in frames]
    roads = [np.zeros_like(truth) for truth in truths]
    for name, survey in workspace.surveys.items():
        roads[int(name)] = workspace.pictures.get(survey.scene.regions) == Region.ROAD
    standing = [
        truths[int(sample.scene)][label.box.slices][-1].mean() >= FOOT_ON_ROAD
        for sample in workspace.outcomes.values()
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


def main(chosen):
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
                show(name, measure(frames, Path(folder)))


if __name__ == "__main__":
    main(tuple(sys.argv[1:]) or "")
