"""Finding painted objects, with SAM's real weights."""

from itertools import islice

import cv2
import numpy as np
import pytest
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.samples import blend
from oddroad.builder.painters.labelling import SIDE, find_object
from oddroad.builder.sam import Sam
from oddroad.core.devices import best_precision, pick_device
from oddroad.core.models import Weights
from repaintings import LOOSE, area_alpha, box_iou, materials, repaintings

TARGET = Box(70, 50, 120, 110)


@pytest.fixture(scope="module")
def sam():
    device = pick_device()
    return Sam(Weights.find("facebook/sam-vit-base"), device, best_precision(device), SIDE)


def road(level=100, width=260, height=200):
    return np.random.default_rng(level).normal(level, 2, (height, width, 3)).astype(np.uint8)


def found_in(sam, painting, target, oval=True):
    """Repaint the target of a bare road. The mask and the painted area are of the whole frame."""
    height, width = painting.shape[:2]
    alpha = area_alpha(Box(0, 0, width, height), target, oval)
    frame = blend(road(100, width, height), np.dstack([painting, alpha]))
    painted, place = alpha > 0, Box.around(alpha > 0)
    mask = find_object(sam, frame, painted[place.slices], place)
    if mask is None:
        return None, painted
    assert mask.shape == (place.height, place.width) and mask.dtype == bool
    whole = np.zeros_like(painted)
    whole[place.slices] = mask
    assert not (whole & ~painted).any()
    return whole, painted


def test_the_whole_object_is_found_without_its_shadow_or_a_speck(sam):
    shade = cv2.ellipse(np.ones((200, 260)), (122, 132), (38, 8), 0, 0, 360, 0.5, cv2.FILLED)
    painting = (road(108) * cv2.GaussianBlur(shade, (0, 0), 4)[..., None]).astype(np.uint8)
    crate = Box(95, 75, 55, 55)
    painting[crate.slices] = 190, 60, 40
    painting[Box(110, 90, 25, 20).slices] = 240, 230, 90
    painting[Box(170, 100, 3, 3).slices] = 190, 60, 40
    assert box_iou(found_in(sam, painting, TARGET)[0], crate) > 0.9


def test_an_object_is_found_in_the_corner_of_a_tiny_frame(sam):
    painting = cv2.circle(road(106, 64, 64), (22, 40), 14, (40, 90, 200), cv2.FILLED)
    mask, _ = found_in(sam, painting, Box(0, 14, 50, 50), oval=False)
    assert box_iou(mask, Box(8, 26, 29, 29)) > 0.85


@pytest.mark.parametrize("oval", [True, False])
def test_repainted_road_is_nothing(sam, oval):
    assert found_in(sam, road(106), TARGET, oval)[0] is None


@pytest.mark.parametrize("oval", [True, False])
@pytest.mark.parametrize("spread", [0, 40])
@pytest.mark.parametrize("target", [Box(0, 10, 50, 30), Box(0, 0, 64, 64)])
def test_flat_colour_or_noise_fills_the_area(sam, oval, spread, target):
    levels = np.random.default_rng(0).normal((150, 110, 160), spread, (64, 64, 3))
    mask, painted = found_in(sam, levels.clip(0, 255).astype(np.uint8), target, oval)
    assert np.array_equal(mask, painted)


def test_no_painted_pixel_is_nothing(sam):
    assert find_object(sam, road(), np.zeros((110, 120), bool), TARGET) is None


def test_real_objects_on_real_roads_get_tight_boxes(sam, data):
    ious = []
    for case in islice(repaintings(*materials(data, held_out=False), LOOSE, seed=0), 5):
        mask = find_object(sam, case.frame, case.painted, case.place)
        ious.append(0 if mask is None else box_iou(mask, case.truth))
    assert np.median(ious) > 0.85
