"""Open a release, run a detector on it, and score the result.

Scoring needs no torch: detectors import it when they load.
"""

from .detecting import detect
from .detectors import PROMPTS, Detections, Detector
from .evaluating import assess, assess_all, score
from .exporting import export_coco, export_parquet, export_yolo
from .releases.diffing import Difference, diff
from .releases.release import Release
from .releases.verifying import verify
from .run import Run
from .scoring import Result, Scores, Settings

__all__ = [
    "PROMPTS",
    "Detections",
    "Detector",
    "Difference",
    "Release",
    "Result",
    "Run",
    "Scores",
    "Settings",
    "assess",
    "assess_all",
    "detect",
    "diff",
    "export_coco",
    "export_parquet",
    "export_yolo",
    "score",
    "verify",
]
