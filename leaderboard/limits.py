"""A stranger's Parquet file is measured before any of its rows is read."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from ..benchmark.predictions import MAX_BOXES

MAX_PROMPTS = 20
MAX_BYTES = 512 * 2**20

_MAX_ROWS = 20_000_000
_MAX_PAGES = 100_000
_MAX_FOOTER = 2**20
_ROW_BYTES = 80  # 52 of numbers, and room for their encoding
_MAX_HEADER = 1024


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
        if int.from_bytes(data[-8:-4], "little") > _MAX_FOOTER:
            raise Refused(f"its description is over the limit of {_MAX_FOOTER:,} bytes")
        file = pq.ParquetFile(
            pa.BufferReader(data),
            page_checksum_verification=True,
            thrift_string_size_limit=_MAX_FOOTER,
            thrift_container_size_limit=10_000,
        )
        groups = [file.metadata.row_group(at) for at in range(file.metadata.num_row_groups)]
        rows = sum(abs(group.num_rows) for group in groups)
        if rows > self.rows:
            raise Refused(f"it has {rows:,} rows, and the limit is {self.rows:,}")
        room, pages = _MAX_FOOTER + rows * _ROW_BYTES, 0
        for group in groups:
            for column in map(group.column, range(group.num_columns)):
                if column.num_values != group.num_rows:
                    raise Refused("a column does not have one value for each row")
                for size in _page_sizes(data, column):
                    room, pages = room - size, pages + 1
                    if room < 0 or pages > _MAX_PAGES:
                        raise Refused(f"it unpacks to more than its {rows:,} rows can need")
        return file


def _page_sizes(data: bytes, column: pq.ColumnChunkMetaData) -> Iterator[int]:
    """The reader allocates what each page's header says, whatever totals the footer claims."""
    # Format 1 has groups with no rows, and so with no data page.
    at = min(filter(None, (column.data_page_offset, column.dictionary_page_offset)), default=0)
    end = at + column.total_compressed_size
    if not 0 <= at <= end <= len(data):
        raise Refused("a column lies outside the file")
    while at < end:
        header = BytesIO(data[at : at + _MAX_HEADER])
        fields = _numbers(header)
        unpacked, packed = fields.get(2, -1), fields.get(3, -1)
        if not (0 <= unpacked < 2**31 and 0 <= packed < 2**31):
            raise Refused("a page is damaged")
        yield unpacked
        at += header.tell() + packed


def _numbers(header: BytesIO, depth: int = 0) -> dict[int, int]:
    """The whole numbers of a struct in Thrift's compact protocol, by field."""
    found, field = {}, 0
    while mark := _byte(header):
        step, kind = divmod(mark, 16)
        field += step
        if step and kind in (5, 6):
            number = _varint(header)
            found[field] = (number >> 1) ^ -(number & 1)
        elif step and kind == 8:
            header.read(min(_varint(header), _MAX_HEADER))
        elif step and kind == 12 and depth < 2:
            _numbers(header, depth + 1)
        elif not (step and kind in (1, 2)):
            raise Refused("a page is damaged")
    return found


def _varint(header: BytesIO) -> int:
    number = shift = 0
    while (byte := _byte(header)) > 127:
        number, shift = number | (byte & 127) << shift, shift + 7
    return number | byte << shift


def _byte(header: BytesIO) -> int:
    if not (byte := header.read(1)):
        raise Refused("a page is damaged")
    return byte[0]
