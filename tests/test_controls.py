from collections import Counter

import numpy as np
import pytest
from helpers import RedFinder, blob, make_release, oddroad, save
from msgspec.structs import replace
from oddroad import builder, cards, leaderboard
from oddroad.benchmark import Detections, Settings, detect, export_coco, score
from oddroad.builder.painters.filling import oval
from oddroad.core.errors import UserError
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


class BrightFinder(RedFinder):
    """Finds what is red or white, and is surer the more of it is white."""

    def find(self, image):
        white = image.min(axis=2) > 200
        rows, columns = np.nonzero(white | (image[..., 0] > 1.5 * image[..., 1] + 10))
        if not rows.size:
            return Detections([], [])
        box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        return Detections([box], [0.5 + white.sum() / rows.size / 2])


@pytest.fixture(scope="module")
def made(tmp_path_factory, lostandfound):
    """Twelve red balls with white cores on three scenes, and their controls."""
    root, ball = tmp_path_factory.mktemp("controls"), blob()
    ball.paste("white", (45, 50, 75, 90))
    save(ball, root / "objects/ball.png")
    settings = ["placing.extends=lostandfound-real", "source.splits=test", "per_scene=4"]
    mirrored = make_release(root, lostandfound, root / "objects", settings)
    recipe = builder.load_recipe("controls", "controls.too_bright=170")
    builder.build(recipe, root / "control-work", made_from=root / "work")
    return root, mirrored, builder.release(root / "control-work", root / "rel", version="1.0.0")


def pictures(release, kind):
    originals = {sample.id: sample for sample in release.samples}
    for sample in release.samples:
        if sample.control and sample.control.kind == kind:
            scene = release.scene_picture(release.scenes[sample.scene].pixels)
            yield (
                release.image(sample),
                scene,
                sample.control.probe,
                originals[sample.control.mirrors],
            )


def test_identical_controls_are_made_once(made):
    _, mirrored, release = made
    kinds = Counter(sample.control.kind for sample in release.samples[12:])
    assert kinds == {"white oval": 3, "grey oval": 3, "pattern": 3, "removed": 3, "smoothed": 12}
    assert release.samples[:12] == mirrored.samples and release.manifest.counts.controls == kinds


@pytest.mark.parametrize(("kind", "level"), [("white oval", 255), ("grey oval", 128)])
def test_ovals(made, kind, level):
    for image, scene, probe, _ in pictures(made[2], kind):
        inside, place = oval(probe.width, probe.height), image[probe.slices]
        assert (place[inside] == level).all()
        assert place[~inside][:, 0].max() < 140  # as in the pastes, the red hazard is erased
        np.testing.assert_array_equal(image[: probe.y - 12], scene[: probe.y - 12])


@pytest.mark.parametrize("kind", ["pattern", "removed"])
def test_empty_controls_show_only_road(made, kind):
    for image, scene, probe, _ in pictures(made[2], kind):
        assert scene[probe.slices][..., 0].min() == 220
        assert np.abs(np.median(image[probe.slices], axis=(0, 1)) - 120).max() < 8
        assert image[probe.slices][..., 0].max() < 140


def test_smoothing_changes_only_what_is_too_bright(made):
    for image, _, _, original in pictures(made[2], "smoothed"):
        before = made[2].image(original)
        bright = before.mean(axis=2) > 170
        np.testing.assert_array_equal(image[~bright], before[~bright])
        assert len(np.unique(image[bright], axis=0)) == 1 and image[bright].mean() < 140


@pytest.mark.parametrize("labels", ["tight", "paper"])
def test_controls_give_rates_and_enter_no_other_figure(made, tmp_path, labels):
    _, mirrored, release = made
    run, settings = detect(release, BrightFinder(), tmp_path / "run"), Settings(labels=labels)
    (ours,) = score(release, run, settings).results
    (plain,) = score(mirrored, detect(mirrored, BrightFinder(), tmp_path / "p"), settings).results
    assert replace(ours, controls=()) == plain

    found = {each.kind: each for each in ours.controls}
    # In one scene of three, a red pole spoils the finder's one box.
    assert [found[it].rate_at_threshold for it in ("white oval", "removed")] == [2 / 3, 0]
    assert found["white oval"].rate == 2 / 3
    assert found["removed"].intervals["rate"] == pytest.approx((0, 0.7076), abs=1e-4)
    low, high = found["smoothed"].intervals["score_change"]
    assert low - 1e-6 <= found["smoothed"].score_change <= high + 1e-6 < 0

    name = "annotations.json" if labels == "tight" else "annotations-paper.json"
    annotations = export_coco(release, tmp_path / "coco") / name
    assert score(annotations, run).results == [ours]
    truth = COCO(annotations)
    reference = COCOeval(truth, truth.loadRes(str(run.path / "results.json")), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()
    assert reference.stats[0] == pytest.approx(ours.ap)


def test_rates_are_shown(made, tmp_path):
    run = detect(made[2], BrightFinder(), tmp_path / "run")
    assert "white oval" in oddroad("score", made[2].path, run.path).stdout
    assert "White oval" in cards.report(run, tmp_path / "report").read_text()
    leaderboard.add(tmp_path / "board", made[2], run, name="bright")
    (entry,) = leaderboard.build(tmp_path / "board", tmp_path / "site")
    assert entry.auprc == pytest.approx(score(made[2], run).headline.auprc)


def test_controls_resume_and_keep_to_their_workspace(made, release, tmp_path):
    def build(work=made[0] / "work", **options):
        return builder.build("controls", tmp_path / "work", made_from=work, **options)

    assert build(dry_run=True).samples == 36 and not (tmp_path / "work").exists()
    assert [build(limit=limit).made for limit in (5, None, None)] == [5, 31, 0]
    with pytest.raises(UserError, match="other settings"):
        build(release.path.parent / "work")
    with pytest.raises(UserError, match="controls already"):
        build(made[0] / "control-work")
    with pytest.raises(UserError, match="--from WORK"):
        build(None)
