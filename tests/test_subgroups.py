from functools import cache
from itertools import product
from math import comb

import msgspec
import numpy as np
import pytest
from oddroad.benchmark.cars import CarAssessment, CarScorer
from oddroad.benchmark.cars.statistics import (
    Finding,
    Trials,
    mean_rate,
    rate_of,
    systematic_errors,
)
from oddroad.benchmark.cars.statistics.rates import chance_of_at_least
from oddroad.benchmark.predictions import Predictions
from oddroad.benchmark.releases.manifest import Search, Sought
from oddroad.benchmark.samples import Trial
from oddroad.benchmark.truth import CocoImage, Truth
from simulated_detectors import GRID


def trials_of(columns, car, half):
    return Trials(
        {name: np.array(GRID[name])[codes].tolist() for name, codes in columns.items()},
        [str(it) for it in car],
        half,
    )


@cache
def sparse(cars=2000, each=10):
    rng = np.random.default_rng(0)
    car = np.repeat(np.arange(cars), each)
    columns = {it: rng.integers(len(GRID[it]), size=cars)[car] for it in list(GRID)[:3]}
    columns |= {it: rng.integers(len(GRID[it]), size=len(car)) for it in list(GRID)[3:]}
    return trials_of(columns, car, car % 2)


@cache
def photos():
    car, colour, scale, background = np.array(list(product(range(16), *[range(5)] * 3))).T
    columns = {"type": car // 4, "colour": colour, "scale": scale, "background": background}
    return trials_of(columns, car, car % 2)


def errors_of(trials, base, *planted, seed=0):
    chance = np.full(len(trials.car), base)
    for where, rate in planted:
        chance[trials.table.inside(where)] = rate
    return np.random.default_rng(seed).random(len(chance)) < chance


def clustered(trials, mean, likeness, rng):
    """`likeness` is the correlation of two images of one car."""
    size = 1 / likeness - 1
    chance = rng.beta(mean * size, (1 - mean) * size, trials.table.car.max() + 1)
    return rng.random(len(trials.car)) < chance[trials.table.car]


def places(findings):
    return sorted(sorted(it.where.items()) for it in findings)


@pytest.mark.parametrize(("base", "rate"), [(0.05, 0.7), (0.59, 0.98)])
def test_planted_subgroups_are_found_without_their_parents_or_children(base, rate):
    planted = [{"type": "sedan", "colour": "red"}, {"scale": "6", "background": "grey"}]
    planted += [{"angle": "0"}]
    errors = errors_of(sparse(), base, *((it, rate) for it in planted))
    found = systematic_errors(sparse(), {"a": errors})
    assert places(found) == sorted(sorted(it.items()) for it in planted)
    for each in found:
        assert each.rate == rate_of(sparse(), errors, each.where, half=1)
        assert each.rate.interval[0] > each.bar
        assert not each.specific and not each.shared
    assert msgspec.json.decode(msgspec.json.encode(found), type=list[Finding]) == found


def test_a_child_that_is_far_worse_than_its_parent_is_kept():
    parent, child = {"scale": "6"}, {"scale": "6", "background": "grey"}
    errors = errors_of(sparse(), 0.05, (parent, 0.45), (child, 1))
    assert [it.where for it in systematic_errors(sparse(), {"a": errors})] == [child, parent]


def test_errors_of_the_finding_half_alone_are_not_reported():
    errors = errors_of(sparse(), 0.05) | (
        sparse().table.inside({"scale": "6"}) & sparse().of_half(0)
    )
    assert systematic_errors(sparse(), {"a": errors}) == []


def test_findings_are_specific_or_shared():
    own, common = ({"scale": "6", "type": "SUV"}, 0.9), ({"colour": "red", "type": "coupe"}, 0.9)
    errors = {
        "a": errors_of(sparse(), 0.05, own, common),
        "b": errors_of(sparse(), 0.2, common, seed=1),
    }
    found = systematic_errors(sparse(), errors)
    assert {(it.detector, it.where["type"], it.specific, it.shared) for it in found} == {
        ("a", "SUV", True, False),
        ("a", "coupe", False, True),
        ("b", "coupe", False, True),
    }
    assert all(it.rates["b"] == rate_of(sparse(), errors["b"], it.where) for it in found)


def test_the_counterfactual_is_the_nearest_value_that_cures():
    planted = [({"scale": it, "type": "SUV"}, 0.9) for it in ("5", "5.5", "6")]
    found = systematic_errors(sparse(), {"a": errors_of(sparse(), 0.05, *planted)})
    assert len(found) == 3
    assert {(it.counterfactual.attribute, it.counterfactual.value) for it in found} == {
        ("scale", "4.5")
    }


def test_a_small_photo_grid_is_enough():
    where = {"scale": "3", "background": "blue"}
    for seed in range(5):
        errors = errors_of(photos(), 0.1, (where, 0.95), seed=seed)
        (found,) = systematic_errors(photos(), {"a": errors})
        assert (found.where, found.rate.cars) == (where, 8)


def test_one_fixed_car_is_confirmed_on_other_backgrounds():
    kind, colour, seed = np.array(list(product(range(5), range(11), range(16)))).T
    trials = trials_of({"type": kind, "colour": colour}, kind * 11 + colour, seed % 2)
    where = {"type": "SUV", "colour": "purple"}
    (found,) = systematic_errors(trials, {"a": errors_of(trials, 0.05, (where, 1))})
    assert (found.where, found.rate.cars, found.rate.images) == (where, 1, 8)


@pytest.mark.parametrize("trials", [photos, lambda: sparse(200, 20)])
@pytest.mark.parametrize(("mean", "likeness"), [(0.05, 0.01), (0.1, 0.9), (0.59, 0.5)])
def test_a_detector_without_subgroups_seldom_has_a_finding(trials, mean, likeness):
    rng = np.random.default_rng(1)
    errors = {str(it): clustered(trials(), mean, likeness, rng) for it in range(60)}
    assert sum(bool(systematic_errors(trials(), {it: errors[it]})) for it in errors) <= 3


@pytest.mark.parametrize("cars", [2, 8, 100])
@pytest.mark.parametrize(("mean", "likeness"), [(0.03, 0.9), (0.3, 0.01), (0.6, 0.3), (0.9, 0.6)])
def test_intervals_cover_the_truth(cars, mean, likeness):
    rng = np.random.default_rng(2)
    car = np.repeat(np.arange(cars), rng.integers(1, 30, cars))
    trials = trials_of({}, car, [1] * len(car))
    found = [rate_of(trials, clustered(trials, mean, likeness, rng), {}) for _ in range(150)]
    assert np.mean([it.interval[0] <= mean <= it.interval[1] for it in found]) >= 0.93


def test_rates_of_0_and_1_count_cars():
    wrong = np.ones(len(photos().car), bool)
    bound = 0.025 ** (1 / 8)
    assert rate_of(photos(), wrong, {}).interval == pytest.approx((bound, 1), abs=1e-4)
    assert rate_of(photos(), ~wrong, {}).interval == pytest.approx((0, 1 - bound), abs=1e-4)
    assert rate_of(photos(), wrong, {"type": "tram"}).interval == (0, 1)
    assert systematic_errors(photos(), {"always": wrong, "never": ~wrong}) == []


@pytest.mark.parametrize(("hits", "trials", "rate"), [(3, 8, 0.1), (1, 50, 0.4), (290, 900, 0.3)])
def test_the_tail_is_the_binomial(hits, trials, rate):
    terms = (
        comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(hits, trials + 1)
    )
    assert chance_of_at_least(hits / trials, trials, rate) == pytest.approx(sum(terms))


def test_draws_are_paired_and_agree_with_the_interval():
    errors = clustered(sparse(), 0.3, 0.5, np.random.default_rng(3))
    mean, draws = mean_rate(sparse(), errors)
    assert mean.rate == pytest.approx(errors.mean())
    assert mean.interval == pytest.approx(np.quantile(draws, (0.025, 0.975)), abs=0.002)
    assert mean_rate(sparse(), ~errors)[1] == pytest.approx(1 - draws, abs=1e-5)


@pytest.mark.parametrize("cured", [4, 0])
def test_a_saved_cure_needs_images_that_show_it(cured):
    """A curator may have rejected them all, and no errors in no images is no rate of 0."""
    trials = [Trial({"colour": "yellow"}, f"car{at}", at, 1, confirms=(0,)) for at in range(4)]
    trials += [Trial({"colour": "red"}, f"car{at}", at, 1, cures=(0,)) for at in range(cured)]
    image = np.arange(len(trials))
    boxes = np.tile([0.0, 0, 9, 9], (len(image), 1))
    search = Search(("it",), (Sought("it", {"colour": "yellow"}, 0.3, ("colour", "red")),))
    images = [CocoImage(at) for at in image]
    truth = Truth(images, image, boxes, image < 0, [], None, None, trials=trials, search=search)
    found = Predictions(None, image, boxes, np.ones(len(image)), np.where(image < 4, "kite", "car"))
    (subgroup,) = CarAssessment("it", CarScorer(truth), [found]).scores.subgroups
    assert (subgroup.cure and subgroup.cure.rate.images) == (cured or None)
