"""Reading COCO instances files: the photos, and the objects outlined in each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from pycocotools import mask as coco_mask

from ...benchmark.geometry import Box, Mask, Rle
from ...core.errors import UserError
from ...core.folders import users_files
from ...core.names import composed
from ...core.records import read_json


class Instance(msgspec.Struct):
    id: int | str
    image_id: int | str
    category_id: int | str | None = None
    bbox: tuple[float, ...] = ()
    segmentation: msgspec.Raw = msgspec.Raw(b"null")
    """Left unparsed: most of a large file is outlines that are never used."""
    iscrowd: bool | float = False

    @property
    def box(self) -> Box:
        return Box(*map(round, self.bbox)) if len(self.bbox) == 4 else Box(0, 0, 0, 0)

    def outline(self) -> Any:
        """Polygons, run lengths, or None."""
        return msgspec.json.decode(self.segmentation)


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int
    height: int
    license: int | str | None = None
    flickr_url: str | None = None


class _Named(msgspec.Struct):
    id: int | str | None
    name: str = ""
    url: str = ""


class _Document(msgspec.Struct):
    images: list[_Image]
    annotations: list[Instance]
    categories: list[_Named]
    licenses: list[_Named] = []


@dataclass(frozen=True, eq=False)
class Photo:
    path: Path | None
    """None if the file is not there."""
    frame: Box
    licence: str | None
    address: str | None
    instances: list[Instance]
    category_names: dict[str, str]

    def category(self, instance: Instance) -> str:
        return self.category_names.get(str(instance.category_id), "")

    def mask(self, instance: Instance, window: Box) -> Mask:
        try:
            return np.ascontiguousarray(self._whole_mask(instance.outline())[window.slices], bool)
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(
                f"The segmentation of annotation {instance.id} of {self.path} is malformed: "
                f"{error}. Mend or remove that annotation."
            ) from error

    def _whole_mask(self, outline: Any) -> np.ndarray:
        size = self.frame.height, self.frame.width
        api: Any = coco_mask  # its stubs know fewer kinds of outline than it does
        if not isinstance(outline, dict):
            polygons = [each for each in outline or [] if len(each) >= 6]
            if not polygons:
                return np.zeros(size, bool)
            farthest = np.abs(np.concatenate(polygons).astype(float)).max()
            if not farthest < 2 * sum(size):  # pycocotools would walk along an edge of any length
                raise ValueError("a corner is no number, or far outside its photo")
            outline = api.merge(api.frPyObjects(polygons, *size))
        elif isinstance(outline["counts"], list):
            outline = api.frPyObjects(outline, *size)
        if tuple(outline["size"]) != size:
            raise ValueError("it has another size than its photo")
        counts = outline["counts"]
        return Rle(size, counts.decode() if isinstance(counts, bytes) else str(counts)).decode()


def instance_files(folder: Path) -> list[Path]:
    """COCO's own `instances_*.json`, or else any JSON file with images and annotations."""
    files = users_files(folder, {".json"})
    named = [path for path in files if "instances" in path.name.lower()]
    return named or list(filter(_is_coco, files))


def _is_coco(path: Path) -> bool:
    content = read_json(path, Any)
    return isinstance(content, dict) and {"images", "annotations"} <= content.keys()


def read_photos(documents: Sequence[Path], pictures: Sequence[Path]) -> Iterator[Photo]:
    """Each document's photos, in an order that does not depend on that of its rows."""
    by_name = defaultdict(list)
    for picture in pictures:
        by_name[composed(picture.name).lower()].append(picture)
    for path in documents:
        document = read_json(path, _Document)
        # Ids are compared as text: some tools quote them in one table and not in another.
        names = {str(each.id): each.name for each in document.categories}
        licences = {str(each.id): each.url or each.name for each in document.licenses}
        in_image = defaultdict(list)
        for instance in sorted(document.annotations, key=lambda each: str(each.id)):
            in_image[str(instance.image_id)].append(instance)
        for image in sorted(document.images, key=lambda each: composed(each.file_name)):
            yield Photo(
                _find(image.file_name, by_name, path),
                Box(0, 0, image.width, image.height),
                licences.get(str(image.license)),
                image.flickr_url,
                in_image[str(image.id)],
                names,
            )


def _find(file_name: str, by_name: dict[str, list[Path]], document: Path) -> Path | None:
    ending = "/" + composed(file_name).replace("\\", "/").lower().removeprefix("./")
    paths = by_name.get(ending.rpartition("/")[2], [])
    for narrower in (
        lambda path: f"/{composed(path.as_posix()).lower()}".endswith(ending),
        lambda path: document.parent in path.parents,
        lambda path: path.parent.name.lower() in document.stem.lower(),
    ):
        paths = list(filter(narrower, paths)) or paths
    if len(paths) > 1:
        raise UserError(f"{file_name} in {document} could be {paths[0]} or {paths[1]}. Remove one.")
    return paths[0] if paths else None
