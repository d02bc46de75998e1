"""DETR, a closed-set detector trained on COCO."""

from collections.abc import Sequence

import torch
from transformers import DetrForObjectDetection
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

from ...core.pictures import Pixels
from . import Detections
from .adapter import named, pixel_corners
from .norms import fold_norms
from .pretrained import Pretrained


class Detr(Pretrained, name="detr"):
    network_class = DetrForObjectDetection

    def load(self, prompts: Sequence[str]) -> None:
        super().load(prompts)
        fold_norms(self.network, DetrFrozenBatchNorm2d, eps=1e-5)
        self.network.to(memory_format=torch.channels_last)

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        output = self.network(**self.inputs(images))
        # The last class is "no object".
        scores, classes = output.logits.float().softmax(-1)[..., :-1].max(-1)
        corners = pixel_corners(output.pred_boxes, images[0].shape)
        names = self.network.config.id2label
        return [[named(*each, names)] for each in zip(corners, scores, classes, strict=True)]
