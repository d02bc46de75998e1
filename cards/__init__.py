"""All that people read: dataset cards, reports and the pages' common look."""

from .dataset import dataset_card
from .rendering import render
from .reporting import report

__all__ = ["dataset_card", "render", "report"]
