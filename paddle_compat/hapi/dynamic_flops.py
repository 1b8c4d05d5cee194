"""Paddle's count of a network's operations. A multiplication with its addition counts once."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import nn, tensor
from .._core.checks import check_type
from .._graph.program import Program
from ..utils.tables import table
from .model_summary import shapes_of, watching

__all__ = ["flops"]

Shape = Sequence[int]


def _window(x: Shape, y: Shape) -> int:
    """An average's additions, and its division."""
    return math.prod(a // b for a, b in zip(x[2:], y[2:])) + 1


def _per_output(layer: Any, x: Shape, y: Shape) -> int | None:
    """The cost of each element that a layer gives, or None if there is no rule for its type."""
    kind = type(layer)
    if kind in (nn.Conv1D, nn.Conv2D, nn.Conv3D, nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose):
        return x[1] // layer._groups * math.prod(layer.weight.shape[2:]) + (layer.bias is not None)
    if kind is nn.Linear:
        return layer.weight.shape[0]
    if kind in (nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D):
        return _window(x, y)
    fixed = dict.fromkeys((nn.LeakyReLU, nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D), 1)
    return (fixed | {nn.BatchNorm: 2, nn.BatchNorm2D: 2, nn.ReLU: 0, nn.ReLU6: 0, nn.Dropout: 0}).get(kind)


def _layer_rows(
    net: nn.Layer, input_size: Shape, custom_ops: Mapping[type, Callable[..., None]]
) -> list[Any]:
    rows: dict[nn.Layer, list[Any]] = {}
    uncounted = set()

    def count(layer: Any, inputs: Any, output: Any) -> None:
        x, y = shapes_of(inputs[0]), shapes_of(output[0] if isinstance(output, list | tuple) else output)
        if type(layer) in custom_ops:
            layer.total_ops = 0
            custom_ops[type(layer)](layer, inputs, output)
            cost = int(layer.total_ops)
            del layer.total_ops
        else:
            each = _per_output(layer, x, y)
            cost = (each or 0) * math.prod(y)
            uncounted.update([type(layer).__name__] if each is None else [])
        parameters = sum(math.prod(p.shape) for p in layer.parameters())
        rows.setdefault(layer, [layer.full_name(), x, y, parameters, 0])[-1] += cost

    with watching(net, [layer for layer in net.sublayers() if not layer.sublayers()], count):
        net(tensor.randn(input_size))
    if uncounted:
        print(f"Counted as zero, for want of a rule in custom_ops: {', '.join(sorted(uncounted))}.")
    return list(rows.values())


def _op_cost(op: Any) -> int:
    """For one sample."""

    def shape(slot: str) -> Shape:
        return op.block._var_recursive(
            (op.input(slot) if slot in op.input_names else op.output(slot))[0]
        ).shape

    if op.type in ("conv2d", "depthwise_conv2d"):
        return math.prod(shape("Filter")[1:]) * math.prod(shape("Output")[1:])
    if op.type == "pool2d":
        return _window(shape("X"), shape("Out")) * math.prod(shape("Out")[1:])
    if op.type in ("mul", "matmul"):
        return shape("Y")[0] * math.prod(shape("Out")[1:])
    if op.type == "batch_norm" or op.type.startswith("elementwise_"):
        return (2 if op.type == "batch_norm" else 1) * math.prod(shape("X")[1:])
    return 0


def static_flops(program: Program, print_detail: bool = False) -> int:
    return flops(program, (), print_detail=print_detail)


class Table:
    """For tools that print their own counts."""

    def __init__(self, table_heads: Sequence[str]) -> None:
        self.table_heads = table_heads
        self.data: list[Sequence[object]] = []

    def add_row(self, row_str: Sequence[object]) -> None:
        if len(row_str) != len(self.table_heads):
            raise ValueError(f"A row needs {len(self.table_heads)} cells, not {len(row_str)}.")
        self.data.append(row_str)

    def print_table(self) -> None:
        print("\n".join(table(self.table_heads, self.data)))


def flops(
    net: nn.Layer | Program,
    input_size: Shape,
    custom_ops: Mapping[type, Callable[..., None]] | None = None,
    print_detail: bool = False,
) -> int:
    """`custom_ops` maps a Layer class to `count(layer, inputs, output)`, which adds to `layer.total_ops`."""
    check_type(net, "net", (nn.Layer, Program))
    if isinstance(net, Program):
        header = ["Op", "Flops"]
        rows: list[Any] = [
            (op.type, cost) for block in net.blocks for op in block.ops if (cost := abs(_op_cost(op)))
        ]
    else:
        header = ["Layer Name", "Input Shape", "Output Shape", "Params", "Flops"]
        rows = _layer_rows(net, input_size, custom_ops or {})
    total = sum(row[-1] for row in rows)
    if print_detail:
        print("\n".join(table(header, rows)))
    if not isinstance(net, Program):
        print(f"Total Flops: {total}     Total Params: {sum(row[-2] for row in rows)}")
    return total
