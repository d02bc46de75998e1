"""Recipes: TOML files that say what is placed where, and by which painter."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from ...core.errors import UserError, unknown
from ...core.files import PathLike, read_bytes
from ...core.plugins import load_plugin
from ...core.records import Record, settings_from

Table = dict[str, Any]

_BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


class Recipe(Record, frozen=True):
    """Each table names its implementation with `use`, and that checks the table's other keys."""

    name: str
    description: str
    per_scene: Annotated[int, Meta(ge=1, le=1_000_000)]
    source: Table
    placing: Table
    painter: Table


def built_in_recipes() -> dict[str, str]:
    """Each name, with its description."""
    return {name: load_recipe(name).description for name in _BUILT_IN}


def recipe_text(recipe: PathLike) -> str:
    path = _locate(recipe)
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def load_recipe(recipe: PathLike, overrides: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a file, with overrides such as `placing.min_pixels=32`."""
    path = _locate(recipe)
    table = {"name": path.stem, **_parse(path)}
    if base := table.pop("extends", None):
        if str(base).lower() not in _BUILT_IN:
            raise unknown("recipe to extend", str(base), _BUILT_IN)
        table = _merged(_parse(_locate(base)), table)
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
    if changes.get("use", base.get("use")) != base.get("use") and base.get("use") != "auto":
        return changes  # one implementation's settings mean nothing to another
    merged = dict(base)
    for key, new in changes.items():
        old = base.get(key)
        merged[key] = _merged(old, new) if isinstance(old, dict) and isinstance(new, dict) else new
    return merged
