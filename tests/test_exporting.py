import io
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from helpers import RedFinder, make_release, oddroad, snapshot, write_source
from oddroad.benchmark import Detections, detect, export_coco, export_parquet, export_yolo, score
from oddroad.benchmark.exporting import parquet
from oddroad.benchmark.geometry import Rle
from oddroad.core.errors import UserError
from PIL import Image


def test_yolo_holds_the_frames_and_boxes(release, tmp_path):
    assert oddroad("export", release.path, "--format", "YOLO", "--out", tmp_path).returncode == 0
    data = yaml.safe_load((tmp_path / "data.yaml").read_text())
    assert data == {"train": None, "val": "images/test", "names": {0: "object"}}
    for sample in release.samples:
        image = Image.open(tmp_path / data["val"] / sample.file_name)
        assert np.array_equal(image, release.image(sample))
        kind, *numbers = np.loadtxt(tmp_path / f"labels/test/{sample.id}.txt")
        x, y, width, height = np.multiply(numbers, image.size * 2)
        box = (x - width / 2, y - height / 2, width, height)
        assert kind == 0 and box == pytest.approx(sample.objects[0].box, abs=1e-4)


def test_parquet_holds_all_and_resumes(release, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "SHARD_BYTES", 500_000)
    whole = snapshot(export_parquet(release, tmp_path))
    shards = sorted(tmp_path.glob("data/*"))
    assert len(shards) > 2 and all(it.stat().st_size < 600_000 for it in shards)
    rows = [row for shard in shards for row in pq.read_table(shard).to_pylist()]
    for row, (image_id, sample) in zip(rows, release.by_image_id.items(), strict=True):
        assert np.array_equal(Image.open(io.BytesIO(row["image"]["bytes"])), release.image(sample))
        label, objects = sample.objects[0], row["objects"]
        assert (row["image_id"], objects["bbox"]) == (image_id, [list(label.box)])
        assert Rle((row["height"], row["width"]), *objects["segmentation"]) == label.mask
    shards[1].unlink()
    assert snapshot(export_parquet(release, tmp_path)) == whole


def test_row_groups_are_capped_in_rows_and_in_bytes(tmp_path):
    sizes = [5 * 2**20 if 120 <= number < 150 else 100 for number in range(250)]
    (shard,) = parquet.plan_shards(
        "test",
        sizes,
        sizes,
        lambda size: {"image": {"bytes": bytes(size)}},
        parquet.schema_with({}),
    )
    written = pq.read_metadata(shard.write(tmp_path))
    groups = [written.row_group(number) for number in range(written.num_row_groups)]
    assert written.num_rows == 250 and max(it.num_rows for it in groups) == 100
    assert 50e6 < max(it.total_byte_size for it in groups) < 1.01 * parquet.GROUP_BYTES


def test_jpeg_is_asked_for_and_never_mixed_in(release, run, tmp_path):
    export_coco(release, tmp_path, jpeg=True)
    image, *_ = json.loads((tmp_path / "annotations.json").read_text())["images"]
    assert Image.open(tmp_path / "images" / image["file_name"]).format == "JPEG"
    assert score(tmp_path, run) == score(release, run)
    with pytest.raises(UserError, match=r"images: was '\.jpg', now '\.png'"):
        export_coco(release, tmp_path)


class LeftBlind(RedFinder):
    def find(self, image):
        found = super().find(image)
        return found if found.boxes[0][0] > 140 else Detections([], [])


def test_only_misses_are_exported_and_no_drive_is_on_both_sides(objects, tmp_path):
    release = make_release(tmp_path, write_source(tmp_path / "s", 6), objects, limit=48)
    run = detect(release, LeftBlind(), tmp_path / "run")
    missed = {it.id for it in release.samples if not LeftBlind().find(release.image(it)).scores}
    folder = export_coco(release, tmp_path / "coco", missed_by=run)
    train, val = (
        json.loads((folder / split / "annotations.json").read_text())["images"]
        for split in ("train", "val")
    )
    assert {it["file_name"][:-4] for it in train + val} == missed and 0 < len(val) < len(train)
    assert len(missed) < 48 and not {it["group"] for it in train} & {it["group"] for it in val}

    yolo = export_yolo(release, tmp_path / "yolo", missed_by=run)
    assert {it.name for it in yolo.glob("images/val/*")} == {it["file_name"] for it in val}
    table = export_parquet(release, tmp_path / "parquet", missed_by=run)
    assert pq.read_metadata(next(table.glob("data/train*"))).num_rows == len(train)
    with pytest.raises(UserError, match="other settings"):
        export_coco(release, folder)
    with pytest.raises(UserError, match="misses nothing"):
        export_coco(
            release, tmp_path / "no", missed_by=detect(release, RedFinder(), tmp_path / "r")
        )
