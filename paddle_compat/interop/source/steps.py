"""A lowered graph's ops, with each group that is one torch call, such as a product and its bias, as one step."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from torch.fx import Graph, Node

from ..._core.dtype import FLOAT, TO_TORCH
from ..._core.op_table import Op
from ..._fx.nodes import attrs_of, call_at, op_nodes, op_type, producer, results
from ..._ops import find_op
from ..._ops.windows import CHANNEL_LAST

#: A name for a value, or an op's type followed by the patterns of its inputs. `split.2` is that op's third result.
Pattern = str | tuple["Pattern", ...]
_CONVOLUTIONS = (
    "conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose conv3d_transpose".split()
)


@dataclass
class Step:
    #: It runs in this node's place.
    node: Node
    type: str
    #: None for a step that is no op of Paddle's, whose spelling never declines.
    entry: Op | None
    inputs: list[Any]
    attrs: dict[str, Any]
    #: For each output slot, the nodes of those of its results that are read, by position.
    outputs: list[dict[int, Node]]
    covers: tuple[Node, ...] = ()


def step_at(node: Node) -> Step:
    call, made = call_at(node), results(node)
    outputs = [{i: value for (name, i), value in made.items() if name == slot.name} for slot in call.outputs]
    return Step(node, call.type, call.entry, list(node.args), attrs_of(node), outputs)


def shape_of(value: Node) -> tuple[int, ...]:
    return tuple(value.meta["var"].shape) if value.meta.get("var") is not None else ()


class _Finder:
    def __init__(self, graph: Graph, weights: Collection[str]) -> None:
        self.weights, self.order = weights, {node: i for i, node in enumerate(graph.nodes)}

    def inner(self, value: object, *types: str) -> Step | None:
        """The op that made a value, if it is of such a type, has plain attributes, and nothing else needs it."""
        if not isinstance(value, Node) or op_type(node := producer(value)) not in types:
            return None
        step = step_at(node)
        is_alone = len(value.users) == 1 and not any(step.outputs[1:]) and not node.kwargs
        return replace(step, covers=(node,)) if is_alone else None

    def is_weight(self, value: object, ndim: int) -> bool:
        if not isinstance(value, Node) or value.op != "placeholder":
            return False
        return value.meta["name"] in self.weights and len(shape_of(value)) == ndim

    def biased(self, add: Step) -> Step | None:
        if add.type != "elementwise_add" or not (
            step := self.inner(add.inputs[0], *_CONVOLUTIONS, "matmul_v2", "matmul", "mul")
        ):
            return None
        bias, shape, covers = add.inputs[1], shape_of(add.inputs[0]), step.covers
        given = shape_of(bias)
        if reshape := self.inner(bias, "reshape2", "unsqueeze2"):
            bias, covers = reshape.inputs[0], covers + reshape.covers
        start = (
            len(shape) - len(given)
            if add.attrs["axis"] == -1 or len(given) == len(shape)
            else add.attrs["axis"]
        )
        is_last = step.type not in _CONVOLUTIONS or step.attrs["data_format"] in CHANNEL_LAST
        axis = len(shape) - 1 if is_last else 1
        if not (self.is_weight(bias, 1) and 0 <= start <= axis < start + len(given) <= len(shape)):
            return None
        if not shape_of(bias)[0] == shape[axis] == math.prod(given) == given[axis - start]:
            return None
        x, weight, *rest = step.inputs
        whole = replace(step, node=add.node, inputs=[x, weight, bias], outputs=add.outputs, covers=covers)
        if step.type in _CONVOLUTIONS:
            return whole if rest == [None] else None
        if not self.is_weight(weight, 2):
            return None
        if step.type == "mul":
            attrs = find_op("fc").attrs | {"in_num_col_dims": step.attrs["x_num_col_dims"]}
            return replace(whole, type="fc", entry=find_op("fc"), attrs=attrs)
        flips = _flips(step)
        is_plain = flips is not None and not flips[0] and step.attrs.get("alpha", 1) == 1
        return (
            replace(whole, type="linear", entry=None, attrs={"trans_y": flips[1]})
            if flips and is_plain
            else None
        )

    def conv1d(self, squeeze: Step) -> Step | None:
        """Paddle convolves a sequence as an image of height 1."""
        if squeeze.type != "squeeze2" or squeeze.node.kwargs or len(squeeze.attrs["axes"]) != 1:
            return None
        add = self.inner(squeeze.inputs[0], "elementwise_add")
        conv = self.biased(add) if add else self.inner(squeeze.inputs[0], "conv2d", "depthwise_conv2d")
        if (
            conv is None
            or conv.type not in ("conv2d", "depthwise_conv2d")
            or conv.attrs["fuse_relu_before_depthwise_conv"]
        ):
            return None
        x, weight = (self.inner(value, "unsqueeze2") for value in conv.inputs[:2])
        height, paddings = 1 if conv.attrs["data_format"] in CHANNEL_LAST else 2, list(conv.attrs["paddings"])
        axes = [[a % 4 for a in step.attrs["axes"]] for step in (x, weight, squeeze) if step]
        if not (x and weight) or axes != [[height], [2], [height]] or any(paddings[: len(paddings) // 2]):
            return None
        attrs = {key: conv.attrs[key] for key in ("padding_algorithm", "groups", "data_format")}
        attrs |= {
            key: conv.attrs[key][len(conv.attrs[key]) // 2 :] for key in ("strides", "paddings", "dilations")
        }
        covers = (*conv.covers, *x.covers, *weight.covers, conv.node)
        inputs = [x.inputs[0], weight.inputs[0], conv.inputs[2]]
        return Step(squeeze.node, "conv1d", None, inputs, attrs, squeeze.outputs, covers)

    def attention(self, mix: Step) -> Step | None:
        if (
            mix.type not in ("matmul_v2", "matmul")
            or _flips(mix) != (False, False)
            or mix.attrs.get("alpha", 1) != 1
        ):
            return None
        (value, v), scale = mix.inputs, 1.0
        covers: list[Node] = []
        rank = len(shape_of(v))

        def peeled(
            given: Node, *types: str, when: Callable[[Step], object] = lambda _: True
        ) -> tuple[Node, Step | None]:
            if (step := self.inner(given, *types)) and when(step):
                covers.extend(step.covers)
                return step.inputs[0], step
            return given, None

        def unscaled(given: Node) -> Node:
            nonlocal scale
            given, step = peeled(given, "scale", when=lambda s: s.attrs["bias"] == 0 and s.attrs["scale"] > 0)
            scale *= step.attrs["scale"] if step else 1
            return given

        def is_mask(add: Step) -> bool:
            scores, mask = add.inputs
            is_same_type = scores.meta["var"].dtype == mask.meta["var"].dtype
            sizes = zip(shape_of(scores)[::-1], shape_of(mask)[::-1])
            fits = 2 <= len(shape_of(mask)) <= rank and all(a != 1 or b == 1 for a, b in sizes)
            return is_same_type and fits and add.attrs["axis"] == -1

        value, dropout = peeled(
            value, "dropout", when=lambda s: s.attrs["dropout_implementation"] == "upscale_in_train"
        )
        value, _ = peeled(value, "assign")  # A dropout layer that drops nothing.
        value, softmax = peeled(value, "softmax", when=lambda s: s.attrs["axis"] in (-1, rank - 1))
        value, masking = peeled(value, "elementwise_add", when=is_mask)
        _, product = peeled(
            unscaled(value), "matmul_v2", "matmul", when=lambda s: (_flips(s) or [True])[0] is False
        )
        if not (softmax and product) or dropout and dropout.attrs["axis"]:
            return None
        q, k = map(unscaled, product.inputs)
        if rank < 3 or any(
            len(shape_of(x)) != rank or TO_TORCH[x.meta["var"].dtype] not in FLOAT for x in (q, k)
        ):
            return None
        attrs = {"scale": scale * product.attrs.get("alpha", 1), "trans_k": _flips(product) == (False, False)}
        attrs |= {"dropout": dropout.attrs["dropout_prob"] if dropout else 0.0}
        attrs |= {"is_test": dropout.attrs["is_test"] if dropout else True}
        inputs = [q, k, v, masking.inputs[1] if masking else None]
        return Step(mix.node, "attention", None, inputs, attrs, mix.outputs, tuple(covers))

    def cell(self, last: Step) -> Step | None:
        for type, pattern, operands in _CELLS:
            bound: dict[Pattern, Node] = {}
            if not _matches(pattern, last.node, bound):
                continue
            inputs = [bound[name] for name in operands.split()]
            made = [last.node, bound[pattern[2][1]]] if type == "lstm_cell" else [last.node]
            inside = {value for key, value in bound.items() if isinstance(key, tuple)}
            inside |= set(map(producer, inside))
            leaks = [(value, user) for value in inside for user in value.users if user not in inside]
            is_closed = all(
                value in made and self.order[user] > self.order[last.node] for value, user in leaks
            )
            if is_closed and all(len(shape_of(x)) == n for x, n in zip(inputs[::-1], (1, 1, 2, 2, 2, 2, 2))):
                return Step(last.node, type, None, inputs, {}, [{0: value} for value in made], tuple(inside))
        return None


def _flips(product: Step) -> tuple[bool, bool] | None:
    """Whether each operand is transposed first. None for a product that does more."""
    attrs = product.attrs
    if product.type == "matmul_v2":
        return bool(attrs["trans_x"]), bool(attrs["trans_y"])
    is_plain = attrs["head_number"] == 1 and not any(
        value for key, value in attrs.items() if key.startswith("fused")
    )
    is_matrix = all(len(shape_of(x)) > 1 for x in product.inputs)
    return (bool(attrs["transpose_X"]), bool(attrs["transpose_Y"])) if is_plain and is_matrix else None


def _matches(pattern: Pattern, value: Node, bound: dict[Pattern, Node]) -> bool:
    """For the patterns of cells, in which every product is with a transposed weight and every split is even."""
    if isinstance(pattern, str) or pattern in bound:
        return bound.setdefault(pattern, value) is value
    node, (type, _, part) = producer(value), str(pattern[0]).partition(".")
    if op_type(node) != type or node.kwargs:
        return False
    step = step_at(node)
    if type == "split":
        position, _, count = part.partition("/")
        is_usual = step.attrs["axis"] in (1, -1) and step.attrs["num"] == int(count)
        is_usual = is_usual and step.outputs[0].get(int(position)) is value
    else:
        is_usual = _flips(step) == (False, True) if type == "matmul_v2" else step.attrs.get("axis", -1) == -1
    bound[pattern] = value
    if type == "split" and value.all_input_nodes[0] is not node:
        bound["list", pattern] = value.all_input_nodes[0]
    return is_usual and all(_matches(inner, x, bound) for inner, x in zip(pattern[1:], step.inputs))


def _cells() -> Iterator[tuple[str, Pattern, str]]:
    add, mul = "elementwise_add", "elementwise_mul"
    given, product = (add, ("matmul_v2", "x", "w_ih"), "b_ih"), ("matmul_v2", "h", "w_hh")
    kept = (add, product, "b_hh")
    reset, update = (("sigmoid", (add, (f"split.{i}/3", given), (f"split.{i}/3", kept))) for i in (0, 1))
    new = ("tanh", (add, ("split.2/3", given), (mul, reset, ("split.2/3", kept))))
    yield "gru_cell", (add, (mul, ("elementwise_sub", "h", new), update), new), "x h w_ih w_hh b_ih b_hh"
    for gates in ((add, given, kept), (add, (add, given, product), "b_hh")):
        enter, forget, leave = (("sigmoid", (f"split.{i}/4", gates)) for i in (0, 1, 3))
        cell = (add, (mul, forget, "c"), (mul, enter, ("tanh", ("split.2/4", gates))))
        yield "lstm_cell", (mul, leave, ("tanh", cell)), "x h c w_ih w_hh b_ih b_hh"


_CELLS = list(_cells())


def steps_of(graph: Graph, weights: Collection[str]) -> list[Step]:
    finder, steps = _Finder(graph, weights), []
    covered: set[Node] = set()
    for node in reversed(op_nodes(graph)):
        if node not in covered:
            step = step_at(node)
            if call_at(node).is_grad:
                step.entry = None
            else:
                found = (find(step) for find in (finder.cell, finder.conv1d, finder.attention, finder.biased))
                step = next(filter(None, found), step)
            covered.update(step.covers)
            steps.append(step)
    return steps[::-1]
