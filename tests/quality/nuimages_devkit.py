"""The nuImages reader against nuscenes-devkit, on one set of tables.

The devkit pins an old NumPy, so it runs in an environment of its own.
Usage: nuimages_devkit.py PYTHON_WITH_DEVKIT [NUIMAGES SPLIT]. By default, on the tests' fixture.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from oddroad.builder.sources import Region, open_source
from PIL import Image

DEVKIT = """
import json, sys
from pathlib import Path
import numpy as np
from nuimages import NuImages
from nuimages.utils.utils import name_to_index_mapping
from PIL import Image

root, split, out = sys.argv[1:]
data = NuImages(dataroot=root, version="v1.0-" + split, lazy=True, verbose=False)
index, facts = name_to_index_mapping(data.category), {}
# It draws surfaces in the table's order. For us, the bonnet always lies on the road.
data.surface_ann.sort(key=lambda it: data.get("category", it["category_token"])["name"])
for sample in data.sample:
    key = data.get("sample_data", sample["key_camera_token"])
    if data.shortcut("sample_data", "sensor", key["token"])["channel"] == "CAM_FRONT":
        classes, instances = data.get_segmentation(key["token"])
        name = Path(key["filename"]).stem
        kinds = [instances > 0, classes == index["vehicle.ego"], classes > 0]
        Image.fromarray(np.select(kinds, [2, 3, 1]).astype("uint8")).save(f"{out}/{name}.png")
        boxes = [it["bbox"] for it in data.object_ann if it["sample_data_token"] == key["token"]]
        facts[name] = data.get("log", sample["log_token"])["logfile"], sorted(boxes)
print(json.dumps(facts))
"""


def compare(python, root, split, out):
    command = [python, "-c", DEVKIT, root, split, out]
    theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    source = open_source(root, {"splits": split})
    assert source.frames.keys() == theirs.keys()
    objects = 0
    for name, frame in source.frames.items():
        instances, regions = source.layout.instances(frame), source.layout.regions(frame)
        assert [frame.group, sorted(list(it.box.corners) for it in instances)] == theirs[name]
        same = regions == np.asarray(Image.open(out / f"{name}.png"))
        for each in instances:  # the devkit leaves out an object without a mask; we keep its box
            if each.mask is None:
                same[each.box.slices] = regions[each.box.slices] == Region.OBJECT
        assert same.all(), name
        objects += len(instances)
    print(f"{split}: {len(theirs)} frames and {objects} objects agree with the devkit")


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    from layouts import write_nuimages

    with tempfile.TemporaryDirectory() as name:
        python, *given = sys.argv[1:]
        root, *splits = given or (write_nuimages(Path(name, "nuimages")), "val", "train")
        for split in splits:
            compare(python, root, split, Path(name))
