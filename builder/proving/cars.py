"""SCROD's steps, each alone, on a drawn car."""

from collections.abc import Sequence

import cv2
import numpy as np
from skimage import data

from ...benchmark.geometry import Box, Mask
from ...benchmark.samples import blend
from ...core.pictures import Pixels
from ..drawn.car import drawn_car
from ..scrod.steps import Task, make_step
from ..scrod.steps.cutouts import car_mask, centred
from .known import iou, street
from .trial import Outcome, Setup, pictures

_SEEDS = range(2)  # the better one counts


def _through(part: str, tasks: Sequence[Task], setup: Setup) -> Sequence[Pixels | str]:
    step = make_step(part, setup.table("scrod-outpainted", part))
    step.load()
    return step(tasks)


def cuts(setup: Setup) -> Outcome:
    car = np.pad(drawn_car(), ((60, 4), (40, 40), (0, 0)))
    photo = blend(street()[0][Box(240, 150, *car.shape[1::-1]).slices], car)
    (cutout,) = pictures(_through("cut", [Task(photo)], setup))
    overlap = iou(car_mask(cutout), car_mask(car))
    return Outcome(overlap > 0.9, f"the car's mask has IoU {overlap:.2f}, needs 0.9")


def recolours(setup: Setup) -> Outcome:
    """A blue car comes back red, where its edges were."""
    prompt = "a red car, white background"
    tasks = [Task(drawn_car(), seed, prompt, "red") for seed in _SEEDS]
    made = pictures(_through("recolour", tasks, setup), least=1)
    overlap = max(_like_the_car(_is_red(it)) for it in made)
    return Outcome(overlap > 0.4, f"what is red has IoU {overlap:.2f} with the car, needs 0.4")


def _is_red(picture: Pixels) -> Mask:
    return picture[..., 0] > 1.5 * picture[..., 1:3].max(axis=2) + 20


def _like_the_car(mask: Mask) -> float:
    """The IoU of two shapes, once both are centred and of one length."""
    return iou(*(_normalised(it) for it in (mask, car_mask(drawn_car())))) if mask.any() else 0


def _normalised(mask: Mask) -> Mask:
    cutout = np.dstack([mask * np.uint8(255)] * 4)
    return car_mask(np.asarray(centred(cutout, 256, 1)))


def rotates(setup: Setup) -> Outcome:
    """Unturned it is the same shape on white, and from the front a narrower one."""
    tasks = [Task(drawn_car(), angle=angle) for angle in (0, 90)]
    side, front = (_on_white(it) for it in pictures(_through("rotate", tasks, setup)))
    overlap, narrowing = _like_the_car(side), _aspect(front) / _aspect(car_mask(drawn_car()))
    return Outcome(
        overlap > 0.7 and 0 < narrowing < 0.75,
        f"unturned, the car has IoU {overlap:.2f}, needs 0.7; "
        f"at 90° it is {narrowing:.2f} as wide, needs under 0.75",
    )


def _on_white(picture: Pixels) -> Mask:
    """What is not the background, less specks."""
    return cv2.medianBlur(picture[..., :3].min(axis=2), 5) < 220


def _aspect(mask: Mask) -> float:
    box = Box.around(mask) if mask.any() else Box(0, 0, 0, 1)
    return box.width / box.height


def upscales(setup: Setup) -> Outcome:
    photo = data.coffee()[:384, 100:484]
    small = cv2.resize(photo, (96, 96), interpolation=cv2.INTER_AREA)
    (large,) = pictures(_through("upscale", [Task(small, prompt="a cup of coffee")], setup))
    if large.shape != photo.shape:
        return Outcome(False, f"96 px became {len(large)}, needs {len(photo)}")
    ratio = cv2.PSNR(large, photo)
    return Outcome(ratio > 18, f"a shrunk photo comes back at {ratio:.1f} dB, needs 18")


def outpaints(setup: Setup) -> Outcome:
    """The car survives, and the scene around it follows the prompt."""
    canvas = np.pad(drawn_car(), ((160, 96), (56, 56), (0, 0)))
    scenes = "on snowy street, at noon", "in forest, at night"
    tasks = [Task(canvas, prompt=f"blue car is driving {it}") for it in scenes]
    snow, night = pictures(_through("outpaint", tasks, setup))
    car = car_mask(canvas)
    change = max(np.median(cv2.absdiff(it, canvas[..., :3].copy())[car]) for it in (snow, night))
    lighter = snow[~car].mean() - night[~car].mean()
    return Outcome(
        change < 25 and lighter > 20,
        f"the car changes by {change:.0f} levels, needs under 25; "
        f"snow at noon is {lighter:.0f} lighter than a forest at night, needs 20",
    )
