"""`score` with intervals, beside scripts that give none. Each is timed as a whole process."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from oddroad.benchmark import score
from oddroad.core.records import write_json_list
from timing import ODDROAD, measured, output_of, show, timed

RIVAL = """
import sys
{imports}
truth = COCO(sys.argv[1])
evaluation = COCOeval(truth, truth.{load}(sys.argv[2]), "bbox")
evaluation.evaluate(); evaluation.accumulate(); evaluation.summarize()
print(evaluation.stats[0])
"""
RIVALS = {
    "pycocotools, no intervals": RIVAL.format(
        imports="from pycocotools.coco import COCO; from pycocotools.cocoeval import COCOeval",
        load="loadRes",
    ),
    "hotcoco, no intervals": RIVAL.format(
        imports="from hotcoco import COCO, COCOeval", load="load_res"
    ),
}


BOOTSTRAP = (
    RIVALS["hotcoco, no intervals"]
    + """
import hotcoco
hotcoco.compare(evaluation, evaluation, n_bootstrap=500)  # two runs each: 1,000 evaluations
"""
)


def write_case(folder, images, drives, crowds, boxes=30):
    """One object an image; a few boxes near it, and the others anywhere."""
    rng = np.random.default_rng(images)

    def anywhere(count, largest=250):
        corners = rng.uniform((0, 0), (1700, 700), (count, 2))
        return np.hstack([corners, rng.uniform(30, largest, (count, 2))])

    records, annotations = [], []

    def image_rows(image):
        group = {"group": image % drives} if drives else {}
        records.append({"id": image, "width": 2048, "height": 1024, **group})
        labels = np.vstack([anywhere(1), anywhere(crowds, 320)]).round()
        for index, box in enumerate(labels.tolist()):
            keys = {"id": len(annotations) + 1, "image_id": image, "category_id": 1}
            annotations.append(
                {**keys, "bbox": box, "area": box[2] * box[3], "iscrowd": int(index > 0)}
            )
        found = np.vstack([np.abs(labels[0] + rng.normal(0, 9, (3, 4))), anywhere(boxes - 3)])
        scores = np.concatenate([rng.beta(3, 2, 3), rng.beta(1, 6, boxes - 3)])
        return [
            {"image_id": image, "category_id": 1, "bbox": box, "score": value}
            for box, value in zip(found.round(2).tolist(), scores.tolist(), strict=True)
        ]

    truth, results = folder / "truth.json", folder / "results.json"
    with results.open("wb") as file:
        write_json_list(file, map(image_rows, range(1, images + 1)))
    document = {"info": {}, "images": records, "annotations": annotations}
    truth.write_text(json.dumps({**document, "categories": [{"id": 1, "name": "object"}]}))
    return truth, results


def compare(title, files):
    ours, printed = timed(lambda: output_of(*ODDROAD, "score", *files, "--json"), 5)
    for rival, script in RIVALS.items():
        theirs, text = timed(
            lambda script=script: output_of(sys.executable, "-c", script, *files), 3
        )
        assert abs(json.loads(printed)["results"][0]["ap"] - float(text.split()[-1])) < 1e-9
        show(title, ours, rival, theirs)
    print(f"{'  the same from Python':<46} {timed(lambda: score(*files), 3)[0]:7.2f} s")
    return ours


if __name__ == "__main__":
    print(f"{'oddroad --help':<46} {timed(lambda: output_of(*ODDROAD, '--help'), 9)[0]:7.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        for title, case in {
            "score, 100 images": (100, 10, 0),
            "score, 3,580 images, 67 drives": (3580, 67, 0),
            "score, the same with 12 crowd boxes each": (3580, 67, 12),
            "score, 3,580 images, resampled by image": (3580, 0, 0),
        }.items():
            files = write_case(Path(folder), *case)
            ours = compare(title, files)
        theirs, _ = timed(lambda: output_of(sys.executable, "-c", BOOTSTRAP, *files))
        show(title, ours, "hotcoco, 1,000 resamples", theirs)
        seconds, peak, _ = measured(
            *ODDROAD, "score", *write_case(Path(folder), 100_000, 0, 0, 100)
        )
        print(f"{'score, 100,000 images with 100 boxes each':<46} {seconds:7.2f} s   {peak:.2f} GB")
