"""Convolution over trees, and the walks of tree-based retrieval."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import INT32_64, torch_dtype
from .._core.op_table import Meta, op


@op("tree_conv", "NodesVector EdgeSet Filter -> Out", own_lod=True)
def tree_conv(nodes: Tensor, edges: Tensor, filter: Tensor, *, max_depth: int = 2) -> Tensor:
    """Edges are (parent, child), counted from 1, up to the first 0. The filter's thirds weigh left, right and top."""
    live = (edges != 0).all(-1).cumprod(1).to(nodes.dtype)
    numbers = torch.arange(1, nodes.shape[1] + 1, device=nodes.device)
    parents, children = ((edges[..., [i]] == numbers) * live[..., None] for i in (0, 1))
    siblings = parents @ parents.mT
    count, earlier = siblings.sum(-1), siblings.tril(-1).sum(-1)
    leftness = children.mT @ torch.where(count > 1, earlier / (count - 1).clamp(min=1), 0.5)[..., None]
    reach = torch.diag_embed((numbers <= live.sum(1, keepdim=True) + 1).to(nodes.dtype))
    patches = nodes.new_zeros(*nodes.shape, 3)
    for depth in range(max_depth):
        lowness = depth / max_depth
        left = lowness * leftness
        shares = torch.stack([left, lowness * (1 - left), torch.full_like(left, 1 - lowness)], -1)
        patches = patches + torch.einsum("buv,bvfk->bufk", reach, nodes[..., None] * shares)
        reach = reach @ parents.mT @ children
    return torch.einsum("bufk,fkon->buon", patches, filter)


@op("tdm_child", "X TreeInfo -> Child LeafMask", dtypes=INT32_64, differentiable=False)
def tdm_child(x: Tensor, tree: Tensor, *, child_nums: int = 1, dtype: int = 2) -> tuple[Tensor, Tensor]:
    """A node's row holds its item, layer, parent and children. Node 0 is padding, and item 0 marks an inner node."""
    children = tree[x.long(), 3 : 3 + child_nums] * (x != 0)[..., None]
    return children.to(torch_dtype(dtype)), ((tree[children.long(), 0] != 0) & (children != 0)).to(
        torch_dtype(dtype)
    )


def _sampler_rule(
    x: Meta, *_: Meta, neg_samples_num_list: Any, output_positive: bool, dtype: int, **__: Any
) -> Any:
    width = sum(count + output_positive for count in neg_samples_num_list)
    return (Meta((x.shape[0], width), torch_dtype(dtype)),) * 3


@op(
    "tdm_sampler",
    "X Travel Layer -> Out Labels Mask",
    dtypes=INT32_64,
    infer=_sampler_rule,
    spellings="layer_offset=layer_offset_lod",
    differentiable=False,
)
def tdm_sampler(
    x: Tensor,
    paths: Tensor,
    layers: Tensor,
    *,
    neg_samples_num_list: Sequence[int] = (),
    layer_offset_lod: Sequence[int] = (),
    output_positive: bool = True,
    seed: int = 0,
    dtype: int = 2,
) -> Any:
    """In each layer, a leaf's ancestor and some other nodes. Where its path has ended, all are 0 and masked."""
    generator = torch.Generator(x.device).manual_seed(seed) if seed else None
    nodes, labels, masks = [], [], []
    for depth, count in enumerate(neg_samples_num_list):
        layer = layers.reshape(-1)[layer_offset_lod[depth] : layer_offset_lod[depth + 1]]
        if count >= len(layer):
            raise ValueError(f"Layer {depth} has {len(layer)} nodes, too few for {count} negative samples.")
        ancestors = paths[x.reshape(-1).long(), depth, None]
        luck = torch.rand(len(ancestors), len(layer), generator=generator, device=x.device)
        others = layer[luck.masked_fill(layer == ancestors, -1).topk(count).indices]
        drawn = torch.cat([ancestors, others], 1)[:, int(not output_positive) :]
        masks.append((ancestors != 0).expand_as(drawn))
        nodes.append(drawn * masks[-1])
        labels.append((drawn == ancestors) & masks[-1])
    return tuple(torch.cat(parts, 1).to(torch_dtype(dtype)) for parts in (nodes, labels, masks))
