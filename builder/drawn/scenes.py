"""Road scenes, drawn through a pinhole camera over flat ground."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...benchmark.geometry import Box
from ...core.engine import Progress, Stage, silent
from ...core.files import PathLike, write_atomic
from ...core.pictures import encode_png
from ...core.seeds import derive_seed

_WIDTH, _HEIGHT = 960, 540
_FOCAL, _CAMERA_HEIGHT = 800, 1.3
_LANE = 3.5
_ROAD, _CAR = 1, 2

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class _Light:
    zenith: Colour
    horizon: Colour
    ambient: Colour
    headlights: float = 0


_LIGHTS = {
    "noon": _Light((70, 130, 215), (200, 220, 238), (1.05, 1.03, 1.0)),
    "overcast": _Light((150, 158, 170), (205, 208, 212), (0.8, 0.82, 0.86)),
    "sunset": _Light((85, 100, 160), (250, 180, 115), (0.9, 0.72, 0.58)),
    "morning": _Light((110, 160, 215), (240, 228, 210), (0.98, 0.94, 0.86)),
    "dusk": _Light((30, 45, 95), (140, 125, 145), (0.42, 0.44, 0.56), 0.25),
    "night": _Light((4, 6, 16), (22, 26, 44), (0.12, 0.13, 0.19), 0.6),
}


def draw_scenes(folder: PathLike, count: int = 12, *, progress: Progress = silent) -> Path:
    """Write scenes with their road and object masks, in the plain layout of `--source`."""
    root = Path(folder)

    def draw(numbers: Sequence[int]) -> Iterator[None]:
        for number in numbers:
            name, light = list(_LIGHTS.items())[number % len(_LIGHTS)]
            image, labels = _Drawing(light, derive_seed("drawn", number)).finish()
            layers = {"masks": labels == _ROAD, "objects": labels == _CAR}
            files = {part: mask * np.uint8(255) for part, mask in layers.items()}
            for part, pixels in {**files, "images": image}.items():
                yield write_atomic(root / part / f"{number:02d}-{name}.png", encode_png(pixels))

    Stage("Drawing scenes", draw).run(range(count), progress=progress)
    return root


class _Drawing:
    """World coordinates are metres: `x` to the right of the road's middle, `z` ahead."""

    def __init__(self, light: _Light, seed: int) -> None:
        self.light = light
        self.rng = rng = np.random.default_rng(seed)
        self.horizon = int(_HEIGHT * rng.uniform(0.42, 0.48))
        self.lanes = int(rng.integers(2, 4))
        self.half_road = self.lanes * _LANE / 2 + 0.4
        self.camera_x = (rng.integers(self.lanes) - (self.lanes - 1) / 2) * _LANE
        self.bend = rng.uniform(-0.0012, 0.0012)
        self.image = np.zeros((_HEIGHT, _WIDTH, 3), np.float32)
        self.labels = np.zeros((_HEIGHT, _WIDTH), np.uint8)
        self.leaves = 0.55 + 0.9 * self._noise((_HEIGHT, _WIDTH), 90, octaves=3)[..., None]

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        self._sky()
        self._ground()
        rng = self.rng
        things = [(z, self._tree) for z in 14 + 150 * rng.random(60) ** 1.5]
        things += [(z, self._house) for z in rng.uniform(30, 120, rng.integers(0, 7))]
        things += [(z, self._car) for z in (rng.uniform(18, 30), rng.uniform(40, 70))]
        for z, draw in sorted(things, key=lambda thing: -thing[0]):
            draw(z)
        self._bonnet()
        image = cv2.GaussianBlur(self.image, (0, 0), 0.6)
        image += rng.normal(0, 1.6, image.shape)
        return image.clip(0, 255).astype(np.uint8), self.labels

    def _noise(self, size: tuple[int, int], cells: int, octaves: int = 5) -> np.ndarray:
        """Smooth noise from 0 to 1, with finer and fainter layers on top."""
        layers = [
            cv2.resize(
                self.rng.random((cells << octave,) * 2, np.float32),
                size[::-1],
                interpolation=cv2.INTER_CUBIC,
            )
            for octave in range(octaves)
        ]
        return np.average(layers, axis=0, weights=0.6 ** np.arange(octaves)).astype(np.float32)

    def _lit(
        self, colour: np.ndarray | Colour, x: np.ndarray | float, z: np.ndarray | float
    ) -> np.ndarray:
        """A surface's colour in this light, behind `z` metres of haze."""
        x, z = np.asarray(x)[..., None], np.asarray(z)[..., None]
        beam = np.exp(-(((x - self.camera_x) / (2 + 0.25 * z)) ** 2)) / (1 + (z / 20) ** 2)
        light = np.add(self.light.ambient, self.light.headlights * beam * (1, 0.95, 0.8))
        haze = 1 - np.exp(-z / 450)
        return np.multiply(colour, light) * (1 - haze) + haze * np.array(self.light.horizon)

    def _sky(self) -> None:
        light, rows = self.light, self.horizon + 1
        down = np.linspace(0, 1, rows)[:, None, None] ** 1.5
        sky = (1 - down) * light.zenith + down * light.horizon
        cloud = np.clip((self._noise((rows, _WIDTH), 5) - 0.5) * 4, 0, 0.8)[..., None]
        self.image[:rows] = sky * (1 - cloud) + cloud * np.mean(light.horizon) * 1.1
        ridge = self.horizon - 70 * self._noise((8, _WIDTH), 4)[0] + 12
        hills = np.arange(rows)[:, None] > ridge
        self.image[:rows][hills] = self._lit((60, 85, 65), 0, 330)

    def _ground(self) -> None:
        below = np.arange(1, _HEIGHT - self.horizon, dtype=np.float32)[:, None]
        z = np.broadcast_to(_FOCAL * _CAMERA_HEIGHT / below, (len(below), _WIDTH))
        metres_per_pixel = z / _FOCAL
        x = (np.arange(_WIDTH) - _WIDTH / 2) * metres_per_pixel + self.camera_x - self.bend * z**2

        def texture(per_metre: float, stretch: float = 1) -> np.ndarray:
            u, v = [(it * per_metre % 512).astype(np.float32) for it in (x, z / stretch)]
            tile = self._noise((512, 512), 16)
            grain = cv2.remap(tile, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP) - 0.5
            return (grain / (1 + metres_per_pixel * per_metre / 4))[..., None]

        def band(distance: np.ndarray, half_width: float) -> np.ndarray:
            return np.clip((half_width - distance) / metres_per_pixel + 0.5, 0, 1)[..., None]

        asphalt = self.rng.uniform(95, 125) * (1 + 0.3 * texture(14, 8) + 0.3 * texture(200))
        from_line = np.abs((x + self.lanes * _LANE / 2 + _LANE / 2) % _LANE - _LANE / 2)
        painted = (np.abs(x) > self.half_road - 1) | ((z + self.rng.uniform(0, 9)) % 9 < 3)
        paint = band(from_line, 0.07) * painted[..., None] * (0.8 + texture(90))
        verge = (1 + 0.9 * texture(12) + 1.2 * texture(120)) * self.rng.uniform(
            (75, 100, 45), (120, 125, 65)
        )
        shoulder = band(np.abs(x), self.half_road + 0.6)
        verge = verge * (1 - shoulder) + shoulder * (1 + texture(150)) * (140, 130, 112)
        road = band(np.abs(x), self.half_road)
        surface = road * (asphalt * (1 - paint) + 225 * paint) + (1 - road) * verge
        self.image[self.horizon + 1 :] = self._lit(surface, x, z)
        self.labels[self.horizon + 1 :][(road[..., 0] > 0.5) & (z < 150)] = _ROAD

    def _shape(
        self,
        x: float,
        z: float,
        outline: Sequence[tuple[float, float]] | np.ndarray,
        colour: np.ndarray | Colour,
        label: int = 0,
        leafy: bool = False,
    ) -> None:
        """An upright polygon at `x`, `z`, with corners as metres sideways and up."""
        origin = (x - self.camera_x + self.bend * z**2, -_CAMERA_HEIGHT)
        corners = np.add(outline, origin) * (1, -1) * _FOCAL / z + (_WIDTH / 2, self.horizon)
        mask = cv2.fillPoly(np.zeros_like(self.labels), [corners.round().astype(np.int32)], 1)
        window = Box(*cv2.boundingRect(mask)).slices
        inside = mask[window] > 0
        surface = self.leaves[window][inside] * colour if leafy else colour
        self.image[window][inside] = self._lit(surface, x, z)
        self.labels[window][inside] = label

    def _beside_road(self, nearest: float, farthest: float) -> float:
        return self.rng.choice((-1, 1)) * (self.half_road + self.rng.uniform(nearest, farthest))

    def _tree(self, z: float) -> None:
        rng, x = self.rng, self._beside_road(4, 26)
        radius = rng.uniform(1.4, 2.6)
        self._shape(x, z, _rectangle(0, 0.18, 0, 2 * radius), (72, 56, 42), leafy=True)
        green = rng.uniform((42, 72, 32), (80, 108, 48))
        turn = np.linspace(0, 2 * np.pi, 48)
        for lit in np.linspace(0.6, 1.2, 6):  # clumps of leaves, brighter towards the top
            reach = radius * (1.25 - 0.6 * lit) * rng.uniform(0.85, 1.1, (len(turn), 1))
            middle = (rng.uniform(-0.4, 0.4) * radius, radius * (0.9 + 1.2 * lit))
            clump = np.column_stack([np.cos(turn), np.sin(turn)]) * reach + middle
            self._shape(x, z, clump, green * lit, leafy=True)

    def _house(self, z: float) -> None:
        rng, x = self.rng, self._beside_road(12, 24)
        half, eaves = rng.uniform(4, 6), 3 * int(rng.integers(1, 3)) + 0.4
        self._shape(
            x, z, _rectangle(0, half, 0, eaves), rng.uniform(0.8, 1) * np.array((215, 195, 170))
        )
        roof = [
            (-half - 0.4, eaves),
            (half + 0.4, eaves),
            (half - 1, eaves + 2.4),
            (1 - half, eaves + 2.4),
        ]
        self._shape(x, z, roof, (125, 68, 55))
        for sill in np.arange(1, eaves - 1, 3):
            for across in (-0.6 * half, 0, 0.6 * half):
                self._shape(x, z, _rectangle(across, 0.55, sill, sill + 1.4), (55, 68, 84))

    def _car(self, z: float) -> None:
        x = (self.rng.integers(self.lanes) - (self.lanes - 1) / 2) * _LANE
        paint, dark = self.rng.uniform(40, 200, 3), (22, 22, 24)
        body = [(0.86, 0.28), (0.9, 0.6), (0.86, 0.95), (0.66, 1.42), (0.3, 1.47)]
        parts = [
            (_rectangle(0, 0.85, 0.04, 0.3), (34, 34, 36)),
            *((_rectangle(side, 0.13, 0, 0.4), dark) for side in (-0.72, 0.72)),
            (body + [(-across, up) for across, up in body[::-1]], paint),
            ([(-0.72, 1.0), (0.72, 1.0), (0.58, 1.36), (-0.58, 1.36)], (38, 48, 58)),
            (_rectangle(0, 0.86, 0.28, 0.46), paint * 0.55),
            (_rectangle(0, 0.25, 0.55, 0.67), (225, 225, 215)),
            *((_rectangle(side, 0.17, 0.72, 0.87), (330, 30, 28)) for side in (-0.66, 0.66)),
        ]
        for outline, colour in parts:
            self._shape(x, z, outline, colour, _CAR)

    def _bonnet(self) -> None:
        rim = _HEIGHT - 44 + 34 * np.linspace(-1, 1, _WIDTH) ** 2
        below = np.arange(_HEIGHT)[:, None] - rim
        sheen = 0.1 + 0.2 * np.exp(-below[below > 0] / 10)
        self.image[below > 0] = sheen[:, None] * self.light.horizon
        self.labels[below > 0] = 0


def _rectangle(middle: float, half: float, low: float, high: float) -> list[tuple[float, float]]:
    return [
        (middle - half, low),
        (middle + half, low),
        (middle + half, high),
        (middle - half, high),
    ]
