"""Training the outpainter's LoRA, and measuring what it gains."""

from .comparing import Overgeneration
from .measuring import measure_growth
from .training import Trained, train_outpainter

__all__ = ["Overgeneration", "Trained", "measure_growth", "train_outpainter"]
