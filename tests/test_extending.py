"""A user's own source and painter, as docs/extending.md has them."""

import re
import shlex
import sys

import numpy as np
import pytest
from helpers import ROOT, oddroad, save, street
from oddroad import builder
from oddroad.benchmark import Release, verify
from oddroad.core.errors import UserError

PAGE = (ROOT / "docs/extending.md").read_text("utf-8")
FILES = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", PAGE, re.DOTALL))
OWN = ["source.use=drives:Drives", "painter.use=cones:Cones"]


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for number in range(3):
        picture, road, _ = street(number)
        save(picture, tmp_path / f"frames/drive {number % 2}/{number}.5.jpg")
        save(road, tmp_path / f"frames/drive {number % 2}/{number}.5.road.png")
    yield
    for name in FILES:
        sys.modules.pop(name, None)


def write_files(folder, old="", new=""):
    assert old in "".join(FILES.values())
    for name, code in FILES.items():
        (folder / f"{name}.py").write_text(code.replace(old, new), "utf-8")


def build(out, *settings, **options):
    recipe = builder.load_recipe("paste", [*OWN, *settings])
    return builder.build(recipe, out, source="frames", limit=6, **options)


def test_the_page_builds_the_same_release_alone_and_on_workers(tmp_path):
    write_files(tmp_path)
    script = re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].replace("\\\n", "")
    first, second = (shlex.split(line)[1:] for line in script.splitlines())
    for command in ([*first, "--workers", 2], second):
        assert (done := oddroad(*command)).returncode == 0, done.stderr
    counts = Release("rel").manifest.counts
    assert (counts.concepts, counts.drives) == ({"traffic cone": 6}, 2)
    assert build("alone", "painter.colour=orange", dry_run=True).sheet
    build("alone", "painter.colour=orange")
    assert builder.release("alone", "again", version="1.0.0").fingerprint == verify("rel")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scene_id(f", "(f", "frame's id 'drive 0 0.5'"),
        ("*/*.jpg", "*.jpg", "drives:Drives finds no frames in"),
        ("    terms = ", "    term = ", "source drives:Drives lacks `terms`"),
        ("Region.ROAD,", "255,", "a Region for each pixel"),
        ("batch_size, threads, attempts", "batch_size, _, _", "lacks `attempts`, `threads`"),
        ("Painting(pixels,", "Painting(pixels[..., :3],", "uint8 pixels of shape"),
        ("Painting(pixels,", "Painting(pixels / 255,", "float64 pixels"),
        ("pixels[..., 3] > 0", "pixels[1:, :, 3] > 0", "a mask of shape"),
        ("place=target", "place=target.moved(0, 500)", "Crop it to the frame"),
        ("for order in orders]", "for order in orders[1:]]", "Give one for each"),
        ("return Painting(", "Painting(", "a NoneType"),
        ("pixels[..., 3] > 0", "pixels[..., 3] < 0", r"rejected \(an empty mask\)"),
    ],
)
def test_a_slip_is_named(tmp_path, old, new, message):
    write_files(tmp_path, old, new)
    with pytest.raises(UserError, match=message):
        build("work")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("pixels[..., 3] > 0", "pixels[..., 3] * np.linspace(0.1, 0.9, width)"),
        ("place=target", "place=type(target)(*np.array(target))"),
        ("np.where(is_road, Region.ROAD, Region.OTHER)", "is_road"),
    ],
)
def test_other_kinds_of_numbers_give_sound_labels(tmp_path, old, new):
    write_files(tmp_path, old, new)
    build("work")
    made = builder.release("work", "rel", version="1.0.0")
    assert verify(made) == made.fingerprint
    for label in (sample.objects[0] for sample in made.samples):
        share = np.count_nonzero(label.mask.decode()) / label.target.area
        assert share == pytest.approx(0.5, abs=0.1)
