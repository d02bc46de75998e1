"""`curate` on 10,000 samples until its grid shows, beside exporting them and loading that."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from app import Curate, browser, wait_for
from helpers import write_objects, write_source
from msgspec.structs import replace
from oddroad import builder
from oddroad.benchmark import export_coco
from oddroad.builder.app.backend import Address, find_mongod
from oddroad.builder.examining.records import Examination
from oddroad.core.journal import Journal
from timing import show, timed

SAMPLES = 10_000
BY_HAND = """
import sys, fiftyone as fo, fiftyone.constants
folder, port, fiftyone.constants.FIFTYONE_DB_BIN_DIR = sys.argv[1:]
dataset = fo.Dataset.from_dir(
    dataset_type=fo.types.COCODetectionDataset, label_types="detections",
    data_path=folder + "/images", labels_path=folder + "/annotations-paper.json",
)
session = fo.launch_app(dataset, port=int(port), address="127.0.0.1", remote=True)
print("ready", file=sys.stderr, flush=True)
input()
"""


def make_workspace(root):
    inputs = {"source": write_source(root / "s", 500), "objects": write_objects(root / "o")}
    builder.build("paste", root / "few", limit=32, **inputs)
    builder.triage(root / "few")
    builder.build("paste", root / "work", limit=SAMPLES, **inputs)
    return lend_evidence(root / "few", root / "work")


def lend_evidence(examined, work):
    """In place of examining each sample, where only the time of what follows counts."""
    evidence = list(Journal(examined / "triage.jsonl", Examination).values())
    pairs = zip(builder.Review(work).samples.values(), cycle(evidence))
    lent = [replace(each, id=it.id, patch=it.patch_hash) for it, each in pairs]
    Journal(work / "triage.jsonl", Examination).add(lent)
    return work


def seconds_until(page, condition):
    return timed(lambda: wait_for(condition, 60, lambda _: page.wait_for_timeout(10)))[0]


def stored(work):
    return sum(path.stat().st_size for path in work.glob("decisions/*.jsonl"))


def ours(work):
    start = time.perf_counter()
    with Curate(work) as app, browser(app.url) as page:
        seconds_until(page, lambda: len(page.pictures) >= 20)
        opened = time.perf_counter() - start
        page.wait_for_timeout(2000)
        before = stored(work)
        page.keyboard.press("a")
        storing = seconds_until(page, lambda: stored(work) > before)
        return opened, storing, storing + seconds_until(page, lambda: len(page.pictures) >= 40)


def by_hand(work, root):
    release = builder.release(work, root / "release", version="1.0.0")
    address, mongod = Address.free(), Path(find_mongod()).parent
    command = [
        sys.executable,
        "-c",
        BY_HAND,
        export_coco(release, root / "coco"),
        address.port,
        mongod,
    ]
    env = {"FIFTYONE_DO_NOT_TRACK": "true", "FIFTYONE_DATABASE_DIR": str(root / "db")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), env=os.environ | env, **pipes) as process:
        assert b"ready\n" in iter(process.stderr.readline, b"")
        with browser(f"http://{address}/") as page:
            seconds_until(page, lambda: len(page.pictures) >= 12)
        process.stdin.write(b"\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        work = make_workspace(Path(name))
        (first, *_), (again, storing, turning) = ours(work), ours(work)
        theirs, _ = timed(lambda: by_hand(work, Path(name)))
        show(f"curate, {SAMPLES:,} samples", first, "export, import, launch_app", theirs)
        show("the same again", again, "the same", theirs)
        print(f"  a page is stored after {storing:.2f} s, and the next shows after {turning:.1f} s")
