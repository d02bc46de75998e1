"""Counting the outcome of a build."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from msgspec.structs import replace

from ..benchmark.samples import Rejection, Sample
from ..core.errors import UserError, some
from ..core.records import Record


class Summary(Record, frozen=True, kw_only=True):
    """What a build made, or what a dry run would make."""

    scenes: int
    samples: int
    """In the plan, rejected ones included."""
    made: int = 0
    """By this call; the others were there already."""
    rejected: dict[str, int] = {}  # noqa: RUF012
    for_review: dict[str, int] = {}  # noqa: RUF012
    skipped_scenes: dict[str, str] = {}  # noqa: RUF012
    """The frames that were read and ruled out, each with the reason."""
    unused_frames: dict[str, int] = {}  # noqa: RUF012
    """All of the source's frames that are not in the plan, by reason."""
    of_grid: int | None = None
    cars: int | None = None
    """For SCROD: the images of the whole grid, and the cars that the plan has to render."""
    disk_bytes: int | None = None
    """A dry run's estimate for the workspace. A release takes as much again."""
    sheet: str | None = None
    """The path of a dry run's contact sheet."""

    def after(self, made: int, outcomes: Iterable[Sample | Rejection]) -> Self:
        """A plan's summary, with what became of it."""
        rejected, for_review = [], []
        for each in outcomes:
            if isinstance(each, Rejection):
                rejected.append(each.reason)
            elif each.review:
                for_review.append(each.review)
        return replace(self, made=made, rejected=tally(rejected), for_review=tally(for_review))


def check_any_made(summary: Summary, cure: str) -> None:
    if sum(summary.rejected.values()) == summary.samples:
        reasons = some(list(summary.rejected))
        raise UserError(
            f"Every sample was rejected ({reasons}). {cure}, and build again in a new folder."
        )


def tally(names: Iterable[str]) -> dict[str, int]:
    """The commonest first."""
    return dict(Counter(sorted(names)).most_common())
