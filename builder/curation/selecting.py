"""Which samples a release takes, with which labels, and on whose word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...benchmark.geometry import Box, Rle
from ...benchmark.releases.manifest import Audited, Curation
from ...benchmark.samples import Rejection, Sample, Scene
from ...core.errors import UserError, log, plural, some
from ..streets.crowd import crowd_around
from ..summary import tally
from .review import Review, painting_of

TRIAGE = "triage"


class Selection(NamedTuple):
    samples: list[Sample]
    rejections: list[Rejection]
    curation: Curation | None


def select(review: Review, accept_triage: bool, unreviewed: bool) -> Selection:
    """A failed painting would count as a miss, so a model's paintings need somebody's word."""
    outcomes = sorted(review.workspace.finished(), key=lambda each: each.id)
    paintings = [it for it in outcomes if isinstance(it, Sample) and not it.control]
    review.ledger.check_whole()
    _refuse_conflicts(review, paintings)
    waiting = [it for it in paintings if it.needs_review and not _verdict(review, it)]
    audited = _audited(review, waiting) if accept_triage and waiting else None
    if waiting and not (accept_triage or unreviewed):
        raise UserError(
            f"{len(waiting):,} of {plural(len(paintings), 'painting')} in {review.workspace.path} "
            "are unreviewed.\nRun `oddroad triage` and `oddroad curate` on it. Then "
            "--accept-triage takes those that triage trusts. For a trial, --unreviewed takes them "
            "unseen."
        )

    judged = [_judged(review, each, bool(audited)) for each in paintings]
    samples = [each for each in judged if isinstance(each, Sample)]
    rejections = [it for it in (*judged, *outcomes) if isinstance(it, Rejection)]
    earlier = _repainted(review, outcomes)
    if held := sum(isinstance(it, Rejection) and not it.by for it in judged):
        why = some(sorted({it.reason for it in judged if isinstance(it, Rejection) and not it.by}))
        log.warning(
            f"Left out {plural(held, 'unreviewed painting')} ({why}). See `oddroad curate`."
        )
    curation = Curation(
        kept=tally(it.kept_by for it in samples if it.kept_by and it.kept_by != TRIAGE),
        rejected=tally(it.by for it in (*rejections, *earlier) if it.by),
        corrected=sum(bool(review.standing(it.id).opinion.box) for it in samples),
        repainted=len({each.id for each in earlier}),
        unreviewed=sum(it.needs_review and not it.kept_by for it in samples),
        audit=audited,
    )
    kept = {(each.id, each.objects[0].box) for each in samples}
    controls = [
        each
        for each in outcomes
        if isinstance(each, Sample) and each.control
        if each.control.kind != "smoothed" or (each.control.mirrors, each.control.probe) in kept
    ]
    said = any(getattr(curation, field) for field in curation.__struct_fields__)
    return Selection([*samples, *controls], [*rejections, *earlier], curation if said else None)


def corrected(review: Review, sample: Sample) -> Sample:
    """With the box that a person drew, if there is one."""
    box = review.standing(sample.id).opinion.box
    return with_box(sample, box, review.scenes[sample.scene]) if box else sample


def with_box(sample: Sample, box: Box, scene: Scene) -> Sample:
    """The mask is cut to the box. If that leaves little of it, it was wrong: the box stands in."""
    label, box = sample.objects[0], box.within(scene.frame)
    if not box.area:
        raise UserError(f"The corrected box of {sample.id} is outside its frame. Draw it again.")
    mask = label.mask.decode()[box.slices]
    if not mask.any() or Box.around(mask).area < box.area / 2:
        mask = np.ones_like(mask)
    label = replace(label, box=box, mask=Rle.encode(mask, box, scene.frame), area=int(mask.sum()))
    return replace(
        sample,
        objects=(label, *sample.objects[1:]),
        crowd=crowd_around(label, scene),
        corrected=True,
    )


def _verdict(review: Review, sample: Sample) -> str | None:
    return review.standing(sample.id).opinion.verdict


def _judged(review: Review, sample: Sample, by_triage: bool) -> Sample | Rejection:
    (verdict, reason, _), by, _ = review.standing(sample.id)
    if verdict == "reject":
        return Rejection(sample.id, sample.scene, str(reason), sample.provenance, by)
    if not verdict and sample.review:
        return Rejection(sample.id, sample.scene, sample.review, sample.provenance)
    kept_by = by if verdict else TRIAGE if by_triage and sample.needs_review else None
    return replace(corrected(review, sample), review=None, kept_by=kept_by)


def _refuse_conflicts(review: Review, paintings: Sequence[Sample]) -> None:
    if names := [each.id for each in paintings if review.standing(each.id).conflict]:
        raise UserError(
            f"Curators disagree on {plural(len(names), 'painting')}: {some(names)}.\n"
            "`oddroad decisions` lists them, and `oddroad curate` shows them first: decide again."
        )


def _repainted(review: Review, outcomes: Sequence[Sample | Rejection]) -> list[Rejection]:
    """The rejects that later paintings took the place of."""
    rounds = {each.id: each.round for each in outcomes if each.round}
    found = {}
    for each in review.workspace.outcomes.history() if rounds else ():
        if each.round < rounds.get(each.id, 0):
            if isinstance(each, Sample):
                last = review.ledger.last_rejection(painting_of(each))
                reason, by = (str(last.reason), last.by) if last else ("painted again", None)
                each = Rejection(each.id, each.scene, reason, each.provenance, by)
            found[each.id, each.round] = each
    return [found[key] for key in sorted(found)]


def _audited(review: Review, waiting: Sequence[Sample]) -> Audited:
    review.draw_audit_if_due()
    states = tally(review.state(each.id) for each in waiting)
    audit, work = review.audit, review.workspace.path
    if count := states.get("untriaged"):
        raise UserError(f"Triage has not seen {plural(count, 'painting')}. Run `oddroad triage`.")
    if count := states.get("doubtful"):
        raise UserError(
            f"Triage doubts {plural(count, 'unreviewed painting')} in {work}, and rejects none by "
            "itself. `oddroad curate` shows them first."
        )
    if not (audit and set(audit.population).issuperset(map(painting_of, waiting))):
        raise UserError(f"Settle the doubts in {work} with `oddroad curate`: the audit comes next.")
    verdicts = {each: review.ledger.standing(each).opinion.verdict for each in audit.population}
    if count := sum(verdicts[each] is None for each in audit.drawn):
        raise UserError(
            f"The audit of what triage trusts awaits {count} of its {len(audit.drawn)} random "
            "paintings. `oddroad curate` shows them first."
        )
    failed = sum(verdicts[each] == "reject" for each in audit.drawn)
    removed = sum(verdict == "reject" for verdict in verdicts.values())
    return Audited(
        accepted=len(waiting),
        drawn=len(audit.drawn),
        failed=failed,
        failures_left=min(len(waiting), max(0, audit.most_failures(failed) - removed)),
        model=review.examinations.model,
    )
