"""Which of the truth's images a row means, by id, file name, stem or path."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from ...core.errors import UserError, log, plural
from ..truth import Indices, Truth
from .rows import Rows

T = TypeVar("T")

_Key = int | str | tuple[str] | None
"""An `image_id`; or, in a tuple, what can only be a name."""

_UNKNOWN, _AMBIGUOUS = -1, -2
# Not any ending: `frame.002` is a stem, and another image than `frame`.
_EXTENSION = re.compile(r"\.(png|jpe?g|jp2|bmp|webp|tiff?|p[bgp]m|gif|avif|heic)\Z")


class Found(NamedTuple):
    image: Indices
    rival: Indices | None
    """Where the rows would belong if their ids were numeric stems, should that fit them all too."""


class Images:
    def __init__(self, truth: Truth) -> None:
        self.truth = truth

    def knows(self, name: str) -> bool:
        return self._named(name) != _UNKNOWN

    def find(self, rows: Rows) -> Found:
        keys: Sequence[_Key] = rows.ids or [None] * len(rows.scores)
        if any(rows.names):
            keys = [(name,) if name else key for name, key in zip(rows.names, keys, strict=True)]
        plain = {key: self._position(key) for key in set(keys)}
        # Ultralytics and spreadsheets turn the stem `0007` into 7. That goes for all rows or none.
        # No stem is one of a release's ids.
        as_stems = plain
        is_settled = self.truth.release and _UNKNOWN not in plain.values()
        if not is_settled and self._by_number:
            as_stems = {key: self._numbered(key, position) for key, position in plain.items()}
        stems_fit = as_stems != plain and min(as_stems.values()) >= 0
        if stems_fit and _UNKNOWN in plain.values():
            log.info(f"{rows.path}: its numbers for images were read as the stems of file names.")
            plain, stems_fit = as_stems, False
        image = _spread(plain, keys)
        if (image < 0).any():
            raise self._not_found(rows, keys, image)
        _check_one_path_each(rows, keys, plain)
        return Found(image, _spread(as_stems, keys) if stems_fit else None)

    def _position(self, key: _Key) -> int:
        if isinstance(key, tuple):
            return self._named(*key)
        as_id = self._by_id.get(str(key), _UNKNOWN)
        as_name = self._named(key) if isinstance(key, str) else _UNKNOWN
        if _UNKNOWN in (as_id, as_name):
            return as_name if as_id == _UNKNOWN else as_id
        return as_id if as_id == as_name or self.truth.images[as_id].id == key else _AMBIGUOUS

    def _named(self, name: str) -> int:
        parts = _parts(name)
        # `night/07.png` is not `day/07.png` to a truth that has both folders.
        needs_folder = len(parts) > 1 and parts[-2] in self._folders
        for tail in _tails(parts)[: -1 if needs_folder else None]:
            for spelling in (tail, _EXTENSION.sub("", tail)):
                if spelling in self._by_name:
                    return self._by_name[spelling]
        return _UNKNOWN

    def _numbered(self, key: _Key, otherwise: int) -> int:
        text = _text(key)
        if not text.isdecimal() or (otherwise >= 0 and isinstance(key, tuple)):
            return otherwise
        return otherwise if text[0] == "0" and text != "0" else self._by_number.get(text, _UNKNOWN)

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {str(image.id): position for position, image in enumerate(self.truth.images)}

    @cached_property
    def _paths(self) -> list[list[str]]:
        return [_parts(image.file_name) for image in self.truth.images]

    @cached_property
    def _folders(self) -> set[str]:
        return {parts[-2] for parts in self._paths if len(parts) > 1}

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return _index({*_tails(it), *_tails([*it[:-1], _stem(it)])} - {""} for it in self._paths)

    @cached_property
    def _by_number(self) -> dict[str, int]:
        stems = (_stem(it.file_name.replace("\\", "/").split("/")) for it in self.truth.images)
        return _index([stem.lstrip("0") or "0"] if stem.isdecimal() else [] for stem in stems)

    def _not_found(self, rows: Rows, keys: Sequence[_Key], image: Indices) -> UserError:
        row, first = int((image < 0).argmax()), self.truth.images[0]
        key = keys[row]
        cause, doubt = "is not in", "Were the predictions made on another release? If not, give"
        if image[row] == _AMBIGUOUS:
            cause, doubt = "could be several images of", "Give"
        return UserError(
            f"{rows.place(row)}: the image {key[0] if isinstance(key, tuple) else key!r} {cause} "
            f"the ground truth ({plural(int((image < 0).sum()), 'row')} like this).\n"
            f"{doubt} each row the `image_id` or whole `file_name` that it has there, such as "
            f"{first.id!r} or {first.file_name!r}."
        )


def _check_one_path_each(rows: Rows, keys: Sequence[_Key], positions: dict[_Key, int]) -> None:
    """Files of one name in two folders are two pictures, and the truth has only one of them."""
    paths = [
        (at, _parts(_text(key))[-2::-1], key) for key, at in positions.items() if _is_path(key)
    ]
    seen: dict[int, tuple[list[str], _Key]] = {}
    for position, folders, key in sorted(paths, key=lambda it: (-len(it[1]), it[1])):
        longest, other = seen.setdefault(position, (folders, key))
        if longest[: len(folders)] != folders:
            raise UserError(
                f"{rows.place(max(keys.index(key), keys.index(other)))}: {_text(key)!r} and "
                f"{_text(other)!r} are one image in the ground truth.\n"
                "Does the file hold two runs, or two releases? Keep the rows of one."
            )


def _is_path(key: _Key) -> bool:
    return not isinstance(key, int) and ("/" in _text(key) or "\\" in _text(key))


def _text(key: _Key) -> str:
    return key[0] if isinstance(key, tuple) else str(key)


def _parts(file_name: str) -> list[str]:
    path = unicodedata.normalize("NFC", file_name.strip()).replace("\\", "/").casefold()
    return [part for part in path.split("/") if part not in ("", ".")] or [""]


def _stem(parts: Sequence[str]) -> str:
    return parts[-1].rpartition(".")[0] or parts[-1]


def _tails(parts: Sequence[str]) -> list[str]:
    """From the whole path down to the name: the more exact first."""
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _index(spellings_of_each: Iterable[Iterable[str]]) -> dict[str, int]:
    index: dict[str, int] = {}
    for position, spellings in enumerate(spellings_of_each):
        for spelling in spellings:
            index[spelling] = _AMBIGUOUS if spelling in index else position
    return index


def _spread(positions: dict[T, int], keys: Sequence[T]) -> Indices:
    return np.fromiter(map(positions.__getitem__, keys), np.intp, len(keys))
