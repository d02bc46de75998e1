"""COCO's 80 classes. SCROD asks which of them a detector takes a car for."""

NAMES = tuple(
    name.replace("_", " ")
    for name in """
    person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant stop_sign
    parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella
    handbag tie suitcase frisbee skis snowboard sports_ball kite baseball_bat baseball_glove
    skateboard surfboard tennis_racket bottle wine_glass cup fork knife spoon bowl banana apple
    sandwich orange broccoli carrot hot_dog pizza donut cake chair couch potted_plant bed
    dining_table toilet tv laptop mouse remote keyboard cell_phone microwave oven toaster sink
    refrigerator book clock vase scissors teddy_bear hair_drier toothbrush
    """.split()  # noqa: SIM905
)

_UNUSED_IDS = {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}
IDS = dict(zip(NAMES, (it for it in range(1, 91) if it not in _UNUSED_IDS), strict=True))

CAR = "car"
OTHER_VEHICLES = frozenset(NAMES[1:9]) - {CAR}
PROMPT = " . ".join(NAMES)
"""What an open-vocabulary detector is asked on SCROD."""


def class_name(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split())
