"""`publish` of 3,580 samples on 179 frames of 2048 × 1024, to the tests' Hub on 127.0.0.1."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from hub import Hub
from oddroad import builder
from paste import write_source
from PIL import Image
from timing import ODDROAD, measured, show

FRAMES, RIVALS_FRAMES = 179, 10

RIVAL = """
import sys, datasets
from oddroad.benchmark import Release
from PIL import Image
release = Release(sys.argv[1])
def rows():
    for it in release.samples:
        yield {"image": Image.fromarray(release.image(it)), "bbox": [it.objects[0].box]}
datasets.Dataset.from_generator(rows, fingerprint="f").push_to_hub("me/rival")
"""


def make_release(root, frames):
    """The few real frames are shifted, so that each scene is stored on its own."""
    few = sorted((root / "few/images").iterdir())
    for number in range(frames):
        for kind in ("images", "masks"):
            pixels = np.asarray(Image.open(root / "few" / kind / few[number % len(few)].name))
            path = root / f"{frames}/source/{kind}/{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.roll(pixels, number, 1)).save(path, compress_level=1)
    objects = (
        Path(data, "coco") if (data := os.environ.get("ODDROAD_TEST_DATA")) else root / "objects"
    )
    work = root / f"{frames}/work"
    builder.build("paste", work, source=work.with_name("source"), objects=objects)
    return builder.release(work, work.with_name("release"), version="1.0.0")


def png_bytes(release, path):
    """Of every 50th frame, as Pillow saves it by default, scaled to all."""
    sizes = []
    for sample in release.samples[::50]:
        Image.fromarray(release.image(sample)).save(path)
        sizes.append(path.stat().st_size)
    return np.mean(sizes) * len(release)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write_source(root / "few"), builder.draw_objects(root / "objects")
        small, large = make_release(root, RIVALS_FRAMES), make_release(root, FRAMES)
        os.environ |= Hub(root / "hub").environment(root / "hf")

        ours, *_ = measured(*ODDROAD, "publish", small.path, "me/small")
        theirs, *_ = measured(sys.executable, "-c", RIVAL, small.path)
        show(f"publish, {len(small)} samples of 2048 × 1024", ours, "datasets' push_to_hub", theirs)

        seconds, peak, _ = measured(*ODDROAD, "publish", large.path, "me/large")
        size = sum(path.stat().st_size for path in large.path.iterdir())
        frames = png_bytes(large, root / "frame.png")
        print(f"publish, {len(large):,} samples: {seconds:.0f} s, {peak:.2f} GB of memory")
        print(
            f"It takes {size / 1e9:.2f} GB, and its frames as PNG {frames / size:.1f} times that."
        )
