"""SCROD from photos to a report. Most tests use the simple steps in cars.py."""

import json
import re
import shlex
import shutil
from collections import Counter
from itertools import islice

import cars
import numpy as np
import pytest
from cars import CALLS, Classifier, Flawless, recipe, write_cars
from helpers import ROOT, RedFinder, oddroad, save, write_json
from oddroad import builder, cards
from oddroad.benchmark import Detections, Release, detect, export_coco, score, verify
from oddroad.benchmark.cars.verdicts import verdicts
from oddroad.benchmark.coco_classes import IDS, NAMES, PROMPT
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.predictions import Predictions
from oddroad.builder.diffusion import NOT_FINITE
from oddroad.builder.scrod.building import prepare
from oddroad.builder.scrod.steps import COLOURS
from oddroad.core.errors import UserError
from pycocotools.coco import COCO

FEW = [
    'grid.colours=["red", "yellow"]',
    "grid.angles=[-50, 0, 50]",
    "grid.seeds=2",
    "grid.scales=[1, 2]",
]


@pytest.fixture(autouse=True)
def counted_afresh():
    CALLS.clear()


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_cars(tmp_path_factory.mktemp("cars"))


def released(folder, chosen, source, **options):
    builder.build(chosen, folder / "work", source=source, **options)
    return builder.release(folder / "work", folder / "release", version="1.0.0")


def test_the_default_plan_is_a_balanced_part_of_the_papers_grid(tmp_path):
    source = write_cars(tmp_path, kinds=("sedan", "sports car", "smart_car", "SUV", "coupe"))
    summary = builder.build("scrod-plain", tmp_path / "w", source=source, dry_run=True)
    assert (summary.samples, summary.cars, summary.of_grid) == (22_990, 2090, 2_023_120)
    grid, _ = prepare(builder.load_recipe("scrod-plain"), source)
    shots = list(islice(grid.shots(0), summary.samples))
    for name in grid.values:
        assert len(set(Counter((it.attributes[name], grid.half(it)) for it in shots).values())) == 1
    assert len({it.seed for it in shots}) == 16 and len({it.id for it in shots}) == len(shots)


def test_the_order_has_every_cell_once(tmp_path):
    source = write_cars(tmp_path, each=3)
    (source / "SUV/2.png").unlink()
    grid, _ = prepare(recipe("scrod-photo", "grid.per_car=7"), source)
    assert (
        len({shot.id for shot in grid.shots(1)})
        == len(list(grid.shots(1)))
        == len(grid)
        == 5 * 11**3
    )


def test_a_type_with_few_photos_gets_every_colour_and_copies_count_once(tmp_path):
    write_cars(tmp_path, each=40), write_cars(tmp_path / "more", each=3, kinds=["van"])
    shutil.copytree(tmp_path / "sedan", tmp_path / "sedan/copies")
    for number, path in enumerate(tmp_path.glob("more/van/*")):
        save(cars.side_view(number)[1:], tmp_path / "van/images" / path.name)
    shutil.rmtree(tmp_path / "more")
    grid, _ = prepare(recipe("scrod-photo"), tmp_path)
    assert grid.seeds == {"sedan": 40, "suv": 40, "van": 3}
    pairs = Counter(
        (it.attributes["type"], it.attributes["colour"]) for it in islice(grid.shots(0), 726)
    )
    assert len(pairs) == 33 and len(set(pairs.values())) == 1


def test_each_step_is_called_as_rarely_as_can_be(photos, tmp_path):
    chosen = recipe("scrod-plain", *FEW)
    assert builder.build(chosen, tmp_path / "work", source=photos, limit=30).made == 30
    assert builder.build(chosen, tmp_path / "work", source=photos).made == 24 * 22 - 30
    assert {
        "Recolour": 4,
        "Rotate": 24,
        "Upscale": CALLS["Upscale"],
        "Cut": 2 + CALLS["Upscale"],
    } == CALLS
    assert CALLS["Upscale"] <= 24  # equal rotations are upscaled once
    release = builder.release(tmp_path / "work", tmp_path / "a", version="1.0.0")

    CALLS.clear()
    assert builder.build(chosen, tmp_path / "work", source=photos).made == 0
    assert (
        released(tmp_path / "b", chosen, photos, made_from=tmp_path / "work").fingerprint
        == release.fingerprint
    )
    assert not CALLS
    assert released(tmp_path / "c", chosen, photos).fingerprint == verify(release)
    with pytest.raises(UserError, match="other settings"):
        builder.build(
            recipe("scrod-plain", *FEW, "rotate.model=B"), tmp_path / "work", source=photos
        )


@pytest.mark.parametrize("shrink", ["object", "image"])
def test_masks_boxes_and_attributes_are_exact(photos, tmp_path, shrink):
    settings = [
        *FEW,
        'grid.backgrounds=["green"]',
        'grid.positions=["left", "bottom"]',
        f"grid.shrink={shrink}",
    ]
    release = released(tmp_path, recipe("scrod-plain", *settings), photos)
    coco = COCO(export_coco(release, tmp_path / "coco") / "annotations.json")
    for image, sample in zip(coco.dataset["images"], release.samples, strict=True):
        (annotation,), scale = coco.imgToAnns[image["id"]], float(image["attributes"]["scale"])
        mask, (patch,) = coco.annToMask(annotation).astype(bool), sample.patches
        alpha = release.patch_picture(patch.pixels)[..., 3]
        assert np.array_equal(
            np.argwhere(mask), np.argwhere(alpha > 127) + np.array((patch.y, patch.x))
        )
        assert annotation["bbox"] == list(Box.around(mask)) and annotation["category_id"] == 3
        assert image["width"] == (128 / scale if shrink == "image" else 128)
        assert tuple(release.image(sample)[0, -1]) == COLOURS["green"]
        _, _, width, height = annotation["bbox"]
        assert height == pytest.approx(39 / scale, abs=2) and width <= 100 / scale + 1
        if image["attributes"]["position"] == "left":
            assert annotation["bbox"][0] <= 0.1 * (image["width"] - width) + 1


def test_a_second_car_hides_the_chosen_share(photos, tmp_path):
    settings = [
        "grid.occlusions=[0, 0.3, 0.6]",
        "grid.canvas=400",
        "grid.width=220",
        *FEW[:1],
        "grid.scales=[1]",
    ]
    release = released(
        tmp_path, recipe("scrod-photo", *settings, 'grid.backgrounds=["green"]'), photos
    )
    assert len(release) == 12 and verify(release)
    for sample in (it for it in release.samples if it.trial.attributes["occlusion"] != "0"):
        whole = []
        for patch in sample.patches:
            alpha = release.patch_picture(patch.pixels)[..., 3] > 127
            whole.append(np.pad(alpha, ((patch.y, 400), (patch.x, 400)))[:400, :400])
        behind, front = (label.mask.decode() for label in sample.objects)
        assert np.array_equal(front, whole[1]) and np.array_equal(behind, whole[0] & ~front)
        share = float(sample.trial.attributes["occlusion"])
        assert 1 - behind.sum() / whole[0].sum() == pytest.approx(share, abs=0.02)


def test_a_car_that_grew_goes_to_curation(photos, tmp_path):
    words = [
        'grid.surroundings=["on beach"]',
        'grid.weather=["", "foggy"]',
        "grid.time=[]",
        "grid.style=[]",
    ]
    chosen = recipe("scrod-outpainted", *FEW, "grid.angles=[0]", "grid.scales=[1]", *words)
    summary = builder.build(chosen, tmp_path / "work", source=photos)
    assert summary.for_review == {"the car grew": 8} and (CALLS["Rotate"], CALLS["Outpaint"]) == (
        4,
        16,
    )
    review = builder.Review(tmp_path / "work", "a model")
    first, *others = review.in_state("doubtful")
    assert review.queue()[:8] == [first, *others] and all("foggy" in it for it in others)
    review.decide(first, "keep")
    release = builder.release(tmp_path / "work", tmp_path / "rel", version="1.0.0")
    assert (len(release), release.manifest.counts.rejected) == (9, {"the car grew": 7})
    assert {it.provenance.prompt for it in release.samples} >= {"red suv is driving on beach"}


def test_the_best_box_on_the_car_decides():
    def verdict(*rows):
        boxes, scores, labels = (np.array(column) for column in zip(*rows, strict=True))
        found = Predictions.ordered(
            None, np.zeros(len(rows), int), boxes * 1.0, scores, labels.astype(object)
        )
        return verdicts(np.array([[0.0, 0, 100, 100]]), found)[0][0]

    on, half = [0, 0, 100, 90], [0, 0, 100, 50]
    assert verdict((on, 0.1, "car"), (half, 0.9, "bus")) == "car"
    assert verdict((on, 0.5, "car"), (on, 0.6, "truck")) == "truck"
    assert verdict((on, 0.09, "car")) == verdict((half, 0.9, "car")) == ""
    assert verdict((on, 0.5, "car"), (on, 0.5, "bus")) == verdict(
        (on, 0.5, "bus"), (on, 0.5, "car")
    )
    assert (len(NAMES), IDS["car"], IDS["kite"], IDS["toothbrush"]) == (80, 3, 38, 90)


GRID = [
    'grid.colours=["red", "yellow", "blue", "green"]',
    'grid.backgrounds=["blue", "grey", "pink", "white"]',
    "grid.scales=[1, 2]",
]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")
    release = released(folder, recipe("scrod-photo", *GRID), write_cars(folder / "cars", each=6))
    return (
        release,
        detect(release, Classifier(), folder / "kite"),
        detect(release, Flawless(), folder / "good"),
    )


def test_score_gives_the_rate_and_the_planted_subgroup(scored, tmp_path):
    release, run, _ = scored
    printed = json.loads(oddroad("score", release.path, run.path, "--json").stdout)
    (result,), (found,) = printed["results"], printed["subgroups"]
    assert (printed["images"], printed["left_out"]) == (12 * 30, 12 * 2)
    assert result["error_rate"] == result["another_class"] == pytest.approx(1 / 15)
    assert (
        found["where"] == {"colour": "yellow", "background": "blue"}
        and found["cure"]["rate"]["rate"] == 0
    )
    errors = found["errors"]["Classifier"]
    assert (errors["rate"]["rate"], errors["rate"]["images"], errors["wrong_class"]) == (
        1,
        12,
        "kite",
    )
    assert "colour yellow, background blue" in oddroad("score", release.path, run.path).stdout
    assert score(export_coco(release, tmp_path), run) == score(release, run)


def test_the_report_gives_table_1_and_shows_seeds_beside_the_cure(scored, tmp_path):
    page = cards.report(scored[1:], tmp_path).read_text("utf-8")
    assert (
        "only Classifier’s" in page
        and "Its seeds" in page
        and re.search(r"With \w+ \w+ instead", page)
    )
    assert page.count("kite, score") == page.count("car, score") == 12
    assert "yellow" in next(tmp_path.glob("tables/systematic*.csv")).read_text()


def test_a_files_classes_are_read_and_never_guessed(scored, tmp_path):
    release, run, _ = scored
    rows, expected = (
        json.loads((run.path / "results.json").read_text()),
        score(release, run).results,
    )

    def scored_as(category):
        numbered = [{**row, "label": None, "category_id": category(row["label"])} for row in rows]
        return score(release, write_json(tmp_path / "rows.json", numbered)).results

    assert scored_as(IDS.get) == expected
    with pytest.raises(UserError, match="counted otherwise"):
        scored_as(NAMES.index)
    with pytest.raises(UserError, match="row 1 names no class"):
        scored_as(lambda name: None)
    lines = (
        ",".join(map(str, (it["image_id"], *it["bbox"], it["score"], it["label"].upper())))
        for it in rows
    )
    (tmp_path / "rows.csv").write_text(
        "\n".join(["image_id,left,top,width,height,score,class", *lines])
    )
    assert score(release, tmp_path / "rows.csv").results == expected


def test_detectors_are_asked_for_classes(scored, tmp_path):
    class Open(Flawless):
        open_vocabulary = True

    class Nameless(RedFinder):
        def find(self, image):
            return Detections([[0, 0, 9, 9]], [1])

    assert detect(scored[0], Open(), tmp_path / "open").manifest.detector.prompts == (PROMPT,)
    with pytest.raises(UserError, match="Leave out --prompt"):
        detect(scored[0], Open(), tmp_path / "easy", prompts=["car"])
    with pytest.raises(UserError, match="the class decides"):
        detect(scored[0], Nameless(), tmp_path / "nameless")


def test_a_search_resumes_and_saves_findings_for_other_detectors(tmp_path):
    chosen = recipe("scrod-plain", *GRID, "grid.angles=[-30, 0, 30]", "grid.seeds=16")
    options = {"source": write_cars(tmp_path / "cars"), "budget": 2200}

    class Stopped(Classifier):
        def detect(self, images, prompts):
            if CALLS["Stopped"] > 200:
                raise KeyboardInterrupt
            CALLS["Stopped"] += len(images)
            return Classifier().detect(images, prompts)

    Stopped.__name__ = "Classifier"
    with pytest.raises(KeyboardInterrupt):
        builder.search(chosen, tmp_path / "out", detectors=[Stopped()], **options)
    done = builder.search(chosen, tmp_path / "out", detectors=[Classifier()], **options)
    (finding,) = done.findings
    assert finding.where == {"colour": "yellow", "background": "blue"} and done.cost.seconds <= 2200
    assert (
        CALLS["Rotate"] == done.cost.cars and CALLS["Classifier"] <= done.cost.detector_calls + 48
    )

    release = Release(done.release)
    assert verify(release) and "nobody is ranked" in (release.path / "README.md").read_text("utf-8")
    runs = [detect(release, it, tmp_path / type(it).__name__) for it in (Classifier(), Flawless())]
    own, other = (score(release, run) for run in runs)
    assert (
        own.searched_against == ("Classifier",)
        and own.subgroups[0].errors["Classifier"].rate.rate == 1
    )
    (unmoved,) = other.subgroups
    assert (unmoved.errors["Flawless"].rate.rate, unmoved.cure, unmoved.shared) == (0, None, False)
    assert "only Classifier’s" in cards.report(runs, tmp_path / "report").read_text("utf-8")


def test_a_search_that_finds_nothing_says_so(tmp_path_factory, tmp_path):
    photos = write_cars(tmp_path_factory.mktemp("six"), each=3)
    settings = [
        word for it in (*cars.SMALL, "recolour.use=cars:Recolour") for word in ("--set", it)
    ]
    options = ("--recipe", "scrod-photo", "--source", photos, "--budget", 5, "--out", tmp_path)
    done = oddroad(
        "scrod", "search", "--detector", "cars:Flawless", *options, *settings, cwd=ROOT / "tests"
    )
    assert "No systematic error" in done.stdout and not (tmp_path / "release").exists()
    assert "one type alone can be confirmed for sedan, suv" in done.stdout


def test_cut_outs_need_no_model_and_the_card_rebuilds_them(tmp_path):
    view = cars.side_view()
    save(
        np.dstack([view, 255 * (view.min(axis=2) < 245)]).astype(np.uint8),
        tmp_path / "cars/Sedan/A.PNG",
    )
    save(view[..., 0], tmp_path / "cars/Sedan/A_mask.gif")
    release = released(
        tmp_path / "a",
        builder.load_recipe("scrod-photo", cars.SMALL[:2]),
        tmp_path / "cars",
        limit=5,
    )
    (line,) = re.findall(
        "^oddroad (build.*)", (release.path / "README.md").read_text("utf-8"), re.M
    )
    assert oddroad(*shlex.split(line.replace("SOURCE", "cars")), cwd=tmp_path).returncode == 0
    assert (
        builder.release(tmp_path / "work", tmp_path / "b", version="1.0.0").fingerprint
        == release.fingerprint
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('grid.colours=["gray"]', "Did you mean 'grey'"),
        ("grid.scale=[1]", "Did you mean 'grid.scales'"),
        ("grid.angles=[10]", r"needs \[rotate\]"),
        ("grid.width=999", "no car would fit"),
    ],
)
def test_mistakes_in_a_recipe(photos, tmp_path, setting, message):
    with pytest.raises(UserError, match=message):
        builder.build(recipe("scrod-photo", setting), tmp_path, source=photos)


def test_photos_need_a_type(photos, tmp_path):
    with pytest.raises(UserError, match="photos of no type"):
        builder.build("scrod-photo", tmp_path, source=photos / "sedan")


@pytest.mark.parametrize("name", ["scrod-plain", "scrod-outpainted"])
def test_the_real_classes_lead_from_photos_to_a_report(name, photos, checkpoint, tmp_path):
    """Random weights paint noise, in which no SAM finds a car, so the middle is cut out."""
    import scrod_checkpoints as tiny
    from outpainting_inputs import write_lora

    tables = {"recolour": tiny.controlnet, "rotate": tiny.zero123, "upscale": tiny.upscaler}
    tables = {step: save(tmp_path / step) for step, save in tables.items()}
    if name == "scrod-outpainted":
        write_lora(checkpoint(), tmp_path / "lora")
        tables["outpaint"] = {
            "model": str(checkpoint()),
            "lora": str(tmp_path / "lora"),
            **tiny.QUICK,
        }
    settings = [
        f"{step}.{key}={json.dumps(it)}" for step, own in tables.items() for key, it in own.items()
    ]
    chosen = builder.load_recipe(
        name, [*cars.SMALL, "cut.use=cars:Middle", "grid.per_car=2", *settings]
    )
    release = released(tmp_path, chosen, photos, limit=6)
    assert len(release) == 6 and len(release.manifest.origin.models) == (
        6 if "outpaint" in tables else 4
    )
    assert str(tmp_path) not in (release.path / "manifest.json").read_text()
    assert "Systematic errors" in cards.report(
        detect(release, Flawless(), tmp_path / "run"), tmp_path / "report"
    ).read_text("utf-8")


class Overflowing(cars.Recolour):
    """As a model does in half precision: some NaN, and then it gives up."""

    batch_size = 1

    def make(self, task):
        if self.table["precision"] == "fp32":
            return super().make(task)
        if CALLS["Overflowing"] > 2:
            raise UserError("The model gives nothing but NaN.")
        return NOT_FINITE


def test_nan_from_a_step_that_gave_up_is_made_again_in_full_precision(photos, tmp_path):
    def build(precision):
        settings = "recolour.use=test_scrod:Overflowing", f"recolour.precision={precision}"
        return builder.build(recipe("scrod-plain", *FEW, *settings), tmp_path, source=photos)

    with pytest.raises(UserError, match="nothing but NaN"):
        build("fp16")
    assert build("fp32").rejected == {}
