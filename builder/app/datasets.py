"""Filling a FiftyOne dataset fast: its schema by FiftyOne's calls, its rows by MongoDB's."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
from bson import ObjectId

from ...core.files import digest
from ...core.seeds import derive_seed

Row = dict[str, Any]


def new_dataset(name: str, fields: Mapping[str, type], colours: Mapping[str, str]) -> fo.Dataset:
    """The fields that have a colour are the ones shown."""
    dataset: Any = fo.Dataset(name, overwrite=True)
    dataset.media_type = "image"
    for field, kind in fields.items():
        if kind is fo.Detections:
            dataset.add_sample_field(field, fo.EmbeddedDocumentField, embedded_doc_type=kind)
        else:
            dataset.add_sample_field(field, kind)
    dataset.app_config.active_fields = fo.ActiveFields(paths=list(colours), exclude=False)
    scheme = [{"path": path, "fieldColor": value} for path, value in colours.items()]
    dataset.app_config.color_scheme = fo.ColorScheme(fields=scheme)
    dataset.save()
    return dataset


def object_id(*names: str) -> ObjectId:
    return ObjectId(digest("\0".join(names).encode())[:24])


def picture_row(dataset: Any, key: ObjectId, path: str, width: int, height: int) -> Row:
    """What every row has. With its size given, FiftyOne never looks for the file."""
    now = datetime.now(UTC)
    return {
        "_dataset_id": dataset._doc.id,
        "_media_type": "image",
        "_rand": derive_seed(str(key)) / 2**53,
        "filepath": path,
        "metadata": {"_cls": "ImageMetadata", "width": width, "height": height},
        "created_at": now,
        "last_modified_at": now,
    }


def detections(*boxes: Row) -> Row:
    rows = [{"_id": ObjectId(), "_cls": "Detection", "tags": [], **box} for box in boxes]
    return {"_cls": "Detections", "detections": rows}
