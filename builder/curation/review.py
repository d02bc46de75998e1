"""A workspace's paintings, with what people decided and what triage doubts."""

import getpass
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from ...benchmark.geometry import Box
from ...benchmark.samples import Sample
from ...core.errors import UserError, unknown
from ...core.files import PathLike
from ..examining.doubting import REASONS, TRUSTED, doubts
from ..examining.records import Examinations
from ..workspace import Workspace
from .audit import Audit, read_audits
from .decisions import Decision, Ledger, Opinion, Painting, Standing, Verdict

State = Literal["conflict", "doubtful", "audit", "untriaged", "trusted", "kept", "rejected"]
UNREVIEWED: tuple[State, ...] = ("conflict", "doubtful", "audit", "untriaged", "trusted")
"""In the order in which they are shown."""

NO_OBJECT, OTHER = REASONS[0], "other"
ALL_REASONS = (*REASONS, OTHER)
DECISIONS = "decisions"


class Doubt(NamedTuple):
    probability: float
    reason: str


def painting_of(sample: Sample) -> Painting:
    return Painting(sample.id, sample.patch_hash)


class Review:
    """A workspace's paintings, and the decisions on them."""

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
        for name, sample in self.samples.items():
            if sample.scene not in self.scenes:
                raise UserError(
                    f"{workspace.path / 'scenes.jsonl'} has lost the scene of {name}. "
                    "Repeat its `oddroad build` command."
                )
            if not sample.objects:
                raise UserError(
                    f"{workspace.path / 'samples.jsonl'} has lost the object of {name}. "
                    "Delete its line, and repeat its `oddroad build` command."
                )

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

    def record(self, opinions: Mapping[str, Opinion], by: str | None = None) -> list[Decision]:
        tidy = {}
        for name, (verdict, reason, box) in opinions.items():
            sample = self.samples[name]
            reason = (reason or OTHER)[:200] if verdict == "reject" else None
            if box := box and Box(*map(round, box)):
                box = box.within(self.scenes[sample.scene].frame)
                if not box.area:
                    raise UserError(f"The box for {name} is empty, or outside the frame.")
            tidy[painting_of(sample)] = Opinion(verdict, reason, box)
        return self.ledger.record(tidy, by or self.by)

    @cached_property
    def doubts(self) -> dict[str, Doubt]:
        """Of those that triage has examined. It is fitted to all verdicts, on earlier ones too."""
        evidence = self.examinations.evidence
        verdicts = (self.ledger.standing(Painting(*key)).opinion.verdict for key in evidence)
        failed = {index: it == "reject" for index, it in enumerate(verdicts) if it}
        probabilities, reasons = doubts(list(evidence.values()), failed)
        found = dict(zip(evidence, map(Doubt, probabilities.tolist(), reasons), strict=True))
        paintings = map(painting_of, self.samples.values())
        return {each.sample: found[each] for each in paintings if each in found}

    def refit(self) -> None:
        for name in ("doubts", "audit"):
            self.__dict__.pop(name, None)

    def state(self, name: str) -> State:
        state, painting = self._state_before_audit(name), painting_of(self.samples[name])
        return (
            "audit" if state == "trusted" and self.audit and painting in self.audit.drawn else state
        )

    def _state_before_audit(self, name: str) -> State:
        standing, doubt = self.standing(name), self.doubts.get(name)
        if verdict := standing.opinion.verdict:
            return "kept" if verdict == "keep" else "rejected"
        if standing.conflict:
            return "conflict"
        if self.samples[name].review or (doubt and doubt.probability >= TRUSTED):
            return "doubtful"
        return "trusted" if doubt or self.samples[name].trial else "untriaged"

    def in_state(self, *states: State) -> list[str]:
        """In the order of `states`, and within each the most doubtful first."""
        found = {name: state for name in self.samples if (state := self.state(name)) in states}
        unknown_doubt = Doubt(0, "")
        return sorted(
            found,
            key=lambda it: (states.index(found[it]), -self.doubts.get(it, unknown_doubt)[0], it),
        )

    def queue(self) -> list[str]:
        return self.in_state(*UNREVIEWED)

    @property
    def audits(self) -> list[Audit]:
        return read_audits((self.workspace.path / DECISIONS).glob("*.json"))

    @cached_property
    def audit(self) -> Audit | None:
        """One that covers all that triage trusts. Of several, the one that has come furthest."""

        def reviewed(audit: Audit) -> int:
            return sum(bool(self.ledger.standing(each).opinion.verdict) for each in audit.drawn)

        trusted = self._trusted()
        covering = (audit for audit in self.audits if trusted.issubset(audit.population))
        return max(covering, key=reviewed, default=None)

    def draw_audit_if_due(self) -> None:
        """It is due once all doubts are settled."""
        is_open = (self.state(it) in ("conflict", "doubtful", "untriaged") for it in self.samples)
        if not self.audit and not any(is_open) and (trusted := self._trusted()):
            self.audit = Audit.of(trusted)
            self.audit.store(self.workspace.path / DECISIONS)

    def _trusted(self) -> set[Painting]:
        names = (name for name in self.samples if self._state_before_audit(name) == "trusted")
        samples = (self.samples[name] for name in names)
        return {painting_of(it) for it in samples if not it.trial}  # SCROD's need no audit


def _sizes(workspace: Path) -> dict[Path, int]:
    return {path: path.stat().st_size for path in workspace.glob("*.jsonl")}
