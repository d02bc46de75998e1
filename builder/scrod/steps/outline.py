"""Where the wheels and the cabin are in a side view, cropped to the car and scaled to `LENGTH`."""

import cv2
import numpy as np

from ....benchmark.geometry import Mask

LENGTH = 640

_AXLES = (0.06, 0.36), (0.64, 0.94)  # where they may be, in shares of the car's length
_RADII = np.arange(38, 66)  # a tyre's: 6 to 10% of the car's length
_TURN = np.exp(2j * np.pi * np.arange(48) / 48)
_RIMS = np.linspace(0.55, 0.9, 18)  # in shares of the tyre's radius
_BELT = 0.22, 0.46  # where the windows may end, in shares of the car's height
_SLOPES = np.linspace(-0.08, 0.08, 17)
_ROOF = 9  # its thickness, and the pillars'


def find_wheels(lightness: np.ndarray, car: Mask) -> np.ndarray:
    """1 within the wheels. Each is the disc that stands on the ground and has the roundest rim."""
    wheels = np.zeros(car.shape, np.float32)
    feet = np.where(car.any(axis=0), len(car) - car[::-1].argmax(axis=0), 0)
    levels = cv2.GaussianBlur(lightness, (0, 0), 1)
    for first, last in _AXLES:
        columns = np.arange(int(first * LENGTH), int(last * LENGTH))
        ground = feet[columns].max()
        x, radii = (it.ravel() for it in np.meshgrid(columns[feet[columns] > ground - 3], _RADII))
        centres = x + 1j * (ground - radii)
        rings = _at(levels, centres[:, None] + _RIMS[:, None, None] * radii[:, None] * _TURN)
        # The root, so that an edge all round beats a strong one on one side.
        best = np.sqrt(np.abs(rings[2:] - rings[:-2])).mean(axis=2).max(axis=0).argmax()
        cv2.circle(wheels, (int(x[best]), int(centres[best].imag)), int(1.06 * radii[best]), 1, -1)
    return wheels


def find_cabin(lab: np.ndarray, car: Mask) -> Mask:
    """What lies above the windows' lower edge, less the roof and the outer pillars."""
    height = len(car)
    high = np.flatnonzero(car[int(0.15 * height)])
    if not high.size:
        return np.zeros_like(car)
    smooth = cv2.GaussianBlur(lab, (0, 0), 1)
    edges = np.sqrt(np.linalg.norm(cv2.Sobel(smooth, -1, 0, 1), axis=2)) * shrunk(car, 3)
    rows = np.arange(int(_BELT[0] * height), int(_BELT[1] * height))
    lines = rows[:, None, None] + _SLOPES[:, None] * (np.arange(LENGTH) - high.mean())
    lines = lines.reshape(-1, LENGTH)
    belt = lines[_at(edges, high + 1j * lines[:, high]).mean(axis=1).argmax()]
    return shrunk(car, _ROOF) & (np.arange(height)[:, None] <= belt)


def shrunk(mask: Mask, by: int) -> Mask:
    padded = np.pad(mask, 1).astype(np.uint8)
    return cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1] > by


def _at(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`places` are x + iy."""
    rows = np.rint(places.imag).astype(int).clip(0, levels.shape[0] - 1)
    return levels[rows, np.rint(places.real).astype(int).clip(0, levels.shape[1] - 1)]
