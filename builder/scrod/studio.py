"""From shots to stored samples: render the cars, stage them, and give them a background."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...benchmark.geometry import Box
from ...benchmark.samples import Label, Patch, Provenance, Rejection, Sample, Scene, Trial, compose
from ...core.engine import CORES, Progress, Stage, one_by_one
from ...core.files import digest
from ...core.pictures import PictureStore, Pixels
from ...core.seeds import derive_seed
from ..painters import Layer
from ..streets.sampling import store_layers
from ..streets.surveying import Survey
from ..workspace import Workspace
from .cache import Cache, Call, Done
from .chain import Chain
from .grid import CANVAS, OF_THE_CAR, Grid, Shot
from .rendering import Car, Rendered, Renderer
from .staging import stage
from .steps import COLOURS, Task
from .steps.cutouts import car_mask
from .steps.growth import GROWN, growth

GREW = "the car grew"

_NO_ROOM = "no room before shrinking"
_SHOTS_AT_ONCE = 50_000


class _Staging(NamedTuple):
    """All that decides where cars stand. Shots that differ only in background share one."""

    cars: tuple[Rendered | str, ...]
    side: int
    length: float
    position: str
    occlusion: float


class _Background(NamedTuple):
    picture: str
    review: str | None


class _Set(NamedTuple):
    """Cars on a canvas, as yet without a background."""

    patches: tuple[Patch, ...]
    labels: tuple[Label, ...]


class Studio:
    def __init__(
        self,
        grid: Grid,
        steps: Chain,
        workspace: Workspace,
        cache: Cache,
        progress: Progress,
    ) -> None:
        self.grid, self.steps, self.workspace, self.progress = grid, steps, workspace, progress
        self._pictures, self._seed = workspace.pictures, workspace.manifest.seed
        self._cache = cache
        self._renderer = Renderer(steps, self._cache, self._pictures, self._seed)
        self._cutout = lru_cache(maxsize=4 * CORES)(self._pictures.get)

    def shoot(self, shots: Sequence[Shot]) -> int:
        """Make those that the workspace lacks, and return how many they were."""
        self._scenes = {key: self._scene(*key) for key in set(map(self.grid.backdrop, shots))}
        due = [shot for shot in shots if not self.workspace.has_sample(shot.id)]
        for first in range(0, len(due), _SHOTS_AT_ONCE):
            self._shoot(due[first : first + _SHOTS_AT_ONCE])
        return len(due)

    def _shoot(self, shots: Sequence[Shot]) -> None:
        cars = self._renderer(dict.fromkeys(car for shot in shots for car in self._cars(shot)))
        sets = self._staged(shots, cars, whole=False)
        backgrounds: Sequence[_Background | str | None] = [None] * len(shots)
        if "outpaint" in self.steps:
            is_shrunk = self.grid.settings.shrink == "image"
            unshrunk = self._staged(shots, cars, whole=True) if is_shrunk else sets
            backgrounds = self._outpainted(shots, unshrunk)
        Stage("Composing", one_by_one(lambda parts: self._sample(*parts)), 256).run(
            list(zip(shots, sets, backgrounds, strict=True)), keep=self.workspace.outcomes.add
        )

    def _cars(self, shot: Shot) -> list[Car]:
        """The one under test, and one that hides it: the same for all, to cost one render."""
        own, kind = shot.attributes, shot.attributes["type"]
        photo, angle = self.grid.photo(kind, shot.seed), float(own.get("angle", 0))
        cars = [Car(photo, kind, own["colour"], angle, shot.seed)]
        if float(own.get("occlusion", 0)):
            first = next(iter(self.grid.photos))
            cars.append(Car(self.grid.photo(first, 0), first, self.grid.settings.occluder, 0, 0))
        return cars

    def _scene(self, colour: str, side: int) -> Scene:
        name = f"{colour}-{side}"
        if not self.workspace.has_scene(name):
            pixels = self._pictures.put(np.full((side, side, 3), COLOURS[colour], np.uint8))
            self.workspace.surveys.add([Survey(name, "", Scene(name, name, side, side, pixels))])
        return self.workspace.surveys[name].scene

    def _staged(
        self, shots: Sequence[Shot], cars: dict[Car, Rendered | str], whole: bool
    ) -> list[_Set | str]:
        """`whole` is the image before it is shrunk."""
        settings = self.grid.settings
        stagings = [
            _Staging(
                tuple(cars[car] for car in self._cars(shot)),
                side=settings.canvas if whole else self.grid.backdrop(shot)[1],
                length=settings.width / (1 if whole else float(shot.attributes["scale"])),
                position=shot.attributes.get("position", "centre"),
                occlusion=float(shot.attributes.get("occlusion", 0)),
            )
            for shot in shots
        ]
        distinct = list(dict.fromkeys(stagings))
        sets = Stage("Placing", one_by_one(self._set), 16).collect(distinct, self.progress)
        set_of = dict(zip(distinct, sets, strict=True))
        return [set_of[each] for each in stagings]

    def _set(self, staging: _Staging) -> _Set | str:
        cars, side, length, position, occlusion = staging
        if failures := [each for each in cars if isinstance(each, str)]:
            return failures[0]
        car, *front = (each for each in cars if isinstance(each, Rendered))
        pixels, frame = self._cutout(car.picture), Box(0, 0, side, side)
        occluder = self._cutout(front[0].picture) if front else None
        staged = stage(pixels, car.slenderness, length, frame, position, occluder, occlusion)
        if isinstance(staged, str):
            return staged
        return _Set(store_layers(staged.layers, self._pictures), staged.labels)

    def _outpainted(
        self, shots: Sequence[Shot], sets: Sequence[_Set | str]
    ) -> list[_Background | str]:
        """Each one's background, or why it has none. SAM then looks whether the car grew."""
        canvas = self._scene(CANVAS, self.grid.settings.canvas).pixels
        calls = {
            at: Call(canvas, self._seed_of(shot), self._prompt(shot), layers=own.patches)
            for at, (shot, own) in enumerate(zip(shots, sets, strict=True))
            if not isinstance(own, str)
        }
        painted = self._cache.run("outpaint", "Outpainting", calls, _as_patch, _with_cars)
        checks = {
            at: Call(it.picture, layers=calls[at].layers)
            for at, it in painted.items()
            if not it.failure
        }
        measured = self._cache.run("cut", "Measuring growth", checks, _measured, _with_cars)
        backgrounds: list[_Background | str] = [_NO_ROOM] * len(shots)
        for at, it in painted.items():
            backgrounds[at] = it.failure or _Background(it.picture, _doubt(measured[at]))
        return backgrounds

    def _seed_of(self, shot: Shot) -> int:
        """Each car has noise of its own, lest all err together. Its views share it."""
        car = (shot.attributes.get(name, "") for name in OF_THE_CAR)
        return derive_seed(self._seed, "outpaint", shot.seed, *car)

    def _prompt(self, shot: Shot) -> str:
        text = re.sub(
            r"\{(\w+)\}", lambda it: shot.attributes.get(it[1], ""), self.grid.settings.prompt
        )
        return ", ".join(filter(None, map(str.strip, text.split(","))))

    def _sample(
        self, shot: Shot, own: _Set | str, background: _Background | str | None
    ) -> Sample | Rejection:
        scene, grid = self._scenes[self.grid.backdrop(shot)], self.grid
        prompt = None if background in (None, _NO_ROOM) else self._prompt(shot)
        provenance = Provenance(shot.seed, "scrod", prompt)
        if isinstance(own, str):
            return Rejection(shot.id, scene.id, own, provenance)
        if isinstance(background, str):
            return Rejection(shot.id, scene.id, background, provenance)
        patches, review = own.patches, None
        if background:
            picture, review = background
            if scene.width != grid.settings.canvas:
                picture = _opaque(self._pictures, self._pictures.get(picture), scene.width)
            patches = (Patch(picture, 0, 0), *patches)
        fixed_car = "outpaint" in self.steps.random
        trial = Trial(shot.attributes, self._unit(shot), shot.seed, grid.half(shot), fixed_car)
        return Sample(shot.id, scene.id, patches, own.labels, (), provenance, review, trial=trial)

    def _unit(self, shot: Shot) -> str:
        """What images that err together have in common."""
        car = self._cars(shot)[0]
        parts: list[object] = [car.photo.name]
        if self.grid.is_random:
            parts += [car.colour, car.angle]
            if "outpaint" not in self.steps.random:
                parts.append(car.seed)
        return digest(repr(parts).encode())[:12]


def _with_cars(pictures: PictureStore, call: Call) -> Pixels:
    """The picture under the cars, with their mask as alpha."""
    under, cutout = pictures.get(call.picture)[..., :3], cache(pictures.get)
    alpha = np.zeros(under.shape[:2], np.uint8)
    for pixels, place in (Layer.of(patch, cutout) for patch in call.layers):
        alpha[place.slices] = np.maximum(alpha[place.slices], pixels[..., 3])
    return np.dstack([compose(under, call.layers, cutout), alpha])


def _as_patch(pictures: PictureStore, key: str, task: Task, pixels: Pixels) -> Done:
    return Done(key, _opaque(pictures, pixels, len(task.picture)))


def _opaque(pictures: PictureStore, pixels: Pixels, side: int) -> str:
    image = Image.fromarray(pixels[..., :3]).resize((side, side), Image.Resampling.LANCZOS)
    return pictures.put(np.asarray(image.convert("RGBA")))


def _measured(pictures: PictureStore, key: str, task: Task, found: Pixels) -> Done:
    return Done(key, growth=growth(car_mask(task.picture), car_mask(found)))


def _doubt(measured: Done) -> str | None:
    return measured.failure or (GREW if measured.growth > GROWN else None)
