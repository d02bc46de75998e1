"""An entry: one Parquet file of raw predictions, with its description in the file's metadata."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..benchmark.predictions import Predictions
from ..benchmark.run import DetectorSettings
from ..benchmark.versions import Sha256
from ..core.errors import UserError
from ..core.models import ModelRef
from ..core.records import Record
from .limits import MAX_PROMPTS, Limits, Refused
from .text import MAX_NAME, check_impersonal, check_line, check_link, printable, tidy, without_path

_KEY = b"oddroad"
_BOX = ("x", "y", "width", "height")
_COLUMNS = [("prompt", pa.int32()), ("image", pa.int32())]
_COLUMNS += [(column, pa.float64()) for column in (*_BOX, "score")]
_MAX_LINKS, _MAX_CLASSES, _MAX_PROMPT, _MAX_PIXEL = 5, 10_000, 4000, 1e12
_UPSET = (pa.ArrowException, OSError, ValueError, ArithmeticError, LookupError, RecursionError)

Precision = Literal["fp32", "bf16", "fp16", "int8", "mixed"]


class About(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What an author says of an entry. Nothing here is checked against the predictions."""

    version: str | None = None
    links: tuple[str, ...] = ()
    licence: str | None = None
    precision: Precision | None = None
    """For predictions files. A run has recorded its own."""
    training_data: str | None = None
    trained_on_scenes: bool = False
    run_by: str | None = None

    def check(self) -> None:
        if len(self.links) > _MAX_LINKS:
            raise UserError(f"--link may be given {_MAX_LINKS} times at most.")
        texts = [
            ("--version", self.version),
            ("--licence", self.licence),
            ("--training-data", self.training_data),
            ("--run-by", self.run_by),
            *(("--link", it) for it in self.links),
        ]
        for option, text in texts:
            if text is not None:
                check_line(option, text)
                check_impersonal(option, text)
        for link in self.links:
            check_link(link)


class Entry(Record, frozen=True, omit_defaults=True):
    """It has no place for `verified`, which is the maintainer's word and kept elsewhere."""

    name: str
    fingerprint: Sha256
    detector: DetectorSettings | None
    """None for predictions files that name no prompts."""
    about: About = About()
    account: str | None = None
    """Who may replace it by a pull request: `hf:LOGIN` or `git:LOGIN`."""
    classes: tuple[str, ...] = ()
    """On SCROD, what the column `label` counts in."""

    @property
    def prompts(self) -> tuple[str, ...]:
        return self.detector.prompts if self.detector else ()

    def check(self) -> None:
        check_line("--name", self.name, MAX_NAME)
        if self.name != tidy(self.name):
            raise UserError("--name has spaces to spare, or is not in Unicode's form NFC.")
        self.about.check()
        if self.account is not None:
            check_line("The login", self.account, MAX_NAME)
        if len(self.prompts) > MAX_PROMPTS or len(self.classes) > _MAX_CLASSES:
            raise UserError(f"It may have {MAX_PROMPTS} prompts and {_MAX_CLASSES:,} classes.")
        texts = [*self.prompts, *self.classes]
        if detector := self.detector:
            texts += [detector.name, detector.precision]
            texts += msgspec.structs.astuple(detector.model) if detector.model else ()
        if any(len(it) > _MAX_PROMPT or not tidy(it).isprintable() for it in texts):
            raise UserError(
                f"A prompt, class or model has {_MAX_PROMPT} printable letters at most."
            )


def public(detector: DetectorSettings) -> DetectorSettings:
    model = detector.model and ModelRef(*map(without_path, msgspec.structs.astuple(detector.model)))
    return msgspec.structs.replace(detector, name=without_path(detector.name), model=model)


def encode_entry(entry: Entry, per_prompt: Sequence[Predictions]) -> bytes:
    capped = [each.capped() for each in per_prompt]
    labelled = [each.labels.astype(str) for each in capped if each.labels is not None]
    classes = np.unique(np.concatenate(labelled)) if labelled else np.empty(0, str)
    entry = msgspec.structs.replace(entry, classes=tuple(classes.tolist()))
    schema = _schema(entry).with_metadata({_KEY: msgspec.json.encode(entry)})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink, schema, compression="zstd", use_dictionary=False, write_page_checksum=True
    ) as writer:
        for number, rows in enumerate(capped):
            columns = [np.full(len(rows), number), rows.image, *rows.boxes.T, rows.scores]
            columns += [np.searchsorted(classes, labelled[number])] if entry.classes else []
            if len(rows):
                writer.write_table(pa.table(columns, schema=schema))
    return sink.getvalue().to_pybytes()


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
            self.entry = msgspec.structs.replace(self.entry, detector=stored and public(stored))
            self.names_a_path = stored != self.entry.detector
            if not schema.equals(_schema(self.entry)):
                raise Refused(f"its columns are not {', '.join(_schema(self.entry).names)}")
            if self.entry.fingerprint != fingerprint:
                raise Refused("it was made on another release than its folder's")

    @classmethod
    def read(cls, path: Path, fingerprint: str, images: int) -> "EntryFile":
        with blamed_on(path.name):
            return cls(path.name, Limits.of(images).read(path), fingerprint, images)

    def predictions(self) -> list[Predictions]:
        entry = self.entry
        with blamed_on(self.name):
            table = self._file.read(use_threads=False)
            if any(column.null_count for column in table.columns):
                raise Refused("it has empty cells")
            prompt, image, *numbers = (column.to_numpy() for column in table.columns)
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
                    raise Refused(f"row {sound.argmin() + 1:,} has {fault}")
        columns = [image.astype(np.intp), boxes, scores]
        if entry.classes or not len(image):
            columns.append(np.array(entry.classes, object)[label])
        return [
            Predictions.ordered(text, *(each[prompt == number] for each in columns))
            for number, text in enumerate(entry.prompts or [None])
        ]


def _schema(entry: Entry) -> pa.Schema:
    return pa.schema([*_COLUMNS, *([("label", pa.int32())] if entry.classes else [])])
