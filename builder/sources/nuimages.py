"""nuImages: key frames in `samples/`, and their labels in the JSON tables of `v1.0-SPLIT/`."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import cv2
import msgspec
import numpy as np

from ...benchmark.geometry import Box, Rle
from ...benchmark.samples import Terms
from ...core.errors import UserError
from ...core.pictures import Pixels
from ...core.records import from_json, read_json
from .layout import Frame, Instance, Region
from .listing import scene_id, unpacked

T = TypeVar("T")

_CAMERA = "CAM_FRONT"
_SURFACES = {"flat.driveable_surface": Region.ROAD, "vehicle.ego": Region.KEEP_CLEAR}

_Side = Annotated[int, msgspec.Meta(ge=1, le=8000)]


class _Link(msgspec.Struct, gc=False):
    """A row of any small table, as far as it is needed."""

    token: str
    name: str = ""
    channel: str = ""
    sensor_token: str = ""
    log_token: str = ""
    logfile: str = ""
    key_camera_token: str = ""


class _Image(msgspec.Struct, gc=False):
    token: str
    filename: str
    calibrated_sensor_token: str
    width: _Side
    height: _Side


class _Mask(msgspec.Struct, gc=False):
    size: tuple[int, int]
    counts: str


class _Annotation(msgspec.Struct, gc=False):
    sample_data_token: str
    category_token: str
    mask: msgspec.Raw
    """Most of the table's bytes, and read only for one camera of six."""
    bbox: tuple[int, int, int, int] | None = None


class _Shape(msgspec.Struct, array_like=True, gc=False):
    category: str
    box: Box | None
    """None for a surface."""
    mask: _Mask | None


class _Labels(msgspec.Struct, array_like=True, gc=False):
    """One frame's rows, in an order that does not depend on the tables'."""

    frame: Box
    shapes: list[_Shape]


class NuImages:
    terms = Terms("nuimages", "CC-BY-NC-SA-4.0", "Motional, who recorded and labelled nuImages")
    download = (
        "Get nuimages-v1.0-all-metadata.tgz and nuimages-v1.0-all-samples.tgz, or the mini set, "
        "from www.nuscenes.org/nuimages, and unpack them in one folder."
    )

    def frames(self, root: Path) -> list[Frame]:
        def tables(*splits: str) -> dict[str, Path]:
            return {it: folder for it in splits for folder in unpacked(root, f"v1.0-{it}")}

        # The mini set is part of the other two, and the test set has no labels.
        folders = tables("val", "train") or tables("mini")
        images = unpacked(root, f"samples/{_CAMERA.lower()}")
        if bool(folders) != bool(images):
            lacks = f"samples/{_CAMERA}/" if folders else "v1.0-val/ or v1.0-train/"
            raise UserError(f"{root} has a part of nuImages, but no {lacks}.\n{self.download}")
        try:
            return [it for each in folders.items() for it in _frames(*each, images[0])]
        except KeyError as error:
            raise UserError(
                f"The tables in {root} refer to a row {error} that they lack.\n{self.download}"
            ) from error

    def regions(self, frame: Frame) -> Pixels:
        labels = msgspec.json.decode(frame.rows, type=_Labels)
        columns = np.full((labels.frame.width, labels.frame.height), Region.OTHER, np.uint8)
        for shape in sorted(labels.shapes, key=_region):  # objects and the bonnet lie on the road
            if shape.mask:
                columns.ravel()[_positions(shape.mask, labels.frame, frame)] = _region(shape)
            elif shape.box:
                columns.T[shape.box.slices] = _region(shape)
        return np.asarray(cv2.transpose(columns), np.uint8)

    def instances(self, frame: Frame) -> list[Instance]:
        """Their boxes include what is hidden; their masks do not."""
        return [
            Instance(shape.category, shape.box, shape.mask and _rle(shape.mask))
            for shape in msgspec.json.decode(frame.rows, type=_Labels).shapes
            if shape.box and shape.box.area
        ]


def _frames(split: str, tables: Path, images: Path) -> Iterator[Frame]:
    def rows(name: str, shape: type[T]) -> list[T]:
        return read_json(tables / f"{name}.json", list[shape])

    category, sensor, calibrated, log = (
        {row.token: row for row in rows(name, _Link)}
        for name in ("category", "sensor", "calibrated_sensor", "log")
    )
    drives = {row.key_camera_token: log[row.log_token].logfile for row in rows("sample", _Link)}
    keys = [row for row in rows("sample_data", _Image) if row.token in drives]
    front = {
        row.token: Box(0, 0, row.width, row.height)
        for row in keys
        if sensor[calibrated[row.calibrated_sensor_token].sensor_token].channel == _CAMERA
    }
    shapes = defaultdict(list)
    for table in ("surface_ann", "object_ann"):
        for row in rows(table, _Annotation):
            if whole := front.get(row.sample_data_token):
                box = Box.between(*row.bbox).within(whole) if row.bbox else None
                mask = from_json(bytes(row.mask), _Mask | None, tables / f"{table}.json")
                shape = _Shape(category[row.category_token].name, box, mask)
                shapes[row.sample_data_token].append(shape)
    for row in keys:
        image = images / row.filename.rpartition("/")[2]
        named = scene_id(image.stem), drives[row.token], image, (), split
        if row.token in front:
            labels = _Labels(front[row.token], sorted(shapes[row.token], key=msgspec.json.encode))
            yield Frame(*named, rows=msgspec.json.encode(labels))
        else:
            yield Frame(*named, unfit="from other cameras")


def _region(shape: _Shape) -> Region:
    return _SURFACES.get(shape.category, Region.OBJECT if shape.box else Region.OTHER)


def _rle(mask: _Mask) -> Rle:
    return Rle(mask.size, b64decode(mask.counts, validate=True).decode("ascii"))


def _positions(mask: _Mask, whole: Box, frame: Frame) -> np.ndarray:
    try:
        if mask.size != (whole.height, whole.width):
            raise ValueError("it has another size than its image")
        return _rle(mask).positions()
    except ValueError as error:
        raise UserError(
            f"A mask of {frame.image} is malformed: {error}. Use the original tables."
        ) from error
