"""Binary ops that broadcast."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import BOOL, FLOAT, HALF, INT, NUMBER, REAL
from .._core.op_table import Meta, gradient, op
from .shape_rules import broadcast_shapes

_ANY = NUMBER | INT | BOOL


def _padded(shape: Sequence[int], rank: int, axis: int) -> tuple[int, ...]:
    """`axis` says where in the longer shape the shorter one starts. Its trailing 1s may overhang."""
    if len(shape) == rank or axis == -1:
        return tuple(shape)
    if not shape:
        return ()
    if axis < 0:  # Counted from the place where NumPy would start it.
        axis += rank - len(shape) + 1
    if not 0 <= axis < rank or any(size != 1 for size in shape[rank - axis :]):
        raise ValueError(f"axis {axis} doesn't fit the shape {list(shape)} into {rank} dimensions.")
    return (*shape[: rank - axis], *[1] * (rank - axis - len(shape)))


def aligned(x: Tensor, y: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The operands, reshaped so that NumPy's broadcasting does what Paddle's `axis` asks."""
    if axis == -1 or (0 <= axis == x.ndim - y.ndim):
        return x, y
    rank = max(x.ndim, y.ndim)
    return x.reshape(_padded(x.shape, rank, axis)), y.reshape(_padded(y.shape, rank, axis))


def broadcast_rule(x: Meta, y: Meta, *, axis: int = -1, **_: Any) -> Meta:
    rank = max(len(x.shape), len(y.shape))
    shape = broadcast_shapes(_padded(x.shape, rank, axis), _padded(y.shape, rank, axis))
    return Meta(shape, torch.promote_types(x.dtype, y.dtype), x.lod_level or y.lod_level)


def _reduced_to(grad: Tensor, shape: Sequence[int], axis: int) -> Tensor:
    """The gradient of a broadcast operand."""
    if grad.shape == shape:
        return grad
    if len(shape) == 1 and grad.ndim == 2 and axis in (-1, 1) and grad.shape[1] == shape[0]:
        return grad.sum(0, dtype=grad.dtype)
    if axis == -1:
        return grad.sum_to_size(shape)
    return grad.sum_to_size(_padded(shape, grad.ndim, axis)).reshape(shape)


@op("elementwise_add grad_add", "X Y -> Out", dtypes=_ANY, infer=broadcast_rule)
def add(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    if x.is_sparse:
        return y + x
    return torch.add(x, y) if axis == -1 else torch.add(*aligned(x, y, axis))


@gradient("elementwise_add", "X.shape Y.shape Out@GRAD")
def add_grad(needs: Sequence[bool], x: torch.Size, y: torch.Size, grad: Tensor, *, axis: int = -1) -> Any:
    return [_reduced_to(grad, shape, axis) if need else None for need, shape in zip(needs, (x, y))]


@op("elementwise_sub", "X Y -> Out", dtypes=NUMBER | INT, infer=broadcast_rule)
def subtract(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    return torch.sub(x, y) if axis == -1 else torch.sub(*aligned(x, y, axis))


@gradient("elementwise_sub", "X.shape Y.shape Out@GRAD")
def subtract_grad(
    needs: Sequence[bool], x: torch.Size, y: torch.Size, grad: Tensor, *, axis: int = -1
) -> Any:
    return [
        _reduced_to(grad, x, axis) if needs[0] else None,
        -_reduced_to(grad, y, axis) if needs[1] else None,
    ]


@op("minus", "X Y -> Out", dtypes=NUMBER, infer=broadcast_rule)
def minus(x: Tensor, y: Tensor) -> Tensor:
    return x - y


@op("elementwise_mul", "X Y -> Out", dtypes=_ANY, infer=broadcast_rule)
def multiply(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    if x.is_sparse:
        return x * y.reshape(()) if y.numel() == 1 else x * y
    return torch.mul(x, y) if axis == -1 else torch.mul(*aligned(x, y, axis))


@gradient("elementwise_mul", "X Y Out@GRAD")
def multiply_grad(needs: Sequence[bool], x: Tensor, y: Tensor, grad: Tensor, *, axis: int = -1) -> Any:
    a, b = (x, y) if axis == -1 else aligned(x, y, axis)
    return [
        _reduced_to(grad * b, x.shape, axis) if needs[0] else None,
        _reduced_to(grad * a, y.shape, axis) if needs[1] else None,
    ]


def _check_divisor(y: Tensor) -> None:
    """Reading the values would stall a GPU, so only a CPU's are checked."""
    if y.is_cpu and not y.all():
        raise ValueError("Integer division by zero.")


@op("elementwise_div", "X Y -> Out", dtypes=_ANY, infer=broadcast_rule)
def divide(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    if axis != -1:
        x, y = aligned(x, y, axis)
    if x.is_floating_point() or x.is_complex() or y.is_floating_point():
        return torch.div(x, y)
    _check_divisor(y)
    return torch.div(x, y, rounding_mode="trunc")


@op(
    "elementwise_floordiv",
    "X Y -> Out",
    dtypes=REAL | INT,
    infer=broadcast_rule,
    differentiable=False,
    kernels={"trunc_divide": {"truncate": True}},
)
def floor_divide(x: Tensor, y: Tensor, *, axis: int = -1, truncate: bool = False) -> Tensor:
    if not y.is_floating_point():
        _check_divisor(y)
    return torch.div(*aligned(x, y, axis), rounding_mode="trunc" if truncate else "floor")


def _extreme(name: str, wins: Callable[..., Tensor], sharing: Callable[..., Tensor]) -> None:
    @op(name, "X Y -> Out", dtypes=REAL | INT | BOOL, infer=broadcast_rule)
    def extreme(x: Tensor, y: Tensor, *, axis: int = -1, share_ties: bool = False) -> Tensor:
        """At a tie the whole gradient goes to `y`, unless it is shared."""
        x, y = aligned(x, y, axis)
        return sharing(x, y) if share_ties else torch.where(wins(x, y), x, y)


_extreme("elementwise_max", torch.gt, torch.maximum)
_extreme("elementwise_min", torch.lt, torch.minimum)


def _heaviside(x: Tensor, y: Tensor) -> Tensor:
    # The sign keeps `x` in the graph, with a gradient of zero.
    return torch.where(x == 0, y, x.sign().clamp(min=0))


def _with_axis(name: str, function: Callable[[Tensor, Tensor], Tensor], dtypes: Any) -> None:
    @op(name, "X Y -> Out", dtypes=dtypes, infer=broadcast_rule)
    def entry(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
        return function(*aligned(x, y, axis))


_with_axis("elementwise_mod", torch.remainder, REAL | INT)
_with_axis("elementwise_pow", torch.pow, NUMBER)
# At a tie the whole gradient goes to `x`, and a NaN gets none. torch's `fmax` differs from 2.14.
_with_axis("elementwise_fmax", lambda x, y: torch.where((x >= y) | y.isnan(), x, y), REAL)
_with_axis("elementwise_fmin", lambda x, y: torch.where((x <= y) | y.isnan(), x, y), REAL)
_with_axis("elementwise_heaviside", _heaviside, REAL)


def _binary(
    name: str,
    function: Callable[[Tensor, Tensor], Tensor],
    dtypes: Any,
    slots: str = "X Y -> Out",
    **more: Any,
) -> None:
    @op(name, slots, dtypes=dict.fromkeys(slots.split()[:2], dtypes), **{"infer": broadcast_rule, **more})
    def entry(x: Tensor, y: Tensor) -> Tensor:
        return function(x, y)


def _atan2(x: Tensor, y: Tensor) -> Tensor:
    return torch.atan2(x, y) if x.is_floating_point() else torch.atan2(x.double(), y.double())


def _atan2_rule(x: Meta, y: Meta) -> Meta:
    out = broadcast_rule(x, y)
    return out if out.dtype.is_floating_point else out._replace(dtype=torch.float64)


def _ldexp(x: Tensor, y: Tensor) -> Tensor:
    return x * torch.pow(2.0, y)


_binary("atan2", _atan2, REAL, "X1 X2 -> Out", infer=_atan2_rule)
_binary("nextafter", torch.nextafter, FLOAT, "x y -> out", differentiable=False)
_binary("copysign", torch.copysign, FLOAT)
_binary("gammaincc", torch.special.gammaincc, FLOAT, no_grad="X")
_binary("logaddexp", torch.logaddexp, FLOAT)
_binary("hypot", torch.hypot, FLOAT)
_binary("ldexp", _ldexp, FLOAT)
_binary("gcd", torch.gcd, INT)
_binary("lcm", torch.lcm, INT)
_binary("bitwise_and", torch.bitwise_and, INT | BOOL)
_binary("bitwise_or", torch.bitwise_or, INT | BOOL)
_binary("bitwise_xor", torch.bitwise_xor, INT | BOOL)


@op("bitwise_left_shift", "X Y -> Out", dtypes=INT, ignores="is_arithmetic", infer=broadcast_rule)
def left_shift(x: Tensor, y: Tensor) -> Tensor:
    return torch.bitwise_left_shift(x, y)


@op("bitwise_right_shift", "X Y -> Out", dtypes=INT, infer=broadcast_rule)
def right_shift(x: Tensor, y: Tensor, *, is_arithmetic: bool = True) -> Tensor:
    if is_arithmetic or not x.dtype.is_signed:
        return torch.bitwise_right_shift(x, y)
    # A first step of one bit clears the sign, and the rest then brings in zeros.
    halved = (x >> 1) & torch.iinfo(x.dtype).max
    return torch.where(y == 0, x, halved >> (y - 1))


def _lerp_rule(x: Meta, y: Meta, weight: Meta) -> Meta:
    return broadcast_rule(broadcast_rule(x, y), weight)


@op("lerp", "X Y Weight -> Out", dtypes=FLOAT, infer=_lerp_rule)
def lerp(x: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    if x.dtype in HALF:
        return lerp(x.float(), y.float(), weight.float()).to(x.dtype)
    return x + weight * (y - x)
