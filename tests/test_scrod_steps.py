"""Cutting, facing and colour transfer."""

import numpy as np
import pytest
from oddroad.builder.drawn.car import drawn_car
from oddroad.builder.scrod.steps import COLOURS, Task
from oddroad.builder.scrod.steps.colouring import ColourTransfer
from oddroad.builder.scrod.steps.cutouts import NO_CAR
from oddroad.builder.scrod.steps.cutting import SamCutter
from oddroad.builder.scrod.steps.facing import faces_left
from oddroad.core.errors import UserError
from quality.cars import read_car
from scrod_checkpoints import one_thread  # noqa: F401

PAINTS = {"white": (235,) * 3, "silver": (160,) * 3, "black": (30,) * 3, "blue": (30, 50, 150)}
DOOR, SHADED, BONNET, ROOF = (145, 190), (167, 190), (122, 60), (63, 230)
KEPT = {"window": (92, 210), "tyre": (195, 95), "rim": (172, 95), "lamp": (124, 364)}


def iou(cutout, truth):
    first, second = cutout[..., 3] > 127, truth[..., 3] > 127
    return (first & second).sum() / (first | second).sum()


def repainted(car, colour):
    return ColourTransfer({})([Task(car, colour=colour)])[0]


@pytest.fixture(scope="module")
def cutter():
    step = SamCutter({"side": 256})
    step.load()
    return step


def test_the_whole_car_is_cut_and_its_pixels_stay(cutter):
    car = drawn_car()
    (cutout,) = cutter([Task(car[..., :3])])
    assert np.array_equal(cutout[..., :3], car[..., :3]) and iou(cutout, car) > 0.93


def test_a_hint_chooses_the_car_but_does_not_bound_it(cutter):
    hinted, other = drawn_car(), drawn_car((200, 30, 30))
    other[..., 3] = 0
    truth = np.vstack([other, hinted])
    hinted[:, 260:, 3] = 0
    assert iou(cutter([Task(np.vstack([other, hinted]))])[0], truth) > 0.9


def test_a_blank_picture_has_no_car(cutter):
    blanks = [Task(np.full(shape, 255, np.uint8)) for shape in ((64, 96, 3), (1, 700, 3))]
    assert cutter(blanks) == [NO_CAR] * 2


def test_a_real_car_is_cut(cutter, data):
    car = read_car(min(data.glob("cars/sedan/*.jpg")))
    assert iou(cutter([Task(car[..., :3])])[0], car) > 0.92


def test_the_lower_end_is_the_front():
    assert faces_left(drawn_car()) and not faces_left(drawn_car()[:, ::-1])


def test_red_lamps_decide_between_level_ends():
    box = np.full((40, 100, 4), 255, np.uint8)
    box[15:22, -4:] = 220, 20, 20, 255
    assert faces_left(box) and not faces_left(box[:, ::-1])


def test_real_cars_face_as_their_names_say(data):
    photos = sorted(data.glob("cars/*/*.jpg"))
    assert photos
    for path in photos:
        assert faces_left(read_car(path)) == path.stem.endswith("_05"), path


@pytest.mark.parametrize("paint", PAINTS)
def test_only_the_body_is_repainted_and_it_keeps_its_shade(paint):
    car = drawn_car(PAINTS[paint])
    result = repainted(car, "green")
    assert np.array_equal(result[..., 3], car[..., 3])
    assert np.array_equal(result[car[..., 3] == 0], car[car[..., 3] == 0])
    for place in (DOOR, SHADED, BONNET, ROOF):
        assert result[place][1] > 1.5 * result[place][[0, 2]].max(), place
    assert result[SHADED][1] < 0.95 * result[DOOR][1]
    for name, place in KEPT.items():
        assert np.abs(result[place].astype(int) - car[place]).max() <= 2, name


def test_an_aerial_does_not_move_the_windows():
    car = drawn_car(PAINTS["silver"])
    car[5:60, 300] = 0, 0, 0, 255
    assert np.array_equal(repainted(car, "red")[KEPT["window"]], car[KEPT["window"]])


def test_each_paint_is_nearest_to_its_name():
    car, named = drawn_car(PAINTS["silver"]), np.array(list(COLOURS.values()))
    for index, colour in enumerate(COLOURS):
        door = repainted(car, colour)[DOOR][:3]
        assert np.linalg.norm(named - door, axis=1).argmin() == index, colour


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (300, 2)])
def test_any_shape_can_be_repainted(shape):
    block = np.full((*shape, 4), (0, 0, 0, 255), np.uint8)
    assert np.array_equal(repainted(block, "red")[..., 3], block[..., 3])


def test_repainting_needs_a_car_and_a_known_colour():
    assert repainted(np.zeros((9, 9, 4), np.uint8), "red") == NO_CAR
    with pytest.raises(UserError, match="Did you mean 'grey'"):
        repainted(drawn_car(), "gray")
