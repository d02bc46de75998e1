"""What may be public, and how a restricted release goes there as patches only."""

import io
import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import FREE, ROOT, RedFinder, blob, make_release, oddroad, save
from hub import Fault
from huggingface_hub import DatasetCard, HfApi
from oddroad import builder
from oddroad.benchmark import Release, detect, score, verify
from oddroad.benchmark.geometry import Box
from oddroad.benchmark.releases.files import ReleaseFiles
from oddroad.benchmark.samples import Terms
from oddroad.benchmark.sharing.licences import hub_id, joint_licence
from oddroad.builder import publish, restore
from oddroad.builder.painters import labelling
from oddroad.core.errors import UserError
from PIL import Image

REPO, ADDRESS = "me/roads", "hf://me/roads@v1.0.0"
REPLACING = ["placing.extends=lostandfound-real", "source.splits=test", "per_scene=2", *FREE]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("CC-BY-4.0", "cc-by-4.0"),
        (" cc by-nc-sa 4.0 ", "cc-by-nc-sa-4.0"),
        ("http://creativecommons.org/licenses/by-sa/2.0/", "cc-by-sa-4.0"),
        ("Attribution-NonCommercial License", "cc-by-nc-4.0"),
        ("http://flickr.com/commons/usage/", "cc0-1.0"),
        ("The MIT License", "mit"),
        ("Apache-2.0", "apache-2.0"),
        ("other: Our lab's terms", "other"),
        ("http://creativecommons.org/licenses/by-nc-nd/2.0/", None),
        ("CC-BY-ND-4.0", None),
        ("all rights reserved", None),
        ("not CC-BY-4.0", None),
        ("CC-BY-4.0, no redistribution", None),
        ("other", None),
        ("", None),
        (None, None),
    ],
)
def test_only_a_known_licence_allows_sharing(text, name):
    assert hub_id(text) == name


def test_the_joint_licence_has_all_conditions():
    def joint(*licences):
        return joint_licence(Terms("part", each) for each in licences)

    assert joint("MIT", "CC0") == "mit" and joint("MIT", "CC-BY-NC-2.0") == "cc-by-nc-4.0"
    assert joint("CC-BY-NC-4.0", "CC-BY-SA-4.0") == "cc-by-nc-sa-4.0"
    assert joint("MIT", None) == joint("MIT", "other: ours") == "other"


@pytest.fixture(scope="module")
def lost(tmp_path_factory, lostandfound):
    """Its maker claims a free licence for LostAndFound."""
    folder, ball = tmp_path_factory.mktemp("lost"), blob()
    ball.paste("white", (45, 50, 75, 90))
    save(ball, folder / "objects/ball.png")
    return make_release(folder, lostandfound, folder / "objects", REPLACING)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (FREE[1:], "scenes have no declared licence"),
        (FREE[:1], r"Objects \(. cut-outs?\) have no declared licence"),
        ([*FREE, "source.licence=proprietary"], "'proprietary', which is not known to allow"),
    ],
)
def test_undeclared_material_stays_private(hub, source, objects, tmp_path, settings, message):
    release = make_release(tmp_path, source, objects, settings, limit=2)
    with pytest.raises(UserError, match=message):
        publish(release, REPO, public=True)
    assert not hub.requests
    publish(release, REPO)
    assert hub.dataset(REPO).private and "LICENSE" in hub.dataset(REPO).at().files


def test_patches_of_undeclared_objects_stay_private(hub, release):
    with pytest.raises(UserError, match="Objects"):
        publish(release, REPO, public=True, patches_only=True)


def test_restricted_frames_are_known_in_another_layout(hub, source, objects, tmp_path):
    for path in source.rglob("scene1.png"):
        path.rename(path.with_name("02_Hanns_Klemm_Str_44_000001_000020_leftImg8bit.png"))
    with pytest.raises(UserError, match="may not be passed on"):
        publish(make_release(tmp_path, source, objects, FREE, limit=3), REPO, public=True)
    assert "no redistribution" in Release(tmp_path / "release").manifest.origin.scenes.licence


@pytest.mark.parametrize("options", [{}, {"dry_run": True}, {"gated": "manual"}])
def test_nothing_restricted_reaches_a_repo_that_is_public_already(hub, lost, options):
    HfApi().create_repo(REPO, repo_type="dataset", private=False)
    with pytest.raises(UserError, match=r"is public.*\n.*LostAndFound.*--patches-only"):
        publish(lost, REPO, **options)
    assert not hub.uploads and len(hub.dataset(REPO).commits) == 1


def test_nor_one_that_turns_public_during_the_upload(hub, lost):
    hub.faults.append(Fault("PUT /lfs/", call=lambda: setattr(hub.dataset(REPO), "private", False)))
    with pytest.raises(UserError, match="is public"):
        publish(lost, REPO)
    assert len(hub.dataset(REPO).commits) == 1


@pytest.mark.parametrize("how", ["published", "by hand"])
def test_a_repo_with_a_restricted_past_is_never_made_public(hub, lost, versions, how):
    api, repo = HfApi(), {"repo_id": REPO, "repo_type": "dataset"}
    if how == "published":
        publish(lost, REPO)
        hub.dataset(REPO).tags.clear()
    else:
        api.create_repo(**repo, private=True)
        api.upload_folder(**repo, folder_path=lost.path, path_in_repo="old")
        api.delete_file("old/manifest.json", **repo)
    publish(versions[1], REPO)
    with pytest.raises(UserError, match="history holds restricted"):
        publish(versions[1], REPO, public=True)
    assert hub.dataset(REPO).private


def test_a_clean_private_repo_is_made_public(hub, versions):
    publish(versions[0], REPO)
    assert publish(versions[0], REPO, public=True).public and not hub.dataset(REPO).private


def test_nuimages_carries_its_licence(hub, nuimages, objects, tmp_path):
    settings = ["source.licence=MIT", "painter.licence=MIT"]
    publish(make_release(tmp_path, nuimages, objects, settings, limit=2), REPO, public=True)
    card = DatasetCard(hub.read(hub.dataset(REPO).at().files["README.md"]).decode())
    assert card.data.license == "cc-by-nc-sa-4.0" and "Motional" in card.text


def test_photos_that_forbid_changes_can_be_left_out(hub, data, source, tmp_path):
    coco = shutil.copytree(data / "coco", tmp_path / "coco", copy_function=shutil.copyfile)
    for path in coco.glob("annotations/*.json"):
        path.write_text(path.read_text().replace("licenses/by-nc-sa/", "licenses/by-nc-nd/"))
    with pytest.raises(UserError, match="only_shareable"):
        publish(make_release(tmp_path / "a", source, coco, FREE), REPO, public=True)
    free = make_release(tmp_path / "b", source, coco, [*FREE, "painter.only_shareable=true"])
    assert publish(free, REPO, public=True).public


def round_trip(release, source):
    publish(release, REPO, public=True, patches_only=True)
    with pytest.raises(UserError, match="Add --source"):
        Release(ADDRESS)
    whole = restore(ADDRESS, source=source)
    assert verify(whole) == release.fingerprint
    assert (whole.samples, whole.scenes) == (release.samples, release.scenes)
    return ReleaseFiles.open(ADDRESS)


@pytest.fixture(scope="module")
def controls(lost, tmp_path_factory):
    folder, recipe = (
        tmp_path_factory.mktemp("c"),
        builder.load_recipe("controls", "controls.too_bright=170"),
    )
    builder.build(recipe, folder / "work", made_from=lost.path.parent / "work")
    return builder.release(folder / "work", folder / "release", version="1.0.0")


def test_patches_only_holds_nothing_of_the_source(hub, controls, lostandfound):
    assert len(controls.manifest.counts.controls) == 5
    files = round_trip(controls, lostandfound)
    published = {path: hub.read(it) for path, it in hub.dataset(REPO).at().files.items()}
    everything = b"".join(published.values())

    painted = {it.patches[-1].pixels for it in controls.samples if not it.control}
    for key in {patch.pixels for it in controls.samples for patch in it.patches} - painted:
        assert controls.files.png("patches", key) not in everything
    for scene in controls.scenes.values():
        assert not any(
            controls.files.png("scenes", it)[100:200] in everything for it in scene.pictures
        )
        for box in (*scene.real_objects, *scene.off_road):
            assert json.dumps(box, separators=(",", ":")).encode() not in everything
    assert not any(name.startswith(("scenes", "samples")) for name in files.manifest.files)

    gallery = np.asarray(Image.open(io.BytesIO(published["gallery.jpg"]))).astype(int)
    assert np.abs(gallery[:20, :300] - 128).max() < 3  # above each object, where the scene is blue
    (table,) = (pq.read_table(io.BytesIO(it)) for path, it in published.items() if "data/" in path)
    assert {row["image"]["path"] for row in table.to_pylist()} == {f"{it}.png" for it in painted}


def test_patches_only_through_the_commands(hub, lost, lostandfound, tmp_path):
    assert oddroad("publish", lost.path, REPO, "--public").returncode == 2
    assert "public" in oddroad("publish", lost.path, REPO, "--public", "--patches-only").stdout
    options = (
        "--detector",
        "helpers:RedFinder",
        "--out",
        tmp_path / "run",
        "--source",
        lostandfound,
    )
    assert oddroad("detect", ADDRESS, *options, cwd=ROOT / "tests").returncode == 0
    assert score(ADDRESS, tmp_path / "run") == score(
        lost, detect(lost, RedFinder(), tmp_path / "r")
    )
    with pytest.raises(UserError, match="may not be passed on"):
        publish(ADDRESS, "me/copy", public=True)


@pytest.mark.parametrize(
    ("layout", "margin"), [("lostandfound", -2), ("nuimages", -2), ("nuimages", 0)]
)
def test_real_objects_and_corrected_boxes_are_derived_again(hub, tmp_path, request, layout, margin):
    source = request.getfixturevalue(layout)
    settings = ["source.splits=val", "placing.alone=false"] if layout == "nuimages" else []
    builder.build(
        builder.load_recipe("lostandfound-real", settings), tmp_path / "work", source=source
    )
    review = builder.Review(tmp_path / "work", "a model")
    name, sample = next(iter(review.samples.items()))
    review.decide(name, "keep", box=sample.objects[0].target.grown(margin, margin))
    release = builder.release(tmp_path / "work", tmp_path / "rel", version="1.0.0")
    text = (round_trip(release, source).path / "stencils-00000.jsonl").read_bytes()
    assert text.count(b"corrected") == 1
    assert not any(it.objects[0].mask.counts[:20].encode() in text for it in release.samples)


@pytest.fixture(scope="module")
def painted(tmp_path_factory, lostandfound, checkpoint):
    """Built before `hub` is, since its models come from elsewhere."""
    work = tmp_path_factory.mktemp("painted")
    recipe = builder.load_recipe("lostandfound-hybrid", ["painter.steps=2"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(labelling, "find_object", lambda sam, frame, painted, place: painted)
        builder.build(recipe, work, source=lostandfound, model=checkpoint(), limit=3)
    return work


def test_paintings_and_empty_ones_are_kept(painted, hub, lostandfound, tmp_path):
    shutil.copytree(painted, tmp_path / "work")
    review = builder.Review(tmp_path / "work", "a model")
    empty, moved, _ = review.samples
    review.decide(empty, "reject", "no object")
    review.decide(moved, "keep", box=Box(100, 150, 30, 30))
    builder.build("controls", tmp_path / "controls", made_from=tmp_path / "work")
    release = builder.release(
        tmp_path / "controls", tmp_path / "r", version="1.0.0", unreviewed=True
    )
    assert release.manifest.counts.controls["removed"] == 1
    round_trip(release, lostandfound)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("leftImg8bit.png", "The pixels of"),
        ("labelIds.png", "The labels of"),
        (None, "lacks 1 scene"),
    ],
)
def test_a_download_is_checked_by_hash(hub, lost, lostandfound, tmp_path, pattern, message):
    publish(lost, REPO, patches_only=True)
    own = shutil.copytree(lostandfound, tmp_path / "own")
    for path in own.rglob(f"{lost.samples[0].scene}*{pattern or ''}"):
        pixels = np.array(Image.open(path))
        pixels[0, 0] ^= 1
        save(pixels, path) if pattern else path.unlink()
    with pytest.raises(UserError, match=message):
        restore(ADDRESS, source=own)
    assert restore(ADDRESS, source=lostandfound).fingerprint == lost.fingerprint
