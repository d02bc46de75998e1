"""Small inputs, and ways to call the product as a user does."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from oddroad import builder
from oddroad.benchmark import Detections
from PIL import Image, ImageDraw

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "oddroad.cli"]
WIDTH, HEIGHT = 320, 240
FREE = ["source.licence=CC BY 4.0", "painter.licence=CC0-1.0"]
CAR = (190, 95, 230, 130)


def oddroad(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def save(picture, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(path, **options)
    return path


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


def street(number=0, brightness=120):
    """A picture, its road and its one car. The bottom rows are the bonnet."""
    road, car = Image.new("1", (WIDTH, HEIGHT)), Image.new("1", (WIDTH, HEIGHT))
    ImageDraw.Draw(road).polygon([(150, 90), (200, 90), (319, 160), (319, 219), (0, 219)], 1)
    ImageDraw.Draw(car).rectangle(CAR, 1)
    road, car = np.asarray(road) & ~np.asarray(car), np.asarray(car)
    noise = np.random.default_rng(number).integers(-3, 4, (HEIGHT, WIDTH, 1))
    picture = np.where(road[..., None], 1.0, (0.7, 1.2, 1.6)) * brightness + noise
    return picture.clip(0, 255).astype(np.uint8), road, car


def write_source(folder, scenes=3, brightness=120):
    for number in range(scenes):
        layers = zip(("images", "masks", "objects"), street(number, brightness), strict=True)
        for kind, pixels in layers:
            save(pixels, folder / kind / f"scene{number}.png")
    return folder


def blob(colour="red", box=(10, 10, 110, 130)):
    image = Image.new("RGBA", (120, 140))
    ImageDraw.Draw(image).ellipse(box, colour)
    return image


def write_objects(folder):
    save(blob("red"), folder / "ball.png")
    save(blob("#ff4000", (25, 10, 95, 130)), folder / "cone.png")
    return folder


def make_release(folder, source, objects, settings=(), **options):
    recipe = builder.load_recipe("paste", settings)
    builder.build(recipe, folder / "work", source=source, objects=objects, **options)
    return builder.release(folder / "work", folder / "release", version="1.0.0")


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


class RedFinder:
    """A real, if simple, detector: the box around all that is red."""

    open_vocabulary = False

    def detect(self, images, prompts):
        return [[self.find(image)] * max(1, len(prompts)) for image in images]

    def find(self, image):
        rows, columns = np.nonzero(image[..., 0] > 1.5 * image[..., 1] + 10)
        if not rows.size:
            return Detections([], [])
        box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        return Detections([box], [rows.size / image.size], ["red thing"])


class PromptedRedFinder(RedFinder):
    open_vocabulary = True


class Blind(RedFinder):
    def find(self, image):
        return Detections([[100, 180, 104, 184]], [0.5])
