"""A function that stops between its forward and its backward pass, as a pipeline's micro-batch does."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch.fx import GraphModule

from .._fx.finishing import Finish, first_step
from .._fx.module import explain, inputs_of
from .._fx.nodes import before, bound, make_step
from .function import Compiled
from .splitting import split


class Halves(Compiled):
    """A call runs the forward pass, and gives a function that runs the rest and gives the fetched values."""

    def _complete(self, finish: Finish) -> None:
        nodes = [node for node in self.module.graph.nodes if node.op != "placeholder"]
        start = next((n for n in nodes if n.meta.get("op") and n.meta["op"]._is_backward_op()), nodes[-1])
        # What the second half gives is then the whole function's result.
        output = nodes[-1]
        output.args = (before(output, list, output.args[0]),)
        calls = split(self.module, lambda node: int(node >= start or node is output.prev))
        for _, half in calls:
            finish.complete(half)
        call, second = calls[-1]
        _take_a_list(second)
        call.op, call.target = "call_function", bound(_put_off, second)
        self.module.recompile()


def _take_a_list(module: GraphModule) -> None:
    """It empties the list that it is given, so that each tape goes after its last use, and not at the end."""
    inputs, first, pop = inputs_of(module), first_step(module), bound(list.pop)
    with module.graph.inserting_before():
        given = module.graph.placeholder("given")
    given.target = given.name
    for node in reversed(inputs):
        make_step(node, first, pop, given)
    module.recompile()


def _put_off(module: GraphModule, *values: object) -> Callable[[], Any]:
    return partial(_resumed, module, list(values))


def _resumed(module: GraphModule, values: list[object]) -> Any:
    try:
        return module.forward(values)
    except Exception as error:
        explain(error)
