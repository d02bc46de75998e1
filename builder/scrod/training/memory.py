"""One large model at a time."""

import gc


def free_memory() -> None:
    """Give back what dropped models held. The next one sizes its batch by what is free."""
    import torch

    gc.collect()
    if torch.accelerator.is_available():
        torch.accelerator.empty_cache()
