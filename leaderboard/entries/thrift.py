"""Thrift's compact protocol, in which a Parquet file describes its columns and pages."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

_TRUE, _FALSE, _BYTE, _I16, I32, I64, _DOUBLE, BINARY, LIST = range(1, 10)
STRUCT = 12
_MAX_DEPTH, _MAX_FIELD = 12, 64

Place = tuple[int, ...]
"""Field numbers from the outermost struct inwards. 0 stands for a list's items."""


def read_struct(stream: BytesIO, kinds: Mapping[Place, int], at: Place = ()) -> dict[int, Any]:
    """Its values by field number. What two readers could differ on raises `ValueError`.

    That is a field given twice, or a value that is not of the kind that `kinds` expects.
    """
    found, field = {}, 0
    while mark := _byte(stream):
        step, kind = divmod(mark, 16)
        field += step
        if not step or field > _MAX_FIELD:
            raise ValueError
        found[field] = _value(stream, kind, kinds, (*at, field))
    return found


def _value(stream: BytesIO, kind: int, kinds: Mapping[Place, int], at: Place) -> Any:
    if kinds.get(at, kind) != kind or len(at) > _MAX_DEPTH:
        raise ValueError
    if kind in (_TRUE, _FALSE) and at[-1]:  # in a list, these would take a byte
        return kind == _TRUE
    if kind in (_I16, I32, I64):
        number = _varint(stream)
        return (number >> 1) ^ -(number & 1)
    if kind in (_BYTE, _DOUBLE):
        return [_byte(stream) for _ in range(1 if kind == _BYTE else 8)]
    if kind == BINARY:
        return stream.read(min(_varint(stream), 2**30))
    if kind == LIST:
        size, inner = divmod(_byte(stream), 16)
        size = size if size < 15 else _varint(stream)
        return [_value(stream, inner, kinds, (*at, 0)) for _ in range(size)]
    if kind == STRUCT:
        return read_struct(stream, kinds, at)
    raise ValueError


def _varint(stream: BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        number |= ((byte := _byte(stream)) & 127) << shift
        if byte < 128:
            return number
    raise ValueError


def _byte(stream: BytesIO) -> int:
    if not (byte := stream.read(1)):
        raise ValueError
    return byte[0]
