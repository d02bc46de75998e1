"""Every command at several sizes, as a command and from Python: its time and its peak memory.

Frames are 320 × 240, so that pixels do not hide what grows with the number of samples.
Usage: scale.py [SIZE...] [--route command|python] [--keep DIR]
"""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
from app import Curate, browser
from curate import lend_evidence, seconds_until
from helpers import write_objects, write_source
from hub import Hub
from timing import ODDROAD, measured

PER_SCENE, EXAMINED = 100, 100
JOBS = {
    "build paste": (
        "build paste --source ../source --objects ../objects --set per_scene=100 "
        "--limit {size} --out work",
        "builder.build(builder.load_recipe('paste', 'per_scene=100'), 'work', source='../source',"
        " objects='../objects', limit={size})",
    ),
    "triage": ("triage work", "builder.triage('work')"),
    "release": (
        "release work --version 1.0.0 --out rel",
        "builder.release('work', 'rel', version='1.0.0')",
    ),
    "verify": ("verify rel", "benchmark.verify('rel')"),
    "export": ("export rel --format coco --out coco", "benchmark.export_coco('rel', 'coco')"),
    "publish": ("publish rel me/{name}", "builder.publish('rel', 'me/{name}')"),
    "detect": (
        "detect rel --detector guessing:Guessing --out run",
        "benchmark.detect('rel', 'guessing:Guessing', 'run')",
    ),
    "score": ("score rel run", "benchmark.score('rel', 'run')"),
    "report": ("report run --out report", "cards.report(['run'], 'report')"),
    "leaderboard add": (
        "leaderboard add board rel run --name A",
        "leaderboard.add('board', 'rel', 'run', name='A')",
    ),
    "leaderboard build": (
        "leaderboard build board --out site",
        "leaderboard.build('board', 'site')",
    ),
}
CALL = """
import time
from oddroad import benchmark, builder, cards, leaderboard
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""


def opening(work):
    """Until Chromium shows the grid. The memory is the command's and MongoDB's by then."""
    start = time.perf_counter()
    with Curate(work) as app, browser(app.url) as page:
        seconds_until(page, lambda: len(page.pictures) >= 20)
        seconds, family = (
            time.perf_counter() - start,
            [psutil.Process(app.process.pid), *app.children],
        )
        return seconds, sum(it.memory_info().rss for it in family) / 1e9


def go_through(folder, size, route):
    folder.mkdir()
    hub = Hub(folder / "hub")
    show = partial(print, f"{size:>7,} samples, {route:<8}", flush=True)
    for job, forms in JOBS.items():
        if job == "triage" and size > EXAMINED:  # the model's time for each is known by then
            lend_evidence(folder.parents[1] / f"{EXAMINED}/{route}/work", folder / "work")
        command, call = (it.format(name=f"{route}{size}", size=size) for it in forms)
        own = {} if job == "triage" else hub.environment(folder / "hf")  # it needs real weights
        place = {"cwd": folder, "env": os.environ | own}
        if route == "command":
            seconds, peak, _ = measured(*ODDROAD, *shlex.split(command), **place)
        else:
            _, peak, printed = measured(sys.executable, "-c", CALL.format(call), **place)
            seconds = float(printed)
        show(f"{job:<18} {seconds:8.2f} s {peak:6.2f} GB")
        if job == "triage" and route == "command":
            show("{:<18} {:8.2f} s {:6.2f} GB".format("curate", *opening(folder / "work")))
    hub.stop()
    for bulky in ("coco", "hub"):
        shutil.rmtree(folder / bulky)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", type=int, default=[3580, 100_000])
    parser.add_argument("--route", choices=["command", "python"])
    parser.add_argument("--keep", type=Path, help="work in this new folder, to profile in it later")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root = asked.keep or Path(name)
        os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
        for size in sorted({EXAMINED, *asked.sizes}):
            write_source(root / f"{size}/source", -(-size // PER_SCENE))
            write_objects(root / f"{size}/objects")
            for route in [asked.route] if asked.route else ["command", "python"]:
                go_through(root / f"{size}/{route}", size, route)
