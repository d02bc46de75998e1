"""How well SCROD cuts cars out and tells which way they face. It needs ODDROAD_TEST_DATA.

Every other car, in the order of their paths, was held out when the cutter was tuned; `faces_left`
was tuned on all of them. All but `photo` are stand-ins, made from the photos and their masks.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.samples import blend
from oddroad.builder.scrod.steps import Task
from oddroad.builder.scrod.steps.cutting import SamCutter
from oddroad.builder.scrod.steps.facing import faces_left
from oddroad.core.pictures import read_picture
from PIL import Image

KINDS = "photo", "on white", "in a street", "hinted", "grown"


def read_car(path):
    mask = read_picture(path.with_name(f"{path.stem}_mask.gif"), "L")
    return np.dstack([read_picture(path), mask])


def placed(car, background, share):
    """RGBA, with the car over `share` of the background's width."""
    height, width = background.shape[:2]
    image = Image.fromarray(car[Box.around(car[..., 3] > 0).slices])
    image.thumbnail((round(share * width), height), Image.Resampling.LANCZOS)
    layer = Image.new("RGBA", (width, height))
    layer.paste(image, ((width - image.width) // 2, round(0.55 * height - image.height / 2)))
    pixels = np.asarray(layer)
    return np.dstack([blend(background, pixels), pixels[..., 3]])


def case(kind, car, street):
    """The picture to cut, and the true mask."""
    if kind == "on white":
        car = placed(car, np.full((1024, 1024, 3), 250, np.uint8), 0.78)
    elif kind != "photo":
        car = placed(car, street, 0.5 if kind == "in a street" else 0.25)
    truth = car[..., 3] > 127
    if kind == "grown":  # as if outpainting had added the last third
        box = Box.around(truth)
        car[:, box.right - box.width // 3 :, 3] = 0
    return car if kind in ("hinted", "grown") else car[..., :3], truth


def measure(cutter, kind, path, street):
    picture, truth = case(kind, read_car(path), read_picture(street))
    (cutout,) = cutter([Task(picture)])
    if isinstance(cutout, str):
        return 0, False
    mask = cutout[..., 3] > 127
    iou = (mask & truth).sum() / (mask | truth).sum()
    return iou, faces_left(cutout) == path.stem.endswith("_05")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="leave out the half that is held out")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--side", type=int)
    options = parser.parse_args()
    data = Path(os.environ["ODDROAD_TEST_DATA"])
    photos = sorted(data.glob("cars/*/*.jpg"))
    streets = sorted(data.glob("camvid/*[!t]/*.png")) + sorted(data.glob("comma10k/imgs/*.png"))
    cars = list(zip(photos, streets[:: len(streets) // len(photos)], strict=False))
    halves = {"tuning": cars[::2]} | ({} if options.tuning else {"held out": cars[1::2]})
    cutter = SamCutter({"side": options.side} if options.side else {})
    cutter.load()
    print(f"{'':<24}{'median IoU':>12}{'least':>8}{'facing':>8}{'s each':>8}")
    for kind in options.kinds:
        for half, some in halves.items():
            start = time.perf_counter()
            ious, facings = np.transpose([measure(cutter, kind, *car) for car in some])
            print(
                f"{f'{kind}, {half}':<24}{np.median(ious):12.3f}{ious.min():8.3f}"
                f"{facings.sum():6.0f}/{len(some)}{(time.perf_counter() - start) / len(some):8.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
