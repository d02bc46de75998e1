"""A part of `scrod-plain`'s whole grid, beside a loop that runs each step for each image.

SAM is real. The diffusion models are tiny and random: at full size, the saving nears the 121
images that each rotation serves. The loop makes a few images, and its time is scaled to all.
"""

import json
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import scrod_checkpoints as tiny
from cars import Middle, write_cars
from oddroad import builder
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.samples import blend, compose
from oddroad.builder.scrod.building import prepare
from oddroad.builder.scrod.staging import stage
from oddroad.builder.scrod.steps import COLOURS, Task
from oddroad.builder.scrod.steps.cutouts import car_mask, on_white
from oddroad.builder.scrod.steps.cutting import SamCutter
from oddroad.builder.workspace import Workspace
from oddroad.core.seeds import derive_seed
from PIL import Image
from timing import show, timed

GRID = ['grid.colours=["red","blue"]', "grid.angles=[0,30]", "grid.seeds=1", "grid.whole=true"]
LOOPED = 3


class Cutter(SamCutter):
    """SAM takes its time, and then the middle is cut out, since noise holds no car."""

    def __call__(self, tasks):
        super().__call__(tasks)
        return Middle({})(tasks)


def make_recipe(root):
    savers = {"recolour": tiny.controlnet, "rotate": tiny.zero123, "upscale": tiny.upscaler}
    tables = {step: save(root / step) for step, save in savers.items()}
    own = [f"{step}.{key}={json.dumps(it)}" for step in tables for key, it in tables[step].items()]
    return builder.load_recipe("scrod-plain", [*GRID, *own, "cut.use=scrod:Cutter"])


def plain_image(steps, photo, own, seed):
    kind, colour = own["type"], own["colour"]

    def run(name, picture, *varied, **asked):
        (made,) = steps[name]([Task(picture, derive_seed(0, name, kind, colour, *varied), **asked)])
        return made

    def cut(picture):
        car = run("cut", picture)
        car = car[Box.around(car_mask(car)).slices]
        return car * (car[..., 3:] > 0)

    side = cut(photo.read())
    car = cut(run("recolour", side, prompt=f"new {colour} {kind}", colour=colour))
    car = run("rotate", car, seed, angle=float(own["angle"]))
    car = cut(run("upscale", on_white(Image.fromarray(car)), prompt=f"{colour} {kind}"))
    length, frame = 800 / float(own["scale"]), Box(0, 0, 1024, 1024)
    ((pixels, place),) = stage(car, len(side) / side.shape[1], length, frame, "centre").layers
    image = np.full((1024, 1024, 3), COLOURS[own["background"]], np.uint8)
    image[place.slices] = blend(image[place.slices], pixels)
    return image


def plain_loop(recipe, source, workspace, out):
    """Seconds for each image, with all models loaded."""
    grid, tables = prepare(recipe, source)
    steps = {name: tables.maker(name)() for name in recipe.steps}
    for step in steps.values():
        step.load()
    seconds = 0
    for shot in islice(grid.shots(0), LOOPED):
        photo = grid.photo(shot.attributes["type"], shot.seed)
        making, image = timed(lambda shot=shot, photo=photo: plain_image(steps, photo, *shot))
        seconds += making + timed(lambda image=image: Image.fromarray(image).save(out))[0]
        sample, load = workspace.outcomes[shot.id], workspace.pictures.get
        ours = compose(load(workspace.surveys[sample.scene].scene.pixels), sample.patches, load)
        assert np.abs(ours.astype(int) - image).max() <= 2
    return seconds / LOOPED


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        source, recipe = write_cars(root / "cars", kinds=["sedan"]), make_recipe(root)
        (source / "sedan/0.png").rename(source / "sedan/0-left.png")
        ours, made = timed(lambda: builder.build(recipe, root / "work", source=source))
        each = plain_loop(recipe, source, Workspace(root / "work"), root / "image.png")
        show(
            f"build scrod-plain, {made.samples} images",
            ours,
            "each step for each",
            each * made.samples,
        )
