"""Masks, crops and pasting back, without a model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.samples import blend
from oddroad.builder.painters.canvas import Canvas, Framing
from oddroad.builder.painters.filling import erased, oval

HYBRID = Framing(mask="oval", blur=4, fill=True, crop=512)
SINGLE = Framing(mask="box", blur=0, fill=False, crop="by size", padding=32)
WHOLE_CROP = Framing(mask="box", blur=0, fill=False, crop="by size")
FRAME = np.zeros((900, 1600, 3), np.uint8)


def noise(width, height):
    return np.random.default_rng(0).integers(0, 200, (height, width, 3), np.uint8)


def repainted(frame, target, framing):
    pixels, place = Canvas(frame, target, framing).patch(np.full((64, 64, 3), 255, np.uint8))
    frame = frame.copy()
    frame[place.slices] = blend(frame[place.slices], pixels)
    return frame


@st.composite
def frames_and_targets(draw):
    width, height = draw(st.sampled_from([(64, 64), (200, 100), (90, 300), (700, 600)]))
    x, y = draw(st.integers(0, width - 8)), draw(st.integers(0, height - 8))
    size = draw(st.integers(8, width - x)), draw(st.integers(8, height - y))
    return noise(width, height), Box(x, y, *size)


@settings(max_examples=40)
@given(frames_and_targets(), st.sampled_from([HYBRID, SINGLE]))
def test_only_the_masked_place_changes(case, framing):
    frame, target = case
    after, reach = repainted(frame, target, framing), 10 if framing.blur else 0
    outside = np.ones(frame.shape[:2], bool)
    outside[target.grown(reach, reach).within(Box(0, 0, *frame.shape[1::-1])).slices] = False
    np.testing.assert_array_equal(after[outside], frame[outside])
    assert after[target.y + target.height // 2, target.x + target.width // 2].min() > 200


def test_an_oval_is_opaque_and_fades_outside():
    target = Box(300, 300, 100, 130)
    after = repainted(FRAME, target, HYBRID)[..., 0]
    assert after[target.slices][oval(100, 130)].min() > 235
    assert after[300, 300] == 0 and 0 < after[365, 296] < 128


@pytest.mark.parametrize(
    ("size", "side"), [(60, 128), (128, 128), (129, 256), (255, 256), (256, 512), (600, 750)]
)
def test_the_crop_goes_by_the_longer_side(size, side):
    assert Canvas(FRAME, Box(500, 400, size, 50), WHOLE_CROP).seen.width == side


def test_a_crop_is_centred_and_slides_inward():
    assert Canvas(FRAME, Box(750, 400, 100, 100), HYBRID).seen == (544, 194, 512, 512)
    assert Canvas(FRAME, Box(1500, 0, 100, 100), HYBRID).seen == (1088, 0, 512, 512)
    assert Canvas(noise(480, 360), Box(0, 200, 60, 60), HYBRID).seen == (0, 0, 360, 360)


@pytest.mark.parametrize("target", [Box(700, 500, 90, 60), Box(0, 0, 1300, 400)])
def test_what_the_model_returns_unchanged_lands_where_it_was(target):
    ramps = np.dstack([*np.indices((900, 1600)) / 7, np.zeros((900, 1600))]).astype(np.uint8)
    canvas = Canvas(ramps, target, SINGLE)
    pixels, place = canvas.patch(np.asarray(canvas.inputs(512)[0]))
    np.testing.assert_allclose(pixels[..., :3], ramps[place.slices], atol=2)


def test_fill_and_erasing_leave_nothing_of_the_old_object():
    frame, target = np.full((600, 600, 3), 100, np.uint8), Box(250, 250, 100, 100)
    frame[270:330, 270:330] = 255, 0, 0
    picture, mask = map(np.asarray, Canvas(frame, target, HYBRID).inputs(512))
    assert np.abs(picture - 100.0).max() <= 3 and mask[256, 256] == 255
    pixels, place = erased(frame, target)
    assert np.abs(blend(frame[place.slices], pixels) - 100.0).max() <= 6


def test_a_large_model_sees_a_large_crop_in_full():
    frame, framing = noise(1600, 1200), Framing(mask="box", blur=0, fill=False, crop=1024)
    canvas = Canvas(frame, Box(700, 500, 90, 60), framing)
    np.testing.assert_array_equal(canvas.inputs(1024)[0], frame[canvas.seen.slices])
