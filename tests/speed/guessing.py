"""A detector that takes almost no time."""

import numpy as np
from oddroad.benchmark import Detections


class Guessing:
    """30 boxes for each of the five prompts, one of which is near the red object."""

    open_vocabulary, batch_size = True, 32

    def detect(self, images, prompts):
        return [self.guess(image, len(prompts)) for image in images]

    def guess(self, image, prompts):
        rng = np.random.default_rng(image[::8, ::8].sum())
        corners = rng.uniform(0, 200, (prompts, 30, 2))
        boxes = np.dstack([corners, corners + rng.uniform(20, 60, corners.shape)])
        if len(red := 2 * np.argwhere(image[::2, ::2, 0] // 2 > image[::2, ::2, 1])[:, ::-1]):
            boxes[:, 0] = np.r_[red.min(0) - 2, red.max(0) + 4] + rng.uniform(-2, 2, (prompts, 4))
        return list(map(Detections, boxes, rng.random((prompts, 30)) ** np.r_[1, [9] * 29]))
