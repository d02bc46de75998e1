import json

import numpy as np
import pytest
import typer
from helpers import blob, save
from oddroad.builder.scrod.steps.cutouts import NO_CAR, car_mask
from oddroad.builder.scrod.steps.cutting import SamCutter
from oddroad.builder.scrod.steps.outpainting import Outpainter
from oddroad.builder.scrod.training import measure_growth
from oddroad.builder.scrod.training.comparing import compared
from oddroad.builder.scrod.training.trials import list_cars
from oddroad.cli import outpainting as commands
from oddroad.core.errors import UserError
from oddroad.core.pictures import read_picture
from outpainting_inputs import write_lora
from typer.testing import CliRunner

CAR = blob("red", (10, 50, 110, 90))


def test_the_difference_is_paired_and_whole_cars_are_resampled():
    rng = np.random.default_rng(0)
    by_car = np.repeat(rng.uniform(0.1, 0.5, 12), 8)
    growths = np.stack([by_car, by_car - 0.08 + rng.normal(0, 0.005, 96)], axis=1)
    result = compared([str(it // 8) for it in range(96)], growths.tolist())
    low, high = result.without_lora.growth.interval
    assert high - low == pytest.approx(2 * 1.96 * by_car[::8].std(ddof=1) / 12**0.5, rel=0.15)
    low, high = result.difference.growth.interval
    assert -0.083 < low < result.difference.growth.value < high < -0.077
    assert result.with_lora.grown.value == pytest.approx((growths[:, 1] > 0.05).mean(), abs=1e-4)
    assert (result.cars, result.pairs, "whole cars" in result.intervals) == (12, 96, True)


def test_a_few_images_that_did_not_grow_prove_little():
    result = compared("aabb", [[0.0, 0.0]] * 4)
    assert result.with_lora.grown.interval == pytest.approx((0, 0.49), abs=0.001)
    assert result.difference.grown.interval == pytest.approx((-0.49, 0.49), abs=0.001)


def test_a_failure_takes_its_pair_out():
    result = compared("aaa", [[0.2, 0.0], [0.9, NO_CAR], [0.0, 0.1]])
    assert (result.without_lora.growth.value, result.difference.growth.value) == (0.1, -0.05)
    assert result.left_out == {f"{NO_CAR}, with the LoRA": 1}
    assert "these cars only" in result.intervals
    with pytest.raises(UserError, match=f"Only 1 of 2 pairs.*{NO_CAR}"):
        compared("ab", [[0.2, 0.0], [NO_CAR, 0.0]])


def test_cars_are_cut_outs_or_photos_with_or_without_masks(tmp_path):
    for name in ("cut.png", "twin.png"):
        save(CAR, tmp_path / name)
    save(CAR.convert("RGB"), tmp_path / "masked.jpg")
    save(np.asarray(CAR)[..., 3] // 255, tmp_path / "masked_mask.png")
    save(CAR.convert("RGB"), tmp_path / "photo.png")
    areas = {it.name: car_mask(it.read()).sum() for it in list_cars(tmp_path)}
    area = car_mask(np.asarray(CAR)).sum()
    assert areas == {"cut": area, "masked": area, "photo": 0}


def test_it_finds_the_growth_that_a_painter_adds(checkpoint, tmp_path, monkeypatch):
    """The models are replaced: without the LoRA the painter doubles the car, in its own red."""
    painted = {True: [], False: []}

    def paint(self, tasks):
        [task], has_lora = tasks, len(self.models) == 2
        painted[has_lora].append((task.seed, task.prompt, task.picture.tobytes()))
        scene = np.zeros_like(task.picture[..., :3])
        scene[np.roll(car_mask(task.picture), 400, axis=0), 0] = 0 if has_lora else 255
        return [scene]

    def cut(self, tasks):
        return [np.dstack([it.picture[..., :3], it.picture[..., 0]]) for it in tasks]

    for kind, call in ((Outpainter, paint), (SamCutter, cut)):
        monkeypatch.setattr(kind, "load", lambda self: None)
        monkeypatch.setattr(kind, "__call__", call)
    save(CAR.convert("RGB"), tmp_path / "cars/photo.png")
    write_lora(checkpoint(), tmp_path / "lora")
    outpaint = {"model": str(checkpoint()), "lora": str(tmp_path / "lora")}
    result = measure_growth(tmp_path / "cars", tmp_path / "out", outpaint=outpaint, scenes=2)
    assert painted[True] == painted[False]
    assert len(set(painted[True])) == 2
    assert result.with_lora.growth.value == 0
    assert result.without_lora.growth.value == pytest.approx(1, abs=0.01)
    assert result.difference.grown.value == -1
    assert read_picture(tmp_path / "out/sheet.png").shape == (722, 992, 3)

    (app := typer.Typer()).command()(commands.overgeneration)
    arguments = [f"--{key}={it}" for key, it in outpaint.items()]
    arguments += [str(tmp_path / "cars"), f"--out={tmp_path / 'out'}", "--scenes=3", "--json"]
    extended = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert json.loads(extended.stdout)["pairs"] == len(painted[True]) == 3
    with pytest.raises(UserError, match=r"outpaint\.steps: was 30, now 2"):
        measure_growth(tmp_path / "cars", tmp_path / "out", outpaint={**outpaint, "steps": 2})
    with pytest.raises(UserError, match="no LoRA"):
        measure_growth(tmp_path / "cars", tmp_path / "out", outpaint={})
