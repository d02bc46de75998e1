"""The command that builds a release's samples again: a built-in recipe, and what differs."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import msgspec

from ...benchmark.releases.manifest import ReleaseManifest
from ...core.records import settings_from
from .. import painters, placing, sources
from ..recipes import Recipe, Table, built_in_recipes, load_recipe
from ..recipes.recipe import STEPS, TERMS
from ..scrod import steps

_PARTS = {
    "source": (*sources.BUILT_IN, "auto"),
    "placing": placing.BUILT_IN,
    "painter": painters.BUILT_IN,
    **dict.fromkeys(STEPS, (*steps.BUILT_IN, "none")),
}
_MODELS = ("model", "sam", "controlnet", "lora")
_NO_MATTER = ("name", "description", "controls", "limit", "paper", *TERMS)


def rebuild_commands(manifest: ReleaseManifest) -> list[list[str]]:
    """Word by word; none for a recipe that names code of its own."""
    origin = manifest.origin
    settings_from(origin.recipe, Recipe, "origin.recipe.")  # a stranger may have written it
    recipe, controls = origin.recipe, origin.recipe.get("controls")
    uses = {part: str(recipe[part].get("use", "auto")).lower() for part in _PARTS if part in recipe}
    if origin.search or any(use not in _PARTS[part] for part, use in uses.items()):
        return []
    options = filter(None, (_from(name, recipe) for name in built_in_recipes()))
    if not (words := min(options, key=lambda each: len(" ".join(each[1:])), default=None)):
        return []
    words += ["--source", "SOURCE", *["--objects", "OBJECTS"] * (uses.get("painter") == "paste")]
    for part, key in product((it for it in uses if it != "source"), _MODELS):
        if named := str(recipe[part].get(key, "")).partition("@")[0]:
            pins = (
                f"{it.id}@{it.revision}" for it in origin.models if it.id == named and "/" in named
            )
            words += ["--set", f"{part}.{key}={next(pins, f'{part}_{key}_folder'.upper())}"]
    limit = recipe.get("limit") if controls else origin.planned
    commands = [["oddroad", "build", *words, "--seed", str(origin.seed), *_extent(limit, "work")]]
    if controls:
        own = {key: value for key, value in controls.items() if key != "per_scene"}
        wanted = {"per_scene": controls.get("per_scene", 1), "controls": own}
        default = msgspec.to_builtins(load_recipe("controls"))
        words = [word for it in _changes(default, wanted, ()) for word in ("--set", it)]
        words += ["--from", "work", *_extent(origin.planned, "controls")]
        commands.append(["oddroad", "build", "controls", *words])
    return commands


def _from(name: str, recipe: Table) -> list[str] | None:
    """This built-in recipe with the settings that make it `recipe`, if any do."""
    ignored = _NO_MATTER + _MODELS

    def loaded(overrides: Sequence[str]) -> Table:
        return {"per_scene": 1} | msgspec.to_builtins(load_recipe(name, overrides))

    start, recipe = loaded(()), {"per_scene": 1} | recipe
    if "controls" in start or ("grid" in start) != ("grid" in recipe):
        return None
    # A table whose `use` changes starts afresh, so those changes come first.
    overrides = [it for it in _changes(start, recipe, ignored) if re.match(r"\w+\.use=", it)]
    overrides += _changes(loaded(overrides), recipe, ignored)
    if any(_changes(recipe, loaded(overrides), ignored)):  # no override takes a setting away
        return None
    return [name, *(word for each in overrides for word in ("--set", each))]


def _changes(old: Table, new: Table, ignored: Sequence[str], prefix: str = "") -> Iterator[str]:
    for key, value in new.items():
        if key in ignored or value == old.get(key):
            continue
        if isinstance(value, dict) and not prefix:
            yield from _changes(old.get(key, {}), value, ignored, f"{key}.")
        else:
            is_word = isinstance(value, str) and re.fullmatch(
                r"(?!true|false|inf|nan)[a-z][\w-]*", value
            )
            yield f"{prefix}{key}={value if is_word else _toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(it)}" for key, it in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _extent(limit: int | None, out: str) -> list[str]:
    return [*(["--limit", str(limit)] if limit else []), "--out", out]
