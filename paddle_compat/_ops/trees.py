"""Convolution over trees."""

import torch
from torch import Tensor

from .._core.op_table import op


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
