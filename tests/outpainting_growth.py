"""Whether `GROWN` tells cars that grew from those that did not. It needs ODDROAD_TEST_DATA.

Real cars are pasted on real streets, as they are and a fifth larger, and the real SAM finds them.
"""

import os
from itertools import cycle
from pathlib import Path

import numpy as np
from oddroad.builder.scrod.steps import Task
from oddroad.builder.scrod.steps.cutouts import car_mask
from oddroad.builder.scrod.steps.cutting import SamCutter
from oddroad.builder.scrod.steps.growth import GROWN, growth
from oddroad.core.pictures import open_picture
from PIL import ImageOps
from quality.cars import placed, read_car

SIDE, WIDTHS, LARGER = 1024, (800, 400, 200), 1.2

if __name__ == "__main__":
    data, cutter = Path(os.environ["ODDROAD_TEST_DATA"]), SamCutter({})
    cutter.load()
    cars, streets = sorted(data.glob("cars/*/*.jpg")), sorted(data.glob("comma10k/imgs/*.png"))
    rows = []
    for path, street, width in zip(cars, cycle(streets), cycle(WIDTHS)):
        street = np.asarray(ImageOps.fit(open_picture(street).convert("RGB"), (SIDE, SIDE)))
        scenes = [placed(read_car(path), street, it * width / SIDE) for it in (1, LARGER)]
        found = cutter([Task(np.dstack([it[..., :3], scenes[0][..., 3]])) for it in scenes])
        mask = car_mask(scenes[0])
        rows.append([np.nan if isinstance(it, str) else growth(mask, car_mask(it)) for it in found])
        true = growth(mask, car_mask(scenes[1]))
        print(f"{path.stem} at {width} px: {np.round(rows[-1], 3)}, truly {true:.3f}", flush=True)
    for name, values in zip(("as they are", "larger"), np.transpose(rows), strict=True):
        least, median, most = np.nanquantile(values, (0, 0.5, 1))
        over = f"{(values > GROWN).sum()} of {len(values)} over {GROWN}"
        print(f"{name}: {over}; growth {least:.3f} to {most:.3f}, median {median:.3f}")
