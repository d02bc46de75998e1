"""Scoring SCROD: how often a detector takes a controlled car for something else, and when."""

from .scorer import CarAssessment, CarResult, CarScorer, CarScores
from .subgroups import Subgroup, subgroups

__all__ = ["CarAssessment", "CarResult", "CarScorer", "CarScores", "Subgroup", "subgroups"]
