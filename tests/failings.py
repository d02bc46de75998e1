"""Stand-ins for sound and failed paintings.

Place, size, outline, earlier object and degradation are drawn alike for every kind.
"""

from dataclasses import dataclass, replace
from itertools import count

import cv2
import numpy as np
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.samples import blend
from oddroad.builder.examining.evidence import Case
from oddroad.builder.painters.canvas import Canvas, Framing
from oddroad.builder.painters.compositing import lit_like_scene, scaled, with_shadow
from oddroad.builder.placing import Subject
from oddroad.builder.placing.standing import Standing
from repaintings import COPIED, degraded, other_ground, pick, with_object

SOUND = "ordinary", "faint", "small", "pasted"
REQUIRED = "inpainted", "copied", "blurred", "noise"
FAILED = dict.fromkeys(REQUIRED, "no object") | {
    "unchanged": "barely changed",
    "original": "original still there",
    "flat": "blank",
    "grown": "grown past its mask",
}
UNSEEN = "scrambled", "lettering"
KINDS = *SOUND, *FAILED, *UNSEEN

PLACER = Standing({"camera_height": 1.3, "min_pixels": 16, "max_share": 0.5})
SMALL, SMALL_SHARE = 32, 0.27  # pixels along the longer side, and the share of such objects
SPANS, GROWN_BY = (0.4, 0.95), (1.1, 1.7)  # of the target's sides
WHOLE, CUT_OFF = 0.97, 0.75  # the share of an object that shows; between them, people would differ
FAINT = 12, 20  # root mean square difference from the ground, of 255
SHADOWLESS = 0.3  # of pasted objects; their painted area is the object alone
VISIBLE = 12  # on a quarter of the object, as the paste painter demands


@dataclass(frozen=True)
class StandIn:
    kind: str
    case: Case
    """Only a pasted one has its mask yet."""
    opaque: np.ndarray
    """What the painter would cut SAM's mask back to."""
    shape: np.ndarray
    """The painted object, in the whole frame."""
    concept: int


def stand_ins(scenes, concepts, kind, seed):
    """Endless."""
    for number in count():
        rng = np.random.default_rng([seed, KINDS.index(kind), number])
        small = kind == "small" or (rng.random() < SMALL_SHARE and kind not in SOUND[:2])
        while not (made := _attempt(scenes, concepts, kind, small, rng)):
            pass
        yield made


def _attempt(scenes, concepts, kind, small, rng):
    scenery, concept = pick(pick(scenes, rng), rng), rng.integers(len(concepts))
    cutout = pick(concepts[concept], rng)
    aspect, frame = cutout.shape[1] / len(cutout), scenery.scene.frame
    tallest = SMALL / max(1, aspect) if small else 1.5 * len(cutout)
    subject = Subject("", rng.uniform(0.4, 1.8) / max(1, aspect), aspect, tallest)
    if not (stand := PLACER.place(scenery, subject, rng)) or (max(stand[2:]) <= SMALL) != small:
        return None
    width, height = np.rint(stand[2:] / rng.uniform(*SPANS, 2)).astype(int).tolist()
    dx, dy = rng.uniform(0.2, 0.8, 2) * (width - stand.width, height - stand.height)
    target = Box(stand.x - round(dx), stand.y - round(dy), width, height)
    if target.within(frame) != target or max(width, height) > 600:
        return None
    if kind == "pasted":
        patch, place, shape = _figure(scenery, cutout, stand, kind, rng)
        after, mask = _over(scenery.pixels, patch, place), shape[place.slices]
        case = Case(scenery.pixels, after, scenery.road, place, patch[..., 3] > 0, mask, None)
        shows = _shows(after, case.before, shape)
        return StandIn(kind, case, mask, shape, concept) if shows else None

    before, road, replaced = scenery.pixels, scenery.road, None
    if kind == "original" or (rng.random() < 0.4 and kind != "unchanged"):
        before, earlier = with_object(scenery, pick(pick(concepts, rng), rng), target, rng)
        road, replaced = road & ~earlier, target
        if not _shows(before, scenery.pixels, earlier):
            return None
    framing = Framing(pick(["oval"] * 3 + ["box"], rng), pick([0, 2, 4, 4, 4], rng), False, 512)
    canvas = Canvas(before, target, framing)
    place, opaque = canvas.place, canvas.alpha >= canvas.alpha.max() / 2

    if kind in FAILED and kind != "grown":
        after, shape = _without_object(kind, scenery, before, place, rng), np.zeros_like(road)
    else:
        ground = _without_object(pick(["unchanged", *REQUIRED[:3]], rng), scenery, None, place, rng)
        if kind == "grown":
            more = np.rint(target[2:] * (rng.uniform(*GROWN_BY, 2) - 1) / 2).astype(int)
            shift = np.rint(target[2:] * rng.uniform(-0.2, 0.2, 2)).astype(int)
            stand = target.grown(*more.tolist()).moved(*shift.tolist()).within(frame)
        patch, spot, shape = _figure(replace(scenery, pixels=ground), cutout, stand, kind, rng)
        after = _over(ground, patch, spot)
        shown = (shape[place.slices] & opaque).sum() / max(1, shape.sum())
        if not (0.2 < shown < CUT_OFF if kind == "grown" else shown >= WHOLE):
            return None
        if not _shows(after, ground, shape):
            return None
    after = _over(before, np.dstack([degraded(after[place.slices], rng), canvas.alpha]), place)
    case = Case(before, after, road, place, canvas.alpha > 0, None, replaced)
    return StandIn(kind, case, opaque, shape, concept)


def _figure(scenery, cutout, box, kind, rng):
    """An object over its shadow, where the two lie, and the object's shape in the frame."""
    if kind == "scrambled":
        tiles = cv2.resize(cutout, (96, 96)).reshape(6, 16, 6, 16, 4).swapaxes(1, 2)
        tiles = rng.permutation(tiles.reshape(36, 16, 16, 4)).reshape(tiles.shape)
        cutout = tiles.swapaxes(1, 2).reshape(96, 96, 4)
    elif kind == "lettering":
        ink = np.zeros((96, 96), np.uint8)
        for baseline in (28, 60, 92):
            word = "".join(rng.choice(list("ABCDEFGHKNOPRSTUVZ"), 4))
            cv2.putText(ink, word, (2, baseline), cv2.FONT_HERSHEY_SIMPLEX, 1.1, 255, 3)
        cutout = np.dstack([np.full((96, 96, 3), rng.integers(256, size=3), np.uint8), ink])
    figure = lit_like_scene(scaled(cutout, box, rng.random() < 0.5), scenery, box, rng)
    shape, shadow = np.zeros(scenery.road.shape, bool), rng.uniform(0, 0.9)
    shape[box.slices] = body = figure[..., 3] >= 128
    if kind == "faint" and body.any():
        ground = scenery.pixels[box.slices][body].mean(axis=0)
        contrast = figure[..., :3] - ground
        share = min(1, rng.uniform(*FAINT) / np.sqrt(np.mean(contrast[body] ** 2)))
        figure[..., :3], shadow = ground + share * contrast, share * shadow
    if kind == "pasted" and rng.random() < SHADOWLESS:
        shadow = 0
    return *with_shadow(figure, scenery, box, shadow), shape


def _without_object(kind, scenery, before, place, rng):
    """The whole frame, of which only the place counts."""
    if kind == "copied":
        return other_ground(scenery, place, COPIED, rng)
    pixels = (scenery.pixels if before is None or kind == "inpainted" else before).copy()
    area, side = pixels[place.slices], max(place[2:])
    if kind == "inpainted":
        around, step = place.grown(16, 16).within(scenery.scene.frame), 1 + side // 128
        hole = np.zeros(pixels.shape[:2], np.uint8)
        hole[place.slices] = 1
        picture, hole = (it[around.slices][::step, ::step].copy() for it in (pixels, hole))
        method = pick([cv2.INPAINT_TELEA, cv2.INPAINT_NS], rng)
        pixels[around.slices] = cv2.resize(cv2.inpaint(picture, hole, 3, method), around[2:])
    elif kind == "blurred":
        area[:] = cv2.GaussianBlur(area, (0, 0), rng.uniform(0.06, 0.25) * side)
    elif kind == "noise":
        cells = np.array(area.shape[:2]) // rng.integers(1, 5) + 1
        noise = rng.normal(0, rng.uniform(8, 60), (*cells, pick([1, 3], rng)))
        level = pick([area, area.mean(axis=(0, 1)), 128], rng)
        area[:] = (level + np.atleast_3d(cv2.resize(noise, place[2:]))).clip(0, 255)
    elif kind == "flat":
        area[:] = pick([0, 255, rng.integers(256), rng.integers(256, size=3)], rng)
    elif kind == "original":  # as a weak denoising leaves it: a little bent, and tinted
        bend = rng.normal(0, rng.uniform(0, 0.025) * side, (4, 4, 2))
        grid = np.dstack(np.indices(area.shape[:2])[::-1]) + cv2.resize(bend, place[2:])
        bent = cv2.remap(area, grid.astype(np.float32), None, 1, borderMode=cv2.BORDER_REFLECT)
        area[:] = (bent * rng.uniform(0.9, 1.1, 3)).clip(0, 255)
    return pixels


def _over(frame, patch, place):
    frame = frame.copy()
    frame[place.slices] = blend(frame[place.slices], patch)
    return frame


def _shows(picture, ground, shape):
    if not shape.any():
        return False
    box = Box.around(shape).slices
    change = np.abs(cv2.blur(picture[box].astype(np.int16) - ground[box], (3, 3))).max(axis=2)
    return (change[shape[box]] >= VISIBLE).mean() >= 0.25
