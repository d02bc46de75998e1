"""The parts that a recipe names with `use`: a built-in one, or a user's own class."""

from collections.abc import Mapping
from typing import Any

from ..core.errors import UserError
from ..core.plugins import load_plugin
from .recipes import Table


def implementation(part: str, table: Table, built_in: Mapping[str, str]) -> tuple[Any, Table]:
    """What a table's `use` names, and the table's other settings."""
    settings = dict(table)
    if not isinstance(name := settings.pop("use", None), str):
        raise UserError(f"The recipe's [{part}] needs `use`: one of {', '.join(built_in)}.")
    return load_plugin(part, name, built_in), settings


def check_members(protocol: type, made: object, name: str) -> None:
    """By the names of its members alone, since reading one may fetch a model."""
    wanted = {it for it in (*vars(protocol), *protocol.__annotations__) if it[0] != "_"}
    if missing := sorted(wanted - set(dir(made))):
        raise UserError(
            f"The {name} lacks `{'`, `'.join(missing)}`. "
            f"Give it all members of {protocol.__module__}.{protocol.__name__}."
        )
