"""Where a detector is blind. Each analysis takes what `assess` returns, and returns data."""

from .assessment import Assessment
from .blind_spots import BlindSpot, blind_spots
from .comparing import Comparison, PromptSensitivity, compare, prompt_sensitivity
from .correlating import Agreement, scene_correlation, synthetic_against_real
from .explaining import Explanation, place_against_meaning
from .heatmaps import Heatmap, heatmap, mapped_scenes
from .paper import PaperRow, paper_table, published_table
from .recalls import (
    Recall,
    distinct_ends,
    misses_per_scene,
    recall_by_concept,
    recall_by_size,
    size_classes,
)

__all__ = [
    "Agreement",
    "Assessment",
    "BlindSpot",
    "Comparison",
    "Explanation",
    "Heatmap",
    "PaperRow",
    "PromptSensitivity",
    "Recall",
    "blind_spots",
    "compare",
    "distinct_ends",
    "heatmap",
    "mapped_scenes",
    "misses_per_scene",
    "paper_table",
    "place_against_meaning",
    "prompt_sensitivity",
    "published_table",
    "recall_by_concept",
    "recall_by_size",
    "scene_correlation",
    "size_classes",
    "synthetic_against_real",
]
