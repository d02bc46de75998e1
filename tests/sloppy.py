"""A painter that stands in for diffusion: it pastes, but some of its paintings show only road."""

from dataclasses import replace

import numpy as np
from oddroad import builder
from oddroad.builder.painters.filling import erased
from oddroad.builder.painters.paste import Paste


class Sloppy(Paste):
    def paint(self, orders):
        return [self.spoil(*each) for each in zip(orders, super().paint(orders), strict=True)]

    def spoil(self, order, painting):
        if hasattr(painting, "reason"):
            return painting
        if order.seed % 8:
            return replace(painting, steps=1, prompt=order.subject.concept)
        pixels, place = erased(order.scenery.pixels, order.target)
        mask = np.ones(pixels.shape[:2], bool)
        return replace(
            painting,
            pixels=pixels,
            place=place,
            mask=mask,
            steps=1,
            prompt="nothing",
            review="no object found",
        )


def sloppy_build(work, source, objects, per_scene=100, **options):
    recipe = builder.load_recipe("paste", f"per_scene={per_scene}")
    recipe = recipe.with_settings("painter", use="sloppy:Sloppy")
    return builder.build(recipe, work, source=source, objects=objects, **options)
