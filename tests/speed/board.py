"""50 entries with five prompts, on 3,580 images with 30 boxes each: `leaderboard build`, whole."""

import json
import os
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
from oddroad.benchmark.detectors import PROMPTS
from oddroad.benchmark.predictions import Predictions
from oddroad.benchmark.releases.manifest import Counts
from oddroad.benchmark.releases.versions import Identity
from oddroad.benchmark.run import DetectorSettings
from oddroad.benchmark.samples import Terms
from oddroad.benchmark.truth import Truth
from oddroad.core.files import file_digest, write_atomic
from oddroad.core.records import to_json
from oddroad.leaderboard.board import Board, BoardRelease, Track
from oddroad.leaderboard.entries import Entry, encode_entry
from timing import ODDROAD, output_of, timed

IMAGES, SCENES, DRIVES, CROWDS, CONCEPTS, BOXES = 3580, 179, 67, 12, 100, 30
IDENTITY = Identity("speed", "1.0.0", "5" * 64)


def anywhere(rng, *shape, largest=250):
    corners = rng.uniform((0, 0), (1700, 700), (*shape, 2))
    return np.concatenate([corners, rng.uniform(30, largest, (*shape, 2))], axis=-1)


def write_track(board):
    """Labels of the paper's size. A board holds no pictures, so none are made."""
    rng, folder = np.random.default_rng(0), board / "releases" / IDENTITY.fingerprint[:16]
    images, annotations = [], []
    for at in range(IMAGES):
        place = {"scene": f"s{at % SCENES}", "group": f"d{at % SCENES % DRIVES}"}
        images.append({"id": at, "file_name": f"{at}.png", "width": 2048, "height": 1024, **place})
        boxes = np.vstack([anywhere(rng, 1), anywhere(rng, CROWDS, largest=320)]).round().tolist()
        concept = f"thing {rng.integers(CONCEPTS)}"
        annotations += [
            {"image_id": at, "bbox": box, "iscrowd": int(row > 0), "concept": concept}
            for row, box in enumerate(boxes)
        ]
    head = {
        "info": {"oddroad": {"release": IDENTITY, "labels": "tight"}},
        "licenses": [{"name": "CC0-1.0"}],
    }
    labels = folder / "annotations.json"
    with Board.for_writing(board):
        write_atomic(labels, to_json({**head, "images": images, "annotations": annotations}))
        counts, terms = Counts(IMAGES, SCENES, DRIVES, {}, {}, {}), Terms("random", "CC0-1.0")
        record = BoardRelease(IDENTITY, counts, terms, file_digest(labels))
        write_atomic(folder / "release.json", to_json(record))
    return Track(folder)


def write_entry(track, objects, number):
    """Three boxes near each object, and the others anywhere. No two prompts agree."""
    rng, per_prompt = np.random.default_rng(number + 1), []
    for prompt in PROMPTS:
        near = np.abs(objects[:, None] + rng.normal(0, 6 + number / 5, (IMAGES, 3, 4)))
        boxes = np.hstack([near, anywhere(rng, IMAGES, BOXES - 3)]).round(2).reshape(-1, 4)
        scores = np.hstack([rng.beta(3, 2, (IMAGES, 3)), rng.beta(1, 6, (IMAGES, BOXES - 3))])
        image = np.repeat(np.arange(IMAGES), BOXES)
        per_prompt.append(Predictions.ordered(prompt, image, boxes, scores.ravel()))
    detector = DetectorSettings("random", None, "fp32", tuple(PROMPTS))
    entry = Entry(f"Detector {number}", IDENTITY.fingerprint, detector)
    write_atomic(track.entry_file(entry.name), encode_entry(entry, per_prompt))


def build(title, folder, entries, target):
    command = [*ODDROAD, "leaderboard", "build", folder / "board", "--out", folder / "site"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, printed = timed(lambda: output_of(*command, "--json"))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert sum(bool(it["rank"]) for it in json.loads(printed)["entries"]) == entries
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{title:<36} {seconds:6.1f} s   CPU {cpu:6.1f} s   target {target} s", flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["HF_ASSETS_CACHE"] = str(folder / "cache")
        track = write_track(folder / "board")
        truth = Truth.open(track.labels())
        for number in range(count):
            write_entry(track, truth.boxes[~truth.crowd], number)
        build(f"{count} entries, with an empty cache", folder, count, 90)
        write_entry(track, truth.boxes[~truth.crowd], count)
        build("after one more is added", folder, count + 1, 10)
