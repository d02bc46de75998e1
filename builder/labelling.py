"""Finding the object that a diffusion model painted into an area."""

import cv2
import numpy as np

from ..benchmark.geometry import Box, Mask
from ..core.pictures import Pixels
from .sam import Sam

SIDE = 448


def find_object(sam: Sam, frame: Pixels, painted: Mask, place: Box) -> Mask | None:
    """The object's mask, of the size of `place` and within `painted`; None if there is none."""
    margin = max(place.width, place.height) // 4
    crop = place.grown(margin, margin).within(Box(0, 0, frame.shape[1], frame.shape[0]))
    inner = place.moved(-crop.x, -crop.y)
    box = inner.x, inner.y, inner.right, inner.bottom
    guesses = sam.guess(sam.view(frame[crop.slices]), boxes=[box])
    logits = cv2.resize(guesses.logits[guesses.quality.argmax()], (crop.width, crop.height))
    mask = (logits[inner.slices] > 0) & painted
    return mask if np.any(mask) else None
