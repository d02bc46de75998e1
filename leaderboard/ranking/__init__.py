"""From a board's entries to its tables: scores, baselines and shared ranks."""

from .standings import CarStanding, Standing
from .tables import Table, rank, shared_ranks

__all__ = ["CarStanding", "Standing", "Table", "rank", "shared_ranks"]
