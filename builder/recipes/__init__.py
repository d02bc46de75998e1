"""Recipes: TOML files that say what is placed where, and by which painter."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...core.errors import UserError, unknown
from ...core.files import PathLike, read_text
from ...core.names import composed
from ...core.records import check_nesting, settings_from
from .recipe import MAY_BE_PATHS, OF_THE_MACHINE, STEPS, TERMS, Recipe, Table

_BUILT_IN = {
    path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"), key=lambda it: it.stem)
}
# Where an implementation's settings come from, when a recipe switches to it.
_HOME_OF = {
    "paste": "paste",
    "standing": "paste",
    "inpaint": "lostandfound-hybrid",
    "replacing": "nuimages-single",
    "scattered": "locations",
}


def built_in_recipes() -> dict[str, str]:
    """The name of each built-in recipe, with its description."""
    return {name: load_recipe(name).description for name in _BUILT_IN}


def recipe_text(recipe: PathLike) -> str:
    """The TOML of a built-in recipe or of a file, with its comments."""
    return read_text(_locate(recipe))


def load_recipe(recipe: PathLike, overrides: Sequence[str] = ()) -> Recipe:
    """Read a built-in recipe or a file, with overrides such as `placing.min_pixels=32`."""
    path = _locate(recipe)
    own = _parse(path)
    start = _start_of(own)
    base = _extended(path) if path in _BUILT_IN.values() else start
    table = {"name": composed(path.stem), **_merged(start, _with_files_beside(own, path))}
    for override in [overrides] if isinstance(overrides, str) else overrides:
        table = _merged(table, _parse_override(override))
    if key := min(table.keys() - Recipe.__struct_fields__, default=None):  # it may lack its table
        tables = {part: each for part, each in table.items() if isinstance(each, dict)}
        nested = [f"{part}.{name}" for part in tables.keys() - {key} for name in tables[part]]
        raise unknown("setting", key, [*Recipe.__struct_fields__, *nested])
    if not table.keys() & {"painter", "grid", "controls"}:
        raise UserError(f'{path} has no [painter]. Start it with a line such as: extends = "paste"')
    return _owning_up(settings_from(table, Recipe), base)


def _owning_up(recipe: Recipe, base: Table) -> Recipe:
    """A changed recipe must not pass for the one that it started from."""
    if recipe.description != base.get("description"):
        return recipe
    changed = [
        f"{part}.{key}"
        for part in ("placing", "painter", "grid", *STEPS)
        for key, value in (getattr(recipe, part) or {}).items()
        if value != base.get(part, {}).get(key) and key not in (*TERMS, *OF_THE_MACHINE)
    ]
    switched = [key for key in changed if key.endswith(".use")]
    name = f"{recipe.name}-changed" if switched and recipe.name in _BUILT_IN else recipe.name
    preface = f"With another {', '.join(switched or changed)}, after: " if changed else ""
    return replace(recipe, name=name, description=preface + recipe.description)


def _locate(recipe: PathLike) -> Path:
    path = Path(recipe)
    if str(recipe).lower() in _BUILT_IN:
        return _BUILT_IN[str(recipe).lower()]
    if path.suffix or path.is_file():
        return path
    raise unknown("recipe", str(recipe), [*_BUILT_IN, "FILE.toml"])


def _extended(path: Path) -> Table:
    own = _parse(path)
    return _merged(_start_of(own), own)


def _start_of(own: Table) -> Table:
    return _built_in(own["extends"]) if "extends" in own else {}


def _with_files_beside(own: Table, path: Path) -> Table:
    """A word list or a model that a recipe's file names may lie beside that file."""
    tables = {part: it for part in ("painter", *STEPS) if isinstance(it := own.get(part), dict)}
    for part, table in ({} if path in _BUILT_IN.values() else tables).items():
        named = {key: it for key in MAY_BE_PATHS if (it := table.get(key)) and isinstance(it, str)}
        found = {
            key: str(path.parent / it) for key, it in named.items() if (path.parent / it).exists()
        }
        own = {**own, part: table | found}
    return own


def _built_in(name: object) -> Table:
    if str(name).lower() not in _BUILT_IN:
        raise unknown("recipe to extend", str(name), _BUILT_IN)
    return _extended(_BUILT_IN[str(name).lower()])


def _parse(path: Path) -> Table:
    text = recipe_text(path)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "\nPut a path with backslashes in 'single quotes'." if "\\" in text else ""
        raise UserError(f"{path} is not valid TOML: {error}.{hint}") from error
    check_nesting(table, path)
    return table


def _parse_override(override: str) -> Table:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise UserError(f"--set {override}: expected KEY=VALUE, such as placing.min_pixels=32.")
    try:
        value: Any = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        value = text  # a bare word: the shell has taken its quotes
    for part in reversed(key.split(".")):
        value = {part.strip("\"'"): value}
    return value


def _merged(base: Table, changes: Table) -> Table:
    """Whole recipes. A table that extends another recipe's, or changes `use`, starts afresh."""
    starts, changes = dict(base), {key: it for key, it in changes.items() if key != "extends"}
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
