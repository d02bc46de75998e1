"""How many planted subgroups the SCROD search finds, at what cost, against a random search.

The search was tuned on layouts 1000 to 1119. `search.py FIRST COUNT` measures others than 0 to 49.
"""

import sys
from pathlib import Path

import numpy as np
from oddroad.builder.scrod.search.exploring import Explorer
from oddroad.builder.scrod.search.space import Grid

sys.path.insert(0, str(Path(__file__).parents[1]))
from simulated_detectors import SPACE, AtRandom, Unsteered, measure

TARGET = 0.9
WHOLE = Grid(SPACE).seconds
BUDGETS = [round(5000 * 1.2**step, -2) for step in range(13)]
BROKEN_CARS = 0.04
"""These then hold four in five of the errors outside the planted subgroups."""


def show(name, budget, result):
    found = f"{result.found}/{result.planted}"
    counts = (result.findings, result.false, result.covered, result.cured)
    cells = (f"{budget:,.0f}", f"{result.cost:,.0f}", f"{result.cost / WHOLE:.1%}", found, *counts)
    row(name, cells)
    return result


def row(name, cells):
    print(f"{name:22}" + "".join(f"{it:>9}" for it in cells), flush=True)


def cost_of_target(name, seeds, explorer):
    """Raise the budget until the target is met, and interpolate between the last two costs."""
    results = []
    for budget in BUDGETS:
        results.append(show(name, budget, measure(seeds, budget, explorer)))
        shares, costs = np.array([(it.found / it.planted, it.cost) for it in results[-2:]]).T
        if shares[-1] >= TARGET:
            return float(np.interp(TARGET, shares, costs))
    return np.inf


def main(first=0, count=50):
    seeds, others = range(first, first + count), range(first + count, first + count * 7 // 5)
    row("", ("budget", "cost", "of grid", "found", "findings", "false", "covered", "cured"))
    explorers = {"search": Explorer, "spread, not steered": Unsteered, "random": AtRandom}
    costs = {name: cost_of_target(name, seeds, it) for name, it in explorers.items()}
    tenth = WHOLE / 10
    show("search", tenth, measure(seeds, tenth))
    for budget in (8000, tenth):
        show("none planted", budget, measure(others, budget, subgroups=0))
        show("broken cars", budget, measure(seeds, budget, broken_cars=BROKEN_CARS))
        none = measure(others, budget, subgroups=0, broken_cars=BROKEN_CARS)
        show("broken, none planted", budget, none)
    print(f"\nThe grid costs {WHOLE:,.0f} s. To find {TARGET:.0%}:")
    for name, cost in costs.items():
        ratio = cost / costs["random"]
        print(f"{name}: {cost:,.0f} s, {cost / WHOLE:.1%} of it, {ratio:.2f} of random")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
