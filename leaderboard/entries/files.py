"""Writing and reading an entry's Parquet file. Its description lies in the file's metadata."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...benchmark.predictions import Predictions
from ...core.errors import UserError
from .description import Entry, without_paths
from .limits import Limits, Refused
from .text import printable

_KEY = b"oddroad"
_BOX = ("x", "y", "width", "height")
_COLUMNS = [("prompt", pa.int32()), ("image", pa.int32())]
_COLUMNS += [(column, pa.float64()) for column in (*_BOX, "score")]
_MAX_PIXEL = 1e12
_UPSET = (pa.ArrowException, OSError, ValueError, ArithmeticError, LookupError, RecursionError)


def encode_entry(entry: Entry, per_prompt: Sequence[Predictions]) -> bytes:
    capped = [each.capped() for each in per_prompt]
    labelled = [each.labels.astype(str) for each in capped if each.labels is not None]
    classes = np.unique(np.concatenate(labelled)) if labelled else np.empty(0, str)
    entry = msgspec.structs.replace(entry, classes=tuple(classes.tolist()))
    schema = _schema(entry).with_metadata({_KEY: msgspec.json.encode(entry)})
    sink = BytesIO()
    with pq.ParquetWriter(
        sink, schema, compression="zstd", use_dictionary=False, write_page_checksum=True
    ) as writer:
        for number, rows in enumerate(capped):
            columns = [np.full(len(rows), number), rows.image, *rows.boxes.T, rows.scores]
            columns += [np.searchsorted(classes, labelled[number])] if entry.classes else []
            if len(rows):
                writer.write_table(pa.table(columns, schema=schema))
    return sink.getvalue()


class BadEntry(UserError):
    def __init__(self, file: str, cause: str) -> None:
        self.file, self.cause = printable(file), printable(cause).rstrip(".")
        super().__init__(
            f"{self.file} is no sound entry: {self.cause}. Replace it, or withdraw it."
        )


@contextmanager
def blamed_on(file: str) -> Iterator[None]:
    """Faults name the file alone, since a page or a comment may quote them."""
    try:
        yield
    except BadEntry:
        raise
    except (UserError, *_UPSET) as error:
        raise BadEntry(file, getattr(error, "strerror", None) or str(error)) from error


class EntryFile:
    """It has passed the limits, and its description is sound. Rows are read when asked for."""

    def __init__(self, name: str, data: bytes, fingerprint: str, images: int) -> None:
        self.name, self._images = name, images
        with blamed_on(name):
            (limits := Limits.of(images)).check_size(len(data))
            self._file = limits.opened(data)
            schema = self._file.schema_arrow
            if _KEY not in (schema.metadata or {}):
                raise Refused("it has no description, so oddroad did not write it")
            self.entry = msgspec.json.decode(schema.metadata[_KEY], type=Entry)
            self.entry.check()
            stored = self.entry.detector  # format 1 kept a model's path
            shown = stored and without_paths(stored)
            self.entry = msgspec.structs.replace(self.entry, detector=shown)
            self.names_a_path = shown != stored
            if not schema.equals(_schema(self.entry)):
                raise Refused(f"its columns are not {', '.join(_schema(self.entry).names)}")
            if self.entry.fingerprint != fingerprint:
                raise Refused("it was made on another release than its folder's")

    def predictions(self) -> list[Predictions]:
        with blamed_on(self.name):
            prompt, image, boxes, scores, label = self._rows()
        names, found = np.array(self.entry.classes, object), []
        for number, text in enumerate(self.entry.prompts or [None]):
            rows = np.flatnonzero(prompt == number)
            if len(rows) and rows[-1] - rows[0] < len(rows):  # as we write them: it needs no copy
                rows = slice(rows[0], rows[-1] + 1)
            labels = names[label[rows]] if self.entry.classes or not len(image) else None
            found.append(Predictions.ordered(text, image[rows], boxes[rows], scores[rows], labels))
        return found

    def _rows(self) -> list[np.ndarray]:
        """Read in pieces: whole, the table and its copies would take three times the memory."""
        count, seen = self._file.metadata.num_rows, 0
        columns = [np.empty(count, it) for it in (np.int8, np.intp, "4f8", float, np.int32)]
        for batch in self._file.iter_batches(use_threads=False):
            for whole, piece in zip(columns, self._columns(batch, seen), strict=True):
                whole[seen : seen + len(piece)] = piece
            seen += len(batch)
        if seen != count:  # a damaged page may be skipped in silence
            raise Refused("it lacks some of its rows")
        return columns

    def _columns(self, batch: pa.RecordBatch, seen: int) -> list[Any]:
        entry = self.entry
        if any(column.null_count for column in batch.columns):
            raise Refused("it has empty cells")
        prompt, image, *numbers = (column.to_numpy() for column in batch.columns)
        boxes, scores = np.column_stack(numbers[:4]), numbers[4]
        label = numbers[5] if entry.classes else np.zeros_like(image)
        for fault, sound in {
            "a box that is not finite": (np.abs(boxes) < _MAX_PIXEL).all(axis=1),
            "a negative size": (boxes[:, 2:] >= 0).all(axis=1),
            "a score that is not finite": np.isfinite(scores),
            "an unknown image": (image >= 0) & (image < self._images),
            "an unknown prompt": (prompt >= 0) & (prompt < max(1, len(entry.prompts))),
            "an unknown class": (label >= 0) & (label < max(1, len(entry.classes))),
        }.items():
            if not sound.all():
                raise Refused(f"row {seen + sound.argmin() + 1:,} has {fault}")
        return [prompt, image, boxes, scores, label]


def _schema(entry: Entry) -> pa.Schema:
    return pa.schema([*_COLUMNS, *([("label", pa.int32())] if entry.classes else [])])
