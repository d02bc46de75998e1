"""Typed records, and their JSON form."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from .errors import UserError, unknown
from .files import read_bytes

T = TypeVar("T")
R = TypeVar("R", bound="Record")

MAX_NESTING = 32


class Record(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Something that oddroad stores. A misspelt or missing key is an error."""


def to_json(value: object) -> bytes:
    """JSON laid out for people."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def from_json(data: bytes, shape: type[T] | Any, path: Path) -> T:
    try:
        encoding = json.detect_encoding(data)
        text = data if encoding == "utf-8" else data.decode(encoding)  # a copy doubles the memory
        return msgspec.json.decode(text, type=shape, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{path} has the wrong content: {error}.") from error
    except (ValueError, RecursionError) as error:
        # Python writes NaN, which is not JSON. Let it in, so that its row can be named.
        if not _is_ours(shape):
            with suppress(ValueError, RecursionError):
                return msgspec.convert(json.loads(data), shape, strict=False)
        raise UserError(f"{path} is not valid JSON: {error}.") from error


def _is_ours(shape: object) -> bool:
    """Such a file holds no NaN, and Python's parser would let half a character through."""
    return isinstance(shape, type) and issubclass(shape, Record)


def read_json(path: Path, shape: type[T] | Any, cure: str = "") -> T:
    try:
        return from_json(read_bytes(path), shape, path)
    except UserError as error:
        raise UserError(f"{error}\n{cure}".strip()) from error


def check_nesting(value: object, path: Path) -> None:
    """A parser allows deeper tables than the code that walks them later has stack for."""
    level: list[Any] = [value]
    for _ in range(MAX_NESTING + 1):
        level = [part for each in level for part in _parts(each)]
    if level:
        raise UserError(f"{path} is nested deeper than the limit of {MAX_NESTING} levels.")


def _parts(value: object) -> Iterable[Any]:
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.astuple(value)
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list | tuple) else ()


def write_json_list(file: BinaryIO, parts: Iterable[list[Any]]) -> None:
    """Write the parts as one JSON list, without holding them all."""
    file.write(b"[")
    for index, part in enumerate(filter(None, parts)):
        file.write((b",\n" if index else b"") + msgspec.json.encode(part)[1:-1])
    file.write(b"]")


def settings_from(
    table: Mapping[str, Any], shape: type[R], prefix: str = "", among: Iterable[type[Record]] = ()
) -> R:
    """Validate settings that a user typed. `prefix` is the table's place, such as `painter.`.

    `among` are other records that take their settings from the same table.
    """
    known = {prefix + field for each in (shape, *among) for field in each.__struct_fields__}
    for key in table:
        if prefix + key not in known:
            raise unknown("setting", prefix + key, known)
    try:
        own = {key: table[key] for key in shape.__struct_fields__ if key in table}
        return msgspec.convert(own, shape, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        key = place.rstrip("`")
        name = (prefix + key).rstrip(".") or "the recipe"
        if choices := _choices(get_type_hints(shape).get(key)):
            cause += f". Choose from: {', '.join(choices)}"
        raise UserError(f"Wrong setting in {name}: {cause}.") from error


def _choices(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [choice for part in get_args(kind) for choice in _choices(part)]


def differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    """Where two JSON values differ, as phrases such as `seed: was 0, now 1`."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    elif old != new:
        yield f"{name}: was {old!r}, now {new!r}"
