"""Discrete Fourier transforms."""

from collections.abc import Callable, Sequence
from typing import Any

from ._core.checks import check_choice
from ._core.dtype import COMPLEX, FLOAT, VarType, as_dtype, torch_dtype
from ._core.errors import ArgumentTypeError, OpError
from ._core.namespace import lazy_names as _lazy_names
from ._core.state import state
from ._core.tensor import Tensor
from ._graph.variable import is_variable
from ._ops import ops
from .tensor._keywords import creator
from .tensor._signatures import follow_releases as _follow_releases

__all__ = [
    "fft", "ifft", "rfft", "irfft", "hfft", "ihfft",
    "fft2", "ifft2", "rfft2", "irfft2", "hfft2", "ihfft2",
    "fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn",
    "fftfreq", "rfftfreq", "fftshift", "ifftshift",
]  # fmt: skip

Ints = Sequence[int] | None
_Transform = Callable[..., Tensor]


def _checked_ints(values: Any, name: str, ndim: int) -> list[int]:
    if not isinstance(values, Sequence) or not all(isinstance(value, int) for value in values):
        raise ValueError(f"The {name} of a transform must be integers, not {values!r}.")
    if len(values) > ndim:
        raise ValueError(f"There are {len(values)} {name}, but x has {ndim} dimensions.")
    return list(values)


def _checked_axes(ndim: int, s: Ints, axes: Ints) -> list[int]:
    if s is not None and any(size <= 0 for size in _checked_ints(s, "lengths", ndim)):
        raise ValueError(f"The lengths of a transform must be positive, not {list(s)}.")
    if axes is None:
        return list(range(0 if s is None else ndim - len(s), ndim))
    if not all(-ndim <= axis < ndim for axis in _checked_ints(axes, "axes", ndim)):
        raise ValueError(f"The axes must be in [{-ndim}, {ndim}), not {list(axes)}.")
    if s is not None and len(s) != len(axes):
        raise ValueError(f"s has {len(s)} lengths, but there are {len(axes)} axes.")
    return [axis % ndim for axis in axes]


def _transform(x: Tensor, s: Ints, axes: Ints, norm: str, forward: bool, half: str) -> Tensor:
    """`half` names the side, "input" or "output", that holds half of a Hermitian spectrum, if one does."""
    check_choice(norm, "norm", ("forward", "backward", "ortho"))
    axes = _checked_axes(x.ndim, s, axes)
    attrs: dict[str, Any] = {"axes": axes, "normalization": norm, "forward": forward}
    is_complex = torch_dtype(x.dtype) in COMPLEX
    wrong_type = ArgumentTypeError if is_variable(x) else OpError
    if x.dtype is VarType.BOOL:
        raise wrong_type("A Fourier transform needs numbers, not bool.")
    if is_complex and half == "output":
        raise wrong_type("rfft and ihfft, in any number of dimensions, need a real tensor.")
    if not is_complex and half == "input" and is_variable(x) and not state.level.static_irfft_takes_reals:
        raise ArgumentTypeError("In a static program, irfft and hfft need a complex variable.")
    if not is_complex and torch_dtype(x.dtype) not in FLOAT:
        x = ops.cast(x, out_dtype=as_dtype(None))
    if s is not None:
        x = ops.fft_resize(x, axes=axes, sizes=[*s[:-1], s[-1] // 2 + 1] if half == "input" else s)
    if half == "input":
        if not is_complex:
            x = ops.cast(x, out_dtype=VarType.COMPLEX128 if x.dtype is VarType.FP64 else VarType.COMPLEX64)
        return ops.fft_c2r(x, last_dim_size=s[-1] if s else 0, **attrs)
    return ops.fft_c2c(x, **attrs) if is_complex else ops.fft_r2c(x, onesided=half == "output", **attrs)


def _family(stem: str, what: str, forward: bool, half: str = "") -> tuple[_Transform, _Transform, _Transform]:
    """A transform along one axis, two, and any number."""

    def one(
        x: Tensor, n: int | None = None, axis: int = -1, norm: str = "backward", name: str | None = None
    ) -> Tensor:
        return _transform(x, None if n is None else [n], [-1 if axis is None else axis], norm, forward, half)

    def two(
        x: Tensor, s: Ints = None, axes: Ints = (-2, -1), norm: str = "backward", name: str | None = None
    ) -> Tensor:
        if x.ndim < 2:
            raise ValueError(f"{stem}2 needs at least 2 dimensions, not {x.ndim}.")
        for pair in (s, axes):
            if pair is not None and (not isinstance(pair, Sequence) or len(pair) != 2):
                raise ValueError(f"s and axes must each be two integers, not {pair!r}.")
        return _transform(x, s, axes, norm, forward, half)

    def many(
        x: Tensor, s: Ints = None, axes: Ints = None, norm: str = "backward", name: str | None = None
    ) -> Tensor:
        return _transform(x, s, axes, norm, forward, half)

    for function, suffix, over in (
        (one, "", "one axis"),
        (two, "2", "two axes"),
        (many, "n", "several axes"),
    ):
        function.__name__ = function.__qualname__ = stem + suffix
        function.__doc__ = f"{what}, along {over}."
    return one, two, many


fft, fft2, fftn = _family("fft", "The Fourier transform", True)
ifft, ifft2, ifftn = _family("ifft", "The inverse Fourier transform", False)
rfft, rfft2, rfftn = _family("rfft", "Half the spectrum of a real signal", True, "output")
irfft, irfft2, irfftn = _family("irfft", "The real signal with this half spectrum", False, "input")
hfft, hfft2, hfftn = _family("hfft", "The real spectrum of half a Hermitian signal", True, "input")
ihfft, ihfft2, ihfftn = _family("ihfft", "Half the Hermitian signal with this real spectrum", False, "output")


def _frequencies(n: int, d: float, dtype: Any, onesided: bool) -> Tensor:
    if n * d == 0:
        raise ValueError("n and d can't be 0.")
    return ops.fft_frequencies(
        n=n, d=d, onesided=onesided, dtype=as_dtype(dtype if state.level.fftfreq_takes_dtype else None)
    )


@creator
def fftfreq(n: int, d: float = 1.0, dtype: Any = None, name: str | None = None) -> Tensor:
    """The frequency of each term of `fft`, for `n` samples that are `d` apart."""
    return _frequencies(n, d, dtype, onesided=False)


@creator
def rfftfreq(n: int, d: float = 1.0, dtype: Any = None, name: str | None = None) -> Tensor:
    """The frequency of each term of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(n, d, dtype, onesided=True)


def _shift(x: Tensor, axes: int | Ints, inverse: bool) -> Tensor:
    chosen = range(x.ndim) if axes is None else [axes] if isinstance(axes, int) else axes
    return ops.fft_shift(x, axes=list(chosen), inverse=inverse)


def fftshift(x: Tensor, axes: int | Ints = None, name: str | None = None) -> Tensor:
    """Move the zero frequency to the middle."""
    return _shift(x, axes, inverse=False)


def ifftshift(x: Tensor, axes: int | Ints = None, name: str | None = None) -> Tensor:
    """Undo `fftshift`."""
    return _shift(x, axes, inverse=True)


_follow_releases(__name__)
__getattr__ = _lazy_names(__name__)
