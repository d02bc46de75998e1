"""A release as plain COCO files."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from ...core.files import atomic_file
from ...core.records import write_json_list
from .. import coco_classes
from ..geometry import Box
from ..samples import LabelSet, Sample
from ..sharing.licences import scene_terms
from .release import Release

CATEGORY = 1
ANNOTATION_FILES: dict[LabelSet, str] = {
    "tight": "annotations.json",
    "paper": "annotations-paper.json",
}


def write_annotations(
    release: Release,
    labels: LabelSet,
    path: Path,
    samples: dict[int, Sample] | None = None,
    suffix: str = ".png",
) -> None:
    """Of all samples, or of these by image id. Only the whole can stand in for its release."""
    numbered = (samples or release.by_image_id).items()
    info: dict[str, Any] = {
        "description": str(release.identity),
        "version": release.identity.version,
    }
    if len(numbered) == len(release):
        info["oddroad"] = {"release": release.identity, "labels": labels}
        if search := release.manifest.origin.search:
            info["oddroad"]["search"] = search
    classes = coco_classes.IDS if release.is_scrod else {"object": CATEGORY}
    licence = scene_terms(release.manifest.origin.scenes, release.scenes).licence
    head = {
        "info": info,
        "licenses": [{"id": 1, "name": licence or "not declared", "url": ""}],
        "categories": [
            {"id": number, "name": it, "supercategory": "object"} for it, number in classes.items()
        ],
    }
    ids = count(1)
    with atomic_file(path) as file:
        file.write(msgspec.json.encode(head)[:-1] + b',\n"images":')
        write_json_list(file, ([_image(release, *each, suffix)] for each in numbered))
        file.write(b',\n"annotations":')
        write_json_list(file, (_annotations(*each, labels, ids) for each in numbered))
        file.write(b"}\n")


def _image(release: Release, image_id: int, sample: Sample, suffix: str) -> dict[str, Any]:
    scene = release.scenes[sample.scene]
    image = {
        "id": image_id,
        "file_name": f"{sample.id}{suffix}",
        "width": scene.width,
        "height": scene.height,
        "license": 1,
        "scene": scene.id,
        "group": scene.group,
        "provenance": sample.provenance,
    }
    if sample.trial:
        trial = msgspec.to_builtins(sample.trial)
        image |= {"attributes": trial.pop("attributes"), "trial": trial}
    return image | ({"control": sample.control} if sample.control else {})


def _annotations(
    image_id: int, sample: Sample, labels: LabelSet, ids: Iterator[int]
) -> list[dict[str, Any]]:
    category = coco_classes.IDS[coco_classes.CAR] if sample.trial else CATEGORY

    def row(box: Box, **fields: Any) -> dict[str, Any]:
        keys = {"id": next(ids), "image_id": image_id, "category_id": category}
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
