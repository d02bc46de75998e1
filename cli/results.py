"""How builds, reviews, releases, scores and standings are shown."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import plural, some
from . import output

if TYPE_CHECKING:
    from ..benchmark import Difference, Release, Scores
    from ..benchmark.cars import CarScores
    from ..benchmark.cars.statistics import Counterfactual, Rate
    from ..builder import Publication, Searched, Stocktake, Summary


def show_build(summary: "Summary", workspace: Path | None) -> None:
    """A dry run has no workspace."""
    if unused := summary.unused_frames:
        rows = [*unused.items(), ("used", summary.scenes)]
        output.table(["Frames", "Count"], [(why, f"{count:,}") for why, count in rows])
        output.result("")
    plan = f"{plural(summary.samples, 'sample')} on {plural(summary.scenes, 'scene')}"
    if workspace:
        output.result(f"{workspace}: {plan}, {summary.made:,} made now.")
    else:
        output.result(f"The plan has {plan}.")
    if summary.cars:
        cars = plural(summary.cars, "rendered car")
        output.result(f"They show {cars}. The whole grid has {summary.of_grid:,} images.")
    if size := summary.disk_bytes:
        output.result(f"The workspace will take about {_bytes(size)}, and a release as much again.")
    if summary.sheet:
        output.result(f"Contact sheet: {summary.sheet}")
    for title, counts in {"Rejected": summary.rejected, "For review": summary.for_review}.items():
        for reason, count in counts.items():
            output.result(f"{title}: {count:,} ({reason}).")


def show_review(review: "Stocktake", work: Path) -> None:
    rows = [(state, f"{count:,}") for state, count in review.states.items() if count]
    rows += [(f"  {reason}", f"{count:,}") for reason, count in review.reasons.items()]
    output.table(["Paintings", "Count"], rows)
    if review.conflicts:
        output.result("")
        disputes = [
            (name, each.by, f"{each.at:%Y-%m-%d %H:%M}", each.verdict or "", each.reason or "", box)
            for name, decisions in review.conflicts.items()
            for each in decisions
            for box in [" ".join(map(str, each.box or ()))]
        ]
        output.table(["Conflict", "Who", "When (UTC)", "Verdict", "Reason", "Box"], disputes, 6)
    if review.next_step in ("triage", "curate"):
        output.next_step(review.next_step, work)
    else:
        suggest_release(work, *review.next_step.split()[1:])


def suggest_release(work: Path, *options: str) -> None:
    output.next_step("release", work, *options, "--version", "X.Y.Z", "--out", "REL")


def show_release(release: "Release", state: str, as_json: bool) -> None:
    identity = release.identity
    if as_json:
        facts = {"name": identity.name, "version": identity.version, "samples": len(release)}
        output.as_json({**facts, "fingerprint": identity.fingerprint})
    else:
        output.result(f"{identity}: {plural(len(release), 'sample')}, {state}.")
        output.result(f"Fingerprint: {identity.fingerprint}")


def show_difference(difference: "Difference") -> None:
    output.result(f"From {difference.before} to {difference.after}:")
    for kind in ("added", "removed", "repainted", "relabelled"):
        ids = getattr(difference, kind)
        output.result(f"  {len(ids):>7,} {kind}" + (f": {some(ids, shown=2)}" if ids else ""))
    output.result(f"  {difference.unchanged:>7,} unchanged")
    if difference.comparable:
        output.result("Scores stay comparable: the two have one fingerprint.")
    else:
        output.result("Scores are not comparable: run each detector again.")
    output.result(f"As a successor, it needs version {difference.least_version} or higher.")


def show_publication(done: "Publication") -> None:
    seen = "public" if done.public else "private"
    if done.status != "dry run":
        output.result(f"{done.release}: {done.status}, {seen}, and read back intact.\n{done.url}")
        output.next_step("evaluate", done.address, "--detector", "owlvit", "--out", "DIR")
    elif done.files:
        output.table(["File", "Size"], [(path, _bytes(size)) for path, size in done.files.items()])
        total = _bytes(sum(done.files.values()))
        output.result(f"\nAbout {total} would go to {done.address}, {seen}. Nothing was sent.")
        output.note("Next: the same command without --dry-run")
    else:
        output.result(f"{done.address} is published already: no file would go.")


def _bytes(size: int) -> str:
    unit, name = next(
        it for it in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if size >= it[0] or it[0] == 1e3
    )
    return f"{size / unit:,.1f} {name}"


def show_scores(scores: "Scores | CarScores") -> None:
    from ..benchmark.cars import CarScores

    if isinstance(scores, CarScores):
        _show_cars(scores)
    else:
        _show_streets(scores)


def _show_cars(scores: "CarScores") -> None:
    (result,) = scores.results
    if scores.searched_against:
        output.result(f"A search against {', '.join(scores.searched_against)} chose these images.")
    else:
        output.result(
            f"Error rate {result.error_rate:.3f} ({_range(*result.intervals['error_rate'])}): "
            f"{result.missed:.3f} missed, {result.another_vehicle:.3f} another vehicle, "
            f"{result.another_class:.3f} another class."
        )
    rows = [
        (
            _where(each.where),
            own.kind or "",
            own.wrong_class or "",
            _cure(each.cure),
            *_rate(own.rate),
        )
        for each in scores.subgroups
        for own in each.errors.values()
    ]
    if rows:
        output.result("")
        output.table(
            ["Subgroup", "Mostly", "Wrong class", "Cured by", "Errors", "95%", "Images"], rows, 4
        )
    else:
        output.result("No systematic error was confirmed.")
    if scores.limit:
        output.result(scores.limit)
    output.note(
        f"{plural(scores.images, 'image')}, and {scores.left_out:,} left out in their background's "
        "colour. Intervals resample whole cars."
    )


def show_search(done: "Searched") -> None:
    for name, mean in done.means.items():
        output.result(f"{name}: error rate {mean.rate:.3f} ({_range(*mean.interval)}).")
    rows = [
        (it.detector, _where(it.where), _cure(it.counterfactual), *_rate(it.rate))
        for it in done.findings
    ]
    if rows:
        output.result("")
        output.table(["Detector", "Subgroup", "Cured by", "Errors", "95%", "Images"], rows, 3)
        output.result(f"\nThe findings are the release {done.release}.")
    else:
        output.result("No systematic error was confirmed, so there is no release.")
    if done.limit:
        output.result(done.limit)
    cost = done.cost
    output.note(
        f"It cost {cost.seconds:,.0f} s, {cost.seconds / done.grid_seconds:.1%} of the grid: "
        f"{plural(cost.cars, 'car')}, {plural(cost.outpaintings, 'outpainting')} and "
        f"{plural(cost.detector_calls, 'detection')}."
    )
    if done.release:
        output.next_step("evaluate", done.release, "--detector", "NAME", "--out", "DIR")


def _where(where: dict[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in where.items())


def _cure(cure: "Counterfactual | None") -> str:
    return f"{cure.attribute} {cure.value}" if cure else ""


def _rate(rate: "Rate") -> tuple[str, str, str]:
    return f"{rate.rate:.3f}", _range(*rate.interval), f"{rate.images:,}"


def _show_streets(scores: "Scores") -> None:
    rows = [
        (
            each.prompt or "all classes",
            f"{each.auprc:.3f}",
            _range(*each.intervals["auprc"]),
            *(f"{share:.3f}" for share in (each.ap, each.ap50, each.ar, each.recall_at_1fp)),
            *(f"{count:,}" for count in (each.tp, each.fp, each.fn)),
        )
        for each in scores.results
    ]
    output.table(["Prompt", "AUPRC", "95%", "AP", "AP50", "AR", "R@1FP", "TP", "FP", "FN"], rows)
    if len(scores.results) > 1:
        top = scores.headline
        output.result(
            f"\nMean AUPRC {top.auprc:.3f} ({_range(*top.interval)}); "
            f"worst {top.worst_auprc:.3f}, for '{top.worst_prompt}'."
        )
    if scores.results[0].controls:
        _show_controls(scores)
    settings = scores.settings
    labels = f"{settings.labels} labels, " if settings.labels else ""
    output.note(
        f"{plural(scores.objects, 'object')} in {plural(scores.images, 'image')}; {labels}"
        f"{settings.protocol} protocol, IoU over {settings.iou:g}. TP, FP and FN are at score "
        f"{settings.threshold:g}.\n{scores.interval_meaning}."
    )


def _show_controls(scores: "Scores") -> None:
    rows = [
        (
            (result.prompt or "all classes") if each is result.controls[0] else "",
            each.kind,
            f"{each.images:,}",
            f"{each.rate:.3f}",
            _range(*each.intervals["rate"]),
            f"{each.rate_at_threshold:.3f}",
            "" if each.score_change is None else f"{each.score_change:+.2g}",
        )
        for result in scores.results
        for each in result.controls
    ]
    at_threshold = f"Rate@{scores.settings.threshold:g}"
    output.result("")
    output.table(
        ["Prompt", "Control", "Images", "Rate@1FP", "95%", at_threshold, "Score change"], rows, 2
    )


def _range(low: float, high: float) -> str:
    return f"{low:.3f}–{high:.3f}"
