"""`build scrod-photo` beside a loop that runs each step for each image."""

import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
from cars import write_cars
from oddroad import builder
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.samples import blend
from oddroad.builder.scrod.building import prepare
from oddroad.builder.scrod.staging import stage
from oddroad.builder.scrod.steps import COLOURS, Task
from PIL import Image
from timing import ODDROAD, output_of, show, timed

SAMPLES, LOOPED = 2662, 8  # two photos' whole grid


def plain_loop(source, out):
    """The time for `SAMPLES` images, from that of the first few."""
    grid, steps = prepare(builder.load_recipe("scrod-photo"), source)
    cut, recolour = steps.make("cut"), steps.make("recolour")
    cut.load(), recolour.load()

    def loop():
        for own, seed in islice(grid.shots(0), LOOPED):
            (car,) = cut([Task(grid.photo(own["type"], seed).read())])
            (car,) = recolour([Task(car[Box.around(car[..., 3] > 0).slices], colour=own["colour"])])
            length, frame = 800 / float(own["scale"]), Box(0, 0, 1024, 1024)
            ((pixels, place),) = stage(car, len(car) / car.shape[1], length, frame, "centre").layers
            image = np.full((1024, 1024, 3), COLOURS[own["background"]], np.uint8)
            image[place.slices] = blend(image[place.slices], pixels)
            Image.fromarray(image).save(out)

    return timed(loop)[0] * SAMPLES / LOOPED


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        source = write_cars(root / "cars")
        command = ("build", "scrod-photo", "--source", source, "--out", root / "work")
        ours, _ = timed(lambda: output_of(*ODDROAD, *command))
        theirs = plain_loop(source, root / "image.png")
        show(
            f"build scrod-photo, {SAMPLES:,} images", ours, "each step for each, scaled up", theirs
        )
