"""YOLO-World, with one pass of the layers that come before the text."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoTokenizer, CLIPTextModelWithProjection

from ...core.devices import inference
from ...core.errors import UserError
from ...core.models import ModelRef
from ...core.pictures import Pixels
from . import Detections
from .adapter import by_image
from .prompts import phrases, tokenize
from .yolo import Yolo, from_canvas, inputs_of
from .yolo_library import ultralytics

TEXT_MODEL = "openai/clip-vit-base-patch32"
"""The library's own encoder, for which it would install a package from git."""


class YoloWorld(Yolo, name="yolo-world"):
    side, overlap = 640, 0.7

    def locate(self, model: str | None) -> ModelRef:
        ref = super().locate(model)
        self._text = self.file.text_model(TEXT_MODEL)
        return ref.joined(self._text.ref)

    def check_head(self, head: Any) -> None:
        if not isinstance(head, ultralytics("nn.modules").WorldDetect):
            raise self.file.misfit(self.name, "it takes no prompts")

    def load(self, prompts: Sequence[str]) -> None:
        super().load(prompts)
        self.head.shape = None  # or it would reuse a grid that was saved in half precision
        clip = self._text.load_network(CLIPTextModelWithProjection, self.device)
        if clip.config.projection_dim != self.head.cv3[0][-1].out_channels:
            raise UserError(f"'{self._text.ref.id}' does not fit {self.name}. Give {TEXT_MODEL}.")
        tokenizer, limit = self._text.load(AutoTokenizer), clip.config.max_position_embeddings
        self._classes: dict[str, torch.Tensor] = {}
        for prompt in prompts:
            tokens = tokenize(tokenizer, phrases(prompt), limit, self.name).to(self.device)
            with inference(self.device, "fp32"):
                embedded = clip(**tokens).text_embeds
                self._classes[prompt] = torch.nn.functional.normalize(embedded, dim=-1)

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        pixels = self.pixels(images, self.side, auto=True)
        back, kinds = from_canvas(pixels.shape[2:], images[0]), ultralytics("nn.modules")
        shared = [self.network[0](pixels)]
        while not isinstance(layer := self.network[len(shared)], kinds.C2fAttn):
            shared.append(layer(inputs_of(layer, shared)))

        def answer(prompt: str) -> list[Detections]:
            classes = guide = self._classes[prompt].expand(len(images), -1, -1)
            outputs = list(shared)
            for layer in self.network[len(shared) : -1]:
                inputs = inputs_of(layer, outputs)
                if isinstance(layer, kinds.ImagePoolingAttn):  # version 1 only
                    guide = layer(inputs, guide)
                    outputs.append(inputs)
                else:
                    is_guided = isinstance(layer, kinds.C2fAttn)
                    outputs.append(layer(inputs, guide) if is_guided else layer(inputs))
            self.head.nc = classes.shape[1]
            with inference(self.device, "fp32"):  # in bf16, boxes would snap to 4 pixels
                maps = [it.float() for it in inputs_of(self.head, outputs)]
                rows = self.head(maps, classes)[0].mT
            return [self.best(it[:, :4], it[:, 4:], phrases(prompt), back) for it in rows]

        return by_image([answer(prompt) for prompt in prompts])
