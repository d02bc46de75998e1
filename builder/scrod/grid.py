"""The grid of attributes, and an order in which every first part of it is balanced."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from ...core.errors import UserError, unknown
from ...core.records import Record
from ...core.seeds import derive_seed
from ..sources import scene_id
from .photos import Photo
from .steps import COLOURS

Count = Annotated[int, Meta(ge=1, le=10_000)]
Side = Annotated[int, Meta(ge=32, le=4096)]
Words = list[Annotated[str, Meta(max_length=200)]]
Position = Literal["centre", "left", "right", "top", "bottom"]

OF_THE_CAR = ("type", "colour", "angle")
OF_THE_PROMPT = ("surroundings", "weather", "time", "style")
CANVAS = "grey"
"""The colour under an outpainted background."""


class GridSettings(Record, frozen=True):
    colours: list[str]
    scales: list[Annotated[float, Meta(ge=1, le=50)]]
    positions: list[Position]
    occlusions: list[Annotated[float, Meta(ge=0, le=0.9)]]
    occluder: str
    canvas: Side
    width: Side
    shrink: Literal["object", "image"]
    per_car: Count
    whole: bool
    seeds: Count = 1
    angles: list[Annotated[float, Meta(ge=-180, le=180)]] = []  # noqa: RUF012
    backgrounds: list[str] = []  # noqa: RUF012
    surroundings: Words = []  # noqa: RUF012
    weather: Words = []  # noqa: RUF012
    time: Words = []  # noqa: RUF012
    style: Words = []  # noqa: RUF012
    prompt: str = ""


class Shot(NamedTuple):
    """One image to make."""

    attributes: dict[str, str]
    seed: int

    @property
    def id(self) -> str:
        """Long words go by their hash."""
        words = (_word(name, value) for name, value in self.attributes.items())
        return "-".join([*words, f"{self.seed:02d}"])


def _word(name: str, value: str) -> str:
    plain = scene_id(value.replace("-", "m") if name == "angle" else value.replace("-", " "))
    if name in OF_THE_PROMPT or len(plain) > 24:
        return f"{plain[:8]}{derive_seed(value) % 16**4:04x}"
    return name[0] + plain if name in ("angle", "scale", "occlusion") else plain


class Grid:
    def __init__(
        self, settings: GridSettings, photos: Mapping[str, Sequence[Photo]], is_random: bool
    ) -> None:
        """Where no step `is_random`, a type's seeds are its photos."""
        self.settings, self.photos, self.is_random = settings, photos, is_random
        listed = {
            "type": list(photos),
            "colour": settings.colours,
            "angle": settings.angles,
            "scale": settings.scales,
            "background": settings.backgrounds,
            **{name: getattr(settings, name) for name in OF_THE_PROMPT},
            "position": settings.positions * (settings.positions != ["centre"]),
            "occlusion": settings.occlusions * any(settings.occlusions),
        }
        self.values = {name: _texts(name, values) for name, values in listed.items() if values}
        self.seeds = {
            kind: settings.seeds if is_random else len(own) for kind, own in photos.items()
        }
        self._check()

    def _check(self) -> None:
        settings = self.settings
        if not (settings.colours and settings.scales):
            raise UserError("grid.colours and grid.scales each need a value at least.")
        if settings.width > settings.canvas:
            raise UserError("grid.width is more than grid.canvas, so no car would fit.")
        for name in (*self.values["colour"], *self.values.get("background", ()), settings.occluder):
            if name not in COLOURS:
                raise unknown("colour", name, COLOURS)
        for name, values in self.values.items():
            if len({_word(name, value).lower() for value in values}) < len(values):
                raise UserError(
                    f"Two values of {name} differ only in punctuation or case. Rename one."
                )

    def __len__(self) -> int:
        per_seed = prod(len(values) for name, values in self.values.items() if name != "type")
        return per_seed * sum(self.seeds.values())

    def photo(self, kind: str, seed: int) -> Photo:
        return self.photos[kind][seed % len(self.photos[kind])]

    def backdrop(self, shot: Shot) -> tuple[str, int]:
        """The colour and the side of its scene."""
        shrunk = float(shot.attributes["scale"]) if self.settings.shrink == "image" else 1
        return shot.attributes.get("background", CANVAS), round(self.settings.canvas / shrunk)

    def half(self, shot: Shot) -> Literal[0, 1]:
        """By seed. Photos alternate over all types, which serves even one photo of each."""
        kind, kinds = shot.attributes["type"], list(self.photos)
        before = (
            0 if self.is_random else sum(map(self.seeds.__getitem__, kinds[: kinds.index(kind)]))
        )
        return 1 if (before + shot.seed) % 2 else 0

    def shots(self, seed: int) -> Iterator[Shot]:
        """All of them, each once. A rendered car gives `per_car` images before the next does."""
        of_car = {name: it for name, it in self.values.items() if name in OF_THE_CAR}
        of_view = {name: it for name, it in self.values.items() if name not in OF_THE_CAR}
        # A round of cars has each combination once, in the other half than the last round did.
        combinations = _balanced(of_car)
        cars = [
            car | {"seed": str((shift + turn) % self.seeds[car["type"]])}
            for turn in range(max(self.seeds.values()))
            for car, shift in combinations
            if turn < self.seeds[car["type"]]
        ]
        views, per_car = [view for view, _ in _balanced(of_view)], self.settings.per_car
        for first in range(0, len(views), per_car):
            for car in cars:
                start = derive_seed(seed, *car.values()) % len(views) // per_car * per_car
                for turn in range(first, min(first + per_car, len(views))):
                    both = car | views[(start + turn) % len(views)]
                    yield Shot({name: both[name] for name in self.values}, int(car["seed"]))


def _texts(name: str, values: Sequence[str | float]) -> list[str]:
    texts = (" ".join(it.split()) if isinstance(it, str) else f"{it + 0:g}" for it in values)
    return list(dict.fromkeys(it if name in OF_THE_PROMPT else it.lower() for it in texts))


def _balanced(values: Mapping[str, Sequence[str]]) -> list[tuple[dict[str, str], int]]:
    """Every combination, as in a Latin square: an attribute moves on when any before it does.

    Each comes with how far a further attribute would have moved.
    """
    ordered = sorted(values.items(), key=lambda it: -len(it[1]))
    rows = []
    for number in range(prod(len(own) for _, own in ordered)):
        row, shift = {}, 0
        for name, own in ordered:
            number, digit = divmod(number, len(own))
            shift += digit
            row[name] = own[shift % len(own)]
        rows.append((row, shift))
    return rows
