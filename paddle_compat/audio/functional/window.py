"""Window functions. Each is computed in float64, and is a constant in a program."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.signal import windows

from ... import tensor as T
from ..._core.dtype import as_dtype
from ..._core.tensor import Tensor

_WIDE = torch.float64


def _offsets(size: int) -> torch.Tensor:
    """Each point's distance from the middle."""
    return (torch.arange(size, dtype=_WIDE) - (size - 1) / 2).abs()


def _bohman(size: int) -> torch.Tensor:
    away = _offsets(size) / ((size - 1) / 2)
    return ((1 - away) * torch.cos(math.pi * away) + torch.sin(math.pi * away) / math.pi) * (away < 1)


def _tukey(size: int, alpha: float = 0.5) -> torch.Tensor:
    if alpha <= 0:
        return torch.ones(size, dtype=_WIDE)
    from_edge = 1 - _offsets(size) / ((size - 1) / 2)
    return (1 - torch.cos(math.pi * (from_edge / min(alpha, 1)).clamp(max=1))) / 2


def _taylor(size: int, nbar: int = 4, sll: float = 30, norm: bool = True) -> torch.Tensor:
    """`nbar` side lobes are held `sll` decibels down."""
    level = (math.acosh(10 ** (sll / 20)) / math.pi) ** 2
    orders = torch.arange(1, nbar, dtype=_WIDE)
    zeros = nbar**2 * (level + (orders - 0.5) ** 2) / (level + (nbar - 0.5) ** 2)
    squares = orders[:, None] ** 2
    others = (1 - squares / squares.T).fill_diagonal_(1).prod(1)
    weights = (-1) ** (orders + 1) * (1 - squares / zeros).prod(1) / others
    window = 1 + weights @ torch.cos(2 * math.pi * orders[:, None] * _offsets(size) / size)
    return window / (1 + weights.sum()) if norm else window


#: Each gives the symmetric window of a size of 2 or more, from that size and its own parameters.
_SYMMETRIC: dict[str, Callable[..., torch.Tensor]] = {
    **{
        name: partial(getattr(windows, name), dtype=_WIDE)
        for name in ("bartlett", "blackman", "cosine", "hamming", "hann", "nuttall")
    },
    "bohman": _bohman,
    "exponential": lambda size, center=None, tau=1.0: torch.exp(
        -(_offsets(size) if center is None else (torch.arange(size, dtype=_WIDE) - center).abs()) / tau
    ),
    "gaussian": lambda size, std: windows.gaussian(size, std=std, dtype=_WIDE),
    "general_cosine": lambda size, a: windows.general_cosine(size, a=a, dtype=_WIDE),
    "general_gaussian": lambda size, p, sig: torch.exp(-((_offsets(size) / sig) ** (2 * p)) / 2),
    "general_hamming": lambda size, alpha: windows.general_hamming(size, alpha=alpha, dtype=_WIDE),
    "kaiser": lambda size, beta: windows.kaiser(size, beta=beta, dtype=_WIDE),
    "taylor": _taylor,
    "triang": lambda size: 1 - 2 * _offsets(size) / (size + size % 2),
    "tukey": _tukey,
}


def get_window(
    window: str | tuple[Any, ...], win_length: int, fftbins: bool = True, dtype: Any = "float64"
) -> Tensor:
    """A window by its name, or by a tuple of its name and parameters. With `fftbins` it is periodic."""
    if not isinstance(window, str | tuple):
        raise ValueError(f"window must be a name or a tuple, not {type(window).__name__}.")
    if window in ("gaussian", "exponential", "kaiser"):
        raise ValueError(f"The window {window!r} needs parameters: pass a tuple such as ({window!r}, 7).")
    name, *parameters = (window,) if isinstance(window, str) else window
    if name not in _SYMMETRIC:
        raise ValueError(f"There is no window {name!r}. There are {', '.join(sorted(_SYMMETRIC))}.")
    if int(win_length) != win_length or win_length < 0:
        raise ValueError(f"win_length must be a whole number that is not negative, not {win_length}.")
    if name == "exponential" and not fftbins and parameters[:1] not in ([], [None]):
        raise ValueError("A symmetric exponential window takes None for its center.")
    size = int(win_length)
    values = _SYMMETRIC[name](size + bool(fftbins), *parameters)[:size] if size > 1 else torch.ones(size)
    return T.to_tensor(values.numpy(), as_dtype(dtype))


def _finished(
    window: Tensor,
    layout: object = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    if layout not in (None, "strided"):
        raise ValueError(f"layout must be 'strided', not {layout!r}.")
    window = window if device is None else window.to(device)
    window = window.pin_memory() if pin_memory else window
    window.stop_gradient = not requires_grad
    return window


def _named(name: str) -> Callable[..., Tensor]:
    def window(
        window_length: int, periodic: bool = True, *, dtype: Any = "float32", **placing: Any
    ) -> Tensor:
        return _finished(get_window(name, window_length, periodic, dtype), **placing)

    window.__name__ = window.__qualname__ = f"{name}_window"
    return window


bartlett_window, blackman_window, hann_window = map(_named, ("bartlett", "blackman", "hann"))


def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: Any = "float32",
    **placing: Any,
) -> Tensor:
    return _finished(get_window(("general_cosine", [alpha, beta]), window_length, periodic, dtype), **placing)


def kaiser_window(
    window_length: int, periodic: bool = True, beta: float = 12.0, *, dtype: Any = "float32", **placing: Any
) -> Tensor:
    return _finished(get_window(("kaiser", beta), window_length, periodic, dtype), **placing)
