"""From shots to stored samples: render the cars, stage them, and give them a background."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ...benchmark.geometry import Box
from ...benchmark.samples import Label, Patch, Provenance, Rejection, Sample, Scene, Trial, compose
from ...core.cluster import Workers
from ...core.engine import CORES, Progress, Stage
from ...core.files import digest
from ...core.pictures import PictureStore, Pixels
from ...core.seeds import derive_seed
from ..painters import Layer
from ..sampling import store_layers
from ..surveying import Survey
from ..workspace import Workspace
from .cache import Cache, Call, Done, Steps
from .grid import OF_THE_CAR, Grid, Shot
from .rendering import Car, Rendered, Renderer
from .staging import stage
from .steps import COLOURS, Task
from .steps.cutouts import car_mask
from .steps.growth import GROWN, growth

GREW = "the car grew"

_CANVAS = "grey"
_SHOTS_AT_ONCE = 50_000


class _Set(NamedTuple):
    """Cars on a canvas, as yet without a background."""

    patches: tuple[Patch, ...]
    labels: tuple[Label, ...]


class Studio:
    def __init__(
        self,
        grid: Grid,
        steps: Steps,
        workspace: Workspace,
        lender: Workspace | None,
        crew: Workers,
        progress: Progress,
    ) -> None:
        self.grid, self.steps, self.workspace, self.progress = grid, steps, workspace, progress
        self._pictures, self._seed = workspace.pictures, workspace.manifest.seed
        self._cache = Cache(steps, workspace, lender, crew, progress)
        self._renderer = Renderer(steps, self._cache, self._pictures, self._seed)
        self._cutout = lru_cache(maxsize=4 * CORES)(self._pictures.get)

    def shoot(self, shots: Sequence[Shot]) -> int:
        """Make those that the workspace lacks, and return how many they were."""
        self._scenes = {key: self._scene(*key) for key in {self._backdrop(shot) for shot in shots}}
        due = [shot for shot in shots if not self.workspace.has_sample(shot.id)]
        for first in range(0, len(due), _SHOTS_AT_ONCE):
            self._shoot(due[first : first + _SHOTS_AT_ONCE])
        return len(due)

    def _shoot(self, shots: Sequence[Shot]) -> None:
        cars = self._renderer(dict.fromkeys(car for shot in shots for car in self._cars(shot)))
        sets = self._staged(shots, cars, whole=False)
        backgrounds: list[tuple[Done, Done] | None] = [None] * len(shots)
        if "outpaint" in self.steps:
            is_shrunk = self.grid.settings.shrink == "image"
            backgrounds = self._outpainted(
                shots, self._staged(shots, cars, whole=True) if is_shrunk else sets
            )

        def finish(numbers: Sequence[int]) -> Iterator[Sample | Rejection]:
            return (self._sample(shots[at], sets[at], backgrounds[at]) for at in numbers)

        Stage("Composing", finish, 256).run(range(len(shots)), keep=self.workspace.outcomes.add)

    def _cars(self, shot: Shot) -> list[Car]:
        """The one under test, and one that hides it: the same for all, to cost one render."""
        own, kind = shot.attributes, shot.attributes["type"]
        cars = [
            Car(
                self.grid.photo(kind, shot.seed),
                kind,
                own["colour"],
                float(own.get("angle", 0)),
                shot.seed,
            )
        ]
        if float(own.get("occlusion", 0)):
            first = next(iter(self.grid.photos))
            cars.append(Car(self.grid.photo(first, 0), first, self.grid.settings.occluder, 0, 0))
        return cars

    def _backdrop(self, shot: Shot) -> tuple[str, int]:
        settings = self.grid.settings
        shrunk = float(shot.attributes["scale"]) if settings.shrink == "image" else 1
        return shot.attributes.get("background", _CANVAS), round(settings.canvas / shrunk)

    def _scene(self, colour: str, side: int) -> Scene:
        name = f"{colour}-{side}"
        if not self.workspace.has_scene(name):
            pixels = self._pictures.put(np.full((side, side, 3), COLOURS[colour], np.uint8))
            self.workspace.surveys.add([Survey(name, "", Scene(name, name, side, side, pixels))])
        return self.workspace.surveys[name].scene

    def _staged(
        self, shots: Sequence[Shot], cars: dict[Car, Rendered | str], whole: bool
    ) -> list[_Set | str]:
        """`whole` is the image before it is shrunk. All backgrounds share one staging."""
        settings = self.grid.settings

        def key(shot: Shot) -> tuple[Any, ...]:
            own = shot.attributes
            side = settings.canvas if whole else self._backdrop(shot)[1]
            length = settings.width / (1 if whole else float(own["scale"]))
            where = own.get("position", "centre"), float(own.get("occlusion", 0))
            return tuple(cars[car] for car in self._cars(shot)), side, length, *where

        def work(keys: Sequence[tuple[Any, ...]]) -> Iterator[_Set | str]:
            for rendered, side, length, position, occlusion in keys:
                staged = next((each for each in rendered if isinstance(each, str)), None)
                if staged is None:
                    car, *front = (self._cutout(each.picture) for each in rendered)
                    frame, slenderness = Box(0, 0, side, side), rendered[0].slenderness
                    staged = stage(
                        car,
                        slenderness,
                        length,
                        frame,
                        position,
                        next(iter(front), None),
                        occlusion,
                    )
                if isinstance(staged, str):
                    yield staged
                else:
                    yield _Set(store_layers(staged.layers, self._pictures), staged.labels)

        keys = [key(shot) for shot in shots]
        distinct = list(dict.fromkeys(keys))
        done = dict(
            zip(distinct, Stage("Placing", work, 16).collect(distinct, self.progress), strict=True)
        )
        return [done[each] for each in keys]

    def _outpainted(
        self, shots: Sequence[Shot], sets: Sequence[_Set | str]
    ) -> list[tuple[Done, Done] | None]:
        """Each one's background, and how far its car grew in that."""
        canvas = self._scene(_CANVAS, self.grid.settings.canvas).pixels
        calls = {
            at: Call(canvas, self._seed_of(shot), self._prompt(shot), layers=own.patches)
            for at, (shot, own) in enumerate(zip(shots, sets, strict=True))
            if not isinstance(own, str)
        }
        done = self._cache.run(
            "outpaint", "Outpainting", list(calls.values()), _as_patch, _with_cars
        )
        painted = dict(zip(calls, done, strict=True))
        checks = {
            at: Call(it.picture, layers=calls[at].layers)
            for at, it in painted.items()
            if not it.failure
        }
        done = self._cache.run(
            "cut", "Measuring growth", list(checks.values()), _measured, _with_cars
        )
        grown = dict(zip(checks, done, strict=True))
        return [
            (painted[at], grown.get(at, painted[at])) if at in painted else None
            for at in range(len(shots))
        ]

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
        self, shot: Shot, own: _Set | str, background: tuple[Done, Done] | None
    ) -> Sample | Rejection:
        scene, grid = self._scenes[self._backdrop(shot)], self.grid
        provenance = Provenance(shot.seed, "scrod", self._prompt(shot) if background else None)
        if isinstance(own, str):
            return Rejection(shot.id, scene.id, own, provenance)
        patches, review = own.patches, None
        if "outpaint" in self.steps:
            if background is None or background[0].failure:
                reason = background[0].failure if background else None
                return Rejection(
                    shot.id, scene.id, reason or "no room before shrinking", provenance
                )
            painted, measured = background
            picture = painted.picture
            if scene.width != grid.settings.canvas:
                picture = _opaque(self._pictures, self._pictures.get(picture), scene.width)
            patches = (Patch(picture, 0, 0), *patches)
            review = measured.failure or (GREW if measured.growth > GROWN else None)
        trial = Trial(
            shot.attributes,
            self._unit(shot),
            shot.seed,
            grid.half(shot),
            "outpaint" in self.steps.random,
        )
        return Sample(shot.id, scene.id, patches, own.labels, (), provenance, review, trial=trial)

    def _unit(self, shot: Shot) -> str:
        """What images that err together have in common."""
        car = self._cars(shot)[0]
        parts = [car.photo.name]
        if self.grid.is_random:
            parts += [
                car.colour,
                car.angle,
                *([] if "outpaint" in self.steps.random else [car.seed]),
            ]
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
