"""Grounding DINO and its retrainings, with one pass of the image backbone for all prompts."""

from collections.abc import Sequence
from typing import Any

from torch import nn
from transformers import AutoModelForZeroShotObjectDetection, AutoTokenizer

from ...core.pictures import Pixels
from . import Detections
from .adapter import by_image, named, pixel_corners, require_finite
from .pretrained import Pretrained
from .prompts import Caption, phrases


class _SharedBackbone(nn.Module):
    """The backbone, run only for new pixels. All that follows it has the text mixed in."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone, self.position_embedding = backbone, backbone.position_embedding
        self._pixels: Any = None

    def forward(self, pixels: Any, mask: Any) -> list[list[Any]]:
        if pixels is not self._pixels:
            self._maps = self.backbone(pixels, mask)
            self._pixels = pixels
        return [list(it) for it in self._maps]  # copies, since the model appends to them


class GroundingDino(Pretrained, name="grounding-dino"):
    network_class = AutoModelForZeroShotObjectDetection

    def load(self, prompts: Sequence[str]) -> None:
        super().load(prompts)
        self.network.model.backbone = _SharedBackbone(self.network.model.backbone)
        tokenizer, limit = self.weights.load(AutoTokenizer), self.network.config.max_text_len
        # Without the final dot, the last phrase's words cannot attend to each other.
        self._captions = {
            it: Caption.of(" . ".join(phrases(it)).lower() + ".", tokenizer, limit, self.name)
            for it in prompts
        }

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        inputs = self.inputs(images)

        def answer(prompt: str) -> list[Detections]:
            caption = self._captions[prompt]
            ids = caption.tokens["input_ids"].to(self.device).repeat(len(images), 1)
            output = self.network(**inputs, input_ids=ids)
            logits = output.logits[..., : ids.shape[1]].float().cpu()  # the rest is -inf
            require_finite(logits)
            best_token = logits.masked_fill(caption.holds.sum(0) == 0, -float("inf")).argmax(-1)
            found = (
                pixel_corners(output.pred_boxes, images[0].shape),
                logits.amax(-1).sigmoid(),
                caption.holds.argmax(0)[best_token],
            )
            return [named(*each, phrases(prompt)) for each in zip(*found, strict=True)]

        return by_image([answer(prompt) for prompt in prompts])
