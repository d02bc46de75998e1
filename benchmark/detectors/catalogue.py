"""The built-in detectors by name. Listing them needs no torch."""

import pkgutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Entry:
    adapter: str
    """`module:class`, in this package."""
    open_vocabulary: bool
    weights: str
    """The default: a Hub id, a file's address, or torchvision's name for it."""
    licence: str = "Apache-2.0"
    extra: str = "detect"
    model_types: tuple[str, ...] = ()
    """The architectures of transformers that the adapter runs."""

    def adapter_class(self) -> Any:
        return pkgutil.resolve_name(f"{__package__}.{self.adapter}")


def _torchvision(adapter: str, weights: str) -> Entry:
    return Entry(f"torchvision_zoo:{adapter}", False, f"{weights}_Weights.COCO_V1", "BSD-3-Clause")


def _yolo(adapter: str, open_vocabulary: bool, repository: str, file: str) -> Entry:
    address = f"https://github.com/ultralytics/{repository}/releases/download/{file}"
    return Entry(adapter, open_vocabulary, address, "AGPL-3.0", "yolo")


BUILT_IN = {
    "owlvit": Entry("owlvit:OwlVit", True, "google/owlvit-base-patch32", model_types=("owlvit",)),
    "owlv2": Entry(
        "owlvit:OwlV2", True, "google/owlv2-base-patch16-ensemble", model_types=("owlv2",)
    ),
    "grounding-dino": Entry(
        "grounding_dino:GroundingDino",
        True,
        "IDEA-Research/grounding-dino-tiny",
        model_types=("grounding-dino", "mm-grounding-dino"),
    ),
    "omdet-turbo": Entry(
        "omdet:OmDetTurbo", True, "omlab/omdet-turbo-swin-tiny-hf", model_types=("omdet-turbo",)
    ),
    "yolo-world": _yolo("yolo_world:YoloWorld", True, "assets", "v8.4.0/yolov8l-worldv2.pt"),
    "mdetr": Entry(
        "mdetr:Mdetr", True, "https://zenodo.org/record/4721981/files/pretrained_EB5_checkpoint.pth"
    ),
    "detr": Entry("detr:Detr", False, "facebook/detr-resnet-50", model_types=("detr",)),
    "faster-rcnn": _torchvision("FasterRcnn", "FasterRCNN_ResNet50_FPN"),
    "faster-rcnn-v2": _torchvision("FasterRcnnV2", "FasterRCNN_ResNet50_FPN_V2"),
    "retinanet-v2": _torchvision("RetinaNetV2", "RetinaNet_ResNet50_FPN_V2"),
    "fcos": _torchvision("Fcos", "FCOS_ResNet50_FPN"),
    "yolov5n": _yolo("yolov5:YoloV5n", False, "yolov5", "v7.0/yolov5n.pt"),
    "yolov5x6": _yolo("yolov5:YoloV5x6", False, "yolov5", "v7.0/yolov5x6.pt"),
}
