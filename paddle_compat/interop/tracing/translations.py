"""ONNX for the torch operators that torch's exporter lacks, or writes in a way that ONNX Runtime can't run."""

import operator
from collections.abc import Callable

import torch
from onnxscript import opset18 as op

aten = torch.ops.aten


def _sort(self, *, stable=None, dim: int = -1, descending: bool = False):  # type: ignore[no-untyped-def]
    """TopK keeps ties in their order."""
    count = op.Gather(op.Shape(self), [dim])  # type: ignore[type-var]
    return op.TopK(self, count, axis=dim, largest=descending, sorted=True)


def _floor_divide(self, other):  # type: ignore[no-untyped-def]
    """Of sizes. The exporter writes Div, which rounds a negative quotient up."""
    return op.Div(op.Sub(self, op.Mod(self, other)), other)


TRANSLATIONS: dict[Callable[..., object], Callable[..., object]] = {
    aten.sort.stable: _sort,
    operator.floordiv: _floor_divide,
}
