"""Class-agnostic scores with intervals. docs/scores.md defines each figure."""

from .scorer import Evaluation, Result, Scorer, Scores
from .settings import Protocol, Settings

__all__ = ["Evaluation", "Protocol", "Result", "Scorer", "Scores", "Settings"]
