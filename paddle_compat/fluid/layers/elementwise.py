"""Arithmetic, comparison and logic on pairs of tensors. `axis` says where `y`'s shape starts within `x`'s."""

from collections.abc import Callable, Sequence

from ... import tensor
from ..._core.checks import check_type
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.named_activation import activate
from ...tensor._operands import remainder_of
from ..legacy import legacy
from ._families import REALS, expect, into, named

__all__ = """addcmul allclose elementwise_add elementwise_div elementwise_equal elementwise_floordiv elementwise_max
    elementwise_min elementwise_mod elementwise_mul elementwise_pow elementwise_sub equal greater_equal greater_than
    increment less_equal less_than logical_and logical_not logical_or logical_xor not_equal sum sums""".split()


def _arithmetic(kind: str, **attrs: bool) -> Callable[..., Tensor]:
    type = f"elementwise_{kind}"

    def layer(
        x: Tensor, y: Tensor, axis: int = -1, act: str | None = None, name: str | None = None
    ) -> Tensor:
        if state.static:
            expect(REALS, x=x, y=y)
        function = remainder_of if kind == "mod" else getattr(ops, type)
        return activate(function(x, y, axis=axis, **attrs), act)

    return named(type, layer)


elementwise_add, elementwise_sub, elementwise_mul, elementwise_div = map(
    _arithmetic, ("add", "sub", "mul", "div")
)
elementwise_max, elementwise_min, elementwise_pow, elementwise_mod = map(
    _arithmetic, ("max", "min", "pow", "mod")
)
elementwise_floordiv = _arithmetic("floordiv", truncate=True)


def _comparison(type: str) -> Callable[..., Tensor]:
    def layer(x: Tensor, y: Tensor, cond: Tensor | None = None, name: str | None = None) -> Tensor:
        expect(REALS, x=x, y=y)
        return into(cond, getattr(ops, type)(x, y))

    return named(type, layer)


equal, not_equal, less_equal = map(_comparison, ("equal", "not_equal", "less_equal"))
greater_than, greater_equal = map(_comparison, ("greater_than", "greater_equal"))


@legacy
def less_than(
    x: Tensor, y: Tensor, force_cpu: bool | None = None, cond: Tensor | None = None, name: str | None = None
) -> Tensor:
    expect(REALS, x=x, y=y)
    check_type(force_cpu, "force_cpu", (bool, type(None)))
    return into(cond, ops.less_than(x, y))


@legacy
def elementwise_equal(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.equal(x, y)


@legacy
def allclose(
    input: Tensor,
    other: Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    return tensor.allclose(input, other, rtol, atol, equal_nan)


logical_and, logical_or = legacy(tensor.logical_and), legacy(tensor.logical_or)
logical_xor, logical_not = legacy(tensor.logical_xor), legacy(tensor.logical_not)


@legacy
def increment(x: Tensor, value: float = 1.0, in_place: bool = True) -> Tensor:
    expect(REALS, x=x)
    return tensor.increment(x if in_place else ops.assign(x), value)


@legacy
def sum(x: Tensor | Sequence[Tensor]) -> Tensor:
    """The tensors added together. `reduce_sum` adds up one tensor's elements."""
    return tensor.add_n(x)


@legacy
def sums(input: Tensor | Sequence[Tensor], out: Tensor | None = None) -> Tensor:
    return into(out, tensor.add_n(input))


@legacy
def addcmul(
    input: Tensor,
    tensor1: Tensor,
    tensor2: Tensor,
    value: float = 1.0,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """`input + value * tensor1 * tensor2`."""
    expect(REALS, input=input, tensor1=tensor1, tensor2=tensor2)
    return into(
        out, ops.elementwise_add(input, ops.scale(ops.elementwise_mul(tensor1, tensor2), scale=value))
    )
