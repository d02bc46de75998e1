"""Writes docs/reference.md from the commands' help and the public names' docstrings."""

import importlib
import inspect
import re

import typer
from helpers import ROOT
from oddroad.cli import app

PAGE = ROOT / "docs/reference.md"
PACKAGES = ("benchmark", "benchmark.analyses", "builder", "cards", "leaderboard")
HEAD = """# Reference

Results go to standard output, and progress and notes to standard error. `--json` prints a result
as JSON. A mistake in the input gives exit status 2. In Python it raises
`oddroad.core.errors.UserError`, notes go to the logger `oddroad`, and long calls take
`progress=lambda label, done, total: ...`.
"""


def commands(group=None, names=()):
    """Each command and group, by the words that call it."""
    group = group or typer.main.get_command(app)
    yield names, group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*names, name))


def cell(text):
    return " ".join(text.split()).replace("|", r"\|").replace("<", r"\<")


def parameter_row(it):
    is_option = it.param_type_name == "option"
    name = " ".join(filter(None, [it.opts[0], it.metavar])) if is_option else it.metavar or it.name
    usual = it.default not in (None, False) or type(it.default) is int
    notes = ["Required."] * (is_option and it.required) + [f"Default: {it.default}."] * usual
    return f"| `{name}` | {cell(' '.join([it.help or '', *notes]))} |"


def command_lines(names, command):
    text, *examples = re.split(r"\s*Example: ", command.help)
    rows = [parameter_row(it) for it in command.params if it.opts != ["--json"] and not it.hidden]
    yield from (f"\n### {' '.join(names)}\n", cell(text), "\n```sh", *examples, "```")
    yield from ("\n| Argument | Meaning |\n|---|---|", *rows) if rows else ()


def python_row(name, value):
    if inspect.isfunction(value):
        shown = [
            it.replace(annotation=it.empty, default=it.empty if it.default is it.empty else None)
            for it in inspect.signature(value).parameters.values()
        ]
        name += str(inspect.Signature(shown)).replace("=None", "=")
    text = (value.__doc__ or "").partition("\n")[0] if callable(value) else ""
    if fields := getattr(value, "__struct_fields__", getattr(value, "_fields", ())):
        text = "" if text.startswith(f"{name}(") else text
        text += f" Fields: {', '.join(f'`{it}`' for it in fields)}."
    return f"| `{name}` | {cell(text)} |"


def text():
    lines = [HEAD, "## Commands"]
    for names, command in commands():
        lines += [] if hasattr(command, "commands") else command_lines(names, command)
    lines.append("\n## Python\n\nAn argument that ends in `=` is optional.")
    for package in (importlib.import_module(f"oddroad.{it}") for it in PACKAGES):
        lines += [f"\n### {package.__name__}\n", "| Name | What it is |\n|---|---|"]
        lines += [
            python_row(name, getattr(package, name))
            for name in package.__all__
            if not name.isupper()
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
