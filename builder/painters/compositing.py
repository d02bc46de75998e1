"""Making a cut-out look as if it stood in a scene: its size, light, grain and shadow."""

import cv2
import numpy as np

from ...benchmark.geometry import Box
from ...core.pictures import Pixels
from ..scenery import Scenery

_GAMMA = 2.2
_LUMA = np.array([0.2126, 0.7152, 0.0722])
_ASPHALT = 0.2  # its linear brightness in a well-exposed photo, which is what a cut-out is from
_LEVELS = np.arange(256)[:, None] / 255


def scaled(cutout: Pixels, target: Box, mirrored: bool) -> Pixels:
    """Resize a cut-out whose clear pixels already carry their neighbours' colours."""
    shrinks = target.height < len(cutout)
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    figure = cv2.resize(cutout, (target.width, target.height), interpolation=method)
    # No dash cam is as sharp as a shrunken photo.
    figure = cv2.GaussianBlur(figure, (3, 3), 0.55 if shrinks else 0.3)
    return np.asarray(cv2.flip(figure, 1) if mirrored else figure, np.uint8)


def lit_like_scene(
    figure: Pixels, scenery: Scenery, target: Box, rng: np.random.Generator
) -> Pixels:
    """Asphalt is grey, so the road around the feet tells how bright the light is, and its tint."""
    reach = max(4, target.height // 6)
    around = Box(target.x, target.bottom, target.width, 0).grown(reach, reach)
    around = around.within(scenery.scene.frame)
    ground, is_road = scenery.pixels[around.slices], scenery.road[around.slices]
    samples = ground[::2, ::2][is_road[::2, ::2]]
    road = np.median(samples if len(samples) else ground.reshape(-1, 3), axis=0)

    black, white = (scenery.black_and_white / 255) ** _GAMMA
    light = (np.maximum(road, 1) / 255) ** _GAMMA
    brightness = light @ _LUMA
    # Low sun and headlights graze the road but face what stands on it, so that dims less.
    gain = min(1.1, (brightness / _ASPHALT) ** 0.85)
    tint = np.clip((light / brightness) ** 0.7, 0.25, 2)
    haze = np.minimum(black + 0.06 * light, 0.5 * light)
    exposure = np.minimum(gain * tint, np.maximum(white, 4 * light))
    table = np.full((256, 1, 4), np.arange(256)[:, None, None], np.uint8)
    table[:, 0, :3] = np.rint(255 * (haze + exposure * _LEVELS**_GAMMA).clip(0, 1) ** (1 / _GAMMA))
    lit = np.asarray(cv2.LUT(figure, table), np.uint8)

    grain = rng.standard_normal((*lit.shape[:2], 1), np.float32) * _grain(ground)
    lit[..., :3] = (lit[..., :3] + (grain + 0.5)).clip(0, 255)
    return lit


def _grain(ground: Pixels) -> float:
    """The noise's standard deviation. Large steps are markings, not noise, and are clipped."""
    steps = np.abs(np.diff(ground[..., 1].astype(np.int16), axis=1))
    return float(np.minimum(steps, 5).mean() * 0.8)


def with_shadow(
    figure: Pixels, scenery: Scenery, target: Box, darkness: float
) -> tuple[Pixels, Box]:
    """The figure over its shadow, and where the two lie in the frame."""
    depth = max(2, round(0.07 * min(target.width, 1.5 * target.height)))
    place = target.grown(3 * depth, 0)._replace(height=target.height + 3 * depth)
    place = place.within(scenery.scene.frame)
    inner = target.moved(-place.x, -place.y)
    pixels = np.zeros((place.height, place.width, 4), np.uint8)
    pixels[inner.slices] = figure

    strip = Box.between(0, max(0, inner.bottom - 6 * depth), place.width, place.height)
    shade = _shade(pixels[..., 3] >= 128, inner, strip, depth) * darkness
    shade[scenery.occupied[strip.moved(place.x, place.y).slices]] = 0
    # The figure, over black of that opacity.
    lower = pixels[strip.slices]
    cover = lower[..., 3] / np.float32(255)
    alpha = cover + shade * (1 - cover)
    lower[..., :3] = lower[..., :3] * (cover / np.maximum(alpha, 1e-6))[..., None] + 0.5
    lower[..., 3] = alpha * 255 + 0.5
    return pixels, place


def _shade(shape: np.ndarray, inner: Box, strip: Box, depth: int) -> np.ndarray:
    """A soft pool under the whole body, and a dark line where the body meets the ground."""
    ground = inner.bottom - strip.y
    pool = np.zeros((strip.height, strip.width), np.float32)
    body = np.flatnonzero(shape[inner.height // 2 :].any(axis=0))
    left, right = (body[0], body[-1]) if body.size else (inner.x, inner.right)
    centre, axes = (int(left + right) // 2, ground - depth // 2), (int(right - left) // 2, depth)
    cv2.ellipse(pool, centre, axes, 0, 0, 360, 1.0, cv2.FILLED)
    pool = cv2.GaussianBlur(pool, (0, 0), 0.8 * depth, sigmaY=0.5 * depth)

    nearness = np.clip(1 - (ground - 1 - np.arange(strip.height)) / (3 * depth), 0, 1)
    contact = np.roll(shape[strip.slices] * nearness[:, None].astype(np.float32), depth // 3 + 1, 0)
    contact = cv2.GaussianBlur(contact, (0, 0), 0.4 * depth + 0.5, sigmaY=0.2 * depth + 0.4)
    return 1 - (1 - 0.65 * pool) * (1 - contact)
