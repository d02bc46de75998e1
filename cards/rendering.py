"""Filling templates. Whatever is put into one stays text, in HTML and in Markdown."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core import VERSION
from ..core.errors import plural

_TEMPLATES = Path(__file__).parent / "templates"


class Verbatim(str):
    """Markdown that is meant as such."""


def render(template: str, **values: Any) -> str:
    """Fill one of oddroad's HTML or Markdown templates, `templates/TEMPLATE.jinja`."""
    environment = _environment(html=template.endswith(".html"))
    return environment.get_template(f"{template}.jinja").render(values)


def static(name: str) -> bytes:
    """A file of `templates/`, as it is."""
    return (_TEMPLATES / name).read_bytes()


def _as_markdown_text(value: object) -> str:
    if isinstance(value, Verbatim):
        return value
    line = re.sub(r"\s+", " ", str(value))
    return re.sub(r"[\\`*_\[\]<>|#&~$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", line)


@cache
def _environment(html: bool) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=html,
        finalize=None if html else _as_markdown_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["oddroad_version"] = VERSION
    environment.filters |= {
        "share": "{:.3f}".format,
        "percent": "{:.0%}".format,
        "number": "{:,.0f}".format,
        "score": "{:.2g}".format,
        "plural": plural,
    }
    return environment
