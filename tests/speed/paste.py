"""`build paste` beside a Pillow loop that saves whole frames, then the steps after it."""

import os
import random
import shutil
import tempfile
from pathlib import Path

import numpy as np
from oddroad import builder
from PIL import Image
from timing import ODDROAD, output_of, show, timed

PER_SCENE = 20


def write_source(folder):
    """Real frames at 2048 × 1024 if the test data is there: noise decides how fast PNG is."""
    if data := os.environ.get("ODDROAD_TEST_DATA"):
        for kind, name in {"images": "imgs", "masks": "masks"}.items():
            shutil.copytree(
                Path(data, "comma10k", name), folder / kind, copy_function=shutil.copyfile
            )
    else:
        shutil.rmtree(builder.draw_scenes(folder) / "objects")
    for path in folder.glob("*/*.png"):
        image = Image.open(path).convert("RGB")
        if path.parent.name == "masks":
            green = np.asarray(image)[..., 1]
            road = green == 0x20 if data else green > 0
            Image.fromarray(road).resize((2048, 1024)).convert("L").save(path)
        else:
            image.resize((2048, 1024)).save(path)
    return folder


def pillow_loop(source, objects, out, per_scene):
    """It does less: no light, no shadow, no labels."""
    out.mkdir()
    cutouts = [Image.open(path) for path in objects.glob("*.png")]
    for path in (source / "images").iterdir():
        scene = Image.open(path).convert("RGB")
        rows, columns = np.nonzero(np.asarray(Image.open(source / "masks" / path.name)))
        for turn in range(per_scene):
            spot, cutout = random.randrange(len(rows)), random.choice(cutouts).resize((140, 110))
            frame = scene.copy()
            frame.paste(cutout, (int(columns[spot]) - 70, int(rows[spot]) - 110), cutout)
            frame.save(out / f"{path.stem}-{turn}.png")


def compare(source, objects, folder, per_scene):
    folder.mkdir()
    samples = per_scene * len(list(source.glob("images/*")))
    inputs = ("--source", source, "--objects", objects, "--limit", samples)
    ours, _ = timed(
        lambda: output_of(*ODDROAD, "build", "paste", *inputs, "--out", folder / "work")
    )
    theirs, _ = timed(lambda: pillow_loop(source, objects, folder / "frames", per_scene))
    show(f"build paste, {samples} samples of 2048 × 1024", ours, "Pillow loop", theirs)
    return theirs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        source, objects = write_source(root / "scenes"), builder.draw_objects(root / "objects")
        compare(source, objects, root / "small", 1)
        loop = compare(source, objects, root / "large", PER_SCENE)
        api, _ = timed(lambda: builder.build("paste", root / "api", source=source, objects=objects))
        show("  the same from Python", api, "Pillow loop", loop)
        release = root / "release"
        for command in (
            ("release", root / "large/work", "--version", "1.0.0", "--out", release),
            ("verify", release),
            ("export", release, "--out", root / "coco"),
        ):
            seconds, _ = timed(lambda command=command: output_of(*ODDROAD, *command))
            print(f"{'  then ' + command[0]:<46} {seconds:7.2f} s")
