"""The original YOLOv5, with anchors: not the retrained "u" models that now go by its name."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from ...core.pictures import Pixels
from . import Detections
from .adapter import require_finite
from .yolo import Yolo, from_canvas, inputs_of


class _AnchorHead(nn.Module):
    """The last layer, which `ultralytics` lacks. The checkpoint sets its attributes."""

    m: Any
    """A convolution for each level."""
    anchors: torch.Tensor
    """For each level and anchor, a width and height in cells."""
    stride: torch.Tensor

    def forward(self, maps: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        boxes, scores = [], []
        for conv, cells, sizes, stride in zip(self.m, maps, self.anchors, self.stride, strict=True):
            logits = conv(cells).float().unflatten(1, (len(sizes), -1)).movedim(2, -1)
            require_finite(logits)
            values = logits.sigmoid()  # by image, anchor, row and column
            rows, columns = (torch.arange(it, device=cells.device) for it in cells.shape[2:])
            corner = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1)
            centre = corner + 2 * values[..., :2] - 0.5
            size = sizes[:, None, None] * (2 * values[..., 2:4]) ** 2
            boxes.append((torch.cat([centre, size], dim=-1) * stride).flatten(1, 3))
            scores.append((values[..., 4:5] * values[..., 5:]).flatten(1, 3))
        return torch.cat(boxes, dim=1), torch.cat(scores, dim=1)


class YoloV5n(Yolo, name="yolov5n"):
    side, overlap, levels = 640, 0.45, 3

    def class_for(self, name: str) -> type | None:
        return _AnchorHead if name == "models.yolo.Detect" else super().class_for(name)

    def check_head(self, head: Any) -> None:
        if not isinstance(head, _AnchorHead):
            cause = 'it is no original YOLOv5. The `ultralytics` package gives "u" models instead'
            raise self.file.misfit(self.name, cause)
        if len(head.m) != self.levels:
            cause = f"it detects at {len(head.m)} scales and not {self.levels}"
            raise self.file.misfit(self.name, cause)

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        size = images[0].shape[:2]
        scaled = (max(int(it * (self.side / max(size))), 1) for it in size)
        height, width = canvas = [math.ceil(it / self.stride) * self.stride for it in scaled]
        outputs = [self.network[0](self.pixels(images, canvas))]
        for layer in self.network[1:]:
            outputs.append(layer(inputs_of(layer, outputs)))
        # YOLOv5 does not round the margin on its way back, as later versions do.
        gain = min(height / size[0], width / size[1])
        margin = (width - size[1] * gain) / 2, (height - size[0] * gain) / 2
        back = from_canvas(canvas, images[0], ratio_pad=((gain, gain), margin))
        return [
            [self.best(boxes, scores, self.names, back)]
            for boxes, scores in zip(*outputs[-1], strict=True)
        ]


class YoloV5x6(YoloV5n, name="yolov5x6"):
    side, levels = 1280, 4
