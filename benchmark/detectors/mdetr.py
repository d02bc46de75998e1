"""MDETR, with one pass of the backbone for all prompts."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from transformers import AutoConfig, AutoTokenizer

from ...core.devices import inference
from ...core.kernels import sped_up
from ...core.models import IMAGENET_DEVIATION, IMAGENET_MEAN, ModelRef
from ...core.pictures import Pixels
from . import Detections
from .adapter import Adapter, by_image, named, pixel_corners
from .mdetr_network import MdetrNetwork
from .prompts import Caption
from .weights_file import WeightsFile

TEXT_MODEL = "FacebookAI/roberta-base"
"""For its tokenizer and sizes. The checkpoint has the weights."""

_SHORT_SIDE, _LONG_SIDE = 800, 1333
_OBSOLETE = "transformer.text_encoder.embeddings.position_ids"


class Mdetr(Adapter, name="mdetr"):
    def locate(self, model: str | None) -> ModelRef:
        self.file = WeightsFile.find(model, self.default_model)
        self._text = self.file.text_model(TEXT_MODEL)
        return self.file.ref.joined(self._text.ref)

    def load(self, prompts: Sequence[str]) -> None:
        state = self.file.state()
        state.pop(_OBSOLETE, None)
        try:
            network = MdetrNetwork.sized_for(state, self._text.load(AutoConfig))
        except KeyError as error:
            cause = "it is no MDETR on EfficientNet-B5, EfficientNet-B3 or ResNet-101"
            raise self.file.misfit(self.name, cause) from error
        self.file.fill(network, state, self.name)
        self.network = network.eval().requires_grad_(False).to(self.device)
        sped_up(network)
        tokenizer, limit = self._text.load(AutoTokenizer), network.class_embed.out_features - 1
        self._captions = {it: Caption.of(it, tokenizer, limit, self.name) for it in prompts}
        with inference(self.device, self.precision):
            self._read = {
                prompt: network.read(caption.tokens["input_ids"].to(self.device))
                for prompt, caption in self._captions.items()
            }

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        pixels = torch.from_numpy(np.stack([_resized(image) for image in images]))
        pixels = (pixels - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_DEVIATION)
        seen = self.network.see(pixels.to(self.device).permute(0, 3, 1, 2))

        def answer(prompt: str) -> list[Detections]:
            caption = self._captions[prompt]
            logits, boxes = self.network(seen, self._read[prompt])
            shares = logits.float().cpu().softmax(-1)
            per_phrase = (shares[..., None, : caption.holds.shape[1]] * caption.holds).sum(-1)
            found = (
                pixel_corners(boxes, images[0].shape),
                shares[..., :-1].sum(-1),  # 1 minus the last, which would round small scores to 0
                per_phrase.argmax(-1),
            )
            return [named(*each, caption.phrases) for each in zip(*found, strict=True)]

        return by_image([answer(prompt) for prompt in prompts])


def _resized(image: Pixels) -> Pixels:
    """Rounded as in MDETR's own evaluation: the short side first."""
    height, width = image.shape[:2]
    short, long = sorted((height, width))
    target = max(min(_SHORT_SIDE, round(_LONG_SIDE * short / long)), 1)
    size = (target * width // short, target * height // short)
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))
