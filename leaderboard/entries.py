"""An entry: one Parquet file of raw predictions, with its description in the file's metadata."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..benchmark.detectors import PROMPTS
from ..benchmark.predictions import Predictions
from ..benchmark.run import DetectorSettings
from ..benchmark.truth import check_boxes
from ..core.errors import UserError
from ..core.files import atomic_file
from ..core.records import Record

_KEY = b"oddroad"
_BOX = ("x", "y", "width", "height")
_SCHEMA = pa.schema(
    [("prompt", pa.int32()), ("image", pa.int32())]
    + [(column, pa.float64()) for column in (*_BOX, "score")]
)


class Entry(Record, frozen=True):
    name: str
    fingerprint: str
    detector: DetectorSettings | None
    """None for predictions files that name no prompts."""

    @property
    def prompts(self) -> tuple[str, ...]:
        return self.detector.prompts if self.detector else ()

    @property
    def is_ranked(self) -> bool:
        """Prompts of one's own could have been chosen on the test set."""
        return sorted(self.prompts) in ([], sorted(PROMPTS))


def write_entry(path: Path, entry: Entry, per_prompt: Sequence[Predictions]) -> None:
    schema = _SCHEMA.with_metadata({_KEY: msgspec.json.encode(entry)})
    with (
        atomic_file(path) as file,
        pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer,
    ):
        for number, rows in enumerate(each.capped() for each in per_prompt):
            columns = [np.full(len(rows), number), rows.image, *rows.boxes.T, rows.scores]
            writer.write_table(pa.table(columns, schema=schema))


def read_entry(path: Path, fingerprint: str, images: int) -> tuple[Entry, list[Predictions]]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            metadata, table = (
                file.schema_arrow.metadata or {},
                file.read(_SCHEMA.names).cast(_SCHEMA),
            )
        entry = msgspec.json.decode(metadata[_KEY], type=Entry)
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise UserError(f"{path} is no readable entry: {error}. Remove it.") from error
    prompt, image, *sides, scores = (column.to_numpy() for column in table.columns)
    boxes = np.column_stack(sides)
    check_boxes(path, "row", boxes)
    sound = np.isfinite(scores) & (image >= 0) & (image < images)
    if entry.fingerprint != fingerprint or not sound.all():
        raise UserError(f"{path} does not hold predictions for its folder's release. Remove it.")
    image = image.astype(np.intp)
    return entry, [
        Predictions.ordered(text, *(each[prompt == number] for each in (image, boxes, scores)))
        for number, text in enumerate(entry.prompts or [None])
    ]
