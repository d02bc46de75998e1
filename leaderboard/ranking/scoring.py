"""All that the site needs of one entry, from its raw predictions or from the cache."""

import threading
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ...benchmark.analyses import Assessment
from ...benchmark.cars import CarAssessment, CarScorer
from ...benchmark.evaluating import assessed, scorer_for
from ...benchmark.predictions import Predictions
from ...benchmark.scoring import Scorer
from ...benchmark.scoring.scorer import headline_draws
from ...cards import render
from ...cards.reports.cars import CarsView
from ...cards.reports.views import DetectorView, ReleaseView
from ...core.errors import UserError
from ...core.files import digest, file_digest
from ...core.records import Record
from ..board import Track
from ..entries import BadEntry, Entry, blamed_on
from .baselines import BASELINES
from .cache import remembered
from .standings import CarStanding, Standing, car_standing, street_standing


class Scored(Record, frozen=True, kw_only=True):
    street: Standing | None = None
    car: CarStanding | None = None
    draws: list[float]
    """The headline in each resample."""
    sha256: str = ""
    report: str = ""
    card: str = ""
    """HTML: its part of the detector's page, and of the page that compares two."""

    @property
    def line(self) -> Standing | CarStanding:
        line = self.street or self.car
        assert line
        return line

    def changed(self, **fields: object) -> "Scored":
        return replace(self, **{"street" if self.street else "car": replace(self.line, **fields)})


class TrackScorer:
    """It reads the labels only if something is not in the cache."""

    def __init__(self, track: Track) -> None:
        self.track, self._labels = track, track.labels()
        self.is_restricted = bool(track.restrictions())
        self._basis = file_digest(self._labels), track.identity, self.is_restricted
        self._scorer: Scorer | CarScorer | None = None
        self._opening = threading.Lock()

    def file(self, path: Path) -> Scored:
        return self.entry(path.name, self.track.content(path))

    def entry(self, file_name: str, data: bytes) -> Scored:
        def compute() -> Scored:
            file = self.track.parse(file_name, data)
            per_prompt, scorer = file.predictions(), self._opened()
            with blamed_on(file_name):
                return replace(self._reported(scorer, file.entry, per_prompt), sha256=sha256)

        sha256 = digest(data)
        scored = remembered((self._basis, sha256), Scored, compute)
        if file_name != (own := self.track.entry_file(scored.line.name).name):
            raise BadEntry(file_name, f"by the name that it holds, it must be called {own}")
        return scored

    def baseline(self, name: str) -> Scored:
        def compute() -> Scored:
            if not isinstance(scorer := self._opened(), Scorer):
                raise UserError(f"{self.track.folder} holds SCROD's labels. Add it again.")
            entry = Entry(name, self.track.identity.fingerprint, None)
            assessment = Assessment(name, scorer, [BASELINES[name](scorer.truth)])
            return self._street(entry, assessment).changed(prompting="sees no picture")

        return remembered((self._basis, name), Scored, compute)

    def _opened(self) -> Scorer | CarScorer:
        with self._opening:
            self._scorer = self._scorer or scorer_for(self._labels)
        return self._scorer

    def _street(self, entry: Entry, assessment: Assessment) -> Scored:
        return Scored(
            street=street_standing(entry, str(self.track.identity), assessment),
            draws=headline_draws(assessment.evaluations).tolist(),
        )

    def _reported(
        self, scorer: Scorer | CarScorer, entry: Entry, per_prompt: Sequence[Predictions]
    ) -> Scored:
        """An assessment without its release has no pictures to show."""
        assessment = assessed(entry.name, scorer, per_prompt, entry.detector)
        if isinstance(assessment, CarAssessment):
            line = car_standing(entry, str(self.track.identity), assessment)
            scored = Scored(car=line, draws=assessment.draws.tolist())
            section = CarsView([assessment])
        else:
            view = DetectorView(assessment)
            if self.is_restricted:  # a map shows where the labels lie
                view.maps, view.unmapped = [], 0
            scored, section = self._street(entry, assessment), ReleaseView([view])
        values = {"section": section, "assets": None, "is_scrod": scored.car is not None}
        return replace(
            scored,
            report=render("site-report.html", **values),
            card=render("site-card.html", **values),
        )
