"""Cutting a graph into consecutive parts."""

from collections.abc import Callable

from torch.fx import GraphModule, Node


def split(module: GraphModule, part_of: Callable[[Node], int]) -> list[tuple[Node, GraphModule]]:
    """The module then calls each part in turn. Gives those calls, with the parts. Numbers must not fall."""
    from torch.fx.passes.split_module import split_module

    whole = split_module(module, module, part_of, keep_original_order=True)
    for name, part in whole.named_children():
        module.add_module(name, part)
    module.graph = whole.graph
    calls = module.graph.find_nodes(op="call_module", sort=True)
    return [(call, getattr(module, call.target)) for call in calls]
