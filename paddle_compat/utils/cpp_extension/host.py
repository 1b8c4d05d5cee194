"""What `paddle/extension.h` asks Python to do. Tensors are torch's and contiguous, and a place is a number."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from ... import tensor as T
from ..._core.dtype import FROM_TORCH, TO_TORCH, VarType, torch_dtype
from ..._core.level import LEVELS
from ..._core.state import state
from ..._core.tensor import Tensor, wrap

_CPU, _CURRENT_GPU = -1, -2


@cache
def _device(place: int) -> torch.device:
    return torch.device("cpu" if place == _CPU else "cuda" if place == _CURRENT_GPU else f"cuda:{place}")


def _place(x: torch.Tensor) -> int:
    if not x.is_cuda:
        raise NotImplementedError(f"A custom op needs tensors on a CPU or a GPU, not on {x.device}.")
    return x.get_device()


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
    "alias": torch.Tensor.detach,
    "api": _api,
    "cast": lambda x, dtype: x.to(torch_dtype(dtype), copy=True),
    "copy_to": lambda x, place: x.to(_device(place), copy=True),
    "fill": torch.Tensor.fill_,
    "overwrite": torch.Tensor.copy_,
    "place": _place,
    "reduce": lambda name, x, axes, keepdim: _api(name, x, axes or None, keepdim=keepdim),
    "rows": lambda x, begin, end: x[begin:end],
    "stream": lambda x: torch.cuda.current_stream(x.device).cuda_stream,
    "view": torch.Tensor.view,
}


def _answer(function: str, args: list[Any]) -> Any:
    """A result may be a view of one of the op's inputs, which must not pass on its place in autograd."""
    result = _FUNCTIONS[function](*args)
    return result.detach() if isinstance(result, torch.Tensor) else result


def _empty(shape: list[int], dtype: VarType, place: int) -> torch.Tensor:
    return torch.empty(size=shape, dtype=TO_TORCH[dtype], device=_device(place))


#: The fields of the header's `Host`.
HOST = _answer, _empty, FROM_TORCH
