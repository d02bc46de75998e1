"""Stand-ins for diffusion output: real cut-outs, in an area whose whole inside was repainted."""

from dataclasses import dataclass, replace
from itertools import count

import cv2
import numpy as np
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.samples import blend
from oddroad.builder.cutouts import Wanted, load_cutouts
from oddroad.builder.painters.compositing import lit_like_scene, scaled, with_shadow
from oddroad.builder.placing import Subject
from oddroad.builder.placing.standing import Standing
from oddroad.builder.recipes import load_recipe
from oddroad.builder.scenery import Scenery
from oddroad.builder.sources import open_source
from oddroad.builder.streets.surveying import survey
from oddroad.core.pictures import pixel_hash, read_picture

FEATHER = 8
LOOSE, FILLING = (0.5, 0.9), (0.95, 1.3)
AS_IT_WAS, SMOOTH, COPIED = range(3)
PLACER = Standing({"camera_height": 1.3, "min_pixels": 36, "max_share": 0.5})


@dataclass(frozen=True)
class Repainting:
    frame: np.ndarray
    painted: np.ndarray
    place: Box
    target: Box
    truth: np.ndarray | None
    """Of the size of `place`."""
    oval: bool
    over_object: bool


def materials(data, held_out):
    """Scenes of each source, and cut-outs by concept. The two halves share no drive or concept."""
    camvid, comma10k = (open_source(data / name, {}) for name in ("camvid", "comma10k"))
    halves = (
        (camvid, [it for it in camvid.frames.values() if (it.group != "0016E5") == held_out]),
        (comma10k, [it for it in comma10k.frames.values() if (it.id >= "0005") == held_out]),
    )
    scenes = [[_scenery(frame, source.layout) for frame in frames] for source, frames in halves]
    wanted = Wanted(3000, 25, frozenset(load_recipe("paste").painter["exclude"]))
    cutouts = load_cutouts(data / "coco", wanted)
    concepts = sorted({it.concept for it in cutouts})[held_out::2]
    return scenes, [[it.pixels for it in cutouts if it.concept == name] for name in concepts]


def _scenery(frame, layout):
    scene = survey(frame, layout, pixel_hash).scene
    return Scenery(scene, read_picture(frame.image), layout.regions(frame))


def repaintings(scenes, concepts, spans, seed):
    """Endless. An object spans that range of the target's sides; with None, none is painted."""
    for number in count():
        rng = np.random.default_rng([seed, number])
        scenery, cutout = pick(pick(scenes, rng), rng), pick(pick(concepts, rng), rng)
        aspect = cutout.shape[1] / len(cutout)
        subject = Subject("", rng.uniform(0.5, 1.8) / max(1, aspect), aspect, 1.5 * len(cutout))
        if not (stand := PLACER.place(scenery, subject, rng)):
            continue
        width, height = np.rint(stand[2:] / rng.uniform(*spans or LOOSE, 2)).astype(int)
        dx, dy = rng.uniform(0.1, 0.9, 2) * (width - stand.width, height - stand.height)
        target = Box(stand.x - round(dx), stand.y - round(dy), int(width), int(height))
        if target.within(scenery.scene.frame) != target or not 50 <= max(width, height) <= 600:
            continue

        oval, over_object = rng.random() < 0.75, rng.random() < 0.4
        before = scenery.pixels
        if over_object:
            before, _ = with_object(scenery, pick(pick(concepts, rng), rng), target, rng)
        alpha = area_alpha(scenery.scene.frame, target, oval)
        place = Box.around(alpha > 0)
        after, truth = other_ground(scenery, place, rng.integers(3), rng), None
        if spans:
            after, shape = with_object(replace(scenery, pixels=after), cutout, stand, rng)
            truth = (shape & (alpha >= 128))[place.slices]
        patch = np.dstack([degraded(after[place.slices], rng), alpha[place.slices]])
        frame = before.copy()
        frame[place.slices] = blend(before[place.slices], patch)
        yield Repainting(frame, alpha[place.slices] > 0, place, target, truth, oval, over_object)


def area_alpha(frame, target, oval):
    """A soft oval or a hard box, over the whole frame."""
    rows, columns = np.ogrid[-1 : 1 : target.height * 1j, -1 : 1 : target.width * 1j]
    alpha = np.zeros((frame.height, frame.width), np.uint8)
    alpha[target.slices] = 255 * (rows**2 + columns**2 <= 1) if oval else 255
    return cv2.GaussianBlur(alpha, (2 * FEATHER + 1,) * 2, FEATHER / 2) if oval else alpha


def box_iou(first, second):
    """Of two boxes, or of the boxes around masks."""
    first, second = (it if isinstance(it, Box) else Box.around(it) for it in (first, second))
    shared = first.within(second).area
    return shared / (first.area + second.area - shared)


def pick(choices, rng):
    return choices[rng.integers(len(choices))]


def with_object(scenery, cutout, box, rng):
    figure = lit_like_scene(scaled(cutout, box, rng.random() < 0.5), scenery, box, rng)
    patch, place = with_shadow(figure, scenery, box, 0.75)
    pixels, shape = scenery.pixels.copy(), np.zeros(scenery.road.shape, bool)
    pixels[place.slices] = blend(pixels[place.slices], patch)
    shape[box.slices] = figure[..., 3] >= 128
    return pixels, shape


def other_ground(scenery, place, kind, rng):
    """The road as it was, a smooth fill, or road from elsewhere with its own lane markings."""
    pixels = scenery.pixels.copy()
    if kind == SMOOTH:
        hole = np.zeros(scenery.road.shape, np.uint8)
        hole[place.slices] = 1
        small = cv2.inpaint(pixels[::4, ::4].copy(), hole[::4, ::4].copy(), 3, cv2.INPAINT_TELEA)
        pixels[place.slices] = cv2.resize(small, hole.shape[::-1])[place.slices]
    elif kind == COPIED:
        shift = rng.choice([-1, 1]) * round(rng.uniform(0.3, 1) * place.width)
        both = scenery.road & np.roll(scenery.road, shift, 1)
        weight = cv2.blur(both.astype(np.float32), (9, 9))[..., None]
        moved = weight * np.roll(pixels, shift, 1) + (1 - weight) * pixels
        pixels[place.slices] = moved[place.slices].round()
    return pixels


def degraded(pixels, rng):
    """A model gets neither the sharpness, the grain nor the colour of its surroundings right."""
    size, scale = pixels.shape[1::-1], rng.uniform(0.5, 1)
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    levels = cv2.resize(small, size, interpolation=cv2.INTER_CUBIC) * rng.uniform(0.92, 1.08)
    levels += rng.uniform(-8, 8) + rng.uniform(-4, 4, 3)
    levels += cv2.resize(rng.normal(0, 3, (4, 4)), size, interpolation=cv2.INTER_CUBIC)[..., None]
    levels += rng.normal(0, rng.uniform(0.5, 3), pixels.shape)
    return levels.round().clip(0, 255).astype(np.uint8)
