from dataclasses import replace

import numpy as np
import pytest
from oddroad.builder.scrod.search.strategy import Grid, Space, search
from simulated_detectors import GRID, SPACE, AtRandom, Simulated, layout, measure

OUTPAINTED = replace(
    SPACE,
    attributes={**GRID, "angle": ["-30", "0", "30"], "background": ["beach", "snow", "city"]},
    seed_varies="background",
    outpainting_seconds=5,
)
PHOTOS = Space(
    attributes={name: values for name, values in GRID.items() if name != "angle"},
    car=("type", "colour"),
    detectors=("simulated",),
    seeds=dict(zip(GRID["type"], (5, 4, 3, 3, 1), strict=True)),
    seed_varies="photo",
    car_seconds=0.5,
)
TINY = Space(attributes={"scale": ["1", "2"]}, car=(), detectors=("simulated",), seeds=2)


class Recorded:
    def __init__(self, judge):
        self.judge, self.batches = judge, []

    def __call__(self, probes):
        self.batches.append(list(probes))
        return self.judge(probes)


def failing_in(*planted):
    return lambda probes: {
        "simulated": np.any([probes.table.inside(where) for where in planted], axis=0)
    }


def keys(probes, names):
    return {(*(it.values[name] for name in names if name in it.values), it.seed) for it in probes}


def test_it_finds_most_planted_subgroups_and_more_than_random_search():
    own, random = measure(range(1000, 1012), 8000), measure(range(1000, 1012), 8000, AtRandom)
    assert own.found >= 0.85 * own.planted
    assert own.found > random.found
    assert own.false <= 0.05 * own.findings
    assert min(own.covered, own.cured) >= 0.9 * own.findings


@pytest.mark.parametrize("broken_cars", [0, 0.04])
def test_it_finds_nothing_where_there_is_nothing(broken_cars):
    assert measure(range(10), 5000, subgroups=0, broken_cars=broken_cars).findings == 0


def test_the_grid_costs_what_its_cars_and_images_do():
    assert Grid(SPACE).seconds == pytest.approx(5 * 11 * 19 * 16 * (21 + 121 * 0.05))
    assert Grid(OUTPAINTED).seconds == pytest.approx(5 * 11 * 3 * (21 + 16 * 33 * 5.05))


@pytest.mark.parametrize("space", [SPACE, OUTPAINTED, PHOTOS, TINY])
@pytest.mark.parametrize("budget", [0, 0.6, 22, 100, 700, 3000])
def test_the_cost_is_that_of_the_questions_and_within_the_budget(space, budget):
    judge = Recorded(Simulated([{"scale": "2"}, {"scale": "1", "type": "SUV"}]))
    outcome = search(space, judge, budget, 0)
    asked = [probe for batch in judge.batches for probe in batch]
    cars = keys(asked, space.car)
    cars = {it[:-1] for it in cars} if space.seed_varies == "background" else cars
    assert len(keys(asked, GRID)) == len(asked) == outcome.cost.detector_calls
    assert len(outcome.to_find) + len(outcome.to_confirm) == len(asked)
    assert outcome.cost.cars == len(cars)
    seconds = len(cars) * space.car_seconds + len(asked) * (space.outpainting_seconds + 0.05)
    assert outcome.cost.seconds == pytest.approx(seconds)
    assert outcome.cost.seconds <= budget
    assert outcome.rounds == len(judge.batches) <= 10


@pytest.mark.parametrize(
    ("space", "budget", "where"),
    [
        (SPACE, 500, {"scale": "6"}),
        (SPACE, 4000, {"type": "SUV", "angle": "0"}),
        (OUTPAINTED, 6000, {"type": "SUV", "background": "snow"}),
        (OUTPAINTED, 12000, {"type": "SUV", "colour": "red", "angle": "0"}),
        (PHOTOS, 150, {"colour": "red", "scale": "6"}),
        (PHOTOS, 1e6, {"background": "red", "scale": "6"}),
    ],
)
def test_a_finding_and_its_cure_rest_on_fresh_seeds(space, budget, where):
    outcome = search(space, failing_in(where), budget, 0)
    (evidence,) = outcome.evidence
    finding, change = evidence.finding, evidence.finding.counterfactual
    assert (finding.where, finding.rate.images) == (where, len(evidence.confirming))
    assert not keys(outcome.to_find, ["type"]) & keys(outcome.to_confirm, ["type"])
    assert keys(evidence.confirming, GRID) <= keys(outcome.to_confirm, GRID)
    assert evidence.confirming.table.inside(where).all()
    assert evidence.counterfactual.table.inside(where | {change.attribute: change.value}).all()
    same = [name for name in GRID if name != change.attribute]
    assert keys(evidence.counterfactual, same) <= keys(evidence.confirming, same)
    assert change.rate.errors == 0


def test_photos_are_the_cars_and_only_those_that_exist_are_asked_for():
    outcome = search(PHOTOS, failing_in({"scale": "6"}, {"type": "SUV"}), 1e6, 0)
    assert all(it.seed < PHOTOS.seeds[it.values["type"]] for it in outcome.to_confirm)
    (finding,) = outcome.findings  # two photos of an SUV prove nothing
    assert (finding.where, finding.rate.cars) == ({"scale": "6"}, 8)
    assert finding.counterfactual.value == "5.5"


def test_the_same_answers_lead_to_the_same_questions():
    first, again, other = (Recorded(Simulated(layout(0))) for _ in range(3))
    for judge, seed in ((first, 0), (again, 0), (other, 1)):
        search(SPACE, judge, 1500, seed)
    assert first.batches == again.batches != other.batches


def test_detectors_share_the_images_and_keep_their_own_findings():
    own, common = {"scale": "6", "type": "SUV"}, {"colour": "red", "background": "blue"}
    detectors = {
        "a": Simulated([own, common], 1),
        "b": Simulated([common], 2),
        "c": Simulated([common], 3),
    }

    def judge(probes):
        return {name: it.errors(probes) for name, it in detectors.items()}

    outcome = search(replace(SPACE, detectors=tuple(detectors)), judge, 6000, 0)
    found = sorted(
        (it.detector, it.where == own, it.specific, it.shared) for it in outcome.findings
    )
    assert found == sorted([("a", True, True, False), *((it, False, False, True) for it in "abc")])
    assert outcome.cost.detector_calls == 3 * (len(outcome.to_find) + len(outcome.to_confirm))


def test_images_that_do_not_count_are_in_no_rate():
    def judge(probes):
        hidden = [it.values["colour"] == it.values["background"] for it in probes]
        wrong = probes.table.inside({"scale": "6"}).tolist()
        return {"simulated": [None if gone else it for gone, it in zip(hidden, wrong, strict=True)]}

    (evidence,) = search(SPACE, judge, 1500, 0).evidence
    assert evidence.finding.rate.rate == 1
    assert all(it.values["colour"] != it.values["background"] for it in evidence.confirming)
    nothing = search(SPACE, lambda probes: {"simulated": [None] * len(probes)}, 500, 0)
    assert (nothing.findings, nothing.means["simulated"].images) == ([], 0)
