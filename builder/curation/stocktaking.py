"""How far a review has come, and merging other curators' work into it."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, get_args

from ...benchmark.samples import Sample
from ...core.errors import UserError, log, plural
from ...core.files import PathLike, subfolder
from ...core.folders import kind_of, users_files
from ...core.records import Record
from ..summary import tally
from .audit import Audit, read_audits
from .decisions import Decision, read_decisions
from .review import DECISIONS, Review, State, painting_of

Step = Literal["triage", "curate", "release", "release --accept-triage"]


class Rate(Record, frozen=True):
    name: str
    rejected: int
    reviewed: int


class Stocktake(Record, frozen=True):
    """How far a workspace's review has come."""

    states: dict[State, int]
    reasons: dict[str, int]
    by_concept: list[Rate]
    """Those with a rejection, the worst first."""
    by_scene: list[Rate]
    conflicts: dict[str, tuple[Decision, ...]]
    next_step: Step


def take_stock(review: Review) -> Stocktake:
    states: dict[str, State] = {name: review.state(name) for name in review.samples}
    rejected = [name for name, state in states.items() if state == "rejected"]
    reviewed = [name for name, state in states.items() if state in ("kept", "rejected")]

    def rates(key: Callable[[Sample], str]) -> list[Rate]:
        bad, seen = (
            Counter(key(review.samples[it]) for it in each) for each in (rejected, reviewed)
        )
        found = (Rate(name, count, seen[name]) for name, count in bad.items())
        # One rejection of one says less than nine of ten.
        return sorted(found, key=lambda it: (-it.rejected / (it.reviewed + 2), it.name))

    counts = Counter(states.values())
    return Stocktake(
        states={state: counts[state] for state in get_args(State)},
        reasons=tally(str(review.standing(name).opinion.reason) for name in rejected),
        by_concept=rates(lambda sample: sample.objects[0].concept),
        by_scene=rates(lambda sample: sample.scene),
        conflicts={
            name: review.standing(name).conflict for name in states if states[name] == "conflict"
        },
        next_step=_next_step(review, states),
    )


def _next_step(review: Review, states: Mapping[str, State]) -> Step:
    """Pasted and real objects wait for nobody."""
    awaited = {state for name, state in states.items() if review.samples[name].needs_review}
    if "conflict" in states.values():
        return "curate"
    if "untriaged" in awaited:
        return "triage"
    if awaited <= {"kept", "rejected"}:
        return "release"
    is_audited = review.audit and not awaited & {"doubtful", "audit"}
    return "release --accept-triage" if is_audited else "curate"


def decisions(work: PathLike, merge: Sequence[PathLike] | PathLike = ()) -> Stocktake:
    """Take over decision files, folders of them or other copies of `work`, and take stock."""
    review = Review(work)
    places = [merge] if isinstance(merge, str | os.PathLike) else merge
    given = [_sent(Path(place), review) for place in places]
    for audit in (each for _, audits in given for each in audits):
        audit.store(review.workspace.path / DECISIONS)
    if given:
        new = review.ledger.merge(each for found, _ in given for each in found)
        log.info(f"Merged {plural(new, 'new decision')}.")
    return take_stock(review)


def _sent(place: Path, review: Review) -> tuple[list[Decision], list[Audit]]:
    files = [place]
    if place.is_dir():
        folder = subfolder(place, {DECISIONS}) or (None if kind_of(place) else place)
        files = users_files(folder, {".jsonl", ".json"}) if folder else []
    audits = read_audits(path for path in files if path.suffix.lower() == ".json")
    lists = (path for path in files if path.suffix.lower() != ".json")
    found = [decision for path in lists for decision in read_decisions(path, is_sent=True)]
    if not (found or audits):
        raise UserError(f"{place} holds no decisions. Give files from a workspace's {DECISIONS}/.")
    outcomes = review.workspace.outcomes.history()
    painted = {painting_of(each) for each in outcomes if isinstance(each, Sample)}
    strangers = sum(each.painting not in painted for each in found)
    if found and strangers == len(found):
        raise UserError(f"The decisions in {place} are about the paintings of another workspace.")
    if strangers:
        log.warning(f"{plural(strangers, 'decision')} in {place} match no painting here.")
    return found, audits
