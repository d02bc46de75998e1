"""Cut-outs from the CC0 pictures that ship inside scikit-image."""

from pathlib import Path

import cv2
import numpy as np
from skimage import data

from ...core.files import PathLike, write_atomic
from ...core.pictures import encode_png

OBJECTS_CREDIT = "scikit-image's CC0 pictures, by Rachel Michetti, Andreas Preuss and CC0Textures"
"""Whom to credit for the cut-outs of `draw_objects`."""


def draw_objects(folder: PathLike) -> Path:
    """Write RGBA cut-outs in the layout of `--objects`."""
    makers = {"cup": _cup, "horse": _horse, "boulder": _boulder, "bale": _bale, "bricks": _bricks}
    for name, make in makers.items():
        rgb, shape = make()
        alpha = cv2.GaussianBlur(shape.astype(np.float32), (0, 0), 1) * 255
        pixels = np.pad(np.dstack([rgb, alpha]).clip(0, 255), ((4, 4), (4, 4), (0, 0)))
        write_atomic(Path(folder) / f"{name}.png", encode_png(pixels.astype(np.uint8)))
    return Path(folder)


def _cup() -> tuple[np.ndarray, np.ndarray]:
    photo = data.coffee()
    shape = np.zeros(photo.shape[:2], np.uint8)
    cv2.ellipse(shape, (278, 226), (198, 160), 0, 0, 360, 1, cv2.FILLED)  # the saucer
    cv2.ellipse(shape, (291, 113), (116, 94), 0, 0, 360, 1, cv2.FILLED)  # the rim
    return photo, shape


def _horse() -> tuple[np.ndarray, np.ndarray]:
    shape = np.logical_not(data.horse())
    coat = _texture(data.grass(), shape.shape, contrast=0.1)
    return _rounded(shape) * coat * (165, 100, 58), shape


def _boulder() -> tuple[np.ndarray, np.ndarray]:
    outline = [(14, 236), (4, 170), (48, 78), (128, 18), (214, 30), (292, 104), (316, 200)]
    shape = _polygon((250, 320), [*outline, (290, 240), (150, 248)])
    stone = _texture(data.gravel(), shape.shape, contrast=0.5)
    return _rounded(shape) * stone * (190, 180, 165), shape


def _bale() -> tuple[np.ndarray, np.ndarray]:
    return _block(data.grass(), (215, 180, 95))


def _bricks() -> tuple[np.ndarray, np.ndarray]:
    return _block(data.brick().T, (190, 100, 70))


def _block(photo: np.ndarray, colour: tuple[int, int, int]) -> tuple[np.ndarray, np.ndarray]:
    size = (240, 340)
    faces = {
        0.85: [(4, 50), (250, 62), (250, 238), (4, 226)],
        0.55: [(250, 62), (336, 16), (336, 196), (250, 238)],
        1.15: [(4, 50), (100, 6), (336, 16), (250, 62)],
    }
    light = np.max([_polygon(size, corners) * lit for lit, corners in faces.items()], axis=0)
    return light[..., None] * _texture(photo, size, contrast=0.8) * colour, light > 0


def _polygon(size: tuple[int, int], corners: list[tuple[int, int]]) -> np.ndarray:
    return cv2.fillPoly(np.zeros(size, np.uint8), [np.array(corners)], 1)


def _texture(photo: np.ndarray, size: tuple[int, ...], contrast: float) -> np.ndarray:
    grey = photo[: size[0], : size[1], None] / photo.mean()
    return 1 + contrast * (grey - 1)


def _rounded(shape: np.ndarray) -> np.ndarray:
    """Light from above on a body that bulges out of its outline."""
    inside = cv2.distanceTransform(shape.astype(np.uint8), cv2.DIST_L2, 5)
    down, across = np.gradient(cv2.GaussianBlur(7 * np.sqrt(inside), (0, 0), 4))
    return (0.75 + (0.5 * down + 0.2 * across) / np.sqrt(1 + down**2 + across**2))[..., None]
