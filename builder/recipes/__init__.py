"""Recipes: TOML files that say what is placed where, and by which painter."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from ...core.errors import UserError, unknown
from ...core.files import PathLike, read_text
from ...core.plugins import load_plugin
from ...core.records import Record, settings_from

Table = dict[str, Any]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]

_BUILT_IN = {
    path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"), key=lambda it: it.stem)
}
_MAY_BE_PATHS = ("model", "sam", "words")
_OF_THE_MACHINE = ("device", "precision", "batch_size")
# Where an implementation's settings come from, when a recipe switches to it.
_HOME_OF = {
    "paste": "paste",
    "standing": "paste",
    "inpaint": "lostandfound-hybrid",
    "replacing": "nuimages-single",
    "scattered": "locations",
}


class Recipe(Record, frozen=True, omit_defaults=True):
    """Each table names its implementation with `use`, and that checks the table's other keys."""

    name: str
    description: str
    per_scene: Count
    source: Table = {}  # noqa: RUF012
    placing: Table = {}  # noqa: RUF012
    painter: Table = {}  # noqa: RUF012
    controls: Table | None = None
    """Set in a recipe that is made from a workspace, whose other tables it then takes."""
    limit: Count | None = None
    max_scenes: Count | None = None
    """For a build that names no scenes."""
    places_per_concept: Count | None = None
    series: str | None = None
    """Recipes of different series draw differently from one seed."""

    def with_settings(self, part: str, **settings: object) -> "Recipe":
        """A copy in which the table `part` has those of the settings that are not None."""
        given = {key: value for key, value in settings.items() if value is not None}
        return replace(self, **{part: {**getattr(self, part), **given}})

    def portable(self) -> "Recipe":
        """What is stored: nothing about the machine, and of a model's path only its last name."""

        def cleaned(table: Table) -> Table:
            return {
                key: _last_name(value) if key in _MAY_BE_PATHS else value
                for key, value in table.items()
                if key not in _OF_THE_MACHINE
            }

        is_ours = str(self.painter.get("use")).lower() == "inpaint"
        painter = cleaned(self.painter) if is_ours else self.painter
        return replace(self, source=cleaned(self.source), painter=painter)


def _last_name(value: object) -> object:
    if isinstance(value, str) and (path := Path(value).expanduser()).exists():
        return path.resolve().name
    return value


def built_in_recipes() -> dict[str, str]:
    """Each name, with its description."""
    return {name: load_recipe(name).description for name in _BUILT_IN}


def recipe_text(recipe: PathLike) -> str:
    return read_text(_locate(recipe))


def load_recipe(recipe: PathLike, overrides: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a file, with overrides such as `placing.min_pixels=32`."""
    path = _locate(recipe)
    table = {"name": path.stem, **_extended(path)}
    for override in [overrides] if isinstance(overrides, str) else overrides:
        table = _merged(table, _parse_override(override))
    if key := min(table.keys() - Recipe.__struct_fields__, default=None):  # it may lack its table
        tables = {part: each for part, each in table.items() if isinstance(each, dict)}
        nested = [f"{part}.{name}" for part in tables.keys() - {key} for name in tables[part]]
        raise unknown("setting", key, [*Recipe.__struct_fields__, *nested])
    return settings_from(table, Recipe)


def implementation(part: str, table: Table, built_in: Mapping[str, str]) -> tuple[Any, Table]:
    """What a table's `use` names, and the table's other settings."""
    settings = dict(table)
    if not isinstance(name := settings.pop("use", None), str):
        raise UserError(f"The recipe's [{part}] needs `use`: one of {', '.join(built_in)}.")
    return load_plugin(part, name, built_in), settings


def _locate(recipe: PathLike) -> Path:
    path = Path(recipe)
    if str(recipe).lower() in _BUILT_IN:
        return _BUILT_IN[str(recipe).lower()]
    if path.suffix or path.is_file():
        return path
    raise unknown("recipe", str(recipe), [*_BUILT_IN, "FILE.toml"])


def _extended(path: Path) -> Table:
    table = _parse(path)
    return _merged(_built_in(table.pop("extends")) if "extends" in table else {}, table)


def _built_in(name: object) -> Table:
    if str(name).lower() not in _BUILT_IN:
        raise unknown("recipe to extend", str(name), _BUILT_IN)
    return _extended(_BUILT_IN[str(name).lower()])


def _parse(path: Path) -> Table:
    try:
        return tomllib.loads(recipe_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from error


def _parse_override(override: str) -> Table:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise UserError(f"--set {override}: expected KEY=VALUE, such as placing.min_pixels=32.")
    try:
        value: Any = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # a bare word: the shell has taken its quotes
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


def _merged(base: Table, changes: Table) -> Table:
    """Whole recipes. A table that extends another recipe's, or changes `use`, starts afresh."""
    starts, changes = dict(base), dict(changes)
    for part, new in changes.items():
        if not isinstance(new, dict):
            continue
        old_use = base[part].get("use") if isinstance(base.get(part), dict) else None
        if "extends" in new:
            starts[part] = _built_in(new["extends"]).get(part, {})
            changes[part] = {key: value for key, value in new.items() if key != "extends"}
        elif old_use not in (None, "auto", new.get("use", old_use)):
            # One implementation's settings mean nothing to another.
            home = _HOME_OF.get(str(new["use"]).lower())
            starts[part] = _built_in(home).get(part, {}) if home else {}
    return _overlaid(starts, changes)


def _overlaid(base: Table, changes: Table) -> Table:
    merged = dict(base)
    for key, new in changes.items():
        old = base.get(key)
        merged[key] = (
            _overlaid(old, new) if isinstance(old, dict) and isinstance(new, dict) else new
        )
    return merged
