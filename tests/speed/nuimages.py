"""Opening nuImages' tables at their real row counts, beside `json.load` as its devkit calls it."""

import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from layouts import NuTables
from timing import output_of, show, timed

SAMPLES = {"train": 67_279, "val": 16_445}
PEAK = "; import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)"
OURS = "from oddroad.builder.sources import open_source; open_source(sys.argv[1], {})"
THEIRS = "all = [json.load(it.open()) for it in pathlib.Path(sys.argv[1]).glob('v*/*.json')]"


def write_tables(root, split, count):
    """13 images, 8 or 9 objects and 2 surfaces a sample. The masks' lengths are a guess."""
    tables = NuTables(root, split)
    for number in range(count):
        log, camera = number // 200, tables.CAMERAS[0 if number % 5 == 0 else 1]
        name = f"n{log:03d}-2018-01-02-11-48-43+0800__CAM_FRONT__{split}{number:016d}.jpg"
        token = tables.frame(name, None, camera)
        key = tables.rows["sample_data"][-1]
        key |= dict.fromkeys(("ego_pose_token", "prev", "next", "timestamp"), "0" * 32)
        tables.rows["sample_data"] += [{**key, "token": f"{number:030d}{n}"} for n in range(11)]
        for box, length in [((1, 1, 9, 9), 1000)] * (8 + (number % 3 == 0)) + [(None, 3000)] * 2:
            tables.label(token, "vehicle.car" if box else "flat.driveable_surface", None, box)
            row = tables.rows["object_ann" if box else "surface_ann"][-1]
            row["mask"] = {"size": [900, 1600], "counts": sys.intern("A" * length)}
    tables.write()


def run(code, root):
    seconds, peak = timed(
        lambda: output_of(sys.executable, "-c", f"import json, pathlib, sys; {code}{PEAK}", root)
    )
    return seconds, json.loads(peak)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "samples/CAM_FRONT").mkdir(parents=True)
        with ProcessPoolExecutor() as pool:  # or our own peak would be passed on to each child
            list(pool.map(partial(write_tables, root), SAMPLES, SAMPLES.values()))
        size = sum(path.stat().st_size for path in root.rglob("*.json")) / 1e9
        (ours, our_peak), (theirs, their_peak) = run(OURS, root), run(THEIRS, root)
        show(f"open nuImages, {size:.1f} GB of tables", ours, "json.load", theirs)
        print(f"  peak memory {our_peak:.1f} GB, against {their_peak:.1f} GB")
