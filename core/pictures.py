"""Pictures as arrays: reading users' files, and storing them losslessly under a content hash."""

import hashlib
import io
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from .errors import UserError
from .files import read_bytes, write_atomic

Pixels = NDArray[np.uint8]
"""Rows × columns, with a third axis for RGB or RGBA."""

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".tif", ".tiff", ".gif")
MAX_PIXELS = 64_000_000
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF")
_DAMAGED_EXIF = (SyntaxError, struct.error)  # a viewer shows such a picture as it is stored


def _decode(data: bytes, name: object, cure: str) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
        image.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        is_foreign = isinstance(error, Image.UnidentifiedImageError)
        cause = f"it is not an image in {', '.join(_FORMATS)}" if is_foreign else error
        raise UserError(f"Cannot read {name}: {cause}. {cure}") from error
    return image


def open_picture(path: Path) -> Image.Image:
    """A user's picture, turned upright as a viewer shows it."""
    image = _decode(read_bytes(path), path, "Replace the file, or remove it.")
    with suppress(*_DAMAGED_EXIF):
        ImageOps.exif_transpose(image, in_place=True)
    return image


def exif_turn(path: Path) -> int:
    """By how many degrees `open_picture` turns a readable picture, mirrored or not."""
    with suppress(*_DAMAGED_EXIF), Image.open(path, formats=_FORMATS) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        return {3: 180, 4: 180, 5: 90, 6: 90, 7: 90, 8: 90}.get(orientation, 0)
    return 0


def check_fits(path: Path, pixels: Pixels, labels: str, shape: tuple[int, ...]) -> None:
    """Refuse labels of another size than their picture. `labels` starts the sentence."""
    if pixels.shape[:2] == shape:
        return
    cure = "Make the two one size, or remove the picture."
    if pixels.shape[:2] == shape[::-1] and exif_turn(path) == 90:
        cure = "Its EXIF tag turns the picture, and not its labels. Turn those, or remove the tag."
    raise UserError(
        f"{labels} {shape[1]} × {shape[0]}, but the picture {path} is "
        f"{pixels.shape[1]} × {pixels.shape[0]}. {cure}"
    )


def read_picture(path: Path, mode: str = "RGB") -> Pixels:
    image = open_picture(path)
    if image.mode in ("I", "F"):  # nothing says which value is white
        raise UserError(f"{path} has 32 bits a pixel. Save it with 8 or 16.")
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == mode else image.convert(mode))


def pixel_hash(pixels: Pixels) -> str:
    """Names the decoded pixels, so that no encoder's version can change it."""
    state = hashlib.sha256("x".join(map(str, pixels.shape)).encode())
    state.update(np.ascontiguousarray(pixels).data)
    return state.hexdigest()[:32]


def encode_png(pixels: Pixels) -> bytes:
    buffer = io.BytesIO()
    # On photos, run-length deflate is several times faster than the default, and about as small.
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def encode_jpeg(pixels: Pixels, quality: int) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality, subsampling=0)
    return buffer.getvalue()


def decode_stored(data: bytes, key: str, name: object, cure: str = "") -> Pixels:
    pixels = np.asarray(_decode(data, name, cure))
    if pixel_hash(pixels) != key:
        raise UserError(f"The pixels of {name} have changed. {cure}")
    return pixels


class PictureStore:
    """A folder of PNG files, each named by the hash of its pixels."""

    def __init__(self, folder: Path, cure: str) -> None:
        self._folder = folder
        self._cure = cure

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.png"

    def __contains__(self, key: str) -> bool:
        return self._path(key).exists()

    def put(self, pixels: Pixels) -> str:
        key = pixel_hash(pixels)
        if key not in self:
            write_atomic(self._path(key), encode_png(pixels))
        return key

    def take_from(self, other: "PictureStore", key: str) -> None:
        if key not in self:
            write_atomic(self._path(key), other.read(key)[0])

    def get(self, key: str) -> Pixels:
        return self.read(key)[1]

    def read(self, key: str) -> tuple[bytes, Pixels]:
        """The file and its pixels, checked against the key."""
        data = self.file(key)
        return data, decode_stored(data, key, self._path(key), self._cure)

    def file(self, key: str) -> bytes:
        if key not in self:
            raise UserError(f"{self._path(key)} is missing. {self._cure}")
        return read_bytes(self._path(key))
