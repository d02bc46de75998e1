"""Scattered places, crossed with concepts, on chosen scenes."""

from collections import Counter

import pytest
from helpers import RedFinder, blob, make_release, save, street, write_source
from layouts import LARGE
from oddroad import builder
from oddroad.benchmark import Detections, detect
from oddroad.builder.workspace import Workspace
from oddroad.core.errors import UserError

PASTED = ["painter.use=paste", "placing.box=[30, 40]"]


def test_1600_centres_on_the_road_and_400_on_its_border(tmp_path, source, objects):
    recipe = builder.load_recipe("locations", [*PASTED, "source.scenes=scene1.png"])
    assert builder.build(recipe, tmp_path / "work", source=source, objects=objects).samples == 2000
    samples, road = Workspace(tmp_path / "work").finished(), street()[1]
    targets = [sample.objects[0].target for sample in samples]
    assert all(
        road[box.y + 20, box.x + 15] and road[box.slices].shape == (40, 30) for box in targets
    )
    at_border = [not road[box.slices].all() for box in targets]
    assert (sum(at_border), sum(at_border[:100])) == (400, 20)
    assert len(set(targets)) > 1800

    concepts = [sample.objects[0].concept for sample in samples]
    assert set(concepts) == {"ball", "cone"}
    assert all(len(set(concepts[start : start + 20])) == 1 for start in range(0, 2000, 20))
    for label in (sample.objects[0] for sample in samples):  # as large as fits, and not stretched
        assert label.box.within(label.target) == label.box
        assert label.box.width / label.box.height == pytest.approx(
            {"ball": 101 / 121, "cone": 71 / 121}[label.concept], abs=0.06
        )


class FindsOnlyInTheLight(RedFinder):
    def find(self, image):
        return super().find(image) if image[-1, 0, 0] > 80 else Detections([], [])


def test_a_run_chooses_the_scenes_that_it_misses_most_and_least(tmp_path, objects):
    source = write_source(tmp_path / "source", scenes=6)
    save(street(brightness=90)[0], source / "images/scene3.png")
    release = make_release(tmp_path, source, objects, limit=12)
    run = detect(release, FindsOnlyInTheLight(), tmp_path / "run")

    recipe = builder.load_recipe("locations", [*PASTED, "max_scenes=2"])
    options = {"source": source, "objects": objects, "made_from": run, "limit": 6}
    builder.build(recipe, tmp_path / "places", **options)
    places = Workspace(tmp_path / "places")
    assert Counter(each.scene for each in places.finished()) == {"scene3": 3, "scene5": 3}
    assert places.manifest.recipe.source["scenes"] == ["scene3", "scene5"]
    with pytest.raises(UserError, match="--from RUN"):
        builder.build("paste", tmp_path / "other", **options)


def test_unnamed_scenes_are_few(tmp_path, objects):
    source, recipe = write_source(tmp_path / "source", 6), builder.load_recipe("locations", PASTED)
    plan = builder.build(recipe, tmp_path / "work", source=source, objects=objects, dry_run=True)
    assert (plan.scenes, plan.samples) == (4, 8000)


def test_a_pasted_object_can_replace_a_real_one(tmp_path, lostandfound):
    save(blob("blue", (35, 10, 85, 130)), tmp_path / "objects/pole.png")
    settings = ["placing.use=replacing", "source.scenes=04_Maurener_Weg_8_000000_000000"]
    release = make_release(tmp_path, lostandfound, tmp_path / "objects", settings, limit=1)
    (sample,) = release.samples
    assert sample.objects[0].target == LARGE and LARGE not in sample.crowd
    assert release.image(sample)[..., 0].max() < 200  # nothing is left of the red crate
