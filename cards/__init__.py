"""All that people read: dataset cards, reports and the pages' common look."""

from .rendering import render
from .reports import report

__all__ = ["render", "report"]
