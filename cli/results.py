"""How releases, scores and standings are shown."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.errors import plural
from . import output

if TYPE_CHECKING:
    from ..benchmark import Release, Scores
    from ..leaderboard import Standing


def show_release(release: "Release", state: str, as_json: bool) -> None:
    identity = release.identity
    if as_json:
        facts = {"name": identity.name, "version": identity.version, "samples": len(release)}
        output.as_json({**facts, "fingerprint": identity.fingerprint})
    else:
        output.result(f"{identity}: {plural(len(release), 'sample')}, {state}.")
        output.result(f"Fingerprint: {identity.fingerprint}")


def show_scores(scores: "Scores") -> None:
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
    settings = scores.settings
    labels = f"{settings.labels} labels, " if settings.labels else ""
    output.note(
        f"{plural(scores.objects, 'object')} in {plural(scores.images, 'image')}; {labels}"
        f"{settings.protocol} protocol, IoU over {settings.iou:g}. TP, FP and FN are at score "
        f"{settings.threshold:g}.\n{scores.interval_meaning}."
    )


def show_standings(standings: Sequence["Standing"]) -> None:
    rows = [
        (
            each.release,
            each.name,
            str(each.rank or "–"),
            f"{each.auprc:.3f}",
            _range(each.auprc_low, each.auprc_high),
        )
        for each in standings
    ]
    output.table(["Release", "Detector", "Rank", "Mean AUPRC", "95%"], rows, text_columns=2)


def _range(low: float, high: float) -> str:
    return f"{low:.3f}–{high:.3f}"
