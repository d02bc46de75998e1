"""A recipe, once it is read."""

import re
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from ...core.records import Record

Table = dict[str, Any]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]

STEPS = ("cut", "recolour", "rotate", "upscale", "outpaint")
MAY_BE_PATHS = ("model", "sam", "words", "controlnet", "lora")
TERMS = ("licence", "credit")
OF_THE_MACHINE = ("device", "precision", "batch_size")


class Recipe(Record, frozen=True, omit_defaults=True):
    """What is placed where, and by which painter.

    Each table names its implementation with `use`, and that checks the table's other keys.
    """

    name: str
    description: str
    per_scene: Count = 1
    source: Table = {}  # noqa: RUF012
    placing: Table = {}  # noqa: RUF012
    painter: Table = {}  # noqa: RUF012
    controls: Table | None = None
    """Set in a recipe that is made from a workspace, whose other tables it then takes."""
    grid: Table | None = None
    """Set in a SCROD recipe, which has steps in place of a placing and a painter."""
    cut: Table | None = None
    recolour: Table | None = None
    rotate: Table | None = None
    upscale: Table | None = None
    outpaint: Table | None = None
    limit: Count | None = None
    max_scenes: Count | None = None
    """For a build that names no scenes."""
    places_per_concept: Count | None = None
    series: str | None = None
    """Recipes of different series draw differently from one seed."""

    @property
    def painter_name(self) -> str:
        return str(self.painter.get("use")).lower()

    @property
    def steps(self) -> dict[str, Table]:
        tables = {name: getattr(self, name) for name in STEPS}
        return {name: it for name, it in tables.items() if it and it.get("use") != "none"}

    @property
    def is_built_in(self) -> bool:
        """Whether none of the user's own code paints."""
        return not any(":" in str(it.get("use")) for it in (self.painter, *self.steps.values()))

    @property
    def device(self) -> str | None:
        """Where its models were told to run."""
        if not self.grid and (self.controls is not None or self.painter_name in ("paste", "none")):
            return "cpu"
        named = (str(it.get("device", "")) for it in (self.painter, *self.steps.values()))
        return max(named, key=lambda it: it.lower() not in ("", "cuda")) or None

    def on_machine(self, device: str | None, precision: str | None = None) -> "Recipe":
        """A copy whose models run there."""
        uses = {name: str(table.get("use")).lower() for name, table in self.steps.items()}
        parts = [name for name, use in uses.items() if use != "transfer" and ":" not in use]
        recipe = self if self.grid else self.with_settings("source", device=device)
        for part in ["painter"] if self.painter_name == "inpaint" else parts:
            recipe = recipe.with_settings(part, device=device, precision=precision)
        return recipe

    def with_settings(self, part: str, **settings: object) -> "Recipe":
        """A copy in which the table `part` has those of the settings that are not None."""
        given = {key: value for key, value in settings.items() if value is not None}
        return replace(self, **{part: {**getattr(self, part), **given}})

    def portable(self) -> "Recipe":
        """What is stored: nothing about the machine, and of a model's path only its last name."""

        def cleaned(table: Table) -> Table:
            return {
                key: _last_name(value) if key in MAY_BE_PATHS else value
                for key, value in table.items()
                if key not in OF_THE_MACHINE
            }

        painter = cleaned(self.painter) if self.painter_name == "inpaint" else self.painter
        steps = {name: cleaned(table) for name, table in self.steps.items()}
        return replace(self, source=cleaned(self.source), painter=painter, **steps)


def without_places(table: Table) -> Table:
    """Less where a model lies and runs. A revision tells which it is, but for a user's own step."""
    places = () if ":" in str(table.get("use")) else MAY_BE_PATHS
    return {key: it for key, it in table.items() if key not in (*places, *OF_THE_MACHINE)}


def _last_name(value: object) -> object:
    if value and isinstance(value, str) and (path := Path(value).expanduser()).exists():
        return path.resolve().name
    return value


def without_paths(value: Any) -> Any:
    """For a release: wherever a setting is a path from a root or a home, only its last name."""
    if isinstance(value, dict):
        return {key: without_paths(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(each) for each in value]
    is_path = isinstance(value, str) and re.match(r"[/\\]|~[/\\]|[A-Za-z]:[/\\]", value)
    return PureWindowsPath(value).name if is_path else value
