"""Decisions, triage and the audit, and what a release makes of them."""

import json
import shutil

import numpy as np
import pytest
from helpers import oddroad, snapshot, write_source
from oddroad import builder
from oddroad.benchmark import export_coco, verify
from oddroad.benchmark.geometry import Box
from oddroad.builder import Review
from oddroad.builder.curation.audit import Audit
from oddroad.builder.curation.decisions import Opinion, Painting
from oddroad.core.errors import UserError
from sloppy import sloppy_build


@pytest.fixture
def build(tmp_path, source, objects):
    return lambda limit=12, **options: sloppy_build(
        tmp_path / "work", source, objects, limit=limit, **options
    )


@pytest.fixture
def work(build, tmp_path):
    build()
    return tmp_path / "work"


def release(work, **options):
    shutil.rmtree(work.parent / "rel", ignore_errors=True)
    return builder.release(work, work.parent / "rel", version="1.0.0", **options)


def judge(review, names):
    for name in names:
        is_empty = review.samples[name].review
        review.decide(name, *(("reject", "no object") if is_empty else ("keep",)))


def sound(review):
    return [name for name, sample in sorted(review.samples.items()) if not sample.review]


def test_unreviewed_paintings_are_refused_and_counted(work):
    review = Review(work, "lead")
    judge(review, list(review.samples)[:5])
    with pytest.raises(UserError, match="7 of 12 paintings"):
        release(work)
    unseen = release(work, unreviewed=True)
    assert "Nobody: failed paintings may remain" in (unseen.path / "README.md").read_text()
    assert not any(sample.provenance.prompt == "nothing" for sample in unseen.samples)


def test_a_release_has_exactly_the_decisions(work):
    review = Review(work, "Lead | <b>")
    judge(review, review.samples)
    first, second = sound(review)[:2]
    label = review.samples[second].objects[0]
    box = label.box._replace(height=label.box.height - 3)
    review.decide(first, "reject", "grown past its mask")
    review.decide(second, "keep", box=box)

    made = release(work)
    verify(made)
    assert [each.id for each in made.samples] == sound(review)[1:]
    corrected = made.samples[0].objects[0]
    assert (corrected.box, corrected.target) == (box, label.target)
    assert Box.around(corrected.mask.decode()) == box and corrected.area < label.area
    assert {each.kept_by for each in made.samples} == {"Lead | <b>"}
    assert made.manifest.counts.rejected["grown past its mask"] == 1
    card = (made.path / "README.md").read_text()
    assert rf"| Lead \| \<b\> | {len(made)} | {12 - len(made)} |" in card


def test_rejecting_a_whole_concept_renumbers_nothing_and_exports_harm_no_source(work, source):
    def exported(name):
        folder = export_coco(release(work, unreviewed=True), work.parent / name)
        return json.loads((folder / "annotations.json").read_text())

    before, review, files = exported("before"), Review(work, "lead"), snapshot(source)
    for name, sample in review.samples.items():
        if sample.objects[0].concept == "ball":
            review.decide(name, "reject")
    after = exported("after")
    assert after["categories"] == before["categories"]
    objects = (row for row in after["annotations"] if not row["iscrowd"])
    assert {(row["category_id"], row["concept"]) for row in objects} == {(1, "cone")}
    with pytest.raises(UserError, match="not oddroad's"):
        exported("source/images")
    assert snapshot(source) == files


def test_a_moved_box_takes_its_mask_and_crowd_along(work):
    review = Review(work, "lead")
    review.decide(name := sound(review)[0], "keep", box=Box(185, 90, 50, 45))  # over the car
    (sample,) = (it for it in release(work, unreviewed=True).samples if it.id == name)
    assert sample.objects[0].area == 50 * 45
    assert not any(box.within(sample.objects[0].box).area for box in sample.crowd)


def test_two_curators_merge_and_their_conflicts_are_listed(work, tmp_path):
    copy = shutil.copytree(work, tmp_path / "copy")
    lead, peer = Review(work, "lead"), Review(copy, "peer")
    agreed, disputed, boxed, *rest = sorted(lead.samples)
    for review in (lead, peer):
        review.decide(agreed, "keep")
    lead.decide(disputed, "keep"), peer.decide(disputed, "reject", "blank")
    lead.decide(boxed, "keep"), peer.decide(boxed, None, box=Box(100, 150, 20, 20))
    judge(peer, rest)

    for _ in range(2):
        merged = oddroad("decisions", work, "--merge", copy, "--json")
    assert "Merged 0 new" in merged.stderr
    (conflict,) = json.loads(merged.stdout)["conflicts"].values()
    assert [(it["by"], it["verdict"]) for it in conflict] == [("lead", "keep"), ("peer", "reject")]
    assert disputed in oddroad("decisions", work).stdout
    assert Review(work).standing(boxed).opinion == ("keep", None, (100, 150, 20, 20))
    with pytest.raises(UserError, match=f"disagree on 1 painting: {disputed}"):
        release(work, unreviewed=True)

    Review(work, "chair").decide(disputed, "reject")  # in knowledge of both
    assert not builder.decisions(copy, merge=work).conflicts
    assert release(copy).fingerprint == release(work).fingerprint


def test_a_verdict_stays_its_authors_through_boxes_and_undoing(work, tmp_path):
    copy = shutil.copytree(work, tmp_path / "copy")
    lead, peer, box = Review(work, "lead"), Review(copy, "peer"), Box(100, 150, 20, 20)
    kept, disputed, boxed = sorted(lead.samples)[:3]
    for name in (kept, disputed):
        lead.decide(name, "keep")
    peer.decide(disputed, "reject")
    lead.decide(boxed, "keep", box=box), peer.decide(boxed, "keep", box=box.moved(5, 0))
    builder.decisions(work, copy)

    chair = Review(work, "chair")
    chair.record({kept: Opinion("keep", None, box), disputed: Opinion(box=box)})
    assert chair.standing(kept) == (("keep", None, box), "lead", ())
    chair.ledger.undo(
        chair.record(dict.fromkeys((kept, disputed), Opinion("reject", "blank"))), "chair"
    )
    assert Review(work).standing(kept).by == "lead"
    assert sorted(Review(work).in_state("conflict")) == [disputed, boxed]
    chair.decide(boxed, "keep")  # with the box that is shown: the later one
    assert Review(work).standing(boxed).opinion == ("keep", None, box.moved(5, 0))


def test_decision_files_as_they_arrive(work, tmp_path, caplog):
    copy = shutil.copytree(work, tmp_path / "copy")
    judge(review := Review(copy, "Prüfer"), review.samples)
    text = next((copy / "decisions").iterdir()).read_text()
    (sent := tmp_path / "Sent.JSONL").write_text(
        f"\n{text}\n{text[:50]}", "utf-8-sig", newline="\r\n"
    )
    assert builder.decisions(work, sent).states == builder.decisions(copy).states
    assert "Did all of it arrive" in caplog.text
    for wrong, message in {
        f"{text[:50]}\n{text}": "line 1 is no decision",
        text.replace('"keep"', '"maybe"'): "is no decision",
        text.replace('"patch": "', '"patch": "0'): "another workspace",
        "": "holds no decisions",
    }.items():
        sent.write_text(wrong)
        with pytest.raises(UserError, match=message):
            builder.decisions(work, sent)


def test_a_rejected_sample_is_painted_again_and_starts_unreviewed(work, build):
    review = Review(work, "lead")
    judge(review, review.samples)
    review.decide(name := sound(review)[0], "reject", "blank")
    rejected = review.in_state("rejected")
    assert [build().made, build(repaint=True).made, build(repaint=True).made] == [
        0,
        len(rejected),
        0,
    ]

    again = Review(work, "lead")
    assert sorted(again.queue()) == sorted(rejected)
    assert again.samples[name].provenance.seed != review.samples[name].provenance.seed
    (work / "pictures" / (key := again.samples[name].patch_hash)[:2] / f"{key}.png").unlink()
    assert build().made == 1 and Review(work).samples[name] == again.samples[name]

    for each in rejected:
        again.decide(each, "keep")
    made = release(work)
    assert (len(made), made.manifest.curation.repainted) == (12, len(rejected))
    assert made.manifest.counts.rejected == {"blank": 1, "no object": len(rejected) - 1}


def test_controls_follow_the_review(work, tmp_path):
    builder.build("controls", tmp_path / "controls", made_from=work)
    with pytest.raises(UserError, match="unreviewed"):
        release(tmp_path / "controls")
    judge(review := Review(work, "lead"), review.samples)
    review.decide(sound(review)[0], "reject", "no object")
    builder.build("controls", tmp_path / "controls", made_from=work)
    samples = release(tmp_path / "controls").samples
    assert [it.id for it in samples if not it.control] == sound(review)[1:]
    removed = [it.control.mirrors for it in samples if it.id.endswith("removed")]
    assert removed == sorted(review.in_state("rejected"))


def test_triage_proposes_and_an_audit_lets_its_trust_count(tmp_path, objects):
    work, source = tmp_path / "work", write_source(tmp_path / "source")
    sloppy_build(work, source, objects, limit=150)
    with pytest.raises(UserError, match="Triage has not seen"):
        release(work, accept_triage=True)

    proposals, review = builder.triage(work), Review(work, "lead")
    failed = {name for name, sample in review.samples.items() if sample.review}
    assert np.median([place for place, it in enumerate(proposals) if it.sample in failed]) < 20
    assert not (work / "decisions").exists()
    size = (work / "triage.jsonl").stat().st_size
    assert builder.triage(work) == proposals and (work / "triage.jsonl").stat().st_size == size
    with pytest.raises(UserError, match="rejects none by itself"):
        release(work, accept_triage=True)

    while doubtful := (review := Review(work, "lead")).in_state("doubtful"):
        judge(review, doubtful[:5])  # it doubts such plain balls at first, and learns
    assert builder.decisions(work).next_step == "curate"
    copy = shutil.copytree(work, tmp_path / "copy/work")
    with pytest.raises(UserError, match="awaits 60 of its 60"):
        release(copy, accept_triage=True)
    judge(review := Review(copy, "lead"), review.in_state("audit"))
    stock = builder.decisions(work, merge=copy / "decisions")  # the audit comes along
    assert stock.next_step == "release --accept-triage"
    made, unseen = release(work, accept_triage=True), Review(work).in_state("trusted")
    audit = made.manifest.curation.audit
    assert len(made) == 150 - len(failed)
    assert [it.id for it in made.samples if it.kept_by == "triage"] == sorted(unseen)
    assert (audit.accepted, audit.drawn, audit.failed) == (len(unseen), 60, 0)
    assert (
        f"at most {audit.failures_left} of the {len(unseen)}"
        in (made.path / "README.md").read_text()
    )

    builder.build("controls", tmp_path / "copy/controls", made_from=work)
    assert release(tmp_path / "copy/controls", accept_triage=True).manifest.curation.audit

    sloppy_build(work, source, objects, limit=153)  # no audit covers these
    builder.triage(work)
    with pytest.raises(UserError, match=r"awaits|doubts"):
        release(work, accept_triage=True)


@pytest.mark.parametrize("failures", [10, 50, 200])
def test_the_audits_bound_holds_95_times_in_100(failures):
    audit = Audit.of([Painting(str(number), "") for number in range(1000)])
    found = np.random.default_rng(0).hypergeometric(failures, 1000 - failures, 60, 4000)
    bounds = np.array([audit.most_failures(count) for count in range(found.max() + 1)])
    assert (bounds[found] >= failures).mean() >= 0.95 and bounds[0] == 47
