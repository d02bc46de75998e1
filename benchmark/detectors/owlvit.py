"""OWL-ViT and OWLv2, with all prompts in one pass over the image."""

from collections.abc import Sequence

import torch
from transformers import AutoTokenizer, Owlv2ForObjectDetection, OwlViTForObjectDetection

from ...core.devices import inference
from ...core.pictures import Pixels
from . import Detections
from .adapter import by_image, named, pixel_corners, require_finite
from .pretrained import Pretrained
from .prompts import phrases, tokenize


class OwlVit(Pretrained, name="owlvit"):
    """Its boxes ignore the text, and its score for one phrase ignores the other phrases."""

    network_class = OwlViTForObjectDetection
    title = "OWL-ViT"

    def load(self, prompts: Sequence[str]) -> None:
        super().load(prompts)
        self._phrases = list(dict.fromkeys(it for prompt in prompts for it in phrases(prompt)))
        limit = self.network.config.text_config.max_position_embeddings
        tokens = tokenize(self.weights.load(AutoTokenizer), self._phrases, limit, self.title)
        with inference(self.device, self.precision):
            text = self.network.base_model.get_text_features(**tokens.to(self.device))
            self._queries = torch.nn.functional.normalize(text.pooler_output, dim=-1)

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        grid = self.network.image_embedder(self.inputs(images)["pixel_values"])[0]
        features = grid.flatten(1, 2)
        queries = self._queries.expand(len(images), -1, -1)
        logits = self.network.class_predictor(features, queries)[0].float().cpu()
        require_finite(logits)
        corners = pixel_corners(self.network.box_predictor(features, grid), self.canvas(images[0]))

        def answer(own: list[str]) -> list[Detections]:
            best, ids = logits[..., [self._phrases.index(it) for it in own]].max(-1)
            return [named(*each, own) for each in zip(corners, best.sigmoid(), ids, strict=True)]

        return by_image([answer(phrases(prompt)) for prompt in prompts])

    def canvas(self, image: Pixels) -> Sequence[int]:
        """The height and width of which its boxes are fractions."""
        return image.shape[:2]


class OwlV2(OwlVit, name="owlv2"):
    network_class = Owlv2ForObjectDetection
    title = "OWLv2"

    def canvas(self, image: Pixels) -> Sequence[int]:
        """It pads the image to a square, where OWL-ViT squashes it."""
        return [max(image.shape[:2])] * 2 if self.processor.do_pad else image.shape[:2]
