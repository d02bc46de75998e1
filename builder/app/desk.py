"""A curator's sitting: the page in hand, what can be undone, and keeping the App in step."""

import threading
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

from ...benchmark.samples import compose
from ...core.pictures import Pixels
from ..curation.decisions import Decision, Opinion, Verdict
from ..curation.review import Review
from .layout import PAGE, WORKSPACE
from .mirror import Mirror

PAGE_SIZE = 20
_AT_A_TIME = 500
_GLANCE_SECONDS = 1  # a key pressed twice must not accept the next page


class _Step(NamedTuple):
    decisions: list[Decision]
    page: list[str]


class Desk:
    """The App's rows are named by their ids, which change when a sample is painted again."""

    open: ClassVar["Desk"]
    read_only = False

    def __init__(self, review: Review, dataset: str) -> None:
        self.start_page = f"/datasets/{dataset}?view={PAGE}&workspace={WORKSPACE}"
        self.mirror = Mirror(dataset, review)
        self.lock = threading.RLock()
        self._steps: list[_Step] = []
        self._page: list[str] = []
        self._first_shown: dict[str, float] = {}
        self._next_reopening = 0.0
        self._outdated: list[str] = []  # after a refit; they are updated a few at a time
        self._scene = lru_cache(maxsize=2 * PAGE_SIZE)(review.workspace.pictures.get)
        self.mirror.take_over()
        self._page = self._match_samples()
        self._turn_page()
        Desk.open = self

    @property
    def review(self) -> Review:
        return self.mirror.review

    def picture(self, path: str) -> Pixels | None:
        kind, _, row = path.removeprefix("/oddroad/").removesuffix(".jpg").partition("/")
        with self.lock:
            if not (name := self._names.get(row)):
                return None
            review, close_up = self.review, self.mirror.close_up(name)
        sample = review.samples[name]
        before = self._scene(review.scenes[sample.scene].pixels)
        after = compose(before, sample.patches, review.workspace.pictures.get)
        self._first_shown.setdefault(row, time.monotonic())
        return after if kind == "frame" else close_up.draw(before, after)

    def catch_up(self) -> None:
        with self.lock:
            news = self.review.ledger.refresh()
            self._remember(self.mirror.take_edits(self._places))
            if self.mirror.lacks_rows():  # deleting one in the App decides nothing
                self._match_samples()
            if time.monotonic() > self._next_reopening and self.review.is_outdated():
                self._reopen()
            some, self._outdated = self._outdated[:_AT_A_TIME], self._outdated[_AT_A_TIME:]
            self.mirror.show([*news, *some], self._places)

    def decide(self, rows: Sequence[str], verdict: Verdict, reason: str | None = None) -> None:
        with self.lock:
            self.catch_up()
            names = [self._names[row] for row in rows if row in self._names]
            boxes = {name: self.review.standing(name).opinion.box for name in names}
            opinions = {name: Opinion(verdict, reason, box) for name, box in boxes.items()}
            self._remember(self.review.record(opinions))  # first: what the App shows is on disk
            self.mirror.show(names, self._places)

    def accept_page(self, visible: Sequence[str], shown_for: float) -> int:
        """Keep what is unreviewed and was seen, and turn a finished page. Return what is left.

        The caller's grid was loaded `shown_for` seconds ago: another tab may have turned it since.
        """
        with self.lock:
            self.catch_up()
            waiting, now = self._waiting(), time.monotonic()
            if now - shown_for < self._page_set_at:
                return len(waiting)
            seen = (it for it in visible if now - self._first_shown.get(it, now) > _GLANCE_SECONDS)
            self.decide([row for row in seen if self._names.get(row) in waiting], "keep")
            if not (left := len(self._waiting())):
                self._turn_page()
            return left

    def undo(self) -> list[str]:
        """Take back the last key, tag or drag, and return the rows that it was about."""
        with self.lock:
            self.catch_up()
            if not self._steps:
                return []
            decisions, page = self._steps.pop()
            self.review.ledger.undo(decisions, self.review.by)
            names = {each.sample for each in decisions} & self.review.samples.keys()
            self.mirror.show(names, self._places)
            self._set_page(page)
            return [str(self.mirror.key(name)) for name in names]

    def _remember(self, decisions: list[Decision]) -> None:
        if decisions:
            self._steps.append(_Step(decisions, self._page))

    def _waiting(self) -> set[str]:
        present = self.review.samples.keys() & self._page
        return {name for name in present if not self.review.standing(name).opinion.verdict}

    def _reopen(self) -> None:
        """A build that runs meanwhile changes the workspace all the time, so this is rationed."""
        start = time.monotonic()
        self.mirror.review = self.review.reopened()
        self._match_samples()
        self._outdated = list(self.review.samples)
        self._next_reopening = start + 10 * (time.monotonic() - start)

    def _match_samples(self) -> list[str]:
        self._names = {str(self.mirror.key(name)): name for name in self.review.samples}
        return self.mirror.match_samples(self._places)

    def _turn_page(self) -> None:
        self.review.refit()
        self.review.draw_audit_if_due()
        self._set_page(self.review.queue()[:PAGE_SIZE])
        self._outdated = list(self.review.samples)

    def _set_page(self, page: list[str]) -> None:
        changed, self._page = {*self._page, *page}, page
        self.mirror.show(changed, self._places)
        self._page_set_at = time.monotonic()

    @property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._page)}
