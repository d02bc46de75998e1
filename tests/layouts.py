"""Data sets in their native layouts, written from the published formats."""

import base64
import json

import numpy as np
from helpers import HEIGHT, WIDTH, save, street
from PIL import Image
from pycocotools import mask as coco_mask

CRATE, PYLON, POLE, WOOD = 2, 17, 31, 39
LARGE, SMALL = (120, 130, 70, 60), (40, 195, 20, 15)  # x, y, width, height on `street`'s road


def cut(box):
    x, y, width, height = box
    return np.s_[y : y + height, x : x + width]


def write_cityscapes_like(root, name, split, kind, picture, classes, numbers):
    place = f"{split}/{name.rsplit('_', 2)[0]}/{name}"
    save(picture, root / f"leftImg8bit/{place}_leftImg8bit.png", compress_level=1)
    save(classes.astype(np.uint8), root / f"{kind}/{place}_{kind}_labelIds.png")
    save(numbers.astype(np.uint16), root / f"{kind}/{place}_{kind}_instanceIds.png")


def write_lost_frame(root, name, things, split="test", scene=None):
    """`things` are pairs of label id and box. None gives the all-zero labels that some have."""
    picture, road = scene or street(sum(name.encode()))[:2]
    picture, classes = picture.copy(), road * (things is not None) * 1
    numbers = classes.copy()
    for number, (label, box) in enumerate(things or ()):
        picture[cut(box)] = 220, 30, 30
        classes[cut(box)], numbers[cut(box)] = label, 1000 * label + number
    write_cityscapes_like(root, name, split, "gtCoarse", picture, classes, numbers)


def write_lostandfound(root):
    """The first three frames suit the paper's filter."""
    frames = [
        [(CRATE, LARGE)],
        [(PYLON, (100, 140, 60, 70)), (POLE, SMALL)],
        [(43, (230, 140, 90, 70))],  # at the frame's edge
        [(CRATE, LARGE), (CRATE, SMALL)],
        [(CRATE, SMALL)],
        [(WOOD, LARGE)],
        None,
    ]
    for number, things in enumerate(frames):
        write_lost_frame(root, f"04_Maurener_Weg_8_{number // 2:06d}_{number * 10:06d}", things)
    write_lost_frame(root, "10_Schlossberg_9_000000_000170", [(CRATE, LARGE)], "train")
    return root


def nuimages_mask(mask):
    rle = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return {"size": rle["size"], "counts": base64.b64encode(rle["counts"]).decode()}


class NuTables:
    """One split's ten tables."""

    CAMERAS = ("CAM_FRONT", "CAM_FRONT_LEFT", "CAM_BACK")
    CATEGORIES = ("flat.driveable_surface", "vehicle.ego", "vehicle.car", "movable_object.barrier")

    def __init__(self, root, split):
        self.root, self.split = root, split
        self.rows = {
            "attribute": [],
            "category": [
                {"token": f"c-{it}", "name": it, "description": ""} for it in self.CATEGORIES
            ],
            "sensor": [
                {"token": f"s-{it}", "channel": it, "modality": "camera"} for it in self.CAMERAS
            ],
            "calibrated_sensor": [
                {"token": f"k-{it}", "sensor_token": f"s-{it}"} for it in self.CAMERAS
            ],
            **{
                it: []
                for it in ("ego_pose", "log", "sample", "sample_data", "object_ann", "surface_ann")
            },
        }

    def frame(self, name, picture, camera="CAM_FRONT"):
        """A key frame, and a sweep beside it. Returns the key frame's token."""
        name, log = name.replace("CAM_FRONT", camera), name.partition("__")[0]
        token = f"{self.split}-{len(self.rows['sample'])}"
        if picture is not None:
            save(picture, self.root / "samples" / camera / name, quality=95)
        height, width = (HEIGHT, WIDTH) if picture is None else picture.shape[:2]
        if not any(row["token"] == log for row in self.rows["log"]):
            self.rows["log"].append({"token": log, "logfile": log, "location": "boston-seaport"})
        self.rows["sample"].append(
            {"token": f"x{token}", "log_token": log, "key_camera_token": token}
        )
        for own, folder in ((f"sweep-{token}", "sweeps"), (token, "samples")):
            self.rows["sample_data"].append(
                {
                    "token": own,
                    "sample_token": f"x{token}",
                    "calibrated_sensor_token": f"k-{camera}",
                    "filename": f"{folder}/{camera}/{name}",
                    "fileformat": "jpg",
                    "width": width,
                    "height": height,
                    "is_key_frame": own == token,
                }
            )
        return token

    def label(self, token, category, mask, box=None):
        table = self.rows["object_ann" if box else "surface_ann"]
        row = {
            "token": f"a{len(table)}",
            "sample_data_token": token,
            "category_token": f"c-{category}",
        }
        if box:
            x, y, width, height = box
            row |= {"bbox": [x, y, x + width, y + height], "attribute_tokens": []}
        table.append({**row, "mask": None if mask is None else nuimages_mask(mask)})

    def street(self, name, picture, road, boxes, camera="CAM_FRONT"):
        """The road lies under the objects, in two rows. The left tenth of each object is hidden."""
        token, bonnet = self.frame(name, picture, camera), np.zeros_like(road)
        bonnet[-len(road) // 10 :] = True
        left = np.arange(road.shape[1]) < road.shape[1] // 2
        self.label(token, "vehicle.ego", bonnet)
        for mask in (road & left, road & ~left, None):
            self.label(token, "flat.driveable_surface", mask)
        for x, y, width, height in boxes:
            visible = np.zeros_like(road)
            visible[cut((x + width // 10, y, width - width // 10, height))] = True
            self.label(token, "vehicle.car", visible, (x, y, width, height))
        return token

    def write(self):
        folder = self.root / f"v1.0-{self.split}"
        folder.mkdir(parents=True, exist_ok=True)
        for name, rows in self.rows.items():
            (folder / f"{name}.json").write_text(json.dumps(rows, indent=0))


def nu_name(number):
    return (
        f"n003-2018-01-0{number % 4 + 1}-11-48-43+0800__CAM_FRONT__15148657732502{number:02d}.jpg"
    )


def write_nuimages(root):
    """Two frames of each split have a large car on the road."""
    picture, road, _ = street()
    for first, split in ((0, "val"), (10, "train")):
        tables = NuTables(root, split)
        token = tables.street(nu_name(first), picture, road, [LARGE, SMALL])
        tables.label(token, "movable_object.barrier", None, (250, 150, 60, 55))
        tables.street(nu_name(first + 1), street(1)[0], road, [LARGE, (10, 10, 80, 60)])
        tables.street(nu_name(first + 2), picture, road, [(10, 10, 80, 60)])  # off the road
        tables.street(nu_name(first + 3), picture, road, [LARGE], "CAM_FRONT_LEFT")
        tables.frame(nu_name(first + 4), picture)  # no rows at all
        tables.write()
    return root


def real_scenes(data):
    """nuImages' real frames, each with a drawn road, since none of its labels are at hand."""
    road = (
        np.asarray(Image.fromarray(street()[1]).resize((1600, 900)))
        & (np.arange(900) > 480)[:, None]
    )
    for path in sorted((data / "nuimages/samples/CAM_FRONT").iterdir()):
        yield path.name, np.asarray(Image.open(path)), road
