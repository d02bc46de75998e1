"""Tables, Ultralytics' output and folders of prompts: the clean file's boxes, or a refusal."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import write_json
from oddroad import cards, leaderboard
from oddroad.benchmark import PROMPTS, score
from oddroad.benchmark.readers import read_files
from oddroad.benchmark.truth import Truth
from oddroad.core.errors import UserError

# Each image's id is the other's stem, so that reading one as the other shows.
IMAGES = [
    {"id": 8, "file_name": "day/07.png", "width": 2000, "height": 1000},
    {"id": 7, "file_name": "day/08.png", "width": 2000, "height": 1000},
]
BOXES = [[80, 40, 40.5, 80], [1600, 240, 80, 40]]
CLEAN = [["day/08.png", *BOXES[1], 0.8], ["day/07.png", *BOXES[0], 0.9]]

HEADER = "file_name,x_min,y_min,x_max,y_max,score\n"
BODY = "07.png,80,40,120.5,120,0.9\n08.png,1600,240,1680,280,0.8\n"
TABLE = HEADER + BODY
LABELS = {"07.txt": "0 0.050125 0.08 0.02025 0.08 0.9\n", "08.txt": "3 0.82 0.26 0.04 0.04 0.8\n"}


def results(**columns):
    columns = {"image_id": [8, 7], "bbox": BOXES, "score": [0.9, 0.8], **columns}
    return [{key: each[n] for key, each in columns.items() if each} for n in (0, 1)]


def table(header, *rows):
    return "\n".join([header, *rows])


def labels(old, new):
    return {name: text.replace(old, new) for name, text in LABELS.items()}


def write(path, content):
    """Text as it is, a list as JSON, and a dict as a folder."""
    if isinstance(content, dict):
        path.mkdir()
        for name, each in content.items():
            write(path / name, each)
    else:
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


@pytest.fixture
def read(tmp_path):
    """Each prompt's rows: the file name, the box and the score."""

    def run(content, box_format=None, images=IMAGES, name=None):
        objects = [{"image_id": it["id"], "bbox": BOXES[n % 2]} for n, it in enumerate(images)]
        document = {"images": images, "annotations": objects}
        truth = Truth.open(write_json(tmp_path / "truth.json", document))
        name = name or {str: "boxes.csv", list: "boxes.json", dict: "folder"}[type(content)]
        shutil.rmtree(tmp_path / name, ignore_errors=True)
        return {
            each.prompt: [
                [truth.images[at].file_name, *box.round(6).tolist(), value]
                for at, box, value in zip(each.image, each.boxes, each.scores, strict=True)
            ]
            for each in read_files(write(tmp_path / name, content), truth, box_format)
        }

    return run


def cases(**named):
    return pytest.mark.parametrize("content", named.values(), ids=named)


def refusals(*pairs):
    return pytest.mark.parametrize(("content", "message"), pairs, ids=[it[1] for it in pairs])


@cases(
    plain=TABLE,
    windows="\ufeff" + TABLE.replace("\n", "\r\n"),
    tabs=TABLE.replace(",", "\t"),
    decimal_commas=TABLE.replace(",", ";").replace("0.", "0,"),
    spaces=TABLE.replace(",", " , ").upper(),
    quoted="\n".join('"' + it.replace(",", '", "') + '"' for it in TABLE.split()),
    title_and_gaps="My boxes\n\n" + TABLE.replace("\n", "\n,,,,,\n\n"),
    nothing_found_in_one=TABLE + "08.png,,,,,\n",
    joined_files=TABLE.replace("\n08", "\n" + HEADER + "08"),
    paths=TABLE.replace("07.png", "C:\\data\\day\\07.jpg").replace("08.png", "./day/08.png"),
    folder_and_name="path," + HEADER + "".join(f"/data/images,{it}\n" for it in BODY.split()),
    stems_without_zeros=TABLE.replace("07.png", "7").replace("08.png", "8"),
    ids=table("image_id,x,y,w,h,conf", "8.0,80,40,40.5,80,.9", "7,1600,240,80,40,8e-1"),
    centres=table("image,cx,cy,w,h,prob", "07,100.25,80,40.5,80,0.9", "08,1640,260,80,40,0.8"),
    from_zero=TABLE.replace("x_min,y_min,x_max,y_max", "x0,y0,x1,y1"),
    pandas=table(
        ",image_id,bbox,score", '0,8,"[80, 40, 40.5, 80]",0.9', '1,7,"[1600,240,80,40]",0.8'
    ),
    image_sizes=HEADER.replace(",x_min", ",width,height,x_min")
    + BODY.replace("g,", "g,2000,1000,"),
    box_sizes=table(
        "path,left,top,right,bottom,width,height,score",
        "07.png,80,40,120.5,120,40.5,80,0.9",
        "08.png,1600,240,1680,280,80,40,0.8",
    ),
    json_records=[
        dict(zip(HEADER.strip().split(","), it.split(","), strict=True)) for it in BODY.split()
    ],
    json_boxes_as_objects=results(
        bbox=None,
        box=[{"xmin": x, "ymin": y, "xmax": x + w, "ymax": y + h} for x, y, w, h in BOXES],
    ),
    json_filename=results(image_id=[7, 8], filename=["07.png", "08.png"]),
    text=LABELS,
    text_from_windows={k: "\ufeff\r\n" + v.replace(" ", "\t ") for k, v in LABELS.items()},
    text_with_tracking_ids=labels("9\n", "9 12\n"),
    text_with_litter={**LABELS, "classes.txt": "cone\n", "._07.txt": "\0", "07.jpg": ""},
    text_in_folders={"labels": {"day": LABELS}},
    text_by_id={"8.txt": LABELS["07.txt"], "7.txt": LABELS["08.txt"]},
    predict_output={"labels": LABELS, "07.jpg": "", "crops": {"cone": {"07.jpg": ""}}},
    val_output={
        "labels": labels(" 0.9", ""),
        "predictions.json": results(),
        "args.yaml": "",
        "weights": {},
    },
    lone_file={"results.csv": TABLE},
)
def test_ordinary_input_gives_the_clean_boxes(read, content):
    assert read(content) == {None: CLEAN}


@refusals(
    ("", "does not start with a header"),
    (BODY + HEADER, "not start with a header"),
    (TABLE.replace("score", "quality"), "row 1 has no score among"),
    (TABLE.replace("file_name", "frame"), "no image .*\n.*custom_data"),
    (TABLE.replace("x_max", "z"), "no upright box"),
    (TABLE.replace("file_name", "image,conf"), "`conf` and `score` mean the same"),
    ("\n" + TABLE.replace("0.8", ""), "row 4: `score` is empty"),
    (TABLE.replace("0.8", "80%"), "row 3: `score` is '80%', which is no number"),
    (TABLE.replace("0.8", "nan"), "row 3 has the score nan"),
    (TABLE.replace("1680", "inf"), "row 3: the box .* not all finite"),
    (TABLE.replace("1680", "80"), "row 3: the box's width is -1520. Are the last two sizes"),
    (TABLE.replace("0.", "0,"), "row 2 has 8 cells, but the header has 6"),
    (TABLE[:-9], "row 3 has 4 cells"),
    (TABLE.replace("1600", '"1,600"'), "row 3: `x_min` is '1,600', with a thousands separator"),
    (TABLE.replace(",", ";").replace("0.", "0,").replace("1600", "1.600"), "another decimal mark"),
    (HEADER + "08.png,1.600,240,1.680,280,80", "'1.600', which could have decimals or"),
    (TABLE.replace("07.png", '"07.png').replace("08.png", '08.png"'), "row 2: a quote swallows"),
    (TABLE.replace("08.png", "08.2"), "row 3: the image '08.2' is not in"),
    (TABLE.replace("08.png", "b/07.png").replace("\n07", "\na/07"), "row 3: .* are one image"),
    (TABLE + BODY, r"row 4 repeats row 2 \(2 images like this\). Was a second run"),
    (TABLE + TABLE.replace("0.9", "0.7"), "row 5: .* under an earlier header"),
    (HEADER + "07.png,0.04,0.04,0.06,0.12,0.9", "--box-format xyxy-normalised.$"),
    (HEADER + "07.png,2080,40,2120,120,0.9", "row 2: most boxes lie outside"),
    (table("image,x,y,w,h,score", "07,100,80,40,80,0.9", "08,1640,260,80,40,1"), "format cxcywh"),
    ("width,height," + HEADER + "640,320,07.png,1,1,9,9,0.9", "row 2: .* 640 × 320 there"),
    ("prompt," + HEADER + "a," + BODY.replace("\n0", "\nb,0"), "row 3: `prompt` is 'b'"),
    (results(prompt=["a", "b"]), "row 2: `prompt` is 'b'"),
    (results() * 2, "row 3 repeats row 1"),
    (results(image_id=[7, 8]), "row 1: the image 7 is the id of day/08.png, but .* stem of"),
    (results(bbox=[BOXES[0], None]), "row 2 has no `bbox`"),
    (labels(" 0.9\n", "\n"), "07.txt, line 1 has no confidence.\n.*save_conf=True"),
    (labels("0.8\n", "2\n"), "08.txt, line 1: the sixth value is 2.* tracking id"),
    (labels("0.8\n", "0.5 0.5 0.8\n"), "08.txt, line 1 has 8 values, as a segment's polygon"),
    (labels("0.8\n", "0.5 0.8\n"), "has 7 values"),
    (labels("0.8\n", "0.8\n\n0 0.5"), "08.txt, line 3 has 2 values"),
    (labels("0.82", "1640"), "08.txt, line 1: .*\n.*in pixels, pass --box-format"),
    ({**LABELS, "08.txt": LABELS["08.txt"] * 2}, "08.txt, line 2 repeats line 1"),
    ({**LABELS, "09.txt": LABELS["08.txt"]}, "09.txt, line 1: the image '09' is not in"),
    ({"labels": {"a": LABELS, "b": LABELS}}, "'b/0.' and 'a/0.' are one image"),
    ({**LABELS, "07.png.txt": LABELS["07.txt"]}, "are for the same image"),
    ({"07.txt": "0 .04 .04 .06 .12 .9", "08.txt": "0 .8 .24 .84 .28 .8"}, "xyxy-normalised"),
    ({"07.txt": "0 .9 .05 .08 .02 .08", "08.txt": "0 .8 .82 .26 .04 .04"}, "before the box"),
    ({"README.txt": "Soon"}, "holds no predictions"),
    ({"p1.json": results(), "logs": {}}, "logs is empty"),
    ({"detr.json": results(), "ours.json": results()}, "detr.json is named after no"),
    ({"07.jpg": ""}, "save_txt=True"),
    ({**LABELS, "p1.json": results()}, "text files for images, such as 07.txt, but also p1.json"),
    ({"07.json": results()[:1], "08.json": results()[1:]}, "a file for each image"),
    ({"part-0.json": results(), "part-1.json": results()}, "part-0.json is named after no prompt"),
    ({"predict": {"labels": LABELS}, "predict2": {"labels": LABELS}}, "several runs"),
    ({"p0.json": results(), "p1.json": results()}, "p0.json is named after no"),
    ({"left.json": results()[:1], "right.json": results()[1:]}, "seem to be shards"),
    ({"p1.json": results()[:1], "p2.json": results()[1:]}, "No image has boxes in two"),
    ({"p1.json": results(), "object.csv": TABLE}, "both for 'object'"),
    ({"p1.json": results(), "labels": LABELS}, "where one result is expected"),
    ({"p1": {"a.json": results(), "b.json": results()}}, "a.json, b.json, where one"),
)
def test_doubtful_input_is_refused(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "box_format", "message"),
    [
        (TABLE, "xywh", "columns are left, top, right, bottom, but --box-format xywh"),
        (TABLE, "xyxy-normalised", "row 2: .* runs from 0 to 1"),
        (LABELS, "xywh-normalised", "Leave out --box-format"),
        (LABELS, "cxcywh", "Leave out|fractions"),
        (results(bbox=[[0.1, 0.1, 0.2, 0.2]] * 2), "xyxy", "fractions of the image"),
        (TABLE, "corners", "Unknown box format"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_box_format_that_the_file_contradicts_is_refused(read, content, box_format, message):
    with pytest.raises(UserError, match=message):
        read(content, box_format)


def test_text_files_of_ones_own_are_read_as_declared(read):
    pixels = {"07.txt": "cone 80 40 120.5 120 0.9", "08.txt": "dog 1600 240 1680 280 0.8"}
    shares = {"07.txt": "0 .04 .04 .06025 .12 .9", "08.txt": "0 .8 .24 .84 .28 .8"}
    assert read(pixels, "xyxy") == read(shares, "xyxy-normalised") == {None: CLEAN}


def test_a_missing_text_file_means_nothing_found(read):
    assert read({"08.txt": LABELS["08.txt"]}) == {None: CLEAN[:1]}
    assert read({"labels": {}, "07.jpg": ""}) == read(HEADER) == {None: []}


def test_other_files_are_named_for_what_they_are(read):
    with pytest.raises(UserError, match="give their folder"):
        read(LABELS["07.txt"], name="07.txt")
    with pytest.raises(UserError, match="save it as CSV"):
        read("PK", name="boxes.xlsx")


def test_fractions_need_the_images_sizes(read):
    images = [{"id": it["id"], "file_name": it["file_name"]} for it in IMAGES]
    with pytest.raises(UserError, match="does not give its image's `width`"):
        read(LABELS, images=images)


def test_one_box_under_two_classes_is_no_repeat(read):
    assert read(results(category_id=[1, 1]) + results(category_id=[2, 2]))[None][::2] == CLEAN
    assert len(read({"07.txt": LABELS["07.txt"] + "1" + LABELS["07.txt"][1:]})[None]) == 2


def test_a_stray_repeat_in_json_is_scored_with_a_note(read, caplog):
    assert len(read(results() + results()[:1])[None]) == 3
    assert "row 3 repeats row 1" in caplog.text


@pytest.mark.parametrize("step", [1, -1], ids=["best first", "best last"])
def test_another_models_appended_run_is_refused(read, step):
    def lines(shift):
        return [f"0 {0.1 * n + shift} 0.5 0.05 0.05 {1 - 0.2 * n + shift}" for n in (1, 2, 3)][
            ::step
        ]

    assert len(read(dict.fromkeys(LABELS, "\n".join(lines(0))))[None]) == 6
    with pytest.raises(UserError, match="confidences start over"):
        read(dict.fromkeys(LABELS, "\n".join(lines(0) + lines(0.001))))


def test_a_stem_that_is_another_images_id(read):
    images = [{**it, "file_name": it["file_name"].replace("/0", "/")} for it in IMAGES]
    text = {name[1:]: lines for name, lines in LABELS.items()}
    assert read(text, images=images) == read(results(), images=images)
    with pytest.raises(UserError, match="'7' could be several images"):
        read(TABLE.replace("file_name", "image").replace("07.png", "7"), images=images)


def test_stems_that_lost_their_zeros_are_read_only_if_all_rows_fit(read):
    images = [{**it, "id": key} for it, key in zip(IMAGES, (8, 1), strict=True)]
    assert read(results(image_id=[7, 8]), images=images) == {None: CLEAN}
    with pytest.raises(UserError, match="the image 7 is not in"):
        read(results(image_id=[7, 1]), images=images)


def test_folders_tell_images_of_one_name_apart(read):
    images = [IMAGES[0], {**IMAGES[1], "file_name": "night/07.png"}]
    found = read(results(file_name=["/data/day/07.png", "night\\07"]), images=images)
    assert [row[0] for row in found[None]] == ["night/07.png", "day/07.png"]
    with pytest.raises(UserError, match="could be several"):
        read(results(file_name=["07.png"] * 2), images=images)
    images[1]["file_name"] = "night/08.png"
    with pytest.raises(UserError, match=r"'day/08.png' is not in"):
        read(results(file_name=["day/07.png", "day/08.png"]), images=images)


def test_each_prompt_may_have_its_own_format(read):
    folder = {
        "P1.json": results()[:1],
        "object_animal_person": {"labels": LABELS},
        "p3.txt": TABLE,
        "obstacle on the street": {},
        "something-on-the-street.tsv": TABLE.replace(",", "\t"),
        "README.txt": "Made on Monday",
    }
    expected = zip(PROMPTS, [CLEAN[1:], CLEAN, CLEAN, [], CLEAN], strict=True)
    assert list(read(folder).items()) == list(expected)


def test_other_prompts_are_read_with_a_note(read, caplog):
    folder = {"lost_cargo.csv": TABLE, "p3": LABELS}
    assert list(read(folder).items()) == [(PROMPTS[2], CLEAN), ("lost cargo", CLEAN)]
    assert "not for the paper's five" in caplog.text


@pytest.fixture
def found(run):
    return json.loads((run.path / "results.json").read_text())


def test_a_folder_of_prompts_goes_on_a_board(release, found, tmp_path):
    five = write(tmp_path / "five", {f"p{n}.json": found[: 4 * n] for n in range(1, 6)})
    own = write(tmp_path / "own", {"red.json": found, "p1.json": found})
    for folder in (five, own):
        leaderboard.add(tmp_path / "board", release, folder, name=folder.name)
    first, second = leaderboard.build(tmp_path / "board", tmp_path / "site")
    assert (first.rank, first.prompting, first.worst_prompt) == (1, "five prompts", PROMPTS[0])
    assert first.auprc == pytest.approx(score(release, five).headline.auprc)
    assert (second.name, second.rank, second.prompting) == ("own", None, "its own prompts")
    with pytest.raises(UserError, match="one prompt of several"):
        leaderboard.add(tmp_path / "board", release, five / "p5.json", name="best")


def test_another_release_shows_beside_the_same_file_names(release, found, tmp_path):
    named = [{**it, "file_name": release.by_image_id[it["image_id"]].file_name} for it in found]
    truth, path = Truth.open(release), tmp_path / "boxes.json"
    (own,) = read_files(write_json(path, named), truth, None)
    renumbered = [{**it, "image_id": number} for number, it in enumerate(named)]
    assert np.array_equal(read_files(write_json(path, renumbered), truth, None)[0].image, own.image)

    shifted = [{**it, "image_id": it["image_id"] + 5000} for it in named]
    with pytest.raises(UserError, match=r"row 1: .* another release"):
        read_files(write_json(path, shifted), truth, None)
    stamp = {"release": {"name": "other", "version": "1.0.0", "fingerprint": "0" * 64}}
    with pytest.raises(UserError, match="was made on other"):
        read_files(write_json(path, {"info": {"oddroad": stamp}, "images": []}), truth, None)
    with pytest.raises(UserError, match=r"lacks: extra\.png"):
        read_files(write_json(path, {"images": [{"id": 1, "file_name": "extra.png"}]}), truth, None)


def test_reading_needs_no_table_library():
    code = "import sys, oddroad.benchmark.readers; print({'pyarrow', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_folder_that_evaluate_wrote_is_no_folder_of_prompts(release, run, tmp_path):
    cards.report([run], tmp_path / "report")
    with pytest.raises(UserError, match="holds no predictions"):
        score(release, tmp_path)
    shutil.copytree(run.path, tmp_path / "run")
    with pytest.raises(UserError, match=r"holds one\. Give .*run\.$"):
        score(release, tmp_path)
