"""How well triage finds failed stand-ins for diffusion output. It needs ODDROAD_TEST_DATA."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from oddroad.builder.examining.doubting import TRUSTED, doubts

sys.path.insert(0, str(Path(__file__).parents[1]))
from failings import FAILED, KINDS, REQUIRED, SOUND, UNSEEN
from triage_fitting import FAILING
from triage_halves import HELD_OUT, Half

REPAINTED = SOUND[:3]  # pasted ones are easy, so they are left out of the rankings
FIRST, JUDGED, ROUND, QUEUES = 0.15, 100, 10, 20


def examined(half):
    kinds, evidence, times = [], [], []
    for stand_in in half.labelled(HELD_OUT, seed=1):
        start = time.perf_counter()
        evidence += half.examiner([stand_in.case])
        times.append(time.perf_counter() - start)
        kinds.append(stand_in.kind)
    print(f"A painting takes {np.median(times):.3f} s.")
    return np.array(kinds), evidence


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
        figures.append([_figures(*(it[part] for part in rest)) for it in (prior, chances)])
    changes = (f"{old:.3f} to {new:.3f}" for old, new in np.mean(figures, axis=0).T)
    print(f"{unseen or 'known kinds':<12}", *(f"{it:>18}" for it in changes))


def _figures(sound, failed):
    doubted = (np.mean(it >= TRUSTED) for it in (failed, sound))
    return auroc(sound, failed), found_first(sound, failed), *doubted


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true", help="write the weights from the tuning half")
    parser.add_argument("--cache", type=Path, help="a folder that keeps SAM's masks between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (cache := options.cache or Path(temporary)).mkdir(parents=True, exist_ok=True)
        if options.fit:
            Half(False, cache).fit()
        kinds, evidence = examined(Half(True, cache))

    chances, reasons = doubts(evidence, {})
    for name, failures in {"All failures": FAILED, ", ".join(REQUIRED): REQUIRED}.items():
        show_ranking(name, *(chances[np.isin(kinds, list(it))] for it in (REPAINTED, failures)))
    show_kinds(kinds, chances, np.array(reasons))
    print(f"What {JUDGED} verdicts gain on the rest, over {QUEUES} queues:")
    columns = "AUROC", f"in the first {FIRST:.0%}", "failures doubted", "sound doubted"
    print(" " * 12, *(f"{it:>18}" for it in columns))
    for unseen in (None, *UNSEEN):
        show_refit(kinds, evidence, unseen)
