"""A stranger's Parquet file is measured before any of its rows is read."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from ...benchmark.predictions import MAX_BOXES
from .thrift import BINARY, I32, I64, LIST, STRUCT, Place, read_struct

MAX_PROMPTS = 20
MAX_BYTES = 512 * 2**20

_MAX_ROWS = 20_000_000
_MAX_PAGES = 100_000
_MAX_FOOTER = 2**20
_ROW_BYTES = 80  # 52 of numbers, and room for their encoding
_MAX_HEADER = 1024

# Field numbers in parquet.thrift: of the file, a row group, a chunk, its column, and a page.
_ROW_GROUPS, _ENCRYPTION = 4, 8
_COLUMNS, _NUM_ROWS = 1, 3
_META_DATA = 3
_NUM_VALUES, _TOTAL_PACKED, _PAGE_OFFSETS = 5, 7, (9, 11)
_UNPACKED, _PACKED = 2, 3

_GROUP = (_ROW_GROUPS, 0)
_COLUMN = (*_GROUP, _COLUMNS, 0, _META_DATA)
_PAGE: dict[Place, int] = {(_UNPACKED,): I32, (_PACKED,): I32}
_FOOTER: dict[Place, int] = {
    **dict.fromkeys([(_ROW_GROUPS,), (*_GROUP, _COLUMNS)], LIST),
    _COLUMN: STRUCT,
    (*_GROUP, _NUM_ROWS): I64,
    **{(*_COLUMN, field): I64 for field in (_NUM_VALUES, _TOTAL_PACKED, *_PAGE_OFFSETS)},
    # The items of every list: pyarrow reads those as it expects them, whatever the file says.
    **{(field, 0): STRUCT for field in (2, _ROW_GROUPS, 5, 7)},
    **{(*_GROUP, field, 0): STRUCT for field in (_COLUMNS, 4)},
    **{
        (*_COLUMN, field, 0): it for field, it in {2: I32, 3: BINARY, 8: STRUCT, 13: STRUCT}.items()
    },
    **{(*_COLUMN, *at, 0): it for at, it in {(16, 2): I64, (16, 3): I64, (17, 2): I32}.items()},
}


class Refused(ValueError):
    """Its text is a cause, without the file's name."""


class Limits(NamedTuple):
    rows: int
    size: int

    @classmethod
    def of(cls, images: int) -> Self:
        rows = min(images * MAX_BOXES * MAX_PROMPTS, _MAX_ROWS)
        return cls(rows, min(_MAX_FOOTER + rows * _ROW_BYTES, MAX_BYTES))

    def check_size(self, size: int) -> None:
        if size > self.size:
            raise Refused(f"it has {size:,} bytes, and the limit is {self.size:,}")

    def read(self, path: Path) -> bytes:
        if path.is_symlink() or not path.is_file():
            raise Refused("it is no plain file")
        self.check_size(path.stat().st_size)
        return path.read_bytes()

    def opened(self, data: bytes) -> pq.ParquetFile:
        if not data.endswith(b"PAR1"):
            raise Refused("it is cut short, or no Parquet file")
        if (length := int.from_bytes(data[-8:-4], "little")) > _MAX_FOOTER:
            raise Refused(f"its description is over the limit of {_MAX_FOOTER:,} bytes")
        # pyarrow's own `row_group().column()` aborts the process on some damaged footers.
        footer = _struct(BytesIO(data[-8 - length : -8]), _FOOTER, "its footer")
        groups = footer.get(_ROW_GROUPS, [])
        chunks = [chunk for group in groups for chunk in group.get(_COLUMNS, [])]
        if any(_ENCRYPTION in each for each in (footer, *chunks)):
            raise Refused("it is encrypted")
        file = pq.ParquetFile(
            pa.BufferReader(data),
            page_checksum_verification=True,
            thrift_string_size_limit=_MAX_FOOTER,
            thrift_container_size_limit=10_000,
        )
        rows = sum(abs(group[_NUM_ROWS]) for group in groups)
        if rows != file.metadata.num_rows:
            raise Refused("its footer has two counts of its rows")
        if rows > self.rows:
            raise Refused(f"it has {rows:,} rows, and the limit is {self.rows:,}")
        room, pages = _MAX_FOOTER + rows * _ROW_BYTES, 0
        for group in groups:
            for column in (chunk.get(_META_DATA, {}) for chunk in group[_COLUMNS]):
                if column.get(_NUM_VALUES) != group[_NUM_ROWS]:
                    raise Refused("a column does not have one value for each row")
                for size in _page_sizes(data, column):
                    room, pages = room - size, pages + 1
                    if room < 0 or pages > _MAX_PAGES:
                        raise Refused(f"it unpacks to more than its {rows:,} rows can need")
        return file


def _page_sizes(data: bytes, column: dict[int, Any]) -> Iterator[int]:
    """The reader allocates what each page's header says, whatever totals the footer claims."""
    # Format 1 has groups with no rows, and so with no data page.
    at = min(filter(None, map(column.get, _PAGE_OFFSETS)), default=0)
    end = at + column[_TOTAL_PACKED]
    if not 0 <= at <= end <= len(data):
        raise Refused("a column lies outside the file")
    while at < end:
        fields = _struct(header := BytesIO(data[at : at + _MAX_HEADER]), _PAGE, "a page")
        unpacked, packed = fields.get(_UNPACKED, -1), fields.get(_PACKED, -1)
        if not (0 <= unpacked < 2**31 and 0 <= packed < 2**31):
            raise Refused("a page is damaged")
        yield unpacked
        at += header.tell() + packed


def _struct(stream: BytesIO, kinds: dict[Place, int], what: str) -> dict[int, Any]:
    try:
        return read_struct(stream, kinds)
    except ValueError:
        raise Refused(f"{what} is damaged") from None
