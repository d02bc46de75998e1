"""Typed records, and their JSON form."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from .errors import UserError, unknown
from .files import read_bytes

T = TypeVar("T")
R = TypeVar("R", bound="Record")


class Record(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Something that oddroad stores. A misspelt or missing key is an error."""


def to_json(value: object) -> bytes:
    """JSON laid out for people."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def from_json(data: bytes, shape: type[T] | Any, path: Path) -> T:
    try:
        text = data.decode(json.detect_encoding(data))
        return msgspec.json.decode(text, type=shape, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{path} has the wrong content: {error}.") from error
    except (ValueError, RecursionError) as error:
        # Python writes NaN, which is not JSON. Let it in, so that its row can be named.
        with suppress(ValueError, RecursionError):
            return msgspec.convert(json.loads(data), shape, strict=False)
        raise UserError(f"{path} is not valid JSON: {error}.") from error


def read_json(path: Path, shape: type[T] | Any) -> T:
    return from_json(read_bytes(path), shape, path)


def write_json_list(file: BinaryIO, parts: Iterable[list[Any]]) -> None:
    """Write the parts as one JSON list, without holding them all."""
    file.write(b"[")
    for index, part in enumerate(filter(None, parts)):
        file.write((b",\n" if index else b"") + msgspec.json.encode(part)[1:-1])
    file.write(b"]")


def settings_from(table: Mapping[str, Any], shape: type[R], prefix: str = "") -> R:
    """Validate settings that a user typed. `prefix` is the table's place, such as `painter.`."""
    known = [prefix + field for field in shape.__struct_fields__]
    for key in table:
        if prefix + key not in known:
            raise unknown("setting", prefix + key, known)
    try:
        return msgspec.convert(table, shape, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        name = (prefix + place.rstrip("`")).rstrip(".") or "the recipe"
        raise UserError(f"Wrong setting in {name}: {cause}.") from error


def differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    """Where two JSON values differ, as phrases such as `seed: was 0, now 1`."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    elif old != new:
        yield f"{name}: was {old!r}, now {new!r}"
