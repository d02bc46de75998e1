"""The figures computed the slow and obvious way, to check the scorer against."""

import copy

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def in_order(rows):
    return sorted(rows, key=lambda row: (row["image_id"], -row["score"], *row["bbox"]))


def pycocotools_figures(document, rows):
    """AP, AP50 and AR, with categories merged and rows in canonical order."""
    truth = COCO()
    truth.dataset = {"info": {}, **copy.deepcopy(document), "categories": [{"id": 1}]}
    for number, annotation in enumerate(truth.dataset["annotations"], start=1):
        annotation.update(id=number, category_id=1)
    truth.createIndex()
    results = truth.loadRes([{**row, "category_id": 1} for row in in_order(rows)])
    evaluation = COCOeval(truth, results, "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[[0, 1, 8]].tolist()


def shared_area(a, b):
    sides = (min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) for i in (0, 1))
    return np.prod([max(0, side) for side in sides])


def iou(a, b):
    shared = shared_area(a, b)
    return shared and shared / (a[2] * a[3] + b[2] * b[3] - shared)


def judged(document, rows, hit_iou):
    """The score of each box that survives NMS and is not ignored, and whether it is a hit."""
    for image in document["images"]:
        labels = [it for it in document["annotations"] if it["image_id"] == image["id"]]
        free = [it["bbox"] for it in labels if not it["iscrowd"]][::-1]
        crowds = [it["bbox"] for it in labels if it["iscrowd"]]
        kept = []
        for row in in_order(row for row in rows if row["image_id"] == image["id"])[:100]:
            box = row["bbox"]
            if any(iou(box, other) > 0.5 for other in kept):
                continue
            kept.append(box)
            best = max(free, key=lambda label, box=box: iou(box, label), default=None)
            if best and iou(box, best) > hit_iou:
                free.remove(best)
                yield row["score"], True
            elif not any(0 < shared_area(box, it) >= box[2] * box[3] / 2 for it in crowds):
                yield row["score"], False


def own_figures(document, rows, hit_iou=0.5, threshold=0.1, trapezoid=False):
    verdicts = list(judged(document, rows, hit_iou))
    objects = sum(not it["iscrowd"] for it in document["annotations"])

    def counts(floor):
        hits = [hit for score, hit in verdicts if score >= floor]
        return sum(hits), len(hits) - sum(hits)

    points = [counts(score) for score in sorted({score for score, _ in verdicts}, reverse=True)]
    recall = np.array([tp / objects for tp, _ in points])
    precision = np.array([tp / (tp + fp) for tp, fp in points])
    area = np.trapezoid(precision, recall) if trapezoid else np.diff(recall, prepend=0) @ precision
    tp, fp = counts(threshold)
    affordable = [hits for hits, alarms in points if alarms <= len(document["images"])]
    return {
        "auprc": area,
        "tp": tp,
        "fp": fp,
        "fn": objects - tp,
        "recall_at_1fp": max(affordable, default=0) / objects,
    }
