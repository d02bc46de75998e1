"""From photos to cut-out cars of a chosen colour and angle, with the fewest calls of each step."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

from PIL import Image

from ...benchmark.geometry import Box
from ...core.engine import Stage, one_by_one
from ...core.pictures import PictureStore, Pixels
from ...core.seeds import derive_seed
from .cache import Cache, Call, Done, as_stored
from .chain import Chain
from .photos import Photo
from .steps import Task
from .steps.cutouts import NO_CAR, car_mask, on_white
from .steps.facing import faces_left

K = TypeVar("K")


class Car(NamedTuple):
    photo: Photo
    kind: str
    colour: str
    angle: float
    seed: int


class Rendered(NamedTuple):
    picture: str
    """RGBA, cropped to the car."""
    slenderness: float
    """Height over length in its photo. It keeps a car as tall at every angle."""


class Renderer:
    def __init__(self, steps: Chain, cache: Cache, pictures: PictureStore, seed: int) -> None:
        self._steps, self._cache, self._pictures, self._seed = steps, cache, pictures, seed
        self._varied = next(
            (it for it in ("outpaint", "rotate", "upscale", "recolour") if it in steps.random), None
        )
        """The step whose chance a shot's seed decides. All others draw the same each time."""

    def __call__(self, cars: Collection[Car]) -> dict[Car, Rendered | str]:
        """Each car, or why there is none. A step runs for all before the next one starts."""
        photos = list(dict.fromkeys(car.photo for car in cars))
        sides = dict(zip(photos, self._side_views(photos), strict=True))
        states = {car: sides[car.photo][0] for car in cars}
        states = self._step(
            "recolour",
            "Recolouring",
            states,
            lambda car: {"prompt": f"new {car.colour} {car.kind}", "colour": car.colour},
        )
        if "rotate" in self._steps:
            states = self._cut("Cutting out recoloured cars", states)
            states = self._step("rotate", "Rotating", states, lambda car: {"angle": car.angle})
        if "upscale" in self._steps:
            states = self._step(
                "upscale", "Upscaling", states, lambda car: {"prompt": f"{car.colour} {car.kind}"}
            )
        states = self._cut("Cutting out cars", states)
        return {
            car: it.failure or Rendered(it.picture, sides[car.photo][1])
            for car, it in states.items()
        }

    def _side_views(self, photos: list[Photo]) -> list[tuple[Done, float]]:
        """Each one's cut-out, and its slenderness."""
        read = Stage("Reading photos", one_by_one(self._read)).collect(photos)
        stored = dict(zip(photos, read, strict=True))
        cut = self._cut("Cutting out photos", stored)
        return Stage("Turning", one_by_one(lambda it: self._turned(it, cut[it]))).collect(photos)

    def _read(self, photo: Photo) -> Done:
        return _cropped(self._pictures, "", None, photo.read())

    def _turned(self, photo: Photo, cut: Done) -> tuple[Done, float]:
        """A rotation starts from a car that faces left."""
        if cut.failure:
            return cut, 0
        pixels = self._pictures.get(cut.picture)
        is_left = faces_left(pixels) if photo.faces_left is None else photo.faces_left
        if "rotate" in self._steps and not is_left:
            cut = _cropped(self._pictures, "", None, pixels[:, ::-1])
        return cut, len(pixels) / pixels.shape[1]

    def _step(
        self,
        name: str,
        label: str,
        states: Mapping[Car, Done],
        asked: Callable[[Car], dict[str, Any]],
    ) -> dict[Car, Done]:
        def call(car: Car) -> Call:
            own = (car.kind, car.colour, *([car.seed] if name == self._varied else []))
            return Call(states[car].picture, derive_seed(self._seed, name, *own), **asked(car))

        calls = {car: call(car) for car, state in states.items() if not state.failure}
        prepare = _on_white if name == "upscale" else as_stored
        return {**states, **self._cache.run(name, label, calls, _cropped, prepare)}

    def _cut(self, label: str, states: Mapping[K, Done]) -> dict[K, Done]:
        calls = {at: Call(it.picture) for at, it in states.items() if not (it.failure or it.is_cut)}
        return {**states, **self._cache.run("cut", label, calls, _cropped)}


def _on_white(pictures: PictureStore, call: Call) -> Pixels:
    return on_white(Image.fromarray(pictures.get(call.picture)))


def _cropped(pictures: PictureStore, key: str, task: Task | None, pixels: Pixels) -> Done:
    """A cut-out keeps nothing of what was around the car."""
    if is_cut := pixels.shape[2] == 4:
        if not (mask := car_mask(pixels)).any():
            return Done(key, failure=NO_CAR)
        pixels = pixels[Box.around(mask).slices]
        pixels = pixels * (pixels[..., 3:] > 0)
    return Done(key, pictures.put(pixels), is_cut)
