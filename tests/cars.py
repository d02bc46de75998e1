"""Drawn side views, and simple steps and detectors of a user's own for SCROD."""

import weakref
from collections import Counter

import numpy as np
from helpers import save
from oddroad import builder
from oddroad.benchmark import Detections
from PIL import Image, ImageDraw

CALLS = Counter()
LOADED = weakref.WeakSet()
SMALL = ["grid.canvas=128", "grid.width=100", "source.licence=CC0-1.0", "cut.use=cars:Cut"]


def side_view(number=0, faces_left=True):
    image = Image.new("RGB", (240, 140), "white")
    draw = ImageDraw.Draw(image)
    body = [(20, 100), (20, 75), (80, 68), (105, 40 - 2 * number), (205, 38), (220, 65), (220, 100)]
    draw.polygon(body, (150, 160, 170))
    for x in (45, 165):
        draw.ellipse((x, 85, x + 30, 115), "#181818")
    return np.asarray(image)[:, :: 1 if faces_left else -1]


def write_cars(folder, each=1, kinds=("sedan", "SUV")):
    for number, (kind, turn) in enumerate((kind, turn) for kind in kinds for turn in range(each)):
        picture = side_view(number % 12, number % 2 == 0).copy()
        picture[0, number] = 250  # no two are copies
        save(picture, folder / kind / f"{turn}.png")
    return folder


def recipe(name, *settings):
    own = {"scrod-photo": 1, "scrod-plain": 3, "scrod-outpainted": 4}[name]
    steps = ["recolour.use=cars:Recolour", "rotate.use=cars:Rotate", "upscale.use=cars:Upscale"]
    return builder.load_recipe(
        name, [*SMALL, *[*steps, "outpaint.use=cars:Outpaint"][:own], *settings]
    )


class Own:
    models, is_random, batch_size = (), False, 4

    def __init__(self, table):
        self.table = table

    def load(self):
        assert not LOADED, "another model is still in memory"
        LOADED.add(self)

    def __call__(self, tasks):
        CALLS[type(self).__name__] += len(tasks)
        return [self.make(task) for task in tasks]


class Cut(Own):
    """On white, all else is the car. In a scene, all that is not the scene's green."""

    def make(self, task):
        colours = task.picture[..., :3].astype(int)
        is_scene = task.picture.shape[2] == 4
        car = colours[..., 1] - colours[..., 0] < 90 if is_scene else colours.min(axis=2) < 245
        return np.dstack([colours, 255 * car]).astype(np.uint8)


class Middle(Cut):
    def make(self, task):
        if task.picture.shape[2] == 4:
            return task.picture
        height, width = task.picture.shape[:2]
        alpha = np.zeros((height, width), np.uint8)
        alpha[height // 3 : -height // 3, width // 8 : -width // 8] = 255
        return np.dstack([task.picture, alpha])


class Recolour(Own):
    def make(self, task):
        from oddroad.builder.scrod.steps import COLOURS

        paint = np.array(COLOURS[task.colour]) * 0.8 + 10
        picture = task.picture.copy()
        picture[picture[..., 0] > 100, :3] = paint
        return picture


class Rotate(Own):
    is_random = True

    def make(self, task):
        assert task.picture[: len(task.picture) // 4, :20, 3].max() == 0, "it must face left"
        car = Image.fromarray(task.picture)
        width = round(car.width * (0.4 + 0.6 * np.cos(np.radians(task.angle)))) - task.seed % 30
        car = car.resize((width, car.height - (task.angle < 0)), Image.Resampling.NEAREST)
        canvas = Image.new("RGB", (256, 256), "white")
        canvas.paste(car, (20, 80), car)
        return np.asarray(canvas)


class Upscale(Own):
    def make(self, task):
        return task.picture.repeat(2, 0).repeat(2, 1)


class Outpaint(Own):
    """In fog it adds a trailer."""

    is_random = True

    def make(self, task):
        scene = np.full((*task.picture.shape[:2], 3), (0, 200, task.seed % 200), np.uint8)
        scene[0, 0, 2] = len(task.prompt)
        car = task.picture[..., 3] > 127
        scene[car | np.roll(car, 12 * ("foggy" in task.prompt), 0)] = 90
        return scene


class Classifier:
    """It finds what differs from the corner. Yellow on blue is a kite to it."""

    open_vocabulary, batch_size = False, 16

    def detect(self, images, prompts):
        CALLS[type(self).__name__] += len(images)
        return [[self.find(image.astype(int))] for image in images]

    def find(self, image):
        car = np.abs(image - image[0, -1]).max(axis=2) > 8
        if not car.any():
            return Detections([], [])
        rows, columns = np.nonzero(car)
        box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        return Detections([box], [0.9], [self.name(np.median(image[car], axis=0), image[0, -1])])

    def name(self, paint, background):
        is_yellow = paint[0] > 180 and paint[1] > 180 and paint[2] < 120
        return "kite" if is_yellow and tuple(background) == (0, 0, 255) else "car"


class Flawless(Classifier):
    def name(self, paint, background):
        return "Car"
