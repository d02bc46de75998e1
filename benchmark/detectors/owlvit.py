"""OWL-ViT, with all prompts in one pass over the image."""

from collections.abc import Sequence

import torch
from transformers import AutoTokenizer, OwlViTForObjectDetection

from ...core.devices import inference
from ...core.errors import UserError
from ...core.pictures import Pixels
from . import Detections
from .pretrained import Pretrained, pixel_corners


def phrases(prompt: str) -> list[str]:
    """`object . animal . person` asks for any of three things."""
    return [phrase.strip() for phrase in f"{prompt} ".split(". ") if phrase.strip()]


class OwlVit(Pretrained):
    """Its boxes ignore the text, and its score for one phrase ignores the other phrases."""

    open_vocabulary = True
    default_model = "google/owlvit-base-patch32"
    network_class = OwlViTForObjectDetection

    def load(self, prompts: Sequence[str]) -> None:
        super().load(prompts)
        self._phrases = list(dict.fromkeys(it for prompt in prompts for it in phrases(prompt)))
        tokens = self.weights.load(AutoTokenizer)(self._phrases, padding=True, return_tensors="pt")
        lengths = tokens["attention_mask"].sum(dim=1)
        limit = self.network.config.text_config.max_position_embeddings
        if lengths.max() > limit:
            raise UserError(
                f"The prompt '{self._phrases[lengths.argmax()]}' has {lengths.max()} tokens, and "
                f"OWL-ViT reads {limit}. Shorten it."
            )
        with inference(self.device, self.precision):
            text = self.network.owlvit.get_text_features(**tokens.to(self.device)).pooler_output
            self._queries = torch.nn.functional.normalize(text, dim=-1)

    def detect(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        with inference(self.device, self.precision):
            grid = self.network.image_embedder(self.pixel_values(images))[0]
            features = grid.flatten(1, 2)
            queries = self._queries.expand(len(images), -1, -1)
            scores = self.network.class_predictor(features, queries)[0].float().sigmoid().cpu()
            boxes = self.network.box_predictor(features, grid)
        columns = [[self._phrases.index(it) for it in phrases(prompt)] for prompt in prompts]
        return [
            [Detections(corners, per_phrase[:, own].amax(1).numpy()) for own in columns]
            for corners, per_phrase in zip(map(pixel_corners, boxes, images), scores, strict=True)
        ]
