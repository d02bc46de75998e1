"""OmDet-Turbo, with one pass of backbone and encoder for all prompts."""

from collections.abc import Sequence
from textwrap import shorten
from types import SimpleNamespace
from typing import Any

from PIL import Image
from transformers import AutoTokenizer, OmDetTurboForObjectDetection, OmDetTurboProcessor

from ...core.devices import inference
from ...core.errors import log
from ...core.pictures import Pixels
from . import Detections
from .adapter import NO_FLOOR, by_image, named, require_finite
from .pretrained import Pretrained
from .prompts import phrases, tokenize

_TOKENS = 77


class OmDetTurbo(Pretrained, name="omdet-turbo"):
    """It reads each class alone, and a sentence that lists them all: so classes interact."""

    network_class = OmDetTurboForObjectDetection

    def load(self, prompts: Sequence[str]) -> None:
        super().load(prompts)
        # Left to read the published config itself, the tokenizer would ask the Hub about it.
        tokenizer = self.weights.load(AutoTokenizer, config=self.network.config)
        self._library: Any = OmDetTurboProcessor(self.processor, tokenizer)
        self._texts = {prompt: self._embed(prompt) for prompt in prompts}

    def _embed(self, prompt: str) -> Any:
        classes = phrases(prompt)  # the library would split a string at its commas
        tokenize(self._library.tokenizer, classes, _TOKENS, self.name)
        unused = Image.new("RGB", (32, 32))  # it takes no text without an image
        inputs = self._library(images=unused, text=[classes], return_tensors="pt").to(self.device)
        if inputs["tasks_attention_mask"].all():
            log.info(
                f"{self.name} looks for every class of '{shorten(prompt, 40)}', but its sentence "
                f"that lists them ends after {_TOKENS} tokens."
            )
        text = {key: value for key, value in inputs.items() if not key.startswith("pixel")}
        with inference(self.device, self.precision):
            return self.network.get_language_embedding(**text)

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        maps = self.network.vision_backbone(self.inputs(images)["pixel_values"])
        states, count = self.network.encoder(maps).extracted_states, len(images)

        def answer(prompt: str) -> list[Detections]:
            classes, task, mask = self._texts[prompt]
            decoded = self.network.decoder(
                states, classes.repeat(1, count, 1), task.repeat(1, count, 1), mask.repeat(count, 1)
            )
            output = SimpleNamespace(
                decoder_coord_logits=decoded.decoder_coords[-1].float().cpu(),
                decoder_class_logits=decoded.decoder_classes[-1].float().cpu(),
                classes_structure=[len(classes)] * count,
            )
            require_finite(output.decoder_coord_logits, output.decoder_class_logits)
            found = self._library.post_process_grounded_object_detection(
                output, threshold=NO_FLOOR, target_sizes=[image.shape[:2] for image in images]
            )
            return [named(it["boxes"], it["scores"], it["labels"], phrases(prompt)) for it in found]

        return by_image([answer(prompt) for prompt in prompts])
