"""A prompt's phrases, and their tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import torch

from ...core.errors import UserError


def phrases(prompt: str) -> list[str]:
    """`object . animal . person` asks for any of three things."""
    return [phrase.strip() for phrase in f"{prompt} ".split(". ") if phrase.strip()]


def tokenize(tokenizer: Any, texts: Sequence[str], limit: int, reader: str, **options: Any) -> Any:
    """Refuse a text that is too long, which the libraries would cut short or crash on."""
    tokens = tokenizer(list(texts), padding=True, return_tensors="pt", verbose=False, **options)
    lengths = tokens["attention_mask"].sum(dim=1)
    if lengths.max() > limit:
        longest = shorten(texts[int(lengths.argmax())], 120)
        raise UserError(
            f"The prompt '{longest}' has {lengths.max()} tokens, and {reader} reads {limit}. "
            "Shorten it."
        )
    return tokens


@dataclass(frozen=True)
class Caption:
    """A prompt for a model that reads it whole, and points at tokens."""

    tokens: Any
    phrases: list[str]
    holds: torch.Tensor
    """For each phrase and token, 1 if the phrase holds the token."""

    @classmethod
    def of(cls, text: str, tokenizer: Any, limit: int, reader: str) -> "Caption":
        tokens = tokenize(tokenizer, [text], limit, reader, return_offsets_mapping=True)
        starts, ends = tokens.pop("offset_mapping")[0].T
        rows, end = [], 0
        for phrase in phrases(text):
            start = text.index(phrase, end)
            end = start + len(phrase)
            rows.append((ends > start) & (starts < end))
        return cls(tokens, phrases(text), torch.stack(rows).float())
