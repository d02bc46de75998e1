"""Images and their labels in Parquet shards, sized for the Hub and its viewer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.engine import Stage, one_by_one, stop_if_cancelled
from ...core.files import atomic_file
from ..geometry import Box, Rle
from ..releases.verifying import mask_faults
from ..samples import Sample
from .layouts import Frames

T = TypeVar("T")
Row = dict[str, Any]

SHARD_BYTES = 500 * 2**20
GROUP_ROWS, GROUP_BYTES = 100, 64 * 2**20
_MOST_SHARDS = 80  # the Hub advises under 100 files a commit: beyond this, shards grow
_ROW_BYTES = 1000

_BOX = pa.list_(pa.int32(), 4)
_OBJECT = {
    "bbox": _BOX,
    "category": pa.int64(),
    "concept": pa.string(),
    "area": pa.int64(),
    "segmentation": pa.string(),
}
_IMAGE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_TEXT, _NUMBER = pa.string(), pa.int64()


def schema_with(objects: dict[str, Any], **columns: Any) -> pa.Schema:
    """The columns that every table has, and these."""
    lists = pa.struct({name: pa.list_(kind) for name, kind in (_OBJECT | objects).items()})
    shared = {"image": _IMAGE, "id": _TEXT, "objects": lists, "scene": _TEXT, "prompt": _TEXT}
    schema = pa.schema(shared | columns)
    features = {field.name: _feature(field.type) for field in schema}
    features["objects"]["category"]["feature"] = {"names": ["object"], "_type": "ClassLabel"}
    return schema.with_metadata(
        {"huggingface": msgspec.json.encode({"info": {"features": features}})}
    )


def _feature(kind: Any) -> Any:
    """A type as `datasets` spells it. Without this, it would load pictures as bytes."""
    if kind == _IMAGE:
        return {"_type": "Image"}
    if pa.types.is_struct(kind):
        return {field.name: _feature(field.type) for field in kind}
    if pa.types.is_nested(kind):
        length = getattr(kind, "list_size", -1)
        return {"feature": _feature(kind.value_type), "length": length, "_type": "List"}
    return {"dtype": str(kind), "_type": "Value"}


def object_columns(objects: Sequence[tuple[str, Box, Rle]]) -> Row:
    return {
        "bbox": [box for _, box, _ in objects],
        "category": [0] * len(objects),
        "concept": [concept for concept, _, _ in objects],
        "area": [mask.area for _, _, mask in objects],
        "segmentation": [mask.counts for _, _, mask in objects],
    }


@dataclass(frozen=True)
class Shard(Generic[T]):
    """Planned from estimated sizes, so that all names are known before anything is encoded."""

    path: str
    size: int
    items: Sequence[T]
    row: Callable[[T], Row]
    schema: pa.Schema

    def write(self, folder: Path) -> Path:
        # Pictures are compressed already, and their statistics would hold two whole ones.
        others = [name for name in self.schema.names if name != "image"]
        options: Any = {"use_dictionary": False, "write_statistics": others, "compression": "none"}
        with (
            atomic_file(folder / self.path) as file,
            pq.ParquetWriter(file, self.schema, write_page_index=True, **options) as writer,
        ):
            group: list[Row] = []

            def flush() -> None:
                writer.write_table(pa.Table.from_pylist(group, self.schema))
                group.clear()

            def keep(rows: list[Row]) -> None:
                stop_if_cancelled()
                for row in rows:
                    size = sum(len(it["image"]["bytes"]) for it in (*group, row) if it["image"])
                    if len(group) == GROUP_ROWS or (group and size > GROUP_BYTES):
                        flush()
                    group.append(row)

            Stage("Encoding", one_by_one(self.row), batch_size=2).run(self.items, keep=keep)
            flush()
        return folder / self.path


def plan_shards(
    split: str, items: Sequence[T], sizes: Sequence[int], row: Callable[[T], Row], schema: pa.Schema
) -> list[Shard[T]]:
    ends = np.cumsum(np.add(sizes, _ROW_BYTES))
    count = min(-(-ends[-1] // SHARD_BYTES), _MOST_SHARDS)
    cuts = np.unique([0, *np.searchsorted(ends, np.linspace(0, ends[-1], count + 1)[1:], "right")])
    return [
        Shard(
            f"data/{split}-{number:05d}-of-{len(cuts) - 1:05d}.parquet",
            int(ends[end - 1] - (ends[start - 1] if start else 0)),
            items[start:end],
            row,
            schema,
        )
        for number, (start, end) in enumerate(pairwise(cuts))
    ]


def frame_shards(frames: Frames, split: str, samples: dict[int, Sample]) -> list[Shard[Any]]:
    release = frames.release
    stored = release.files.pictures("scenes")
    patches = release.files.pictures("patches")
    sizes = [
        max(
            [
                stored.size(f"{release.scenes[it.scene].pixels}.png"),
                *(patches.size(f"{each.pixels}.png") for each in it.patches),
            ]
        )
        for it in samples.values()
    ]
    trial = release.samples[0].trial
    schema = schema_with(
        {"target": _BOX},
        image_id=_NUMBER,
        width=_NUMBER,
        height=_NUMBER,
        group=_TEXT,
        crowd=pa.list_(_BOX),
        control=_TEXT,
        **({"attributes": pa.struct(dict.fromkeys(trial.attributes, _TEXT))} if trial else {}),
    )
    return plan_shards(split, list(samples.items()), sizes, partial(_frame_row, frames), schema)


def _frame_row(frames: Frames, numbered: tuple[int, Sample]) -> Row:
    image_id, sample = numbered
    scene = frames.release.scenes[sample.scene]
    frames.release.refuse(f"{sample.id}: {it}" for it in mask_faults(sample, scene.frame))
    objects = object_columns([(it.concept, it.box, it.mask) for it in sample.objects])
    return {
        "image": {"bytes": frames.encode(sample), "path": f"{sample.id}{frames.suffix}"},
        "id": sample.id,
        "objects": objects | {"target": [label.target for label in sample.objects]},
        "scene": scene.id,
        "prompt": sample.provenance.prompt,
        "image_id": image_id,
        "width": scene.width,
        "height": scene.height,
        "group": scene.group,
        "crowd": sample.crowd,
        "control": sample.control and sample.control.kind,
        "attributes": sample.trial and sample.trial.attributes,
    }
