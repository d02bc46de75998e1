"""How well `find_object` labels stand-ins for diffusion output. It needs ODDROAD_TEST_DATA."""

import argparse
import os
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
from oddroad.builder.painters.labelling import SIDE, find_object
from oddroad.builder.sam import Sam
from oddroad.core.devices import best_precision, pick_device
from oddroad.core.models import Weights

sys.path.insert(0, str(Path(__file__).parents[1]))
from repaintings import FILLING, LOOSE, box_iou, materials, repaintings

COLUMNS = "n", "box IoU", "quartile", "under 0.5", "mask IoU", "nothing", "paper's box"


def show(name, results):
    """IoUs are medians, and 0 where nothing was found."""
    boxes, masks, papers = np.transpose([ious(case, mask) for case, mask in results])
    figures = (
        *np.quantile(boxes, (0.5, 0.25)),
        np.mean(boxes < 0.5),
        np.median(masks),
        np.mean([mask is None for _, mask in results]),
        np.median(papers),
    )
    print(f"{name:<24}{len(results):12}", *(f"{it:11.3f}" for it in figures), flush=True)


def ious(case, mask):
    paper = box_iou(case.target.moved(-case.place.x, -case.place.y), case.truth)
    if mask is None:
        return 0, 0, paper
    return box_iou(mask, case.truth), (mask & case.truth).sum() / (mask | case.truth).sum(), paper


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the half that is not held out")
    parser.add_argument("--side", type=int, default=SIDE)
    options = parser.parse_args()
    device = pick_device()
    sam = Sam(Weights.find("facebook/sam-vit-base"), device, best_precision(device), options.side)
    scenes, concepts = materials(Path(os.environ["ODDROAD_TEST_DATA"]), not options.tuning)
    times = []

    def labelled(spans, count, seed):
        for case in islice(repaintings(scenes, concepts, spans, seed), count):
            start = time.perf_counter()
            mask = find_object(sam, case.frame, case.painted, case.place)
            times.append(time.perf_counter() - start)
            yield case, mask

    print(" " * 24, *(f"{name:>11}" for name in COLUMNS))
    objects = list(labelled(LOOSE, 150, seed=0))
    show("objects", objects)
    for name, belongs in {
        "in an oval": lambda case: case.oval,
        "in a box": lambda case: not case.oval,
        "over an earlier one": lambda case: case.over_object,
        "target under 100 px": lambda case: max(case.target[2:]) < 100,
    }.items():
        show(f"  {name}", [(case, mask) for case, mask in objects if belongs(case)])
    show("as large as the area", list(labelled(FILLING, 30, seed=2)))
    nothing = [mask is None for _, mask in labelled(None, 60, seed=1)]
    print(f"Of {len(nothing)} empty paintings, {np.mean(nothing):.0%} are called nothing.")
    print(f"A painting takes {np.median(times):.2f} s at a side of {options.side} on {device}.")
