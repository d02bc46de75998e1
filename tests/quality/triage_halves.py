"""The stand-ins that triage is tuned on, and those that it is measured on."""

import os
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from failings import FAILED, UNSEEN, stand_ins
from oddroad.builder.examining.closeup import Closeup
from oddroad.builder.examining.examiner import MODEL, Examiner, evidence_of
from oddroad.builder.painters.labelling import SIDE, find_object
from oddroad.builder.sam import Sam
from oddroad.core.devices import best_precision, pick_device
from oddroad.core.models import Weights
from oddroad.core.pictures import pixel_hash
from repaintings import materials
from triage_fitting import fitted_prior, fitted_probes, lessons, write_prior, write_probes

_SOUND = {"ordinary": 140, "faint": 80, "small": 80, "pasted": 40}
HELD_OUT = _SOUND | dict.fromkeys(FAILED, 28) | dict.fromkeys(UNSEEN, 25)
FOR_PRIOR = _SOUND | {"pasted": 120} | dict.fromkeys(FAILED, 56)
# These need no SAM, so there can be more.
FOR_PROBES = {"ordinary": 250, "faint": 250, "small": 300, "grown": 450, "unchanged": 40}
FOR_PROBES |= {"inpainted": 200, "copied": 250, "blurred": 80, "noise": 80, "flat": 20}
FOR_PROBES |= {"pasted": 120}
FOLDS = 6


class Half:
    def __init__(self, held_out, cache):
        device = pick_device()
        self.examiner = Examiner(Weights.find(MODEL), device, best_precision(device))
        self._sam = Sam(Weights.find("facebook/sam-vit-base"), device, best_precision(device), SIDE)
        self._materials = materials(Path(os.environ["ODDROAD_TEST_DATA"]), held_out)
        self._cache = cache

    def fit(self):
        taught = []
        for each in self._drawn(FOR_PROBES, seed=2):
            if each.kind != "noise" or not each.case.replaced:  # there, the earlier one may show
                view = Closeup(each.case)
                taught.append((each.concept, lessons(each, view, self.examiner.tokens(view)[1])))
        write_probes(fitted_probes([it for _, it in taught]))

        # Probes are surer of the objects that taught them, so the prior sees them on others.
        folds = [
            fitted_probes([it for concept, it in taught if concept % FOLDS != fold])
            for fold in range(FOLDS)
        ]
        evidence, reasons = [], []
        for each in self.labelled(FOR_PRIOR, seed=0):
            view, probes = Closeup(each.case), folds[each.concept % FOLDS]
            evidence.append(evidence_of(view, self.examiner.tokens(view), probes))
            reasons.append(FAILED.get(each.kind))
        write_prior(*fitted_prior(evidence, reasons))

    def labelled(self, counts, seed):
        for each in self._drawn(counts, seed):
            mask = each.case.mask if each.kind == "pasted" else self._mask(each)
            yield replace(each, case=replace(each.case, mask=mask))

    def _drawn(self, counts, seed):
        for kind, count in counts.items():
            yield from islice(stand_ins(*self._materials, kind, seed), count)

    def _mask(self, stand_in):
        case = stand_in.case
        if not (path := self._cache / f"{pixel_hash(case.after)}.npy").exists():
            found = find_object(self._sam, case.after, case.painted, case.place)
            np.save(path, stand_in.opaque & (False if found is None else found))
        return mask if (mask := np.load(path)).any() else None
