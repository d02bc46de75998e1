"""MDETR (Kamath et al., 2021) for inference: a DETR whose encoder also sees the caption's tokens.

The modules are named as the published checkpoints name their tensors.
"""

import math
from collections.abc import Mapping
from typing import Any

import timm
import torch
from torch import Tensor, nn
from transformers import RobertaModel

BACKBONES = {512: "tf_efficientnet_b5", 384: "tf_efficientnet_b3", 2048: "resnet101"}
"""The published ones, by the channels of their last map."""

_HEADS = 8


def _group(**children: nn.Module) -> Any:
    return nn.ModuleDict(children)


def _attend(attention: nn.Module, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return attention(queries, keys, values, need_weights=False)[0]


class _Layer(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(width, _HEADS, batch_first=True)
        self.norm1 = nn.LayerNorm(width)
        self.linear1, self.linear2 = nn.Linear(width, inner), nn.Linear(inner, width)

    def mix(self, tokens: Tensor, places: Tensor) -> Tensor:
        placed = tokens + places
        return self.norm1(tokens + _attend(self.self_attn, placed, placed, tokens))

    def refine(self, tokens: Tensor) -> Tensor:
        return tokens + self.linear2(self.linear1(tokens).relu())


class _EncoderLayer(_Layer):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__(width, inner)
        self.norm2 = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, places: Tensor) -> Tensor:
        return self.norm2(self.refine(self.mix(tokens, places)))


class _DecoderLayer(_Layer):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__(width, inner)
        self.cross_attn_image = nn.MultiheadAttention(width, _HEADS, batch_first=True)
        self.norm3, self.norm4 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, slots: Tensor, queries: Tensor, keys: Tensor, memory: Tensor) -> Tensor:
        slots = self.mix(slots, queries)
        slots = self.norm3(slots + _attend(self.cross_attn_image, slots + queries, keys, memory))
        return self.norm4(self.refine(slots))


class MdetrNetwork(nn.Module):
    def __init__(
        self, backbone: str, text: Any, width: int, inner: int, depth: int, queries: int
    ) -> None:
        super().__init__()
        # timm's norms hold the activations, so they stay. Only their eps is MDETR's own.
        body: Any = timm.create_model(backbone, features_only=True)
        for module in body.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eps = 1e-5
        self.backbone: Any = nn.ModuleList([_group(body=body)])
        self.input_proj = nn.Conv2d(body.feature_info.channels()[-1], width, 1)
        self.transformer = _group(
            text_encoder=RobertaModel(text),
            resizer=_group(
                fc=nn.Linear(text.hidden_size, width), layer_norm=nn.LayerNorm(width, eps=1e-12)
            ),
            encoder=_group(layers=nn.ModuleList(_EncoderLayer(width, inner) for _ in range(depth))),
            decoder=_group(
                layers=nn.ModuleList(_DecoderLayer(width, inner) for _ in range(depth)),
                norm=nn.LayerNorm(width),
            ),
        )
        self.query_embed = nn.Embedding(queries, width)
        self.class_embed = nn.Linear(width, 256)
        self.bbox_embed = _group(
            layers=nn.ModuleList(nn.Linear(width, it) for it in (width, width, 4))
        )
        # Only training uses these two. With them here, every tensor of a checkpoint has its place.
        self.contrastive_align_projection_image = nn.Linear(width, 64)
        self.contrastive_align_projection_text = nn.Linear(width, 64)

    @classmethod
    def sized_for(cls, state: Mapping[str, Tensor], text: Any) -> "MdetrNetwork":
        """Raises KeyError if `state` is not of this architecture."""
        width, channels = state["input_proj.weight"].shape[:2]
        inner = len(state["transformer.encoder.layers.0.linear1.bias"])
        depth = sum(key.endswith(".norm4.bias") for key in state)
        return cls(BACKBONES[channels], text, width, inner, depth, len(state["query_embed.weight"]))

    def read(self, ids: Tensor) -> Tensor:
        """One caption's tokens, whatever the image."""
        resizer = self.transformer.resizer
        return resizer.layer_norm(resizer.fc(self.transformer.text_encoder(ids).last_hidden_state))

    def see(self, pixels: Tensor) -> Tensor:
        """The images' map, whatever the caption."""
        return self.input_proj(self.backbone[0].body(pixels)[-1])

    def forward(self, seen: Tensor, caption: Tensor) -> tuple[Tensor, Tensor]:
        """Logits over token positions, with "no object" last; boxes as fractions, by centre."""
        count, decoder = len(seen), self.transformer.decoder
        memory = torch.cat([seen.flatten(2).mT, caption.expand(count, -1, -1)], dim=1)
        places = nn.functional.pad(_places(*seen.shape[1:]), (0, 0, 0, caption.shape[1]))
        places = places.to(seen.device)  # words get zeros: their encoder has placed them
        for layer in self.transformer.encoder.layers:
            memory = layer(memory, places)
        queries, keys = self.query_embed.weight.expand(count, -1, -1), memory + places
        slots = torch.zeros_like(queries)
        for layer in decoder.layers:
            slots = layer(slots, queries, keys, memory)
        slots = decoder.norm(slots)
        first, second, last = self.bbox_embed.layers
        return self.class_embed(slots), last(second(first(slots).relu()).relu()).float().sigmoid()


def _places(width: int, rows: int, columns: int) -> Tensor:
    """For each cell, sines and cosines of its row and then of its column."""
    periods = 10_000 ** (torch.arange(width // 4) * 4 / width)

    def waves(count: int) -> Tensor:
        angles = torch.arange(1, count + 1)[:, None] * (math.tau / count) / periods
        return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)

    return torch.cat([waves(rows).repeat_interleave(columns, 0), waves(columns).repeat(rows, 1)], 1)
