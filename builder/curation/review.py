"""A workspace's paintings, with what people decided and what triage doubts."""

import getpass
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from ...benchmark.geometry import Box
from ...benchmark.samples import Sample
from ...core.errors import UserError, unknown
from ...core.files import PathLike, write_atomic
from ...core.records import read_json, to_json
from ..examining.doubting import REASONS, TRUSTED, doubts
from ..examining.records import Examinations
from ..workspace import Workspace
from .audit import Audit
from .decisions import Ledger, Opinion, Painting, Standing, Verdict

State = Literal["conflict", "doubtful", "audit", "untriaged", "trusted", "kept", "rejected"]
"""The first five are unreviewed, in the order in which they are shown."""

NO_OBJECT, OTHER = REASONS[0], "other"
DECISIONS, AUDIT = "decisions", "audit.json"


class Doubt(NamedTuple):
    probability: float
    reason: str


def painting_of(sample: Sample) -> Painting:
    return Painting(sample.id, sample.patch_hash)


class Review:
    def __init__(self, work: PathLike, by: str | None = None) -> None:
        """`by` signs the decisions that are made here. By default, it is the login name."""
        self._sizes = _sizes(Path(work))
        self.workspace = workspace = Workspace(Path(work))
        self.ledger = Ledger(workspace.path / DECISIONS)
        self.samples = {
            each.id: each
            for each in workspace.outcomes.current()
            if isinstance(each, Sample) and not each.control
        }
        self.examinations = Examinations(workspace.path)
        self.scenes = {each.id: each.scene for each in workspace.surveys.current()}
        self._by = by

    def is_outdated(self) -> bool:
        """Whether a build or triage has added to the workspace since it was opened."""
        return _sizes(self.workspace.path) != self._sizes

    def reopened(self) -> "Review":
        return Review(self.workspace.path, self._by)

    @cached_property
    def by(self) -> str:
        name = " ".join((getpass.getuser() if self._by is None else self._by).split())
        if not (0 < len(name) <= 80 and name.isprintable()) or name.lower() == "triage":
            raise UserError("--as needs a person's name of 1 to 80 printable characters.")
        return name

    def standing(self, name: str) -> Standing:
        return self.ledger.standing(painting_of(self.samples[name]))

    def decide(
        self, name: str, verdict: Verdict | None, reason: str | None = None, box: Box | None = None
    ) -> None:
        """Keep or reject a sample; None takes a verdict back. `box` corrects its label."""
        if name not in self.samples:
            raise UserError(f"{self.workspace.path} has no painting '{name}'.")
        if verdict not in ("keep", "reject", None):
            raise unknown("verdict", verdict, ["keep", "reject"])
        self.record({name: Opinion(verdict, reason, box or self.standing(name).opinion.box)})

    def record(self, opinions: Mapping[str, Opinion]) -> None:
        tidy = {}
        for name, (verdict, reason, box) in opinions.items():
            sample = self.samples[name]
            reason = (reason or OTHER)[:200] if verdict == "reject" else None
            if box := box and Box(*map(round, box)):
                box = box.within(self.scenes[sample.scene].frame)
                if not box.area:
                    raise UserError(f"The box for {name} is empty, or outside the frame.")
            tidy[painting_of(sample)] = Opinion(verdict, reason, box)
        self.ledger.record(tidy, self.by)

    @cached_property
    def doubts(self) -> dict[str, Doubt]:
        """Of the paintings that triage has examined, fitted to the verdicts so far."""
        evidence = self.examinations.of(self.samples.values())
        verdicts = (self.standing(name).opinion.verdict for name in evidence)
        failed = {index: it == "reject" for index, it in enumerate(verdicts) if it}
        if not evidence:
            return {}
        probabilities, reasons = doubts(list(evidence.values()), failed)
        return dict(zip(evidence, map(Doubt, probabilities.tolist(), reasons), strict=True))

    def refit(self) -> None:
        self.__dict__.pop("doubts", None)

    def state(self, name: str) -> State:
        standing, doubt = self.standing(name), self.doubts.get(name)
        if verdict := standing.opinion.verdict:
            return "kept" if verdict == "keep" else "rejected"
        if standing.conflict:
            return "conflict"
        if self.samples[name].review or (doubt and doubt.probability >= TRUSTED):
            return "doubtful"
        if self.audit and painting_of(self.samples[name]) in self.audit.drawn:
            return "audit"
        return "trusted" if doubt else "untriaged"

    def in_state(self, *states: State) -> list[str]:
        """In the order of `states`, and within each the most doubtful first."""
        found = {name: state for name in self.samples if (state := self.state(name)) in states}
        unknown_doubt = Doubt(0, "")
        return sorted(
            found,
            key=lambda it: (states.index(found[it]), -self.doubts.get(it, unknown_doubt)[0], it),
        )

    def queue(self) -> list[str]:
        return self.in_state("conflict", "doubtful", "audit", "untriaged", "trusted")

    @cached_property
    def audit(self) -> Audit | None:
        path = self.workspace.path / AUDIT
        return read_json(path, Audit) if path.exists() else None

    def draw_audit_if_due(self) -> None:
        """It is due once all doubts are settled, if triage trusts a painting that none covers."""
        if any(self.state(it) in ("conflict", "doubtful", "untriaged") for it in self.samples):
            return
        trusted = {painting_of(self.samples[name]) for name in self.in_state("audit", "trusted")}
        if not trusted.issubset(self.audit.population if self.audit else ()):
            self.audit = Audit.of(trusted)
            write_atomic(self.workspace.path / AUDIT, to_json(self.audit))


def _sizes(workspace: Path) -> dict[Path, int]:
    return {path: path.stat().st_size for path in workspace.glob("*.jsonl")}
