"""How well triage finds failed stand-ins for diffusion output. It needs ODDROAD_TEST_DATA."""

import argparse
import os
import sys
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from oddroad.builder.examining.doubting import TRUSTED, doubts
from oddroad.builder.examining.examiner import MODEL, Examiner
from oddroad.builder.labelling import SIDE, find_object
from oddroad.builder.sam import Sam
from oddroad.core.devices import best_precision, pick_device
from oddroad.core.models import Weights
from oddroad.core.pictures import pixel_hash

sys.path.insert(0, str(Path(__file__).parents[1]))
from failings import FAILED, KINDS, REQUIRED, SOUND, UNSEEN, stand_ins
from repaintings import materials
from triage_prior import FAILING, fitted, write_prior

COUNTS = {"ordinary": 140, "faint": 80, "small": 80, "pasted": 40}
COUNTS |= dict.fromkeys(FAILED, 28) | dict.fromkeys(UNSEEN, 25)
REPAINTED = SOUND[:3]  # pasted ones are easy, so they are left out of the rankings
FIRST, JUDGED, ROUND, QUEUES = 0.15, 100, 10, 20


def examined(held_out, counts, cache):
    """The kind and the evidence of each stand-in."""
    device = pick_device()
    sam = Sam(Weights.find("facebook/sam-vit-base"), device, best_precision(device), SIDE)
    examiner = Examiner(Weights.find(MODEL), device, best_precision(device))
    scenes, concepts = materials(Path(os.environ["ODDROAD_TEST_DATA"]), held_out)
    kinds, evidence, times = [], [], []
    for kind, count in counts.items():
        for stand_in in islice(stand_ins(scenes, concepts, kind, int(held_out)), count):
            case = stand_in.case if kind == "pasted" else labelled(stand_in, sam, cache)
            start = time.perf_counter()
            evidence += examiner([case])
            times.append(time.perf_counter() - start)
            kinds.append(kind)
    print(f"A painting takes {np.median(times):.3f} s on {device}.")
    return np.array(kinds), evidence


def labelled(stand_in, sam, cache):
    case = stand_in.case
    if not (path := cache / f"{pixel_hash(case.after)}.npy").exists():
        found = find_object(sam, case.after, case.painted, case.place)
        np.save(path, stand_in.opaque & (False if found is None else found))
    return replace(case, mask=mask if (mask := np.load(path)).any() else None)


def auroc(sound, failed):
    return (np.sign(failed[:, None] - sound).mean() + 1) / 2


def found_first(sound, failed):
    """The share of the failures in the queue's first part, weighted to one failure in ten."""
    ahead = [np.mean(group >= failed[:, None], axis=1) for group in (sound, failed)]
    return np.mean((1 - FAILING) * ahead[0] + FAILING * ahead[1] <= FIRST)


def show_ranking(name, sound, failed):
    rng = np.random.default_rng(0)
    draws = [[rng.choice(it, len(it)) for it in (sound, failed)] for _ in range(500)]
    print(f"{name}, {len(failed)} against {len(sound)} sound, with 95% intervals:")
    for label, figure in {"AUROC": auroc, f"in the first {FIRST:.0%}": found_first}.items():
        low, high = np.quantile([figure(*it) for it in draws], (0.025, 0.975))
        print(f"  {label:<18}{figure(sound, failed):.3f} ({low:.3f} to {high:.3f})")


def show_kinds(kinds, chances, reasons):
    right = reasons == [FAILED.get(kind) for kind in kinds]
    print(f"{'':12}    n  doubted  above half  right reason")
    for kind in KINDS:
        own = chances[kinds == kind]
        shares = f"{np.mean(own >= TRUSTED):9.0%}{np.mean(own > 0.5):12.0%}"
        reason = f"{right[kinds == kind].mean():14.0%}" if kind in FAILED else ""
        print(f"{kind:<12}{len(own):5}{shares}{reason}")
    print(f"The reason is right for {right[np.isin(kinds, list(FAILED))].mean():.0%} of failures.")


def show_refit(kinds, evidence, unseen):
    """People work down queues with one failure in ten. All that they did not judge is the rest."""
    sound, known = (np.flatnonzero(np.isin(kinds, list(it))) for it in (REPAINTED, FAILED))
    wanted = np.flatnonzero(kinds == unseen) if unseen else known
    count, prior, figures = round(len(sound) * FAILING / (1 - FAILING)), doubts(evidence, {})[0], []
    for rng in map(np.random.default_rng, range(QUEUES)):
        new = count // 3 if unseen else 0
        queue = [*sound, *rng.choice(known, count - new, False), *rng.choice(wanted, new, False)]
        verdicts, chances = {}, prior
        while len(verdicts) < JUDGED:
            waiting = sorted(set(queue) - set(verdicts), key=lambda it: -chances[it])
            verdicts |= {it: kinds[it] not in SOUND for it in waiting[:ROUND]}
            chances = doubts(evidence, verdicts)[0]
        rest = [np.setdiff1d(it, list(verdicts)) for it in (sound, wanted)]
        pairs = [[it[part] for part in rest] for it in (prior, chances)]
        figures.append([figure(*pair) for figure in (auroc, found_first) for pair in pairs])
    line = "  {:<12}AUROC {:.3f} to {:.3f}, found first {:.3f} to {:.3f}"
    print(line.format(unseen or "known kinds", *np.mean(figures, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true", help="write the prior from the tuning half")
    parser.add_argument("--cache", type=Path, help="a folder that keeps SAM's masks between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (cache := options.cache or Path(temporary)).mkdir(parents=True, exist_ok=True)
        if options.fit:
            kinds, evidence = examined(False, {it: COUNTS[it] for it in (*SOUND, *FAILED)}, cache)
            write_prior(*fitted(evidence, [FAILED.get(kind) for kind in kinds]))
        kinds, evidence = examined(True, COUNTS, cache)

    chances, reasons = doubts(evidence, {})
    for name, failures in {"All failures": FAILED, ", ".join(REQUIRED): REQUIRED}.items():
        show_ranking(name, *(chances[np.isin(kinds, list(it))] for it in (REPAINTED, failures)))
    show_kinds(kinds, chances, np.array(reasons))
    print(f"What {JUDGED} verdicts gain on the rest, over {QUEUES} queues:")
    for unseen in (None, *UNSEEN):
        show_refit(kinds, evidence, unseen)
