"""Builds are repeatable, resumable, and lose nothing."""

import random
import shutil
import subprocess
import time

import numpy as np
import pytest
from helpers import COMMAND, blob, make_release, oddroad, save, snapshot, street
from oddroad import builder
from oddroad.builder.painters.paste import Paste
from oddroad.core.engine import Stage, stop_if_cancelled
from oddroad.core.errors import UserError
from oddroad.core.files import atomic_file
from oddroad.core.folders import new_folder


@pytest.fixture
def build(tmp_path, source, objects):
    def run(recipe="paste", **options):
        options = {"source": source, "objects": objects, "limit": 24, **options}
        return builder.build(recipe, tmp_path / "work", **options)

    return run


@pytest.fixture
def fingerprint(tmp_path):
    return lambda: builder.release(tmp_path / "work", tmp_path / "rel", version="1.0.0").fingerprint


def test_batches_threads_and_steps_change_nothing(build, fingerprint, release, monkeypatch):
    monkeypatch.setattr(Paste, "batch_size", 3)
    monkeypatch.setattr(Paste, "threads", 5)
    assert [build(limit=limit).made for limit in (2, 7, 24, 24, 5)] == [2, 5, 17, 0, 0]
    assert fingerprint() == release.fingerprint


def test_another_seed_gives_other_samples(build, fingerprint, release):
    build(seed=1)
    assert fingerprint() != release.fingerprint


def test_a_limit_is_spread_over_the_scenes_and_a_dry_run_starts_no_workspace(build, tmp_path):
    summaries = [build(limit=limit, dry_run=True) for limit in (2, 3, None)]
    assert [(it.scenes, it.samples) for it in summaries] == [(2, 2), (3, 3), (3, 60)]
    assert not (tmp_path / "work").exists()


def test_a_rerun_rewrites_no_picture(build, tmp_path):
    def stamps():
        return {it: it.stat().st_mtime_ns for it in (tmp_path / "work").rglob("*.png")}

    build()
    before = stamps()
    build()
    assert stamps() == before


def long_build(tmp_path, source, objects):
    inputs = ["--source", source, "--objects", objects, "--set", "per_scene=300"]
    return ["build", "paste", *map(str, inputs), "--out", str(tmp_path / "work")]


def test_kills_at_any_moment_change_nothing(tmp_path, source, objects, fingerprint):
    arguments, rng = long_build(tmp_path, source, objects), random.Random(0)
    journal = tmp_path / "work/samples.jsonl"

    def size():
        return journal.stat().st_size if journal.exists() else 0

    # First while it starts, then soon after each further sign of progress.
    signs = [(tmp_path / "work").exists, (tmp_path / "work/pictures").exists] + [None] * 6
    for sign in signs:
        before = size()
        with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not (sign() if sign else size() > before):
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.02))
            process.kill()
    with pytest.raises(UserError, match="has not finished"):
        fingerprint()
    assert oddroad(*arguments).returncode == 0

    assert len(journal.read_bytes().splitlines()) == 900, "some work was repeated"
    assert not list((tmp_path / "work").rglob("*partial"))
    unbroken = make_release(tmp_path / "unbroken", source, objects, ["per_scene=300"])
    assert fingerprint() == unbroken.fingerprint


def test_a_second_build_on_the_folder_is_turned_away(build, tmp_path, source, objects):
    rivals = []

    def start_rival(label, done, total):
        if not rivals:
            inputs = ("--source", source, "--objects", objects, "--out", tmp_path / "work")
            rivals.append(oddroad("build", "paste", *inputs))

    assert build(progress=start_rival).made == 24
    assert rivals[0].returncode == 2
    assert "Another oddroad command is writing" in rivals[0].stderr


def test_torn_lines_and_lost_pictures_are_made_again(build, fingerprint, release, tmp_path):
    build()
    journal = tmp_path / "work/samples.jsonl"
    journal.write_bytes(journal.read_bytes()[:-30])
    for key in (release.samples[0].patches[0].pixels, release.scenes["scene1"].pixels):
        next((tmp_path / "work").rglob(f"{key}.png")).unlink()
    assert build().made == 2
    assert fingerprint() == release.fingerprint


def test_a_damaged_picture_never_reaches_a_release(build, fingerprint, tmp_path):
    build()
    picture = next((tmp_path / "work").rglob("*.png"))
    save(blob(), picture)
    with pytest.raises(UserError, match=picture.name):
        fingerprint()
    assert sorted(it.name for it in tmp_path.iterdir()) == ["source", "work"]


def test_other_inputs_are_refused_with_the_difference(build, source, tmp_path):
    build()
    before = snapshot(tmp_path / "work")
    save(blob("blue"), tmp_path / "blue/ball.png")
    for options, message in [
        ({"seed": 5}, "seed: was 0, now 5"),
        ({"objects": tmp_path / "blue"}, "objects: was"),
        ({"recipe": builder.load_recipe("paste", ["painter.shadow=0.5"])}, "was 0.75, now 0.5"),
    ]:
        with pytest.raises(UserError, match=message):
            build(**options)
    save(street(9)[0], source / "images/scene0.png")
    (source / "images/scene1.png").rename(source / "images/new.png")
    with pytest.raises(
        UserError, match=r"added: new\n  changed: .*scene0.png.*\n  removed: scene1"
    ):
        build()
    assert snapshot(tmp_path / "work") == before


def test_a_moved_source_continues(build, source, tmp_path):
    build(limit=10)
    assert build(source=shutil.move(source, tmp_path / "moved")).made == 14


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("images", lambda path: path.write_text("<html>"), "scene1.png: it is not an image"),
        ("images", lambda path: path.write_bytes(path.read_bytes()[:900]), "scene1.png: .*trunc"),
        ("images", lambda path: save(street()[0][::2, ::2], path), "320 × 240, but .* 160 × 120"),
        ("masks", lambda path: path.unlink(), "scene1.png has no mask"),
    ],
)
def test_a_bad_file_is_named_and_finished_work_kept(
    build, fingerprint, release, source, tmp_path, file, spoil, message
):
    path = source / file / "scene1.png"
    sound = path.read_bytes()
    spoil(path)
    with pytest.raises(UserError, match=message):
        build()
    assert len((tmp_path / "work/scenes.jsonl").read_bytes().splitlines()) == 2
    path.write_bytes(sound)
    build()
    assert fingerprint() == release.fingerprint


def test_a_bad_image_may_be_removed(build, source):
    (source / "images/scene1.png").write_text("")
    with pytest.raises(UserError):
        build()
    (source / "images/scene1.png").unlink()
    assert build().scenes == 2


def test_a_scene_without_road_is_skipped_and_named(build, source, caplog):
    save(np.zeros((240, 320), bool), source / "masks/scene1.png")
    summary = build()
    assert (summary.samples, summary.skipped_scenes) == (24, {"scene1": "no road"})
    assert "scene1.png" in caplog.text


def test_a_start_that_failed_does_not_bind_the_folder(build, tmp_path):
    save(street()[0], tmp_path / "field/images/a.png")
    save(np.zeros((240, 320), bool), tmp_path / "field/masks/a.png")
    with pytest.raises(UserError, match="has any road"):
        build(source=tmp_path / "field")
    assert build().made == 24


def test_terms_can_be_declared_late_without_repainting(build, release, tmp_path):
    build()
    declared = builder.load_recipe("paste", ["source.licence=MIT", "painter.licence=CC0-1.0"])
    assert build(declared).made == 0
    again = builder.release(tmp_path / "work", tmp_path / "rel", version="1.0.0")
    origin = again.manifest.origin
    assert (origin.scenes.licence, origin.objects[0].licence) == ("MIT", "CC0-1.0")
    assert again.fingerprint == release.fingerprint


def test_a_build_that_made_nothing_is_an_error(build):
    with pytest.raises(UserError, match="Every sample was rejected"):
        build(builder.load_recipe("paste", "placing.min_pixels=5000"))


def test_what_was_given_and_not_used_is_noted(build, source, caplog):
    (source / "images/scene1.png").rename(source / "images/scene1.heic")
    build(builder.load_recipe("paste", "painter.heights.conee=0.5"), dry_run=True)
    assert "scene1.png" in caplog.text and "Did you mean 'cone'" in caplog.text


def test_a_build_leaves_the_files_of_a_command_in_a_subfolder(build, tmp_path):
    build(limit=1)
    with new_folder(tmp_path / "work/rel") as folder, atomic_file(folder / "a") as file:
        file.write(b"a")
        build()
    assert (tmp_path / "work/rel/a").read_bytes() == b"a"


def test_an_interrupt_does_not_wait_for_a_long_batch():
    def work(jobs):
        while jobs != [0]:
            stop_if_cancelled()
            time.sleep(0.01)
        return []

    def interrupt(results):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Stage("", work, threads=2).run([0, 1], keep=interrupt)


def test_the_disk_that_a_dry_run_foretells(build, tmp_path):
    foretold = build(dry_run=True).disk_bytes
    build()
    assert foretold == pytest.approx(sum(map(len, snapshot(tmp_path / "work").values())), rel=0.2)
