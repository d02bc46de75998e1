"""A release as plain COCO files."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from ..core.engine import Progress, Stage, silent
from ..core.files import PathLike, atomic_file, write_atomic
from ..core.folders import Manifest, own_folder
from ..core.pictures import encode_png
from ..core.records import write_json_list
from .geometry import Box
from .release import Release
from .samples import LabelSet, Sample

CATEGORY = 1
ANNOTATION_FILES: dict[LabelSet, str] = {
    "tight": "annotations.json",
    "paper": "annotations-paper.json",
}


class ExportManifest(Manifest, frozen=True, kw_only=True, tag="export"):
    layout: str
    fingerprint: str

    def binding(self) -> dict[str, object]:
        return {"layout": self.layout, "release": self.fingerprint}


def export_coco(release: PathLike | Release, out: PathLike, *, progress: Progress = silent) -> Path:
    """Write `images/` and both label sets. An unfinished export of this release is continued."""
    release = Release.open(release)
    manifest = ExportManifest(layout="coco", fingerprint=release.fingerprint)
    with own_folder(out, manifest) as folder:
        images = folder / "images"

        def save(samples: Sequence[Sample]) -> Iterator[None]:
            for sample in samples:
                yield write_atomic(images / sample.file_name, encode_png(release.image(sample)))

        Stage("Writing images", save, batch_size=8).run(
            release.samples,
            is_done=lambda sample: (images / sample.file_name).exists(),
            progress=progress,
        )
        for labels, name in ANNOTATION_FILES.items():  # last, so that they vouch for the images
            write_annotations(release, labels, folder / name)
    return folder


def write_annotations(release: Release, labels: LabelSet, path: Path) -> None:
    origin = release.manifest.origin
    head = {
        "info": {
            "description": str(release.identity),
            "version": release.identity.version,
            "oddroad": {"release": release.identity, "labels": labels},
        },
        "licenses": [
            {"id": 1, "name": origin.scenes.licence or "not declared", "url": ""},
        ],
        "categories": [{"id": CATEGORY, "name": "object", "supercategory": "object"}],
    }
    numbered = release.by_image_id.items()
    ids = count(1)
    with atomic_file(path) as file:
        file.write(msgspec.json.encode(head)[:-1] + b',\n"images":')
        write_json_list(file, ([_image(release, *each)] for each in numbered))
        file.write(b',\n"annotations":')
        write_json_list(file, (_annotations(*each, labels, ids) for each in numbered))
        file.write(b"}\n")


def _image(release: Release, image_id: int, sample: Sample) -> dict[str, Any]:
    scene = release.scenes[sample.scene]
    return {
        "id": image_id,
        "file_name": sample.file_name,
        "width": scene.width,
        "height": scene.height,
        "license": 1,
        "scene": scene.id,
        "group": scene.group,
        "provenance": sample.provenance,
    } | ({"control": sample.control} if sample.control else {})


def _annotations(
    image_id: int, sample: Sample, labels: LabelSet, ids: Iterator[int]
) -> list[dict[str, Any]]:
    def row(box: Box, **fields: Any) -> dict[str, Any]:
        keys = {"id": next(ids), "image_id": image_id, "category_id": CATEGORY}
        return {**keys, "bbox": box, "area": box.area, "iscrowd": 0, **fields}

    rows = []
    for label in sample.objects:
        mask = {"segmentation": label.mask, "area": label.area} if labels == "tight" else {}
        rows.append(row(label.box_in(labels), concept=label.concept, **mask))
    for box in sample.crowd_in(labels):
        # As run lengths, these rectangles would be most of the file.
        corners = [box.x, box.y, box.right, box.y, box.right, box.bottom, box.x, box.bottom]
        rows.append(row(box, iscrowd=1, segmentation=[corners]))
    return rows
