"""A curator's sitting: the page in hand, what can be undone, and keeping the App in step."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

from ...benchmark.samples import compose
from ...core.pictures import Pixels
from ..curation.decisions import Opinion, Verdict
from ..curation.review import Review
from .layout import PAGE, WORKSPACE
from .mirror import Mirror

PAGE_SIZE = 20


class _Step(NamedTuple):
    before: dict[str, Opinion]
    """By row."""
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
        self._scene = lru_cache(maxsize=2 * PAGE_SIZE)(review.workspace.pictures.get)
        self.mirror.take_edits({})  # whatever the last sitting's end left in the database
        self._index()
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
        return after if kind == "frame" else close_up.draw(before, after)

    def catch_up(self) -> None:
        with self.lock:
            news = self.review.ledger.refresh() & self.review.samples.keys()
            self.mirror.take_edits(self._places)
            if self.review.is_outdated():
                self.mirror.review = self.review.reopened()
                self._index()
                self._page = [name for name in self._page if name in self.review.samples]
                self.mirror.show(self._places)
            elif news:
                self.mirror.show(self._places, news)

    def decide(self, rows: Sequence[str], verdict: Verdict, reason: str | None = None) -> None:
        with self.lock:
            self.catch_up()
            before = {it: self._opinion(it) for it in rows if it in self._names}
            if before:
                self._record({row: Opinion(verdict, reason, it.box) for row, it in before.items()})
                self._steps.append(_Step(before, self._page))

    def accept_page(self, visible: Sequence[str]) -> int:
        """Keep what is unreviewed among the page's `visible` rows. A finished page is turned."""
        with self.lock:
            self.catch_up()
            waiting = self._waiting()
            rows = [row for row in visible if self._names.get(row) in waiting]
            self.decide(rows, "keep")
            if not self._waiting():
                self._turn_page()
            return len(rows)

    def undo(self) -> list[str]:
        """Take back the last key, and return the rows that it was about."""
        with self.lock:
            if not self._steps:
                return []
            before, page = self._steps.pop()
            self._record({row: it for row, it in before.items() if row in self._names})
            changed, self._page = {*self._page, *page}, page
            self.mirror.show(self._places, changed & self.review.samples.keys())
            return list(before)

    def _opinion(self, row: str) -> Opinion:
        return self.review.standing(self._names[row]).opinion

    def _record(self, opinions: dict[str, Opinion]) -> None:
        named = {self._names[row]: opinion for row, opinion in opinions.items()}
        self.review.record(named)  # first: what the App shows is always on disk
        self.mirror.show(self._places, named)

    def _waiting(self) -> set[str]:
        return {it for it in self._page if self.review.state(it) not in ("kept", "rejected")}

    def _turn_page(self) -> None:
        self.review.refit()
        self.review.draw_audit_if_due()
        self._page = self.review.queue()[:PAGE_SIZE]
        self.mirror.show(self._places)

    @property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._page)}

    def _index(self) -> None:
        self._names = {str(self.mirror.key(name)): name for name in self.review.samples}
