"""The choices that a score depends on."""

from typing import Literal, get_args

from ...core.errors import UserError, unknown
from ...core.records import Record
from ..samples import LabelSet

Protocol = Literal["oddroad", "paper"]

PAPER_SCORE_CUT = 0.1


class Settings(Record, frozen=True, kw_only=True):
    """The choices that a score depends on."""

    protocol: Protocol = "oddroad"
    labels: LabelSet | None = None
    """By default `tight`, or `paper` under the paper's protocol."""
    iou: float = 0.5
    """A hit overlaps its object by more than this. COCO's figures keep their own thresholds."""
    threshold: float = 0.1
    """`tp`, `fp` and `fn` count boxes with at least this score."""

    def __post_init__(self) -> None:
        if self.protocol not in get_args(Protocol):
            raise unknown("protocol", self.protocol, get_args(Protocol))
        if self.labels is not None and self.labels not in get_args(LabelSet):
            raise unknown("label set", self.labels, get_args(LabelSet))
        if not 0 <= self.iou < 1:
            raise UserError(f"--iou is {self.iou:g}. Give a share from 0 to under 1, such as 0.5.")
        if not abs(self.threshold) < float("inf"):
            raise UserError(f"--threshold is {self.threshold}. Give a score, such as 0.1.")

    @property
    def wanted_labels(self) -> LabelSet | None:
        return self.labels or ("paper" if self.protocol == "paper" else None)
