"""Open a release, run a detector on it, and score the result.

Scoring needs no torch: detectors import it when they load.
"""

from .coco import export_coco
from .detecting import detect
from .detectors import PROMPTS, Detections, Detector
from .release import Release
from .run import Run
from .scoring import Result, Scores, Settings, score
from .verifying import verify

__all__ = [
    "PROMPTS",
    "Detections",
    "Detector",
    "Release",
    "Result",
    "Run",
    "Scores",
    "Settings",
    "detect",
    "export_coco",
    "score",
    "verify",
]
