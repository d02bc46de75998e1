"""Each guide's blocks, run in order as its reader would, on drawn inputs and a local Hub."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from shutil import copytree

import numpy as np
import pytest
from app import Curate, browser, wait_for
from helpers import HEIGHT, ROOT, WIDTH, RedFinder, oddroad, write_objects, write_source
from hub import GUESTS, TOKEN
from oddroad import builder, leaderboard
from oddroad.benchmark import Release
from oddroad.core.errors import MODULES_OF_EXTRA
from PIL import Image
from sloppy import sloppy_build

EXEMPT = ("pip install ", "hf auth login")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def steps_of(guide):
    """Commands as lists of words, and programs as text. Unpack them, so that none is left out."""
    text = (ROOT / f"docs/guides/{guide}.md").read_text("utf-8")
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            yield block
            continue
        for line in block.replace("\\\n", "").splitlines():
            if not line.startswith(EXEMPT):
                program, *words = shlex.split(line, comments=True)
                assert (language, program) == ("sh", "oddroad")
                yield words


def run(step):
    """All that it said."""
    if isinstance(step, str):
        done = subprocess.run([sys.executable, "-c", step], capture_output=True, encoding="utf-8")
    else:
        done = oddroad(*step)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def uninstall(monkeypatch, modules):
    """For the processes that follow. What is in the folder `site` can be imported there."""
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(f"""
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in {modules} else find(name, *rest)
""")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=os.pathsep)


def review_in_app(step, keep_the_rest):
    """Reject the first painting, and stop with Ctrl-C. Gives its name, and the last words."""
    command, work, *options = step
    assert command == "curate"

    def queue():
        return builder.Review(work).queue()

    first = queue()[0]
    with Curate(work, *options) as app, browser(app.url) as page:

        def press_until(key, condition):
            wait_for(
                condition, 60, lambda _: page.keyboard.press(key) or page.wait_for_timeout(800)
            )

        page.locator("[data-cy=looker]").first.click()
        page.wait_for_url(re.compile("id="))
        page.wait_for_timeout(1200)
        page.keyboard.press("1")
        wait_for(lambda: first not in queue())
        if keep_the_rest:
            page.wait_for_timeout(1200)  # it opens the next painting
            press_until("Escape", lambda: "id=" not in page.url)
            press_until("a", lambda: not queue())
            page.get_by_text("You can release").wait_for()
            page.get_by_text("page", exact=True).click()
            page.get_by_role("option").filter(has_text="kept").click()
            page.get_by_text("25 samples").wait_for()
        app.process.send_signal(signal.SIGINT)
        return first, app.process.communicate(timeout=30)[1]


def test_the_builder(hub):
    plan, build, curate, release, publish, reject, release_again, diff, publish_again = steps_of(
        "builder"
    )
    write_source(Path("photos"), scenes=1)
    write_objects(Path("objects"))

    assert "without --dry-run" in run(plan) and Path("work.oddroad-plan.png").exists()
    assert "20 samples" in run(build)
    rejected, said = review_in_app(curate, keep_the_rest=False)
    assert "Next: oddroad release work --version" in said
    assert "Next: oddroad publish roads-1.0.0 " in run(release)
    assert "published, public" in run(publish)
    run(reject)
    run(release_again)
    difference = run(diff)
    run(publish_again)

    before, after = (Release(f"hf://me/roads@v{it}") for it in ("1.0.0", "1.1.0"))
    assert len(before) == 19 and rejected not in {it.id for it in before.samples}
    cones = {it.id for it in before.samples if it.objects[0].concept == "cone"}
    assert {it.id for it in after.samples} == cones and 0 < len(cones) < 19
    assert f" {19 - len(cones)} removed" in difference and "not comparable" in difference
    assert after.manifest.predecessor == before.identity


def test_the_curator(source, objects, monkeypatch):
    curate, look, merge = steps_of("curator")
    sloppy_build("work", source, objects, limit=26)
    copytree("work", "my-copy")
    uninstall(monkeypatch, {*MODULES_OF_EXTRA["build"]} - {*MODULES_OF_EXTRA["curate"]})

    rejected, said = review_in_app(curate, keep_the_rest=True)
    assert f"send {Path('my-copy/decisions')} back" in said
    assert re.search(r"kept +25\nrejected +1\n", run(look))
    assert "Merged 26 new decisions" in (said := run(merge)) and "Next: oddroad release" in said

    made = builder.release("work", "rel", version="1.0.0")
    assert [it.id for it in made.rejections] == [rejected]
    assert made.manifest.curation.kept == {"Your Name": 25}


def predict_as_ultralytics(images, out):
    """It finds the object in all images but the first."""
    (labels := Path(out, "labels")).mkdir(parents=True)
    for path in sorted(Path(images).iterdir())[1:]:
        (box,) = RedFinder().find(np.asarray(Image.open(path))).boxes
        low, high = np.reshape(box, (2, 2)) / (WIDTH, HEIGHT)
        line = " ".join(f"{it:g}" for it in (16, *(low + high) / 2, *(high - low), 0.9))
        (labels / f"{path.stem}.txt").write_text(f"{line}\n")


MY_PROJECT = """
def find_objects(image):
    rows, columns = (image[..., 0] > 1.5 * image[..., 1] + 10).nonzero()
    return [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], [0.9]
"""


def test_the_author(hub, versions, monkeypatch):
    export, evaluate, submit, program = steps_of("author")
    builder.publish(versions[0], "me/roads", public=True)
    leaderboard.init("board", [Release("hf://me/roads@v1.0.0")])
    leaderboard.sync("board", "me/board", public=True)
    monkeypatch.setenv("HF_TOKEN", next(iter(GUESTS)))
    uninstall(monkeypatch, {name for names in MODULES_OF_EXTRA.values() for name in names})
    Path("site/my_project.py").write_text(MY_PROJECT)

    assert "Next: oddroad evaluate hf://me/roads@v1.0.0 " in run(export)
    predict_as_ultralytics("roads/images/test", "runs/detect/predict")
    said = run(evaluate)
    assert "all classes  0.667" in said and Path("result/report/index.html").exists()
    assert "submit hf://OWNER/BOARD hf://me/roads@v1.0.0 runs/detect/predict --name" in said
    assert "rank 1 of 1" in run(submit)
    assert run(program).startswith("1.0\n") and Path("report/index.html").exists()
    assert '"oddroad[curate]"' in oddroad("curate", "work").stderr

    monkeypatch.setenv("HF_TOKEN", TOKEN)
    leaderboard.review("hf://me/board", merge_all=True)
    scores = {it.name: it.auprc for it in leaderboard.build("hf://me/board", "pages")}
    assert scores == {"My model": 1, "My YOLO": pytest.approx(2 / 3)}
