"""What `paddle/extension.h` asks Python to do. Tensors are torch's and contiguous, and a place is a number."""

from collections.abc import Callable
from typing import Any

import torch

from ... import tensor as T
from ..._core.dtype import FROM_TORCH, torch_dtype
from ..._core.level import LEVELS
from ..._core.state import state
from ..._core.tensor import Tensor, wrap

_CPU, _CURRENT_GPU = -1, -2


def _device(place: int) -> torch.device:
    return torch.device("cpu" if place == _CPU else "cuda" if place == _CURRENT_GPU else f"cuda:{place}")


def _wrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    return wrap(value) if isinstance(value, torch.Tensor) else value


def _api(name: str, *args: Any, **kwargs: Any) -> torch.Tensor:
    # At 2.6 the functions are as plain as the C++ ones: integers, for one, stay integers in `divide`.
    with state.changed(level=LEVELS["2.6"], static=False, cast_inputs=None, observers=()):
        out: Tensor = getattr(T, name)(*map(_wrapped, args), **kwargs)
    return out._t.contiguous()


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "api": _api,
    "cast": lambda x, dtype: x.to(torch_dtype(dtype), copy=True),
    "copy_to": lambda x, place: x.to(_device(place), copy=True),
    "describe": lambda x: [x.data_ptr(), FROM_TORCH[x.dtype], x.get_device(), *x.shape],
    "empty": lambda shape, dtype, place: torch.empty(shape, dtype=torch_dtype(dtype), device=_device(place)),
    "fill": torch.Tensor.fill_,
    "overwrite": torch.Tensor.copy_,
    "reduce": lambda name, x, axes, keepdim: _api(name, x, axes or None, keepdim=keepdim),
    "rows": lambda x, begin, end: x[begin:end],
    "stream": lambda x: torch.cuda.current_stream(x.device).cuda_stream,
    "view": torch.Tensor.view,
}


def answer(function: str, args: list[Any]) -> Any:
    return _FUNCTIONS[function](*args)
