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
_USUAL_BELT = 0.3
_SLOPES = np.linspace(-0.08, 0.08, 17)
_ROOF = 9  # its thickness, and the pillars'


def find_wheels(lightness: np.ndarray, car: Mask) -> np.ndarray:
    """Each pixel's distance from the nearer hub, in radii of its tyre.

    A wheel is the disc that stands on the ground and has the roundest rim.
    """
    distances = []
    places = np.arange(LENGTH) + 1j * np.arange(len(car))[:, None]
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
        offsets = (places - centres[best]) / radii[best]
        # Below the sill, the tread and the far wheel show beside it.
        offsets.real /= 1 + 0.7 * np.clip((offsets.imag - 0.4) / 0.3, 0, 1)
        distances.append(np.abs(offsets))
    return np.min(distances, axis=0).astype(np.float32)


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
    strengths = _at(edges, high + 1j * lines[:, high]).mean(axis=1)
    # The crease along the doors is as sharp an edge, but lies lower.
    strengths *= np.exp(-(((lines[:, high].mean(axis=1) / height - _USUAL_BELT) / 0.12) ** 2))
    belt = lines[strengths.argmax()]
    cabin = shrunk(car, _ROOF) & (np.arange(height)[:, None] <= belt)
    return cabin & car[int(0.24 * height)]  # not the bonnet


def shrunk(mask: Mask, by: int) -> Mask:
    padded = np.pad(mask, 1).astype(np.uint8)
    return cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1] > by


def _at(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`places` are x + iy."""
    rows = np.rint(np.imag(places)).astype(int).clip(0, levels.shape[0] - 1)
    return levels[rows, np.rint(np.real(places)).astype(int).clip(0, levels.shape[1] - 1)]
