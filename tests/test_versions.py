"""Versions, differences, the card, and what makes a benchmark wrong."""

import json
import re
import shlex
import shutil
from xml.etree import ElementTree

import pytest
from helpers import FREE, make_release, oddroad
from huggingface_hub import DatasetCard
from msgspec.structs import replace
from oddroad import builder
from oddroad.benchmark import diff, verify
from oddroad.benchmark.geometry import Box, Rle
from oddroad.benchmark.releases.release import fingerprint_of
from oddroad.builder.recipes.recipe import without_paths
from oddroad.builder.releasing import packing
from oddroad.core.errors import UserError


def test_diff_names_each_kind_of_change(versions, objects, tmp_path):
    first, second = versions
    work = shutil.copytree(first.path.parent / "work", tmp_path / "work")
    review, (repainted, removed, moved) = builder.Review(work, "a model"), first.samples
    review.decide(repainted.id, "reject", "blank")
    inputs = {"source": first.path.parent / "source", "objects": objects, "limit": 5}
    builder.build(builder.load_recipe("paste", FREE), work, repaint=True, **inputs)
    review = builder.Review(work, "a model")
    review.decide(removed.id, "reject", "blank")
    review.decide(moved.id, "keep", box=moved.objects[0].box.grown(1, 1))
    third = builder.release(work, tmp_path / "third", version="2.0.0")
    assert third.manifest.predecessor == second.identity

    found = json.loads(oddroad("diff", first.path, third.path, "--json").stdout)
    kinds = [found[kind] for kind in ("repainted", "removed", "relabelled")]
    assert kinds == [[repainted.id], [removed.id], [moved.id]]
    assert (len(found["added"]), found["unchanged"], found["comparable"]) == (2, 0, False)
    assert "Scores are not comparable" in oddroad("diff", first.path, third.path).stdout
    assert diff(first, first).comparable and diff(first, second).unchanged == 3


def test_a_version_must_fit_the_difference(versions, source, objects, tmp_path):
    work = shutil.copytree(versions[0].path.parent / "work", tmp_path / "copy")
    with pytest.raises(UserError, match=r"never a patch version.\n.*--version 1\.1\.0"):
        builder.release(work, tmp_path / "a", version="1.0.1")
    same = builder.release(work, tmp_path / "a", version="1.1.1")
    assert "scores stay comparable" in (same.path / "README.md").read_text("utf-8")

    elsewhere = make_release(tmp_path, source, objects, limit=2, seed=1).path.parent / "work"
    for version, message in {"1.1.2": "never a patch", "1.1.0": "must rise"}.items():
        with pytest.raises(UserError, match=message):
            builder.release(elsewhere, tmp_path / "b", version=version, previous=same.path)
    later = builder.release(elsewhere, tmp_path / "b", version="1.2.0", previous=same)
    assert later.manifest.predecessor == same.identity


def relabelled(sample, **changes):
    return replace(sample, objects=(replace(sample.objects[0], **changes),))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a, b: replace(a, id=b.id), "duplicate image of"),
        (lambda a, b: replace(b, id=a.id.upper()), "repeated id"),
        (lambda a, b: relabelled(b, box=Box(300, 200, 30, 30)), "outside the frame"),
        (lambda a, b: relabelled(b, target=Box(-1, 0, 30, 30)), "outside the frame"),
        (lambda a, b: replace(b, crowd=(Box(5, 5, 0, 9),)), "is empty"),
        (lambda a, b: relabelled(b, mask=Rle((240, 320), "PP[2")), "empty mask"),
        (lambda a, b: relabelled(b, mask=Rle((240, 320), "12")), "mask is damaged"),
        (lambda a, b: relabelled(b, area=1), "area does not fit"),
    ],
)
def test_verify_finds_what_makes_a_benchmark_wrong(versions, tmp_path, spoil, message):
    release = versions[0]
    first, second, third = release.samples
    samples = [first, spoil(first, second), third]
    identity = replace(release.identity, fingerprint=fingerprint_of(samples, release.scenes))
    folder = shutil.copytree(release.path, tmp_path / "spoilt")
    (folder / "manifest.json").unlink()
    packing.write_records(folder, "samples", samples)
    packing.seal(folder, replace(release.manifest, identity=identity))
    with pytest.raises(UserError, match=message):
        verify(folder)


def test_a_photo_that_was_given_twice_is_released_once(source, tmp_path):
    for path in list(source.rglob("scene0.png")):
        shutil.copy(path, path.with_name("scene9.png"))
    recipe = builder.load_recipe("lostandfound-real", ["placing.min_area=100"])
    builder.build(recipe, tmp_path / "work", source=source)
    release = builder.release(tmp_path / "work", tmp_path / "rel", version="1.0.0")
    assert (len(release), release.manifest.counts.rejected) == (3, {"duplicate": 1})
    assert verify(release)


def test_the_card_is_whole_and_users_text_stays_text(source, objects, tmp_path):
    nasty = '```\n<img src=x> $(id) "q" }{ ---'
    settings = [*FREE, f"name={json.dumps(nasty)}", f"painter.exclude=[{json.dumps(nasty)}]"]
    release = make_release(tmp_path, source, objects, settings, limit=4)
    card = DatasetCard.load(release.path / "README.md")
    assert (card.data.license, card.data.pretty_name) == ("cc-by-4.0", str(release.identity))
    assert re.findall("^## (.*)", card.text, re.M) == [
        "Use",
        "Labels",
        "Limits",
        "Rebuild",
        "Terms",
        "Cite",
    ]
    assert "<img" not in re.sub(r"^(`{3,})\w+\n.*?\n\1$|\\.", "", card.text, flags=re.M | re.S)
    links = re.findall(r"\]\(([\w.]+)\)", card.text)
    assert len(links) == 5 and all((release.path / name).exists() for name in links)
    assert "ball" in "".join(ElementTree.parse(release.path / "concepts.svg").getroot().itertext())


@pytest.mark.parametrize(
    ("recipe", "settings", "limit"),
    [
        ("paste", ["placing.min_pixels=30", "painter.heights.ball=0.4"], 7),
        ("locations", ["painter.use=paste", "placing.box=[30, 40]", "source.scenes=scene1"], 5),
    ],
)
def test_the_cards_commands_rebuild_it(source, objects, tmp_path, recipe, settings, limit):
    inputs = {"source": source, "objects": objects, "limit": limit, "seed": 3}
    builder.build(builder.load_recipe(recipe, settings), tmp_path / "a", **inputs)
    builder.build("controls", tmp_path / "b", made_from=tmp_path / "a", limit=14)
    release = builder.release(tmp_path / "b", tmp_path / "rel", version="1.0.0")
    for line in re.findall(
        "^oddroad (build.*)", (release.path / "README.md").read_text("utf-8"), re.M
    ):
        words = ({"SOURCE": source, "OBJECTS": objects}.get(it, it) for it in shlex.split(line))
        assert oddroad(*words, cwd=tmp_path).returncode == 0
    again = builder.release(tmp_path / "controls", tmp_path / "again", version="1.0.0")
    assert again.fingerprint == release.fingerprint


def test_a_releases_recipe_keeps_no_path():
    recipe = {"a": {"weights": "/home/me/w.pt", "more": ["~/x/y", "C:\\Users\\me\\z"]}, "b": "c/d"}
    assert without_paths(recipe) == {"a": {"weights": "w.pt", "more": ["y", "z"]}, "b": "c/d"}
